//! What HLSL legalization needs besides the optimizer's passes.

mod arguments;
mod resources;
mod storage_classes;

pub(crate) use arguments::{COPY_ARGUMENTS, FIX_INTERPOLANTS};
pub(crate) use resources::{CHECK_RESOURCES, FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, aliases_hlsl_buffers};
pub(crate) use storage_classes::FIX_STORAGE_CLASSES;

use crate::Pass;

pub(crate) const PASSES: &[Pass] =
    &[FIX_STORAGE_CLASSES, FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, CHECK_RESOURCES, COPY_ARGUMENTS, FIX_INTERPOLANTS];
