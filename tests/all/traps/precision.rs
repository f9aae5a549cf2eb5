//! `RelaxedPrecision` follows a value into the phis that stand for it, and `Invariant` leaves rounding to the device.

use super::*;

fn is_choice_relaxed(seen: &Seen) -> bool {
    let relaxed = |op| seen.count_decorated(op, Decoration::RelaxedPrecision);
    relaxed(Op::Phi) + relaxed(Op::Select) == 1
}

#[test]
fn a_relaxed_member_stays_relaxed_when_its_struct_is_split() {
    let set = if_else("OpStore %member %f", "OpStore %member %g");
    let lines = format!(
        "OpMemberDecorate %Pair 1 RelaxedPrecision\n%Pair = OpTypeStruct %uint %float\n%local_pair = OpTypePointer Function %Pair
        %local_float = OpTypePointer Function %float\n%pair = OpVariable %local_pair Function
        %member = OpAccessChain %local_float %pair %u1\n{set}%r = OpLoad %float %member\nOpStore %fout %r"
    );
    optimized(&compute(&lines), is_choice_relaxed);
}

#[test]
fn the_merged_result_of_a_relaxed_function_is_relaxed() {
    let lines = "OpDecorate %pick RelaxedPrecision\n%picker = OpTypeFunction %float %bool %float
        %less = OpULessThan %bool %x %y\n%r = OpFunctionCall %float %pick %less %f\nOpStore %fout %r
        %pick = OpFunction %float None %picker\n%which = OpFunctionParameter %bool\n%given = OpFunctionParameter %float
        %start = OpLabel\nOpSelectionMerge %no None\nOpBranchConditional %which %yes %no
        %yes = OpLabel\nOpReturnValue %given\n%no = OpLabel\nOpReturnValue %f1\nOpFunctionEnd";
    optimized(&compute(lines), is_choice_relaxed);
}

#[test]
fn under_invariant_only_exact_arithmetic_is_folded() {
    let cases = [("FDiv", "1", "7", true), ("FMul", "0.1", "0.7", true), ("FAdd", "1", "1e-20", true)];
    for (name, a, b, stays) in cases.into_iter().chain([("FMul", "3", "0.5", false), ("FSub", "3", "0.25", false)]) {
        let op = Op::from_name(&format!("Op{name}")).unwrap();
        let lines =
            format!("%a = OpConstant %float {a}\n%b = OpConstant %float {b}\n%r = {op} %float %a %b\nOpStore %fout %r");
        optimized(&fragment(&lines), |it| !it.has(op));
        for promise in ["OpDecorate %fout Invariant", "OpDecorate %r NoContraction"] {
            optimized(&fragment(&format!("{promise}\n{lines}")), |it| it.has(op) == stays);
        }
    }
}
