//! Puts a copy of a loop's body for each trip in its place.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Operands, Position, Use, operands};

use super::shape::LoopShape;
use crate::util::branches::switch_to;
use crate::util::repair::{block_of_use, copy_blocks};
use crate::util::values::Insts;

impl LoopShape {
    /// The uses after the loop of a value of the loop, other than those in the merge block's phis.
    fn later_uses(&self, module: &Module) -> Vec<(Inst, Use)> {
        let mut inside = self.blocks.clone();
        inside.sort_unstable();
        let is_later = |at: &Use| block_of_use(module, *at).is_some_and(|block| inside.binary_search(&block).is_err());
        let all = |inst| module.uses(inst).chain(module.weak_uses(inst).filter(|at| module.is_debug_info(at.user)));
        self.insts(module).flat_map(|inst| all(inst).filter(is_later).map(move |at| (inst, at))).collect()
    }

    pub(super) fn can_export_values(&self, module: &Module) -> bool {
        !self.has_breaks || self.later_uses(module).iter().all(|&(value, _)| module.has_first_class_type(value))
    }

    /// Makes every value leave the loop through a phi, since each trip's breaks will bring another copy of it.
    fn export_through_phis(&self, editor: &mut Editor) {
        let mut phis = FxHashMap::default();
        let mut exits: Vec<Block> = editor.predecessors(self.merge).collect();
        exits.dedup();
        for (value, at) in self.later_uses(editor) {
            let Some(ty) = editor.type_of(value).filter(|_| !editor.is_debug_info(at.user)) else { continue };
            let entries = exits.iter().map(|&exit| (value, exit));
            let phi = *phis.entry(value).or_insert_with(|| editor.at(Position::Start(self.merge)).phi(ty, entries));
            editor.inherit_precision(value, phi);
            editor.set_use(at, phi);
        }
    }

    /// Whether every trip runs all blocks in order, with no branch but the test.
    fn is_straight(&self, module: &Module) -> bool {
        let header = self.blocks[0];
        let mut steps = self.blocks.iter().zip(self.blocks[1..].iter().chain([&header]));
        !self.has_breaks
            && steps.all(|(&block, &next)| {
                let mut onward = module.successors(block).filter(|&it| it != self.merge);
                onward.next() == Some(next)
                    && onward.next().is_none()
                    && (block == header || module.merge_inst(block).is_none() && module.phis(block).next().is_none())
            })
    }

    /// Puts all trips into one block, which spares the later passes the joining of four for each.
    fn unroll_straight(
        &self,
        editor: &mut Editor,
        trips: usize,
        phis: &[Inst],
        mut values: Insts,
        next_values: &[Inst],
    ) {
        let header = self.blocks[0];
        let mut copies = FxHashMap::default();
        let start = editor.add_block(Position::Before(header.0));
        let is_work =
            |&inst: &Inst| !matches!(editor.op(inst), Op::Phi | Op::LoopMerge) && !editor.op(inst).is_branch();
        let work =
            |blocks: &[Block]| blocks.iter().flat_map(|&block| editor.insts(block)).filter(is_work).collect::<Vec<_>>();
        let whole_trip = work(&self.blocks);
        let last_trip = work(&self.blocks[..=self.test]);
        copies.reserve(phis.len() + whole_trip.len());
        for trip in 0..=trips {
            copies.extend(phis.iter().copied().zip(values));
            for &inst in if trip == trips { &last_trip } else { &whole_trip } {
                let copy = editor.copy(inst, Position::End(start), |id| copies.get(&id).copied().unwrap_or(id));
                copies.insert(inst, copy);
            }
            values = next_values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
        }
        editor.branch(start, self.merge);
        editor.rename_in_phis(self.blocks[self.test], start);
        self.give_way(editor, start, &copies);
    }

    /// Lets the copies from `start` on take the loop's place. `copies` are those of the last trip.
    fn give_way(&self, editor: &mut Editor, start: Block, copies: &FxHashMap<Inst, Inst>) {
        for (value, at) in self.later_uses(editor) {
            if let Some(&copy) = copies.get(&value).filter(|_| !self.has_breaks) {
                editor.set_use(at, copy);
            }
        }
        self.blocks.iter().for_each(|&block| editor.erase(block));
        editor.replace_uses(self.blocks[0], start);
    }

