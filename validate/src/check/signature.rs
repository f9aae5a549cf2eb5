//! The words that signatures are written in. A [`TypeConstraint`] both tests a type and describes itself for a message.

use bitflags::bitflags;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Type, TypeKind};

use super::{Check, Context, Problem, Result};
use crate::cache::{Forms, Scalars, Shape};
use crate::rules::{cooperative_shapes_agree, scopes};

/// What is wanted of an operand or a result: `FLOAT.bits(32).vec(3)`, `INTS.lanes_of(RESULT)`.
#[derive(Clone, Copy)]
pub(crate) struct TypeConstraint {
    /// Empty if it need not be made of numbers or booleans.
    scalars: Scalars,
    forms: Forms,
    /// Either of these; zeros for any.
    widths: [u8; 2],
    /// A bit for each allowed count.
    lanes: u32,
    opcode: Option<Op>,
    shared: Shared,
    /// The operand that `shared` refers to, or [`RESULT`].
    anchor: u8,
    wrapper: Wrapper,
    role: Role,
}

bitflags! {
    /// What a type has in common with another.
    #[derive(Clone, Copy, PartialEq)]
    struct Shared: u8 {
        const TYPE = 1;
        const SCALAR = 2;
        const WIDTH = 4;
        const LANES = 8;
        /// Not a relation: it marks the one [`TypeConstraint`] that anything satisfies, even a literal.
        const NOTHING = 16;
    }
}

/// What stands between the value's type and the type that the rest of a [`TypeConstraint`] describes.
#[derive(Clone, Copy)]
enum Wrapper {
    None,
    /// Into one of these storage classes, or into any if there are none.
    Pointer(&'static [StorageClass]),
    /// Of this length, or of any if it is zero.
    Array(u8),
    /// With this many columns, or with any number if it is zero.
    Matrix(u8),
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    Constant,
    Variable,
    ExecutionScope,
    MemoryScope,
}

/// The anchor that stands for the result type.
pub(crate) const RESULT: u8 = u8::MAX;

/// Any value.
pub(crate) const VALUE: TypeConstraint = TypeConstraint {
    scalars: Scalars::empty(),
    forms: Forms::SCALAR,
    widths: [0; 2],
    lanes: u32::MAX,
    opcode: None,
    shared: Shared::empty(),
    anchor: RESULT,
    wrapper: Wrapper::None,
    role: Role::Value,
};
/// Anything, even a literal.
pub(crate) const ANY: TypeConstraint = TypeConstraint { shared: Shared::NOTHING, ..VALUE };
/// The result type.
pub(crate) const SAME: TypeConstraint = VALUE.type_of(RESULT);
/// The component type of the result.
pub(crate) const COMPONENT: TypeConstraint = scalar(Scalars::all()).scalar_of(RESULT);
pub(crate) const VOID: TypeConstraint = declared_by(Op::TypeVoid);
pub(crate) const POINTER: TypeConstraint = VALUE.behind(&[]);
pub(crate) const EXECUTION_SCOPE: TypeConstraint = TypeConstraint { role: Role::ExecutionScope, ..INT32 };
pub(crate) const MEMORY_SCOPE: TypeConstraint = TypeConstraint { role: Role::MemoryScope, ..INT32 };

pub(crate) const BOOL: TypeConstraint = scalar(Scalars::BOOL);
pub(crate) const INT: TypeConstraint = scalar(Scalars::INT);
pub(crate) const UINT: TypeConstraint = scalar(Scalars::UNSIGNED);
/// In the encoding of IEEE 754, the only one that has arithmetic.
pub(crate) const FLOAT: TypeConstraint = scalar(Scalars::IEEE);
pub(crate) const ANY_FLOAT: TypeConstraint = scalar(Scalars::FLOAT);
pub(crate) const NUMBER: TypeConstraint = scalar(Scalars::INT.union(Scalars::IEEE));
pub(crate) const ANY_NUMBER: TypeConstraint = scalar(Scalars::INT.union(Scalars::FLOAT));
pub(crate) const SCALAR: TypeConstraint = scalar(Scalars::all());
pub(crate) const INT32: TypeConstraint = INT.bits(32);
pub(crate) const UINT32: TypeConstraint = UINT.bits(32);
pub(crate) const FLOAT32: TypeConstraint = FLOAT.bits(32);

// A plural is a scalar or a vector.
pub(crate) const BOOLS: TypeConstraint = BOOL.or_vector();
pub(crate) const INTS: TypeConstraint = INT.or_vector();
pub(crate) const UINTS: TypeConstraint = UINT.or_vector();
pub(crate) const FLOATS: TypeConstraint = FLOAT.or_vector();
pub(crate) const NUMBERS: TypeConstraint = NUMBER.or_vector();
pub(crate) const ANY_NUMBERS: TypeConstraint = ANY_NUMBER.or_vector();

pub(crate) const fn scalar(scalars: Scalars) -> TypeConstraint {
    TypeConstraint { scalars, ..VALUE }
}

/// A type that this opcode declares.
pub(crate) const fn declared_by(opcode: Op) -> TypeConstraint {
    TypeConstraint { opcode: Some(opcode), ..VALUE }
}

impl TypeConstraint {
    pub(crate) const fn bits(self, width: u8) -> TypeConstraint {
        self.either_bits(width, width)
    }

