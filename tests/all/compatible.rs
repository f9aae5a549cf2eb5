//! The flags of spirv-opt's small passes: each does its job, and nothing that its user would object to.

use spv_opt::flags::{COMPATIBLE, MISSING};
use spv_opt::{Checking, Optimizer};

const SOURCE: &str = include_str!("compatible.spvasm");

fn after(flags: &[&str]) -> String {
    let job = Optimizer::new().flags(flags).unwrap().checking(Checking::Everything);
    let text = job.run(SOURCE).unwrap_or_else(|error| panic!("{flags:?}: {error}")).module.disassemble();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each flag, and text that it leaves less of.
const EFFECTS: &[(&str, &str)] = &[
    ("--inline-entry-points-exhaustive", "OpFunctionCall"),
    ("--inline-entry-points-opaque", "OpFunctionCall %void %take_sampler"),
    ("--merge-return", "OpReturn"),
    ("--wrap-opkill", "%discard = OpLabel OpKill"),
    ("--eliminate-dead-functions", "%uncalled"),
    ("--eliminate-dead-code-aggressive", "%spare"),
    ("--eliminate-dead-variables", "%spare"),
    ("--eliminate-dead-const", "%unused"),
    ("--eliminate-dead-inserts", "%overwritten"),
    ("--vector-dce", "%negated"),
    ("--eliminate-dead-branches", "%reversed"),
    ("--merge-blocks", "OpBranch %next"),
    ("--cfg-cleanup", "%counted"),
    ("--if-conversion", "OpPhi"),
    ("--private-to-local", "%scratch = OpVariable %Private"),
    ("--ssa-rewrite", "%from_local"),
    ("--eliminate-local-single-block", "%from_local"),
    ("--eliminate-local-single-store", "%from_local"),
    ("--eliminate-local-multi-store", "%from_local"),
    ("--convert-local-access-chains", "%second"),
    ("--scalar-replacement", "%second"),
    ("--scalar-replacement=0", "%second"),
    ("--scalar-replacement=2", "%second"),
    ("--copy-propagate-arrays", "OpAccessChain %Local %copy"),
    ("--ccp", "%seven"),
    ("--simplify-instructions", "%seven"),
    ("--redundancy-elimination", "%twice"),
    ("--local-redundancy-elimination", "%twice"),
    ("--eliminate-insert-extract", "%extracted"),
    ("--combine-access-chains", "OpAccessChain %EntryPtr %table"),
    ("--reduce-load-size", "%whole_table"),
    ("--strength-reduction", "OpIMul"),
    ("--loop-unroll", "OpLoopMerge"),
    ("--loop-invariant-code-motion", "%step %invariant ="),
    ("--fold-spec-const-op-composite", "OpSpecConstantOp"),
    ("--unify-const", "%another_u8"),
    ("--remove-duplicates", "%SamePair"),
];

#[test]
fn each_flag_has_its_effect() {
    let before = after(&[]);
    let has_effect =
        |&&(flag, text): &&(&str, &str)| after(&[flag]).matches(text).count() < before.matches(text).count();
    assert_eq!(EFFECTS.iter().filter(|row| !has_effect(row)).collect::<Vec<_>>(), [&("", ""); 0]);
}

#[test]
fn only_the_flags_for_it_inline_strip_or_unroll() {
    for &(flag, _) in EFFECTS {
        let text = after(&[flag]);
        assert!(text.contains("OpName %main"), "{flag}");
        assert!(flag.contains("inline") || text.contains("OpFunctionCall %void %take_sampler"), "{flag}");
        assert!(flag.contains("unroll") || text.contains("OpLoopMerge"), "{flag}");
    }
}

#[test]
fn scalar_replacement_keeps_to_its_limit() {
    assert!(after(&["--scalar-replacement=1"]).contains("%second"));
}

#[test]
fn any_two_flags_give_a_valid_module() {
    for &(first, _) in EFFECTS {
        EFFECTS.iter().step_by(3).for_each(|&(second, _)| drop(after(&[first, second])));
    }
}

#[test]
fn a_missing_flag_is_refused_by_name() {
    for &flag in MISSING {
        let error = Optimizer::new().flags([format!("{flag}=1")]).unwrap_err().to_string();
        assert_eq!(error, format!("{flag}=1: spv-opt lacks this flag of spirv-opt"));
    }
}

#[test]
fn the_manual_lists_every_flag() {
    let manual = include_str!("../../docs/from-spirv-opt.md");
    let flags = COMPATIBLE.iter().map(|flag| flag.name).chain(MISSING.iter().copied());
    assert_eq!(flags.filter(|flag| !manual.contains(&format!("`{flag}"))).collect::<Vec<_>>(), [""; 0]);
}
