//! Removes unreachable blocks, and restores the order of the others.

use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Node, NodeMap};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Func, Position, operands};

use super::branches::{condition_of, set_condition};
use super::kernel_hints::fit_merges_to_graph;
use super::phis::fit_phis;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Reachable,
    Erased,
    /// A merge block that has to exist.
    EmptyMerge,
    /// A continue target that has to exist, and lead to this header.
    EmptyContinue(Node),
    /// On the way from a live continue target to the back edge, which has to exist.
    Skeleton,
}

/// Removes the unreachable blocks of a function, and puts each block after its dominators.
///
/// Leaves no unreachable block but the empty merge blocks and continue targets that structure demands, and no phi entry
/// without its edge. The merge instructions of a kernel are made to fit its graph. Does nothing to a function that is
/// like that.
pub fn prune(editor: &mut Editor, function: Func) {
    fit_merges_to_graph(editor, function);
    let cfg = editor.cfg(function);
    remove_unreachable_blocks(editor, function);
    if cfg.early_nodes().next().is_some() {
        put_in_order(editor, function);
    }
}

/// [`prune`] without a change to the order.
pub(crate) fn remove_unreachable_blocks(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    if cfg.reverse_postorder().len() < cfg.len() {
        let fates = fates(&cfg, &editor.constructs(function));
        let before = editor.now();
        cfg.nodes().for_each(|node| empty_block(editor, &cfg, node, fates[node]));
        if editor.now() != before {
            for node in cfg.nodes().filter(|&node| fates[node] == Fate::Reachable) {
                if cfg.predecessors(node).iter().any(|&from| fates[from] != Fate::Reachable)
                    || editor.loop_merge(cfg.block(node)).is_some()
                {
                    fit_phis(editor, cfg.block(node));
                }
            }
        }
    }
}

/// Lays the blocks out in structured order.
pub(crate) fn put_in_order(editor: &mut Editor, function: Func) {
    let (cfg, constructs) = (editor.cfg(function), editor.constructs(function));
    lay_out(editor, &cfg, &constructs);
}

/// [`prune`] and [`put_in_order`], for the price of one analysis.
pub(crate) fn prune_and_put_in_order(editor: &mut Editor, function: Func) {
    let (cfg, constructs) = (editor.cfg(function), editor.constructs(function));
    remove_unreachable_blocks(editor, function);
    lay_out(editor, &cfg, &constructs);
}

fn lay_out(editor: &mut Editor, cfg: &Cfg, constructs: &Constructs) {
    let mut latest = None;
    for block in constructs.order().iter().map(|&node| cfg.block(node)) {
        if !editor.is_erased(block)
            && let Some(before) = latest.replace(block)
        {
            editor.move_to(block, Position::After(before.0));
        }
    }
}

fn fates(cfg: &Cfg, constructs: &Constructs) -> NodeMap<Fate> {
    let mut fates = NodeMap::new(cfg, Fate::Erased);
    cfg.reverse_postorder().iter().for_each(|&node| fates[node] = Fate::Reachable);
    let mut in_live_continue = NodeMap::new(cfg, false);
    for &node in constructs.order() {
        in_live_continue[node] = constructs.innermost(node).is_some_and(|it| {
            let target = constructs.continue_target(it.header).filter(|_| it.kind == ConstructKind::Continue);
            in_live_continue[it.header] || target.is_some_and(|target| cfg.is_reachable(target))
        });
        let is_live = |header: &Node| fates[*header] == Fate::Reachable;
        fates[node] = match (constructs.continue_of(node).filter(is_live), constructs.merge_of(node).filter(is_live)) {
            _ if cfg.is_reachable(node) => Fate::Reachable,
            _ if in_live_continue[node] => Fate::Skeleton,
            (Some(header), _) => Fate::EmptyContinue(header),
            (None, Some(_)) => Fate::EmptyMerge,
            (None, None) => Fate::Erased,
        };
    }
    fates
}

fn empty_block(editor: &mut Editor, cfg: &Cfg, node: Node, fate: Fate) {
    let block = cfg.block(node);
    let Some(last) = editor.last(block) else { return };
    match fate {
        Fate::Reachable => return,
        Fate::Erased => return editor.erase(block),
        Fate::EmptyMerge => editor.rewrite(last, Op::Unreachable, &[]),
        Fate::EmptyContinue(header) => editor.rewrite(last, Op::Branch, operands![cfg.block(header)]),
        Fate::Skeleton => {
            if let Some(ty) = condition_of(editor, last).and_then(|condition| editor.type_of(condition)) {
                let nothing = editor.undef(ty);
                set_condition(editor, last, nothing);
            }
        }
    }
    let kept = editor.merge_inst(block).filter(|_| fate == Fate::Skeleton).unwrap_or(last);
    while let Some(inst) = editor.prev(kept) {
        editor.erase(inst);
    }
}
