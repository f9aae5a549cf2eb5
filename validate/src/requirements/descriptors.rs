//! What it takes to choose a descriptor at run time.
//!
//! Vulkan asks for a capability whenever the resource behind an access is not determined by constants. An index into
//! an array of descriptors shows that directly. Whatever else may hide such a choice keeps what is declared.

use smallvec::SmallVec;
use spv_opt_ir::grammar::{Capability as C, *};
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Inst, Module, Type, TypeKind};

use super::{Query, Requirement};

/// The capabilities for choosing among descriptors of one kind: dynamically, and non-uniformly.
type Indexing = &'static [Capability; 2];

const UNIFORM_BUFFERS: Indexing = &[C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing];
const STORAGE_BUFFERS: Indexing = &[C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing];
const SAMPLED_IMAGES: Indexing = &[C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing];
const STORAGE_IMAGES: Indexing = &[C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing];
const ATTACHMENTS: Indexing = &[C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing];
const UNIFORM_TEXELS: Indexing =
    &[C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing];
const STORAGE_TEXELS: Indexing =
    &[C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing];
const TENSORS: Indexing = &[C::StorageTensorArrayDynamicIndexingARM, C::StorageTensorArrayNonUniformIndexingARM];

/// How far from an access chain `NonUniform` is looked for.
const MAX_STEPS_TO_DECORATION: u32 = 3;

/// The kinds of descriptor that a pointer into a storage class can lead to.
fn kinds_in(class: StorageClass) -> &'static [Indexing] {
    match class {
        StorageClass::StorageBuffer => &[STORAGE_BUFFERS],
        StorageClass::Uniform => &[UNIFORM_BUFFERS, STORAGE_BUFFERS],
        StorageClass::TileAttachmentQCOM => &[SAMPLED_IMAGES, STORAGE_IMAGES, ATTACHMENTS],
        // A descriptor heap holds buffers too.
        StorageClass::UniformConstant => &[
            SAMPLED_IMAGES,
            STORAGE_IMAGES,
            ATTACHMENTS,
            UNIFORM_TEXELS,
            STORAGE_TEXELS,
            TENSORS,
            UNIFORM_BUFFERS,
            STORAGE_BUFFERS,
        ],
        _ => &[],
    }
}

pub(super) fn lie_in(class: StorageClass) -> bool {
    !kinds_in(class).is_empty()
}

/// Whether a typed pointer may lead to more than one descriptor.
#[inline]
pub(super) fn may_be_several(module: &Module, pointer: Inst) -> bool {
    let TypeKind::Pointer { class, pointee } = module.kind_of(pointer) else { return false };
    let is_array = matches!(module.op(pointee), Op::TypeArray | Op::TypeRuntimeArray);
    class == StorageClass::UniformConstant || is_array && lie_in(class)
}

/// The capabilities for choosing among descriptors of this type, if there are any.
fn kind_of(module: &Module, class: StorageClass, descriptor: Type) -> Option<Indexing> {
    if let Some(image) = module.image_type(descriptor) {
        return Some(match (image.dim, image.sampled) {
            (Dim::SubpassData, _) => ATTACHMENTS,
            (Dim::Buffer, 2) => STORAGE_TEXELS,
            (Dim::Buffer, _) => UNIFORM_TEXELS,
            (_, 2) => STORAGE_IMAGES,
            _ => SAMPLED_IMAGES,
        });
    }
    let buffers_in = |class| if class == StorageClass::Uniform { UNIFORM_BUFFERS } else { STORAGE_BUFFERS };
    match module.op(descriptor) {
        Op::TypeSampler => Some(SAMPLED_IMAGES),
        Op::TypeTensorARM => Some(TENSORS),
        Op::TypeBufferEXT => Some(buffers_in(StorageClass(module.word_at(descriptor, 0)?))),
        Op::TypeStruct if class == StorageClass::UniformConstant => None,
        Op::TypeStruct if module.has_decoration(descriptor, Decoration::Block) => Some(buffers_in(class)),
        Op::TypeStruct if module.has_decoration(descriptor, Decoration::BufferBlock) => Some(STORAGE_BUFFERS),
        _ => None,
    }
}

/// The instruction may choose among any descriptors that this storage class has.
pub(super) fn may_be_chosen(query: &mut Query, class: StorageClass) {
    for kind in kinds_in(class) {
        query.keep(*kind);
    }
    // It lets a choice diverge without `NonUniform`.
    if lie_in(class) {
        query.keep(&[C::DescriptorHeapEXT]);
    }
}

