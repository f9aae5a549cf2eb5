//! Loops that take more than copies of their body to unroll.

use super::*;

const ADD: &str =
    "%old = OpLoad %uint %out\n%new = OpIAdd %uint %old %i\n%more = OpIMul %uint %new %u3\nOpStore %out %more";

/// `if (i == value) goto target;`
fn jump_if(name: &str, value: &str, target: &str) -> String {
    format!(
        "%{name}_bits = OpBitwiseAnd %uint {value} %u3\n%{name}_test = OpIEqual %bool %i %{name}_bits
        OpSelectionMerge %{name}_end None\nOpBranchConditional %{name}_test %{name} %{name}_end
        %{name} = OpLabel\nOpBranch {target}\n%{name}_end = OpLabel\n"
    )
}

fn unrolled(bound: &str, body: &str) -> Seen {
    after("--loop-unroll", &compute(&format!("{}OpStore %x_in %i", counted(bound, "Unroll", "", body))))
}

#[test]
fn trips_are_counted_at_a_break() {
    let seen = unrolled("%x", &format!("{}{ADD}", jump_if("stop", "%u2", "%done")));
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (0, 2));
}

#[test]
fn trips_are_counted_at_a_return() {
    let body = format!("{}{ADD}", jump_if("stop", "%u2", "%end").replace("OpBranch %end", "OpReturn"));
    let seen = unrolled("%x", &body);
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (0, 2));
}

#[test]
fn a_short_circuit_bounds_the_trips() {
    let test =
        "%is_wanted = OpULessThan %bool %i %y\nOpSelectionMerge %both None\nOpBranchConditional %is_wanted %right %both
        %right = OpLabel\n%is_there = OpULessThan %bool %i %u3\nOpBranch %both
        %both = OpLabel\n%stays = OpPhi %bool %is_wanted %body %is_there %right
        OpBranchConditional %stays %work %done\n%work = OpLabel";
    let seen = unrolled("%x", &format!("{test}\n{ADD}"));
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (0, 3));
}

#[test]
fn a_break_before_a_continue_needs_no_loop() {
    let seen = unrolled("%u3", &format!("{}{}{ADD}", jump_if("stop", "%x", "%done"), jump_if("skip", "%y", "%next")));
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (0, 3));
}

#[test]
fn a_break_after_a_continue_leaves_a_loop_that_runs_once() {
    let seen = unrolled("%u3", &format!("{}{}{ADD}", jump_if("skip", "%y", "%next"), jump_if("stop", "%x", "%done")));
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (1, 3));
}

#[test]
fn a_continue_in_a_switch_leaves_a_loop_that_runs_once_for_each_trip() {
    let switch = "%bit = OpBitwiseAnd %uint %x %u1\nOpSelectionMerge %end None\nOpSwitch %bit %end 1 %skip
        %skip = OpLabel\nOpBranch %next\n%end = OpLabel";
    let seen = unrolled("%u3", &format!("{switch}\n{ADD}"));
    assert_eq!((seen.count(Op::LoopMerge), seen.count(Op::IMul)), (3, 3));
}

#[test]
fn a_loop_in_a_continue_construct_leaves_no_unreachable_block() {
    let inner = counted("%x", "Unroll", "", &format!("{}{ADD}", jump_if("stop", "%u2", "%done")));
    let outer = format!(
        "OpBranch %outer\n%outer = OpLabel\nOpLoopMerge %after %again None\nOpBranch %again\n%again = OpLabel
        {inner}OpBranchConditional %true %after %outer\n%after = OpLabel"
    );
    assert!(!after("--loop-unroll", &compute(&outer)).has(Op::Unreachable));
}

#[test]
fn a_long_hinted_loop_is_left_to_the_driver_unless_it_indexes_a_local() {
    let body = |pointer: &str| {
        format!("{pointer}\n%old = OpLoad %uint %at\n%new = OpIMul %uint %old %y\nOpStore %at %new\nOpStore %out %new")
    };
    let hinted = |pointer: &str| counted("%u64", "Unroll", "", &body(pointer));
    let declarations = "%u64 = OpConstant %uint 64\n%many = OpTypeArray %uint %u64\n%zeros = OpConstantNull %many
        %local_many = OpTypePointer Function %many\n%array = OpVariable %local_many Function %zeros";
    let unrolled = |pointer: &str| after("-O", &compute(&format!("{declarations}\n{}", hinted(pointer))));
    assert!(unrolled("%at = OpAccessChain %buffer_uint %outs %u0 %i").says("Unroll"));
    assert!(!unrolled("%at = OpAccessChain %local_uint %array %i").has(Op::LoopMerge));
}
