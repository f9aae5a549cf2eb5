//! The headers, steps and merge blocks of loops.

use super::{ADDRESSES, after, copied, counted, portable};

#[test]
fn a_loop_of_one_block_gets_a_continue_block_if_the_next_loop_may_name_its_phi() {
    let is_one_block = |stride: &str| {
        let first = "OpBranch %first
            %first = OpLabel
            %k = OpPhi %uint %u1 %entry %doubled %first
            %doubled = OpIAdd %uint %k %k
            %is_small = OpULessThan %bool %doubled %u3
            OpLoopMerge %between %first None
            OpBranchConditional %is_small %first %between
            %between = OpLabel";
        let second = counted("", "", &format!("OpStore %out {stride}")).replace("%entry", "%between");
        portable(&format!("{first}\n{second}")).contains("OpLoopMerge %between %first ")
    };
    assert!(!is_one_block("%k"));
    assert!(is_one_block("%doubled"));
}

#[test]
fn a_test_that_hands_a_value_out_of_its_loop_joins_the_header() {
    let keeps_its_block = |end: &str| {
        let test = "OpBranch %test\n%test = OpLabel\n%goes_on = OpULessThan %bool %i %trips\nOpBranchConditional";
        let lines = counted("", "", "").replace("%goes_on = OpULessThan %bool %i %trips", "");
        portable(&format!("{}\n{end}", lines.replace("OpBranchConditional", test))).contains("%test = OpLabel")
    };
    assert!(!keeps_its_block("%count = OpPhi %uint %i %test\nOpStore %out %count"));
    assert!(keeps_its_block("OpStore %out %i"));
}

#[test]
fn a_loop_with_an_address_in_its_step_gets_a_copy_of_its_condition() {
    let step = "%q = OpBitcast %address %bits\nOpStore %q %i Aligned 4";
    let tested_in_header = format!("{ADDRESSES}\n{}", counted("", "", step));
    assert_eq!(copied(&tested_in_header), ["goes_on"]);
    let declaration = "OpLoopMerge %end %step None";
    let test = format!("{declaration}\nOpBranch %test\n%test = OpLabel\n%goes_on =");
    assert_eq!(copied(&tested_in_header.replace(declaration, "").replace("%goes_on =", &test)), ["goes_on"]);
}

#[test]
fn a_loop_whose_step_makes_a_struct_gets_a_copy_of_its_condition() {
    let step = "%Pair = OpTypeStruct %uint %uint
        %pair = OpCompositeConstruct %Pair %i %i
        %half = OpCompositeExtract %uint %pair 1
        OpStore %out %half";
    assert_eq!(copied(&counted("", "", step)), ["goes_on"]);
}

#[test]
fn a_loop_whose_step_has_an_atomic_gets_a_copy_of_its_condition() {
    let step = "%old = OpAtomicIAdd %uint %out %u1 %u0 %i";
    assert_eq!(copied(&counted("", "", step)), ["goes_on"]);
    assert!(copied(&counted("", step, "")).is_empty());
}

#[test]
fn a_loop_keeps_its_own_merge_block_before_the_next_loop() {
    let first = counted("", "OpStore %out %i", "");
    let second = "OpBranch %again
        %again = OpLabel
        %left = OpLoad %uint %x_in
        %is_done = OpULessThan %bool %left %u2
        OpLoopMerge %done %shrink None
        OpBranchConditional %is_done %done %shrink
        %shrink = OpLabel
        %half = OpShiftRightLogical %uint %left %u1
        OpStore %x_in %half
        OpBranch %again
        %done = OpLabel";
    let text = after("-Os", &format!("{first}\n{second}"));
    assert!(text.contains("OpLoopMerge %end"), "{text}");
}
