//! What atomics and group reductions do to two values.

use spv_opt_ir::grammar::{Glsl, Op};

use super::{Operation, glsl, integer, real};
use crate::float::Float;
use crate::value::{Format, Scalar};

/// An instruction of two operands, as atomics and reductions apply it.
#[derive(Clone, Copy)]
pub(crate) enum Combiner {
    Core(Op),
    Glsl(Glsl),
}

impl Combiner {
    /// What an atomic or group instruction applies.
    pub(crate) fn of(op: Op) -> Option<Combiner> {
        use Combiner::Core;
        Some(match op {
            Op::AtomicIAdd | Op::GroupNonUniformIAdd | Op::GroupIAdd => Core(Op::IAdd),
            Op::AtomicISub => Core(Op::ISub),
            Op::AtomicFAddEXT | Op::GroupNonUniformFAdd | Op::GroupFAdd => Core(Op::FAdd),
            Op::GroupNonUniformIMul | Op::GroupIMulKHR => Core(Op::IMul),
            Op::GroupNonUniformFMul | Op::GroupFMulKHR => Core(Op::FMul),
            Op::AtomicAnd | Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => Core(Op::BitwiseAnd),
            Op::GroupNonUniformAll | Op::GroupAll | Op::SubgroupAllKHR => Core(Op::BitwiseAnd),
            Op::AtomicOr | Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => Core(Op::BitwiseOr),
            Op::GroupNonUniformAny | Op::GroupAny | Op::SubgroupAnyKHR => Core(Op::BitwiseOr),
            Op::AtomicXor | Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => Core(Op::BitwiseXor),
            Op::AtomicSMin | Op::GroupNonUniformSMin | Op::GroupSMin => Combiner::Glsl(Glsl::SMin),
            Op::AtomicUMin | Op::GroupNonUniformUMin | Op::GroupUMin => Combiner::Glsl(Glsl::UMin),
            Op::AtomicFMinEXT | Op::GroupNonUniformFMin | Op::GroupFMin => Combiner::Glsl(Glsl::NMin),
            Op::AtomicSMax | Op::GroupNonUniformSMax | Op::GroupSMax => Combiner::Glsl(Glsl::SMax),
            Op::AtomicUMax | Op::GroupNonUniformUMax | Op::GroupUMax => Combiner::Glsl(Glsl::UMax),
            Op::AtomicFMaxEXT | Op::GroupNonUniformFMax | Op::GroupFMax => Combiner::Glsl(Glsl::NMax),
            _ => return None,
        })
    }

    /// The result for no operands at all.
    pub(crate) fn identity(self, format: Format) -> Scalar {
        let float = |value| Scalar::float(format.float().unwrap_or(Float::SINGLE), value);
        match self {
            Combiner::Core(Op::IMul) => Scalar::new(format, 1),
            Combiner::Core(Op::FMul) => float(1.0),
            Combiner::Core(Op::BitwiseAnd) | Combiner::Glsl(Glsl::UMin) => Scalar::new(format, u64::MAX),
            Combiner::Glsl(Glsl::SMin) => Scalar::new(format, format.mask() >> 1),
            Combiner::Glsl(Glsl::SMax) => Scalar::new(format, !(format.mask() >> 1)),
            Combiner::Glsl(Glsl::NMin) => float(f64::INFINITY),
            Combiner::Glsl(Glsl::NMax) => float(f64::NEG_INFINITY),
            _ => Scalar::new(format, 0),
        }
    }
}

impl Operation {
    pub(crate) fn combine(&self, combiner: Combiner, a: Scalar, b: Scalar) -> Option<Scalar> {
        let lane = [a, b, a, a];
        match combiner {
            Combiner::Core(op) => integer::lane(self, op, lane).or_else(|| real::lane(self, op, lane)),
            Combiner::Glsl(op) => glsl::lane(self, op, lane),
        }
    }
}
