//! What the passes that copy loops share.

mod edit;
mod jumps;
mod partial;
mod shape;
mod trips;
mod unroll;

use spv_opt_ir::{Editor, Func, Module};

pub(crate) use self::jumps::Jumps;
pub(crate) use self::partial::PartialUnrolling;
pub(crate) use self::shape::{ExitTest, LoopShape};
pub(crate) use self::unroll::Unrolling;
use crate::util::flow::Flow;
use crate::util::prune::prune;
use crate::util::repair::{drop_stray_descriptions, has_opaque_types, localize_opaque_values};

/// The instructions that one loop may become, and that a run may add besides `GROWTH` times the module's.
const MAX_COPIED: usize = 50_000;
const GROWTH: usize = 4;

/// The instructions that copies of loops may still add in one run of a pass.
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn for_module(module: &Module) -> Budget {
        Budget(MAX_COPIED + GROWTH * module.handle_bound())
    }

    /// For copies that nobody asked for by a hint: as many instructions as the module has, and `allowance`.
    pub(crate) fn to_double(module: &Module, allowance: usize) -> Budget {
        Budget(allowance + module.all_insts().count())
    }

    /// How often a loop of this size may be copied.
    pub(crate) fn copies_of(&self, size: usize) -> usize {
        self.0.min(MAX_COPIED) / size
    }

    /// None if that is too much.
    pub(crate) fn spend(&mut self, size: usize, copies: usize) -> Option<()> {
        (copies <= self.copies_of(size)).then(|| self.0 -= size * copies)
    }
}

/// Transforms the loops of a function in rounds. A round plans for the outermost loops that `plan` accepts, and then
/// applies all plans, so that the analyses are made once for it.
///
/// One plan may change the operands in another's loop, so a plan should name instructions of its own loop only.
pub(crate) fn transform_loops<Plan>(
    editor: &mut Editor,
    function: Func,
    max_rounds: usize,
    mut plan: impl FnMut(&Editor, &Flow, &LoopShape) -> Option<Plan>,
    mut apply: impl FnMut(&mut Editor, LoopShape, Plan),
) {
    if editor.cfg(function).loop_starts().next().is_none() {
        return;
    }
    // A block that nothing reaches is in no loop, but may branch into one.
    prune(editor, function);
    for _ in 0..max_rounds {
        let flow = Flow::of(editor, function);
        let mut plans = Vec::new();
        let mut rest = if flow.info.is_shader { flow.constructs.order() } else { flow.loops.order() };
        while let Some(&header) = rest.first() {
            let shape = flow.loops.headed_by(header).and_then(|id| LoopShape::of(editor, &flow, id));
            let found = shape.and_then(|shape| Some((plan(editor, &flow, &shape)?, shape)));
            // A loop that follows another at once waits for the next round.
            let skipped = found.as_ref().map_or(1, |(_, shape)| shape.blocks.len() + 1);
            rest = rest.get(skipped..).unwrap_or_default();
            plans.extend(found);
        }
        if plans.is_empty() {
            break;
        }
        for (plan, shape) in plans {
            apply(editor, shape, plan);
        }
        tidy_up(editor, function);
    }
}

/// Repairs what transforming some loops of a function leaves behind.
pub(crate) fn tidy_up(editor: &mut Editor, function: Func) {
    prune(editor, function);
    drop_stray_descriptions(editor, function);
    if has_opaque_types(editor) {
        localize_opaque_values(editor, function);
    }
}
