//! Texel offsets, which front ends emit as values and which have to end up as constants.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Editor, Func, Inst};

use crate::util::branches::condition_of;
use crate::util::flow::Flow;
use crate::util::loops::{LoopShape, Unrolling, transform_loops};
use crate::util::masked::Masked;
use crate::util::resources::{computed_from, computed_offset_of};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_OFFSETS: Pass =
    Pass::built_in("fix-offsets", "Turns the image operand Offset into ConstOffset where it is constant", fix_offsets);

pub(crate) const UNROLL_FOR_OFFSETS: Pass =
    Pass::built_in("unroll-for-offsets", "Unrolls the loops that texel offsets depend on", unroll_for_offsets)
        .incremental();

/// The instructions that a run may add.
pub(super) const MAX_UNROLLED: usize = 1_000_000;
const MAX_NESTING: usize = 8;

/// It heeds no hint, since the shader is not legal otherwise.
fn unroll_for_offsets(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut budget = MAX_UNROLLED;
    for function in cx.edited_functions(editor) {
        for _ in 0..MAX_NESTING {
            let headers = loops_behind_offsets(editor, function);
            let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| {
                let size = headers.contains(&shape.blocks[0]).then(|| shape.size(editor))?;
                Unrolling::plan(editor, flow, shape, budget / size).inspect(|plan| budget -= size * plan.trips)
            };
            let before = editor.now();
            if !headers.is_empty() {
                transform_loops(editor, function, 1, plan, |editor, shape, plan| plan.apply(editor, shape));
            }
            if editor.now() == before {
                break;
            }
        }
    }
    Ok(())
}

/// The headers of the loops whose variables enter an offset, or the bound of such a loop.
fn loops_behind_offsets(editor: &Editor, function: Func) -> FxHashSet<Block> {
    let mut roots: Vec<Inst> =
        editor.descendants(function).filter_map(|inst| computed_offset_of(editor, inst)).collect();
    let mut headers = FxHashSet::default();
    for _ in 0..MAX_NESTING {
        let phis = computed_from(editor, roots.drain(..), |_| true).into_iter().filter(|&it| editor.op(it) == Op::Phi);
        for header in phis.filter_map(|phi| editor.block_of(phi)).filter(|&block| headers.insert(block)) {
            let (cfg, loops) = (editor.cfg(function), editor.loops(function));
            let Some(id) = cfg.node(editor, header).and_then(|node| loops.headed_by(node)) else { continue };
            let branches = loops.exits(&cfg, id).filter_map(|exit| editor.last(cfg.block(exit.from)));
            roots.extend(branches.filter_map(|branch| condition_of(editor, branch)));
        }
    }
    headers
}

fn fix_offsets(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op.class() == OpClass::Image) {
        let constants: Insts = editor.ids(inst).filter(|&it| editor.op(it).is_constant()).collect();
        Masked::edit(editor, inst, OperandKind::ImageOperands, |operands| {
            let offset = operands.parameter(ImageOperands::Offset);
            if offset.and_then(|offset| offset.id()).is_some_and(|offset| constants.contains(&offset)) {
                operands.clear(ImageOperands::Offset);
                operands.set(ImageOperands::ConstOffset, offset);
            }
        });
    }
    Ok(())
}
