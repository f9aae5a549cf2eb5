//! Puts a copy of a loop's body for each trip in its place.
//!
//! Breaks become breaks from a switch around all trips. If one lies in a switch itself, they become continues of a loop
//! that runs once, since translators take no break from two constructs at a time.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::{Exit, TripCount};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::BranchConditional;
use spv_opt_ir::{Block, Editor, Inst, Module, Position};

use super::LoopShape;
use super::jumps::Jumps;
use super::shape::ExitTest;
use super::trips::{Outcome, Trips, fold_on_trip};
use crate::util::branches::{open_loop, open_switch};
use crate::util::flow::Flow;
use crate::util::values::Insts;

/// The test that bounds the trips of a loop.
#[derive(Clone, Copy)]
pub(super) struct CountedTest {
    pub block: Block,
    /// The value of its condition that ends the loop.
    pub leaves_if: bool,
    /// None if it leaves by way of other blocks.
    pub plain: Option<ExitTest>,
}

/// How to unroll one loop in full.
pub(crate) struct Unrolling {
    /// How often the loop takes its back edge at most.
    pub trips: usize,
    test: CountedTest,
    /// Whether the test is sure to let those trips go on.
    is_exact: bool,
    /// Whether the copies will have more than one way out.
    has_breaks: bool,
    jumps: Jumps,
}

impl Unrolling {
    /// None unless some exit ends the loop within `max_trips`. It heeds no hint, and has no budget but that.
    pub(crate) fn plan(module: &Module, flow: &Flow, shape: &LoopShape, max_trips: usize) -> Option<Unrolling> {
        let counter = flow.trip_counter(module);
        let counted = flow.loops.exits(&flow.cfg, shape.id).filter_map(|exit| {
            let (trips, is_exact) = match counter.trip_count(shape.id, exit, max_trips) {
                TripCount::Exact(trips) => (trips, true),
                TripCount::AtMost(trips) => (trips, false),
                TripCount::OverLimit | TripCount::Unknown => return None,
            };
            Some((trips, is_exact, exit))
        });
        let (trips, is_exact, exit) = counted.min_by_key(|&(trips, is_exact, _)| (trips, !is_exact))?;
        let test = CountedTest::at(module, flow, shape, exit)?;
        if test.plain.is_none() && shape.is_in_continue_construct(flow) {
            return None;
        }
        let has_breaks = !is_exact || test.plain.is_none() || shape.breaks(module, flow).count() > 1;
        // A loop that runs once may be as far as it can be unrolled.
        let jumps = Jumps::of(module, flow, shape).filter(|jumps| trips > 0 || !jumps.continues_from_switch)?;
        (!has_breaks || shape.can_export_values(module)).then_some(Unrolling {
            trips,
            test,
            is_exact,
            has_breaks,
            jumps,
        })
    }

    /// Whether some exit may bound the trips. That shows at once, and rules out most loops.
    pub(crate) fn may_be_possible(module: &Module, flow: &Flow, shape: &LoopShape) -> bool {
        let counter = flow.trip_counter(module);
        flow.loops.exits(&flow.cfg, shape.id).any(|exit| counter.trip_count(shape.id, exit, 0) != TripCount::Unknown)
    }

    /// Whether the copies need a switch for their breaks or continues.
    pub(crate) fn leaves_switches(&self) -> bool {
        self.has_breaks || self.jumps.continues_from.is_some()
    }

    /// Whether the copies need a loop that runs once.
    pub(crate) fn leaves_loop(&self) -> bool {
        self.breaks_need_loop() || self.jumps.continues_from_switch
    }

    fn breaks_need_loop(&self) -> bool {
        self.has_breaks && self.jumps.breaks_from_switch
    }

