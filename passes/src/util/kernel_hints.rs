//! The merge instructions of a kernel only carry hints, and no rule holds them to its graph. Passes read them as
//! structure, so those that do not describe the graph have to go.

use spv_opt_ir::analysis::{Cfg, LoopId, Loops, Node, NodeMap, Terminator};
use spv_opt_ir::{Editor, Func};

use super::branches::set_merge_block;

/// Leaves the selections whose header is the immediate dominator of their merge block, and the natural loops that hold
/// their continue target and exit to their merge block. No block serves two of them in the same role.
pub(super) fn drop_false_constructs(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    if cfg.nodes().all(|node| cfg.terminator(node).merge.is_none()) {
        return;
    }
    let (dominators, loops) = (editor.dominators(function), editor.loops(function));
    let mut is_merge_block = NodeMap::new(&cfg, false);
    for &header in cfg.reverse_postorder() {
        let Terminator { merge: Some(declared), continue_target, .. } = cfg.terminator(header) else { continue };
        let Some(declaration) = editor.merge_inst(cfg.block(header)) else { continue };
        let merge = match continue_target {
            Some(target) => {
                let id = loops.headed_by(header).filter(|&id| loops.innermost(target) == Some(id));
                id.and_then(|id| exit_of(&cfg, &loops, id, declared))
            }
            None => Some(declared).filter(|&merge| dominators.idom(merge) == Some(header)),
        };
        match merge.filter(|&merge| !std::mem::replace(&mut is_merge_block[merge], true)) {
            Some(merge) => set_merge_block(editor, declaration, cfg.block(merge)),
            None => editor.erase(declaration),
        }
    }
}

/// The LLVM translator declares the header's second target even where that is the body. The first then takes its place,
/// which saves the hint.
fn exit_of(cfg: &Cfg, loops: &Loops, id: LoopId, declared: Node) -> Option<Node> {
    let is_exit =
        |&node: &Node| !loops.contains(id, node) && cfg.predecessors(node).iter().any(|&from| loops.contains(id, from));
    [declared].into_iter().chain(cfg.successors(loops[id].header).iter().copied()).find(is_exit)
}
