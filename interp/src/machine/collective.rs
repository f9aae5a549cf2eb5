//! The instructions that involve other invocations: barriers, group operations and derivatives.

use spv_opt_ir::Inst;
use spv_opt_ir::grammar::{GroupOperation, Op, OpClass, OperandKind, Scope};

use super::gradients::with_gradients;
use super::{Machine, State};
use crate::ops::{Combiner, Operation, zip};
use crate::program::has_implicit_lod;
use crate::value::{Scalar, Value};
use crate::verdict::{Expected, Run};

/// The lanes of a subgroup fit in the first word of a ballot.
pub(super) const SUBGROUP_SIZE: usize = 32;
const QUAD_SIZE: usize = 4;

/// An invocation that takes part, with its operands after the scope.
struct Member {
    invocation: usize,
    /// Its index in the group.
    lane: u64,
    operation: Operation,
}

impl Member {
    fn value(&self) -> Run<&Value> {
        self.operation.values.first().expected()
    }

    /// The value of another lane, which is undefined unless that lane takes part.
    fn read(&self, members: &[Member], lane: u64) -> Run<Value> {
        match members.binary_search_by_key(&lane, |member| member.lane) {
            Ok(index) => members[index].value().cloned(),
            Err(_) => Ok(self.value()?.undefined()),
        }
    }
}

impl Machine<'_, '_> {
    /// Executes the instruction at which these invocations wait, group by group.
    pub(super) fn execute_together(&mut self, invocations: &[usize]) -> Run<()> {
        let Some(&first) = invocations.first() else { return Ok(()) };
        self.current = first;
        let module = self.globals.program.module;
        let inst = self.invocation().next;
        let op = module.op(inst);
        let has_scope =
            op.info().and_then(|info| info.operands().first()).is_some_and(|first| first.kind == OperandKind::IdScope);
        let size = match module.id_at(inst, 0).filter(|_| has_scope).map(|scope| self.scalar(scope)).transpose()? {
            _ if op.class() == OpClass::Derivative || has_implicit_lod(op) => QUAD_SIZE,
            Some(scope) if Scope(scope.bits as u32) != Scope::Subgroup => usize::MAX,
            _ => SUBGROUP_SIZE,
        };
        if op == Op::ControlBarrier {
            self.races.pass_barrier();
            let waiting = self.invocations.iter().filter(|each| each.state == State::Waiting);
            if size == usize::MAX && waiting.count() > invocations.len() {
                self.excuse("a barrier that only some invocations reach");
            }
        }
        for group in invocations.chunk_by(|a, b| a / size == b / size) {
            let mut members = Vec::with_capacity(group.len());
            for &invocation in group {
                self.current = invocation;
                let mut operation = self.operation(inst)?;
                if has_scope && op != Op::ControlBarrier {
                    operation.values.remove(0);
                }
                members.push(Member { invocation, lane: (invocation % size) as u64, operation });
            }
            self.charge(4 * members.len() as u64)?;
            let results = match Combiner::of(op) {
                Some(combiner) => reduce(combiner, &members)?,
                None => members.iter().map(|member| self.take_part(inst, member, &members)).collect::<Run<_>>()?,
            };
            for (member, result) in members.iter().zip(results) {
                self.current = member.invocation;
                self.invocation().state = State::Running;
                self.complete(inst, result)?;
            }
        }
        Ok(())
    }

    fn take_part(&mut self, inst: Inst, me: &Member, members: &[Member]) -> Run<Value> {
        self.current = me.invocation;
        match me.operation.op {
            Op::ControlBarrier => self.perform(inst, vec![Scalar::word(members.len() as u64)]),
            op if has_implicit_lod(op) => self.sample(inst, me, members),
            op if op.class() == OpClass::Derivative => derivative(me, members),
            _ => exchange(me, members),
        }
    }

    /// With an implicit level of detail, which is undefined unless the whole quad takes part.
    fn sample(&mut self, inst: Inst, me: &Member, members: &[Member]) -> Run<Value> {
        let Ok(quad) = <&[Member; QUAD_SIZE]>::try_from(members) else {
            return Ok(self.opaque(inst, &me.operation)?.expected()?.undefined());
        };
        let module = self.globals.program.module;
        let image = module.id_at(inst, 0).and_then(|image| module.image_type(module.type_of(image)?)).expected()?;
        let explicit = with_gradients(quad.each_ref().map(|member| &member.operation), me.lane as usize, image.dim);
        self.opaque(inst, explicit.as_ref().unwrap_or(&me.operation))?.expected()
    }
}

fn derivative(me: &Member, quad: &[Member]) -> Run<Value> {
    let Operation { op, math, .. } = me.operation;
    let lane = if matches!(op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse) { 0 } else { me.lane };
    let along = |axis: u64| {
        zip(&[me.read(quad, lane | axis)?, me.read(quad, lane & !axis)?], &|[a, b, ..]| Some(math.sub(a, b))).expected()
    };
    let magnitude = |slope| math.exactly([slope], |[x]| x.abs());
    match op {
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along(1),
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along(2),
        _ => zip(&[along(1)?, along(2)?], &|[x, y, ..]| Some(math.add(magnitude(x), magnitude(y)))).expected(),
    }
}

