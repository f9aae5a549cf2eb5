//! Functions that take, hold or return resources.

use super::*;

/// Returns `%night` from within a loop, and `%day` after it.
fn picker() -> String {
    let body =
        branch_on("OpIEqual %bool %i %u2", "%late = OpLoad %Image %night\nOpReturnValue %late\n%dead = OpLabel", "");
    format!(
        "%pick = OpFunction %Image None %gives_image\n%count = OpFunctionParameter %uint\n%start = OpLabel
        {}%early = OpLoad %Image %day\nOpReturnValue %early\nOpFunctionEnd\n",
        counted("%count", "None", "", &body)
    )
}

#[test]
fn a_texture_may_be_returned_from_a_loop() {
    let lines = format!(
        "%gives_image = OpTypeFunction %Image %uint\n%picked = OpFunctionCall %Image %pick %varying
        OpStore %held %picked\n{}{}",
        fetch("%held"),
        picker()
    );
    legalized(&lines, |it| !it.has(Op::FunctionCall) && it.count(Op::ImageFetch) == 2);
}

#[test]
fn a_function_whose_arms_both_return_is_inlined_into_a_continue_construct() {
    let lines = "%stepper = OpTypeFunction %uint %local_Image %uint\nOpStore %held %night_image\n".to_owned()
        + &counted("%varying", "None", "", "OpStore %fout %f")
            .replace("%j = OpIAdd %uint %i %u1", "%j = OpFunctionCall %uint %step %held %i")
        + "%step = OpFunction %uint None %stepper\n%given = OpFunctionParameter %local_Image\n%n = OpFunctionParameter %uint
        %start = OpLabel\n%is_first = OpIEqual %bool %n %u0\nOpSelectionMerge %nowhere None
        OpBranchConditional %is_first %first %later\n%first = OpLabel\n"
        + &fetch("%given")
        + "OpReturnValue %u1\n%later = OpLabel\nOpReturnValue %u4\n%nowhere = OpLabel\nOpUnreachable\nOpFunctionEnd";
    legalized(&lines, |it| !it.has(Op::FunctionCall) && !it.says(" Function"));
}

/// Level 0 reads the texture, and each further level calls the one below twice.
fn doubling(levels: u32) -> String {
    let mut text = "%takes_image = OpTypeFunction %void %local_Image\nOpStore %held %day_image\n".to_owned();
    text += &format!("%call = OpFunctionCall %void %level{levels} %held\n");
    for level in 0..=levels {
        let call = |name| format!("%{name}{level} = OpFunctionCall %void %level{} %given{level}\n", level - 1);
        let body = if level == 0 { fetch("%given0") } else { call("a") + &call("b") };
        text += &format!(
            "%level{level} = OpFunction %void None %takes_image\n%given{level} = OpFunctionParameter %local_Image
            %start{level} = OpLabel\n{body}OpReturn\nOpFunctionEnd\n"
        );
    }
    shader(&text)
}

#[test]
fn a_texture_is_passed_down_beyond_the_budget_for_inlining() {
    let job = Optimizer::new().legalize_hlsl().target(Target::Vulkan1_1);
    assert!(!Seen(job.run(&doubling(14)).unwrap().module).has(Op::FunctionCall));
}

#[test]
fn inlining_beyond_the_limit_is_refused_at_once() {
    let message = job().run(&doubling(40)).unwrap_err().to_string();
    assert!(message.contains("has to be inlined, which would add more than"), "{message}");
}
