//! Clamps every index, so that no access leaves the object that its pointer starts from.
//!
//! This is a security boundary. [`audit`] admits only the instructions whose reach is understood, and refuses the rest. No
//! clamp is left out because an analysis finds it needless, since analyses assume that nothing is undefined.

mod audit;
mod chains;
mod clamp;

use spv_opt_ir::grammar::{Dim, Op};
use spv_opt_ir::view::ImageTexelPointer;
use spv_opt_ir::{Builder, Editor, Inst, Position, operands};

use self::clamp::{Bound, clamp};
use crate::pass::Flags;
use crate::util::declarations::add_requirements;
use crate::{Context, Pass, Refusal};

pub(super) const CLAMP_INDICES: Pass =
    Pass::built_in("clamp-indices", "Clamps every index to its array, vector, matrix or image", clamp_indices)
        .with(Flags::ALTERS_BEHAVIOUR.union(Flags::DRIVEN_BY_USER));

const CODE: &str = "not-robust";
const CUBE_FACES: u32 = 6;

/// Why an access cannot be kept in bounds.
type Reason = &'static str;

const MALFORMED: Reason = "its operands do not have the types that it needs";

fn clamp_indices(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    audit::module(editor).map_err(|reason| Refusal::new(CODE, reason))?;
    let refuse = |editor: &Editor, inst, reason| {
        Refusal::new(CODE, format!("this cannot be kept in bounds: {reason}")).at(editor, inst)
    };
    // In the order of the module, a pointer is clamped before another is derived from it.
    let insts: Vec<Inst> = editor.all_insts().collect();
    let mut audit = audit::Audit::default();
    for &inst in &insts {
        audit.instruction(editor, inst).map_err(|reason| refuse(editor, inst, reason))?;
    }
    let before = editor.now();
    for inst in insts {
        let clamped = match editor.op(inst) {
            Op::ImageTexelPointer => clamp_texel(editor, inst).ok_or(MALFORMED),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => clamp_lane(editor, inst).ok_or(MALFORMED),
            _ => chains::clamp_chain(editor, inst),
        };
        clamped.map_err(|reason| refuse(editor, inst, reason))?;
    }
    if editor.now() == before { Ok(()) } else { add_requirements(editor, cx) }
}

/// The vector is the first operand, and the index the last.
fn clamp_lane(editor: &mut Editor, inst: Inst) -> Option<()> {
    let vector = editor.type_of(editor.ids(inst).next()?)?;
    let index = editor.ids(inst).next_back()?;
    let mut builder = editor.at(Position::Before(inst));
    let bound = Bound::of(&mut builder, vector)?;
    let clamped = clamp(&mut builder, index, bound)?;
    editor.set_operand(inst, editor.operands(inst).len() - 1, clamped);
    Some(())
}

fn clamp_texel(editor: &mut Editor, inst: Inst) -> Option<()> {
    let ImageTexelPointer { image: pointer, coordinate, mut sample, .. } = editor.view(inst)?;
    let image_type = editor.image_type(editor.pointee_of(pointer)?)?;
    let is_cube = image_type.dim == Dim::Cube;
    let is_arrayed = image_type.arrayed != 0;
    let lanes = editor.lane_count(coordinate)?;
    let size_lanes = if is_cube && !is_arrayed { lanes - 1 } else { lanes };
    let uint = editor.int_type(32, false);
    let size_type = editor.vector_type(uint, size_lanes);

    let mut builder = editor.at(Position::Before(inst));
    let image = builder.load(pointer);
    builder.editor().inherit_non_uniform(pointer, image);
    builder.editor().inherit_non_uniform(inst, image);
    let size = builder.value(Op::ImageQuerySize, size_type, operands![image]);
    let mut limits = scalars_of(&mut builder, size, size_lanes);
    // The last coordinate of a cube counts the faces of all its layers.
    if is_cube {
        let faces = builder.editor().u32_constant(CUBE_FACES);
        let layers = limits.pop_if(|_| is_arrayed);
        limits.push(layers.map_or(faces, |layers| builder.binary(Op::IMul, layers, faces)));
    }
    let indices = scalars_of(&mut builder, coordinate, lanes).into_iter().zip(limits);
    let clamped = indices.map(|(index, limit)| clamp(&mut builder, index, Bound::Computed(limit)));
    let clamped: Vec<Inst> = clamped.collect::<Option<_>>()?;
    let scalar = builder.type_of(*clamped.first()?)?;
    let ty = builder.editor().vector_type(scalar, lanes);
    let coordinate = if lanes == 1 { clamped[0] } else { builder.construct(ty, clamped) };
    if image_type.multisampled != 0 {
        let samples = builder.value(Op::ImageQuerySamples, uint, operands![image]);
        sample = clamp(&mut builder, sample, Bound::Computed(samples))?;
    }
    editor.set_operands(inst, operands![pointer, coordinate, sample]);
    Some(())
}

fn scalars_of(builder: &mut Builder, value: Inst, lanes: u32) -> Vec<Inst> {
    if lanes == 1 { vec![value] } else { (0..lanes).map(|lane| builder.extract(value, &[lane])).collect() }
}
