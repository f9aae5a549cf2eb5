//! Empties the merge blocks and continue targets that no branch reaches, and drops other unreachable code.

use spv_opt_ir::{Editor, Func};

use crate::util::kernel_hints::fit_merges_to_graph;
use crate::util::prune::remove_unreachable_blocks;
use crate::{Context, Refusal};

pub(crate) fn empty_unreachable_blocks(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        let cfg = editor.cfg(function);
        if cfg.reverse_postorder().len() == cfg.len() {
            continue;
        }
        let before = editor.now();
        fit_merges_to_graph(editor, function);
        remove_unreachable_blocks(editor, function);
        if editor.now() != before {
            cx.report(editor, "removed or emptied unreachable blocks", function.0);
        }
    }
    Ok(())
}