    pub(crate) const fn either_bits(self, first: u8, second: u8) -> TypeConstraint {
        TypeConstraint { widths: [first, second], ..self }
    }

    pub(crate) const fn formed(self, forms: Forms) -> TypeConstraint {
        TypeConstraint { forms, ..self }
    }

    pub(crate) const fn or(self, forms: Forms) -> TypeConstraint {
        self.formed(self.forms.union(forms))
    }

    pub(crate) const fn or_vector(self) -> TypeConstraint {
        self.or(Forms::VECTOR)
    }

    pub(crate) const fn vector(self) -> TypeConstraint {
        self.formed(Forms::VECTOR)
    }

    pub(crate) const fn vec(self, lanes: u32) -> TypeConstraint {
        self.vector().lanes(&[lanes])
    }

    /// With one of these numbers of components, each below 31.
    pub(crate) const fn lanes(mut self, mut counts: &[u32]) -> TypeConstraint {
        self.lanes = 0;
        while let [count, rest @ ..] = counts {
            self.lanes = self.lanes | 1 << *count;
            counts = rest;
        }
        self
    }

    const fn sharing(self, shared: Shared, anchor: u8) -> TypeConstraint {
        TypeConstraint { shared: self.shared.union(shared), anchor, ..self }
    }

    pub(crate) const fn type_of(self, anchor: u8) -> TypeConstraint {
        self.sharing(Shared::TYPE, anchor)
    }

    pub(crate) const fn scalar_of(self, anchor: u8) -> TypeConstraint {
        self.sharing(Shared::SCALAR, anchor)
    }

    pub(crate) const fn width_of(self, anchor: u8) -> TypeConstraint {
        self.sharing(Shared::WIDTH, anchor)
    }

    pub(crate) const fn lanes_of(self, anchor: u8) -> TypeConstraint {
        self.sharing(Shared::LANES, anchor)
    }

    /// With the width and the component count of another.
    pub(crate) const fn like(self, anchor: u8) -> TypeConstraint {
        self.width_of(anchor).lanes_of(anchor)
    }

    /// A pointer to it, or an untyped one, in one of these storage classes or in any.
    pub(crate) const fn behind(self, classes: &'static [StorageClass]) -> TypeConstraint {
        TypeConstraint { wrapper: Wrapper::Pointer(classes), ..self }
    }

