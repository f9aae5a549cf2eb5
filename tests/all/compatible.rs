//! The flags of spirv-opt's small passes and of the checks: each does its job, and nothing that its user would object to.

use spv_opt::flags::COMPATIBLE;
use spv_opt::ir::Editor;
use spv_opt::ir::grammar::Op;
use spv_opt::{Checking, Error, Optimizer, Output, Pass, Target, Verdict};
use spv_opt_testkit::fixture;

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

/// Each flag that relaxes a rule, and the change to the module that needs it under Vulkan 1.0.
const RELAXED: &[(&str, &[(&str, &str)])] = &[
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
    (
        "--relax-struct-store",
        &[
            (
                "%In =",
                "%One = OpTypeStruct %uint %Twin = OpTypeStruct %uint %OnePtr = OpTypePointer Private %One %In =",
            ),
            ("%index =", "%one = OpVariable %OnePtr Private %twin = OpConstantNull %Twin %index ="),
            ("OpStore %local %x", "OpStore %one %twin"),
        ],
    ),
    (
        "--allow-offset-texture-operand",
        &[
            ("OpCapability Int64", "OpCapability ImageGatherExtended"),
            ("%true =", "%image = OpTypeImage %uint 2D 0 0 0 1 Unknown %uvec4 = OpTypeVector %uint 4 %true ="),
            (
                "OpBitReverse %uint %x",
                "OpUndef %uint %any = OpUndef %image %texel = OpImageFetch %uvec4 %any %zeros Offset %zeros",
            ),
        ],
    ),
];

#[test]
fn each_relaxation_lets_its_module_through() {
    for (flag, changes) in RELAXED {
        let start = SOURCE.replace("Version: 1.3", "Version: 1.0");
        let source = changes.iter().fold(start, |source, (old, new)| source.replace(old, new));
        let job = Optimizer::new().target(Target::Vulkan1_0);
        assert!(job.validate(&source).is_err(), "{flag}");
        job.flags([flag]).unwrap().validate(&source).unwrap_or_else(|error| panic!("{flag}: {error}"));
    }
}

/// A compute shader of SPIR-V 1.5, from the lines that each part of it has beyond the usual.
fn compute([declarations, modes, globals, code]: [&str; 4]) -> String {
    format!(
        r#"; Version: 1.5
        OpCapability Shader {declarations}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %variable {modes}
        %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %u1 = OpConstant %uint 1 {globals}
        %main = OpFunction %void None %fn %entry = OpLabel {code} OpReturn OpFunctionEnd"#
    )
}

/// Those among the flags with which a module is valid under Vulkan 1.2.
fn accepting<'a>(source: &str, flags: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let job = |flag| Optimizer::new().target(Target::Vulkan1_2).flags([flag]).unwrap();
    flags.filter(|&flag| job(flag).validate(source).is_ok()).collect()
}

fn switches() -> impl Iterator<Item = &'static str> {
    COMPATIBLE.iter().filter(|flag| flag.value.is_none()).map(|flag| flag.name)
}

#[test]
fn local_size_id_takes_its_flag_before_vulkan_1_3() {
    let globals = "%pointer = OpTypePointer Private %uint %variable = OpVariable %pointer Private";
    let source = compute(["", "OpExecutionModeId %main LocalSizeId %u1 %u1 %u1", globals, ""]);
    assert_eq!(accepting(&source, switches()), ["--allow-localsizeid"]);
}

#[test]
fn workgroup_blocks_have_a_flag_of_their_own_for_scalar_layout() {
    let source = compute([
        r#"OpCapability WorkgroupMemoryExplicitLayoutKHR OpExtension "SPV_KHR_workgroup_memory_explicit_layout""#,
        "OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpDecorate %array ArrayStride 12",
        "%uvec3 = OpTypeVector %uint 3 %array = OpTypeArray %uvec3 %u1 %block = OpTypeStruct %array
        %pointer = OpTypePointer Workgroup %block %variable = OpVariable %pointer Workgroup",
        "",
    ]);
    assert_eq!(accepting(&source, switches()), ["--workgroup-scalar-block-layout", "--skip-block-layout"]);
}

