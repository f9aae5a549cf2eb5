//! What HLSL legalization needs besides the optimizer's passes.

mod arguments;
pub(crate) mod gathers;
pub(crate) mod pointer_types;
mod resources;

pub(crate) use arguments::{COPY_ARGUMENTS, FIX_INTERPOLANTS};
pub(crate) use pointer_types::FIX_STORAGE_CLASSES;
pub(crate) use resources::{CHECK_RESOURCES, FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, aliases_hlsl_buffers};

use crate::Pass;

pub(crate) const PASSES: &[Pass] =
    &[FIX_STORAGE_CLASSES, FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, CHECK_RESOURCES, COPY_ARGUMENTS, FIX_INTERPOLANTS];