    /// Unrolls the loop. The function then needs [`tidy_up`](super::tidy_up).
    pub(crate) fn apply(self, editor: &mut Editor, mut shape: LoopShape) {
        if self.breaks_need_loop() {
            shape.add_exit_block(editor);
        } else {
            shape.dedicate_exit(editor);
        }
        if self.has_breaks {
            shape.export_through_phis(editor);
        }
        let start = editor.add_block(Position::Before(shape.header().0));
        let last_copies = match self.test.plain {
            Some(test) if !self.leaves_switches() && is_straight(editor, &shape) => {
                self.copy_straight(editor, &shape, test, start)
            }
            _ => self.copy_trips(editor, &shape, start),
        };
        if self.breaks_need_loop() {
            open_loop(editor, start, shape.merge);
        } else if self.has_breaks && shape.is_structured {
            open_switch(editor, start, shape.merge);
        }
        if !self.has_breaks {
            for (value, at) in shape.later_uses(editor) {
                editor.set_use(at, last_copies.get(&value).copied().unwrap_or(value));
            }
        }
        shape.give_way(editor, start);
    }

    /// Returns the copies of the last trip.
    fn copy_trips(&self, editor: &mut Editor, shape: &LoopShape, start: Block) -> FxHashMap<Inst, Inst> {
        let initial = editor.phis(shape.header()).map(|phi| shape.initial_and_next(editor, phi).0).collect();
        let mut trips = Trips::new(editor, shape, self.jumps, start, initial);
        for _ in 0..self.trips {
            trips.append(editor, self.is_exact.then_some((self.test, Outcome::GoesOn)));
        }
        trips.append(editor, Some((self.test, Outcome::Leaves)));
        if let Some(never) = trips.end() {
            editor.at(Position::End(never)).unreachable();
        }
        trips.finish(editor)
    }

    /// Puts all trips into one block, which spares the later passes the joining of four for each.
    fn copy_straight(
        &self,
        editor: &mut Editor,
        shape: &LoopShape,
        test: ExitTest,
        start: Block,
    ) -> FxHashMap<Inst, Inst> {
        let phis: Insts = editor.phis(shape.header()).collect();
        let (mut values, next_values): (Insts, Insts) =
            phis.iter().map(|&phi| shape.initial_and_next(editor, phi)).unzip();
        let is_work =
            |&inst: &Inst| !matches!(editor.op(inst), Op::Phi | Op::LoopMerge) && !editor.op(inst).is_branch();
        let work =
            |blocks: &[Block]| blocks.iter().flat_map(|&block| editor.insts(block)).filter(is_work).collect::<Vec<_>>();
        let whole_trip = work(&shape.blocks);
        let last_trip = work(&shape.blocks[..=test.index]);
        let mut copies = FxHashMap::default();
        copies.reserve(phis.len() + whole_trip.len());
        for trip in 0..=self.trips {
            copies.extend(phis.iter().copied().zip(values));
            for &inst in if trip == self.trips { &last_trip } else { &whole_trip } {
                if !fold_on_trip(editor, inst, &mut copies) {
                    let copy = editor.copy(inst, Position::End(start), |id| copies.get(&id).copied().unwrap_or(id));
                    copies.insert(inst, copy);
                }
            }
            values = next_values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
        }
        editor.branch(start, shape.merge);
        editor.rename_in_phis(shape.blocks[test.index], start);
        copies
    }
}

impl CountedTest {
    pub(super) fn at(module: &Module, flow: &Flow, shape: &LoopShape, exit: Exit) -> Option<CountedTest> {
        let block = flow.cfg.block(exit.from);
        let BranchConditional { if_true, .. } = module.view(module.terminator(block)?)?;
        Some(CountedTest {
            block,
            leaves_if: if_true == flow.cfg.block(exit.to),
            plain: shape.test_at(module, flow, exit),
        })
    }
}

/// Whether every trip runs all blocks in order, with no branch but the test.
fn is_straight(module: &Module, shape: &LoopShape) -> bool {
    let header = shape.header();
    let mut steps = shape.blocks.iter().zip(shape.blocks[1..].iter().chain([&header]));
    steps.all(|(&block, &next)| {
        let mut onward = module.successors(block).filter(|&it| it != shape.merge);
        onward.next() == Some(next)
            && onward.next().is_none()
            && (block == header || module.merge_inst(block).is_none() && module.phis(block).next().is_none())
    })
}
