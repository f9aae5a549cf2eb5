//! Constant folding of scalars, vectors and matrices, at each type's own width and the same on every host.
//!
//! Whatever is undefined, or would involve a NaN, an infinity or a subnormal, is left for the device to compute.

mod core_ops;
mod glsl;
mod linear;
mod number;

pub(crate) use number::{Number, Scalar};
use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Type};

use super::facts::Liberties;
use super::values::is_plain;

/// The scalars of a constant; for a matrix, column after column.
pub(crate) type Value = SmallVec<[Number; 4]>;

/// A core instruction, or one of `GLSL.std.450`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Core(Op),
    Glsl(Glsl),
}

impl Operation {
    /// What an instruction computes, and from what. For an `OpSpecConstantOp`, that is what it wraps.
    #[inline]
    pub(crate) fn of(module: &Module, inst: Inst) -> (Operation, &[Operand]) {
        match (module.op(inst), module.operands(inst)) {
            (Op::ExtInst, _) if let Some((op, arguments)) = module.glsl(inst) => (Operation::Glsl(op), arguments),
            (Op::SpecConstantOp, [Operand::Word(op), arguments @ ..]) => (Operation::Core(Op::from(*op)), arguments),
            (op, operands) => (Operation::Core(op), operands),
        }
    }
}

/// Whether each lane of the result comes from that lane of the vector operands, and any operand is harmless.
pub(crate) fn is_lanewise(module: &Module, inst: Inst) -> bool {
    match Operation::of(module, inst).0 {
        Operation::Core(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) => false,
        Operation::Core(Op::ConvertFToS | Op::ConvertFToU) => false,
        Operation::Core(Op::Select | Op::VectorTimesScalar | Op::CopyObject) => true,
        Operation::Core(op) => core_ops::is_lanewise(op),
        Operation::Glsl(op) => glsl::is_lanewise(op),
    }
}

/// Whether an instruction is a constant whose value does not wait for specialization.
#[inline]
pub(crate) fn is_known(module: &Module, inst: Inst) -> bool {
    matches!(
        module.op(inst),
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull
    )
}

/// The scalar type of a scalar, vector or matrix type, and how many of them it holds.
fn shape(module: &Module, ty: Type) -> Option<(Scalar, usize)> {
    let (column, columns) = match module.op(ty) {
        Op::TypeMatrix => (module.element_type(ty)?, module.part_count(ty)?),
        _ => (ty, 1),
    };
    Some((Scalar::of(module, module.scalar_type(column))?, (module.lanes(column) * columns) as usize))
}

/// The value of a constant scalar, vector or matrix.
pub(crate) fn read(module: &Module, constant: Inst) -> Option<Value> {
    if !is_known(module, constant) {
        return None;
    }
    let (scalar, count) = shape(module, module.type_of(constant)?)?;
    match module.op(constant) {
        Op::ConstantNull => Some(Value::from_elem(scalar.with_bits(0), count)),
        Op::ConstantComposite => module.ids(constant).try_fold(Value::new(), |mut value, part| {
            value.extend(read(module, part)?);
            Some(value)
        }),
        _ => Some(Value::from_elem(scalar.with_bits(module.constant_bits(constant)?), 1)),
    }
}

/// The number that a scalar constant is, or that every lane of a vector is.
#[inline]
pub(crate) fn read_splat(module: &Module, constant: Inst) -> Option<Number> {
    if module.op(constant) == Op::Constant {
        return Some(Scalar::of(module, module.type_of(constant)?)?.with_bits(module.constant_bits(constant)?));
    }
    if module.op(constant) == Op::ConstantComposite
        && let [Operand::Id(first), rest @ ..] = module.operands(constant)
        && module.op(*first) == Op::Constant
        && module.op(module.type_of(constant)?) == Op::TypeVector
        && rest.iter().all(|part| part.id() == Some(*first))
    {
        return read_splat(module, *first);
    }
    let value = read(module, constant)?;
    value.iter().all(|lane| *lane == value[0]).then(|| value[0])
}

/// The constant with this value, unless the module may not have constants of the type.
pub(crate) fn write(editor: &mut Editor, ty: Type, value: &[Number]) -> Option<Inst> {
    if !is_plain(editor, ty) {
        return None;
    }
    let Some((part, count)) = editor.element_type(ty).zip(editor.part_count(ty)) else {
        return Some(editor.constant(ty, value.first()?.bits()));
    };
    let parts = value.chunks(value.len() / count as usize).map(|value| write(editor, part, value).map(Operand::Id));
    let parts: Operands = parts.collect::<Option<_>>()?;
    Some(editor.intern(Op::ConstantComposite, Some(ty), &parts))
}

/// The result of an operation on constants, if it is defined and `liberties` let the host compute it.
pub(crate) fn evaluate(
    module: &Module,
    operation: Operation,
    ty: Type,
    arguments: &[Value],
    liberties: Liberties,
) -> Option<Value> {
    let (scalar, count) = shape(module, ty)?;
    let is_float = scalar.is_float() || arguments.iter().any(|argument| argument[0].scalar().is_float());
    let moves_bits = matches!(operation, Operation::Core(Op::Bitcast | Op::Select));
    if is_float && !moves_bits && !liberties.contains(Liberties::PLAIN_FLOATS) {
        return None;
    }
    let may_round = liberties.contains(Liberties::INEXACT);
    let lanewise = |fold: &dyn Fn(&[Number]) -> Option<Number>| {
        let lane = |index| arguments.iter().map(|it| it.get(index).copied().unwrap_or(it[0])).collect::<Value>();
        (0..count).map(|index| fold(&lane(index))).collect::<Option<Value>>()
    };
    let value = match operation {
        Operation::Core(op)
            if core_ops::is_lanewise(op)
                || matches!(op, Op::Select | Op::VectorTimesScalar | Op::MatrixTimesScalar) =>
        {
            let host_may_round = liberties.contains(Liberties::HOST_ROUNDING);
            lanewise(&|lane| {
                core_ops::fold(op, scalar, lane).filter(|&it| host_may_round || core_ops::is_exact(op, lane, it))
            })
        }
        Operation::Core(op) => linear::fold(op, scalar, count, arguments, may_round),
        Operation::Glsl(op) if glsl::is_lanewise(op) => lanewise(&|lane| glsl::fold_lane(op, scalar, lane, may_round)),
        Operation::Glsl(op) => glsl::fold_whole(op, scalar, arguments).filter(|_| may_round),
    };
    value.filter(|value| value.len() == count)
}

/// The constant that an instruction gives, if all of its operands are constants.
pub(crate) fn fold(editor: &mut Editor, inst: Inst, liberties: Liberties) -> Option<Inst> {
    let (operation, operands) = Operation::of(editor, inst);
    let ty = editor.type_of(inst)?;
    let arguments: SmallVec<[Value; 3]> = operands.iter().map(|it| read(editor, it.id()?)).collect::<Option<_>>()?;
    let value = evaluate(editor, operation, ty, Some(&arguments).filter(|it| !it.is_empty())?, liberties)?;
    write(editor, ty, &value)
}
