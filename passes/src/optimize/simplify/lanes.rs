//! Vectors that only move lanes: each lane is traced to its source, and the vector is built again the cheapest way.

use std::cell::Cell;

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Extract, Shuffle};
use spv_opt_ir::{Inst, Module, Operand, Operands, Position, Type, operands};

use super::composites::{Found, step};
use super::{Change, Simplifier, is_used_only_by};
use crate::util::values::{Insts, moves_constituents};

/// Where a lane can be had. With neither, it is undefined, and has to stay so or become zero.
#[derive(Clone, Copy, Default, PartialEq)]
struct Source {
    scalar: Option<Inst>,
    lane: Option<(Inst, u32)>,
}

type Sources = SmallVec<[Source; 4]>;

/// The words of an extract of one lane, and of an insert.
const EXTRACT: usize = 5;
const INSERT: usize = 6;
/// How many instructions a lane is traced through.
const MAX_TRACED: usize = 32;
/// Planning is quadratic in the lanes.
const MAX_LANES: u32 = 64;

fn lanes_of(module: &Module, value: Inst) -> u32 {
    module.type_of(value).map_or(1, |ty| module.lanes(ty))
}

/// Follows a lane through the instructions that `passes`.
fn trace(module: &Module, mut vector: Inst, mut lane: u32, passes: impl Fn(Inst) -> bool) -> Source {
    for _ in 0..MAX_TRACED {
        match step(module, vector, &[lane]) {
            Some(Found::Undefined) => return Source::default(),
            Some(Found::Constituent(scalar, path)) if path.is_empty() => {
                let of_vector = |it: Extract| {
                    Some((it.composite, it.indices.get(0).filter(|_| lanes_of(module, it.composite) > 1)?))
                };
                let own_lane = (!passes(vector) || !moves_constituents(module.op(vector))).then_some((vector, lane));
                return match module.op(scalar) {
                    Op::Undef => Source::default(),
                    _ => Source {
                        scalar: Some(scalar),
                        lane: own_lane.or_else(|| module.view(scalar).and_then(of_vector)),
                    },
                };
            }
            Some(Found::Constituent(inner, path)) if passes(vector) => (vector, lane) = (inner, path[0]),
            _ => break,
        }
    }
    Source { scalar: None, lane: Some((vector, lane)) }
}

/// The instruction, and the moves of lanes that nothing else needs.
fn with_feeders(module: &Module, inst: Inst) -> Insts {
    let mut found = Insts::from_elem(inst, 1);
    let mut next = 0;
    while let Some(&user) = found.get(next).filter(|_| next < MAX_TRACED) {
        for feeder in module.ids(user).filter(|_| moves_constituents(module.op(user))) {
            let is_lane = || module.view(feeder).is_some_and(|it: Extract| lanes_of(module, it.composite) > 1);
            if (moves_constituents(module.op(feeder)) || is_lane())
                && is_used_only_by(module, feeder, user)
                && !found.contains(&feeder)
            {
                found.push(feeder);
            }
        }
        next += 1;
    }
    found
}

/// The two common cases that need no planning: a vector of computed constituents, and a swizzle of one computed vector.
fn is_surely_cheapest(module: &Module, inst: Inst) -> bool {
    let is_computed = |value| {
        !moves_constituents(module.op(value))
            && !module.op(value).is_constant()
            && !matches!(module.op(value), Op::CompositeExtract | Op::Undef)
    };
    match module.view(inst) {
        Some(Shuffle { first, second, lanes, .. }) => {
            let count = lanes_of(module, first);
            let may_hold_it_whole = lanes.len() >= count as usize
                && lanes.iter().any(|lane| lane == count - 1)
                && lanes.iter().any(|lane| lane == 0);
            first == second && is_computed(first) && lanes.iter().all(|lane| lane < count) && !may_hold_it_whole
        }
        None => {
            module.op(inst) == Op::CompositeConstruct
                && module.ids(inst).any(is_computed)
                && module
                    .ids(inst)
                    .all(|constituent| is_computed(constituent) || module.op(constituent) == Op::Constant)
                && module.operands(inst).len() > 1
        }
    }
}

/// One way to build a vector.
enum Plan {
    /// Each constituent is a whole vector, or the scalar of a lane.
    Construct(SmallVec<[Result<Inst, Source>; 4]>),
    /// A shuffle of up to two vectors, of which the second may gather loose constants, and then inserts of the rest.
    Shuffle { vectors: [Option<Inst>; 2], gathers: bool, is_identity: bool },
}

struct Planner<'a> {
    module: &'a Module,
    ty: Type,
    sources: &'a [Source],
    doomed: &'a [Inst],
}