    /// A variable that holds it, in one of these storage classes.
    pub(crate) const fn variable(self, classes: &'static [StorageClass]) -> TypeConstraint {
        TypeConstraint { role: Role::Variable, ..self.behind(classes) }
    }

    /// An array of it; a length of zero allows any.
    pub(crate) const fn array(self, length: u8) -> TypeConstraint {
        TypeConstraint { wrapper: Wrapper::Array(length), ..self }
    }

    /// A matrix with columns like it; a count of zero allows any.
    pub(crate) const fn matrix(self, columns: u8) -> TypeConstraint {
        TypeConstraint { wrapper: Wrapper::Matrix(columns), ..self.vector() }
    }

    /// A constant or a specialization constant.
    pub(crate) const fn constant(self) -> TypeConstraint {
        TypeConstraint { role: Role::Constant, ..self }
    }

    #[inline]
    pub(super) fn is_any(&self) -> bool {
        self.shared == Shared::NOTHING
    }

    /// Whether a type meets it, leaving relations to other operands aside.
    pub(crate) fn admits(&self, context: &Context, ty: Type) -> bool {
        self.unwrap(context, ty).is_some_and(|inner| inner.is_none_or(|inner| self.admits_inner(context, inner)))
    }

    /// The type inside the wrapper, if the wrapper is right. An untyped pointer has none inside.
    #[inline]
    fn unwrap(&self, context: &Context, ty: Type) -> Option<Option<Type>> {
        let has_constituents = |op, count: u8| {
            let fits = context.op(ty) == op && (count == 0 || context.constituent_count(ty) == Some(count.into()));
            fits.then(|| context.element_type(ty))
        };
        match self.wrapper {
            Wrapper::None => Some(Some(ty)),
            Wrapper::Pointer(classes) => {
                let class = context.storage_class(ty)?;
                (classes.is_empty() || classes.contains(&class)).then(|| context.pointee(ty))
            }
            Wrapper::Array(length) => has_constituents(Op::TypeArray, length),
            Wrapper::Matrix(columns) => has_constituents(Op::TypeMatrix, columns),
        }
    }

    #[inline(always)]
    fn admits_inner(&self, context: &Context, ty: Type) -> bool {
        if self.scalars.is_empty() {
            return self.opcode.is_none_or(|opcode| context.op(ty) == opcode);
        }
        let shape = context.shape(ty);
        self.scalars.intersects(shape.scalars)
            && self.forms.intersects(shape.forms)
            && self.lanes >> shape.lanes.min(31) & 1 != 0
            && (self.widths[0] == 0 || self.widths.iter().any(|&width| u32::from(width) == shape.width))
    }

    #[inline]
    fn anchor_type(&self, c: &Check) -> Option<Type> {
        if self.anchor == RESULT { c.ty } else { c.type_of(c.optional_id(self.anchor.into())?) }
    }

    #[inline(always)]
    fn holds_for(&self, c: &Check, ty: Type) -> bool {
        match self.wrapper {
            Wrapper::None if self.shared.is_empty() || self.anchor_type(c) == Some(ty) => self.admits_inner(c, ty),
            _ => self.holds_in_general(c, ty),
        }
    }

    #[inline(never)]
    fn holds_in_general(&self, c: &Check, ty: Type) -> bool {
        let Some(inner) = self.unwrap(c, ty) else { return false };
        let Some(ty) = inner else { return true };
        self.admits_inner(c, ty)
            && (self.shared.is_empty() || self.anchor_type(c).is_some_and(|other| self.relates(c, ty, other)))
    }

