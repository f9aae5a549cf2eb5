//! Induction variables and trip counts.
//!
//! Trips are counted by running a loop's test on constants. So any recurrence works, and signedness and wrap-around
//! come out right by themselves.

use smallvec::SmallVec;

use super::{Cfg, Dominators, Exit, LoopId, Loops, ModuleInfo, Value, evaluate_inst};
use crate::grammar::Op;
use crate::view::{BranchConditional, Phi};
use crate::{Inst, Module};

/// A phi in the header of a loop that has one way in and one back edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InductionVariable {
    /// The phi.
    pub phi: Inst,
    /// Its value on the first trip.
    pub initial: Inst,
    /// Its value on each next trip, as the trip before computes it.
    pub next: Inst,
}

/// How many times the test at one exit lets a loop go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripCount {
    /// So many times, unless the loop ends sooner at another exit.
    Exact(usize),
    /// More often than was asked about.
    OverLimit,
    /// The test depends on more than constants, or some trips pass it by.
    Unknown,
}

/// How many induction variables are followed, and how many instructions each may take to compute.
const MAX_VARIABLES: usize = 32;
const MAX_INSTRUCTIONS: u32 = 64;

impl Loops {
    /// The phis of a loop's header. There are none unless the loop has a preheader and one latch.
    pub fn induction_variables(
        &self,
        module: &Module,
        cfg: &Cfg,
        id: LoopId,
    ) -> impl Iterator<Item = InductionVariable> {
        let edges = self[id].preheader.zip(self[id].latch());
        module.phis(cfg.block(self[id].header)).map_while(move |phi| {
            let (preheader, latch) = edges?;
            let view: Phi = module.view(phi)?;
            let initial = view.value_from(cfg.block(preheader))?;
            let next = view.value_from(cfg.block(latch))?;
            Some(InductionVariable { phi, initial, next })
        })
    }
}

/// Counts the trips of a function's loops.
#[derive(Clone, Copy)]
pub struct TripCounter<'a> {
    /// The module.
    pub module: &'a Module,
    /// Which float operations may be evaluated.
    pub info: &'a ModuleInfo,
    /// The function's graph.
    pub cfg: &'a Cfg,
    /// Its dominator tree.
    pub dominators: &'a Dominators,
    /// Its loops.
    pub loops: &'a Loops,
}

/// The induction variables that are constant on the current trip.
type Trip = SmallVec<[(InductionVariable, Value); 2]>;

impl TripCounter<'_> {
    /// Takes time in proportion to the count, or to `max_trips` if that is less.
    pub fn trip_count(&self, id: LoopId, exit: Exit, max_trips: usize) -> TripCount {
        let TripCounter { module, cfg, dominators, loops, .. } = *self;
        let branch = module.terminator(cfg.block(exit.from)).and_then(|branch| module.view(branch));
        let Some(BranchConditional { condition, if_true, .. }) = branch else { return TripCount::Unknown };
        let runs_once_a_trip = loops.innermost(exit.from) == Some(id)
            && loops[id].latches.iter().all(|&latch| dominators.dominates(exit.from, latch));
        if !runs_once_a_trip {
            return TripCount::Unknown;
        }

        let leaves_if = if_true == cfg.block(exit.to);
        let first = |variable: InductionVariable| Some((variable, self.value_of(variable.initial, &Trip::new())?));
        let mut trip: Trip = loops.induction_variables(module, cfg, id).filter_map(first).take(MAX_VARIABLES).collect();
        for count in 0..=max_trips {
            let Some(holds) = self.value_of(condition, &trip) else { return TripCount::Unknown };
            if (holds[0].bits() != 0) == leaves_if {
                return TripCount::Exact(count);
            }
            let next =
                |&(variable, _): &(InductionVariable, Value)| Some((variable, self.value_of(variable.next, &trip)?));
            trip = trip.iter().filter_map(next).collect();
        }
        TripCount::OverLimit
    }

    fn value_of(&self, inst: Inst, trip: &Trip) -> Option<Value> {
        self.value_within(inst, trip, &mut { MAX_INSTRUCTIONS })
    }

    fn value_within(&self, inst: Inst, trip: &Trip, fuel: &mut u32) -> Option<Value> {
        let module = self.module;
        *fuel = fuel.checked_sub(1)?;
        if module.block_of(inst).is_none() {
            return module.constant_value(inst);
        }
        if module.op(inst) == Op::Phi {
            return trip.iter().find(|(variable, _)| variable.phi == inst).map(|(_, value)| value.clone());
        }
        evaluate_inst(module, inst, self.info.fast_math(module, inst), |operand| self.value_within(operand, trip, fuel))
    }
}
