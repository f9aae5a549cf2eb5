//! Edits of branches and merge instructions.

use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{BranchConditional, LoopMerge, Switch};
use spv_opt_ir::{Block, Editor, Inst, Module, Position, operands};

use crate::util::phis::{remove_phi_entries, resolve_trivial_phis};

/// The only block that a conditional branch or switch can go to, if structure lets [`fold_branch`] say so.
pub(crate) fn taken_target(editor: &Editor, block: Block) -> Option<Block> {
    let last = editor.last(block)?;
    if let Some(switch @ Switch { selector, targets, .. }) = editor.view(last) {
        let taken = case_for(editor, switch, editor.constant_bits(selector).filter(|_| !targets.is_empty())?)?;
        return (!licenses_later_branch(editor, block, taken)).then_some(taken);
    }
    let BranchConditional { condition, if_true, if_false, .. } = editor.view(last)?;
    let holds = if if_true == if_false { true } else { editor.constant_bool(condition)? };
    let (taken, dropped) = if holds { (if_true, if_false) } else { (if_false, if_true) };
    let drops_back_edge =
        dropped != taken && editor.loop_merge(dropped).is_some() && !editor.comes_before(block, dropped);
    (!drops_back_edge && !needs_selection(editor, block, taken) && !licenses_later_branch(editor, block, taken))
        .then_some(taken)
}

/// A branch needs no merge instruction to go where an earlier one could have gone, as into the next case of a switch.
/// Whether some branch does so to a target of `block` other than `taken`.
fn licenses_later_branch(editor: &Editor, block: Block, taken: Block) -> bool {
    let is_declared = |target: Block| editor.is_declared(target);
    let needs_license = |from: Block| {
        from != block
            && editor.merge_inst(from).is_none()
            && editor.last(from).is_some_and(|last| editor.op(last) == Op::BranchConditional)
            && !editor.successors(from).any(is_declared)
    };
    let is_relied_on = |target: Block| !is_declared(target) && editor.predecessors(target).any(needs_license);
    editor.is_shader() && other_targets(editor, block, taken).into_iter().any(is_relied_on)
}

/// Whether an instruction only says where its function goes on or ends.
pub(crate) fn is_control_flow(op: Op) -> bool {
    op.is_branch() || op.is_merge() || op.is_return() || op == Op::Unreachable
}

fn other_targets(module: &Module, block: Block, taken: Block) -> SmallVec<[Block; 2]> {
    let mut others: SmallVec<_> = module.successors(block).filter(|&next| next != taken).collect();
    others.sort_unstable();
    others.dedup();
    others
}

/// Where a switch goes if its selector has these bits.
pub(crate) fn case_for(module: &Module, switch: Switch, bits: u64) -> Option<Block> {
    let unused_bits = 64u32.checked_sub(module.width(module.type_of(switch.selector)?)?)?;
    let case = switch.cases().find(|&(literal, _)| literal << unused_bits == bits << unused_bits);
    Some(case.map_or(switch.default, |(_, target)| target))
}

/// Whether some conditional branch in a selection relies on being a break from it.
pub(crate) fn needs_selection(module: &Module, header: Block, taken: Block) -> bool {
    let Some(merge) = module.merge_block(header).filter(|_| module.loop_merge(header).is_none()) else { return false };
    let is_loop_exit = |block: Block| module.users(block).any(|user| module.op(user) == Op::LoopMerge);
    let relies = |from: Block| {
        module.last(from).is_some_and(|last| module.op(last) != Op::Branch)
            && !module.successors(from).any(|next| next != merge && is_loop_exit(next))
    };
    taken != merge && module.predecessors(merge).any(|from| from != header && relies(from))
}

/// Makes a block go only to its [`taken_target`]. A switch stays, since breaks may need it.
pub(crate) fn fold_branch(editor: &mut Editor, block: Block, taken: Block) {
    let Some(last) = editor.last(block) else { return };
    for next in other_targets(editor, block, taken) {
        remove_phi_entries(editor, next, block);
    }
    match (editor.merge_inst(block), editor.view(last)) {
        (Some(_), Some(Switch { selector, .. })) => return editor.set_operands(last, operands![selector, taken]),
        (Some(declaration), _) if editor.op(declaration) == Op::SelectionMerge => editor.erase(declaration),
        _ => {}
    }
    editor.rewrite(last, Op::Branch, operands![taken]);
}

/// Makes one block of two that an `OpBranch` alone connects. The merge instruction of a loop header stays next to last.
pub(crate) fn join_blocks(editor: &mut Editor, above: Block, block: Block) {
    let Some(branch) = editor.last(above) else { return };
    let loop_merge = editor.merge_inst(above);
    editor.erase(branch);
    resolve_trivial_phis(editor, block);
    if let Some(first) = editor.first(block) {
        editor.move_rest(first, above);
    }
    editor.rename_in_phis(block, above);
    if let Some((declaration, last)) = loop_merge.zip(editor.last(above)) {
        editor.move_to(declaration, Position::Before(last));
    }
    editor.erase(block);
}

