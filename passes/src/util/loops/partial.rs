//! Puts several trips of a loop into one.
//!
//! Each copy keeps its breaks, so no loop is needed for the remainder. With a known count, the counted test stays only
//! in the copy that will leave.

use spv_opt_ir::analysis::TripCount;
use spv_opt_ir::grammar::LoopControl;
use spv_opt_ir::{Editor, Module, Position, operands};

use super::LoopShape;
use super::jumps::Jumps;
use super::trips::{Outcome, Trips};
use super::unroll::CountedTest;
use crate::util::flow::Flow;
use crate::util::values::Insts;

/// A loop with more trips keeps every test.
const MAX_COUNTED_TRIPS: usize = 1 << 14;

/// How to unroll one loop construct by a factor.
pub(crate) struct PartialUnrolling {
    factor: usize,
    /// The counted test, and the copy in which it ends the loop.
    counted: Option<(CountedTest, usize)>,
    jumps: Jumps,
}

impl PartialUnrolling {
    pub(crate) fn plan(module: &Module, flow: &Flow, shape: &LoopShape, factor: usize) -> Option<PartialUnrolling> {
        let jumps = Jumps::of(module, flow, shape).filter(|jumps| !jumps.breaks_from_switch)?;
        let counted = flow.loops.exits(&flow.cfg, shape.id).find_map(|exit| {
            let TripCount::Exact(trips) = flow.trip_counter(module).trip_count(shape.id, exit, MAX_COUNTED_TRIPS)
            else {
                return None;
            };
            Some((CountedTest::at(module, flow, shape, exit)?, trips % factor))
        });
        (shape.is_structured && shape.can_export_values(module)).then_some(PartialUnrolling { factor, counted, jumps })
    }

    /// The new loop is marked `DontUnroll`, since it has been unrolled as far as was asked.
    pub(crate) fn apply(self, editor: &mut Editor, mut shape: LoopShape) {
        shape.dedicate_exit(editor);
        shape.export_through_phis(editor);
        let preheader = shape.add_preheader(editor);
        let header = editor.add_block(Position::Before(shape.header().0));
        let old_phis: Insts = editor.phis(shape.header()).collect();
        let phis: Insts = old_phis.iter().map(|&phi| editor.copy(phi, Position::End(header), |id| id)).collect();

        let mut trips = Trips::new(editor, &shape, self.jumps, header, phis.clone());
        for copy in 0..self.factor {
            let passed = self.counted.filter(|&(_, leaving)| leaving != copy);
            trips.append(editor, passed.map(|(test, _)| (test, Outcome::GoesOn)));
        }
        let latch = trips.end().expect("no trip is the last");
        for ((old, phi), &next) in old_phis.into_iter().zip(phis).zip(trips.values()) {
            let (initial, _) = shape.initial_and_next(editor, old);
            editor.set_operands(phi, operands![initial, preheader, next, latch]);
        }
        editor.branch(latch, header);
        let declaration = editor.at(editor.end_of_code(header)).loop_merge(shape.merge, latch);
        editor.set_operands(declaration, operands![shape.merge, latch, LoopControl::DontUnroll]);
        trips.finish(editor);
        shape.give_way(editor, header);
    }
}
