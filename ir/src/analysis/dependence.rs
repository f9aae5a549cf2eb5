//! A dependence test: on which trips two accesses of one loop, or of two that run alike, may touch the same memory.
//!
//! Each index is written as `stride * trip + offset + invariants`, and two accesses are compared index by index, by the
//! distance, GCD and bounds tests. Any other index tells nothing. Indices wrap, so one is trusted only if it cannot:
//! because the loop is short, or because it is used on every trip and has to stay in range.

use smallvec::SmallVec;

use super::pointers::{Alias, PointerPath, alias, has_pointer_arithmetic, holds_descriptors, is_read_only, root_of};
use super::{Effects, Exit, InductionVariable, LoopId, MemoryEffect, Node, TripCount, TripCounter};
use crate::grammar::{Decoration, Op};
use crate::view::BranchConditional;
use crate::{Inst, TypeKind};

/// Within these, an index stays far below 2³¹.
const MAX_TRIPS: usize = 1 << 12;
const MAX_STRIDE: i64 = 1 << 16;
const MAX_OFFSET: i64 = 1 << 24;
/// How many instructions are followed for one index or one comparison.
const MAX_INSTRUCTIONS: u32 = 64;

/// When two accesses, of which one writes, touch the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// Never.
    None,
    /// Only where the trip of the second is that of the first plus this.
    Distance(i64),
    /// On any trips, for all that is known.
    Unknown,
}

/// An ordinary load or store, with its indices as functions of the trip.
#[derive(Clone, Debug)]
pub struct Reference {
    pointer: Inst,
    writes: bool,
    path: PointerPath,
    subscripts: SmallVec<[Option<Affine>; 2]>,
    /// The last trip on which it may run.
    last_trip: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Affine {
    stride: i64,
    offset: i64,
    /// Invariant values with their factors, sorted.
    terms: SmallVec<[(Inst, i64); 2]>,
}

impl Affine {
    fn constant(offset: i64) -> Affine {
        Affine { offset, ..Affine::default() }
    }

    fn as_constant(&self) -> Option<i64> {
        (self.stride == 0 && self.terms.is_empty()).then_some(self.offset)
    }

