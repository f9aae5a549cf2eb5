//! What an application binds to a variable.

use std::fmt;

use crate::grammar::{Decoration, Dim, Op, StorageClass};
use crate::view::UntypedVariable;
use crate::{Inst, Module, Type, TypeKind};

/// A `VkDescriptorType`, as far as a shader can tell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
}

impl DescriptorType {
    /// Whether one descriptor can serve both. A combined image sampler also serves as either half.
    pub fn is_compatible_with(self, other: DescriptorType) -> bool {
        let is_sampling = |ty| matches!(ty, Self::Sampler | Self::SampledImage | Self::CombinedImageSampler);
        self == other || is_sampling(self) && is_sampling(other)
    }
}

impl fmt::Display for DescriptorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sampler => "a sampler",
            Self::CombinedImageSampler => "a combined image sampler",
            Self::SampledImage => "a sampled image",
            Self::StorageImage => "a storage image",
            Self::UniformTexelBuffer => "a uniform texel buffer",
            Self::StorageTexelBuffer => "a storage texel buffer",
            Self::UniformBuffer => "a uniform buffer",
            Self::StorageBuffer => "a storage buffer",
            Self::InputAttachment => "an input attachment",
            Self::AccelerationStructure => "an acceleration structure",
        })
    }
}

/// A variable with a binding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Descriptor {
    /// The variable.
    pub variable: Inst,
    /// Its `DescriptorSet`.
    pub set: u32,
    /// Its `Binding`.
    pub binding: u32,
    /// What is bound there.
    pub ty: DescriptorType,
    /// The length of its array, with specialization constants at their defaults. An unknown length counts as 1.
    pub count: u64,
}

impl Descriptor {
    /// None for any other variable.
    pub fn of(module: &Module, variable: Inst) -> Option<Descriptor> {
        let binding = module.decoration_word(variable, Decoration::Binding)?;
        let set = module.decoration_word(variable, Decoration::DescriptorSet).unwrap_or(0);
        let mut held = contents(module, variable)?;
        let mut count = 1u64;
        while let TypeKind::Array { element, length } = module.kind(held) {
            count = count.saturating_mul(module.constant_bits(length).or(module.default_bits(length)).unwrap_or(1));
            held = element;
        }
        let held = module.without_arrays(held);
        let ty = match module.storage_class_of(variable)? {
            StorageClass::StorageBuffer => DescriptorType::StorageBuffer,
            StorageClass::Uniform if module.has_decoration(held, Decoration::BufferBlock) => {
                DescriptorType::StorageBuffer
            }
            StorageClass::Uniform => DescriptorType::UniformBuffer,
            _ => of_handle(module, held)?,
        };
        Some(Descriptor { variable, set, binding, ty, count })
    }
}

/// The type that a variable holds, whether its pointer has a type or not.
pub fn contents(module: &Module, variable: Inst) -> Option<Type> {
    module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type)
}

fn of_handle(module: &Module, handle: Type) -> Option<DescriptorType> {
    let image = match module.kind(handle) {
        TypeKind::Sampler => return Some(DescriptorType::Sampler),
        TypeKind::SampledImage { image } => image,
        _ if module.op(handle) == Op::TypeAccelerationStructureKHR => {
            return Some(DescriptorType::AccelerationStructure);
        }
        _ => handle,
    };
    let properties = module.image_type(image)?;
    Some(match (properties.dim, properties.sampled == 2) {
        (Dim::SubpassData, _) => DescriptorType::InputAttachment,
        (Dim::Buffer, true) => DescriptorType::StorageTexelBuffer,
        (Dim::Buffer, false) => DescriptorType::UniformTexelBuffer,
        (_, true) => DescriptorType::StorageImage,
        _ if image == handle => DescriptorType::SampledImage,
        _ => DescriptorType::CombinedImageSampler,
    })
}
