//! An implicit level of detail stands for the derivatives of the coordinate. The interpreter spells them out, so that a
//! sample equals its form with explicit gradients.

use spv_opt_ir::grammar::{Dim, ImageOperands, Op};

use crate::float::Float;
use crate::math::Math;
use crate::ops::Operation;
use crate::value::{Scalar, Value};

/// How a sample takes its operands.
struct Form {
    explicit: Op,
    is_projective: bool,
    has_reference: bool,
}

impl Form {
    fn of(op: Op) -> Option<Form> {
        let (explicit, is_projective, has_reference) = match op {
            Op::ImageSampleImplicitLod => (Op::ImageSampleExplicitLod, false, false),
            Op::ImageSampleDrefImplicitLod => (Op::ImageSampleDrefExplicitLod, false, true),
            Op::ImageSampleProjImplicitLod => (Op::ImageSampleProjExplicitLod, true, false),
            Op::ImageSampleProjDrefImplicitLod => (Op::ImageSampleProjDrefExplicitLod, true, true),
            Op::ImageSparseSampleImplicitLod => (Op::ImageSparseSampleExplicitLod, false, false),
            Op::ImageSparseSampleDrefImplicitLod => (Op::ImageSparseSampleDrefExplicitLod, false, true),
            _ => return None,
        };
        Some(Form { explicit, is_projective, has_reference })
    }
}

/// The sample of one lane of a full quad, with explicit gradients. None for an instruction that is no sample.
pub(super) fn with_gradients(quad: [&Operation; 4], lane: usize, dim: Dim) -> Option<Operation> {
    let mut sample = quad[lane].clone();
    let form = Form::of(sample.op)?;
    let math = Math { float: Float::SINGLE, ..sample.math };
    let axes = match dim {
        Dim::Dim1D => 1,
        Dim::Dim3D | Dim::Cube => 3,
        _ => 2,
    };
    let position = |lane: usize, axis: usize| {
        let coordinate = quad[lane].values.get(1)?.leaves();
        let along = *coordinate.get(axis)?;
        Some(if form.is_projective { math.div(along, *coordinate.get(axes)?) } else { along })
    };

    let mask = sample.literals.first().map_or(ImageOperands::None, |&mask| ImageOperands(mask));
    let first_parameter = 2 + usize::from(form.has_reference);
    let bias = if mask.contains(ImageOperands::Bias) { Some(sample.scalar(first_parameter)?) } else { None };
    let scale = bias.map(|bias| math.roughly([bias], |[bias]| libm::exp2(bias)));
    let gradient = |direction: usize| -> Option<Value> {
        let slope = |axis| {
            let difference = math.sub(position(lane | direction, axis)?, position(lane & !direction, axis)?);
            Some(scale.map_or(difference, |scale| math.mul(difference, scale)))
        };
        Some(Value::vector((0..axes).map(slope).collect::<Option<Vec<Scalar>>>()?))
    };
    let gradients = [gradient(1)?, gradient(2)?];

    if bias.is_some() {
        sample.values.remove(first_parameter);
    }
    sample.values.insert_many(first_parameter.min(sample.values.len()), gradients);
    sample.literals = [mask.without(ImageOperands::Bias).with(ImageOperands::Grad).0].into_iter().collect();
    sample.op = form.explicit;
    Some(sample)
}
