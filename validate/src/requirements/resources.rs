//! What variables require, and indexing into arrays of descriptors.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Inst, Module, Type, TypeKind};

use super::{Query, Requirement, any_of};

fn holds_descriptors(class: StorageClass) -> bool {
    matches!(class, StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer)
}

pub(super) fn variable(query: &mut Query) {
    let module = query.module;
    let Some(class) = module.storage_class_of(query.inst).filter(|&class| class != StorageClass::Function) else {
        return;
    };
    let pointee = module.pointee_of(query.inst);
    match class {
        _ if holds_descriptors(class) => match pointee {
            Some(pointee) => {
                let is_unsized = module.op(pointee) == Op::TypeRuntimeArray;
                query.require_if(
                    is_unsized,
                    any_of!(RuntimeDescriptorArray).enforced_if(query.facts.target.is_vulkan()),
                );
            }
            None => query.keep(UNTYPED_DESCRIPTOR_ARRAYS),
        },
        StorageClass::Workgroup => {
            let is_block = pointee.is_some_and(|pointee| module.has_decoration(pointee, Decoration::Block));
            query.require_if(is_block, any_of!(WorkgroupMemoryExplicitLayoutKHR).overlooked());
        }
        StorageClass::PushConstant => query.keep(&[Capability::PushConstantBanksNV]),
        _ => {}
    }
}

/// An untyped variable does not tell which kind of descriptor is indexed.
const UNTYPED_DESCRIPTOR_ARRAYS: &[Capability] = &[
    Capability::RuntimeDescriptorArray,
    Capability::UniformBufferArrayDynamicIndexing,
    Capability::UniformBufferArrayNonUniformIndexing,
    Capability::StorageBufferArrayDynamicIndexing,
    Capability::StorageBufferArrayNonUniformIndexing,
    Capability::SampledImageArrayDynamicIndexing,
    Capability::SampledImageArrayNonUniformIndexing,
    Capability::StorageImageArrayDynamicIndexing,
    Capability::StorageImageArrayNonUniformIndexing,
];

/// The capabilities for indexing an array of these descriptors: dynamically, and non-uniformly.
fn indexing_capabilities(module: &Module, class: StorageClass, descriptor: Type) -> Option<&'static [Capability; 2]> {
    use Capability as C;
    Some(match (module.op(descriptor), module.image_type(descriptor).map(|image| (image.dim, image.sampled))) {
        (_, Some((Dim::SubpassData, _))) => {
            &[C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing]
        }
        (_, Some((Dim::Buffer, 2))) => {
            &[C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing]
        }
        (_, Some((Dim::Buffer, _))) => {
            &[C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing]
        }
        (_, Some((_, 2))) => &[C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing],
        (Op::TypeSampler, _) | (_, Some(_)) => {
            &[C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing]
        }
        (Op::TypeTensorARM, _) => {
            &[C::StorageTensorArrayDynamicIndexingARM, C::StorageTensorArrayNonUniformIndexingARM]
        }
        (Op::TypeStruct, _) => match (module.has_decoration(descriptor, Decoration::Block), class) {
            (true, StorageClass::Uniform) => {
                &[C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing]
            }
            (false, _) if !module.has_decoration(descriptor, Decoration::BufferBlock) => return None,
            _ => &[C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing],
        },
        _ => return None,
    })
}

#[inline]
pub(super) fn indexing(query: &mut Query) {
    let module = query.module;
    let Some(AccessChain { base, indices, .. }) = module.view(query.inst) else { return };
    let TypeKind::Pointer { class, pointee } = module.kind_of(base) else { return };
    if !holds_descriptors(class)
        || !matches!(module.op(pointee), Op::TypeArray | Op::TypeRuntimeArray)
        || query.facts.is_kernel
    {
        return;
    }
    let Some(index) = indices.get(0).filter(|&index| !module.op(index).is_constant()) else { return };
    let Some(pair) = indexing_capabilities(module, class, module.without_arrays(pointee)) else { return };
    // An index that is uniform only within each subgroup needs the capability without the decoration.
    query.keep(pair);
    let is_non_uniform =
        module.has_decoration(index, Decoration::NonUniform) || leads_to_non_uniform(module, query.inst, 3);
    query.require(Requirement::capability(if is_non_uniform { &pair[1..] } else { pair }).overlooked());
}

/// Whether `NonUniform` is on a pointer, or on a pointer or handle within a few steps from it.
fn leads_to_non_uniform(module: &Module, value: Inst, steps: u32) -> bool {
    let passes_on = |&user: &Inst| match module.op(user) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ImageTexelPointer | Op::Image => {
            module.id_at(user, 0) == Some(value)
        }
        Op::Load => module.storage_class_of(value) == Some(StorageClass::UniformConstant),
        op => op == Op::SampledImage,
    };
    module.has_decoration(value, Decoration::NonUniform)
        || steps > 0 && module.users(value).filter(passes_on).any(|user| leads_to_non_uniform(module, user, steps - 1))
}
