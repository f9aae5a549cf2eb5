//! What HLSL legalization needs besides the optimizer's passes.

mod addresses;
mod arguments;
mod check;
mod choices;
mod indices;
mod interlocks;
mod interpolants;
mod isolate;
mod non_uniform;
mod offsets;
mod storage_classes;
mod texel_pointers;
mod web;

pub(crate) use arguments::COPY_ARGUMENTS;
pub(crate) use check::CHECK_RESOURCES;
pub(crate) use choices::RESOLVE_CHOICES;
pub(crate) use indices::EXPAND_INDICES;
pub(crate) use interlocks::PLACE_INTERLOCKS;
pub(crate) use interpolants::FIX_INTERPOLANTS;
pub(crate) use isolate::ISOLATE_RESOURCES;
pub(crate) use non_uniform::SPREAD_NON_UNIFORM;
pub(crate) use offsets::{FIX_OFFSETS, UNROLL_FOR_OFFSETS};
pub(crate) use storage_classes::{FIX_STORAGE_CLASSES, aliases_hlsl_buffers};
pub(crate) use texel_pointers::FIX_TEXEL_POINTERS;

use crate::Pass;
use crate::util::descriptors::split_descriptors;
use crate::util::resources::leads_to_struct;

pub(crate) const SPLIT_RESOURCE_STRUCTS: Pass = Pass::built_in(
    "split-resource-structs",
    "Splits global structs of resources, which Vulkan forbids",
    |editor, cx| {
        if cx.target().is_vulkan() { split_descriptors(editor, cx, leads_to_struct) } else { Ok(()) }
    },
);

pub(crate) const PASSES: &[Pass] = &[
    FIX_STORAGE_CLASSES,
    ISOLATE_RESOURCES,
    EXPAND_INDICES,
    RESOLVE_CHOICES,
    FIX_INTERPOLANTS,
    FIX_TEXEL_POINTERS,
    UNROLL_FOR_OFFSETS,
    FIX_OFFSETS,
    SPLIT_RESOURCE_STRUCTS,
    SPREAD_NON_UNIFORM,
    PLACE_INTERLOCKS,
    CHECK_RESOURCES,
    COPY_ARGUMENTS,
];
