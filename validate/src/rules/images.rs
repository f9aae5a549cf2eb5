//! Image types, and the instructions that sample, read, write and query images.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Load, SampledImage};
use spv_opt_ir::{ImageType, Inst, Type, TypeKind};

use super::{image_operands, reserved, stages};
use crate::Relax;
use crate::cache::Scalars;
use crate::check::*;

const IMAGE: TypeConstraint = declared_by(Op::TypeImage);
const SAMPLED: TypeConstraint = declared_by(Op::TypeSampledImage);
const FLOAT_COORDS: TypeConstraint = FLOATS.bits(32);
const INT_COORDS: TypeConstraint = INTS.bits(32);
const ANY_COORDS: TypeConstraint = NUMBERS.bits(32);
const TEXEL_POINTER: TypeConstraint = VALUE.behind(&[StorageClass::Image]);

pub(super) const RULES: &[Row] = rules! { Op:
    TypeImage, then image_type;
    TypeSampledImage, then sampled_image_type;
    SampledImage (IMAGE, declared_by(Op::TypeSampler)) -> SAMPLED, then sampled_image;
    Image (SAMPLED) -> IMAGE, then image_of_sampled;
    ImageTexelPointer (IMAGE.behind(&[]), INT_COORDS, INT) -> TEXEL_POINTER, then texel_pointer;
    UntypedImageTexelPointerEXT (ANY, declared_by(Op::TypeUntypedPointerKHR), INT_COORDS, INT) -> TEXEL_POINTER, then texel_pointer;

    ImageSampleImplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod | ImageSparseSampleImplicitLod
        (SAMPLED, FLOAT_COORDS), then sample;
    ImageSampleExplicitLod | ImageSparseSampleExplicitLod (SAMPLED, ANY_COORDS), then sample;
    ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod | ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod
        (SAMPLED, FLOAT_COORDS, FLOAT32), then sample;
    ImageSparseSampleProjImplicitLod | ImageSparseSampleProjExplicitLod | ImageSparseSampleProjDrefImplicitLod
        | ImageSparseSampleProjDrefExplicitLod, then reserved;
    ImageGather | ImageSparseGather (SAMPLED, FLOAT_COORDS, INT32), then gather;
    ImageDrefGather | ImageSparseDrefGather (SAMPLED, FLOAT_COORDS, FLOAT32), then gather;
    ImageGatherQCOM (SAMPLED, FLOAT_COORDS, INT32, INT32), then gather;
    ImageFetch | ImageSparseFetch (IMAGE, INT_COORDS), then fetch;
    ImageRead | ImageSparseRead (IMAGE, ANY_COORDS), then read;
    ImageWrite (IMAGE, ANY_COORDS, NUMBERS), then write;
    ImageSparseTexelsResident (INT) -> BOOL;

    ImageQueryFormat | ImageQueryOrder | ImageQueryLevels | ImageQuerySamples (IMAGE) -> INT, then query;
    ImageQuerySize | ImageQuerySizeLod (IMAGE, INT32) -> INTS, then query;
    ImageQueryLod (SAMPLED, FLOAT_COORDS) -> FLOAT.vec(2), then query;

    FragmentMaskFetchAMD (IMAGE, INTS) -> INT;
    FragmentFetchAMD (IMAGE, INTS, INT) -> NUMBERS;
    ColorAttachmentReadEXT (IMAGE, INT32) -> NUMBERS, in Stages::FRAGMENT, then attachment;
    DepthAttachmentReadEXT (INT32) -> FLOAT32, in Stages::FRAGMENT;
    StencilAttachmentReadEXT (INT32) -> INT32, in Stages::FRAGMENT;
    ImageSampleWeightedQCOM (SAMPLED, FLOAT_COORDS, SAMPLED), then processing;
    ImageBoxFilterQCOM (SAMPLED, FLOAT_COORDS, FLOAT_COORDS);
    ImageBlockMatchSSDQCOM | ImageBlockMatchSADQCOM | ImageBlockMatchWindowSSDQCOM | ImageBlockMatchWindowSADQCOM
        | ImageBlockMatchGatherSSDQCOM | ImageBlockMatchGatherSADQCOM (SAMPLED, INT_COORDS, SAMPLED, INT_COORDS, INT_COORDS),
        then processing;
};

