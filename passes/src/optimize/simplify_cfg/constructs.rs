//! Constructs that are not needed, or that a cheaper one can stand in for.

use spv_opt_ir::analysis::{ConstructKind, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, LoopMerge, Switch};
use spv_opt_ir::{Block, Inst, Operand, Operands, Position, operands};

use super::{Tidier, forwards_to, only_predecessor};
use crate::util::branches::{fold_branch, taken_target};
use crate::util::prune::remove_phi_entries;

/// A construct, as it is now.
#[derive(Clone, Copy)]
struct Shape {
    declaration: Inst,
    header: Block,
    branch: Inst,
    merge: Block,
    /// The header in the analyses.
    node: Node,
}

impl Tidier<'_> {
    pub(super) fn collapse_construct_ending_at(&mut self, merge: Node) -> Option<()> {
        let (node, merge) = (self.constructs.merge_of(merge)?, self.cfg.block(merge));
        let declaration = self.merging_at(merge)?;
        let (header, branch) = (self.editor.block_of(declaration)?, self.editor.next(declaration)?);
        let shape = Shape { declaration, header, branch, merge, node };
        match (self.editor.op(declaration), self.editor.op(branch)) {
            (Op::LoopMerge, _) => self.collapse_loop(shape),
            (_, Op::Switch) => self.collapse_switch(shape),
            _ => self.collapse_selection(shape),
        }
    }

    /// `if (c) break;` needs no construct of its own.
    fn collapse_selection(&mut self, Shape { declaration, header, branch, merge, node }: Shape) -> Option<()> {
        if let Some(taken) = taken_target(self.editor, header) {
            fold_branch(self.editor, header, taken);
            return None;
        }
        let BranchConditional { if_true, if_false, .. } = self.editor.view(branch)?;
        let loop_header = self.constructs.innermost_loop(node).map(|it| it.header);
        let breakable = self.constructs.innermost_breakable(node).map(|it| it.header);
        let exits = [
            loop_header.and_then(|it| self.constructs.continue_target(it)),
            breakable.and_then(|it| self.constructs.merge(it)),
        ];
        let is_exit = |block| exits.iter().flatten().any(|&exit| self.cfg.block(exit) == block);
        let from = only_predecessor(self.editor, merge)?;
        let is_plain_edge =
            from == header || self.editor.last(from).is_some_and(|last| self.editor.op(last) == Op::Branch);
        if (is_exit(if_true) || is_exit(if_false)) && is_plain_edge {
            self.editor.erase(declaration);
        }
        None
    }

    /// A loop that never repeats is a switch with one case.
    fn collapse_loop(&mut self, shape @ Shape { declaration, header, branch, merge, node }: Shape) -> Option<()> {
        let LoopMerge { continue_target: latch, .. } = self.editor.view(declaration)?;
        let is_dead = latch != header && self.editor.predecessors(latch).next().is_none();
        let back_edge = self.editor.last(latch).filter(|_| self.editor.successors(latch).any(|next| next == header))?;
        let always_leaves = self.editor.view(back_edge).is_some_and(|it: BranchConditional| {
            self.editor
                .constant_bool(it.condition)
                .is_some_and(|holds| merge == if holds { it.if_true } else { it.if_false })
        });
        let is_entered_plainly = |from: Block| {
            (from == header || self.is_directly_in(from, node))
                && self.editor.successors(from).all(|next| next == latch || next == merge)
        };
        let breaks_through_switch = |from: Block| {
            let around = self.cfg.node(self.editor, from).and_then(|from| self.constructs.innermost_breakable(from));
            from != header && around.is_none_or(|it| it.header != node)
                || self.editor.last(from).is_some_and(|it| self.editor.op(it) == Op::Switch)
        };
        let is_sequel =
            always_leaves && (latch == header || only_predecessor(self.editor, latch).is_some_and(is_entered_plainly));
        let has_two_bodies = self.editor.successors(header).filter(|&next| next != merge && next != header).count() > 1;
        if !(is_dead || is_sequel) || has_two_bodies || self.editor.predecessors(merge).any(breaks_through_switch) {
            return None;
        }

        remove_phi_entries(self.editor, header, latch);
        match is_dead {
            true => {
                remove_phi_entries(self.editor, merge, latch);
                self.editor.erase(latch);
            }
            false => self.editor.rewrite(back_edge, Op::Branch, operands![merge]),
        }
        if self.editor.op(branch) == Op::Branch && self.has_one_way_out(shape) {
            self.editor.erase(declaration);
            return None;
        }
        let body = self.editor.split_block(branch);
        let zero = self.editor.u32_constant(0);
        self.editor.rewrite(declaration, Op::SelectionMerge, operands![merge, SelectionControl::None]);
        self.editor.insert(Position::End(header), Op::Switch, None, operands![zero, body]);
        None
    }

    /// Whether the merge block is reached by nothing but the end of the construct's own code.
    fn has_one_way_out(&self, Shape { header, merge, node, .. }: Shape) -> bool {
        let mut sources = self.editor.predecessors(merge);
        let ends_plainly = |from: Block| {
            from == header
                || self.is_directly_in(from, node)
                    && self.editor.last(from).is_some_and(|it| self.editor.op(it) == Op::Branch)
        };
        sources.next().is_none_or(ends_plainly) && sources.next().is_none()
    }

    fn collapse_switch(&mut self, shape @ Shape { declaration, branch, .. }: Shape) -> Option<()> {
        self.drop_needless_cases(shape);
        let Switch { default, targets: [], .. } = self.editor.view(branch)? else { return None };
        if self.has_one_way_out(shape) || self.hand_merge_to_selection(shape).is_some() {
            self.editor.erase(declaration);
            self.editor.rewrite(branch, Op::Branch, operands![default]);
        }
        None
    }

    fn drop_needless_cases(&mut self, Shape { branch, merge, .. }: Shape) -> Option<()> {
        let editor = &*self.editor;
        let Switch { selector, default, targets, .. } = editor.view(branch)?;
        let has_phis = editor.phis(merge).next().is_some();
        let resolve = |case: Block| {
            let is_empty = !has_phis
                && case != merge
                && forwards_to(editor, case) == Some(merge)
                && self.declarations[case] == [None; 2];
            if is_empty
                && editor.users(case).take(64).all(|user| user == branch)
                && editor.users(case).nth(64).is_none()
            {
                merge
            } else {
                case
            }
        };
        let default = resolve(default);
        let mut operands = Operands::from_slice(operands![selector, default]);
        for case in targets.split_inclusive(|operand| operand.id().is_some()) {
            let (target, literal) = case.split_last()?;
            let target = resolve(Block(target.id()?));
            // A case that is fallen into has to stay listed after the one that falls.
            if target != default
                || target != merge && editor.predecessors(target).any(|from| editor.last(from) != Some(branch))
            {
                operands.extend(literal.iter().copied().chain([Operand::from(target)]));
            }
        }
        self.editor.set_operands(branch, &operands);
        None
    }

    /// Turns `switch (0) { if (c) { a; break; } b; }` into `if (c) { a; } else { b; }`.
    fn hand_merge_to_selection(&mut self, Shape { merge, node, .. }: Shape) -> Option<()> {
        let mut selection = None;
        for from in self.editor.predecessors(merge) {
            let around = self.constructs.innermost(self.cfg.node(self.editor, from)?)?;
            let breaks =
                self.editor.merge_inst(from).is_none() && self.editor.op(self.editor.last(from)?) == Op::Branch;
            let is_nested = around.header != node;
            let is_second_level =
                around.kind == ConstructKind::Selection && self.is_directly_in(self.cfg.block(around.header), node);
            if !breaks || is_nested && (!is_second_level || *selection.get_or_insert(around.header) != around.header) {
                return None;
            }
        }
        let block = self.cfg.block(self.constructs.merge(selection?)?);
        let declaration = self.merging_at(block)?;
        let is_plain_edge = |from: Block| {
            Some(from) == self.editor.block_of(declaration)
                || self.editor.last(from).is_some_and(|it| self.editor.op(it) == Op::Branch)
        };
        if !self.editor.predecessors(block).all(is_plain_edge) || self.editor.predecessors(block).nth(1).is_some() {
            return None;
        }
        self.editor.set_operand(declaration, 0, merge);
        self.declarations[merge][0] = Some(declaration);
        Some(())
    }
}