/// Ends a block with a switch whose only case is `body`, so that the code from there on can break to `merge`.
pub(crate) fn switch_to(editor: &mut Editor, header: Block, body: Block, merge: Block) {
    let zero = editor.u32_constant(0);
    let mut end = editor.at(Position::End(header));
    end.selection_merge(merge);
    end.switch(zero, body, &[]);
}

/// Makes a block the header of a switch with one case, which is returned and gets the block's branch.
pub(crate) fn open_switch(editor: &mut Editor, block: Block, merge: Block) -> Option<Block> {
    let body = editor.split_block(editor.merge_inst(block).or(editor.last(block))?);
    switch_to(editor, block, body, merge);
    Some(body)
}

/// Puts a loop that runs once around the code from a block's branch up to `exit`, which holds no code and becomes its
/// continue target. Returns the block that gets the branch.
pub(crate) fn open_loop(editor: &mut Editor, block: Block, exit: Block) -> Option<Block> {
    let merge = editor.split_block(editor.last(exit)?);
    let body = editor.split_block(editor.merge_inst(block).or(editor.last(block))?);
    let header = editor.add_block(Position::Before(body.0));
    editor.branch(block, header);
    editor.at(Position::End(header)).loop_merge(merge, exit);
    editor.branch(header, body);
    let boolean = editor.bool_type();
    let never = editor.constant(boolean, 0);
    editor.at(Position::End(exit)).branch_conditional(never, header, merge);
    Some(body)
}

/// Gives a block's branch a constant condition or selector, and folds it where structure allows.
pub(crate) fn decide_branch(editor: &mut Editor, block: Block, bits: u64) {
    let Some(branch) = editor.last(block) else { return };
    let Some(ty) = condition_of(editor, branch).and_then(|condition| editor.type_of(condition)) else { return };
    let constant = editor.constant(ty, bits);
    set_condition(editor, branch, constant);
    if let Some(taken) = taken_target(editor, block) {
        fold_branch(editor, block, taken);
    }
}

/// Gives an `OpSelectionMerge` or an `OpLoopMerge` another merge block.
pub(crate) fn set_merge_block(editor: &mut Editor, declaration: Inst, merge: Block) {
    editor.set_operand(declaration, 0, merge);
}

/// Gives an `OpLoopMerge` another continue target.
pub(crate) fn set_continue_target(editor: &mut Editor, declaration: Inst, target: Block) {
    editor.set_operand(declaration, 1, target);
}

/// The condition of an `OpBranchConditional`, or the selector of an `OpSwitch`.
pub(crate) fn condition_of(module: &Module, branch: Inst) -> Option<Inst> {
    let condition = module.view(branch).map(|it: BranchConditional| it.condition);
    condition.or_else(|| module.view(branch).map(|it: Switch| it.selector))
}

/// Gives an `OpBranchConditional` another condition, or an `OpSwitch` another selector.
pub(crate) fn set_condition(editor: &mut Editor, branch: Inst, condition: Inst) {
    editor.set_operand(branch, 0, condition);
}

/// The blocks that end in an `OpSwitch`.
pub(crate) fn switch_headers(cfg: &Cfg) -> impl Iterator<Item = Node> {
    cfg.nodes().filter(|&node| cfg.terminator(node).op == Op::Switch)
}

/// Gives an `OpSwitch` other targets. Phis are left to the caller.
pub(crate) fn set_cases(editor: &mut Editor, switch: Inst, default: Block, cases: &[(u64, Block)]) {
    let selector = condition_of(editor, switch);
    if let Some(operands) = selector.and_then(|selector| editor.switch_operands(selector, default, cases)) {
        editor.set_operands(switch, &operands);
    }
}

/// A loop's merge instruction has to stay in the block that the back edge enters, so an instruction whose
/// block is to be split moves out of that block. Returns its block; none if the header's branch would
/// need a merge of its own.
pub(crate) fn leave_loop_header(editor: &mut Editor, inst: Inst) -> Option<Block> {
    let header = editor.block_of(inst)?;
    let Some(LoopMerge { merge, continue_target, .. }) = editor.loop_merge(header) else { return Some(header) };
    if editor.successors(header).filter(|&next| next != merge && next != continue_target).count() > 1 {
        return None;
    }
    let (declaration, Position::Before(first)) = (editor.merge_inst(header)?, editor.start_of_code(header)) else {
        return None;
    };
    let body = editor.split_block(first);
    editor.move_to(declaration, Position::End(header));
    editor.branch(header, body);
    if continue_target == header {
        set_continue_target(editor, declaration, body);
    }
    Some(body)
}

/// The one block that leads to `block`, by one edge.
pub(crate) fn only_predecessor(module: &Module, block: Block) -> Option<Block> {
    let mut predecessors = module.predecessors(block);
    predecessors.next().filter(|_| predecessors.next().is_none())
}
