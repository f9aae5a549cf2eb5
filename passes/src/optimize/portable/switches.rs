//! The switches that SPIRV-Cross or naga gets wrong, even without fall-through.

use smallvec::SmallVec;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Func, Inst, Position};

use super::case_ends::end_cases;
use crate::util::branches::{set_cases, switch_headers};
use crate::util::phis::demote_phis;
use crate::util::repair::{can_restore_dominance, restore_dominance};
use crate::util::values::Insts;

pub(super) fn mend(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    // Unreachable code need have no structure.
    let headers = switch_headers(&cfg).filter(|&node| cfg.is_reachable(node));
    let headers: SmallVec<[Block; 4]> = headers.map(|node| cfg.block(node)).collect();
    let switches: Insts = headers.iter().filter_map(|&header| editor.last(header)).collect();
    free_merges_from_cases(editor, function, &headers);
    for switch in switches {
        list_default_last(editor, switch);
        end_cases(editor, switch);
    }
}

/// To naga a literal that leads to the default falls into the next case, and the default is the last.
fn list_default_last(editor: &mut Editor, branch: Inst) {
    let Some(switch @ Switch { default, .. }) = editor.view(branch) else { return };
    let mut cases: Vec<(u64, Block)> = switch.cases().collect();
    cases.sort_by_key(|&(_, case)| case == default);
    set_cases(editor, branch, default, &cases);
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

fn is_plain_block(editor: &Editor, block: Block) -> bool {
    editor.loop_merge(block).is_none() && !editor.is_declared(block)
}

fn add_false_break(editor: &mut Editor, case: Block, merge: Block) {
    demote_phis(editor, merge);
    let Position::Before(first) = editor.start_of_code(case) else { return };
    let rest = editor.split_block(first);
    let boolean = editor.bool_type();
    let never = editor.constant(boolean, 0);
    editor.at(Position::End(case)).branch_conditional(never, merge, rest);
}
