//! Replaces an instruction by a choice among several versions of it.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Builder, Editor, Inst, Position};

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

    /// [`switch`](Self::switch), with a conditional branch if there are only two versions.
    pub(crate) fn dispatch(
        self,
        editor: &mut Editor,
        inst: Inst,
        make: impl FnMut(&mut Editor, Position, usize) -> Inst,
    ) -> bool {
        self.branch_by(Op::BranchConditional, editor, inst, make)
    }

    /// Runs only the chosen version, in a switch at the place of `inst`. `make` adds the version at an index, and returns
    /// it. Returns false if the block cannot be split there. Linear in what follows `inst` in its block.
    pub(crate) fn switch(
        self,
        editor: &mut Editor,
        inst: Inst,
        make: impl FnMut(&mut Editor, Position, usize) -> Inst,
    ) -> bool {
        self.branch_by(Op::Switch, editor, inst, make)
    }

    fn branch_by(
        self,
        preferred: Op,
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
        if let (Op::BranchConditional, &[(_, first), (_, second)]) = (preferred, &versions[..]) {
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
            result = select(&mut editor.at(at), is_chosen, version, result);
            editor.inherit_precision(inst, result);
        }
        editor.replace(inst, result);
    }
}

/// An `OpSelect` that is valid in every version of SPIR-V, where a vector takes a condition for each lane.
pub(crate) fn select(builder: &mut Builder, mut condition: Inst, if_true: Inst, if_false: Inst) -> Inst {
    if let Some(lanes @ 2..) = builder.lane_count(if_true) {
        let bool = builder.editor().bool_type();
        let ty = builder.editor().vector_type(bool, lanes);
        condition = builder.construct(ty, std::iter::repeat_n(condition, lanes as usize));
    }
    builder.select(condition, if_true, if_false)
}