/// The scalar and its width that the texels of a format are read as.
pub(super) fn format_scalars(format: ImageFormat) -> (Scalars, u32) {
    match format {
        ImageFormat::R64ui => (Scalars::UNSIGNED, 64),
        ImageFormat::R64i => (Scalars::SIGNED, 64),
        _ if format >= ImageFormat::Rgba32ui => (Scalars::UNSIGNED, 32),
        _ if format >= ImageFormat::Rgba32i => (Scalars::SIGNED, 32),
        _ => (Scalars::IEEE, 32),
    }
}

fn image_type(c: &Check) -> Result {
    let texel = c.type_operand(0)?;
    let Some(image) = c.image_type(Type(c.inst)) else { return Ok(()) };
    let ImageType { dim, depth, arrayed, multisampled, sampled, format, access, .. } = image;
    let is_void = c.op(texel) == Op::TypeVoid;
    let is_texel = match () {
        _ if c.is_vulkan => NUMBER.bits(32).admits(c, texel) || INT.bits(64).admits(c, texel),
        _ if c.is_opencl => is_void,
        _ => is_void && dim != Dim::TileImageDataEXT || ANY_NUMBER.admits(c, texel),
    };
    ensure!(is_texel, ("image-type", 4656), "under {}, {} cannot be the sampled type of this image", c.target, texel);
    for (name, value, most) in
        [("Depth", depth, 2u32), ("Arrayed", arrayed, 1), ("MS", multisampled, 1), ("Sampled", sampled, 2)]
    {
        ensure!(value <= most, "image-type", "{} is {} at most, not {}", name, most, value);
    }
    if matches!(dim, Dim::SubpassData | Dim::TileImageDataEXT) {
        let is_storage = sampled == 2 && format == ImageFormat::Unknown;
        ensure!(is_storage, ("image-type", 6214), "an image of {} has Sampled 2 and an unknown format", dim);
        let is_tile = dim == Dim::TileImageDataEXT;
        ensure!(arrayed == 0 || !(is_tile || c.is_vulkan), ("image-type", 6214), "an image of {} is not arrayed", dim);
        ensure!(depth == 0 || !is_tile, "image-type", "an image of {} has Depth 0", dim);
    }
    if c.is_opencl {
        ensure!(arrayed == 0 || dim <= Dim::Dim2D, "image-type", "in OpenCL only 1D and 2D images are arrayed");
        ensure!(multisampled == 0 && sampled == 0, "image-type", "in OpenCL an image has MS 0 and Sampled 0");
        ensure!(access.is_some(), "image-type", "in OpenCL an image has an access qualifier");
    }
    if c.is_vulkan {
        ensure!(sampled != 0, ("image-type", 4657), "in Vulkan an image has Sampled 1 or 2");
        if dim == Dim::Rect {
            // Legalization removes a type that nothing uses.
            let problem = problem!(("image-type", 9638), "Vulkan has no Rect images");
            if c.is_used(c.inst) {
                return Err(problem);
            }
            c.legalizable(problem)?;
        }
        let (scalars, width) = format_scalars(format);
        let shape = c.shape(texel);
        let fits = (scalars == Scalars::IEEE) == (shape.scalars == Scalars::IEEE) && width == shape.width;
        ensure!(fits || format == ImageFormat::Unknown, ("image-format", 4965), "{} is not read as {}", format, texel);
    }
    Ok(())
}

