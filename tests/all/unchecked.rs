//! Without validation, bad input gives an error or some output, and a legalizer still does its job.

use spv_opt::ir::Position;
use spv_opt::ir::grammar::Op;
use spv_opt::{Checking, Error, NotVerified, Optimizer, Pass, Relax, Target, Verdict};
use spv_opt_testkit::fixture::{compute, fragment};

#[test]
fn what_no_pass_can_work_on_is_an_error() {
    for lines in [
        "%c = OpConstantComposite %v2uint %c %c\n%s = OpIAdd %v2uint %c %c",
        "%a = OpSpecConstantOp %uint IAdd %b %u1\n%b = OpSpecConstantOp %uint IAdd %a %u1\nOpStore %out %a",
        "%Self = OpTypeStruct %Self\n%null = OpConstantNull %Self",
        "%Row = OpTypeArray %Row %u2\n%local = OpTypePointer Function %Row\n%v = OpVariable %local Function",
        "OpTypeForwardPointer %p PhysicalStorageBuffer\n%Row = OpTypeArray %p %u2\n%p = OpTypePointer PhysicalStorageBuffer %Row",
        "%Row = OpTypeArray %uint %n\n%n = OpConstantNull %Row",
        "%a = OpCopyObject %uint %a\nOpStore %out %a",
        "%p = OpAccessChain %buffer_uint %q\n%q = OpAccessChain %buffer_uint %p\nOpStore %q %x",
        "%Wide = OpTypeMatrix %v4float 4000000000",
        "%Empty = OpTypeVector %uint 0",
        "%a = OpIAdd %u1 %x %y",
        "OpBranch %on\n%on = OpLabel\n%a = OpPhi %uint %x %y",
        "OpBranch %x\n%on = OpLabel",
        "OpBranch %again\n%again = OpLabel\n%c = OpULessThan %bool %x %y\nOpBranchConditional %c %again %on\n%on = OpLabel",
        "OpSelectionMerge %end None\nOpSwitch %x %a\n%a = OpLabel\nOpSelectionMerge %end None\nOpSwitch %y %end\n%end = OpLabel",
        "OpBranch %loop\n%loop = OpLabel\nOpLoopMerge %exit %next None\nOpBranchConditional %true %body %next\n%next = OpLabel
         OpBranch %loop\n%body = OpLabel\nOpSelectionMerge %end None\nOpBranchConditional %true %exit %end\n%exit = OpLabel
         OpBranch %end\n%end = OpLabel",
        "OpSelectionMerge %end None\nOpBranchConditional %true %loop %other\n%other = OpLabel\nOpBranch %end\n%loop = OpLabel
         OpLoopMerge %exit %other None\nOpBranchConditional %true %loop %exit\n%exit = OpLabel\nOpBranch %end\n%end = OpLabel",
        "OpBranch %theirs\n%on = OpLabel\n%other = OpFunction %void None %action\n%theirs = OpLabel\nOpReturn\nOpFunctionEnd",
    ] {
        for flag in ["-O", "-Os", "--legalize", "--legalize-hlsl"] {
            let result = Optimizer::new().flags([flag, "--skip-validation"]).unwrap().run(&compute(lines));
            assert!(matches!(result, Err(Error::Invalid(_))), "{flag}: {lines}");
        }
    }
}

#[test]
fn a_pass_that_panics_on_invalid_input_gives_the_rule_that_it_breaks() {
    let trusting = Pass::new("trusting", |editor, _| {
        for store in editor.insts_where(|op| op == Op::Store) {
            assert!(editor.ids(store).any(|operand| editor.storage_class_of(operand).is_some()));
        }
        Ok(())
    });
    let result = Optimizer::new().checking(Checking::Off).pass(trusting).run(&compute("OpStore %x %y"));
    assert!(matches!(result, Err(Error::Invalid(_))));
}

#[test]
fn a_result_type_that_cannot_be_inferred_fails_the_job() {
    let loading = Pass::new("loading", |editor, _| {
        let store = editor.insts_where(|op| op == Op::Store)[0];
        let object = editor.id_at(store, 1).unwrap();
        let loaded = editor.at(Position::Before(store)).load(object);
        editor.erase(loaded);
        Ok(())
    });
    for checking in [Checking::Off, Checking::Changes] {
        let error = Optimizer::new().checking(checking).pass(loading.clone()).run(&compute("OpStore %out %x"));
        assert!(error.unwrap_err().to_string().contains("a new OpLoad do not determine its result type"));
    }
}

