//! The known bits of a value at one place in a function. They draw on the branches that lead there, and on the way that
//! loops move their counters.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::known_bits::{Query, is_plain};
use super::{Cfg, Comparison, Direction, Dominators, KnownBits, LoopId, Loops, Node, NodeMap, Order, Outcome};
use crate::grammar::{Decoration, Op};
use crate::view::{BranchConditional, Phi};
use crate::{Block, Inst, Module};

/// How many of the latest facts a query looks through.
const MAX_FACTS: usize = 16;
/// How deep a condition is taken apart.
const MAX_NESTING: u32 = 3;
/// How many counters may wait for each other, and how many of a loop's phis may show that it ends.
const MAX_OPEN_COUNTERS: u32 = 4;
const MAX_PHIS: usize = 64;

/// The facts that hold at some place, told by the latest of them.
#[derive(Clone, Copy)]
pub(super) struct Scope(u32);

impl Scope {
    pub(super) const NONE: Scope = Scope(u32::MAX);
}

/// A comparison that is known to hold.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    left: Inst,
    pub comparison: Comparison,
    pub right: Inst,
    pub earlier: Scope,
    /// The `filter_bit` of each operand of this fact and of the earlier ones.
    filter: u64,
}

/// A phi that a loop steps on every trip.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub known: KnownBits,
    /// Whether it moves one way and never wraps.
    is_monotonic: bool,
}

fn filter_bit(value: Inst) -> u64 {
    1 << (value.index() % 64)
}

/// What is known in each block of one function. It is stale after any edit of the function.
pub struct Ranges {
    cfg: Rc<Cfg>,
    loops: Rc<Loops>,
    facts: Vec<Fact>,
    scopes: NodeMap<Scope>,
    /// For a block that ends in a conditional branch: the target if true, and the scopes of the two edges.
    branches: NodeMap<Option<(Block, [Scope; 2])>>,
    /// The phis of loop headers that have been asked about. One that is being looked at is None.
    counters: RefCell<FxHashMap<Inst, Option<Counter>>>,
    /// How many are being looked at.
    open_counters: Cell<u32>,
}

impl Ranges {
    /// Takes time in proportion to the blocks. Counters are looked at when a query meets them.
    pub fn new(module: &Module, cfg: Rc<Cfg>, dominators: &Dominators, loops: Rc<Loops>) -> Ranges {
        let mut ranges = Ranges {
            facts: Vec::new(),
            scopes: NodeMap::new(&cfg, Scope::NONE),
            branches: NodeMap::new(&cfg, None),
            counters: RefCell::default(),
            open_counters: Cell::new(0),
            loops,
            cfg: cfg.clone(),
        };
        for &node in dominators.preorder() {
            ranges.scopes[node] = match *cfg.predecessors(node) {
                [from] => ranges.leaving(from, cfg.block(node)),
                _ => dominators.idom(node).map_or(Scope::NONE, |above| ranges.scopes[above]),
            };
            ranges.learn_branch(module, node);
        }
        ranges
    }

    /// What is known of a value in a block that its definition dominates.
    pub fn known_bits(&self, module: &Module, value: Inst, at: Node) -> Option<KnownBits> {
        Query::new(module, Some(self)).value(value, self.scopes[at])
    }

    /// What an instruction of a block comes to, if something is known of each of its operands.
    pub fn outcome(&self, module: &Module, inst: Inst, at: Node) -> Option<Outcome> {
        let implied = self.implied(module, inst, at).map(|holds| Outcome::Constant(holds.into()));
        // The first test of a loop's variable is what ends the loop.
        let is_untested = |value| self.loop_of(module, value).is_some() && !self.may_know(value, self.scopes[at]);
        if Comparison::of(module.op(inst)).is_some() && module.ids(inst).any(is_untested) {
            return None;
        }
        let known = |operand| self.known_bits(module, operand, at).filter(|known| !known.is_unknown());
        implied.or_else(|| Outcome::of_inst(module, inst, known))
    }

    /// Whether a loop has a counter that moves one way on every trip and never wraps, so that the loop has to end.
    pub fn is_finite(&self, module: &Module, id: LoopId) -> bool {
        let mut phis = module.phis(self.cfg.block(self.loops[id].header)).take(MAX_PHIS);
        phis.any(|phi| self.counter(module, phi).is_some_and(|counter| counter.is_monotonic))
    }

    /// The result of a comparison, if a branch has compared the same two values.
    fn implied(&self, module: &Module, inst: Inst, at: Node) -> Option<bool> {
        let comparison = Comparison::of(module.op(inst))?;
        let left = module.id_at(inst, 0).filter(|&left| self.may_know(left, self.scopes[at]))?;
        let right = module.id_at(inst, 1)?;
        let mut facts = self.facts_about(left, self.scopes[at]).filter(|fact| fact.right == right);
        facts.find_map(|fact| comparison.given(fact.comparison))
    }

    pub(super) fn counter(&self, module: &Module, phi: Inst) -> Option<Counter> {
        let id = self.loop_of(module, phi)?;
        let open = self.open_counters.get();
        match self.counters.borrow_mut().entry(phi) {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(_) if open == MAX_OPEN_COUNTERS => return None,
            Entry::Vacant(entry) => _ = entry.insert(None),
        }
        self.open_counters.set(open + 1);
        let counter = self.find_counter(module, id, phi);
        self.open_counters.set(open);
        self.counters.borrow_mut().insert(phi, counter);
        counter
    }