fn sampled_image_type(c: &Check) -> Result {
    c.expect_type_operand(0, &IMAGE)?;
    let is_storage = c.image_type(Type(c.inst)).is_some_and(|image| image.sampled == 2);
    ensure!(!is_storage, ("image-type", 4657), "a storage image cannot be sampled");
    Ok(())
}

/// The image that is, or is in, the first operand.
fn image(c: &Check) -> Result<ImageType> {
    let ty = c.type_at(0)?;
    c.image_type(ty).ok_or_else(|| problem!("operand-type", "{} holds no image", ty))
}

fn sampled_image(c: &Check) -> Result {
    let mut given = image(c)?;
    let ty = c.type_at(0)?;
    let result = c.result()?;
    let stated = c.image_type(result).inspect(|stated| given.depth = stated.depth);
    ensure!(stated == Some(given), "result-type", "{} is not made of {}", result, ty);
    Ok(())
}

/// An operand that is the result of an `OpSampledImage`.
pub(super) fn sampled_image_use(c: &Check, def: Inst) -> Result {
    if c.block().is_none() {
        return Ok(());
    }
    let is_allowed = match c.op {
        Op::Store | Op::Select if c.relaxes(Relax::HLSL_TYPES) => return Ok(()),
        Op::Store => c.declares(Capability::BindlessTextureNV),
        Op::Phi if c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) => return Ok(()),
        op => op.class() == OpClass::Image || matches!(op, Op::CopyObject | Op::ImageSampleFootprintNV),
    };
    ensure!(is_allowed, "sampled-image-use", "{} cannot take {}, the result of an OpSampledImage", c.op, def);
    if c.block_of(def) != c.block() {
        c.legalizable(problem!("sampled-image-use", "{} must be made in the block that uses it", def))?;
    }
    Ok(())
}

fn image_of_sampled(c: &Check) -> Result {
    if let TypeKind::SampledImage { image } = c.kind(c.type_at(0)?) {
        c.expect_result_exactly(image)?;
    }
    is_ordinary(c)
}

/// How many coordinates address a texel of one layer.
pub(super) fn plane_size(dim: Dim) -> u32 {
    match dim {
        Dim::Dim1D | Dim::Buffer => 1,
        Dim::Dim3D | Dim::Cube => 3,
        _ => 2,
    }
}

fn sampling_coordinates(image: &ImageType) -> u32 {
    plane_size(image.dim) + image.arrayed.min(1)
}

/// The layer and the face of a cube share a coordinate.
fn storage_coordinates(image: &ImageType) -> u32 {
    plane_size(image.dim) + u32::from(image.arrayed != 0 && image.dim != Dim::Cube)
}

pub(super) fn has_levels(dim: Dim) -> bool {
    dim <= Dim::Cube
}

fn coordinates(c: &Check, image: &ImageType, needed: u32) -> Result {
    let coordinate = c.id(1)?;
    let given = c.shape(c.type_at(1)?).lanes;
    ensure!(given >= needed, "coordinates", "the image takes {} coordinates, but {} has {}", needed, coordinate, given);
    if image.dim == Dim::SubpassData {
        let is_zero = |constituent| c.constant_bits(constituent) == Some(0);
        let is_origin = c.op(coordinate) == Op::ConstantNull
            || c.op(coordinate) == Op::ConstantComposite && given == 2 && c.module.ids(coordinate).all(is_zero);
        ensure!(
            is_origin,
            ("coordinates", 4660),
            "a subpass input is read at the constant (0, 0), not at {}",
            coordinate
        );
    }
    is_ordinary(c)
}

fn is_sparse(op: Op) -> bool {
    (Op::ImageSparseSampleImplicitLod..=Op::ImageSparseRead).contains(&op)
}

