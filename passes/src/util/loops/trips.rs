//! Lines up copies of a loop's trips, one after the other.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::Operation;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Operand, Operands, Position, operands};

use super::LoopShape;
use super::jumps::Jumps;
use super::unroll::CountedTest;
use crate::util::branches::{decide_branch, open_loop, open_switch};
use crate::util::phis::split_predecessors;
use crate::util::repair::copy_blocks;
use crate::util::values::Insts;

/// What the counted test is known to do on one trip.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    GoesOn,
    Leaves,
}

/// The copies so far. They stand before the loop's header. Only the loop may lead to its merge block.
pub(super) struct Trips<'a> {
    shape: &'a LoopShape,
    jumps: Jumps,
    /// The header's phis, what each takes from the back edge, and what each is on the next trip.
    phis: Insts,
    next_values: Insts,
    values: Insts,
    /// The empty block where the next trip starts, if the last one can go on.
    end: Option<Block>,
    /// The merge block's phis, each with its entries for the copies.
    exit_phis: Vec<(Inst, Operands)>,
    /// The copies of tests that are no plain ones, each with the value of its condition.
    decided: Vec<(Block, bool)>,
    /// Those of the last trip.
    copies: FxHashMap<Inst, Inst>,
}

impl<'a> Trips<'a> {
    /// The first trip follows `start`, which has no terminator yet, and has these `values` for the header's phis.
    pub(super) fn new(module: &Module, shape: &'a LoopShape, jumps: Jumps, start: Block, values: Insts) -> Trips<'a> {
        let phis: Insts = module.phis(shape.header()).collect();
        Trips {
            shape,
            jumps,
            next_values: phis.iter().map(|&phi| shape.initial_and_next(module, phi).1).collect(),
            phis,
            values,
            end: Some(start),
            exit_phis: module.phis(shape.merge).map(|phi| (phi, Operands::new())).collect(),
            decided: Vec::new(),
            copies: FxHashMap::default(),
        }
    }

    /// Where the last trip goes on. It needs a terminator.
    pub(super) fn end(&self) -> Option<Block> {
        self.end
    }

    /// What the header's phis are after the last trip.
    pub(super) fn values(&self) -> &[Inst] {
        &self.values
    }

    pub(super) fn append(&mut self, editor: &mut Editor, known: Option<(CountedTest, Outcome)>) {
        let Some(start) = self.end.take() else { return };
        let shape = self.shape;
        let header = shape.header();
        let last_block = known.and_then(|(test, outcome)| test.plain.filter(|_| outcome == Outcome::Leaves));
        let blocks = last_block.map_or(&shape.blocks[..], |test| &shape.blocks[..=test.index]);
        self.copies.clear();
        self.copies.extend(self.phis.iter().copied().zip(self.values.iter().copied()));
        let skips = |editor: &mut Editor, inst, copies: &mut _| {
            matches!(editor.op(inst), Op::Phi | Op::LoopMerge) && editor.block_of(inst) == Some(header)
                || fold_on_trip(editor, inst, copies)
        };
        let first = copy_blocks(editor, blocks, header, &mut self.copies, skips)[0];
        editor.branch(start, first);
        self.values = self.next_values.iter().map(|&value| self.copy_of(value)).collect();

        if let Some((CountedTest { block, plain: Some(test), .. }, outcome)) = known
            && let Some(branch) = editor.last(self.block_for(block))
        {
            let target = if outcome == Outcome::Leaves { shape.merge } else { self.block_for(test.onward) };
            editor.rewrite(branch, Op::Branch, operands![target]);
        }
        if last_block.is_none() {
            let end = editor.add_block(Position::Before(header.0));
            editor.redirect(self.block_for(shape.latch), first, end);
            self.end = Some(end);
        }
        self.wrap_continues(editor);
        if let Some((CountedTest { block, plain: None, leaves_if }, outcome)) = known {
            self.decided.push((self.block_for(block), leaves_if == (outcome == Outcome::Leaves)));
        }
        self.note_exits(editor);
    }

    fn copy_of(&self, inst: Inst) -> Inst {
        self.copies.get(&inst).copied().unwrap_or(inst)
    }

    fn block_for(&self, block: Block) -> Block {
        Block(self.copy_of(block.0))
    }

    fn wrap_continues(&mut self, editor: &mut Editor) {
        let target = self.copies.get(&self.shape.continue_target.0).copied().map(Block);
        let Some((index, target)) = self.jumps.continues_from.zip(target) else { return };
        let original = self.shape.blocks[index];
        let start = self.block_for(original);
        let (body, end) = if self.jumps.continues_from_switch {
            let in_body = self.shape.blocks.iter().take_while(|&&block| block != self.shape.continue_target);
            let in_body: FxHashSet<Block> = in_body.map(|&block| self.block_for(block)).collect();
            let end = split_predecessors(editor, target, |from| in_body.contains(&from));
            (open_loop(editor, start, end), end)
        } else {
            (open_switch(editor, start, target), target)
        };
        let Some(body) = body else { return };
        // From here on, a block stands for its branch.
        self.copies.insert(original.0, body.0);
        if self.shape.forks_at_header(editor) {
            let nowhere = editor.add_block(Position::Before(end.0));
            editor.at(Position::End(nowhere)).unreachable();
            editor.at(editor.end_of_code(body)).selection_merge(nowhere);
        }
    }

    fn note_exits(&mut self, module: &Module) {
        for (phi, entries) in &mut self.exit_phis {
            for (value, from) in module.view(*phi).into_iter().flat_map(Phi::incoming) {
                let Some(&from) = self.copies.get(&from.0) else { continue };
                if module.successors(Block(from)).any(|to| to == self.shape.merge) {
                    entries.extend_from_slice(operands![*self.copies.get(&value).unwrap_or(&value), from]);
                }
            }
        }
    }

    /// Hands the merge block over to the copies, and returns those of the last trip.
    pub(super) fn finish(self, editor: &mut Editor) -> FxHashMap<Inst, Inst> {
        for (phi, entries) in self.exit_phis {
            editor.set_operands(phi, &entries);
        }
        for (block, holds) in self.decided {
            decide_branch(editor, block, u64::from(holds));
        }
        self.copies
    }
}

/// Enters a constant as the copy of an instruction, if this trip's values decide it. The trips then index arrays by constants
/// from the start, and their counting never has to be inserted, validated and erased.
pub(super) fn fold_on_trip(editor: &mut Editor, inst: Inst, copies: &mut FxHashMap<Inst, Inst>) -> bool {
    let copy_of = |id| copies.get(&id).copied().unwrap_or(id);
    let is_known = |operand: &Operand| operand.id().is_none_or(|id| editor.is_constant(copy_of(id)));
    let is_decided = editor.has_result(inst) && Operation::of(editor, inst).1.iter().all(is_known);
    let constant = is_decided.then(|| editor.fold_copy(inst, copy_of)).flatten();
    copies.extend(constant.map(|constant| (inst, constant)));
    constant.is_some()
}
