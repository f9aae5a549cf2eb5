//! The switches that SPIRV-Cross translates to code that does not compile.

use smallvec::SmallVec;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, TypeKind};

use super::defaults;
use crate::util::branches::{is_declared, set_condition};
use crate::util::phis::demote_phis;
use crate::util::repair::{can_restore_dominance, restore_dominance};

pub(super) fn mend(editor: &mut Editor, function: Func) {
    let is_switch = |&block: &Block| editor.last(block).is_some_and(|last| editor.op(last) == Op::Switch);
    let headers: SmallVec<[Block; 4]> = editor.blocks(function).filter(is_switch).collect();
    let falls_through = |module: &Module, header| fallen_into(module, header).next().is_some();
    let mut falling = headers.clone();
    falling.retain(|&mut header| falls_through(editor, header));
    defaults::break_before_idle_cases(editor, function, &falling);
    falling.retain(|&mut header| falls_through(editor, header));
    falling.iter().for_each(|&header| sign_selector(editor, header));
    if !falling.is_empty() {
        let cfg = editor.cfg(function);
        cfg.loop_starts().for_each(|header| copy_handed_on_phis(editor, cfg.block(header)));
    }
    free_merges_from_cases(editor, function, &headers);
}

/// The cases of a switch that another case leads to.
pub(super) fn fallen_into(module: &Module, header: Block) -> impl Iterator<Item = Block> {
    let cases = module.successors(header).filter(move |&case| Some(case) != module.merge_block(header));
    cases.filter(move |&case| module.predecessors(case).any(|from| from != header))
}

/// A case that is fallen into may be written twice. Where a phi of a loop takes another's value, SPIRV-Cross saves that in
/// a variable which only the first of the two declares.
fn copy_handed_on_phis(editor: &mut Editor, header: Block) {
    let is_sibling = |inst| editor.op(inst) == Op::Phi && editor.block_of(inst) == Some(header);
    // The copy of a pointer gets no temporary.
    let is_data = |&phi: &Inst| editor.type_of(phi).is_some_and(|ty| !editor.is_reference(ty));
    let takers =
        |phi| editor.uses(phi).filter(move |at| at.user != phi && is_sibling(at.user)).map(move |at| (phi, at));
    let handed_on: SmallVec<[_; 4]> = editor.phis(header).filter(is_data).flat_map(takers).collect();
    let place = editor.start_of_code(header);
    for (phi, at) in handed_on {
        let copy = editor.at(place).copy_object(phi);
        editor.inherit_precision(phi, copy);
        editor.set_use(at, copy);
    }
}

/// Where a case is fallen into and has phis, 1.3.239 compares the selector with signed literals, which ESSL refuses.
fn sign_selector(editor: &mut Editor, header: Block) {
    let Some(branch) = editor.last(header) else { return };
    let Some(Switch { selector, .. }) = editor.view(branch) else { return };
    if editor.kind_of(selector) == (TypeKind::Int { width: 32, signed: false })
        && fallen_into(editor, header).any(|case| editor.phis(case).next().is_some())
    {
        let signed = editor.int_type(32, true);
        let cast = editor.at(editor.end_of_code(header)).bitcast(signed, selector);
        set_condition(editor, branch, cast);
    }
}

/// If all of several breaks lie in one case, versions before 1.4.350 declare there what the code after the switch uses.
/// So another case gets a break that is never taken.
fn free_merges_from_cases(editor: &mut Editor, function: Func, headers: &[Block]) {
    let breaks: SmallVec<[_; 2]> =
        headers.iter().filter_map(|&header| missing_break(editor, function, header)).collect();
    if breaks.is_empty() || !can_restore_dominance(editor, function) {
        return;
    }
    for (case, merge) in breaks {
        add_false_break(editor, case, merge);
    }
    restore_dominance(editor, function);
    editor.flush();
}

/// The merge block of a switch, after a case that has to lead to it.
fn missing_break(editor: &Editor, function: Func, header: Block) -> Option<(Block, Block)> {
    let cfg = editor.cfg(function);
    let header = cfg.node(editor, header)?;
    let merge = cfg.terminator(header).merge.filter(|&merge| cfg.predecessors(merge).len() > 1)?;
    let dominators = editor.dominators(function);
    let exit = dominators.idom(merge).filter(|&exit| exit != header)?;
    let other_cases = cfg.successors(header).iter().filter(|&&case| !dominators.dominates(case, exit));
    let case = other_cases.map(|&case| cfg.block(case)).find(|&case| is_plain_block(editor, case))?;
    Some((case, cfg.block(merge)))
}

fn is_plain_block(module: &Module, block: Block) -> bool {
    module.loop_merge(block).is_none() && !is_declared(module, block)
}

fn add_false_break(editor: &mut Editor, case: Block, merge: Block) {
    demote_phis(editor, merge);
    let Position::Before(first) = editor.start_of_code(case) else { return };
    let rest = editor.split_block(first);
    let boolean = editor.bool_type();
    let never = editor.constant(boolean, 0);
    editor.at(Position::End(case)).branch_conditional(never, merge, rest);
}