    #[inline]
    fn relates(&self, c: &Check, ty: Type, other: Type) -> bool {
        if ty == other || self.shared.contains(Shared::TYPE) && c.is_taken_for(ty, other) {
            return true;
        }
        let own = c.shape(ty);
        let theirs = c.shape(other);
        let lanes_agree = |Shape { forms, lanes, .. }: &Shape| match (*forms | theirs.forms) & Forms::COOPERATIVE {
            cooperative if cooperative.is_empty() => *lanes == theirs.lanes,
            _ => cooperative_shapes_agree(c, other, ty),
        };
        !self.shared.contains(Shared::TYPE)
            && (!self.shared.contains(Shared::SCALAR) || own.scalar == theirs.scalar)
            && (!self.shared.contains(Shared::WIDTH) || own.width == theirs.width)
            && (!self.shared.contains(Shared::LANES) || lanes_agree(own))
    }

    /// In words, leaving relations to other operands aside.
    pub(crate) fn describe(&self) -> String {
        let inner = match self.opcode {
            Some(opcode) => format!("an {opcode}"),
            None if self.scalars.is_empty() => "a value".into(),
            None => self.describe_numbers(),
        };
        let counted = |count| if count == 0 { String::new() } else { format!("{count} ") };
        match self.wrapper {
            Wrapper::None => inner,
            Wrapper::Array(length) => format!("an array of {}elements, each {inner}", counted(length)),
            Wrapper::Matrix(columns) => format!("a matrix of {}columns, each {inner}", counted(columns)),
            Wrapper::Pointer([]) => format!("a pointer to {inner}"),
            Wrapper::Pointer(classes) => format!("a pointer into {} to {inner}", alternatives(classes.iter())),
        }
    }

    fn describe_numbers(&self) -> String {
        let width = match self.widths {
            [0, _] => String::new(),
            [first, second] if first == second => format!("{first}-bit "),
            [first, second] => format!("{first}- or {second}-bit "),
        };
        let scalars = [
            (Scalars::BOOL, "boolean"),
            (Scalars::SIGNED, "integer"),
            (if self.scalars.contains(Scalars::SIGNED) { Scalars::empty() } else { Scalars::UNSIGNED }, "unsigned"),
            (Scalars::FLOAT, "float"),
        ];
        let forms = [
            (Forms::SCALAR, "scalar"),
            (Forms::VECTOR, "vector"),
            (Forms::COOPERATIVE_VECTOR, "cooperative vector"),
            (Forms::COOPERATIVE_MATRIX, "cooperative matrix"),
        ];
        let scalars = alternatives(scalars.iter().filter(|row| self.scalars.intersects(row.0)).map(|row| row.1));
        let forms = alternatives(forms.iter().filter(|row| self.forms.intersects(row.0)).map(|row| row.1));
        let article = if (width.clone() + &scalars).starts_with(['i', 'u', '8']) { "an" } else { "a" };
        let lanes = match self.lanes {
            u32::MAX => String::new(),
            bits => format!(" of {} components", alternatives(set_bits(bits).map(u32::trailing_zeros))),
        };
        format!("{article} {width}{scalars} {forms}{lanes}")
    }

