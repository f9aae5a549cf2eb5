//! The values that are used outside the loop or branch that defines them.

use super::{ADDRESSES, counted, portable};

#[test]
fn an_address_leaves_its_loop_through_a_variable() {
    let header = "%moved = OpCompositeConstruct %v2uint %i %u1\n%q = OpBitcast %address %moved";
    let text = portable(&format!("{ADDRESSES}\n{}\nOpStore %q %u1 Aligned 4", counted(header, "", "")));
    assert!(text.contains("AliasedPointer") && !text.contains("OpStore %q "), "{text}");
}

#[test]
fn a_struct_that_a_loop_makes_gets_to_the_step_through_a_variable() {
    let first = "%Pair = OpTypeStruct %uint %uint\n%first = OpCompositeConstruct %Pair %x %y";
    let phi = "%old = OpPhi %Pair %first %entry %new %step";
    let making = "%half = OpCompositeExtract %uint %old 1
        OpStore %out %half
        %new = OpCompositeConstruct %Pair %half %i";
    for looping in [counted(phi, making, ""), counted(&format!("{phi}\n{making}"), "", "")] {
        let text = portable(&format!("{first}\n{looping}"));
        let (_, step) = text.split_once("%step = OpLabel").unwrap();
        assert!(step.contains("OpLoad %Pair") && !step.contains("OpCompositeConstruct"), "{text}");
    }
}

#[test]
fn a_struct_that_a_header_makes_is_made_again_in_the_body() {
    let making = "%Pair = OpTypeStruct %uint %uint\n%pair = OpCompositeConstruct %Pair %x %i";
    let text = portable(&counted(making, "%half = OpCompositeExtract %uint %pair 1\nOpStore %out %half", ""));
    assert!(text.find("OpCompositeConstruct %Pair") > text.find("%body = OpLabel"), "{text}");
}

#[test]
fn a_struct_that_a_continue_target_makes_gets_to_other_blocks_through_a_variable() {
    let step = "%Pair = OpTypeStruct %uint %uint
        %pair = OpCompositeConstruct %Pair %x %i
        OpBranch %latch
        %latch = OpLabel
        %half = OpCompositeExtract %uint %pair 1
        OpStore %out %half";
    let text = portable(&counted("", "", step).replace("%next %step", "%next %latch"));
    assert!(text.split_once("%latch = OpLabel").unwrap().1.contains("OpLoad %Pair"), "{text}");
}

#[test]
fn the_result_of_an_atomic_leaves_its_loop_through_a_variable() {
    let looping = counted("%old = OpAtomicIAdd %uint %x_in %u1 %u0 %i", "", "");
    let text = portable(&format!("{looping}\nOpStore %out %old"));
    assert!(text.contains("OpVariable %local_uint Function") && !text.contains("OpStore %out %old"), "{text}");
}

#[test]
fn an_array_that_a_call_returns_leaves_its_loop_through_a_variable() {
    let rest = "%element = OpCompositeExtract %uint %list 1
        OpStore %out %element
        %List = OpTypeArray %uint %u2
        %Making = OpTypeFunction %List %uint
        %make = OpFunction %List None %Making
        %word = OpFunctionParameter %uint
        %start = OpLabel
        %first = OpAccessChain %buffer_uint %xs %u0 %u0
        %count = OpAtomicIAdd %uint %first %u1 %u0 %u0
        %made = OpCompositeConstruct %List %word %word
        OpReturnValue %made
        OpFunctionEnd";
    let text = portable(&format!("{}\n{rest}", counted("%list = OpFunctionCall %List %make %i", "", "")));
    assert!(text.contains("OpLoad %List") && !text.contains("OpCompositeExtract %uint %list"), "{text}");
}