    pub(super) fn unroll(&self, editor: &mut Editor, trips: usize) {
        let header = self.blocks[0];
        if self.has_breaks {
            self.export_through_phis(editor);
        }
        let incoming =
            |module: &Module, phi| module.view(phi).into_iter().flat_map(Phi::incoming).collect::<SmallVec<[_; 2]>>();
        let phis: Insts = editor.phis(header).collect();
        let exit_phis: Insts = editor.phis(self.merge).collect();
        let entries = |is_first: bool| -> Insts {
            let entry = |&phi| incoming(editor, phi).into_iter().find(|&(_, from)| (from != self.latch) == is_first);
            phis.iter().filter_map(entry).map(|(value, _)| value).collect()
        };
        let mut values = entries(true);
        let next_values = entries(false);
        if self.is_straight(editor) {
            return self.unroll_straight(editor, trips, &phis, values, &next_values);
        }
        // In a kernel, other paths may lead to the same exit block.
        let from_outside = |&phi: &Inst| -> Operands {
            let entries = incoming(editor, phi).into_iter().filter(|(_, from)| !self.blocks.contains(from));
            entries.flat_map(|(value, from)| [value.into(), from.into()]).collect()
        };
        let is_merge_shared = !self.has_breaks && editor.predecessors(self.merge).nth(1).is_some();
        let mut exit_entries: Vec<Operands> =
            exit_phis.iter().map(|phi| if is_merge_shared { from_outside(phi) } else { Operands::new() }).collect();

        let mut copies = FxHashMap::default();
        let start = editor.add_block(Position::Before(header.0));
        let mut way_on = editor.branch(start, self.merge);
        for trip in 0..=trips {
            copies.clear();
            copies.extend(phis.iter().copied().zip(values));
            let blocks = if trip == trips { &self.blocks[..=self.test] } else { &self.blocks };
            let skips = |module: &Module, inst| {
                matches!(module.op(inst), Op::Phi | Op::LoopMerge) && module.block_of(inst) == Some(header)
            };
            let new = copy_blocks(editor, blocks, header, &mut copies, skips);
            let copy_of = |inst: Inst| copies.get(&inst).copied().unwrap_or(inst);
            editor.set_operand(way_on, 0, new[0]);
            values = next_values.iter().map(|&value| copy_of(value)).collect();

            let target = if trip == trips { self.merge } else { Block(copy_of(self.onward.0)) };
            if let Some(test) = editor.last(new[self.test]) {
                editor.rewrite(test, Op::Branch, operands![target]);
            }
            for (&phi, entries) in exit_phis.iter().zip(&mut exit_entries) {
                for (value, from) in incoming(editor, phi) {
                    if copies.contains_key(&from.0) && (trip == trips || from != self.blocks[self.test]) {
                        entries.extend_from_slice(operands![copy_of(value), copy_of(from.0)]);
                    }
                }
            }
            if self.has_continues
                && let Some(&target) = copies.get(&self.continue_target.0)
            {
                open_switch(editor, new[0], Block(target));
            }
            if trip < trips {
                let next = editor.add_block(Position::Before(header.0));
                editor.redirect(Block(copy_of(self.latch.0)), new[0], next);
                way_on = editor.branch(next, self.merge);
            }
        }

        for (phi, entries) in exit_phis.into_iter().zip(exit_entries) {
            editor.set_operands(phi, &entries);
        }
        if self.has_breaks {
            open_switch(editor, start, self.merge);
        }
        self.give_way(editor, start, &copies);
    }
}

/// Makes a block the header of a switch with one case, which is the rest of the block.
fn open_switch(editor: &mut Editor, block: Block, merge: Block) {
    let Some(last) = editor.last(block) else { return };
    let body = editor.split_block(last);
    switch_to(editor, block, body, merge);
}
