//! The locations and components that the variables between stages take, by Vulkan's rules.

use smallvec::{SmallVec, smallvec};

use super::stages::Stages;
use crate::analysis::type_memo::{TypeMemo, width_and_lanes};
use crate::grammar::{Decoration, Op, StorageClass};
use crate::view::UntypedVariable;
use crate::{Inst, Module, Type, TypeKind};

const ALL_COMPONENTS: u8 = 0xf;

/// Two variables of one storage class compete for locations only if they agree in all of this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct LocationSpace {
    /// Whether it belongs to a whole patch.
    pub is_patch: bool,
    /// Whether it is the second source of blending.
    pub is_second_source: bool,
    /// The vertex stream of a geometry shader's output.
    pub stream: u32,
}

/// A variable or a member of a block, which takes consecutive locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocationRange {
    /// What lies there.
    pub ty: Type,
    /// The member, if the block's members have locations of their own.
    pub member: Option<u32>,
    /// None if the decoration is missing.
    pub location: Option<u32>,
    /// The first component in each location.
    pub component: u32,
}

/// Where the decorations of a variable put it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// What its locations are counted in.
    pub space: LocationSpace,
    /// What it holds, for one vertex if the stage sees an array of them.
    pub ty: Type,
    /// One for the variable, or one for each member of its block.
    pub ranges: SmallVec<[LocationRange; 1]>,
}

impl Assignment {
    /// Of a variable in the interface of a vertex, tessellation, geometry or fragment stage. A built-in has none.
    pub fn of(module: &Module, stage: Stages, variable: Inst) -> Option<Assignment> {
        let declared = module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type)?;
        let is_output = module.storage_class_of(variable) == Some(StorageClass::Output);
        let mut space = LocationSpace::default();
        let mut whole = LocationRange::unassigned(declared, None);
        for decorated in module.decorations(variable) {
            let word = decorated.word().unwrap_or(0);
            match decorated.kind {
                Decoration::BuiltIn => return None,
                Decoration::Location => whole.location = Some(word),
                Decoration::Component => whole.component = word,
                Decoration::Patch => space.is_patch = true,
                Decoration::Stream if stage == Stages::GEOMETRY && is_output => space.stream = word,
                Decoration::Index => space.is_second_source = word == 1,
                _ => {}
            }
        }
        if is_per_vertex(module, stage, variable)
            && let TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } = module.kind(declared)
        {
            whole.ty = element;
        }
        if module.member_decorations(whole.ty).any(|decorated| decorated.kind == Decoration::BuiltIn) {
            return None;
        }
        let is_by_member = whole.location.is_none() && module.has_decoration(whole.ty, Decoration::Block);
        let ranges = if is_by_member { member_ranges(module, whole.ty) } else { smallvec![whole] };
        Some(Assignment { space, ty: whole.ty, ranges })
    }
}

/// Whether a stage sees an array of a variable, with an element for each vertex or primitive.
pub(super) fn is_per_vertex(module: &Module, stage: Stages, variable: Inst) -> bool {
    let is_output = module.storage_class_of(variable) == Some(StorageClass::Output);
    let has = |kind| module.has_decoration(variable, kind);
    match stage {
        Stages::CONTROL => !has(Decoration::Patch),
        Stages::EVALUATION => !is_output && !has(Decoration::Patch),
        Stages::GEOMETRY => !is_output,
        Stages::MESH_NV | Stages::MESH_EXT => is_output && !has(Decoration::PerTaskNV),
        _ => has(Decoration::PerVertexKHR),
    }
}

impl LocationRange {
    fn unassigned(ty: Type, member: Option<u32>) -> LocationRange {
        LocationRange { ty, member, location: None, component: 0 }
    }
}

fn member_ranges(module: &Module, block: Type) -> SmallVec<[LocationRange; 1]> {
    let members = module.members(block).zip(0..);
    let mut ranges: SmallVec<_> = members.map(|(ty, member)| LocationRange::unassigned(ty, Some(member))).collect();
    for decorated in module.member_decorations(block) {
        let range: Option<&mut LocationRange> = decorated.member.and_then(|member| ranges.get_mut(member as usize));
        match (range, decorated.kind) {
            (Some(range), Decoration::Location) => range.location = decorated.word(),
            (Some(range), Decoration::Component) => range.component = decorated.word().unwrap_or(0),
            _ => {}
        }
    }
    ranges
}

/// How many locations each type takes, computed when it is first asked for. It holds until a type is edited.
#[derive(Debug, Default)]
pub struct Locations {
    counts: TypeMemo,
}

impl Locations {
    /// How many locations a type takes. An array of unknown length counts as one element.
    pub fn count(&self, module: &Module, ty: Type) -> u32 {
        let of_aggregate = |aggregate, counts: &[u32]| {
            let sum = counts.iter().copied().fold(0, u32::saturating_add);
            match module.kind(aggregate) {
                TypeKind::Array { length, .. } => sum.saturating_mul(module.constant_u32(length).unwrap_or(1)),
                _ => sum,
            }
        };
        self.counts.get(module, ty, |leaf| count_of_leaf(module, leaf), of_aggregate)
    }

    /// Each location of a range, with a bit for each of its four components that is taken.
    pub fn slots(&self, module: &Module, range: LocationRange) -> impl Iterator<Item = (u32, u8)> + use<> {
        let element = module.without_arrays(range.ty);
        // Only scalars and vectors can leave a part of a location free. A wide vector runs on into a second one.
        let masks = match module.op(element) {
            Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeVectorIdEXT => {
                let (width, lanes) = width_and_lanes(module, element);
                let components = lanes.min(4) * if width == 64 { 2 } else { 1 };
                let bits = ((1u32 << components) - 1) << range.component.min(3);
                let first = bits as u8 & ALL_COMPONENTS;
                let second = (bits >> 4) as u8 & ALL_COMPONENTS;
                if count_of_leaf(module, element) == 2 { [first, second] } else { [first; 2] }
            }
            _ => [ALL_COMPONENTS; 2],
        };
        let locations = match range.location {
            Some(first) => first..first.saturating_add(self.count(module, range.ty)),
            None => 0..0,
        };
        locations.zip(masks.into_iter().cycle())
    }
}

fn count_of_leaf(module: &Module, ty: Type) -> u32 {
    let (width, lanes) = width_and_lanes(module, ty);
    let per_column: u32 = if width == 64 && lanes > 2 { 2 } else { 1 };
    match module.kind(ty) {
        TypeKind::Matrix { count, .. } => per_column.saturating_mul(count),
        _ => per_column,
    }
}
