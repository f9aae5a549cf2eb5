//! Transforms that `-O` and `-Os` do not run: they change what an application sees of a module, or suit only some drivers.

mod accesses;
mod allow_inlining;
mod amd;
mod bindings;
mod canonical_ids;
mod combine_samplers;
mod dead_components;
mod dead_members;
mod dead_output_stores;
mod descriptor_switches;
mod descriptors;
mod entry_point;
mod flatten;
mod forward_references;
mod half_floats;
mod invalid_opcodes;
mod kills;
mod loop_unreachables;
mod loops;
mod memory_model;
mod nested_arrays;
mod reconvergence;
mod relax_floats;
mod robust_access;
mod samplers;
mod sink;
mod specialize;
mod split_interface;
mod strength_reduction;
mod struct_packing;
mod untyped_pointers;
mod unused;
mod volatile;

pub(crate) use forward_references::MARK_FORWARD_REFERENCES;
pub(crate) use kills::WRAP_KILLS;
pub(crate) use nested_arrays::FLATTEN_DESCRIPTOR_ARRAYS;
pub(crate) use specialize::FREEZE_SPEC_CONSTANTS;
pub(crate) use specialize::SpecConstant;
pub use specialize::has_spec_constant;
pub use struct_packing::Packing;
pub(crate) use unused::TRIM_INTERFACES;

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[
    FREEZE_SPEC_CONSTANTS,
    descriptors::SPLIT_DESCRIPTORS,
    descriptors::SPLIT_DESCRIPTOR_ARRAYS,
    descriptors::SPLIT_DESCRIPTOR_STRUCTS,
    FLATTEN_DESCRIPTOR_ARRAYS,
    samplers::SPLIT_SAMPLERS,
    bindings::RESOLVE_BINDING_CONFLICTS,
    memory_model::UPGRADE_MEMORY_MODEL,
    volatile::SPREAD_VOLATILE,
    dead_members::DEAD_MEMBERS,
    forward_references::MARK_FORWARD_REFERENCES,
    dead_components::DEAD_INPUT_COMPONENTS,
    dead_components::DEAD_INPUT_COMPONENTS_SAFE,
    dead_components::DEAD_OUTPUT_COMPONENTS,
    split_interface::SPLIT_INTERFACE_VARIABLES,
    relax_floats::RELAX_FLOATS,
    half_floats::RELAXED_TO_HALF,
    invalid_opcodes::REPLACE_INVALID_OPCODES,
    loop_unreachables::BREAK_AT_UNREACHABLE,
    untyped_pointers::UNTYPE_POINTERS,
    amd::AMD_TO_KHR,
    robust_access::CLAMP_INDICES,
    descriptor_switches::SWITCH_ON_DESCRIPTOR_INDICES,
    canonical_ids::CANONICALIZE_IDS,
    flatten::FLATTEN_DECORATIONS,
    allow_inlining::ALLOW_INLINING,
    kills::WRAP_KILLS,
    accesses::JOIN_ACCESS_CHAINS,
    accesses::NARROW_LOADS,
    sink::SINK_LOADS,
    loops::UNSWITCH,
    loops::PEEL,
    unused::DEAD_CONSTANTS,
    unused::DEAD_VARIABLES,
    unused::DEAD_OUTPUTS,
    strength_reduction::MULTIPLY_BY_SHIFTING,
    unused::TRIM_INTERFACES,
    reconvergence::ADD_RECONVERGENCE,
    reconvergence::REMOVE_RECONVERGENCE,
];