/// The texel that an instruction yields, which for a sparse one follows a residency code.
fn texel(c: &Check, image: &ImageType, constraint: &TypeConstraint) -> Result<Type> {
    let mut ty = c.result()?;
    if is_sparse(c.op) {
        let (code, texel) = c.result_pair()?;
        c.expect_in_result(code, &INT, "the residency code")?;
        ty = texel;
    }
    c.expect_in_result(ty, constraint, "the texel")?;
    has_sampled_type(c, image, ty).map(|()| ty)
}

fn has_sampled_type(c: &Check, image: &ImageType, texel: Type) -> Result {
    let sampled = image.sampled_type;
    let fits = c.shape(texel).scalar == Some(sampled) || c.op(sampled) == Op::TypeVoid && !compares_depth(c.op);
    ensure!(fits, "texel-type", "the image holds {}, but the texel is {}", sampled, texel);
    Ok(())
}

fn compares_depth(op: Op) -> bool {
    matches!(op, Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod | Op::ImageDrefGather)
        || matches!(op, Op::ImageSampleProjDrefImplicitLod | Op::ImageSampleProjDrefExplicitLod)
        || matches!(
            op,
            Op::ImageSparseSampleDrefImplicitLod | Op::ImageSparseSampleDrefExplicitLod | Op::ImageSparseDrefGather
        )
}

/// `otherwise` describes an image that is not suited.
fn suits(c: &Check, is_suited: bool, vuid: u32, otherwise: &str) -> Result {
    ensure!(is_suited, ("image-kind", vuid), "{} does not work on {}", c.op, otherwise);
    Ok(())
}

fn has_dim(c: &Check, image: &ImageType, is_suited: bool, vuid: u32) -> Result {
    ensure!(is_suited, ("image-kind", vuid), "{} does not work on an image of {}", c.op, image.dim);
    Ok(())
}

fn sample(c: &Check) -> Result {
    let image = &image(c)?;
    let compares = compares_depth(c.op);
    let projects = (Op::ImageSampleProjImplicitLod..=Op::ImageSampleProjDrefExplicitLod).contains(&c.op);
    texel(c, image, &if compares { NUMBER } else { NUMBER.vec(4) })?;
    suits(c, image.multisampled == 0, 0, "a multisampled image")?;
    if projects {
        has_dim(c, image, image.dim <= Dim::Dim3D || image.dim == Dim::Rect, 0)?;
        suits(c, image.arrayed == 0, 0, "an arrayed image")?;
    }
    has_dim(c, image, !(c.is_vulkan && compares && image.dim == Dim::Dim3D), 4777)?;
    coordinates(c, image, sampling_coordinates(image) + u32::from(projects))?;
    if image_operands::is_implicit(c.op) {
        stages::has_neighbours(c)?;
    }
    image_operands::check(c, image, 2 + usize::from(compares))
}

fn gather(c: &Check) -> Result {
    let image = &image(c)?;
    texel(c, image, &NUMBER.vec(4))?;
    suits(c, image.multisampled == 0, 0, "a multisampled image")?;
    has_dim(c, image, matches!(image.dim, Dim::Dim2D | Dim::Cube | Dim::Rect), 4777)?;
    coordinates(c, image, sampling_coordinates(image))?;
    if c.is_vulkan && !compares_depth(c.op) {
        c.expect(2, &INT32.constant()).map_err(|problem| problem.vuid(4664))?;
    }
    let has_mode = c.op == Op::ImageGatherQCOM;
    ensure!(
        !has_mode || c.known(3).is_none_or(|mode| GatherModes(mode).info().is_some()),
        "image-operand",
        "there is no such gather mode"
    );
    image_operands::check(c, image, 3 + usize::from(has_mode))
}

fn fetch(c: &Check) -> Result {
    let image = &image(c)?;
    texel(c, image, &NUMBER.vec(4))?;
    has_dim(c, image, image.dim != Dim::Cube, 0)?;
    suits(c, image.sampled == 1, 0, "an image that is not for sampling")?;
    coordinates(c, image, sampling_coordinates(image))?;
    image_operands::check(c, image, 2)
}