    #[cold]
    fn mismatch(&self, c: &Check, code: &'static str, what: String, found: Type) -> Problem {
        let title = c.title();
        let wanted = self.describe();
        let Some(other) = self.anchor_type(c).filter(|_| !self.shared.is_empty()) else {
            return problem!(code, "{} of {} must be {}, but is {}", &*what, &*title, &*wanted, found);
        };
        let shared = [
            (Shared::TYPE, "type"),
            (Shared::SCALAR, "component type"),
            (Shared::WIDTH, "width"),
            (Shared::LANES, "component count"),
        ];
        let shared: Vec<&str> = shared.iter().filter(|row| self.shared.contains(row.0)).map(|row| row.1).collect();
        let anchor = if self.anchor == RESULT { "result" } else { c.operand_name(self.anchor.into()) };
        let start = if wanted == "a value" { "have".into() } else { format!("be {wanted} with") };
        let wanted = format!("{start} the {} of the {anchor}", shared.join(" and "));
        problem!(code, "{} of {} must {}, {}, but is {}", &*what, &*title, &*wanted, other, found)
    }
}

/// `a, b or c`
pub(crate) fn alternatives<T: ToString>(items: impl Iterator<Item = T>) -> String {
    let mut items: Vec<String> = items.map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} or {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

impl Check<'_> {
    /// Demands this of the result type.
    #[inline]
    pub(crate) fn expect_result(&self, constraint: &TypeConstraint) -> Result {
        self.expect_in_result(self.result()?, constraint, "the result")
    }

    /// Demands this of a type that belongs to the result.
    #[inline(always)]
    pub(crate) fn expect_in_result(&self, ty: Type, constraint: &TypeConstraint, what: &str) -> Result {
        if constraint.holds_for(self, ty) {
            Ok(())
        } else {
            Err(constraint.mismatch(self, "result-type", what.into(), ty))
        }
    }

    /// Demands this of the value at `index`.
    pub(crate) fn expect(&self, index: usize, constraint: &TypeConstraint) -> Result {
        self.expect_inline(index, constraint)
    }

    /// [`expect`](Self::expect), for the few places that nearly every instruction passes.
    #[inline(always)]
    pub(crate) fn expect_inline(&self, index: usize, constraint: &TypeConstraint) -> Result {
        let value = self.id(index)?;
        let ty = self.type_of_value(value)?;
        if !constraint.holds_for(self, ty) {
            return Err(self.operand_mismatch(index, constraint, ty));
        }
        if constraint.role == Role::Value { Ok(()) } else { self.expect_role(index, value, constraint.role) }
    }

    /// Demands this of the operand at `index`, which has to be a type.
    pub(crate) fn expect_type_operand(&self, index: usize, constraint: &TypeConstraint) -> Result {
        let ty = self.type_operand(index)?;
        if constraint.holds_for(self, ty) { Ok(()) } else { Err(self.operand_mismatch(index, constraint, ty)) }
    }

    /// Demands exactly this type of the value at `index`.
    #[inline]
    pub(crate) fn expect_exactly(&self, index: usize, expected: Type) -> Result {
        let value = self.id(index)?;
        let found = self.type_at(index)?;
        let name = || self.operand_name(index);
        ensure!(found == expected, "operand-type", "the {} must be {}, but {} is {}", name(), expected, value, found);
        Ok(())
    }

    /// Demands exactly this result type.
    #[inline]
    pub(crate) fn expect_result_exactly(&self, expected: Type) -> Result {
        let found = self.result()?;
        ensure!(found == expected, "result-type", "this {} yields {}, not {}", self.title(), expected, found);
        Ok(())
    }

    /// The two members of the result, which has to be such a struct.
    pub(crate) fn result_pair(&self) -> Result<(Type, Type)> {
        let result = self.result()?;
        match (
            self.kind(result),
            self.constituent_type(result, 0),
            self.constituent_type(result, 1),
            self.constituent_count(result),
        ) {
            (TypeKind::Struct, Some(first), Some(second), Some(2)) => Ok((first, second)),
            _ => fail!("result-type", "{} yields a struct of two members, not {}", self.title(), result),
        }
    }

    #[cold]
    fn operand_mismatch(&self, index: usize, constraint: &TypeConstraint, found: Type) -> Problem {
        constraint.mismatch(self, "operand-type", format!("the {}", self.operand_name(index)), found)
    }

    fn expect_role(&self, index: usize, value: Inst, role: Role) -> Result {
        let op = self.op(value);
        let name = || self.operand_name(index);
        match role {
            Role::Constant if !op.is_constant() => {
                fail!("not-a-constant", "the {} must be a constant, but {} is an {}", name(), value, op)
            }
            Role::Variable if !op.is_variable() => {
                fail!("not-a-variable", "the {} must be a variable, but {} is an {}", name(), value, op)
            }
            Role::ExecutionScope => scopes::execution(self, value),
            Role::MemoryScope => scopes::memory(self, value),
            _ => Ok(()),
        }
    }
}
