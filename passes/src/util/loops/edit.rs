//! The edits that prepare a loop for being copied.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Position, Use};

use super::LoopShape;
use crate::util::branches::set_merge_block;
use crate::util::phis::split_predecessors;
use crate::util::repair::block_of_use;

impl LoopShape {
    /// The value that a phi of the header has on the first trip, and the one that it has on each next.
    pub(crate) fn initial_and_next(&self, module: &Module, phi: Inst) -> (Inst, Inst) {
        let incoming = || module.view(phi).into_iter().flat_map(Phi::incoming);
        let value = |is_next| incoming().find(|&(_, from)| (from == self.latch) == is_next).map_or(phi, |it| it.0);
        (value(false), value(true))
    }

    /// The uses after the loop of a value of the loop, other than those in the merge block's phis.
    pub(crate) fn later_uses(&self, module: &Module) -> Vec<(Inst, Use)> {
        let mut inside = self.blocks.clone();
        inside.sort_unstable();
        let is_later = |at: &Use| block_of_use(module, *at).is_some_and(|block| inside.binary_search(&block).is_err());
        let all = |inst| module.uses(inst).chain(module.weak_uses(inst).filter(|at| module.is_debug_info(at.user)));
        self.insts(module).flat_map(|inst| all(inst).filter(is_later).map(move |at| (inst, at))).collect()
    }

    /// Whether [`export_through_phis`](Self::export_through_phis) would make only valid phis.
    pub(crate) fn can_export_values(&self, module: &Module) -> bool {
        let fits = |&(value, at): &(Inst, Use)| module.has_first_class_type(value) || module.is_debug_info(at.user);
        self.later_uses(module).iter().all(fits)
    }

    /// Makes every value leave the loop through a phi, which can then take the copies of it too: LLVM's LCSSA form.
    /// Only the loop may lead to its merge block.
    pub(crate) fn export_through_phis(&self, editor: &mut Editor) {
        let mut phis = FxHashMap::default();
        let mut exits: Vec<Block> = editor.predecessors(self.merge).collect();
        exits.sort_unstable();
        exits.dedup();
        for (value, at) in self.later_uses(editor) {
            let Some(ty) = editor.type_of(value).filter(|_| !editor.is_debug_info(at.user)) else { continue };
            let entries = exits.iter().map(|&exit| (value, exit));
            let phi = *phis.entry(value).or_insert_with(|| editor.at(Position::Start(self.merge)).phi(ty, entries));
            editor.inherit_precision(value, phi);
            editor.inherit_non_uniform(value, phi);
            editor.set_use(at, phi);
        }
    }

    /// Gives the loop a new merge block, which only the loop leads to, and which goes on to the old one.
    pub(crate) fn add_exit_block(&mut self, editor: &mut Editor) {
        let inside: FxHashSet<Block> = self.blocks.iter().copied().collect();
        self.merge = split_predecessors(editor, self.merge, |from| inside.contains(&from));
        if let Some(declaration) = editor.merge_inst(self.header()) {
            set_merge_block(editor, declaration, self.merge);
        }
    }

    /// [`add_exit_block`](Self::add_exit_block), if other paths lead to the merge block too.
    pub(crate) fn dedicate_exit(&mut self, editor: &mut Editor) {
        let own_edges = self.blocks.iter().flat_map(|&block| editor.successors(block)).filter(|&to| to == self.merge);
        if own_edges.count() < editor.predecessors(self.merge).count() {
            self.add_exit_block(editor);
        }
    }

    /// Erases the loop, and lets the code from `start` on take its place.
    pub(super) fn give_way(&self, editor: &mut Editor, start: Block) {
        self.blocks.iter().for_each(|&block| editor.erase(block));
        editor.replace_uses(self.header(), start);
    }
}
