//! The built-in passes. Each group keeps its own table.

use crate::{Pass, hlsl, legalize, optimize, strip, transform};

pub(crate) static PASSES: &[&[Pass]] =
    &[legalize::PASSES, optimize::PASSES, hlsl::PASSES, strip::PASSES, transform::PASSES];

/// The names of those that are made with a value, and so are in no table.
pub(crate) const PARAMETERIZED: &[&str] =
    &["specialize", "set-spec-default", "switch-descriptor-set", "split-small-aggregates"];
