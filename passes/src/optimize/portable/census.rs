//! One walk tells which of the rewrites a function may need, and most need few.

use bitflags::bitflags;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Func, Inst, Module};

use super::exposure::Exposure;
use super::{constants, convergence, scopes, untracked};

bitflags! {
    /// The kinds of instruction that a function has.
    #[derive(Clone, Copy)]
    pub(super) struct Census: u16 {
        const SWITCH = 1;
        const LOOP = 1 << 1;
        const CONVERGENT = 1 << 2;
        const NARROWS_INVOCATIONS = 1 << 3;
        const HIDES_OPERANDS = 1 << 4;
        const OVERLOOKS_SCOPE = 1 << 5;
        const INSERT = 1 << 6;
        const WRITES_WITHOUT_A_STORE = 1 << 7;
        const OUT_OF_RANGE = 1 << 8;
    }
}

impl Census {
    pub(super) fn of(module: &Module, function: Func) -> Census {
        let mut census = Census::empty();
        for block in module.blocks(function) {
            module.insts(block).for_each(|inst| census |= Census::of_inst(module, inst));
        }
        census
    }

    #[inline]
    fn of_inst(module: &Module, inst: Inst) -> Census {
        let op = module.op(inst);
        let write = Exposure::of_write(module, inst, false);
        let when = |holds: bool, kind: Census| if holds { kind } else { Census::empty() };
        when(op == Op::Switch, Census::SWITCH)
            | when(op == Op::LoopMerge, Census::LOOP)
            | when(op == Op::CompositeInsert, Census::INSERT)
            | when(may_be_convergent(module, inst), Census::CONVERGENT)
            | when(convergence::may_narrow_invocations(op), Census::NARROWS_INVOCATIONS)
            | when(untracked::hides_operands(module, inst), Census::HIDES_OPERANDS)
            | when(write.is_some_and(|it| it < Exposure::SharedMemory), Census::WRITES_WITHOUT_A_STORE)
            | when(constants::out_of_range(module, inst).is_some(), Census::OUT_OF_RANGE)
            | when(scopes::overlooks_scope(op), Census::OVERLOOKS_SCOPE)
    }
}

/// What writes is never forwarded, but a call may turn out not to write.
#[inline]
fn may_be_convergent(module: &Module, inst: Inst) -> bool {
    let effects = Effects::of(module, inst);
    effects.contains(Effects::CONVERGENT) && !effects.contains(Effects::WRITES) || module.op(inst) == Op::FunctionCall
}