/// A caught panic would give `Error::Invalid`.
#[test]
fn no_pass_panics_on_types_that_do_not_fit() {
    let types = "%Pair = OpTypeStruct %uint %uint\n%Three = OpTypeStruct %uint %uint %uint
        %local_pair = OpTypePointer Function %Pair\n%local_three = OpTypePointer Function %Three
        %private_pair = OpTypePointer Private %Pair\n%source = OpVariable %private_pair Private
        %pair = OpVariable %local_pair Function\n%word = OpVariable %local_uint Function";
    let indexed = "%first = OpAccessChain %local_uint %pair %u0\nOpStore %first %x";
    let copied = "%loaded = OpLoad %Pair %source\nOpStore %pair %loaded";
    for (setup, fault) in [
        (indexed, "%all = OpLoad %Three %pair\n%got = OpCompositeExtract %uint %all 2"),
        (indexed, "%all = OpLoad %Pair %pair\n%got = OpCompositeExtract %uint %all 2"),
        (indexed, "OpCopyMemory %pair %word\n%got = OpLoad %uint %first"),
        (copied, "%any = OpAccessChain %local_uint %pair %x\n%got = OpLoad %uint %any"),
        (copied, "%wide = OpAccessChain %local_three %pair\n%all = OpLoad %Three %wide\n%got = OpBitcast %uint %all"),
    ] {
        let source = compute(&format!("{types}\n{setup}\n{fault}\nOpStore %out %got"));
        for flag in ["-O", "-Os", "--passes=propagate-copies"] {
            let result = Optimizer::new().flags([flag, "--skip-validation"]).unwrap().run(&source);
            assert!(matches!(result, Ok(_) | Err(Error::Refused { .. })), "{flag}: {fault}");
        }
    }
}

/// Tests check for overflow, and a caught panic would give `Error::Invalid`.
#[test]
fn no_pass_overflows_on_a_stray_lane_or_branch() {
    for lines in [
        "%a = OpCompositeConstruct %v2uint %x %y\n%b = OpIMul %v2uint %a %a\n%c = OpIAdd %v2uint %a %b
         %first = OpCompositeExtract %uint %b 1\n%far = OpCompositeExtract %uint %c 4294967295
         %d = OpCompositeConstruct %v2uint %first %far\n%e = OpIMul %v2uint %d %d
         %got = OpCompositeExtract %uint %e 0\nOpStore %out %got",
        "OpSelectionMerge %end None\nOpSwitch %x %stray 1 %case\n%case = OpLabel\nOpBranch %loop
         %loop = OpLabel\n%i = OpPhi %uint %u0 %case %more %body\n%goes_on = OpULessThan %bool %i %u1
         OpLoopMerge %exit %stray Unroll\nOpBranchConditional %goes_on %body %exit
         %body = OpLabel\n%more = OpIAdd %uint %i %u1\nOpStore %out %more\nOpBranch %loop
         %exit = OpLabel\nOpBranch %end\n%stray = OpLabel\nOpBranch %end\n%end = OpLabel",
    ] {
        let result = Optimizer::new().flags(["-O", "--skip-validation"]).unwrap().run(&compute(lines));
        assert!(result.is_ok(), "{lines}: {:?}", result.err());
    }
}

#[test]
fn invalid_input_is_not_interpreted() {
    let source = compute("%c = OpConstantComposite %v2uint %c %c\n%s = OpIAdd %v2uint %c %c");
    let output = Optimizer::new().checking(Checking::Off).verify().run(&source).unwrap();
    assert_eq!(output.verdict, Some(Verdict::NotVerified(NotVerified::Invalid)));
}

/// As an HLSL front end copies a texture. `more` follows the types.
fn local_texture(more: &str) -> String {
    fragment(&format!(
        "OpDecorate %texture DescriptorSet 0\nOpDecorate %texture Binding 0
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown\n%origin = OpConstantNull %v2uint
        %global_image = OpTypePointer UniformConstant %image\n%local_image = OpTypePointer Function %image
        %texture = OpVariable %global_image UniformConstant\n%copy = OpVariable %local_image Function
        %first = OpLoad %image %texture\nOpStore %copy %first\n%second = OpLoad %image %copy
        %texel = OpImageFetch %v4float %second %origin\n%red = OpCompositeExtract %float %texel 0\nOpStore %fout %red\n{more}"
    ))
}

#[test]
fn legalization_does_not_depend_on_how_the_input_is_checked() {
    let job = || Optimizer::new().target(Target::Vulkan1_1).legalize();
    let expected = job().run(&local_texture("")).unwrap().words();
    spv_opt::validate(&expected, Target::Vulkan1_1).unwrap();
    for relaxed in [
        job().checking(Checking::Off),
        job().relax(Relax::BEFORE_HLSL_LEGALIZATION),
        job().relax(Relax::LOGICAL_POINTER),
        job().relax(Relax::BEFORE_HLSL_LEGALIZATION).checking(Checking::Off),
    ] {
        assert_eq!(relaxed.run(&local_texture("")).unwrap().words(), expected, "{relaxed:?}");
    }
}

#[test]
fn hlsl_is_legalized_beside_a_fault_that_the_user_accepts() {
    let source = local_texture("OpDecorate %fout Binding 3\nOpDecorate %float Block");
    let job = Optimizer::new().target(Target::Vulkan1_1).legalize();
    assert!(job.run(&source).is_err());
    let output = job.checking(Checking::Off).run(&source).unwrap().module;
    assert!(
        output.insts_where(|op| op == Op::Variable).into_iter().all(|variable| output.block_of(variable).is_none())
    );
}
