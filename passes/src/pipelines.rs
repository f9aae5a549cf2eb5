//! The sequences of passes behind the presets.
//!
//! A round costs little once the code has converged, since a pass skips each function that is as it left it.

use std::sync::LazyLock;

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Inst, Module};

use crate::hlsl::*;
use crate::legalize::TRIM_REQUIREMENTS;
use crate::optimize::*;
use crate::pass::Flags;
use crate::transform::*;
use crate::{Pass, Settings};

/// Passes that run in rounds, until they change nothing or have had `max` rounds.
pub struct Repeat<'a> {
    /// One round.
    pub passes: &'a [Pass],
    /// The most rounds.
    pub max: u8,
}

impl Repeat<'_> {
    /// Every round, so that each pass has one number to bisect by whatever the module is. The manager leaves out a
    /// pass of a later round if the module has not changed since its last turn.
    pub fn unrolled(&self) -> Vec<Pass> {
        let mut unrolled = Vec::with_capacity(self.passes.len() * usize::from(self.max));
        for round in 0..self.max {
            for pass in self.passes {
                let mut pass = pass.clone();
                pass.period = (round > 0).then_some(self.passes.len());
                unrolled.push(pass);
            }
        }
        unrolled
    }
}

/// A round unrolls one level of nested loops, and the last one cleans up.
const MAX_HLSL_ROUNDS: u8 = 5;
/// A round resolves the choices among plain resources, which may have been the options of another choice.
const MAX_RESOLVING_ROUNDS: u8 = 4;

/// `--legalize`: the conversions for the version that the output will have.
pub fn legalize(module: &Module, settings: &Settings) -> Vec<Pass> {
    let version = if settings.has_target { settings.validation.target.version() } else { module.version() };
    if aliases_hlsl_buffers(module) { [legalize_hlsl(), conversions(version)].concat() } else { conversions(version) }
}

/// The conversions that output of this version needs.
pub fn conversions(version: Version) -> Vec<Pass> {
    crate::legalize::pipeline(version)
}

/// `--legalize-hlsl`: optimizes until every resource is named where it is used, and then resolves what is left.
pub fn legalize_hlsl() -> Vec<Pass> {
    let inlining = [DEAD_FUNCTIONS, FIX_STORAGE_CLASSES, WRAP_KILLS, INLINE_NEEDED, INLINE_ALL, DEAD_FUNCTIONS];
    let copies = [FIX_INTERPOLANTS, FIX_TEXEL_POINTERS];
    let promotion = [SPLIT_AGGREGATES, ISOLATE_RESOURCES, SPLIT_AGGREGATES, SSA, FIX_STORAGE_CLASSES, SIMPLIFY];
    let optimizing = [
        &[DISSOLVE_SWITCHES][..],
        &promotion,
        &[PROPAGATE_COPIES, DEAD_CODE, TIDY_FLOW, UNROLL_FOR_HANDLES, UNROLL_FOR_OFFSETS],
    ]
    .concat();
    let resolving = [&[EXPAND_INDICES][..], &promotion, &copies, &[DEAD_CODE, TIDY_FLOW, RESOLVE_CHOICES]].concat();
    let descriptors = [FIX_OFFSETS, SPLIT_RESOURCE_STRUCTS, FLATTEN_DESCRIPTOR_ARRAYS, SPREAD_NON_UNIFORM];
    [
        &inlining[..],
        &[LOCALIZE_PRIVATES],
        &copies,
        &Repeat { passes: &optimizing, max: MAX_HLSL_ROUNDS }.unrolled(),
        &Repeat { passes: &resolving, max: MAX_RESOLVING_ROUNDS }.unrolled(),
        &descriptors,
        &[PLACE_INTERLOCKS, MAKE_PORTABLE, TRIM_INTERFACES, DEAD_GLOBALS, MARK_FORWARD_REFERENCES, CHECK_RESOURCES],
    ]
    .concat()
}

