//! Transforms that run only on request, because they change what an application sees of a module.

pub(crate) mod memory_model;

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[memory_model::UPGRADE_MEMORY_MODEL];
