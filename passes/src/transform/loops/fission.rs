//! Loop fission: an innermost loop that needs many registers becomes two, each with some of its jobs.
//!
//! A job is a set of instructions that pass values to each other, and that store something or give a value to the code
//! after the loop. Both loops keep every branch, and compute the counters and the conditions for themselves.

use std::num::NonZeroU32;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::analysis::{Dependence, Dependences, MemoryEffect};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Inst, Module};

use super::is_structure;
use super::pressure::register_pressure;
use super::reorder::references;
use crate::Pass;
use crate::pass::Flags;
use crate::util::flow::Flow;
use crate::util::loops::{Budget, LoopShape, transform_loops};

/// A round halves the jobs of each loop.
const MAX_ROUNDS: usize = 6;

impl Pass {
    /// Splits the innermost loops that need more than so many registers, where the order of their accesses allows.
    pub fn split_loops_above(registers: NonZeroU32) -> Pass {
        let pass = Pass::parameterized("split-loops", move |editor, cx| {
            let mut budget = Budget::for_module(editor);
            for function in cx.edited_functions(editor) {
                let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| {
                    let plan = Plan::of(editor, flow, shape, registers.get() as usize)?;
                    budget.spend(shape.size(editor), 1)?;
                    Some(plan)
                };
                transform_loops(editor, function, MAX_ROUNDS, plan, |editor, shape, plan| plan.apply(editor, shape));
            }
            Ok(())
        });
        pass.with(Flags::OPTIMIZES_CODE)
    }
}

/// The instructions that only one of the loops keeps.
struct Plan {
    first: FxHashSet<Inst>,
    second: Vec<Inst>,
}

impl Plan {
    fn of(module: &Module, flow: &Flow, shape: &LoopShape, registers: usize) -> Option<Plan> {
        let is_innermost = flow.loops.blocks(shape.id).iter().all(|&node| flow.loops.innermost(node) == Some(shape.id));
        shape.only_test(module, flow).filter(|_| is_innermost && register_pressure(module, &[shape]) > registers)?;
        let mut dependences = Dependences::new(flow.trip_counter(module), shape.id, shape.id);
        let accesses = references(module, flow, &mut dependences, shape.insts(module))?;
        let jobs = Jobs::of(module, flow, shape);

        // The second loop starts at some job. An access of the first may not be one that had to wait for the second.
        let mut can_start_at = vec![true; jobs.count];
        for (index, (earlier, ours)) in accesses.iter().enumerate() {
            for (later, theirs) in &accesses[index + 1..] {
                let dependence = dependences.between(ours, theirs);
                if dependence == Dependence::None {
                    continue;
                }
                // Both loops have to read the same conditions.
                let (&our_job, &their_job) = jobs.numbers.get(earlier).zip(jobs.numbers.get(later))?;
                let keeps_order =
                    matches!(dependence, Dependence::Distance(trips) if (trips >= 0) == (our_job < their_job));
                if !keeps_order {
                    can_start_at[our_job.min(their_job) + 1..=our_job.max(their_job)].fill(false);
                }
            }
        }
        let cut = (1..jobs.count).filter(|&job| can_start_at[job]).min_by_key(|&job| (2 * job).abs_diff(jobs.count))?;
        let own = shape.insts(module).filter(|inst| jobs.numbers.contains_key(inst));
        let (first, second): (Vec<Inst>, Vec<Inst>) = own.partition(|inst| jobs.numbers[inst] < cut);
        Some(Plan { first: first.into_iter().collect(), second })
    }

    fn apply(self, editor: &mut Editor, mut shape: LoopShape) {
        let (first, copies) = shape.copy_in_front(editor);
        for (value, at) in shape.later_uses(editor).into_iter().filter(|(value, _)| self.first.contains(value)) {
            editor.set_use(at, copies[&value]);
        }
        for inst in shape.insts(editor).filter(|inst| self.first.contains(inst)).collect::<Vec<_>>() {
            editor.erase(inst);
        }
        for inst in &self.second {
            editor.erase(copies[inst]);
        }
        for inst in first.insts(editor).chain(shape.insts(editor)).collect::<Vec<_>>().into_iter().rev() {
            if editor.has_result(inst) && !editor.is_used(inst) && editor.is_removable(inst) {
                editor.erase(inst);
            }
        }
    }
}

/// The jobs of a loop, numbered in the order in which they start.
struct Jobs {
    count: usize,
    /// For each instruction that is not common to both loops.
    numbers: FxHashMap<Inst, usize>,
}

impl Jobs {
    fn of(module: &Module, flow: &Flow, shape: &LoopShape) -> Jobs {
        let inside: FxHashSet<Inst> = shape.insts(module).collect();
        let common = common_code(module, flow, shape, &inside);
        let mut jobs = Jobs { count: 0, numbers: FxHashMap::default() };
        for start in shape.insts(module).filter(|inst| !common.contains(inst)) {
            let mut has_effect = false;
            let mut pending = vec![start];
            while let Some(inst) = pending.pop() {
                if inside.contains(&inst) && !common.contains(&inst) && !jobs.numbers.contains_key(&inst) {
                    jobs.numbers.insert(inst, jobs.count);
                    has_effect |= module.op(inst) == Op::Store || module.users(inst).any(|it| !inside.contains(&it));
                    pending.extend(module.ids(inst).chain(module.users(inst)));
                }
            }
            // Code without an effect goes with the next job, or else with the last.
            jobs.count += usize::from(has_effect);
        }
        jobs.numbers.values_mut().for_each(|number| *number = jobs.count.saturating_sub(1).min(*number));
        jobs
    }
}

/// The branches, the counters, all that they need, and all that follows from that alone.
fn common_code(module: &Module, flow: &Flow, shape: &LoopShape, inside: &FxHashSet<Inst>) -> FxHashSet<Inst> {
    let counters = flow.loops.induction_variables(module, &flow.cfg, shape.id).filter(|it| it.step(module).is_some());
    let structure = shape.insts(module).filter(|&inst| is_structure(module, inst));
    let mut pending: Vec<Inst> = structure.chain(counters.map(|counter| counter.phi)).collect();
    let mut common = FxHashSet::default();
    while let Some(inst) = pending.pop() {
        if inside.contains(&inst) && common.insert(inst) {
            pending.extend(module.ids(inst));
        }
    }
    for inst in shape.insts(module) {
        let can_repeat = match flow.info.memory_effect(module, inst) {
            MemoryEffect::None => module.op(inst) != Op::Phi,
            MemoryEffect::Load(pointer) => is_read_only(module, root_of(module, pointer)),
            _ => false,
        };
        if can_repeat && module.ids(inst).all(|operand| !inside.contains(&operand) || common.contains(&operand)) {
            common.insert(inst);
        }
    }
    common
}