fn storage(c: &Check, image: &ImageType, mask_index: usize) -> Result {
    has_dim(
        c,
        image,
        image.dim != Dim::TileImageDataEXT && (image.dim != Dim::SubpassData || c.op == Op::ImageRead),
        0,
    )?;
    suits(c, image.sampled != 1, 0, "an image that is for sampling")?;
    coordinates(c, image, storage_coordinates(image))?;
    image_operands::check(c, image, mask_index)
}

fn read(c: &Check) -> Result {
    let image = &image(c)?;
    let constraint = match () {
        _ if c.is_opencl && image.depth != 0 => FLOAT,
        _ if c.is_opencl || c.is_vulkan => NUMBER.vec(4),
        _ => NUMBERS,
    };
    texel(c, image, &constraint)
        .map_err(|problem| if c.ty.is_some_and(|ty| c.lanes(ty) != 4) { problem.vuid(4780) } else { problem })?;
    if image.dim == Dim::SubpassData {
        c.only_in(Stages::FRAGMENT, 0, "reading a subpass input")?;
    }
    storage(c, image, 2)
}

fn write(c: &Check) -> Result {
    let image = &image(c)?;
    has_sampled_type(c, image, c.type_at(2)?)?;
    ensure!(!c.is_opencl || c.operands.len() == 3, "image-operand", "in OpenCL, OpImageWrite has no image operands");
    storage(c, image, 3)
}

fn texel_pointer(c: &Check) -> Result {
    let is_untyped = c.op == Op::UntypedImageTexelPointerEXT;
    let ty = if is_untyped { Some(c.type_operand(0)?) } else { c.pointee(c.type_at(0)?) };
    let Some(image) = ty.filter(|&ty| c.op(ty) == Op::TypeImage).and_then(|ty| c.image_type(ty)) else {
        fail!("operand-type", "{} is no image", ty)
    };
    let c = &c.inner(c.op, is_untyped.into());
    let halves = match image.format {
        ImageFormat::Rg16f => Some(FLOAT.bits(16).vec(2)),
        ImageFormat::Rgba16f => Some(FLOAT.bits(16).vec(4)),
        _ => None,
    };
    let halves = halves.filter(|_| c.may_declare(Capability::AtomicFloat16VectorNV));
    if let Some(texel) = c.pointee(c.result()?) {
        let fits = texel == image.sampled_type || halves.is_some_and(|halves| halves.admits(c, texel));
        ensure!(fits, "texel-type", "the image holds {}, but the texel is {}", image.sampled_type, texel);
    }
    let has_layers = image.dim <= Dim::Dim2D || image.dim == Dim::Cube;
    has_dim(c, &image, image.dim < Dim::SubpassData && (image.arrayed == 0 || has_layers), 0)?;
    let needed = storage_coordinates(&image);
    let given = c.lanes(c.type_at(1)?);
    ensure!(needed == given, "coordinates", "the image takes {} coordinates, not {}", needed, given);
    ensure!(image.multisampled != 0 || c.known(2) == Some(0), "image-operand", "without multisampling the sample is 0");
    use ImageFormat as Format;
    let is_atomic = matches!(image.format, Format::R32f | Format::R32i | Format::R32ui | Format::R64i | Format::R64ui);
    let rule = ("image-format", if is_untyped { 11416 } else { 4658 });
    let is_open = image.format == Format::Unknown && c.relaxes(Relax::HLSL_TYPES);
    ensure!(
        !c.is_vulkan || is_atomic || halves.is_some() || is_open,
        rule,
        "{} is no format for atomics",
        image.format
    );
    Ok(())
}

