//! What images, samplers and other opaque types take in memory.

use crate::grammar::Op;
use crate::{Module, Section, Type};

/// The size and alignment of one kind of descriptor, in bytes. Zeros, the default, leave it unchecked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DescriptorLayout {
    /// What `OpConstantSizeOfEXT` gives.
    pub size: u32,
    /// What its offsets and strides must be a multiple of.
    pub alignment: u32,
}

/// The layouts of descriptors, which depend on the device. Each is a `-descriptor-layout` flag of `spirv-val`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptors {
    /// Also of an acceleration structure.
    pub buffer: DescriptorLayout,
    /// Also of a sampled image.
    pub image: DescriptorLayout,
    /// Of a sampler.
    pub sampler: DescriptorLayout,
    /// Of a tensor.
    pub tensor: DescriptorLayout,
}

impl Descriptors {
    /// The layout of an opaque type. A bindless handle is as wide as the module says, whatever the device.
    pub(super) fn of(&self, module: &Module, ty: Type) -> DescriptorLayout {
        let is_mode = |&inst: &_| module.op(inst) == Op::SamplerImageAddressingModeNV;
        let mode = module.section(Section::MemoryModel).find(is_mode);
        let handle_bits = mode.and_then(|mode| module.word_at(mode, 0));
        match (module.op(ty), handle_bits) {
            (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, Some(bits)) => {
                DescriptorLayout { size: bits / 8, alignment: bits / 8 }
            }
            (Op::TypeImage | Op::TypeSampledImage, None) => self.image,
            (Op::TypeSampler, None) => self.sampler,
            (Op::TypeTensorARM, _) => self.tensor,
            _ => self.buffer,
        }
    }
}

/// Whether a type may stand in a descriptor heap.
pub(super) fn is_descriptor(op: Op) -> bool {
    matches!(op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        || matches!(op, Op::TypeAccelerationStructureKHR | Op::TypeTensorARM | Op::TypeBufferEXT)
}
