//! Takes out the blocks that only keep the parts of loops apart.

use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Branch, LoopMerge, Store};
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use crate::util::branches::{only_predecessor, set_continue_target, set_merge_block};

pub(super) fn tighten(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        if let Some((declaration, LoopMerge { merge, continue_target, .. })) =
            editor.merge_inst(header).zip(editor.loop_merge(header))
        {
            continue_at_body(editor, header, declaration, continue_target);
            merge_at_next_header(editor, declaration, merge);
        }
    }
}

fn roles(module: &Module, block: Block) -> usize {
    module.users(block).filter(|&user| module.op(user).is_merge()).count()
}

/// An empty merge block gives way to the header of the loop that follows it.
fn merge_at_next_header(editor: &mut Editor, declaration: Inst, merge: Block) {
    let Some(Branch { target: next, .. }) = editor.first(merge).and_then(|first| editor.view(first)) else { return };
    let Some(exit) = only_predecessor(editor, merge) else { return };
    let is_next_loop = editor.loop_merge(next).is_some() && editor.comes_before(merge, next);
    if is_next_loop && roles(editor, next) == 0 && roles(editor, merge) == 1 {
        editor.redirect(exit, merge, next);
        editor.rename_in_phis(merge, exit);
        set_merge_block(editor, declaration, next);
        editor.erase(merge);
    }
}

/// A body of one block becomes the continue block.
fn continue_at_body(editor: &mut Editor, header: Block, declaration: Inst, latch: Block) {
    let Some(body) = only_predecessor(editor, latch).filter(|&body| body != header) else { return };
    let is_whole_body = only_predecessor(editor, body) == Some(header) && editor.successors(body).eq([latch]);
    let is_plain = roles(editor, body) == 0 && roles(editor, latch) == 1 && editor.phis(latch).next().is_none();
    if !is_whole_body || !is_plain || !editor.successors(latch).eq([header]) {
        return;
    }
    let (Some(branch), Some(first)) = (editor.last(body), editor.first(latch)) else { return };
    if editor.op(branch) == Op::Branch && editor.insts(body).all(|inst| inst == branch || fits_in_for(editor, inst)) {
        editor.erase(branch);
        editor.move_rest(first, body);
        editor.rename_in_phis(latch, body);
        set_continue_target(editor, declaration, body);
        editor.erase(latch);
    }
}

/// SPIRV-Cross writes a continue block into the head of a `for`, so each instruction has to be one expression in every
/// shading language.
fn fits_in_for(module: &Module, inst: Inst) -> bool {
    let is_number = |value| module.lane_count(value).is_some();
    match module.view(inst) {
        Some(Store { object, .. }) => is_number(object),
        None if matches!(module.op(inst), Op::AccessChain | Op::InBoundsAccessChain) => true,
        None => {
            is_number(inst)
                && !matches!(module.op(inst), Op::CompositeInsert | Op::VectorInsertDynamic)
                && !Effects::of(module, inst).intersects(Effects::WRITES | Effects::CONVERGENT)
        }
    }
}
