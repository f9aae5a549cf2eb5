//! Empties the merge blocks and continue targets that no branch reaches, and drops other unreachable code.

use spv_opt_ir::analysis::{Cfg, Node, NodeMap};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operands, Position, operands};

use super::{phi_operands, report};
use crate::{Context, Refusal};

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Goes,
    /// Becomes `OpUnreachable`.
    EmptyMerge,
    /// Becomes a branch to this header.
    EmptyContinue(Block),
}

pub(crate) fn empty_unreachable_blocks(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        let cfg = editor.cfg(function);
        if cfg.reverse_postorder().len() < cfg.len()
            && let Some(fates) = fates(editor, &cfg)
        {
            apply(editor, cx, &cfg, &fates);
        }
    }
    Ok(())
}

/// None if a loop that continues would lose its back edge.
fn fates(module: &Module, cfg: &Cfg) -> Option<NodeMap<Fate>> {
    let mut fates = NodeMap::new(cfg, Fate::Goes);
    let mut position = NodeMap::new(cfg, None);
    for (number, &node) in cfg.reverse_postorder().iter().enumerate() {
        (fates[node], position[node]) = (Fate::Stays, Some(number));
    }
    for &node in cfg.reverse_postorder() {
        let header = cfg.block(node);
        if let Some(merge) = module.merge_block(header).and_then(|merge| cfg.node(module, merge))
            && fates[merge] == Fate::Goes
        {
            fates[merge] = Fate::EmptyMerge;
        }
        if let Some(target) = module.loop_merge(header).and_then(|each| cfg.node(module, each.continue_target)) {
            if !cfg.is_reachable(target) {
                fates[target] = Fate::EmptyContinue(header);
            } else if cfg.predecessors(node).iter().all(|&from| position[from] < position[node]) {
                return None;
            }
        }
    }
    Some(fates)
}

fn apply(editor: &mut Editor, cx: &mut Context, cfg: &Cfg, fates: &NodeMap<Fate>) {
    let mut emptied = Vec::new();
    for node in cfg.nodes() {
        let block = cfg.block(node);
        let (op, targets) = match fates[node] {
            Fate::Stays => continue,
            Fate::Goes => {
                report(cx, editor, "removed an unreachable block", block.0);
                emptied.push((block, None));
                continue;
            }
            Fate::EmptyMerge => (Op::Unreachable, Operands::new()),
            Fate::EmptyContinue(header) => (Op::Branch, Operands::from_slice(operands![header])),
        };
        if editor.first(block).is_none_or(|first| editor.op(first) != op || editor.operands(first) != &targets[..]) {
            report(cx, editor, "emptied an unreachable block", block.0);
            emptied.push((block, Some((op, targets))));
        }
    }
    if emptied.is_empty() {
        return;
    }
    cfg.reverse_postorder().iter().for_each(|&node| mend_phis(editor, cfg, fates, node));
    for (block, terminator) in emptied {
        let Some((op, targets)) = terminator else {
            editor.erase(block);
            continue;
        };
        while let Some(last) = editor.last(block) {
            editor.erase(last);
        }
        editor.insert(Position::End(block), op, None, &targets);
    }
}

fn mend_phis(editor: &mut Editor, cfg: &Cfg, fates: &NodeMap<Fate>, node: Node) {
    if cfg.predecessors(node).iter().all(|&from| fates[from] == Fate::Stays) {
        return;
    }
    let block = cfg.block(node);
    let fate = |module: &Module, block| cfg.node(module, block).map(|node| fates[node]);
    let back_edge = editor.loop_merge(block).map(|each| each.continue_target);
    let back_edge = back_edge.filter(|&target| fate(editor, target) == Some(Fate::EmptyContinue(block)));
    for inst in editor.phis(block).collect::<Vec<Inst>>() {
        let Some(phi) = editor.view::<Phi>(inst) else { continue };
        let kept = phi.incoming().filter(|&(_, from)| fate(editor, from) == Some(Fate::Stays));
        // The edge is never taken, and the phi itself is a value of the right type.
        let pairs = kept.chain(back_edge.map(|from| (inst, from)));
        editor.set_operands(inst, &phi_operands(pairs));
    }
}
