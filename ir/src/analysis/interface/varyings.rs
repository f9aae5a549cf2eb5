//! The inputs and outputs of the graphics stages, and the slots of the interface that a pointer into one covers.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::locations::{Locations, is_per_vertex};
use super::stages::Stages;
use crate::analysis::pointers::{PointerPath, index_in_range};
use crate::grammar::{BuiltIn, Decoration, Op, StorageClass};
use crate::view::UntypedVariable;
use crate::{Inst, Module, Type};

/// No device has this many locations. What may lie anywhere from some location on is taken to end here.
pub const MAX_LOCATIONS: u32 = 4096;

/// A part of the interface between two stages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Consecutive locations.
    Locations(Range<u32>),
    /// A built-in.
    BuiltIn(BuiltIn),
}

/// An input or output variable, as some stages see it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Varying {
    /// The variable.
    pub variable: Inst,
    /// `Input` or `Output`.
    pub class: StorageClass,
    /// The stages whose entry points list it.
    pub stages: Stages,
    /// Whether its outermost array has an element for each vertex, and so takes no locations.
    pub is_per_vertex: bool,
    /// Whether other stages differ on that, so that there is a second `Varying` for the variable.
    pub is_ambiguous: bool,
    /// What it holds, for one vertex.
    pub ty: Type,
}

impl Varying {
    /// Those that the entry points list, in order.
    pub fn all(module: &Module) -> Vec<Varying> {
        let mut varyings: Vec<Varying> = Vec::new();
        let mut positions = FxHashMap::<(Inst, bool), usize>::default();
        for (_, entry) in module.entry_points() {
            for varying in entry.interface.iter().filter_map(|each| Varying::of(module, entry.model.into(), each)) {
                let position = *positions.entry((varying.variable, varying.is_per_vertex)).or_insert(varyings.len());
                match varyings.get_mut(position) {
                    Some(known) => known.stages |= varying.stages,
                    None => varyings.push(varying),
                }
            }
        }
        for varying in &mut varyings {
            varying.is_ambiguous = positions.contains_key(&(varying.variable, !varying.is_per_vertex));
        }
        varyings
    }

    /// A variable as one stage sees it. None unless it is an input or an output.
    pub fn of(module: &Module, stages: Stages, variable: Inst) -> Option<Varying> {
        let class = module.storage_class_of(variable)?;
        if !matches!(class, StorageClass::Input | StorageClass::Output) {
            return None;
        }
        let declared = module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type)?;
        let is_array = matches!(module.op(declared), Op::TypeArray | Op::TypeRuntimeArray);
        let is_per_vertex = is_array && is_per_vertex(module, stages, variable);
        let ty = if is_per_vertex { module.element_type(declared)? } else { declared };
        Some(Varying { variable, class, stages, is_per_vertex, is_ambiguous: false, ty })
    }

    /// Whether transform feedback may record it, or a member of it.
    pub fn is_captured(&self, module: &Module) -> bool {
        let members = module.member_decorations(module.without_arrays(self.ty));
        module.decorations(self.variable).chain(members).any(|decorated| decorated.kind == Decoration::Offset)
    }

    /// What a pointer into the variable may cover. That is every location if the decorations do not tell.
    pub fn slots(&self, module: &Module, locations: &Locations, pointer: Inst) -> SmallVec<[Slot; 1]> {
        if let Some(built_in) = module.built_in(self.variable) {
            return smallvec![Slot::BuiltIn(built_in)];
        }
        let path = PointerPath::of(module, pointer);
        let known = if path.root == self.variable { &path.indices[..] } else { &[] };
        let indices = known.get(usize::from(self.is_per_vertex)..).unwrap_or_default();
        let first = module.decoration_word(self.variable, Decoration::Location);
        let members = placed_members(module, self.ty);
        if members.is_empty() {
            return smallvec![Slot::Locations(extent(module, locations, first, self.ty, indices))];
        }

        let chosen = indices.first().and_then(|&index| index_in_range(module, self.ty, index));
        let rest = if chosen.is_some() { &indices[1..] } else { &[] };
        let covered = module.members(self.ty).zip(0..).filter(|&(_, member)| chosen.is_none_or(|it| it == member));
        let slot_of = |(ty, member)| match members.get(&member) {
            Some(Place::BuiltIn(built_in)) => Slot::BuiltIn(*built_in),
            Some(Place::Location(first)) => Slot::Locations(extent(module, locations, Some(*first), ty, rest)),
            None => Slot::Locations(0..MAX_LOCATIONS),
        };
        covered.map(slot_of).collect()
    }
}

/// Where a decoration puts a member of a block.
enum Place {
    Location(u32),
    BuiltIn(BuiltIn),
}

fn placed_members(module: &Module, block: Type) -> FxHashMap<u32, Place> {
    let places = module.member_decorations(block).filter_map(|decorated| {
        let place = match decorated.kind {
            Decoration::Location => Place::Location(decorated.word()?),
            Decoration::BuiltIn => Place::BuiltIn(BuiltIn(decorated.word()?)),
            _ => return None,
        };
        Some((decorated.member?, place))
    });
    places.collect()
}

/// The locations of the part of `ty` that the leading constants among `indices` pick.
fn extent(module: &Module, locations: &Locations, first: Option<u32>, mut ty: Type, indices: &[Inst]) -> Range<u32> {
    let Some(mut first) = first.filter(|_| placed_members(module, module.without_arrays(ty)).is_empty()) else {
        return 0..MAX_LOCATIONS;
    };
    if has_open_length(module, ty) {
        return first..MAX_LOCATIONS.max(first.saturating_add(1));
    }
    for &index in indices {
        let Some(index) = index_in_range(module, ty, index) else { break };
        let Some(part) = module.constituent_type(ty, index) else { break };
        let skipped = match module.op(ty) {
            Op::TypeStruct => {
                let earlier = module.members(ty).take(index as usize);
                earlier.map(|member| locations.count(module, member)).fold(0, u32::saturating_add)
            }
            // A location holds two lanes of a wide vector.
            Op::TypeVector => u32::from(index >= 2 && locations.count(module, ty) == 2),
            _ => index.saturating_mul(locations.count(module, part)),
        };
        first = first.saturating_add(skipped);
        ty = part;
    }
    first..first.saturating_add(locations.count(module, ty))
}

/// Whether a type holds an array whose length waits for specialization.
pub fn has_open_length(module: &Module, ty: Type) -> bool {
    let mut pending: SmallVec<[Type; 8]> = smallvec![ty];
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        match module.op(ty) {
            Op::TypeArray if module.constituent_count(ty).is_none() => return true,
            Op::TypeArray => pending.extend(module.element_type(ty)),
            Op::TypeStruct if seen.insert(ty) => pending.extend(module.members(ty)),
            _ => {}
        }
    }
    false
}
