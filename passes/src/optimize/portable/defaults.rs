//! naga takes the `default` of a switch for its last case, wherever that stands. So it misses a fall out of it, and may miss
//! one into it. That is harmless while the case that is fallen into does nothing, but not once it hands values to phis.

use smallvec::SmallVec;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::view::{Branch, Phi, Switch};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operands, Position, Use, operands};

use super::switches::fallen_into;
use crate::util::branches::is_declared;
use crate::util::phis::{code_after_phis, fit_phis, remove_phi_entries, resolve_trivial_phis};
use crate::util::repair::{block_of_use, drop_stray_descriptions};
use crate::util::values::Insts;

/// How many idle cases in a row are bypassed.
const MAX_IDLE_CASES: usize = 16;

/// A case that does nothing, between the block that falls into it and the one that it branches to.
#[derive(Clone, Copy)]
struct IdleCase {
    above: Block,
    case: Block,
    target: Block,
}

pub(super) fn break_before_idle_cases(editor: &mut Editor, function: Func, headers: &[Block]) {
    let rows: Vec<_> = headers.iter().filter_map(|&header| idle_cases_from_default(editor, function, header)).collect();
    if rows.is_empty() {
        return;
    }
    for row in &rows {
        let exit = row[row.len() - 1].target;
        row.iter().rev().for_each(|&idle| bypass(editor, IdleCase { target: exit, ..idle }));
    }
    drop_stray_descriptions(editor, function);
    rows.iter().flatten().for_each(|idle| resolve_trivial_phis(editor, idle.case));
    editor.flush();
}

/// The row that starts at the default, or else right after it. None unless its last case leaves the switch.
fn idle_cases_from_default(editor: &Editor, function: Func, header: Block) -> Option<SmallVec<[IdleCase; 1]>> {
    let Switch { default, .. } = editor.view(editor.last(header)?)?;
    let is_in_default = |block| {
        let cfg = editor.cfg(function);
        let nodes = cfg.node(editor, default).zip(cfg.node(editor, block));
        nodes.is_some_and(|(default, node)| editor.dominators(function).dominates(default, node))
    };
    let mut idle_cases = fallen_into(editor, header).filter_map(|case| idle_case(editor, header, case));
    let first = idle_case(editor, header, default).or_else(|| idle_cases.find(|idle| is_in_default(idle.above)))?;
    let row: SmallVec<[_; 1]> = std::iter::successors(Some(first), |idle| idle_case(editor, header, idle.target))
        .take(MAX_IDLE_CASES)
        .collect();
    is_exit(editor, function, header, row.last()?.target).then_some(row)
}

/// Whether any case of a switch may branch there: to its merge block, or to break or continue the loop around it.
fn is_exit(editor: &Editor, function: Func, header: Block, target: Block) -> bool {
    let cfg = editor.cfg(function);
    let around = cfg.node(editor, header).and_then(|node| editor.constructs(function).innermost_loop(node));
    let declaration = around.and_then(|it| editor.loop_merge(cfg.block(it.header)));
    editor.merge_block(header) == Some(target)
        || declaration.is_some_and(|it| it.merge == target || it.continue_target == target)
}

fn idle_case(module: &Module, header: Block, case: Block) -> Option<IdleCase> {
    let target_of = |block| module.view(module.last(block)?).map(|Branch { target, .. }| target);
    let is_idle = |inst| {
        let is_unused = || module.users(inst).all(|user| module.block_of(user) == Some(case));
        !Effects::of(module, inst).contains(Effects::WRITES) && is_unused()
    };
    let mut others = module.predecessors(case).filter(|&from| from != header);
    let above = others.next().filter(|&above| target_of(above).is_some() && others.next().is_none())?;
    let mut code = code_after_phis(module, case).filter(|&inst| Some(inst) != module.last(case));
    let is_case = !is_declared(module, case) && module.predecessors(case).any(|from| from == header);
    let target = target_of(case).filter(|_| module.merge_inst(case).is_none())?;
    (is_case && code.all(is_idle)).then_some(IdleCase { above, case, target })
}

/// Has the block above branch to the target itself.
fn bypass(editor: &mut Editor, IdleCase { above, case, target }: IdleCase) {
    for phi in editor.phis(case).collect::<Insts>() {
        hand_over(editor, phi, case, target);
    }
    for phi in editor.phis(target).collect::<Insts>() {
        let value_from = |phi: Inst, from| editor.view(phi).and_then(|phi: Phi| phi.value_from(from));
        let Some(value) = value_from(phi, case) else { continue };
        let value = value_from(value, above).filter(|_| editor.block_of(value) == Some(case)).unwrap_or(value);
        let mut entries = Operands::from_slice(editor.operands(phi));
        entries.extend_from_slice(operands![value, above]);
        editor.set_operands(phi, &entries);
    }
    remove_phi_entries(editor, case, above);
    editor.redirect(above, case, target);
}

/// Has the code after a case take one of its phis from a phi of the target.
fn hand_over(editor: &mut Editor, phi: Inst, case: Block, target: Block) {
    let later: Vec<Use> = editor.uses(phi).filter(|&at| block_of_use(editor, at) != Some(case)).collect();
    let Some(ty) = editor.type_of(phi).filter(|_| !later.is_empty()) else { return };
    let joined = editor.at(Position::Start(target)).phi(ty, [(phi, case)]);
    editor.copy_decorations(phi, joined);
    fit_phis(editor, target);
    later.into_iter().for_each(|at| editor.set_use(at, joined));
}
