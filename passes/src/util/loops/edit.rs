//! The edits that copy a loop, and that prepare it for that.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::LoopControl;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Position, Use, operands};

use super::LoopShape;
use crate::util::branches::set_merge_block;
use crate::util::phis::{rename_entries, split_predecessors};
use crate::util::repair::{block_of_use, copy_blocks};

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

    /// Puts a new block on the edge into the loop. It takes over what other constructs declared the header to be.
    pub(crate) fn add_preheader(&self, editor: &mut Editor) -> Block {
        let header = self.header();
        let preheader = split_predecessors(editor, header, |from| from != self.latch);
        let is_foreign = |at: &Use| editor.op(at.user).is_merge() && editor.block_of(at.user) != Some(header);
        for at in editor.uses(header).filter(is_foreign).collect::<Vec<_>>() {
            editor.set_use(at, preheader.0);
        }
        preheader
    }

    /// Copies the loop with its merge block, which has to be a [new one](Self::add_exit_block). Nothing leads to the
    /// copy yet. Also returns the copy of each block and instruction.
    pub(crate) fn copy(&self, editor: &mut Editor) -> (LoopShape, FxHashMap<Inst, Inst>) {
        let originals = [&self.blocks[..], &[self.merge]].concat();
        let mut copies = FxHashMap::default();
        let mut blocks = copy_blocks(editor, &originals, self.header(), &mut copies, |_, _, _| false);
        blocks.pop();
        let [merge, continue_target, latch] =
            [self.merge, self.continue_target, self.latch].map(|it| Block(copies[&it.0]));
        (LoopShape { blocks, merge, continue_target, latch, ..*self }, copies)
    }

    /// Lets a copy of a loop with one exit run before it. Both start from the same values.
    pub(crate) fn copy_in_front(&mut self, editor: &mut Editor) -> (LoopShape, FxHashMap<Inst, Inst>) {
        let preheader = self.add_preheader(editor);
        let after = self.merge;
        self.add_exit_block(editor);
        let (copy, copies) = self.copy(editor);
        editor.redirect(preheader, self.header(), copy.header());
        editor.redirect(copy.merge, after, self.header());
        rename_entries(editor, self.header(), preheader, copy.merge);
        (copy, copies)
    }

    /// Keeps only the hints on unrolling. The others tell of the trips, which are about to change.
    pub(crate) fn drop_promises(&self, editor: &mut Editor) {
        let hints = LoopControl(self.control(editor).0 & (LoopControl::Unroll | LoopControl::DontUnroll).0);
        if let Some(declaration) = editor.merge_inst(self.header()).filter(|_| self.is_structured) {
            editor.set_operands(declaration, operands![self.merge, self.continue_target, hints]);
        }
    }

    /// Erases the loop, and lets the code from `start` on take its place.
    pub(super) fn give_way(&self, editor: &mut Editor, start: Block) {
        self.blocks.iter().for_each(|&block| editor.erase(block));
        editor.replace_uses(self.header(), start);
    }
}
