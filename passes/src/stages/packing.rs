//! Decides which scalars still have to cross between two stages, and in which locations.
//!
//! A lane that is unread, constant or equal to another does not. The rest of each vector stays together, and shares a
//! location with others that are interpolated alike. Each location is one variable, since naga and SPIRV-Cross's HLSL
//! cannot translate `Component`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use spv_opt_ir::grammar::{ExecutionModel, Op};
use spv_opt_ir::{Block, Func, Inst, Module};

use super::lanes::{Flattened, Lane, Qualifiers, ScalarType, Source};
use super::{Boundary, Port};

const COMPONENTS: usize = 4;

/// An output, and the input that receives it.
#[derive(Clone)]
pub(super) struct Pair {
    pub output: Flattened,
    pub input: Flattened,
    /// For each lane of the output.
    pub fates: Vec<Fate>,
}

/// A lane of the output of a pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LaneId {
    pub pair: usize,
    pub lane: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Unread,
    Constant(u32),
    SameAs(LaneId),
    Sent,
}

/// What lanes have in common if they can share a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class {
    pub ty: ScalarType,
    pub of_output: Qualifiers,
    pub of_input: Qualifiers,
}

/// The lanes that share a location.
pub(super) struct Bin {
    pub class: Class,
    pub lanes: Vec<LaneId>,
    pub location: u32,
}

pub(super) struct Packing {
    /// The `OpEntryPoint` of the earlier stage.
    pub producer: Inst,
    /// That of the later one.
    pub consumer: Inst,
    /// The instructions at which the earlier stage hands over a vertex.
    pub exits: Vec<Inst>,
    pub pairs: Vec<Pair>,
    /// The pairs whose variables the bins replace.
    pub replaced: BTreeSet<usize>,
    pub bins: Vec<Bin>,
    /// The pairs that only get another location.
    pub moved: Vec<(usize, u32)>,
}

impl Packing {
    pub(super) fn find(boundary: &Boundary) -> Option<Packing> {
        let exits = exits(boundary)?;
        let mut pairs: Vec<Pair> = boundary.outputs.iter().filter_map(|output| pair_up(boundary, output)).collect();
        pairs.sort_by_key(|pair| pair.output.lanes[0].location);
        let classes = decide_fates(boundary, &mut pairs);
        let mut bins = fill_bins(&pairs, &classes);

        // A pair whose vectors all cross as they are keeps its variables.
        let loses_lanes = (0..pairs.len()).filter(|&pair| pairs[pair].fates.iter().any(|&fate| fate != Fate::Sent));
        let mut replaced: BTreeSet<usize> = loses_lanes.collect();
        let old_location = |id: &LaneId| pairs[id.pair].output.lanes[id.lane].location;
        for bin in bins.iter().filter(|bin| bin.lanes.iter().any(|id| old_location(id) != bin.location)) {
            replaced.extend(bin.lanes.iter().map(|id| id.pair));
        }
        // A lane that stands in for another has to be found in a bin.
        for fate in pairs.iter().flat_map(|pair| &pair.fates) {
            if let Fate::SameAs(original) = fate {
                replaced.insert(original.pair);
            }
        }

        let is_movable = |pair: usize| replaced.contains(&pair) || is_plain(boundary, &pairs[pair]);
        bins.retain(|bin| is_movable(bin.lanes[0].pair));
        let movable = (0..pairs.len()).filter(|&pair| is_movable(pair));
        let free = free_locations(boundary, movable.map(|pair| &pairs[pair]));
        let mut moved = Vec::new();
        for (bin, location) in bins.iter_mut().zip(free) {
            let pair = bin.lanes[0].pair;
            moved.extend((!replaced.contains(&pair) && location != bin.location).then_some((pair, location)));
            bin.location = location;
        }
        bins.retain(|bin| replaced.contains(&bin.lanes[0].pair));

        let (producer, consumer) = (boundary.producer.inst, boundary.consumer.inst);
        (!replaced.is_empty() || !moved.is_empty()).then_some(Packing {
            producer,
            consumer,
            exits,
            pairs,
            replaced,
            bins,
            moved,
        })
    }
}

/// None for the stages whose invocations share their outputs, and for a function that is more than this entry point.
fn exits(Boundary { producer, .. }: &Boundary) -> Option<Vec<Inst>> {
    let module = producer.module;
    let function = producer.entry.function;
    let is_own = |user| user == producer.inst || matches!(module.op(user), Op::ExecutionMode | Op::ExecutionModeId);
    if !module.users(function).all(|user| is_own(user) || module.is_non_semantic(user)) {
        return None;
    }
    let reached: Vec<Func> = match producer.entry.model {
        ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation => {
            return Some(module.descendants(function).filter(|&inst| module.op(inst) == Op::Return).collect());
        }
        ExecutionModel::Geometry => spv_opt_ir::analysis::CallGraph::new(module).reachable_from([function]),
        _ => return None,
    };
    let code = reached.into_iter().flat_map(|function| module.descendants(function));
    Some(code.filter(|&inst| module.op(inst) == Op::EmitVertex).collect())
}

