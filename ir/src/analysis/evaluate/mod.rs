//! Constant folding of scalars, vectors and matrices, at each type's own width and the same on every host.
//!
//! Whatever is undefined, or would involve a NaN, an infinity or a subnormal, is left for the device to compute.

mod composites;
mod core_ops;
mod glsl;
mod linear;
mod number;

pub use number::{Number, Scalar};
use smallvec::SmallVec;

use super::FastMathFlags;
use crate::grammar::*;
use crate::{Inst, Module, Operand, Type};

/// The scalars of a constant; for a matrix, column after column.
pub type Value = SmallVec<[Number; 4]>;

/// A core instruction, or one of `GLSL.std.450`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// An opcode.
    Core(Op),
    /// An instruction of `GLSL.std.450`.
    Glsl(Glsl),
}

impl Operation {
    /// What an instruction computes, and from what. For an `OpSpecConstantOp`, that is what it wraps.
    #[inline]
    pub fn of(module: &Module, inst: Inst) -> (Operation, &[Operand]) {
        match (module.op(inst), module.operands(inst)) {
            (Op::ExtInst, _) if let Some((op, arguments)) = module.glsl(inst) => (Operation::Glsl(op), arguments),
            (Op::SpecConstantOp, [Operand::Word(op), arguments @ ..]) => (Operation::Core(Op::from(*op)), arguments),
            (op, operands) => (Operation::Core(op), operands),
        }
    }
}

/// Whether each lane of the result comes from that lane of the vector operands, and any operand is harmless.
pub fn is_lanewise(module: &Module, inst: Inst) -> bool {
    match Operation::of(module, inst).0 {
        Operation::Core(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) => false,
        Operation::Core(Op::ConvertFToS | Op::ConvertFToU) => false,
        Operation::Core(Op::Select | Op::VectorTimesScalar | Op::CopyObject) => true,
        Operation::Core(op) => core_ops::is_lanewise(op),
        Operation::Glsl(op) => glsl::is_lanewise(op),
    }
}

/// The scalar type of a scalar, vector or matrix type, and how many of them it holds.
fn shape(module: &Module, ty: Type) -> Option<(Scalar, usize)> {
    let (column, columns) = match module.op(ty) {
        Op::TypeMatrix => (module.element_type(ty)?, module.constituent_count(ty)?),
        _ => (ty, 1),
    };
    Some((Scalar::of(module, module.scalar_type(column))?, (module.lanes(column) * columns) as usize))
}

/// The result of an instruction or an `OpSpecConstantOp`, given the values of its operands. None if `value_of` lacks
/// one, the result is undefined, or `flags` do not let the host compute it.
pub fn evaluate_inst(
    module: &Module,
    inst: Inst,
    flags: FastMathFlags,
    mut value_of: impl FnMut(Inst) -> Option<Value>,
) -> Option<Value> {
    let ty = module.type_of(inst)?;
    let (operation, operands) = Operation::of(module, inst);
    if let Operation::Core(op) = operation
        && composites::moves_components(op)
    {
        let (_, count) = shape(module, ty)?;
        return composites::fold(module, op, operands, value_of).filter(|value| value.len() == count);
    }
    let mut arguments = SmallVec::<[Value; 3]>::new();
    for operand in operands {
        arguments.push(value_of(operand.id()?)?);
    }
    let saturates = [Decoration::SaturatedConversion, Decoration::SaturatedToLargestFloat8NormalConversionEXT];
    if arguments.is_empty() || module.decorations(inst).any(|each| saturates.contains(&each.kind)) {
        return None;
    }
    evaluate(module, operation, ty, &arguments, flags)
}

