//! The built-in passes. Each group keeps its own table.

use crate::{Pass, optimize, strip};

pub(crate) static PASSES: &[&[Pass]] = &[optimize::PASSES, strip::PASSES];
