//! Moves what every trip of a loop computes alike to the block before the loop.

use spv_opt_ir::Editor;
use spv_opt_ir::analysis::Node;

use crate::{Context, Pass, Refusal};

pub(crate) const HOIST_INVARIANTS: Pass =
    Pass::built_in("hoist-invariants", "Moves invariant code out of loops", hoist).incremental();

/// Only code that stands directly in a loop moves: what is in a branch may never run.
fn hoist(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    for function in cx.edited_functions(editor) {
        if editor.cfg(function).loop_starts().next().is_none() {
            continue;
        }
        let (cfg, dominators, constructs) =
            (editor.cfg(function), editor.dominators(function), editor.constructs(function));
        let is_loop = |header: &Node| constructs.continue_target(*header).is_some();
        let loop_of =
            |node| Some(node).filter(is_loop).or(constructs.innermost(node).map(|it| it.header).filter(is_loop));
        for &node in dominators.preorder().iter().filter(|&&node| loop_of(node).is_some()) {
            let mut cursor = editor.cursor(cfg.block(node));
            while let Some(inst) = cursor.next(editor) {
                let is_ready_in = |above: &Node| {
                    let mut homes = editor.ids(inst).filter_map(|operand| cfg.node(editor, editor.block_of(operand)?));
                    homes.all(|home| dominators.dominates(home, *above))
                };
                let outer = std::iter::successors(Some(node), |&node| dominators.idom(loop_of(node)?));
                if let Some(target) =
                    outer.skip(1).take(8).take_while(is_ready_in).last().filter(|_| info.can_speculate(editor, inst))
                {
                    editor.move_to(inst, editor.end_of_code(cfg.block(target)));
                }
            }
        }
    }
    Ok(())
}
