//! The optimizer's passes.

mod constants;
mod copies;
mod dead_code;
pub(crate) mod dead_globals;
mod duplicates;
mod facts;
mod flow;
mod fold;
mod gathers;
mod hlsl;
mod inline;
mod invariants;
mod parameters;
mod pointer_types;
mod portable;
mod privates;
mod repair;
mod shorten;
mod simplify;
mod spec_constants;
mod split;
mod ssa;
mod unroll;
mod values;
mod whole_accesses;

pub(crate) use facts::Facts;
pub(crate) use hlsl::aliases_hlsl_buffers;
pub(crate) use values::is_plain;

use crate::Pass;

macro_rules! passes {
    ($($module:ident: $($pass:ident),+;)*) => {
        $(pub(crate) use $module::{$($pass),+};)*
        pub(crate) const PASSES: &[Pass] = &[$($($pass),+),*];
    };
}

passes! {
    inline: INLINE, INLINE_FOR_SIZE, INLINE_ALL, INLINE_OPAQUE, MERGE_RETURNS;
    parameters: TRIM_PARAMETERS;
    privates: LOCALIZE_PRIVATES;
    split: SPLIT_AGGREGATES;
    ssa: SSA;
    copies: PROPAGATE_COPIES;
    spec_constants: FOLD_SPEC_CONSTANTS;
    constants: PROPAGATE_CONSTANTS;
    simplify: SIMPLIFY, SIMPLIFY_FOR_SIZE;
    flow: TIDY_FLOW, TIDY_FLOW_FOR_SIZE;
    unroll: UNROLL, UNROLL_FOR_SIZE, UNROLL_HINTED, UNROLL_FOR_HANDLES;
    invariants: HOIST_INVARIANTS;
    shorten: WIDEN_ACCESSES, SHORTEN;
    portable: MAKE_PORTABLE;
    dead_code: DEAD_CODE;
    dead_globals: DEAD_FUNCTIONS, DEAD_GLOBALS;
    duplicates: MERGE_GLOBALS, MERGE_FUNCTIONS;
    pointer_types: FIX_STORAGE_CLASSES;
    hlsl: FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, CHECK_RESOURCES;
}
