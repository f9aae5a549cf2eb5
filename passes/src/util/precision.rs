//! Which instructions on 32-bit floats can run at a lower precision.

use spv_opt_ir::grammar::{Glsl, Op};
use spv_opt_ir::{Inst, Module, Type, TypeKind};

/// What an instruction does with floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FloatOperation {
    /// It computes new ones.
    Compute,
    /// It gives those of its operands, in some arrangement.
    Move,
    /// It gives booleans.
    Compare,
}

impl FloatOperation {
    /// None unless the instruction means the same at any width.
    pub(crate) fn of(module: &Module, inst: Inst) -> Option<FloatOperation> {
        Some(match module.op(inst) {
            Op::ConvertSToF | Op::ConvertUToF | Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                Self::Compute
            }
            Op::FRem | Op::FMod | Op::Dot | Op::OuterProduct | Op::VectorTimesScalar => Self::Compute,
            Op::MatrixTimesScalar | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
                Self::Compute
            }
            Op::ExtInst if module.glsl(inst).is_some_and(|(function, _)| is_of_any_width(function)) => Self::Compute,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::VectorShuffle | Op::Transpose => Self::Move,
            Op::CompositeConstruct | Op::CompositeExtract | Op::CompositeInsert => Self::Move,
            Op::CopyObject | Op::Select | Op::Phi => Self::Move,
            op if (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) => Self::Compare,
            _ => return None,
        })
    }
}

/// The others take pointers, give structs, or pack bits. Those for integers in these ranges never have a float type.
fn is_of_any_width(function: Glsl) -> bool {
    (Glsl::Round..=Glsl::MatrixInverse).contains(&function)
        || (Glsl::FMin..=Glsl::Fma).contains(&function)
        || (Glsl::Length..=Glsl::Refract).contains(&function)
        || matches!(function, Glsl::Ldexp | Glsl::NMin | Glsl::NMax | Glsl::NClamp)
}

/// The scalar of a scalar, a vector or a matrix.
pub(crate) fn component_type(module: &Module, ty: Type) -> Type {
    match module.kind(ty) {
        TypeKind::Matrix { column, .. } => module.scalar_type(column),
        _ => module.scalar_type(ty),
    }
}

/// Whether a value is a scalar, a vector or a matrix of 32-bit floats.
pub(crate) fn is_single(module: &Module, value: Inst) -> bool {
    let component = module.type_of(value).map(|ty| module.kind(component_type(module, ty)));
    component == Some(TypeKind::Float { width: 32, encoding: None })
}
