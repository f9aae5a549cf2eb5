//! The optional operands of image instructions.

use spv_opt_ir::ImageType;
use spv_opt_ir::grammar::{ImageOperands as Bits, *};

use super::images::{format_scalars, has_levels, plane_size};
use crate::Relax;
use crate::cache::Scalars;
use crate::check::*;

const OFFSETS: Bits = Bits::ConstOffset.with(Bits::Offset).with(Bits::ConstOffsets).with(Bits::Offsets);

/// Whether the level of detail comes from derivatives.
pub(super) fn is_implicit(op: Op) -> bool {
    matches!(op, Op::ImageSampleImplicitLod | Op::ImageSampleDrefImplicitLod | Op::ImageSampleProjImplicitLod)
        || matches!(op, Op::ImageSampleProjDrefImplicitLod | Op::ImageSparseSampleImplicitLod)
        || op == Op::ImageSparseSampleDrefImplicitLod
}

/// The operands that an instruction may have.
fn allowed(op: Op, mask: Bits) -> Bits {
    let everywhere = Bits::ConstOffset | Bits::Offset | Bits::Offsets | Bits::NonPrivateTexel | Bits::VolatileTexel;
    let own = match op {
        Op::ImageGather | Op::ImageSparseGather => Bits::ConstOffsets | Bits::Bias | Bits::Lod,
        Op::ImageDrefGather | Op::ImageSparseDrefGather | Op::ImageGatherQCOM => Bits::ConstOffsets,
        Op::ImageFetch | Op::ImageSparseFetch => Bits::Lod | Bits::Sample,
        Op::ImageRead | Op::ImageSparseRead => Bits::Lod | Bits::Sample | Bits::MakeTexelVisible,
        Op::ImageWrite => Bits::Lod | Bits::Sample | Bits::MakeTexelAvailable,
        _ if is_implicit(op) => Bits::Bias | Bits::MinLod,
        _ if mask.contains(Bits::Grad) => Bits::Grad | Bits::MinLod,
        _ => Bits::Lod,
    };
    own | everywhere | Bits::SignExtend | Bits::ZeroExtend | Bits::Nontemporal
}

/// The mask at `index`, which may be absent, and what follows it.
pub(super) fn check(c: &Check, image: &ImageType, index: usize) -> Result {
    let mask = c.optional_word(index).map_or(Bits::None, Bits);
    let has_sample = mask.contains(Bits::Sample);
    ensure!(
        has_sample == (image.multisampled != 0),
        "image-operand",
        "Sample goes with a multisampled image, and only so"
    );
    signedness(c, image, mask)?;
    let misplaced = mask.without(allowed(c.op, mask));
    ensure!(misplaced == Bits::None, "image-operand", "this {} cannot have {}", c.op, misplaced);
    ensure!((mask & OFFSETS).0.count_ones() <= 1, "image-operand", "{} exclude each other", mask & OFFSETS);
    let mut next = index + 1;
    for bit in set_bits(mask.0).map(Bits) {
        let Some(constraint) = parameter(c, image, mask, bit)? else { continue };
        for _ in 0..if bit == Bits::Grad { 2 } else { 1 } {
            c.expect(next, &constraint)?;
            next += 1;
        }
    }
    Ok(())
}

/// Checks that one bit suits the image, and tells what its parameters must be.
fn parameter(c: &Check, image: &ImageType, mask: Bits, bit: Bits) -> Result<Option<TypeConstraint>> {
    let is_suited = match bit {
        Bits::Bias | Bits::Lod | Bits::MinLod => has_levels(image.dim) && image.multisampled == 0,
        Bits::ConstOffset | Bits::Offset | Bits::ConstOffsets => image.dim != Dim::Cube,
        _ => true,
    };
    ensure!(is_suited, "image-operand", "{} does not go with this image of {}", bit, image.dim);
    let plane = |scalar: TypeConstraint| scalar.or_vector().lanes(&[plane_size(image.dim)]);
    let is_sampler = c.op(c.type_at(0)?) == Op::TypeSampledImage;
    Ok(Some(match bit {
        Bits::Bias | Bits::MinLod => FLOAT32,
        Bits::Lod if is_sampler => FLOAT32,
        Bits::Lod | Bits::Sample => INT32,
        Bits::Grad => plane(FLOAT32),
        Bits::ConstOffset => {
            let is_foreign =
                c.is_opencl && matches!(c.op, Op::ImageSampleExplicitLod | Op::ImageRead | Op::ImageSparseRead);
            ensure!(!is_foreign, "image-operand", "OpenCL has no ConstOffset");
            plane(INT32).constant()
        }
        Bits::Offset => {
            if c.is_vulkan
                && !c.op.is_gather()
                && !c.relaxes(Relax::OFFSET_TEXTURE_OPERAND | Relax::BEFORE_HLSL_LEGALIZATION)
            {
                return Err(problem!(("image-operand", 10213), "in Vulkan only a gather has Offset")
                    .hint("with the maintenance8 feature, pass `--allow-offset-texture-operand`"));
            }
            plane(INT32)
        }
        Bits::ConstOffsets => INT32.vec(2).array(4).constant(),
        Bits::Offsets => VALUE,
        Bits::MakeTexelAvailable | Bits::MakeTexelVisible => {
            ensure!(mask.contains(Bits::NonPrivateTexel), "image-operand", "{} needs NonPrivateTexel", bit);
            MEMORY_SCOPE
        }
        _ => return Ok(None),
    }))
}

fn signedness(c: &Check, image: &ImageType, mask: Bits) -> Result {
    let extends_twice = mask.contains(Bits::SignExtend | Bits::ZeroExtend);
    ensure!(!extends_twice, "image-operands", "SignExtend excludes ZeroExtend");
    let extended = match () {
        _ if mask.contains(Bits::SignExtend) => Some((Scalars::SIGNED, INTS)),
        _ if mask.contains(Bits::ZeroExtend) => Some((Scalars::UNSIGNED, UINTS)),
        _ => None,
    };
    let declared = c.shape(image.sampled_type).scalars;
    if c.is_vulkan && image.format != ImageFormat::Unknown && declared.intersects(Scalars::INT) {
        let agrees = format_scalars(image.format).0 == extended.map_or(declared, |extended| extended.0);
        ensure!(agrees, ("image-format", 4965), "the signedness of the access is not that of {}", image.format);
    }
    match extended.filter(|_| c.ty.is_some_and(|ty| c.op(ty) != Op::TypeStruct)) {
        Some((_, constraint)) => c.expect_result(&constraint),
        None => Ok(()),
    }
}
