//! The built-in passes. Each group keeps its own table.

use crate::{Pass, hlsl, legalize, optimize, strip, transform};

static PASSES: &[&[Pass]] = &[legalize::PASSES, optimize::PASSES, hlsl::PASSES, strip::PASSES, transform::PASSES];

/// The names of those that are made with a value, and so are in no table.
const PARAMETERIZED: &[&str] = &[
    "specialize",
    "keep-entry-point",
    "unroll-partially",
    "fuse-loops",
    "split-loops",
    "pack-struct",
    "combine-samplers",
    "dead-output-stores",
    "set-spec-default",
    "switch-descriptor-set",
    "split-small-aggregates",
];

impl Pass {
    /// The built-in passes.
    pub fn all() -> impl Iterator<Item = &'static Pass> {
        PASSES.iter().flat_map(|group| group.iter())
    }

    /// The built-in pass of this name.
    pub fn named(name: &str) -> Option<Pass> {
        Pass::all().find(|pass| pass.name() == name).cloned()
    }

    /// Whether a pass of spv-opt has this name, be it one of [`all`](Self::all) or one that takes a value.
    #[doc(hidden)]
    pub fn is_built_in_name(name: &str) -> bool {
        PARAMETERIZED.contains(&name) || Pass::all().any(|pass| pass.name() == name)
    }
}
