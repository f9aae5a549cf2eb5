//! The built-in passes. Each group keeps its own table.

use crate::{Pass, legalize, optimize, strip, transform};

pub(crate) static PASSES: &[&[Pass]] = &[legalize::PASSES, optimize::PASSES, strip::PASSES, transform::PASSES];