/// An opaque value that is copied out of its variable may be any of its kind.
pub(super) fn pointer_type(query: &mut Query, class: StorageClass, pointee: Type) {
    let held = query.module.without_arrays(pointee);
    if !lie_in(class) && kind_of(query.module, StorageClass::UniformConstant, held).is_some() {
        may_be_chosen(query, StorageClass::UniformConstant);
    }
}

/// An access chain, typed or not.
#[inline]
pub(super) fn indexing(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let Some(class) = module.storage_class_of(inst).filter(|&class| lie_in(class) && !query.table.is_kernel) else {
        return;
    };
    let (indexed, first_index) = match module.view(inst) {
        Some(AccessChain { base, .. }) if !may_be_several(module, base) => return,
        Some(AccessChain { base, .. }) => (module.pointee_of(base), 1),
        None => (module.id_at(inst, 0).map(Type), 2),
    };
    let Some(mut ty) = indexed else { return };
    let mut run_time_indices = SmallVec::<[Inst; 2]>::new();
    for index in module.ids(inst).skip(first_index) {
        match module.op(ty) {
            Op::TypeArray | Op::TypeRuntimeArray if !module.op(index).is_constant() => run_time_indices.push(index),
            Op::TypeArray | Op::TypeRuntimeArray => {}
            Op::TypeStruct if class == StorageClass::UniformConstant => {}
            _ => break,
        }
        let Some(constituent) = module.constituent_type(ty, module.constant_u32(index).unwrap_or(0)) else { return };
        ty = constituent;
    }
    if run_time_indices.is_empty() {
        return;
    }
    let Some(kind @ [dynamic, non_uniform]) = kind_of(module, class, module.without_arrays(ty)) else {
        // An acceleration structure, or a struct of descriptors. In other classes the array is ordinary data.
        if class == StorageClass::UniformConstant {
            may_be_chosen(query, class);
        }
        return;
    };
    query.require(Requirement::capability(std::slice::from_ref(dynamic)).overlooked());
    let is_non_uniform = run_time_indices.iter().any(|&index| module.has_decoration(index, Decoration::NonUniform))
        || leads_to_non_uniform(module, inst, MAX_STEPS_TO_DECORATION);
    query.require_if(is_non_uniform, Requirement::capability(std::slice::from_ref(non_uniform)).overlooked());
    // An index that is uniform only within each subgroup needs no decoration, and with heaps no index does.
    query.keep(kind);
    query.keep(&[C::DescriptorHeapEXT]);
}

/// Whether `NonUniform` is on a pointer, or on a pointer or opaque value within a few steps from it.
fn leads_to_non_uniform(module: &Module, value: Inst, steps: u32) -> bool {
    let passes_on = |&user: &Inst| match module.op(user) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ImageTexelPointer | Op::Image => {
            module.id_at(user, 0) == Some(value)
        }
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR | Op::UntypedImageTexelPointerEXT => {
            module.id_at(user, 1) == Some(value)
        }
        Op::Load => module.storage_class_of(value) == Some(StorageClass::UniformConstant),
        op => matches!(op, Op::SampledImage | Op::BufferPointerEXT),
    };
    module.has_decoration(value, Decoration::NonUniform)
        || steps > 0 && module.users(value).filter(passes_on).any(|user| leads_to_non_uniform(module, user, steps - 1))
}

/// The type of an image, a sampler or a sampled image.
pub(super) fn opaque_type(query: &mut Query) {
    let module = query.module;
    let kind = kind_of(module, StorageClass::UniformConstant, Type(query.inst));
    let is_declared = kind.is_some_and(|kind| module.capabilities().contains_any(kind));
    let yields_choice = |user| matches!(module.op(user), Op::FunctionCall | Op::Phi | Op::Select);
    if is_declared && module.users(query.inst).any(yields_choice) {
        may_be_chosen(query, StorageClass::UniformConstant);
    }
    handle_in_struct(query);
}

/// With `DescriptorHeapEXT`, a struct may hold images and samplers.
fn handle_in_struct(query: &mut Query) {
    let module = query.module;
    if !module.has_capability(C::DescriptorHeapEXT) {
        return;
    }
    let mut pending = vec![query.inst];
    while let Some(constituent) = pending.pop() {
        for user in module.users(constituent) {
            match module.op(user) {
                Op::TypeStruct => return query.keep(&[C::DescriptorHeapEXT]),
                Op::TypeArray | Op::TypeRuntimeArray if module.comes_before(constituent, user) => pending.push(user),
                _ => {}
            }
        }
    }
}