impl Planner<'_> {
    /// The words that it takes to have the scalar of a lane.
    fn scalar_cost(&self, source: Source) -> usize {
        let is_free = source.scalar.map_or(source.lane.is_none(), |scalar| !self.doomed.contains(&scalar));
        if is_free { 0 } else { EXTRACT }
    }

    fn construct(&self) -> Option<(usize, Plan)> {
        let mut constituents = SmallVec::new();
        let mut cost = 3;
        let mut at = 0;
        while let Some(&source) = self.sources.get(at) {
            let whole =
                source.lane.map(|(vector, _)| (vector, lanes_of(self.module, vector))).filter(|&(vector, count)| {
                    (0..count).all(|lane| {
                        self.sources.get(at + lane as usize).is_some_and(|it| it.lane == Some((vector, lane)))
                    })
                });
            let is_repeat = self.sources[..at].contains(&source);
            cost += 1 + if whole.is_some() || is_repeat { 0 } else { self.scalar_cost(source) };
            at += whole.map_or(1, |(_, count)| count as usize);
            constituents.push(whole.map(|(vector, _)| vector).ok_or(source));
        }
        (constituents.len() > 1).then_some((cost, Plan::Construct(constituents)))
    }

    fn shuffle(&self, max_vectors: usize) -> Option<(usize, Plan)> {
        let mut counts = SmallVec::<[(Inst, usize); 4]>::new();
        for (vector, _) in self.sources.iter().filter_map(|source| source.lane) {
            match counts.iter_mut().find(|(other, _)| *other == vector) {
                Some((_, count)) => *count += 1,
                None => counts.push((vector, 1)),
            }
        }
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let vectors = [0, 1].map(|index| counts.get(index).filter(|_| index < max_vectors).map(|&(vector, _)| vector));
        let first = vectors[0]?;
        let gathers = max_vectors == 2
            && vectors[1].is_none()
            && self.sources.iter().any(|&it| is_loose_constant(self.module, it));
        let is_in_place = |(at, source): (u32, &Source)| source.lane.is_none_or(|lane| lane.0 != first || lane.1 == at);
        let is_identity = vectors[1].is_none()
            && !gathers
            && self.module.type_of(first) == Some(self.ty)
            && (0..).zip(self.sources).all(is_in_place);
        let rest = self.sources.iter().filter(|&&source| needs_insert(self.module, source, vectors, gathers));
        let shuffle = if is_identity { 0 } else { 5 + self.sources.len() + 4 * usize::from(gathers) };
        Some((
            shuffle + rest.map(|&source| INSERT + self.scalar_cost(source)).sum::<usize>(),
            Plan::Shuffle { vectors, gathers, is_identity },
        ))
    }

    fn best(&self) -> Option<(usize, Plan)> {
        [self.shuffle(1), self.shuffle(2), self.construct()].into_iter().flatten().min_by_key(|&(cost, _)| cost)
    }
}

fn is_loose_constant(module: &Module, source: Source) -> bool {
    source.lane.is_none() && source.scalar.is_none_or(|scalar| module.is_constant(scalar))
}

fn needs_insert(module: &Module, source: Source, vectors: [Option<Inst>; 2], gathers: bool) -> bool {
    let is_shuffled = source.lane.is_some_and(|(vector, _)| vectors.contains(&Some(vector)));
    !(is_shuffled || gathers && is_loose_constant(module, source))
}

