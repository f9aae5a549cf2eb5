//! Constructs that are not needed, or that a cheaper one can stand in for.

use spv_opt_ir::analysis::Node;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, LoopMerge, Switch};
use spv_opt_ir::{Block, Inst, Module, Operand, Operands, operands};

use super::{Roles, Tidier, forwards_to, only_predecessor};
use crate::util::branches::{fold_branch, switch_to, taken_target};
use crate::util::phis::remove_phi_entries;

/// How many uses of a case's label are looked at to tell that only its switch has any.
const MAX_CASE_USES: usize = 64;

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

fn ends_with(module: &Module, block: Block, op: Op) -> bool {
    module.last(block).is_some_and(|last| module.op(last) == op)
}

impl Tidier<'_> {
    pub(super) fn collapse_construct_ending_at(&mut self, merge: Node) {
        let Some(shape) = self.construct_ending_at(merge) else { return };
        match (self.editor.op(shape.declaration), self.editor.op(shape.branch)) {
            (Op::LoopMerge, _) => self.collapse_loop(shape),
            (_, Op::Switch) => self.collapse_switch(shape),
            _ => self.collapse_selection(shape),
        }
    }

    fn construct_ending_at(&self, merge: Node) -> Option<Shape> {
        let node = self.constructs.merge_of(merge)?;
        let merge = self.cfg.block(merge);
        let declaration = self.merging_at(merge)?;
        let header = self.editor.block_of(declaration)?;
        let branch = self.editor.next(declaration)?;
        Some(Shape { declaration, header, branch, merge, node })
    }

    /// `if (c) break;` needs no construct of its own.
    fn collapse_selection(&mut self, Shape { declaration, header, branch, merge, node }: Shape) {
        if let Some(taken) = taken_target(self.editor, header) {
            self.has_freed_blocks = true;
            return fold_branch(self.editor, header, taken);
        }
        let Some(BranchConditional { if_true, if_false, .. }) = self.editor.view(branch) else { return };
        let continue_target =
            self.constructs.innermost_loop(node).and_then(|it| self.constructs.continue_target(it.header));
        let break_target = self.constructs.innermost_breakable(node).and_then(|it| self.constructs.merge(it.header));
        let is_exit =
            |block| [continue_target, break_target].iter().flatten().any(|&exit| self.cfg.block(exit) == block);
        let is_unconditional = |from| from == header || ends_with(self.editor, from, Op::Branch);
        if (is_exit(if_true) || is_exit(if_false)) && only_predecessor(self.editor, merge).is_some_and(is_unconditional)
        {
            self.editor.erase(declaration);
        }
    }

    /// A loop that never repeats is a switch with one case.
    fn collapse_loop(&mut self, shape @ Shape { declaration, header, branch, merge, node }: Shape) {
        let Some(LoopMerge { continue_target: latch, .. }) = self.editor.view(declaration) else { return };
        let is_latch = self.editor.successors(latch).any(|next| next == header);
        let Some(back_edge) = self.editor.last(latch).filter(|_| is_latch) else { return };
        let is_dead = latch != header && self.editor.predecessors(latch).next().is_none();
        let always_leaves = self.editor.view(back_edge).is_some_and(|it: BranchConditional| {
            let holds = self.editor.constant_bool(it.condition);
            holds.is_some_and(|holds| merge == if holds { it.if_true } else { it.if_false })
        });
        let ends_body = |from: Block| {
            (from == header || self.is_directly_in(from, node))
                && self.editor.successors(from).all(|next| next == latch || next == merge)
        };
        let breaks_through_switch = |from: Block| {
            let around = self.cfg.node(self.editor, from).and_then(|from| self.constructs.innermost_breakable(from));
            from != header && around.is_none_or(|it| it.header != node) || ends_with(self.editor, from, Op::Switch)
        };
        let runs_once =
            always_leaves && (latch == header || only_predecessor(self.editor, latch).is_some_and(ends_body));
        let has_two_bodies = self.editor.successors(header).filter(|&next| next != merge && next != header).count() > 1;
        if !(is_dead || runs_once) || has_two_bodies || self.editor.predecessors(merge).any(breaks_through_switch) {
            return;
        }

        remove_phi_entries(self.editor, header, latch);
        if is_dead {
            remove_phi_entries(self.editor, merge, latch);
            self.editor.erase(latch);
        } else {
            self.editor.rewrite(back_edge, Op::Branch, operands![merge]);
        }
        let needs_switch =
            self.info.is_shader && (self.editor.op(branch) != Op::Branch || !self.has_one_way_out(shape));
        self.editor.erase(declaration);
        self.has_freed_blocks = true;
        if needs_switch {
            let body = self.editor.split_block(branch);
            switch_to(self.editor, header, body, merge);
            self.roles[merge].merge_block_of = self.editor.merge_inst(header);
        }
    }

    /// Whether the merge block is reached by nothing but the end of the construct's own code.
    fn has_one_way_out(&self, Shape { header, merge, node, .. }: Shape) -> bool {
        let ends_construct =
            |from: Block| from == header || self.is_directly_in(from, node) && ends_with(self.editor, from, Op::Branch);
        let mut sources = self.editor.predecessors(merge);
        sources.next().is_none_or(ends_construct) && sources.next().is_none()
    }

    fn collapse_switch(&mut self, shape @ Shape { declaration, branch, .. }: Shape) {
        if let Some(operands) = self.without_needless_cases(shape) {
            self.editor.set_operands(branch, &operands);
        }
        let Some(Switch { default, targets: [], .. }) = self.editor.view(branch) else { return };
        if self.has_one_way_out(shape) {
            self.editor.erase(declaration);
            self.editor.rewrite(branch, Op::Branch, operands![default]);
            self.has_freed_blocks = true;
        }
    }

    /// The operands of a switch without the cases that are empty, or that lead where the default does.
    fn without_needless_cases(&self, Shape { branch, merge, .. }: Shape) -> Option<Operands> {
        let editor = &*self.editor;
        let Switch { selector, default, targets, .. } = editor.view(branch)?;
        let has_phis = editor.phis(merge).next().is_some();
        let resolve = |case: Block| {
            let is_empty = case != merge && forwards_to(editor, case) == Some(merge);
            let mut users = editor.users(case);
            let is_only_a_case = self.roles[case] == Roles::default()
                && users.by_ref().take(MAX_CASE_USES).all(|user| user == branch)
                && users.next().is_none();
            if is_empty && is_only_a_case && !has_phis { merge } else { case }
        };
        let default = resolve(default);
        let mut operands = Operands::from_slice(operands![selector, default]);
        for case in targets.split_inclusive(|operand| operand.id().is_some()) {
            let (target, literal) = case.split_last()?;
            let target = resolve(Block(target.id()?));
            // A case that is fallen into has to stay listed after the one that falls.
            let is_fallen_into =
                || target != merge && editor.predecessors(target).any(|from| editor.last(from) != Some(branch));
            if target != default || is_fallen_into() {
                operands.extend_from_slice(literal);
                operands.push(Operand::from(target));
            }
        }
        Some(operands)
    }
}
