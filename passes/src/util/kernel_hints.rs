//! The merge instructions of a kernel only carry hints, and no rule holds them to its graph. The LLVM translator takes
//! the header's second target for the merge block, even where that is the body. Passes read them as structure.

use spv_opt_ir::analysis::{Cfg, LoopId, Loops, Node, NodeMap, Terminator};
use spv_opt_ir::{Editor, Func};

use super::branches::set_merge_block;

/// How many of a loop's blocks are searched for an exit.
const MAX_SEARCHED: usize = 256;

/// In a kernel, leaves the selections whose header is the immediate dominator of their merge block, and the natural
/// loops that hold their continue target. Those get an exit as their merge block, or go if they have none of their own.
pub(crate) fn fit_merges_to_graph(editor: &mut Editor, function: Func) {
    if editor.is_shader() {
        return;
    }
    let cfg = editor.cfg(function);
    if cfg.nodes().all(|node| cfg.terminator(node).merge.is_none()) {
        return;
    }
    let (dominators, loops) = (editor.dominators(function), editor.loops(function));
    let mut is_taken = NodeMap::new(&cfg, false);
    for &header in cfg.reverse_postorder() {
        let Terminator { merge: Some(declared), continue_target, .. } = cfg.terminator(header) else { continue };
        let Some(declaration) = editor.merge_inst(cfg.block(header)) else { continue };
        let mut take = |&merge: &Node| !std::mem::replace(&mut is_taken[merge], true);
        let merge = match continue_target {
            Some(target) => {
                let id = loops.headed_by(header).filter(|&id| loops.innermost(target) == Some(id));
                id.and_then(|id| exits(&cfg, &loops, id, declared).find(&mut take))
            }
            None => Some(declared).filter(|merge| dominators.idom(*merge) == Some(header) && take(merge)),
        };
        match merge {
            Some(merge) => set_merge_block(editor, declaration, cfg.block(merge)),
            None => editor.erase(declaration),
        }
    }
}

/// The blocks that a loop leaves for, with the declared one first if it is among them.
fn exits(cfg: &Cfg, loops: &Loops, id: LoopId, declared: Node) -> impl Iterator<Item = Node> {
    let is_reached = cfg.predecessors(declared).iter().any(|&from| loops.contains(id, from));
    let targets = loops.blocks(id).iter().take(MAX_SEARCHED).flat_map(|&node| cfg.successors(node).iter().copied());
    is_reached.then_some(declared).into_iter().chain(targets).filter(move |&node| !loops.contains(id, node))
}
