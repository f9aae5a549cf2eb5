//! A sample with an implicit level of detail takes derivatives, so it cannot move under a divergent branch. With
//! explicit gradients it can, and the derivatives stay behind.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, operands};

use super::masked::Masked;

/// The counterpart of an implicit sample, and whether its coordinate ends in a projective divisor.
fn explicit_form(op: Op) -> Option<(Op, bool)> {
    Some(match op {
        Op::ImageSampleImplicitLod => (Op::ImageSampleExplicitLod, false),
        Op::ImageSampleDrefImplicitLod => (Op::ImageSampleDrefExplicitLod, false),
        Op::ImageSampleProjImplicitLod => (Op::ImageSampleProjExplicitLod, true),
        Op::ImageSampleProjDrefImplicitLod => (Op::ImageSampleProjDrefExplicitLod, true),
        Op::ImageSparseSampleImplicitLod => (Op::ImageSparseSampleExplicitLod, false),
        Op::ImageSparseSampleDrefImplicitLod => (Op::ImageSparseSampleDrefExplicitLod, false),
        _ => return None,
    })
}

/// Whether an instruction samples at a level that it finds from derivatives.
pub(crate) fn is_implicit_sample(op: Op) -> bool {
    explicit_form(op).is_some()
}

/// The coordinate of a sample, and how many of its lanes address a texel within a layer.
fn coordinate_of(module: &Module, sample: Inst) -> Option<(Inst, u32)> {
    let mut operands = module.ids(sample);
    let image = module.image_type(module.type_of(operands.next()?)?)?;
    let plane_size = match image.dim {
        Dim::Dim1D => 1,
        Dim::Dim3D | Dim::Cube => 3,
        _ => 2,
    };
    Some((operands.next()?, plane_size))
}

/// Turns an implicit sample into one with gradients, which are taken right before it. Returns whether it was one.
pub(crate) fn make_gradients_explicit(editor: &mut Editor, sample: Inst) -> bool {
    let Some((explicit, is_projective)) = explicit_form(editor.op(sample)) else { return false };
    let Some((coordinate, plane_size)) = coordinate_of(editor, sample) else { return false };
    let at = Position::Before(sample);
    let coordinate = as_float32(editor, at, coordinate);
    let mut position = lanes(editor, at, coordinate, &[0, 1, 2][..plane_size as usize]);
    if is_projective {
        let divisor = lanes(editor, at, coordinate, &[plane_size; 3][..plane_size as usize]);
        position = editor.at(at).binary(Op::FDiv, position, divisor);
    }
    let mut gradients = [Op::DPdx, Op::DPdy].map(|derivative| editor.at(at).unary(derivative, position));

    // The level of detail is the logarithm of the gradients, so a bias scales them.
    let bias = Masked::of(editor, sample, OperandKind::ImageOperands).parameter(ImageOperands::Bias);
    if let Some(bias) = bias.and_then(|bias| bias.id()) {
        let bias = as_float32(editor, at, bias);
        let scale = editor.at(at).glsl(Glsl::Exp2, &[bias]);
        let multiply = if plane_size == 1 { Op::FMul } else { Op::VectorTimesScalar };
        gradients = gradients.map(|gradient| editor.at(at).binary(multiply, gradient, scale));
    }
    Masked::edit(editor, sample, OperandKind::ImageOperands, |operands| {
        operands.clear(ImageOperands::Bias);
        operands.set(ImageOperands::Grad, gradients.map(Into::into));
    });
    let operands = Operands::from_slice(editor.operands(sample));
    editor.rewrite(sample, explicit, &operands);
    true
}

fn lanes(editor: &mut Editor, at: Position, vector: Inst, wanted: &[u32]) -> Inst {
    match wanted {
        _ if editor.lane_count(vector) == Some(wanted.len() as u32) => vector,
        [lane] => editor.at(at).extract(vector, &[*lane]),
        _ => editor.at(at).shuffle(vector, vector, wanted),
    }
}

/// Derivatives are taken at 32 bits.
fn as_float32(editor: &mut Editor, at: Position, value: Inst) -> Inst {
    let Some(ty) = editor.type_of(value).filter(|&ty| editor.width(ty) != Some(32)) else { return value };
    let float = editor.intern_type(Op::TypeFloat, operands![32u32]);
    let ty = editor.vector_type(float, editor.lanes(ty));
    editor.at(at).convert(Op::FConvert, ty, value)
}
