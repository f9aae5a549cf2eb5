//! Induction variables and trip counts.
//!
//! Trips are counted by running a loop's test on constants. So any recurrence works, and signedness and wrap-around
//! come out right by themselves.

use smallvec::SmallVec;

use super::{Cfg, Dominators, Exit, LoopId, Loops, ModuleInfo, Value, evaluate_inst};
use crate::grammar::Op;
use crate::view::{BranchConditional, Phi};
use crate::{Block, Inst, Module};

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

impl InductionVariable {
    /// The constant that each trip adds, if the variable is such an integer.
    pub fn step(&self, module: &Module) -> Option<i64> {
        let signed = |constant| Some(module.constant_bits(constant).and(module.splat_value(constant))?.signed());
        let (left, right) = module.id_at(self.next, 0).zip(module.id_at(self.next, 1))?;
        match module.op(self.next) {
            Op::IAdd if left == self.phi => signed(right),
            Op::IAdd if right == self.phi => signed(left),
            Op::ISub if left == self.phi => signed(right)?.checked_neg(),
            _ => None,
        }
    }
}

/// How many times the test at one exit lets a loop go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripCount {
    /// So many times, unless the loop ends sooner at another exit.
    Exact(usize),
    /// No more often than this. Until then the test depends on other values too, as `i < n && i < 4` does.
    AtMost(usize),
    /// More often than was asked about, for all that is known.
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

/// One trip of a loop, told by the induction variables that are constant on it.
#[derive(Clone, Debug, Default)]
pub struct Trip(SmallVec<[(InductionVariable, Value); 2]>);

/// What is known of a condition on one trip.
#[derive(Clone, Copy, PartialEq)]
enum Truth {
    Known(bool),
    /// A part of it is known, which may decide it on another trip.
    Open,
    Unknown,
}

impl Truth {
    fn negated(self) -> Truth {
        if let Truth::Known(holds) = self { Truth::Known(!holds) } else { self }
    }

    fn at_least_open(self) -> Truth {
        if self == Truth::Unknown { Truth::Open } else { self }
    }

    fn and(self, other: Truth) -> Truth {
        if self == Truth::Known(false) || other == Truth::Known(false) {
            Truth::Known(false)
        } else {
            self.either(other)
        }
    }

    /// What is known of a value that is one of two.
    fn either(self, other: Truth) -> Truth {
        if self == other { self } else { Truth::Open }
    }
}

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
        let mut is_exact = true;
        let mut trip = self.first_trip(id);
        for count in 0..=max_trips {
            if count > 0 {
                trip = self.next_trip(&trip);
            }
            match self.truth_of(condition, &trip, &mut { MAX_INSTRUCTIONS }) {
                Truth::Known(holds) if holds != leaves_if => {}
                Truth::Known(_) if is_exact => return TripCount::Exact(count),
                Truth::Known(_) => return TripCount::AtMost(count),
                Truth::Open if !trip.0.is_empty() => is_exact = false,
                Truth::Open | Truth::Unknown => return TripCount::Unknown,
            }
        }
        TripCount::OverLimit
    }

    /// The trip on which a loop is entered.
    pub fn first_trip(&self, id: LoopId) -> Trip {
        let first = |variable: InductionVariable| Some((variable, self.value_of(variable.initial, &Trip::default())?));
        let variables = self.loops.induction_variables(self.module, self.cfg, id);
        Trip(variables.filter_map(first).take(MAX_VARIABLES).collect())
    }

    /// The trip after another, if the loop goes on.
    pub fn next_trip(&self, trip: &Trip) -> Trip {
        let mut next = Trip::default();
        for &(variable, _) in &trip.0 {
            if let Some(value) = self.value_of(variable.next, trip) {
                next.0.push((variable, value));
            }
        }
        next
    }

    /// The value that an instruction of the loop has on a trip, if constants and induction variables decide it.
    pub fn value_of(&self, inst: Inst, trip: &Trip) -> Option<Value> {
        self.value_within(inst, trip, &mut { MAX_INSTRUCTIONS })
    }

    /// Unlike a value, a condition may be known although some of its operands are not.
    fn truth_of(&self, condition: Inst, trip: &Trip, fuel: &mut u32) -> Truth {
        let module = self.module;
        let Some(rest) = fuel.checked_sub(1) else { return Truth::Unknown };
        *fuel = rest;
        let mut operand =
            |index| module.id_at(condition, index).map_or(Truth::Unknown, |it| self.truth_of(it, trip, fuel));
        match module.op(condition) {
            Op::LogicalNot => operand(0).negated(),
            Op::LogicalAnd => operand(0).and(operand(1)),
            Op::LogicalOr => operand(0).negated().and(operand(1).negated()).negated(),
            Op::Select => match operand(0) {
                Truth::Known(holds) => operand(if holds { 1 } else { 2 }).at_least_open(),
                _ => operand(1).either(operand(2)),
            },
            Op::Phi if !self.is_in_header(condition) => self.truth_of_phi(condition, trip, fuel),
            _ => self.value_of(condition, trip).map_or(Truth::Unknown, |value| Truth::Known(value[0].bits() != 0)),
        }
    }

    /// Front ends join the sides of `&&` and `||` with a phi.
    fn truth_of_phi(&self, phi: Inst, trip: &Trip, fuel: &mut u32) -> Truth {
        let module = self.module;
        let Some(block) = module.block_of(phi) else { return Truth::Unknown };
        let truths = module.view(phi).into_iter().flat_map(Phi::incoming).filter_map(|(value, from)| {
            let Some((condition, holds)) = self.guard_of(from, block) else {
                return Some(self.truth_of(value, trip, fuel));
            };
            match self.truth_of(condition, trip, fuel) {
                Truth::Known(known) if known != holds => None,
                _ if value == condition => Some(Truth::Known(holds)),
                _ => Some(self.truth_of(value, trip, fuel)),
            }
        });
        truths.reduce(Truth::either).map_or(Truth::Unknown, Truth::at_least_open)
    }

    /// A condition, and the value that it has whenever an edge is taken.
    fn guard_of(&self, from: Block, to: Block) -> Option<(Inst, bool)> {
        let module = self.module;
        let guard = |from, to| {
            let BranchConditional { condition, if_true, if_false, .. } = module.view(module.terminator(from)?)?;
            (if_true != if_false).then_some((condition, if_true == to))
        };
        guard(from, to).or_else(|| match self.cfg.predecessors(self.cfg.node(module, from)?) {
            &[earlier] => guard(self.cfg.block(earlier), from),
            _ => None,
        })
    }

    /// A phi in a cycle names values of an earlier trip.
    fn is_in_header(&self, phi: Inst) -> bool {
        let node = self.module.block_of(phi).and_then(|block| self.cfg.node(self.module, block));
        !self.loops.is_reducible() || node.is_none_or(|node| self.loops.headed_by(node).is_some())
    }

    fn value_within(&self, inst: Inst, trip: &Trip, fuel: &mut u32) -> Option<Value> {
        let module = self.module;
        *fuel = fuel.checked_sub(1)?;
        if module.block_of(inst).is_none() {
            return module.constant_value(inst);
        }
        if module.op(inst) == Op::Phi {
            return trip.0.iter().find(|(variable, _)| variable.phi == inst).map(|(_, value)| Value::from_slice(value));
        }
        evaluate_inst(module, inst, self.info.fast_math(module, inst), |operand| self.value_within(operand, trip, fuel))
    }
}
