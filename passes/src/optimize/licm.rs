//! Loop-invariant code motion: moves what every trip of a loop computes alike to the block before the loop.

use spv_opt_ir::analysis::{Dominators, Loops, Node};
use spv_opt_ir::{Editor, Func};

use crate::{Context, Pass, Refusal};

pub(crate) const HOIST_INVARIANTS: Pass =
    Pass::built_in("hoist-invariants", "Moves invariant code out of loops", hoist_invariants).incremental();

/// How many loops one instruction leaves in a run.
const MAX_LOOPS_LEFT: usize = 8;

fn hoist_invariants(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        if editor.cfg(function).loop_starts().next().is_some() {
            hoist_in(editor, function);
        }
    }
    Ok(())
}

/// Visits definitions before their uses, so that a whole invariant expression moves in one run.
fn hoist_in(editor: &mut Editor, function: Func) {
    let info = editor.info();
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let loops = editor.loops(function);
    let before_loop = |&node: &Node| block_before_loop(&dominators, &loops, node);
    for &node in dominators.preorder() {
        let Some(nearest) = before_loop(&node) else { continue };
        let mut cursor = editor.cursor(cfg.block(node));
        while let Some(inst) = cursor.next(editor) {
            let has_operands_in = |target: &Node| {
                let mut homes = editor.ids(inst).filter_map(|operand| cfg.node(editor, editor.block_of(operand)?));
                homes.all(|home| dominators.dominates(home, *target))
            };
            let targets = std::iter::successors(Some(nearest), before_loop).take(MAX_LOOPS_LEFT);
            if let Some(target) = targets.take_while(has_operands_in).last()
                && info.can_speculate(editor, inst)
            {
                editor.move_to(inst, editor.end_of_code(cfg.block(target)));
            }
        }
    }
}

/// The block before the loop of a block that runs on every full trip. What is in a branch may never run, and stays.
fn block_before_loop(dominators: &Dominators, loops: &Loops, node: Node) -> Option<Node> {
    let innermost = &loops[loops.innermost(node)?];
    dominators
        .idom(innermost.header)
        .filter(|_| innermost.latch().is_some_and(|latch| dominators.dominates(node, latch)))
}