fn query(c: &Check) -> Result {
    let image = &image(c)?;
    let dim = image.dim;
    let is_multisampled = image.multisampled != 0;
    let is_suited = match c.op {
        Op::ImageQueryFormat | Op::ImageQueryOrder => dim != Dim::TileImageDataEXT,
        Op::ImageQuerySize => dim <= Dim::Buffer,
        Op::ImageQuerySamples => dim == Dim::Dim2D,
        _ => has_levels(dim),
    };
    has_dim(c, image, is_suited, 0)?;
    let [variable, _] = loaded_from(c, c.id(0)?);
    let class = variable.and_then(|variable| c.storage_class_of(variable));
    let is_tile = class == Some(StorageClass::TileAttachmentQCOM) && c.op != Op::ImageQueryLod;
    ensure!(!is_tile, ("tile-attachment", 10697), "a tile attachment cannot be queried");
    match c.op {
        Op::ImageQuerySamples => suits(c, is_multisampled, 0, "an image with one sample")?,
        Op::ImageQuerySize => {
            suits(c, is_multisampled || image.sampled != 1 || !has_levels(dim), 0, "an image with levels")?
        }
        Op::ImageQuerySizeLod | Op::ImageQueryLevels => {
            suits(c, !is_multisampled || c.op == Op::ImageQueryLevels, 0, "a multisampled image")?;
            suits(c, !c.is_vulkan || image.sampled == 1, 4659, "a storage image")?;
        }
        Op::ImageQueryLod => {
            coordinates(c, image, plane_size(dim))?;
            stages::has_neighbours(c)?;
        }
        _ => {}
    }
    if matches!(c.op, Op::ImageQuerySize | Op::ImageQuerySizeLod) {
        let extents = if dim == Dim::Cube { 2 } else { plane_size(dim) } + image.arrayed.min(1);
        let result = c.result()?;
        ensure!(
            c.shape(result).lanes == extents,
            "result-type",
            "the image has {} extents, but the result is {}",
            extents,
            result
        );
    }
    is_ordinary(c)
}

fn attachment(c: &Check) -> Result {
    let image = &image(c)?;
    has_dim(c, image, image.dim == Dim::TileImageDataEXT, 0)?;
    has_sampled_type(c, image, c.result()?)
}

/// The variables that the image and the sampler of a value were loaded from. They may be one.
fn loaded_from(c: &Check, value: Inst) -> [Option<Inst>; 2] {
    let halves = c.module.view(value).map_or([value; 2], |SampledImage { image, sampler, .. }| [image, sampler]);
    halves.map(|half| c.module.view(half).map(|load: Load| load.pointer))
}

fn processing(c: &Check) -> Result {
    use Decoration as D;
    let (operands, of_image, of_sampler): (&[usize], _, _) = match c.op {
        Op::ImageSampleWeightedQCOM => (&[2], D::WeightTextureQCOM, None),
        Op::ImageBlockMatchWindowSSDQCOM | Op::ImageBlockMatchWindowSADQCOM => {
            (&[0, 2], D::BlockMatchTextureQCOM, Some(D::BlockMatchSamplerQCOM))
        }
        _ => (&[0, 2], D::BlockMatchTextureQCOM, None),
    };
    for &index in operands {
        let value = c.id(index)?;
        for (variable, kind) in loaded_from(c, value).into_iter().zip([of_image].into_iter().chain(of_sampler)) {
            let is_marked = variable.is_some_and(|variable| c.has_decoration(variable, kind));
            ensure!(is_marked, "image-processing", "{} must be loaded from a variable decorated {}", value, kind);
        }
    }
    Ok(())
}

/// An image that is set aside for image processing serves nothing else.
fn is_ordinary(c: &Check) -> Result {
    let is_special = |kind| (Decoration::WeightTextureQCOM..=Decoration::BlockMatchSamplerQCOM).contains(&kind);
    let [variable, _] = loaded_from(c, c.id(0)?);
    let variable = variable.filter(|&variable| c.decorations(variable).any(|each| is_special(each.kind)));
    variable.map_or(Ok(()), |variable| Err(problem!("image-processing", "{} is for image processing alone", variable)))
}