    /// The loop whose header has this phi.
    fn loop_of(&self, module: &Module, phi: Inst) -> Option<LoopId> {
        if module.op(phi) != Op::Phi {
            return None;
        }
        self.loops.headed_by(self.cfg.node(module, module.block_of(phi)?)?)
    }

    pub(super) fn may_know(&self, value: Inst, scope: Scope) -> bool {
        self.latest(scope).is_some_and(|fact| fact.filter & filter_bit(value) != 0)
    }

    /// Each has the value on its left.
    pub(super) fn facts_about(&self, value: Inst, scope: Scope) -> impl Iterator<Item = Fact> {
        let facts = std::iter::successors(self.latest(scope), |fact| self.latest(fact.earlier));
        facts.take(MAX_FACTS).filter_map(move |&fact| {
            if fact.right == value {
                Some(Fact { left: value, comparison: fact.comparison.swapped(), right: fact.left, ..fact })
            } else {
                (fact.left == value).then_some(fact)
            }
        })
    }

    pub(super) fn on_edge(&self, module: &Module, from: Block, to: Block) -> Scope {
        self.cfg.node(module, from).map_or(Scope::NONE, |from| self.leaving(from, to))
    }

    fn leaving(&self, from: Node, to: Block) -> Scope {
        self.branches[from].map_or(self.scopes[from], |(if_true, edges)| edges[usize::from(to != if_true)])
    }

    fn latest(&self, scope: Scope) -> Option<&Fact> {
        self.facts.get(scope.0 as usize)
    }

    fn learn_branch(&mut self, module: &Module, node: Node) {
        let branch = module.terminator(self.cfg.block(node)).and_then(|branch| module.view(branch));
        if let Some(BranchConditional { condition, if_true, if_false, .. }) = branch
            && if_true != if_false
        {
            let scope = self.scopes[node];
            let edges = [true, false].map(|holds| self.assume(module, condition, holds, scope, MAX_NESTING));
            self.branches[node] = Some((if_true, edges));
        }
    }

    /// Adds the facts that follow from the value of a condition.
    fn assume(&mut self, module: &Module, condition: Inst, holds: bool, scope: Scope, depth: u32) -> Scope {
        use crate::Operand::Id;
        match (module.op(condition), module.operands(condition), holds) {
            (Op::LogicalNot, &[Id(opposite)], _) if depth > 0 => {
                self.assume(module, opposite, !holds, scope, depth - 1)
            }
            (Op::LogicalAnd, &[Id(a), Id(b)], true) | (Op::LogicalOr, &[Id(a), Id(b)], false) if depth > 0 => {
                let scope = self.assume(module, a, holds, scope, depth - 1);
                self.assume(module, b, holds, scope, depth - 1)
            }
            (op, &[Id(left), Id(right)], _) if let Some(comparison) = Comparison::of(op) => {
                let is_vague =
                    |it| module.op(it) == Op::Undef || module.has_decoration(it, Decoration::RelaxedPrecision);
                if is_vague(condition) || is_vague(left) || is_vague(right) {
                    return scope;
                }
                let comparison = if holds { comparison } else { comparison.negated() };
                let filter = self.latest(scope).map_or(0, |fact| fact.filter) | filter_bit(left) | filter_bit(right);
                self.facts.push(Fact { left, comparison, right, earlier: scope, filter });
                Scope(self.facts.len() as u32 - 1)
            }
            _ => scope,
        }
    }

    /// A variable that moves one way on every trip never gets behind its first value.
    fn find_counter(&self, module: &Module, id: LoopId, phi: Inst) -> Option<Counter> {
        let (preheader, latch) = self.loops[id].preheader.zip(self.loops[id].latch())?;
        let view: Phi = module.view(phi)?;
        let initial = view.value_from(self.cfg.block(preheader))?;
        let next = view.value_from(self.cfg.block(latch))?;
        let op = Some(module.op(next)).filter(|op| matches!(*op, Op::IAdd | Op::ISub | Op::ShiftRightLogical))?;
        let step = match (module.id_at(next, 0)?, module.id_at(next, 1)?) {
            (counter, step) if counter == phi => step,
            (step, counter) if counter == phi && op == Op::IAdd => step,
            _ => return None,
        };
        let header = self.cfg.block(self.loops[id].header);
        let entering = self.leaving(preheader, header);
        let repeating = self.leaving(latch, header);
        // Only a test of the variable can keep it from wrapping.
        let is_tested = self.may_know(phi, repeating) || self.may_know(next, repeating);
        if !is_tested || !is_plain(module, phi) || !is_plain(module, next) {
            return None;
        }

        let query = || Query::new(module, Some(self));
        let mut known = query().value(phi, Scope::NONE)?;
        let first = query().value(initial, entering)?;
        let step = query().value(step, repeating)?;
        let going_on = query().refined(phi, known, repeating);
        let mut is_monotonic = false;
        for order in Order::ALL {
            known = match going_on.direction(op, step, order) {
                Some(Direction::Up) => known.within(order, first.bounds(order).min, u64::MAX),
                Some(Direction::Down) => known.within(order, 0, first.bounds(order).max),
                None => continue,
            };
            is_monotonic = true;
        }
        Some(Counter { known: known.normalized(), is_monotonic })
    }
}
