//! The optimizer's passes.

pub(crate) mod dead_globals;

pub(crate) use dead_globals::{DEAD_FUNCTIONS, DEAD_GLOBALS};

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[DEAD_FUNCTIONS, DEAD_GLOBALS];