    /// `self + factor * other`, unless some number gets large.
    fn plus(mut self, factor: i64, other: &Affine) -> Option<Affine> {
        let sum = |ours: i64, theirs: i64, most: i64| {
            ours.checked_add(theirs.checked_mul(factor)?).filter(|sum| (-most..=most).contains(sum))
        };
        self.stride = sum(self.stride, other.stride, MAX_STRIDE)?;
        self.offset = sum(self.offset, other.offset, MAX_OFFSET)?;
        for &(value, theirs) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = sum(self.terms[at].1, theirs, MAX_OFFSET)?,
                Err(at) => self.terms.insert(at, (value, sum(0, theirs, MAX_OFFSET)?)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        Some(self)
    }
}

/// Compares the accesses of two loops, or of one that is given twice, and those of the code between them.
pub struct Dependences<'a> {
    counter: TripCounter<'a>,
    /// Each loop, and the exit that ends it within so many trips.
    loops: [(LoopId, Option<(Exit, usize)>); 2],
    /// One of each set of equal invariants.
    invariants: Vec<Inst>,
}

impl<'a> Dependences<'a> {
    /// Neither loop may lie within the other.
    pub fn new(counter: TripCounter<'a>, first: LoopId, second: LoopId) -> Dependences<'a> {
        let bound = |id| {
            counter.loops.exits(counter.cfg, id).find_map(|exit| match counter.trip_count(id, exit, MAX_TRIPS) {
                TripCount::Exact(trips) | TripCount::AtMost(trips) => Some((exit, trips)),
                TripCount::OverLimit | TripCount::Unknown => None,
            })
        };
        let of_first = bound(first);
        let of_second = if second == first { of_first } else { bound(second) };
        Dependences { counter, loops: [(first, of_first), (second, of_second)], invariants: Vec::new() }
    }

    /// None for anything but an ordinary load or store.
    pub fn reference(&mut self, access: Inst) -> Option<Reference> {
        let TripCounter { module, info, dominators, loops, .. } = self.counter;
        let (pointer, writes) = match info.memory_effect(module, access) {
            MemoryEffect::Load(pointer) => (pointer, false),
            MemoryEffect::Store(pointer) => (pointer, true),
            MemoryEffect::None | MemoryEffect::Clobber(_) => return None,
        };
        let node = self.node_of(access)?;
        let own = self.loops.into_iter().find(|&(id, _)| loops.contains(id, node));
        let last_trip = own.and_then(|(_, bound)| bound).map(|(exit, trips)| {
            let follows_test = node != exit.from && dominators.dominates(exit.from, node);
            trips as i64 - i64::from(follows_test)
        });
        let id = own.map(|(id, _)| id);
        let runs_on_every_trip =
            id.is_some_and(|id| loops[id].latches.iter().all(|&latch| dominators.dominates(node, latch)));
        let cannot_wrap = |index: &Affine| index.stride == 0 || last_trip.is_some() || runs_on_every_trip;
        let path = PointerPath::of(module, pointer);
        let subscript = |&index: &Inst| self.affine(index, id, &mut { MAX_INSTRUCTIONS }).filter(cannot_wrap);
        let subscripts = path.indices.iter().map(subscript).collect();
        Some(Reference { pointer, writes, path, subscripts, last_trip })
    }

    /// How the second access depends on the first.
    pub fn between(&self, first: &Reference, second: &Reference) -> Dependence {
        let module = self.counter.module;
        let roots = [first, second].map(|access| root_of(module, access.pointer));
        if !first.writes && !second.writes || roots.iter().any(|&root| self.is_constant_memory(root)) {
            return Dependence::None;
        }
        if roots[0] != roots[1] {
            let is_restricted = roots.iter().all(|&root| module.op(root) == Op::Variable)
                && roots.iter().any(|&root| module.has_decoration(root, Decoration::Restrict));
            let are_apart = is_restricted || alias(module, first.pointer, second.pointer) == Alias::No;
            return if are_apart { Dependence::None } else { Dependence::Unknown };
        }
        // With addresses, an index may run on into the next row.
        let may_run_on = has_pointer_arithmetic(module) && first.subscripts.len().max(second.subscripts.len()) > 1;
        if first.path.root != second.path.root || !self.is_outside(first.path.root) || may_run_on {
            return Dependence::Unknown;
        }

        let mut known = Dependence::Unknown;
        let pairs = first.subscripts.iter().zip(&second.subscripts);
        for ((composite, _), (ours, theirs)) in first.path.steps(module).zip(pairs) {
            if holds_descriptors(module, composite) {
                if ours != theirs || ours.as_ref().is_none_or(|index| index.stride != 0) {
                    return Dependence::Unknown;
                }
                continue;
            }
            let Some((ours, theirs)) = ours.as_ref().zip(theirs.as_ref()) else { continue };
            known = match (known, compare((ours, first.last_trip), (theirs, second.last_trip))) {
                (known, Dependence::Unknown) => known,
                (Dependence::Unknown, found) => found,
                (known, found) if known == found => known,
                _ => Dependence::None,
            };
        }
        known
    }

    /// Whether the tests at two exits, one of each loop, let the same number of trips pass.
    pub fn count_alike(&self, exits: [Exit; 2]) -> bool {
        let TripCounter { module, cfg, dominators, loops, .. } = self.counter;
        let ids = self.loops.map(|(id, _)| id);
        let [Some(ours), Some(theirs)] = [0, 1].map(|side| {
            let Exit { from, to } = exits[side];
            let latch = loops[ids[side]].latch().filter(|_| loops.innermost(from) == Some(ids[side]))?;
            let BranchConditional { condition, if_true, .. } = module.view(module.terminator(cfg.block(from))?)?;
            dominators.dominates(from, latch).then_some((condition, if_true == cfg.block(to)))
        }) else {
            return false;
        };
        let count = |side: usize| self.counter.trip_count(ids[side], exits[side], MAX_TRIPS);
        ours.1 == theirs.1 && self.are_equal(ours.0, theirs.0, &mut { MAX_INSTRUCTIONS })
            || matches!(count(0), trips @ TripCount::Exact(_) if trips == count(1))
    }

    fn node_of(&self, inst: Inst) -> Option<Node> {
        self.counter.cfg.node(self.counter.module, self.counter.module.block_of(inst)?)
    }

    fn is_outside(&self, value: Inst) -> bool {
        self.node_of(value).is_none_or(|node| !self.loops.iter().any(|&(id, _)| self.counter.loops.contains(id, node)))
    }

    fn is_constant_memory(&self, root: Inst) -> bool {
        self.counter.module.op(root) == Op::Variable && is_read_only(self.counter.module, root)
    }

    /// Whether an instruction gives the same for the same operands, wherever it runs.
    fn is_function_of_operands(&self, inst: Inst) -> bool {
        let TripCounter { module, info, .. } = self.counter;
        match info.memory_effect(module, inst) {
            MemoryEffect::Load(pointer) => self.is_constant_memory(root_of(module, pointer)),
            _ => {
                module.block_of(inst).is_some()
                    && !matches!(module.op(inst), Op::Phi | Op::Undef | Op::Variable | Op::UntypedVariableKHR)
                    && Effects::NOT_SPECULATABLE.contains(Effects::of(module, inst))
            }
        }
    }

    fn is_invariant(&self, value: Inst, fuel: &mut u32) -> bool {
        self.is_outside(value)
            || spend(fuel).is_some()
                && self.is_function_of_operands(value)
                && self.counter.module.ids(value).all(|operand| self.is_invariant(operand, fuel))
    }

    /// Whether a value of the first loop and one of the second are equal on equal trips.
    fn are_equal(&self, ours: Inst, theirs: Inst, fuel: &mut u32) -> bool {
        let module = self.counter.module;
        if ours == theirs && self.is_outside(ours) {
            return true;
        }
        if spend(fuel).is_none()
            || module.op(ours) != module.op(theirs)
            || module.type_of(ours) != module.type_of(theirs)
        {
            return false;
        }
        let [(first, _), (second, _)] = self.loops;
        if let Some((ours, theirs)) = self.variable(first, ours).zip(self.variable(second, theirs)) {
            let step = ours.step(module);
            let starts_alike = self.is_outside(theirs.initial) && self.are_equal(ours.initial, theirs.initial, fuel);
            return step.is_some() && step == theirs.step(module) && starts_alike;
        }
        let mut operands = module.operands(ours).iter().zip(module.operands(theirs));
        module.operands(ours).len() == module.operands(theirs).len()
            && self.is_function_of_operands(ours)
            && self.is_function_of_operands(theirs)
            && operands.all(|(a, b)| a.id().zip(b.id()).map_or(a == b, |(a, b)| self.are_equal(a, b, fuel)))
    }

    fn variable(&self, id: LoopId, phi: Inst) -> Option<InductionVariable> {
        let TripCounter { module, cfg, loops, .. } = self.counter;
        self.node_of(phi).filter(|&node| module.op(phi) == Op::Phi && node == loops[id].header)?;
        loops.induction_variables(module, cfg, id).find(|variable| variable.phi == phi)
    }

    /// An integer, as code in the loop `id` or in neither loop sees it.
    fn affine(&mut self, value: Inst, id: Option<LoopId>, fuel: &mut u32) -> Option<Affine> {
        let module = self.counter.module;
        spend(fuel)?;
        if let Some(number) = module.constant_bits(value).and_then(|_| module.splat_value(value)) {
            return Affine::default()
                .plus(1, &Affine::constant(number.signed()))
                .filter(|_| !number.scalar().is_float());
        }
        let TypeKind::Int { width: 32 | 64, .. } = module.kind_of(value) else { return None };
        if let Some(variable) = id.and_then(|id| self.variable(id, value)) {
            let trip = Affine { stride: 1, ..Affine::default() };
            return self.affine(variable.initial, None, fuel)?.plus(variable.step(module)?, &trip);
        }
        self.combine(value, id, fuel).or_else(|| self.invariant(value))
    }

    fn combine(&mut self, value: Inst, id: Option<LoopId>, fuel: &mut u32) -> Option<Affine> {
        let module = self.counter.module;
        let width = |value| module.width(module.type_of(value)?);
        let keeps_width = module.id_at(value, 0).and_then(width) == width(value);
        let mut operand = |index| self.affine(module.id_at(value, index)?, id, fuel);
        match module.op(value) {
            Op::Bitcast | Op::CopyObject if keeps_width => operand(0),
            Op::IAdd => operand(0)?.plus(1, &operand(1)?),
            Op::ISub => operand(0)?.plus(-1, &operand(1)?),
            Op::SNegate => Affine::default().plus(-1, &operand(0)?),
            Op::ShiftLeftLogical => {
                let amount = operand(1)?.as_constant().filter(|amount| (0..32).contains(amount))?;
                Affine::default().plus(1 << amount, &operand(0)?)
            }
            Op::IMul => {
                let (left, right) = (operand(0)?, operand(1)?);
                match left.as_constant() {
                    Some(factor) => Affine::default().plus(factor, &right),
                    None => Affine::default().plus(right.as_constant()?, &left),
                }
            }
            _ => None,
        }
    }

    fn invariant(&mut self, value: Inst) -> Option<Affine> {
        if !self.is_invariant(value, &mut { MAX_INSTRUCTIONS }) {
            return None;
        }
        let equal = self.invariants.iter().copied().find(|&it| self.are_equal(it, value, &mut { MAX_INSTRUCTIONS }));
        if equal.is_none() {
            self.invariants.push(value);
        }
        Some(Affine { terms: SmallVec::from_elem((equal.unwrap_or(value), 1), 1), ..Affine::default() })
    }
}

fn spend(fuel: &mut u32) -> Option<()> {
    *fuel = fuel.checked_sub(1)?;
    Some(())
}

/// When two indices are equal. Each comes with the last trip on which it is used.
fn compare(first: (&Affine, Option<i64>), second: (&Affine, Option<i64>)) -> Dependence {
    let (ours, theirs) = (first.0, second.0);
    if ours.terms != theirs.terms {
        return Dependence::Unknown;
    }
    let gap = ours.offset - theirs.offset;
    let range = |(index, last_trip): (&Affine, Option<i64>)| {
        let last = if index.stride == 0 { index.offset } else { index.offset + index.stride * last_trip? };
        Some((index.offset.min(last), index.offset.max(last)))
    };
    let are_apart = range(first).zip(range(second)).is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0);
    match greatest_common_divisor(ours.stride, theirs.stride) {
        _ if are_apart => Dependence::None,
        0 => Dependence::Unknown,
        divisor if gap % divisor != 0 => Dependence::None,
        _ if ours.stride == theirs.stride => Dependence::Distance(gap / ours.stride),
        _ => Dependence::Unknown,
    }
}

fn greatest_common_divisor(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
