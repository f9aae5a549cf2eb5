//! Loop peeling: where a branch goes one way on the first trips and another on the rest, each run of trips gets a loop
//! of its own, without the branch.
//!
//! The first loop counts its trips by itself and leaves at its back edge, so no part of a trip runs twice.

use spv_opt_ir::analysis::{Trip, TripCount, TripCounter, Value};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Editor, Inst, Module, Position, operands};

use crate::pass::Flags;
use crate::util::branches::{case_for, condition_of, decide_branch};
use crate::util::flow::Flow;
use crate::util::loops::{Budget, ExitTest, LoopShape, transform_loops};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const PEEL: Pass =
    Pass::built_in("peel", "Gives the first or last trips of a loop their own, where that decides a branch", peel)
        .with(Flags::OPTIMIZES_CODE);

/// The instructions that the peeled trips may come to, unless the user gives another number.
const MAX_PEELED: usize = 1000;
const MAX_ROUNDS: usize = 4;
/// How many branches of a loop are followed, over how many trips.
const MAX_BRANCHES: usize = 8;
const MAX_TRIPS: usize = 1 << 14;

fn peel(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let threshold = cx.settings.peeling_threshold.map_or(MAX_PEELED, |threshold| threshold as usize);
    let mut budget = Budget::for_module(editor);
    for function in cx.edited_functions(editor) {
        let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| {
            let plan = Plan::of(editor, flow, shape, threshold)?;
            budget.spend(shape.size(editor), 1)?;
            Some(plan)
        };
        transform_loops(editor, function, MAX_ROUNDS, plan, |editor, shape, plan| plan.apply(editor, shape));
    }
    Ok(())
}

/// Where a branch goes on one trip, and the bits of its condition there.
type Choice = (Block, u64);

/// A branch that the induction variables decide.
struct Branch {
    block: Block,
    first: Choice,
    last: Choice,
    /// The first and the last trip on which it goes another way than on the trip before.
    changes: Option<(usize, usize)>,
}

impl Branch {
    /// Follows a branch over the trips on which it runs.
    fn follow(counter: TripCounter, block: Block, trips: impl Iterator<Item = Trip>) -> Option<Branch> {
        let mut choices = trips.map(|trip| choice_on(counter, block, &trip));
        let first = choices.next()??;
        let mut branch = Branch { block, first, last: first, changes: None };
        for (trip, choice) in (1..).zip(choices) {
            let choice = choice?;
            if choice.0 != branch.last.0 {
                branch.changes = Some((branch.changes.map_or(trip, |(first, _)| first), trip));
            }
            branch.last = choice;
        }
        Some(branch)
    }
}

fn choice_on(counter: TripCounter, block: Block, trip: &Trip) -> Option<Choice> {
    let module = counter.module;
    let branch = module.last(block)?;
    let bits = counter.value_of(condition_of(module, branch)?, trip)?[0].bits();
    let target = match module.view(branch) {
        Some(switch) => case_for(module, switch, bits),
        None => module.successors(block).nth(usize::from(bits == 0)),
    };
    Some((target?, bits))
}

struct Plan {
    test: ExitTest,
    /// The trips of the first loop.
    trips: usize,
    branches: Vec<Branch>,
    /// What each phi of the header is after them, where that is known.
    values: Vec<Option<Value>>,
}

impl Plan {
    fn of(module: &Module, flow: &Flow, shape: &LoopShape, threshold: usize) -> Option<Plan> {
        let (exit, test) = shape.only_test(module, flow)?;
        let counter = flow.trip_counter(module);
        let first_trip = counter.first_trip(shape.id);
        let is_decided =
            |&block: &Block| block != flow.cfg.block(exit.from) && choice_on(counter, block, &first_trip).is_some();
        let blocks: Vec<Block> = shape.blocks.iter().copied().filter(is_decided).take(MAX_BRANCHES).collect();
        if blocks.is_empty() {
            return None;
        }
        let TripCount::Exact(count) = counter.trip_count(shape.id, exit, MAX_TRIPS) else { return None };
        let all_trips = || std::iter::successors(Some(first_trip.clone()), |trip| Some(counter.next_trip(trip)));
        // What comes before the test runs once more.
        let runs = |block| {
            let follows_test = flow.cfg.node(module, block).is_some_and(|it| flow.dominators.dominates(exit.from, it));
            count + usize::from(!follows_test)
        };
        let follow = |block| Branch::follow(counter, block, all_trips().take(runs(block)));
        let branches: Vec<Branch> = blocks.into_iter().filter_map(follow).collect();

        let size = shape.size(module);
        let splits = branches.iter().filter_map(|branch| {
            let (trips, _) = branch.changes.filter(|(first, last)| first == last)?;
            Some((trips.min(runs(branch.block) - trips), trips))
        });
        let (_, trips) = splits.min().filter(|&(peeled, _)| peeled * size <= threshold)?;
        let trip = all_trips().nth(trips)?;
        let values = module.phis(shape.header()).map(|phi| counter.value_of(phi, &trip)).collect();
        Some(Plan { test, trips, branches, values })
    }

    fn apply(self, editor: &mut Editor, mut shape: LoopShape) {
        shape.drop_promises(editor);
        let (first, copies) = shape.copy_in_front(editor);
        let copy_of = |inst: Inst| copies.get(&inst).copied().unwrap_or(inst);
        if let Some(test) = editor.last(first.blocks[self.test.index]) {
            editor.rewrite(test, Op::Branch, operands![copy_of(self.test.onward.0)]);
        }
        leave_after(editor, &first, self.trips);

        for (phi, value) in editor.phis(shape.header()).collect::<Insts>().into_iter().zip(self.values) {
            let (_, next) = shape.initial_and_next(editor, phi);
            let constant = value.zip(editor.type_of(phi)).and_then(|(value, ty)| editor.constant_of(ty, &value));
            editor.set_operands(phi, operands![constant.unwrap_or(copy_of(next)), first.merge, next, shape.latch]);
        }
        for Branch { block, first, last, changes } in self.branches {
            if changes.is_none_or(|(earliest, _)| earliest >= self.trips) {
                decide_branch(editor, Block(copy_of(block.0)), first.1);
            }
            if changes.is_none_or(|(_, latest)| latest <= self.trips) {
                decide_branch(editor, block, last.1);
            }
        }
    }
}

/// Makes a loop that has no exit end after so many trips.
fn leave_after(editor: &mut Editor, shape: &LoopShape, trips: usize) {
    let header = shape.header();
    let Some(preheader) = editor.predecessors(header).find(|&from| from != shape.latch) else { return };
    let Some(back_edge) = editor.last(shape.latch) else { return };
    let [zero, one, limit] = [0, 1, trips as u32].map(|number| editor.u32_constant(number));
    let uint = editor.int_type(32, false);
    let done = editor.at(Position::Start(header)).phi(uint, []);
    let mut end = editor.at(editor.end_of_code(shape.latch));
    let next = end.binary(Op::IAdd, done, one);
    let goes_on = end.compare(Op::ULessThan, next, limit);
    editor.set_operands(done, operands![zero, preheader, next, shape.latch]);
    editor.rewrite(back_edge, Op::BranchConditional, operands![goes_on, header, shape.merge]);
}
