//! The sequences of passes behind the presets.
//!
//! Rounds are written out, since they cost nothing once the code has settled: a pass skips each function that is as it
//! left it.

use spv_opt_ir::Module;

use crate::legalize::TRIM_REQUIREMENTS;
use crate::optimize::*;
use crate::{Pass, Settings};

/// `--legalize`: the conversions for the version that the output will have.
pub fn legalize(module: &Module, settings: &Settings) -> Vec<Pass> {
    crate::legalize::pipeline(module, settings)
}

/// `--legalize-hlsl`: optimizes until every resource is named where it is used.
pub fn legalize_hlsl() -> Vec<Pass> {
    let round = [
        SPLIT_AGGREGATES,
        SSA,
        FIX_STORAGE_CLASSES,
        SIMPLIFY,
        PROPAGATE_COPIES,
        DEAD_CODE,
        TIDY_FLOW,
        UNROLL_FOR_HANDLES,
    ];
    let start = [DEAD_FUNCTIONS, INLINE_ALL, FIX_STORAGE_CLASSES, DEAD_FUNCTIONS, LOCALIZE_PRIVATES];
    [&start[..], &round, &round, &round, &round, &round, &[DEAD_GLOBALS, CHECK_RESOURCES]].concat()
}

/// `-O`: the least work for the driver.
pub fn for_speed() -> Vec<Pass> {
    let round = [SPLIT_AGGREGATES, SSA, SIMPLIFY, PROPAGATE_COPIES, DEAD_CODE, TIDY_FLOW];
    [
        &[DEAD_FUNCTIONS, FOLD_SPEC_CONSTANTS, MERGE_GLOBALS, INLINE, LOCALIZE_PRIVATES][..],
        &round,
        &[UNROLL],
        &round,
        &[UNROLL, TRIM_PARAMETERS, LOCALIZE_PRIVATES, HOIST_INVARIANTS],
        &round,
        &[DEAD_GLOBALS, TRIM_REQUIREMENTS],
    ]
    .concat()
}

/// `-Os`: the fewest bytes.
pub fn for_size() -> Vec<Pass> {
    let round = [SPLIT_AGGREGATES, SSA, SIMPLIFY_FOR_SIZE, PROPAGATE_COPIES, DEAD_CODE, TIDY_FLOW_FOR_SIZE];
    let across_calls =
        [DEAD_FUNCTIONS, MERGE_FUNCTIONS, INLINE_FOR_SIZE, TRIM_PARAMETERS, LOCALIZE_PRIVATES, UNROLL_FOR_SIZE];
    [
        &[DEAD_FUNCTIONS, FOLD_SPEC_CONSTANTS, MERGE_GLOBALS, LOCALIZE_PRIVATES][..],
        &round,
        &across_calls,
        &round,
        &across_calls,
        &round,
        &across_calls,
        &round,
        &[WIDEN_ACCESSES],
        &round,
        &[DEAD_GLOBALS, SHORTEN, MERGE_GLOBALS, DEAD_GLOBALS, TRIM_REQUIREMENTS],
    ]
    .concat()
}
