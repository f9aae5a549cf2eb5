//! The instructions whose result depends on their operands alone.
//!
//! Each function answers `None` to an opcode that is not its own, and to operands that no valid module has.

mod combiner;
mod composite;
mod geometry;
mod glsl;
mod integer;
mod opencl;
mod real;

use smallvec::SmallVec;
use spv_opt_ir::grammar::{ExtSet, Glsl, Op, OpenCl};

pub(crate) use self::combiner::Combiner;
use crate::math::Math;
use crate::value::{Format, Pointer, Scalar, Value};
use crate::verdict::Reason;

/// An instruction with the values of its operands.
#[derive(Clone)]
pub(crate) struct Operation {
    pub op: Op,
    /// The set and number of an extended instruction.
    pub extended: Option<(ExtSet, u32)>,
    pub values: SmallVec<[Value; 4]>,
    pub literals: SmallVec<[u32; 4]>,
    /// That of the result's first scalar.
    pub format: Format,
    /// How many constituents the result has; 1 for a scalar.
    pub constituents: usize,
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

    fn map(&self, function: impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
        zip(&self.values, &function)
    }

    /// A struct of two results, each computed by the component.
    fn map_pair(&self, function: impl Fn(Lane) -> Option<[Scalar; 2]>) -> Option<Value> {
        (0..2).map(|half| self.map(|lane| Some(function(lane)?[half]))).collect()
    }
}

/// Applies a function to the matching scalars of up to four values. A scalar goes with every constituent.
pub(crate) fn zip(values: &[Value], function: &impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
    let first = values.first()?;
    zip_four(std::array::from_fn(|index| values.get(index).unwrap_or(first)), function)
}

fn zip_four(values: [&Value; 4], function: &impl Fn(Lane) -> Option<Scalar>) -> Option<Value> {
    let Some(composite) = values.iter().find(|value| matches!(value, Value::Composite(_))) else {
        let [a, b, c, d] = values;
        return function([a.scalar()?, b.scalar()?, c.scalar()?, d.scalar()?]).map(Value::Scalar);
    };
    let constituents = |index| {
        values.map(|value| value.constituents().get(index).or(value.constituents().first()).unwrap_or(&Value::VOID))
    };
    (0..composite.constituents().len()).map(|index| zip_four(constituents(index), function)).collect()
}
