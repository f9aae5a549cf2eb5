//! The instructions whose result depends on their operands alone.
//!
//! Each function answers `None` to an opcode that is not its own, and to operands that no valid module has.

mod composite;
mod geometry;
mod glsl;
mod integer;
mod opencl;
mod real;

use smallvec::SmallVec;
use spv_opt_ir::grammar::{ExtSet, Glsl, Op, OpenCl};

use crate::Reason;
use crate::float::Float;
use crate::math::Math;
use crate::value::{Format, Pointer, Scalar, Value};

/// An instruction with the values of its operands.
pub(crate) struct Operation {
    pub op: Op,
    /// The set and number of an extended instruction.
    pub extended: Option<(ExtSet, u32)>,
    pub values: SmallVec<[Value; 4]>,
    pub literals: SmallVec<[u32; 4]>,
    /// That of the result's first scalar.
    pub format: Format,
    /// How many parts the result has; 1 for a scalar.
    pub parts: usize,
    /// Whether the result is a vector, whose constructor spreads the vectors that it is given.
    pub is_vector: bool,
    pub math: Math,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub saturates: bool,
    /// Whether `FPRoundingMode` decorates the instruction.
    pub has_rounding_mode: bool,
}

/// The operands of an instruction that works on each component alone. Those that it lacks repeat the first.
type Lane = [Scalar; 4];

impl Operation {
    pub(crate) fn scalar(&self, index: usize) -> Option<Scalar> {
        self.values.get(index)?.scalar()
    }

    pub(crate) fn unsupported(&self) -> Reason {
        let extended = self.extended.and_then(|(set, number)| set.instruction(number));
        Reason::Unsupported(
            extended.map_or_else(|| self.op.to_string(), |info| format!("the extended instruction {}", info.name())),
        )
    }

    pub(crate) fn pointer(&self, index: usize) -> Option<Pointer> {
        self.values.get(index)?.pointer()
    }

    /// The scalars of the operands from `index` on.
    pub(crate) fn leaves_from(&self, index: usize) -> Vec<Scalar> {
        let mut leaves = Vec::new();
        self.values.iter().skip(index).for_each(|value| value.push_leaves(&mut leaves));
        leaves
    }

    fn leaves(&self, index: usize) -> Option<Vec<Scalar>> {
        self.values.get(index).map(Value::leaves)
    }

    pub(crate) fn evaluate(&self) -> Option<Value> {
        match self.extended {
            Some((ExtSet::Glsl, number)) => glsl::evaluate(self, Glsl(number)),
            Some((ExtSet::OpenCl, number)) => opencl::evaluate(self, OpenCl(number)),
            Some((ExtSet::AmdTrinaryMinMax, number)) => self.map(|lane| glsl::trinary(self, number, lane)),
            Some(_) => None,
            None => {
                composite::evaluate(self).or_else(|| geometry::evaluate(self)).or_else(|| integer::whole(self)).or_else(
                    || self.map(|lane| integer::lane(self, self.op, lane).or_else(|| real::lane(self, self.op, lane))),
                )
            }
        }
    }

    pub(crate) fn combine(&self, combiner: Combiner, a: Scalar, b: Scalar) -> Option<Scalar> {
        let lane = [a, b, a, a];
        match combiner {
            Combiner::Core(op) => integer::lane(self, op, lane).or_else(|| real::lane(self, op, lane)),
            Combiner::Glsl(op) => glsl::lane(self, op, lane),
        }
    }

    fn map(&self, function: impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
        zip(&self.values, &function)
    }

    /// A struct of two results, each computed by the component.
    fn map_pair(&self, function: impl Fn(Lane) -> Option<[Scalar; 2]>) -> Option<Value> {
        (0..2).map(|half| self.map(|lane| Some(function(lane)?[half]))).collect()
    }
}

/// An instruction of two operands, as atomics and reductions apply it.
#[derive(Clone, Copy)]
pub(crate) enum Combiner {
    Core(Op),
    Glsl(Glsl),
}

/// Applies a function to the matching scalars of up to four values. A scalar goes with every part of a composite.
pub(crate) fn zip(values: &[Value], function: &impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
    let first = values.first()?;
    zip_four(std::array::from_fn(|index| values.get(index).unwrap_or(first)), function)
}

fn zip_four(values: [&Value; 4], function: &impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
    let Some(composite) = values.iter().find(|value| matches!(value, Value::Composite(_))) else {
        let [a, b, c, d] = values;
        return function([a.scalar()?, b.scalar()?, c.scalar()?, d.scalar()?]).map(Value::Scalar);
    };
    let parts = |index| values.map(|value| value.parts().get(index).or(value.parts().first()).unwrap_or(&Value::VOID));
    (0..composite.parts().len()).map(|index| zip_four(parts(index), function)).collect()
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
