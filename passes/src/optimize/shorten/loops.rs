//! Takes out the block that only keeps a loop's body and its step apart.

use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{LoopMerge, Store};
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use crate::util::branches::{only_predecessor, set_continue_target};
use crate::util::values::is_only_entry_point;

pub(super) fn tighten(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let is_called = !is_only_entry_point(editor, function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        if let Some((declaration, LoopMerge { continue_target, .. })) =
            editor.merge_inst(header).zip(editor.loop_merge(header))
        {
            continue_at_body(editor, header, declaration, continue_target, is_called);
        }
    }
}

fn roles(module: &Module, block: Block) -> usize {
    module.users(block).filter(|&user| module.op(user).is_merge()).count()
}

/// A body of one block becomes the continue block.
fn continue_at_body(editor: &mut Editor, header: Block, declaration: Inst, latch: Block, is_called: bool) {
    let Some(body) = only_predecessor(editor, latch).filter(|&body| body != header) else { return };
    let is_whole_body = only_predecessor(editor, body) == Some(header) && editor.successors(body).eq([latch]);
    let is_plain = roles(editor, body) == 0 && roles(editor, latch) == 1 && editor.phis(latch).next().is_none();
    if !is_whole_body || !is_plain || !editor.successors(latch).eq([header]) {
        return;
    }
    let (Some(branch), Some(first)) = (editor.last(body), editor.first(latch)) else { return };
    let may_move =
        |inst| inst == branch || fits_in_for(editor, inst) && !(is_called && stores_through_own_chain(editor, inst));
    if editor.op(branch) == Op::Branch && editor.insts(body).all(may_move) {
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

/// SPIRV-Cross may skip a continue block on its first try at a loop, and at a call of the function then looks for the
/// pointer of each store.
fn stores_through_own_chain(module: &Module, inst: Inst) -> bool {
    module.view(inst).is_some_and(|Store { pointer, .. }| module.block_of(pointer) == module.block_of(inst))
}