fn exchange(me: &Member, members: &[Member]) -> Run<Value> {
    let operation = &me.operation;
    let shuffle = |lane_of: &dyn Fn(u64) -> u64| {
        let argument = operation.leaves_from(1).first().copied().expected()?;
        Ok(me.read(members, lane_of(argument.bits))?.doubted_if(argument.is_doubtful()))
    };
    let of_ballot = |function: &dyn Fn(u64) -> Option<u64>| {
        let ballot = me.value()?.leaves().first().copied().expected()?;
        let result = function(ballot.bits).map(|bits| Scalar::new(operation.format, bits));
        Ok(result.unwrap_or(Scalar::undefined(operation.format)).derived_from(&[ballot]).into())
    };
    let lane_bit = 1u64.unbounded_shl(me.lane as u32);
    match operation.op {
        Op::GroupNonUniformElect => Ok(Scalar::bool(me.lane == members[0].lane).into()),
        Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => members[0].value().cloned(),
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::SubgroupReadInvocationKHR
        | Op::GroupBroadcast => shuffle(&|lane| lane),
        Op::GroupNonUniformShuffleXor => shuffle(&|mask| me.lane ^ mask),
        Op::GroupNonUniformShuffleUp => shuffle(&|delta| me.lane.wrapping_sub(delta)),
        Op::GroupNonUniformShuffleDown => shuffle(&|delta| me.lane.saturating_add(delta)),
        Op::GroupNonUniformQuadBroadcast => shuffle(&|index| me.lane & !3 | index),
        Op::GroupNonUniformQuadSwap => shuffle(&|direction| me.lane ^ direction.wrapping_add(1)),
        Op::GroupNonUniformRotateKHR => {
            let cluster = operation.scalar(2).map_or(SUBGROUP_SIZE as u64, |size| size.bits).wrapping_sub(1);
            shuffle(&|delta| me.lane & !cluster | me.lane.wrapping_add(delta) & cluster)
        }
        Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => {
            let own = operation.leaves_from(0);
            let all: Vec<_> = members.iter().flat_map(|member| member.operation.leaves_from(0)).collect();
            let is_equal =
                |(a, b): (&Scalar, &Scalar)| a.format.float().map_or(a.bits == b.bits, |_| a.number() == b.number());
            Ok(Scalar::bool(all.iter().zip(own.iter().cycle()).all(is_equal)).derived_from(&all).into())
        }
        Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => {
            let mut bits = 0;
            let mut doubt = 0;
            for member in members {
                let vote = member.operation.scalar(0).expected()?;
                bits |= vote.bits.unbounded_shl(member.lane as u32);
                doubt |= vote.doubt.unbounded_shl(member.lane as u32);
            }
            Ok(Value::vector([Scalar::word(bits).with_doubt(doubt)].into_iter().chain([Scalar::word(0); 3])))
        }
        Op::GroupNonUniformInverseBallot => of_ballot(&|bits| Some((bits & lane_bit != 0).into())),
        Op::GroupNonUniformBallotBitExtract => {
            let index = operation.scalar(1).expected()?;
            of_ballot(&|bits| bits.checked_shr(index.bits as u32).filter(|_| !index.is_doubtful()))
        }
        Op::GroupNonUniformBallotBitCount => {
            let lanes = match group_operation(operation) {
                GroupOperation::InclusiveScan => lane_bit.wrapping_sub(1) | lane_bit,
                GroupOperation::ExclusiveScan => lane_bit.wrapping_sub(1),
                _ => u64::MAX,
            };
            of_ballot(&|bits| Some((bits & lanes).count_ones().into()))
        }
        Op::GroupNonUniformBallotFindLSB => of_ballot(&|bits| (bits != 0).then(|| bits.trailing_zeros().into())),
        Op::GroupNonUniformBallotFindMSB => of_ballot(&|bits| bits.checked_ilog2().map(u64::from)),
        _ => Err(operation.unsupported()),
    }
}

fn group_operation(operation: &Operation) -> GroupOperation {
    operation.literals.first().map_or(GroupOperation::Reduce, |&word| word.into())
}

/// The result of a reduction or scan for each member.
fn reduce(combiner: Combiner, members: &[Member]) -> Run<Vec<Value>> {
    let operation = &members[0].operation;
    let kind = group_operation(operation);
    let cluster_size = match kind {
        GroupOperation::ClusteredReduce => operation.scalar(1).expected()?.bits.max(1),
        GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan => u64::MAX,
        _ => return Err(operation.unsupported()),
    };
    let mut results = Vec::with_capacity(members.len());
    for cluster in members.chunk_by(|a, b| a.lane / cluster_size == b.lane / cluster_size) {
        let mut total = cluster[0].value()?.clone();
        let mut prefixes = vec![total.map(&mut |lane| combiner.identity(lane.format))];
        for member in &cluster[1..] {
            prefixes.push(total.clone());
            total =
                zip(&[total, member.value()?.clone()], &|[a, b, ..]| operation.combine(combiner, a, b)).expected()?;
        }
        match kind {
            GroupOperation::ExclusiveScan => results.extend(prefixes),
            GroupOperation::InclusiveScan => results.extend(prefixes.into_iter().skip(1).chain([total])),
            _ => results.extend(std::iter::repeat_n(total, cluster.len())),
        }
    }
    Ok(results)
}
