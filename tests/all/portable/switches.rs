//! The order and the ends of cases.

use std::collections::BTreeSet;

use super::{after, portable};

#[test]
fn a_second_case_gets_a_break() {
    let text = portable(
        "OpSelectionMerge %end None
        OpSwitch %x %default 2 %leave
        %leave = OpLabel
        OpReturn
        %default = OpLabel
        %is_small = OpULessThan %bool %y %u2
        OpBranchConditional %is_small %end %large
        %large = OpLabel
        OpBranch %end
        %end = OpLabel
        %r = OpPhi %uint %u1 %default %y %large
        OpStore %out %r",
    );
    assert!(text.contains("OpBranchConditional %false %end"), "{text}");
}

/// A switch on the low bits of `%x`. It has these targets and blocks, and merges at `%end`.
fn switch(targets: &str, blocks: &str) -> String {
    format!(
        "%selector = OpBitwiseAnd %uint %x %u3
        OpSelectionMerge %end None
        OpSwitch %selector {targets}
        {blocks}
        %end = OpLabel"
    )
}

/// The distinct targets of the only switch.
fn targets_in(text: &str) -> BTreeSet<&str> {
    let line = text.lines().find(|line| line.contains("OpSwitch")).unwrap();
    line.split_whitespace().filter(|word| word.starts_with('%')).skip(1).collect()
}

#[test]
fn cases_that_fall_into_each_other_become_one_wherever_the_default_is() {
    let row = "%a = OpLabel
        %square = OpIMul %uint %y %y
        OpStore %x_in %square
        OpBranch %b
        %b = OpLabel
        %early = OpPhi %uint %u1 %entry %square %a
        %sum = OpIAdd %uint %early %y
        %leaves = OpULessThan %bool %sum %u3
        OpBranchConditional %leaves %end %c
        %c = OpLabel
        %late = OpPhi %uint %u2 %entry %sum %b
        OpStore %out %late
        OpBranch %end";
    for targets in ["%a 1 %b 2 %c", "%b 0 %a 3 %a 2 %c", "%c 0 %a 1 %b 2 %b", "%b 0 %a 1 %b 2 %c"] {
        assert_eq!(targets_in(&portable(&switch(targets, row))).len(), 1, "{targets}");
        assert!(!after("-O", &switch(targets, row)).contains("OpSwitch"), "{targets}");
    }
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b 2 %c", row))).len(), 2);
}

#[test]
fn a_case_that_is_a_loop_header_may_fall_and_be_fallen_into() {
    let looping = |name: &str, next: &str| {
        format!(
            "%{name} = OpLabel
            %{name}_old = OpLoad %uint %out
            %{name}_new = OpIAdd %uint %{name}_old %u1
            OpStore %out %{name}_new
            %{name}_bit = OpBitwiseAnd %uint %{name}_new %u1
            %{name}_again = OpIEqual %bool %{name}_bit %u1
            OpLoopMerge %{name}_done %{name} None
            OpBranchConditional %{name}_again %{name} %{name}_done
            %{name}_done = OpLabel
            OpBranch {next}
            "
        )
    };
    let falling = looping("a", "%b") + &looping("b", "%c") + &looping("c", "%end");
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b 2 %c", &falling))).len(), 2);
    let breaking = looping("a", "%end") + &looping("b", "%end");
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b", &breaking))), BTreeSet::from(["%a", "%b", "%end"]));
}

#[test]
fn the_literals_of_the_default_come_last() {
    let cases = "%a = OpLabel\nOpStore %out %y\nOpBranch %end\n%b = OpLabel\nOpBranch %end";
    let text = portable(&switch("%a 0 %a 1 %b", cases));
    assert!(text.contains("OpSwitch %selector %a 1 %b 0 %a"), "{text}");
}

#[test]
fn each_case_but_the_default_ends_in_a_jump() {
    let bare_break = "%a = OpLabel
        %leaves = OpULessThan %bool %y %u3
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpBranch %end";
    assert!(portable(&switch("%end 0 %a 1 %a", bare_break)).contains("OpSelectionMerge %rest"));
    assert!(portable(&switch("%end 0 %a", bare_break)).contains("OpSelectionMerge %rest"));
    assert!(!portable(&switch("%a 0 %end", bare_break)).contains("OpSelectionMerge %rest"));

    let both_arms_leave = "%a = OpLabel
        %leaves = OpULessThan %bool %y %u3
        OpSelectionMerge %never None
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpReturn
        %never = OpLabel
        OpUnreachable";
    assert!(!portable(&switch("%end 0 %a", both_arms_leave)).contains("OpUnreachable"));
    assert!(portable(&switch("%a 0 %end", both_arms_leave)).contains("OpUnreachable"));
}

#[test]
fn a_case_ends_in_a_jump_after_a_loop_of_one_block_too() {
    let case = "%a = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %u0 %a %next %loop
        %next = OpIAdd %uint %i %u1
        %goes_on = OpULessThan %bool %next %u3
        OpLoopMerge %after %loop None
        OpBranchConditional %goes_on %loop %after
        %after = OpLabel
        %leaves = OpULessThan %bool %y %next
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpBranch %end";
    assert!(portable(&switch("%end 0 %a", case)).contains("OpSelectionMerge %rest"));
}

#[test]
fn an_unreachable_switch_whose_case_runs_in_a_circle_is_no_trap() {
    let text = portable(
        "OpStore %out %y
        OpReturn
        %dead = OpLabel
        OpSelectionMerge %end None
        OpSwitch %x %end 0 %case 1 %case
        %case = OpLabel
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %back %loop None
        OpBranch %loop
        %back = OpLabel
        OpBranch %loop
        %end = OpLabel",
    );
    assert!(text.contains("OpBranch %loop"), "{text}");
}
