//! Says the same work in fewer words. These forms hide things from the other passes, so they come last.

mod accesses;
mod constants;
mod loops;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Branch;
use spv_opt_ir::{Editor, Func, Operand, Operands};

use crate::util::prune::prune;
use crate::util::values::is_only_entry_point;
use crate::{Context, Pass, Refusal};

pub(crate) const WIDEN_ACCESSES: Pass =
    Pass::built_in("widen-accesses", "Loads and stores a vector at once instead of lane by lane", accesses::widen)
        .incremental();

pub(crate) const SHORTEN: Pass = Pass::built_in(
    "shorten",
    "Shares constants, drops empty masks and blocks, and returns instead of branching to a return",
    shorten,
)
.incremental();

fn shorten(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        drop_empty_masks(editor, function);
        return_early(editor, function);
        loops::tighten(editor, function);
    }
    constants::share(editor);
    Ok(())
}

fn drop_empty_masks(editor: &mut Editor, function: Func) {
    let mask_position = |op| match op {
        Op::Load => Some(1),
        Op::Store | Op::CopyMemory | Op::ImageSampleImplicitLod | Op::ImageFetch | Op::ImageRead => Some(2),
        Op::ImageSampleDrefImplicitLod | Op::ImageGather | Op::ImageDrefGather | Op::ImageWrite => Some(3),
        _ => None,
    };
    let has_empty_mask = |&inst: &_| {
        mask_position(editor.op(inst)).is_some_and(|at| editor.operands(inst).get(at..) == Some(&[Operand::Word(0)]))
    };
    for inst in editor.descendants(function).filter(has_empty_mask).collect::<Vec<_>>() {
        let mut operands = Operands::from_slice(editor.operands(inst));
        operands.pop();
        editor.set_operands(inst, &operands);
    }
}

/// Only in entry points, where nothing follows that the invocations could meet again for.
fn return_early(editor: &mut Editor, function: Func) {
    if !is_only_entry_point(editor, function) {
        return;
    }
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    let before = editor.now();
    for &node in constructs.order().iter().rev().filter(|&&node| constructs.innermost_loop(node).is_none()) {
        let Some(branch) = editor.last(cfg.block(node)).filter(|_| constructs.merge(node).is_none()) else { continue };
        let only_returns =
            |Branch { target, .. }| editor.code(target).next().is_some_and(|first| editor.op(first) == Op::Return);
        if editor.view(branch).is_some_and(only_returns) {
            editor.rewrite(branch, Op::Return, &[]);
        }
    }
    if editor.now() != before {
        prune(editor, function);
    }
}