/// `-O`: the least work for the driver.
pub static FOR_SPEED: LazyLock<Vec<Pass>> = LazyLock::new(|| {
    // What moves code comes before `simplify`, which then mostly needs one run.
    let promotion = [DISSOLVE_SWITCHES, SPLIT_AGGREGATES, SSA, TIDY_FLOW];
    let cleanup = [SIMPLIFY, PROPAGATE_COPIES, DEAD_CODE, TIDY_FLOW];
    preset(&[
        &[DEAD_FUNCTIONS, FOLD_SPEC_CONSTANTS, MERGE_GLOBALS, LOWER_FALL_THROUGH, INLINE, LOCALIZE_PRIVATES][..],
        &promotion,
        &[HOIST_INVARIANTS, SIMPLIFY, PROPAGATE_COPIES],
        &[PROPAGATE_RANGES, PROPAGATE_CONSTANTS, UNROLL, HOIST_INVARIANTS],
        &promotion,
        &cleanup,
        &[UNROLL, TRIM_PARAMETERS, LOCALIZE_PRIVATES],
        &promotion,
        &cleanup,
        &[MAKE_PORTABLE, DEAD_GLOBALS, TRIM_REQUIREMENTS],
    ])
});

/// What is left to do to an optimized module once its specialization constants have these bits, or their defaults.
pub fn specialize(values: Vec<(Inst, u64)>) -> Vec<Pass> {
    let mut passes = vec![Pass::set_spec_bits(values), FREEZE_SPEC_CONSTANTS];
    passes.extend(preset(&[&[SIMPLIFY, DEAD_CODE, TIDY_FLOW, MAKE_PORTABLE, DEAD_GLOBALS]]));
    passes
}

/// A round takes one level of calls or of nested loops. Few modules need more than three.
const MAX_ROUNDS_FOR_SIZE: u8 = 5;

/// `-Os`: the fewest bytes.
pub static FOR_SIZE: LazyLock<Vec<Pass>> = LazyLock::new(|| {
    let [simplify, tidy_flow] = [SIMPLIFY_FOR_SIZE, TIDY_FLOW_FOR_SIZE].map(|pass| pass.with(Flags::CONVERGES));
    let within_functions = [DISSOLVE_SWITCHES, SPLIT_AGGREGATES, SSA, simplify, PROPAGATE_COPIES, DEAD_CODE, tidy_flow];
    let across_calls =
        [MERGE_CALLS, DEAD_FUNCTIONS, MERGE_FUNCTIONS, INLINE_FOR_SIZE, TRIM_PARAMETERS, LOCALIZE_PRIVATES];
    let round = [
        &across_calls[..],
        &[UNROLL_FOR_SIZE],
        &within_functions,
        &[PROPAGATE_RANGES, PROPAGATE_CONSTANTS, WIDEN_ACCESSES],
    ]
    .concat();
    // What `shorten` leaves hides some things from the other passes, and shows them others.
    let last_round = [&[DEAD_GLOBALS, SHORTEN, MERGE_GLOBALS][..], &round].concat();
    preset(&[
        &[DEAD_FUNCTIONS, FOLD_SPEC_CONSTANTS, MERGE_GLOBALS, LOWER_FALL_THROUGH, LOCALIZE_PRIVATES][..],
        &within_functions,
        &Repeat { passes: &round, max: MAX_ROUNDS_FOR_SIZE }.unrolled(),
        &Repeat { passes: &last_round, max: MAX_ROUNDS_FOR_SIZE }.unrolled(),
        &[MAKE_PORTABLE, DEAD_GLOBALS, SHORTEN, MERGE_GLOBALS],
        &Repeat { passes: &[OUTLINE.with(Flags::CONVERGES)], max: MAX_ROUNDS_FOR_SIZE }.unrolled(),
        &[MAKE_PORTABLE, DEAD_GLOBALS, TRIM_REQUIREMENTS],
    ])
});

/// Has `make-portable` follow the last pass that reshapes code, as it does in the presets.
pub fn keep_portable(passes: &mut Vec<Pass>) {
    let last = passes.iter().rposition(|pass| pass.has(Flags::RESHAPES_CODE) || pass.is_same_as(&MAKE_PORTABLE));
    if let Some(last) = last.filter(|&last| passes[last].has(Flags::RESHAPES_CODE)) {
        passes.insert(last + 1, MAKE_PORTABLE.with(Flags::FOLLOWS_EDITS));
    }
}

fn preset(parts: &[&[Pass]]) -> Vec<Pass> {
    parts.concat().into_iter().map(|pass| pass.with(Flags::IN_PRESET)).collect()
}
