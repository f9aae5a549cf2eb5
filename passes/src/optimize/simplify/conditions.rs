//! Branches and selects: what an enclosing branch has decided is a constant.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{BranchConditional, Select};
use spv_opt_ir::{Inst, Operands, Type, operands};

use super::{Change, Simplifier};
use crate::util::branches::set_condition;

impl Simplifier<'_> {
    pub(super) fn learn_outcome(&mut self) {
        let &[from] = self.cfg.predecessors(self.here) else { return };
        let branch = self.editor.last(self.cfg.block(from)).and_then(|last| self.editor.view(last));
        let Some(BranchConditional { condition, if_true, if_false, .. }) = branch else { return };
        let block = self.cfg.block(self.here);
        if if_true == if_false {
            self.tables.outcomes.remove(&condition);
        } else {
            self.tables.outcomes.insert(condition, (block, if_true == block));
        }
    }

    fn outcome(&self, condition: Inst) -> Option<bool> {
        let &(since, holds) = self.tables.outcomes.get(&condition)?;
        self.dominators.dominates(self.cfg.node(self.editor, since)?, self.here).then_some(holds)
    }

    pub(super) fn visit_branch(&mut self, branch: Inst) {
        let Some(BranchConditional { condition, if_true, if_false, weights, .. }) = self.editor.view(branch) else {
            return;
        };
        if let Some((holds, ty)) = self.outcome(condition).zip(self.editor.type_of(condition)) {
            let constant = self.editor.constant(ty, holds.into());
            set_condition(self.editor, branch, constant);
        } else if self.editor.op(condition) == Op::LogicalNot
            && let Some(opposite) = self.editor.id_at(condition, 0)
        {
            let mut swapped = Operands::from_slice(operands![opposite, if_false, if_true]);
            swapped.extend(weights.0.iter().rev().copied());
            self.editor.set_operands(branch, &swapped);
        }
        self.tables.released.push(condition);
        self.erase_released();
    }

    pub(super) fn select(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let Select { condition, if_true, if_false, .. } = self.editor.view(inst)?;
        if let Some(holds) = self.outcome(condition) {
            return Some(Change::Equals(if holds { if_true } else { if_false }));
        }
        // A zero may be spelled `OpConstantNull`.
        if self.editor.constant_value(if_true).is_some_and(|it| Some(it) == self.editor.constant_value(if_false)) {
            return Some(Change::Equals(if_true));
        }
        for (value, other) in [(if_true, if_false), (if_false, if_true)] {
            if self.editor.op(other) == Op::Undef && (self.editor.is_zero(value) || self.editor.is_resource(ty)) {
                return Some(Change::Equals(value));
            }
        }
        let picks = self.editor.constant_value(condition).filter(|picks| picks.iter().any(|pick| *pick != picks[0]))?;
        let count = picks.len() as u32;
        let lanes = (0..).zip(picks).map(|(lane, pick)| if pick.bits() == 0 { count + lane } else { lane });
        let shuffle: Operands = operands![if_true, if_false].iter().copied().chain(lanes.map(Into::into)).collect();
        self.rewrite(inst, Op::VectorShuffle, &shuffle)
    }
}
