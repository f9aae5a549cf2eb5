//! The flags of spirv-opt's small passes: each does its job, and nothing that its user would object to.

use spv_opt::flags::{COMPATIBLE, MISSING};
use spv_opt::{Checking, Optimizer, Pass, Target};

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
    ("--eliminate-dead-variables", "%spare ="),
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
    ("--reduce-load-size=0.2", "%whole_table"),
    ("--strength-reduction", "OpIMul"),
    ("--loop-unroll", "OpLoopMerge"),
    ("--loop-invariant-code-motion", "%step %invariant ="),
    ("--fold-spec-const-op-composite", "OpSpecConstantOp"),
    ("--strip-debug", "OpName"),
    ("--strip-nonsemantic", "UserSemantic"),
    ("--strip-reflect", "UserSemantic"),
    ("--trim-capabilities", "Int64"),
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
        assert!(flag.contains("strip") || text.contains("OpName %main") && text.contains("UserSemantic"), "{flag}");
        assert!(flag.contains("inline") || text.contains("OpFunctionCall %void %take_sampler"), "{flag}");
        assert!(flag.contains("unroll") || text.contains("OpLoopMerge"), "{flag}");
    }
}

#[test]
fn removing_dead_variables_leaves_the_interface_and_the_functions() {
    let text = after(&["--eliminate-dead-variables"]);
    assert!(text.contains("%spare_input = ") && text.contains("%uncalled = "));
}

#[test]
fn flags_keep_to_their_limits() {
    assert!(after(&["--scalar-replacement=1"]).contains("%second"));
    assert!(after(&["--reduce-load-size=0.1"]).contains("%whole_table"));
    assert!(
        Optimizer::new().flags(["--canonicalize-ids", "--max-id-bound=200"]).unwrap().run(SOURCE).unwrap().words()[3]
            <= 200
    );
}

#[test]
fn any_two_flags_give_a_valid_module() {
    for &(first, _) in EFFECTS {
        EFFECTS.iter().step_by(3).for_each(|&(second, _)| drop(after(&[first, second])));
    }
}

/// Each flag, and a decoration on something that nothing uses.
const PRESERVED: [(&str, &str); 3] = [
    ("--preserve-bindings", "Binding 7"),
    ("--preserve-interface", "Location 7"),
    ("--preserve-spec-constants", "SpecId 7"),
];

#[test]
fn preserving_binds_every_pass() {
    let passes = Pass::all().map(|pass| format!("--passes={}", pass.name()));
    let presets =
        ["-O", "-Os", "--legalize-hlsl", "--legalize --target spv1.6 -Os", "--legalize --target vulkan1.0 -O"];
    let jobs: Vec<String> = passes.filter(|job| !job.contains("freeze")).chain(presets.map(String::from)).collect();
    for (flag, decoration) in PRESERVED {
        assert!(!after(&["-O"]).contains(decoration));
        for job in &jobs {
            let text = after(&[&job.split(' ').collect::<Vec<_>>()[..], &[flag]].concat());
            let is_listed = flag != "--preserve-interface" || text.contains("%color %spare_input");
            assert!(text.contains(decoration) && is_listed, "{job} {flag}");
        }
    }
}

/// Each flag that eases a rule, and the change to the module that needs it under Vulkan 1.0.
const EASED: &[(&str, &[(&str, &str)])] = &[
    ("--uniform-buffer-standard-layout", &[("ArrayStride 16", "ArrayStride 4")]),
    ("--scalar-block-layout", &[("ArrayStride 16", "ArrayStride 4")]),
    ("--skip-block-layout", &[("ArrayStride 16", "ArrayStride 5")]),
    (
        "--relax-block-layout",
        &[
            ("Struct %Table", "Struct %Table %uint %uvec2"),
            ("Offset 0", "Offset 0 OpMemberDecorate %Params 1 Offset 128 OpMemberDecorate %Params 2 Offset 132"),
        ],
    ),
    (
        "--relax-logical-pointer",
        &[(
            "%In =",
            "%Held = OpTypePointer Private %Table %Holder = OpTypePointer Private %Held %holder = OpVariable %Holder Private %In =",
        )],
    ),
    ("--before-hlsl-legalization", &[("%Params = ", "%Handles = OpTypeStruct %sampler %Params = ")]),
    (
        "--allow-vulkan-32-bit-bitwise",
        &[
            ("%uvec2 = ", "%ulong = OpTypeInt 64 0 %big = OpConstant %ulong 1 %uvec2 = "),
            ("OpBitReverse %uint %x", "OpBitCount %uint %big"),
        ],
    ),
];

#[test]
fn each_relaxation_lets_its_module_through() {
    for (flag, changes) in EASED {
        let start = SOURCE.replace("Version: 1.3", "Version: 1.0");
        let source = changes.iter().fold(start, |source, (old, new)| source.replace(old, new));
        let job = Optimizer::new().target(Target::Vulkan1_0);
        assert!(job.validate(&source).is_err(), "{flag}");
        job.flags([flag]).unwrap().validate(&source).unwrap_or_else(|error| panic!("{flag}: {error}"));
    }
}

#[test]
fn each_limit_can_be_lowered() {
    let source = SOURCE.replace("OpBranchConditional %is_zero %early %late", "OpSwitch %y %late 0 %early");
    Optimizer::new().validate(&source).unwrap();
    for flag in COMPATIBLE.iter().filter(|flag| flag.name.starts_with("--max-")) {
        assert!(Optimizer::new().flags([flag.name, "0"]).unwrap().validate(&source).is_err(), "{}", flag.name);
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
