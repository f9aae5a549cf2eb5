//! Replaces an instruction by a choice among several versions of it.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Editor, Inst, Position};

use super::branches::leave_loop_header;

/// Which version runs.
#[derive(Clone, Copy)]
pub(crate) struct Cases<'a> {
    /// An integer.
    pub selector: Inst,
    /// Its value for each version. The last version also takes every other value.
    pub literals: &'a [u64],
}

impl Cases<'_> {
    /// Whether the selector has the value for the version at `index`.
    pub(crate) fn test(self, editor: &mut Editor, at: Position, index: usize) -> Inst {
        let ty = editor.type_of(self.selector).expect("a selector is a value");
        let literal = editor.constant(ty, self.literals[index]);
        editor.at(at).compare(Op::IEqual, self.selector, literal)
    }

    /// Runs only the chosen version, in a switch at the place of `inst`. `make` adds the version at an index, and returns
    /// it. Returns false if the block cannot be split there. Linear in what follows `inst` in its block.
    pub(crate) fn dispatch(
        self,
        editor: &mut Editor,
        inst: Inst,
        mut make: impl FnMut(&mut Editor, Position, usize) -> Inst,
    ) -> bool {
        let Some(header) = leave_loop_header(editor, inst) else { return false };
        let merge = editor.split_block(inst);
        let mut versions: Vec<(Inst, Block)> = Vec::with_capacity(self.literals.len());
        for index in 0..self.literals.len() {
            let block = editor.add_block(Position::Before(merge.0));
            versions.push((make(editor, Position::End(block), index), block));
            editor.branch(block, merge);
        }

        let end = Position::End(header);
        if let [(_, first), (_, second)] = versions[..] {
            let is_first = self.test(editor, end, 0);
            editor.at(end).selection_merge(merge);
            editor.at(end).branch_conditional(is_first, first, second);
        } else {
            let blocks = versions.iter().map(|&(_, block)| block);
            let mut cases: Vec<(u64, Block)> = self.literals.iter().copied().zip(blocks).collect();
            let default = cases.pop().map_or(merge, |(_, block)| block);
            editor.at(end).selection_merge(merge);
            editor.at(end).switch(self.selector, default, &cases);
        }

        match editor.type_of(inst).filter(|_| editor.is_used(inst)) {
            Some(ty) => {
                let phi = editor.at(Position::Start(merge)).phi(ty, versions);
                editor.inherit_precision(inst, phi);
                editor.replace(inst, phi);
            }
            None => editor.erase(inst),
        }
        true
    }

    /// Runs every version of a value, and selects among the results.
    pub(crate) fn speculate(
        self,
        editor: &mut Editor,
        inst: Inst,
        mut make: impl FnMut(&mut Editor, Position, usize) -> Inst,
    ) {
        let at = Position::Before(inst);
        let last = self.literals.len() - 1;
        let mut result = make(editor, at, last);
        for index in (0..last).rev() {
            let version = make(editor, at, index);
            let is_chosen = self.test(editor, at, index);
            result = select(editor, at, is_chosen, version, result);
            editor.inherit_precision(inst, result);
        }
        editor.replace(inst, result);
    }
}

/// An `OpSelect` that is valid in every version of SPIR-V, where a vector takes a condition for each lane.
pub(crate) fn select(editor: &mut Editor, at: Position, mut condition: Inst, if_true: Inst, if_false: Inst) -> Inst {
    if let Some(lanes @ 2..) = editor.lane_count(if_true) {
        let bool = editor.bool_type();
        let ty = editor.vector_type(bool, lanes);
        condition = editor.at(at).construct(ty, std::iter::repeat_n(condition, lanes as usize));
    }
    editor.at(at).select(condition, if_true, if_false)
}
