//! Transforms that `-O` and `-Os` do not run: they change what an application sees of a module, or suit only some drivers.

mod accesses;
mod bindings;
mod canonical_ids;
mod dead_members;
mod descriptors;
mod kills;
pub(crate) mod memory_model;
mod samplers;
mod small;
mod specialize;
mod unused;
pub(crate) mod volatile;

pub(crate) use descriptors::SPLIT_DESCRIPTOR_STRUCTS;
pub(crate) use kills::WRAP_KILLS;
pub(crate) use specialize::FREEZE_SPEC_CONSTANTS;

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[
    FREEZE_SPEC_CONSTANTS,
    descriptors::SPLIT_DESCRIPTORS,
    descriptors::SPLIT_DESCRIPTOR_ARRAYS,
    descriptors::SPLIT_DESCRIPTOR_STRUCTS,
    samplers::SPLIT_SAMPLERS,
    bindings::RESOLVE_BINDING_CONFLICTS,
    memory_model::UPGRADE_MEMORY_MODEL,
    volatile::SPREAD_VOLATILE,
    dead_members::DEAD_MEMBERS,
    canonical_ids::CANONICALIZE_IDS,
    small::FLATTEN_DECORATIONS,
    small::ALLOW_INLINING,
    kills::WRAP_KILLS,
    accesses::JOIN_ACCESS_CHAINS,
    accesses::NARROW_LOADS,
    unused::DEAD_CONSTANTS,
    unused::DEAD_VARIABLES,
    small::MULTIPLY_BY_SHIFTING,
    unused::TRIM_INTERFACES,
    small::ADD_RECONVERGENCE,
    small::REMOVE_RECONVERGENCE,
];