/// Only where two variables have their locations to themselves.
fn pair_up(boundary: &Boundary, output: &Port) -> Option<Pair> {
    let meets_output = |port: &&Port| port.overlaps(&output.locations);
    let &[input] = &Vec::from_iter(boundary.inputs.iter().filter(meets_output))[..] else { return None };
    let is_alone = boundary.outputs.iter().filter(meets_output).count() == 1;
    if !is_alone || !boundary.may_change(output) || !boundary.consumer.owns(input.varying.variable) {
        return None;
    }
    let output = Flattened::of(boundary.producer.module, output).filter(|output| output.loads.is_empty())?;
    let input = Flattened::of(boundary.consumer.module, input)?;
    let is_written = |lane: &Lane| counterpart(&output, lane).is_some_and(|index| output.lanes[index].ty == lane.ty);
    input.lanes.iter().all(is_written).then(|| Pair { output, input, fates: Vec::new() })
}

/// The index of the lane that lies where one of the other stage does.
pub(super) fn counterpart(variable: &Flattened, lane: &Lane) -> Option<usize> {
    variable.lanes.iter().position(|own| (own.location, own.component) == (lane.location, lane.component))
}

/// Whether a pair is a scalar or a vector on both sides, so that one decoration places it.
fn is_plain(boundary: &Boundary, pair: &Pair) -> bool {
    let is_plain = |ports: &[Port], module: &Module, variable| {
        let mut types = ports.iter().filter(|port| port.varying.variable == variable).map(|port| port.assignment.ty);
        types.all(|ty| matches!(module.op(ty), Op::TypeFloat | Op::TypeInt | Op::TypeVector))
    };
    is_plain(&boundary.outputs, boundary.producer.module, pair.output.variable)
        && is_plain(&boundary.inputs, boundary.consumer.module, pair.input.variable)
}

/// The one store to a lane. Lanes that are alike in this end up with the same value.
#[derive(PartialEq)]
struct OnlyStore {
    block: Option<Block>,
    source: Source,
    class: Class,
}

/// Returns the class of each lane that is sent.
fn decide_fates(boundary: &Boundary, pairs: &mut [Pair]) -> Vec<(LaneId, Class)> {
    let producer = boundary.producer.module;
    // A geometry shader may emit a vertex between two stores.
    let has_one_vertex = boundary.producer.entry.model != ExecutionModel::Geometry;
    let mut sent = Vec::new();
    let mut written_once: Vec<(OnlyStore, LaneId)> = Vec::new();
    for (pair, Pair { output, input, fates }) in pairs.iter_mut().enumerate() {
        for (lane, written) in output.lanes.iter().enumerate() {
            let received = counterpart(input, written).map(|index| &input.lanes[index]);
            let Some(received) = received.filter(|received| input.is_read(boundary.consumer.module, received)) else {
                fates.push(Fate::Unread);
                continue;
            };
            let sources = output.sources(producer, written);
            if let Some(bits) = constant_among(&sources, written.ty) {
                fates.push(Fate::Constant(bits));
                continue;
            }

            let id = LaneId { pair, lane };
            let class = Class { ty: written.ty, of_output: written.qualifiers, of_input: received.qualifiers };
            if has_one_vertex && let [(store, source)] = &sources[..] {
                let key = OnlyStore { block: producer.block_of(*store), source: source.clone(), class };
                if let Some(&(_, original)) = written_once.iter().find(|(other, _)| *other == key) {
                    fates.push(Fate::SameAs(original));
                    continue;
                }
                written_once.push((key, id));
            }
            fates.push(Fate::Sent);
            sent.push((id, class));
        }
    }
    sent
}

/// Where no store is reached the lane is undefined, so it may have that value too. Interpolation keeps only a finite
/// float as it is.
fn constant_among(sources: &[(Inst, Source)], ty: ScalarType) -> Option<u32> {
    let (_, first @ &Source::Constant(bits)) = sources.first().map(|(store, source)| (store, source))? else {
        return None;
    };
    let survives = ty != ScalarType::Float || f32::from_bits(bits).is_finite();
    (survives && sources.iter().all(|(_, source)| source == first)).then_some(bits)
}

/// First fit, from the longest vector down. Each bin has the old location of its first vector, and they are in that order.
fn fill_bins(pairs: &[Pair], sent: &[(LaneId, Class)]) -> Vec<Bin> {
    let location = |id: LaneId| pairs[id.pair].output.lanes[id.lane].location;
    let mut vectors: Vec<_> = sent.chunk_by(|a, b| location(a.0) == location(b.0)).collect();
    vectors.sort_by_key(|vector| Reverse(vector.len()));
    let mut bins: Vec<Bin> = Vec::new();
    for vector in vectors {
        let (first, class) = vector[0];
        let lanes = vector.iter().map(|&(id, _)| id);
        match bins.iter_mut().find(|bin| bin.class == class && bin.lanes.len() + vector.len() <= COMPONENTS) {
            Some(bin) => bin.lanes.extend(lanes),
            None => bins.push(Bin { class, lanes: lanes.collect(), location: location(first) }),
        }
    }
    bins.sort_by_key(|bin| bin.location);
    bins
}

/// From the lowest on, those that only the movable pairs take.
fn free_locations<'p>(boundary: &Boundary, movable: impl Iterator<Item = &'p Pair>) -> impl Iterator<Item = u32> {
    let ports = boundary.outputs.iter().chain(&boundary.inputs);
    let mut taken: BTreeSet<u32> = ports.flat_map(|port| &port.locations.locations).copied().collect();
    for lane in movable.flat_map(|pair| &pair.output.lanes) {
        taken.remove(&lane.location);
    }
    (0..).filter(move |location| !taken.contains(location))
}
