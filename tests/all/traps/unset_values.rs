//! A value that is never set stays undefined or becomes zero, as drivers have it. It takes no other value.

use super::*;

/// `%r` is `value` on one path and unset on the other.
fn partly_set(ty: &str, value: &str) -> String {
    if_else("", "") + &format!("%nothing = OpUndef {ty}\n%r = OpPhi {ty} {value} %then %nothing %else\n")
}

#[test]
fn an_index_that_is_unset_on_one_path_does_not_take_the_other_s_value() {
    let join = "%nothing = OpUndef %uint\n%r = OpPhi %uint %id %then %nothing %else
        %slot = OpAccessChain %buffer_uint %outs %u0 %r\nOpStore %slot %u3";
    optimized(&compute(&(if_else("", "") + join)), |it| it.has(Op::Select));
}

#[test]
fn only_zero_stands_in_for_the_unset_side_of_a_choice() {
    for (value, stays) in [("%f", true), ("%f1", true), ("%f0", false)] {
        optimized(&compute(&(partly_set("%float", value) + "OpStore %fout %r")), |it| it.has(Op::Select) == stays);
    }
    let flag = partly_set("%bool", "%true") + "%n = OpSelect %uint %r %x %y\nOpStore %out %n";
    optimized(&compute(&flag), |it| it.has(Op::ULessThan));
}

#[test]
fn an_unset_sum_does_not_start_from_another_constant() {
    let sum =
        counted("%x", "None", "%sum = OpPhi %float %nothing %before %more %next", "%more = OpFAdd %float %sum %f");
    let lines = format!(
        "%nothing = OpUndef %float\n%big = OpConstant %float 1000\n{sum}%r = OpFMul %float %sum %big\nOpStore %fout %r"
    );
    optimized(&compute(&lines), |it| it.has(Op::Undef));
}

#[test]
fn an_unset_lane_does_not_repeat_its_neighbour() {
    let lines = "%nothing = OpUndef %v2uint\n%half = OpCompositeInsert %v2uint FIRST %nothing 0
        %r = OpVectorExtractDynamic %uint %half %y\nOpStore %out %r";
    optimized(&compute(&lines.replace("FIRST", "%u3")), |it| it.says("OpConstantComposite %v2uint %u3 %u0"));
    optimized(&compute(&lines.replace("FIRST", "%x")), |it| !it.says("%x %x"));
}

#[test]
fn an_array_that_is_set_on_one_path_is_not_always_set() {
    let set = if_else("OpStore %table %pair", "");
    let lines = format!(
        "%Pair = OpTypeArray %uint %u2\n%local_pair = OpTypePointer Function %Pair\n%pair = OpConstantComposite %Pair %u3 %u4
        %table = OpVariable %local_pair Function\n{set}%bit = OpBitwiseAnd %uint %id %u1
        %slot = OpAccessChain %local_uint %table %bit\n%r = OpLoad %uint %slot\nOpStore %out %r"
    );
    optimized(&compute(&lines), |it| it.has(Op::BranchConditional));
}
