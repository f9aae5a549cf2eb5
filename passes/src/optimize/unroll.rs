//! Picks the loops to unroll in full.

use spv_opt_ir::analysis::pointers::root_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Editor, Inst, Module};

use crate::util::branches::condition_of;
use crate::util::flow::Flow;
use crate::util::loops::{Budget, LoopShape, Unrolling, transform_loops};
use crate::{Context, Pass, Refusal};

pub(crate) const UNROLL: Pass =
    Pass::built_in("unroll", "Unrolls loops that ask for it, and small ones", |editor, cx| {
        unroll(editor, cx, Policy::Speed)
    })
    .incremental();

pub(crate) const UNROLL_FOR_SIZE: Pass =
    Pass::built_in("unroll-for-size", "Unrolls loops that get no larger", |editor, cx| {
        unroll(editor, cx, Policy::Size)
    })
    .incremental();

pub(crate) const UNROLL_HINTED: Pass =
    Pass::built_in("unroll-hinted", "Unrolls only the loops that ask for it", |editor, cx| {
        unroll(editor, cx, Policy::Hinted)
    })
    .incremental();

pub(crate) const UNROLL_FOR_HANDLES: Pass =
    Pass::built_in("unroll-for-handles", "Unrolls hinted loops, and those that index local resources", |editor, cx| {
        unroll(editor, cx, Policy::Resources)
    })
    .incremental();

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Speed,
    Size,
    Hinted,
    Resources,
}

/// The instructions that `-O` makes of a loop that has a hint and indexes a local, of one that does either, and of any
/// other.
const MAX_HINTED_AND_INDEXING: usize = 1024;
const MAX_HINTED_OR_INDEXING: usize = 256;
const MAX_SMALL: usize = 12;
/// The work that `-Os` repeats, which is about what the loop itself takes.
const MAX_FOR_SIZE: usize = 6;
/// The instructions that only count: a step, a comparison and a branch.
const COUNTING: usize = 3;
const MAX_NESTING: usize = 8;

fn unroll(editor: &mut Editor, cx: &mut Context, policy: Policy) -> Result<(), Refusal> {
    let mut budget = Budget::for_module(editor);
    for function in cx.edited_functions(editor) {
        let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| choose(editor, flow, shape, policy, &mut budget);
        transform_loops(editor, function, MAX_NESTING, plan, |editor, shape, plan| plan.apply(editor, shape));
    }
    Ok(())
}

/// How to unroll a loop, if the policy and the budget let it be unrolled.
fn choose(module: &Module, flow: &Flow, shape: &LoopShape, policy: Policy, budget: &mut Budget) -> Option<Unrolling> {
    let control = shape.control(module);
    let is_hinted = control.contains(LoopControl::Unroll);
    let is_barred = control.contains(LoopControl::DontUnroll) || policy == Policy::Hinted && !is_hinted;
    if is_barred || !Unrolling::may_be_possible(module, flow, shape) {
        return None;
    }
    let size = shape.size(module);
    let is_left_to_driver = policy == Policy::Speed && branches_on_specialization(module, shape);
    let max_trips = if is_left_to_driver { 1 } else { max_trips(module, shape, policy, is_hinted, size) };
    let max_trips = max_trips.min(budget.copies_of(size));
    let plan = Unrolling::plan(module, flow, shape, max_trips)?;
    let pays = match policy {
        Policy::Size => !plan.leaves_loop() && (plan.trips <= 1 || !plan.leaves_switches()),
        Policy::Speed => !plan.leaves_loop() || is_hinted,
        Policy::Hinted | Policy::Resources => true,
    };
    if !pays {
        return None;
    }
    budget.spend(size, plan.trips)?;
    Some(plan)
}

fn max_trips(module: &Module, shape: &LoopShape, policy: Policy, is_hinted: bool, size: usize) -> usize {
    let holds_resources = |local| module.pointee_of(local).is_some_and(|ty| !module.is_first_class(ty));
    let is_structure = |&inst: &Inst| matches!(module.op(inst), Op::Phi | Op::Branch | Op::LoopMerge);
    let work = || shape.insts(module).filter(|inst| !is_structure(inst)).count().saturating_sub(COUNTING).max(1);
    let indexes_local = || indexed_locals(module, shape).next().is_some();
    match policy {
        Policy::Size => 1 + MAX_FOR_SIZE / work(),
        Policy::Speed if is_hinted && indexes_local() => (MAX_HINTED_AND_INDEXING / size).max(2),
        // A driver reads the hint too, and knows better whether so much code pays.
        Policy::Speed if is_hinted => (MAX_HINTED_OR_INDEXING / size).max(2),
        _ if is_hinted => usize::MAX,
        Policy::Resources if indexed_locals(module, shape).any(holds_resources) => usize::MAX,
        Policy::Speed if indexes_local() => (MAX_HINTED_OR_INDEXING / size).max(1),
        Policy::Speed => 1 + MAX_SMALL / work(),
        Policy::Hinted | Policy::Resources => 0,
    }
}

/// The local variables that a loop indexes at run time. Unrolling may let them become values.
fn indexed_locals(module: &Module, shape: &LoopShape) -> impl Iterator<Item = Inst> {
    let is_dynamic = |chain: AccessChain| chain.indices.iter().any(|index| module.block_of(index).is_some());
    let chains = shape.insts(module).filter(move |&inst| module.view(inst).is_some_and(is_dynamic));
    chains.map(|chain| root_of(module, chain)).filter(|&root| module.block_of(root).is_some())
}

/// Whether a branch or an inner loop depends on an open specialization constant. The driver folds that first and unrolls
/// what is left, which is much less work than folding each copy.
fn branches_on_specialization(module: &Module, shape: &LoopShape) -> bool {
    let mut conditions = shape.blocks.iter().filter_map(|&block| condition_of(module, module.last(block)?));
    conditions.any(|condition| depends_on_specialization(module, condition, MAX_TRACED))
}

/// How many instructions may stand between a branch and such a constant.
const MAX_TRACED: u32 = 2;

fn depends_on_specialization(module: &Module, value: Inst, steps: u32) -> bool {
    let is_computed = steps > 0 && module.block_of(value).is_some() && module.op(value) != Op::Load;
    module.op(value).is_spec_constant()
        || is_computed && module.ids(value).take(3).any(|operand| depends_on_specialization(module, operand, steps - 1))
}
