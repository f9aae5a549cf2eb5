//! The optimizer's passes.

mod calls;
mod copies;
mod dead_code;
mod dissolve_switches;
mod duplicates;
mod fall_through;
mod globals;
mod inline;
mod licm;
mod mem2reg;
mod outline;
mod parameters;
mod portable;
mod privates;
mod ranges;
mod sccp;
mod shorten;
pub(crate) mod simplify;
mod simplify_cfg;
mod sroa;
mod unroll;

use crate::Pass;
use crate::pass::Flags;

macro_rules! passes {
    ($($flags:ident { $($module:ident: $($pass:ident),+;)* })*) => {
        $($($(pub(crate) const $pass: Pass = $module::$pass.with(Flags::$flags);)+)*)*
        pub(crate) const PASSES: &[Pass] = &[$($($($pass),+),*),*];
    };
}

passes! {
    OPTIMIZES_CODE {
        inline: INLINE, INLINE_FOR_SIZE, INLINE_ALL, INLINE_NEEDED, INLINE_OPAQUE, MERGE_RETURNS;
        parameters: TRIM_PARAMETERS;
        calls: MERGE_CALLS;
        outline: OUTLINE;
        privates: LOCALIZE_PRIVATES;
        sroa: SPLIT_AGGREGATES, SPLIT_ALL_AGGREGATES;
        mem2reg: SSA;
        copies: PROPAGATE_COPIES;
        ranges: PROPAGATE_RANGES;
        sccp: PROPAGATE_CONSTANTS;
        simplify: SIMPLIFY, SIMPLIFY_FOR_SIZE;
        simplify_cfg: TIDY_FLOW, TIDY_FLOW_FOR_SIZE;
        fall_through: LOWER_FALL_THROUGH;
        dissolve_switches: DISSOLVE_SWITCHES;
        unroll: UNROLL, UNROLL_FOR_SIZE, UNROLL_HINTED, UNROLL_FOR_HANDLES;
        licm: HOIST_INVARIANTS;
        shorten: WIDEN_ACCESSES, SHORTEN;
        dead_code: DEAD_CODE;
    }
    OPTIMIZES {
        portable: MAKE_PORTABLE;
        globals: FOLD_SPEC_CONSTANTS, DEAD_FUNCTIONS, DEAD_GLOBALS;
        duplicates: MERGE_GLOBALS, MERGE_FUNCTIONS;
    }
}