#[test]
fn each_descriptor_layout_binds_its_own_kind() {
    let kinds = [
        ("--buffer-descriptor-layout=16:16", "OpTypeBufferEXT StorageBuffer"),
        ("--image-descriptor-layout=16:16", "OpTypeImage %uint 2D 0 0 0 1 Unknown"),
        ("--sampler-descriptor-layout=16:16", "OpTypeSampler"),
        ("--tensor-descriptor-layout=16:16", "OpTypeTensorARM %uint %u1"),
    ];
    let flags = || kinds.iter().map(|&(flag, _)| flag);
    for (own, ty) in kinds {
        let source = compute([
            r#"OpCapability DescriptorHeapEXT OpCapability TensorsARM
            OpExtension "SPV_EXT_descriptor_heap" OpExtension "SPV_KHR_untyped_pointers" OpExtension "SPV_ARM_tensors""#,
            "OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %variable BuiltIn ResourceHeapEXT OpMemberDecorate %heap 0 Offset 8",
            &format!(
                "%descriptor = {ty} %heap = OpTypeStruct %descriptor
                %pointer = OpTypeUntypedPointerKHR UniformConstant %variable = OpUntypedVariableKHR %pointer UniformConstant"
            ),
            "%start = OpUntypedAccessChainKHR %pointer %heap %variable",
        ]);
        assert_eq!(accepting(&source, flags()), flags().filter(|&flag| flag != own).collect::<Vec<_>>());
        assert_eq!(accepting(&source, [&*own.replace("16", "8")].into_iter()).len(), 1, "{own}");
    }
}

/// Both checks give one verdict, so only the order of the findings tells which has run.
#[test]
fn validating_after_all_goes_through_the_whole_module() {
    let clumsy = Pass::new("clumsy", |editor, _| {
        let first = |editor: &Editor, op| editor.all_insts().find(|&inst| editor.op(inst) == op).unwrap();
        for op in [Op::IEqual, Op::ULessThan] {
            editor.set_operand(first(editor, op), 0, first(editor, Op::ConstantTrue));
        }
        Ok(())
    });
    let blamed = |flags: &[&str]| -> Vec<String> {
        let error = Optimizer::new().pass(clumsy.clone()).flags(flags).unwrap().run(SOURCE).unwrap_err();
        let Error::Broken { pass: "clumsy", diagnostics, .. } = error else { panic!("{error}") };
        diagnostics.into_iter().filter_map(|each| each.function).collect()
    };
    assert_eq!(blamed(&[]), ["take_sampler", "main"]);
    assert_eq!(blamed(&["--validate-after-all"]), ["main", "take_sampler"]);
}

/// Runs a pass that, if it is wrong, leaves out an addition.
fn verified(flags: &[&str], is_wrong: bool) -> Result<Output, Error> {
    let forgetful = Pass::new("forgetful", move |editor, _| {
        for sum in editor.insts_where(|op| op == Op::FAdd && is_wrong) {
            editor.replace(sum, editor.id_at(sum, 0).unwrap());
        }
        Ok(())
    });
    let source = fixture::compute("%sum = OpFAdd %float %f %f1\nOpStore %fout %sum");
    Optimizer::new().pass(forgetful).flags(flags).unwrap().run(&source)
}

#[test]
fn the_seed_of_verification_decides_its_inputs() {
    let inputs = |flag| match verified(&[flag], true) {
        Err(Error::Miscompiled { difference, .. }) => difference.inputs,
        _ => panic!("{flag} lets a wrong pass through"),
    };
    assert_eq!(inputs("--verify"), inputs("--verify-seed=0"));
    assert_ne!(inputs("--verify"), inputs("--verify-seed=1"));
}

#[test]
fn verification_runs_as_many_rounds_as_asked() {
    let runs = |flags| match verified(flags, false).unwrap().verdict {
        Some(Verdict::Same(coverage)) => coverage.runs,
        verdict => panic!("{verdict:?}"),
    };
    assert_eq!(runs(&["--verify"]), 16);
    assert_eq!(runs(&["--verify-rounds=3", "--verify"]), 3);
    assert!(Optimizer::new().flags(["--verify-rounds=0"]).is_err());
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
fn the_manual_lists_every_flag() {
    let manual = include_str!("../../docs/from-spirv-opt.md");
    let flags = COMPATIBLE.iter().map(|flag| flag.name);
    assert_eq!(flags.filter(|flag| !manual.contains(&format!("`{flag}"))).collect::<Vec<_>>(), [""; 0]);
}