/// The result of an operation on constants, if it is defined and `fast-math flags` let the host compute it.
pub fn evaluate(
    module: &Module,
    operation: Operation,
    ty: Type,
    arguments: &[Value],
    flags: FastMathFlags,
) -> Option<Value> {
    let (scalar, count) = shape(module, ty)?;
    let is_float = scalar.is_float() || arguments.iter().any(|argument| argument[0].scalar().is_float());
    let moves_bits = matches!(operation, Operation::Core(Op::Bitcast | Op::Select | Op::Transpose));
    if is_float && !moves_bits && !flags.contains(FastMathFlags::PLAIN_FLOATS) {
        return None;
    }
    let may_round = flags.contains(FastMathFlags::INEXACT);
    let lanewise = |fold: &dyn Fn(&[Number]) -> Option<Number>| {
        let mut result = Value::new();
        let mut lane = Value::new();
        for index in 0..count {
            lane.clear();
            arguments.iter().for_each(|it| lane.push(it.get(index).copied().unwrap_or(it[0])));
            result.push(fold(&lane)?);
        }
        Some(result)
    };
    let value = match operation {
        Operation::Core(op)
            if core_ops::is_lanewise(op)
                || matches!(op, Op::Select | Op::VectorTimesScalar | Op::MatrixTimesScalar) =>
        {
            let host_may_round = flags.contains(FastMathFlags::HOST_ROUNDING);
            lanewise(&|lane| {
                core_ops::fold(op, scalar, lane).filter(|&it| host_may_round || core_ops::is_exact(op, lane, it))
            })
        }
        Operation::Core(Op::Transpose) => {
            Some(linear::transposed(&arguments[0], module.constituent_count(ty)? as usize))
        }
        Operation::Core(op) => linear::fold(op, scalar, count, arguments, may_round),
        Operation::Glsl(op) if glsl::is_lanewise(op) => lanewise(&|lane| glsl::fold_lane(op, scalar, lane, may_round)),
        Operation::Glsl(op) => glsl::fold_whole(op, scalar, arguments).filter(|_| may_round),
    };
    value.filter(|value| value.len() == count)
}

impl Module {
    /// The value of a constant scalar, vector or matrix.
    pub fn constant_value(&self, constant: Inst) -> Option<Value> {
        let mut value = Value::new();
        self.push_scalars(constant, &mut value)?;
        // Only invalid input has a constant without lanes.
        Some(value).filter(|value| !value.is_empty())
    }

    fn push_scalars(&self, constant: Inst, value: &mut Value) -> Option<()> {
        match self.op(constant) {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => value.push(self.scalar_value(constant)?),
            Op::ConstantNull => {
                let (scalar, count) = shape(self, self.type_of(constant)?)?;
                value.resize(value.len() + count, scalar.with_bits(0));
            }
            Op::ConstantComposite => {
                shape(self, self.type_of(constant)?)?;
                self.ids(constant).try_for_each(|constituent| self.push_scalars(constituent, value))?;
            }
            _ => return None,
        }
        Some(())
    }

    /// Of an `OpConstant` or a boolean constant.
    #[inline(always)]
    fn scalar_value(&self, constant: Inst) -> Option<Number> {
        let bits = match self.op(constant) {
            Op::Constant => self.raw_bits(constant)?,
            op => (op == Op::ConstantTrue).into(),
        };
        Some(Scalar::of(self, self.type_of(constant)?)?.with_bits(bits))
    }

    /// The number that a scalar constant is, or that every lane of a vector is.
    #[inline]
    pub fn splat_value(&self, constant: Inst) -> Option<Number> {
        if self.op(constant) == Op::Constant {
            return self.scalar_value(constant);
        }
        if self.op(constant) == Op::ConstantComposite
            && let [Operand::Id(first), rest @ ..] = self.operands(constant)
            && self.op(*first) == Op::Constant
            && self.op(self.type_of(constant)?) == Op::TypeVector
            && rest.iter().all(|constituent| constituent.id() == Some(*first))
        {
            return self.scalar_value(*first);
        }
        let value = self.constant_value(constant)?;
        value.iter().all(|lane| *lane == value[0]).then(|| value[0])
    }
}
