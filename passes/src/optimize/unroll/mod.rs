//! Unrolls loops in full. This file picks the loops.

mod copy;
mod shape;

use spv_opt_ir::analysis::pointers::root_of;
use spv_opt_ir::analysis::{TripCount, TripCounter};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Editor, Func, Inst, Module};

use self::shape::LoopShape;
use crate::util::prune::prune;
use crate::util::repair::{has_opaque_types, localize_opaque_values};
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

/// The instructions that one loop may become, and that a run may add besides `GROWTH` times the module's.
const MAX_UNROLLED: usize = 50_000;
const GROWTH: usize = 4;
/// The instructions that `-O` makes of a loop with a hint, of one that indexes a local, and of any other.
const MAX_HINTED: usize = 1024;
const MAX_INDEXING: usize = 256;
const MAX_SMALL: usize = 12;
/// The work that `-Os` repeats, which is about what the loop itself takes.
const MAX_FOR_SIZE: usize = 6;
/// The instructions that only count: a step, a comparison and a branch.
const COUNTING: usize = 3;
const MAX_NESTING: usize = 8;

fn unroll(editor: &mut Editor, cx: &mut Context, policy: Policy) -> Result<(), Refusal> {
    let mut budget = MAX_UNROLLED + GROWTH * editor.handle_bound();
    for function in cx.edited_functions(editor) {
        if editor.cfg(function).loop_starts().next().is_none() {
            continue;
        }
        // A block that nothing reaches is in no loop, but may branch into one.
        prune(editor, function);
        for _ in 0..MAX_NESTING {
            let loops = choose(editor, function, policy, &mut budget);
            if loops.is_empty() {
                break;
            }
            for (shape, trips) in loops {
                shape.unroll(editor, trips);
            }
            prune(editor, function);
            if has_opaque_types(editor) {
                localize_opaque_values(editor, function);
            }
        }
    }
    Ok(())
}

/// The outermost loops to unroll, each with its trip count.
fn choose(editor: &Editor, function: Func, policy: Policy, budget: &mut usize) -> Vec<(LoopShape, usize)> {
    let info = editor.info();
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let constructs = editor.constructs(function);
    let loops = editor.loops(function);
    let counter = TripCounter { module: editor, info: &info, cfg: &cfg, dominators: &dominators, loops: &loops };

    let mut chosen = Vec::new();
    let mut rest = if info.is_shader { constructs.order() } else { loops.order() };
    while let Some(&header) = rest.first() {
        let shape = loops.headed_by(header).and_then(|id| match info.is_shader {
            true => LoopShape::of_construct(&cfg, &constructs, &loops, id),
            false => LoopShape::in_kernel(editor, &cfg, &constructs, &loops, id),
        });
        let found = shape.and_then(|shape| Some((count_trips(counter, &shape, policy, budget)?, shape)));
        // A loop that follows another at once waits for the next round.
        let skipped = found.as_ref().map_or(1, |(_, shape)| shape.blocks.len() + 1);
        rest = rest.get(skipped..).unwrap_or_default();
        chosen.extend(found.map(|(trips, shape)| (shape, trips)));
    }
    chosen
}

/// The trip count of a loop, if the policy and the budget let it be unrolled.
fn count_trips(counter: TripCounter, shape: &LoopShape, policy: Policy, budget: &mut usize) -> Option<usize> {
    let module = counter.module;
    let control = module.loop_merge(shape.blocks[0]).map_or(LoopControl::None, |declared| declared.control);
    let is_hinted = control.contains(LoopControl::Unroll);
    if control.contains(LoopControl::DontUnroll) || policy == Policy::Hinted && !is_hinted {
        return None;
    }
    // Most loops have no constant bound, which shows before their size is taken.
    if counter.trip_count(shape.id, shape.exit, 0) == TripCount::Unknown {
        return None;
    }
    let size = shape.blocks.len() + shape.insts(module).count();
    let max_trips = max_trips(module, shape, policy, is_hinted, size).min(MAX_UNROLLED.min(*budget) / size);
    let TripCount::Exact(trips) = counter.trip_count(shape.id, shape.exit, max_trips) else { return None };
    if !shape.can_export_values(module) {
        return None;
    }
    *budget -= size * trips;
    Some(trips)
}

fn max_trips(module: &Module, shape: &LoopShape, policy: Policy, is_hinted: bool, size: usize) -> usize {
    let holds_resources = |local| module.pointee_of(local).is_some_and(|ty| !module.is_first_class(ty));
    let is_structure = |&inst: &Inst| matches!(module.op(inst), Op::Phi | Op::Branch | Op::LoopMerge);
    let work = || shape.insts(module).filter(|inst| !is_structure(inst)).count().saturating_sub(COUNTING).max(1);
    match policy {
        Policy::Size if shape.has_breaks || shape.has_continues => 1,
        Policy::Size => 1 + MAX_FOR_SIZE / work(),
        // A driver reads the hint too, and knows better whether so much code pays.
        Policy::Speed if is_hinted => (MAX_HINTED / size).max(2),
        _ if is_hinted => usize::MAX,
        Policy::Resources if indexed_locals(module, shape).any(holds_resources) => usize::MAX,
        Policy::Speed if indexed_locals(module, shape).next().is_some() => (MAX_INDEXING / size).max(1),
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