impl Simplifier<'_> {
    pub(super) fn regroup_lanes(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let module: &Module = self.editor;
        if is_surely_cheapest(module, inst) || module.lanes(ty) > MAX_LANES || !module.is_first_class(ty) {
            return None;
        }
        let doomed = with_feeders(module, inst);
        let trace_all = |passes: &dyn Fn(Inst) -> bool| {
            (0..module.lanes(ty)).map(|lane| trace(module, inst, lane, passes)).collect::<Sources>()
        };
        let goes_beyond = Cell::new(false);
        let far = trace_all(&|it| {
            goes_beyond.set(goes_beyond.get() || !doomed.contains(&it));
            true
        });
        if far.iter().all(|&source| source.scalar.map_or(source.lane.is_none(), |scalar| module.is_constant(scalar))) {
            return Some(Change::Equals(self.constant_vector(ty, &far)));
        }
        let plan =
            |sources| Planner { module, ty, sources, doomed: &doomed }.best().map(|(cost, plan)| (cost, plan, sources));
        let near = goes_beyond.get().then(|| trace_all(&|it| doomed.contains(&it))).filter(|near| *near != far);
        let plans = plan(&far[..]).into_iter().chain(near.as_deref().and_then(plan));
        let (cost, plan, sources) = plans.min_by_key(|&(cost, ..)| cost)?;
        // At the same cost, a lone instruction can still reach past its operands.
        let present = doomed.iter().map(|&it| module.word_count(it)).sum();
        let stays_alone = doomed.len() == 1 && module.op(inst) == Op::VectorShuffle;
        if cost > present || cost == present && !stays_alone {
            return None;
        }
        match plan {
            Plan::Construct(constituents) => self.build_construct(inst, ty, &constituents),
            Plan::Shuffle { vectors, gathers, is_identity } => {
                self.build_shuffle(inst, ty, sources, vectors, gathers, is_identity)
            }
        }
    }

    fn constant_vector(&mut self, ty: Type, sources: &[Source]) -> Inst {
        if sources.iter().all(|source| source.scalar.is_none()) {
            return self.editor.undef(ty);
        }
        let element = self.editor.scalar_type(ty);
        let lane = |source: &Source| source.scalar.unwrap_or_else(|| self.editor.constant(element, 0)).into();
        let lanes: Operands = sources.iter().map(lane).collect();
        self.editor.intern(Op::ConstantComposite, Some(ty), &lanes)
    }

    fn scalar_of(&mut self, inst: Inst, ty: Type, source: Source) -> Inst {
        let element = self.editor.scalar_type(ty);
        match (source.scalar, source.lane) {
            (Some(scalar), _) => scalar,
            (None, Some((vector, lane))) => {
                let scalar = self.editor.at(Position::Before(inst)).typed(element).extract(vector, &[lane]);
                self.editor.inherit_precision(vector, scalar);
                scalar
            }
            (None, None) => self.editor.undef(element),
        }
    }

    fn build_construct(&mut self, inst: Inst, ty: Type, constituents: &[Result<Inst, Source>]) -> Option<Change> {
        let mut values = Operands::new();
        for (at, &constituent) in constituents.iter().enumerate() {
            let repeated =
                constituents[..at].iter().position(|&earlier| earlier == constituent).map(|earlier| values[earlier]);
            values
                .push(repeated.unwrap_or_else(|| constituent.unwrap_or_else(|it| self.scalar_of(inst, ty, it)).into()));
        }
        self.rewrite(inst, Op::CompositeConstruct, &values)
    }

    fn build_shuffle(
        &mut self,
        inst: Inst,
        ty: Type,
        sources: &[Source],
        vectors: [Option<Inst>; 2],
        gathers: bool,
        is_identity: bool,
    ) -> Option<Change> {
        let first = vectors[0]?;
        let offset = lanes_of(self.editor, first);
        let mut steps = SmallVec::<[(Op, Operands); 2]>::new();
        if !is_identity {
            let mut second = vectors[1].unwrap_or(first);
            if gathers {
                // The lanes that are not picked repeat one that is, which takes no further constant.
                let is_loose = |source: &Source| is_loose_constant(self.editor, *source);
                let filler = sources.iter().copied().find(is_loose)?;
                let constants: Sources = sources.iter().map(|it| if is_loose(it) { *it } else { filler }).collect();
                second = self.constant_vector(ty, &constants);
            }
            let pick = |(at, source): (u32, &Source)| match source.lane {
                Some((vector, lane)) if vector == first => lane,
                Some((vector, lane)) if vector == second => offset.saturating_add(lane),
                None if gathers => offset + at,
                _ => 0,
            };
            let picks = (0..).zip(sources).map(pick).map(Operand::Word);
            steps.push((Op::VectorShuffle, operands![first, second].iter().copied().chain(picks).collect()));
        }
        for (at, &source) in (0u32..).zip(sources) {
            if needs_insert(self.editor, source, vectors, gathers) {
                steps.push((Op::CompositeInsert, operands![self.scalar_of(inst, ty, source), first, at].into()));
            }
        }

        let mut vector = first;
        let count = steps.len();
        for (index, (op, mut operands)) in steps.into_iter().enumerate() {
            if op == Op::CompositeInsert {
                operands[1] = vector.into();
            }
            if index + 1 == count {
                return self.rewrite(inst, op, &operands);
            }
            vector = self.editor.value(Position::Before(inst), op, ty, &operands);
            self.editor.inherit_precision(inst, vector);
        }
        Some(Change::Equals(first))
    }

    /// A product with a vector of one scalar needs no such vector.
    pub(super) fn scale_by_splat(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let (module, lanes): (&Module, _) = (self.editor, self.editor.lanes(ty));
        let &[Operand::Id(a), Operand::Id(b)] = module.operands(inst).get(..).filter(|_| lanes > 1)? else {
            return None;
        };
        let splat = |vector| {
            let source = moves_constituents(module.op(vector)).then(|| trace(module, vector, 0, |_| true))?;
            let pays = source.scalar.is_some() || module.only_user(vector).is_some();
            (pays && (1..lanes).all(|lane| trace(module, vector, lane, |_| true) == source)).then_some(source)
        };
        let (vector, source) = splat(b).map(|source| (a, source)).or_else(|| Some((b, splat(a)?)))?;
        let scalar = self.scalar_of(inst, ty, source);
        self.rewrite(inst, Op::VectorTimesScalar, operands![vector, scalar])
    }
}
