//! Resources: the values that a shader has to name where it uses them. It may not choose one, or keep one in a variable.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::pointers::{accesses, base_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Store;
use spv_opt_ir::{Inst, InstMap, Module, Section, Type};

use super::masked::Masked;

/// Whether a type is a descriptor or a logical pointer, and no capability lets a shader treat it as data.
pub(crate) fn is_resource_type(module: &Module, ty: Type) -> bool {
    let has = |capability| module.has_capability(capability);
    let is_restricted = match module.op(ty) {
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => !has(Capability::BindlessTextureNV),
        Op::TypeAccelerationStructureKHR | Op::TypeTensorARM => true,
        _ => match module.storage_class(ty) {
            Some(StorageClass::StorageBuffer) if has(Capability::VariablePointersStorageBuffer) => false,
            Some(StorageClass::Workgroup) if has(Capability::VariablePointers) => false,
            class => class.is_some() && !module.is_physical_pointer(ty),
        },
    };
    is_restricted && has(Capability::Shader)
}

pub(crate) fn is_resource(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| is_resource_type(module, ty))
}

/// Whether a type is a struct without `Block`, or an array of those. Among the descriptors, Vulkan has no such thing.
pub(crate) fn leads_to_struct(module: &Module, ty: Type) -> bool {
    let element = module.without_arrays(ty);
    module.op(element) == Op::TypeStruct && !is_buffer(module, element)
}

pub(crate) fn is_buffer(module: &Module, ty: Type) -> bool {
    module.has_decoration(ty, Decoration::Block) || module.has_decoration(ty, Decoration::BufferBlock)
}

/// What it takes to get at the resources in a type.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// How many levels of aggregates are around the deepest one.
    pub depth: u32,
    /// How many values come out when every aggregate around a resource is taken apart. Zero without resources.
    pub parts: u32,
}

/// The types that are resources or hold some, among those that the module had when this was made.
pub(crate) struct ResourceTypes(InstMap<Extent>);

impl ResourceTypes {
    pub(crate) fn new(module: &Module) -> ResourceTypes {
        let mut types = ResourceTypes(InstMap::default());
        for ty in module.section(Section::Globals).filter(|&inst| module.op(inst).is_type()).map(Type) {
            let constituents = || module.members(ty).chain(module.element_type(ty)).map(|ty| types.extent(ty));
            if is_resource_type(module, ty) {
                types.0[ty] = Extent { depth: 0, parts: 1 };
            } else if constituents().any(|constituent| constituent.parts > 0) {
                let copies = if module.op(ty) == Op::TypeStruct { Some(1) } else { module.constituent_count(ty) };
                let parts = constituents().fold(0u32, |sum, constituent| sum.saturating_add(constituent.parts.max(1)));
                let depth = constituents().map(|constituent| constituent.depth + 1).max().unwrap_or(0);
                types.0[ty] = Extent { depth, parts: parts.saturating_mul(copies.unwrap_or(u32::MAX).max(1)) };
            }
        }
        types
    }

    pub(crate) fn extent(&self, ty: Type) -> Extent {
        self.0[ty]
    }

    /// Whether a type is a resource or holds one.
    pub(crate) fn contains(&self, ty: Type) -> bool {
        self.0[ty].parts > 0
    }

    pub(crate) fn contains_type_of(&self, module: &Module, value: Inst) -> bool {
        module.type_of(value).is_some_and(|ty| self.contains(ty))
    }

    /// Whether a pointer leads to a resource outside the descriptors, as into a local or static variable.
    pub(crate) fn is_held_by(&self, module: &Module, pointer: Inst) -> bool {
        matches!(module.storage_class_of(pointer), Some(StorageClass::Function | StorageClass::Private))
            && module.pointee_of(pointer).is_some_and(|ty| self.contains(ty))
    }
}

/// What an `InterpolateAt*` interpolates, which has to be a pointer to an input.
pub(crate) fn interpolant_of(module: &Module, inst: Inst) -> Option<Inst> {
    let (op, arguments) = module.glsl(inst)?;
    let interpolates =
        matches!(op, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset);
    arguments.first()?.id().filter(|_| interpolates)
}

/// The texel offsets of an image instruction that have to be constants and are not. Only a gather may compute one.
pub(crate) fn computed_offset_of(module: &Module, inst: Inst) -> Option<Inst> {
    let op = module.op(inst);
    if op.class() != OpClass::Image {
        return None;
    }
    let offset = Masked::of(module, inst, OperandKind::ImageOperands).parameter(ImageOperands::Offset)?.id()?;
    (!op.is_gather() && !module.op(offset).is_constant()).then_some(offset)
}

/// The values in functions that some values are computed from, themselves included. The walk goes through local memory
/// too, and on from the instructions whose opcode `is_followed` picks.
pub(crate) fn computed_from(
    module: &Module,
    values: impl IntoIterator<Item = Inst>,
    is_followed: impl Fn(Op) -> bool,
) -> Vec<Inst> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Inst> = values.into_iter().collect();
    while let Some(value) = pending.pop() {
        if module.block_of(value).is_none() || module.type_of(value).is_none() || !seen.insert(value) {
            continue;
        }
        found.push(value);
        if module.op(value) == Op::Variable {
            let stores = accesses(module, value).filter_map(|access| module.view(access.user));
            pending.extend(stores.flat_map(|store: Store| [store.pointer, store.object]));
        } else if is_followed(module.op(value)) {
            pending.extend(module.ids(value));
        } else {
            pending.extend(base_of(module, value));
        }
    }
    found
}
