//! Picks the loops to unroll by a factor.

use std::num::NonZeroU32;

use spv_opt_ir::grammar::LoopControl;
use spv_opt_ir::{Editor, Module};

use crate::Pass;
use crate::pass::Flags;
use crate::util::flow::Flow;
use crate::util::loops::{Budget, LoopShape, PartialUnrolling, Unrolling, transform_loops};

/// A round unrolls one level of nested loops.
const MAX_ROUNDS: usize = 8;

impl Pass {
    /// Repeats the body of each loop that asks to be unrolled so many times. One with no more trips is unrolled in full.
    pub fn unroll_by(factor: NonZeroU32) -> Pass {
        let pass = Pass::parameterized("unroll-partially", move |editor, cx| {
            let mut budget = Budget::for_module(editor);
            for function in cx.edited_functions(editor) {
                let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| {
                    choose(editor, flow, shape, factor.get() as usize, &mut budget)
                };
                transform_loops(editor, function, MAX_ROUNDS, plan, |editor, shape, plan| match plan {
                    Plan::Full(plan) => plan.apply(editor, shape),
                    Plan::Partial(plan) => plan.apply(editor, shape),
                });
            }
            Ok(())
        });
        pass.with(Flags::OPTIMIZES_CODE)
    }
}

enum Plan {
    Full(Unrolling),
    Partial(PartialUnrolling),
}

fn choose(module: &Module, flow: &Flow, shape: &LoopShape, factor: usize, budget: &mut Budget) -> Option<Plan> {
    let control = shape.control(module);
    if factor == 1 || !control.contains(LoopControl::Unroll) || control.contains(LoopControl::DontUnroll) {
        return None;
    }
    let size = shape.size(module);
    if let Some(plan) = Unrolling::plan(module, flow, shape, factor.min(budget.copies_of(size))) {
        budget.spend(size, plan.trips)?;
        return Some(Plan::Full(plan));
    }
    let plan = PartialUnrolling::plan(module, flow, shape, factor)?;
    budget.spend(size, factor)?;
    Some(Plan::Partial(plan))
}
