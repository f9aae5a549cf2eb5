//! What image types and image accesses require.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{ImageType, Type, TypeKind};

use super::{Query, Requirement, any_of};

/// What it takes to use an image of this shape without a sampler.
fn as_storage(image: &ImageType) -> impl Iterator<Item = Requirement> {
    let by_dimension = match image.dim {
        Dim::Dim1D => Some(any_of!(Image1D)),
        Dim::Rect => Some(any_of!(ImageRect)),
        Dim::Buffer => Some(any_of!(ImageBuffer)),
        Dim::Cube if image.arrayed == 1 => Some(any_of!(ImageCubeArray)),
        _ => None,
    };
    by_dimension.into_iter().chain((image.multisampled == 1 && image.arrayed == 1).then_some(any_of!(ImageMSArray)))
}

fn is_attachment(image: &ImageType) -> bool {
    matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT)
}

pub(super) fn declaration(query: &mut Query) {
    let Some(image) = query.module.image_type(Type(query.inst)) else { return };
    let is_cube_array = image.dim == Dim::Cube && image.arrayed == 1;
    query.require_if(is_cube_array, any_of!(SampledCubeArray).overlooked());
    match image.sampled {
        1 => {}
        2 => {
            as_storage(&image).for_each(|requirement| query.require(requirement.overlooked()));
            query.require_if(image.multisampled != 0 && !is_attachment(&image), any_of!(StorageImageMultisample));
        }
        _ => as_storage(&image).for_each(|requirement| query.require(requirement.possible())),
    }
    if query.table.is_kernel {
        query.require(any_of!(ImageBasic).overlooked());
        query.require_if(image.access == Some(AccessQualifier::ReadWrite), any_of!(ImageReadWrite).overlooked());
        return query.keep(&[Capability::ImageMipmap]);
    }
    match query.module.kind(image.sampled_type) {
        TypeKind::Int { width: 64, .. } => query.require(any_of!(Int64ImageEXT).overlooked()),
        TypeKind::Float { width: 16, .. } => query.require(any_of!(Float16ImageAMD).overlooked()),
        // It also allows 16-bit coordinates.
        _ => query.keep(&[Capability::Float16ImageAMD]),
    }
}

pub(super) fn access(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let operands =
        || module.operands(inst).iter().find_map(|operand| operand.word()).map_or(ImageOperands::None, ImageOperands);
    query.require_if(operands().contains(ImageOperands::Offsets), any_of!(ImageGatherExtended).possible());
    let without_format = match query.op {
        Op::ImageRead | Op::ImageSparseRead => any_of!(StorageImageReadWithoutFormat),
        Op::ImageWrite => any_of!(StorageImageWriteWithoutFormat),
        Op::ImageGather | Op::ImageSparseGather => {
            return query.require_if(
                operands().intersects(ImageOperands::Bias | ImageOperands::Lod),
                any_of!(ImageGatherBiasLodAMD),
            );
        }
        Op::ImageGatherQCOM => {
            return match module.id_at(inst, 3).and_then(|mode| module.constant_u32(mode)).map(GatherModes) {
                Some(GatherModes::Gather4x1QCOM) => query.require(any_of!(ImageGatherLinearQCOM)),
                Some(_) => query.require(any_of!(ImageGatherExtendedModesQCOM)),
                None => query.keep(&[Capability::ImageGatherLinearQCOM, Capability::ImageGatherExtendedModesQCOM]),
            };
        }
        _ => return,
    };
    query.require_if(operands().contains(ImageOperands::Lod), any_of!(ImageReadWriteLodAMD));
    let Some(image) = module.id_at(inst, 0).and_then(|image| module.image_type(module.type_of(image)?)) else { return };
    if image.sampled == 2 {
        as_storage(&image).for_each(|requirement| query.require(requirement));
    }
    let lacks_format = image.format == ImageFormat::Unknown && image.dim != Dim::SubpassData && !query.table.is_kernel;
    query.require_if(lacks_format, without_format.enforced_if(query.table.target.is_vulkan()));
}
