//! Branches, loops and calls.

use super::*;

#[test]
fn a_kill_is_not_inlined_into_a_continue_construct() {
    let lines = "%n = OpConvertFToU %uint %f\n".to_owned()
        + &counted("%n", "None", "", "OpStore %fout %f")
            .replace("%j = ", "%nothing = OpFunctionCall %void %discard\n%j = ")
        + "%discard = OpFunction %void None %action\n%start = OpLabel\nOpKill\nOpFunctionEnd";
    optimized(&fragment(&lines), |it| it.has(Op::FunctionCall));
}

#[test]
fn a_return_leaves_each_loop_through_its_merge() {
    let test = "%square = OpIMul %uint %i %i\n%test = OpULessThan %bool %a %square\nOpSelectionMerge %end None
        OpBranchConditional %test %found %end\n%found = OpLabel\nOpReturnValue %i\n%end = OpLabel";
    let lines = format!(
        "%unary = OpTypeFunction %uint %uint\n%r = OpFunctionCall %uint %root %x\nOpStore %out %r
        %root = OpFunction %uint None %unary\n%a = OpFunctionParameter %uint\n%start = OpLabel
        {}OpReturnValue %u0\nOpFunctionEnd",
        counted("%u4", "DontUnroll", "", test)
    );
    optimized(&compute(&lines), |it| !it.has(Op::FunctionCall) && it.has(Op::LoopMerge));
}

#[test]
fn a_constant_switch_stays_while_a_nested_break_needs_it() {
    let lines = "OpSelectionMerge %after None\nOpSwitch %u1 %after 1 %one 2 %two\n%one = OpLabel
        %test = OpULessThan %bool %x %y\nOpSelectionMerge %end None\nOpBranchConditional %test %then %end
        %then = OpLabel\nOpStore %out %x\nOpBranch %after\n%end = OpLabel\nOpStore %y_in %x\nOpBranch %two
        %two = OpLabel\nOpStore %out %y\nOpBranch %after\n%after = OpLabel\nOpStore %fout %f";
    optimized(&compute(lines), |it| it.count(Op::Store) == 4);
}

#[test]
fn both_words_of_a_case_count() {
    let lines = "OpCapability Int64\n%ulong = OpTypeInt 64 0\n%one = OpConstant %ulong 1\nOpSelectionMerge %end None
        OpSwitch %one %other 0x100000001 %case\n%case = OpLabel\nOpStore %out %u3\nOpBranch %end
        %other = OpLabel\nOpStore %fout %f\nOpBranch %end\n%end = OpLabel";
    optimized(&compute(lines), |it| it.count(Op::Store) == 1 && it.says("%float"));
}

#[test]
fn phis_swap_together() {
    let phis = "%a = OpPhi %uint %x %before %b %next\n%b = OpPhi %uint %y %before %a %next";
    let lines = counted("%u3", "Unroll", phis, "") + "%r = OpISub %uint %a %b\nOpStore %out %r";
    optimized(&compute(&lines), |it| !it.has(Op::Phi));
}

#[test]
fn trips_are_counted_with_the_comparison_s_own_signedness() {
    let lines = "%minus_two = OpConstant %uint 0xfffffffe\n".to_owned()
        + &counted("%u2", "Unroll", "", "OpStore %out %i").replace("%u0 %before", "%minus_two %before");
    optimized(&compute(&lines), |it| !it.has(Op::Store));
    optimized(&compute(&lines.replace("OpULessThan", "OpSLessThan")), |it| it.has(Op::Store));
}

#[test]
fn requests_not_to_unroll_or_inline_are_respected() {
    let lines = counted("%u1", "DontUnroll", "", "%nothing = OpFunctionCall %void %sync")
        + "%sync = OpFunction %void DontInline %action\n%start = OpLabel\nOpControlBarrier %u2 %u2 %u0\nOpReturn\nOpFunctionEnd";
    optimized(&compute(&lines), |it| it.has(Op::LoopMerge) && it.has(Op::FunctionCall));
}

#[test]
fn a_value_that_each_trip_hands_on_is_a_constant() {
    let phis = "%k = OpPhi %uint %u1 %before %l %next";
    let body = "%is_one = OpIEqual %bool %k %u1\n%twice = OpIMul %uint %k %k\n%l = OpSelect %uint %is_one %twice %u4\nOpStore %y_in %i";
    let lines = "%n = OpBitwiseAnd %uint %x %u3\n".to_owned() + &counted("%n", "None", phis, body) + "OpStore %out %k";
    optimized(&compute(&lines), |it| it.count(Op::Phi) == 1 && !it.has(Op::Select));
    optimized(&compute(&lines.replace("OpIMul", "OpIAdd")), |it| it.count(Op::Phi) == 2);
}

#[test]
fn a_deep_call_tree_does_not_explode() {
    let level = |i: u32| {
        let inner = if i == 0 { "OpIMul %uint %a0".into() } else { format!("OpFunctionCall %uint %level{}", i - 1) };
        format!(
            "%level{i} = OpFunction %uint None %unary\n%a{i} = OpFunctionParameter %uint\n%start{i} = OpLabel
            %b{i} = {inner} %a{i}\n%c{i} = {inner} %b{i}\nOpReturnValue %c{i}\nOpFunctionEnd\n"
        )
    };
    let levels: String = (0..40).map(level).collect();
    let source = compute(&format!(
        "%unary = OpTypeFunction %uint %uint\n%r = OpFunctionCall %uint %level39 %x\nOpStore %out %r\n{levels}"
    ));
    assert!(Optimizer::new().optimize().run(&source).unwrap().words().len() < 500_000);
    let before = Optimizer::new().run(&source).unwrap().words().len();
    assert!(Optimizer::new().optimize_for_size().run(&source).unwrap().words().len() < before);
}

#[test]
fn branches_share_only_a_constant_address_when_speed_counts() {
    let addresses = |index: &str| {
        let arm =
            |name, value| format!("%{name} = OpAccessChain %buffer_uint %outs %u0 {index}\nOpStore %{name} {value}");
        after("-O", &compute(&if_else(&arm("a", "%x"), &arm("b", "%y")))).in_first_block(Op::AccessChain)
    };
    assert!(!addresses("%u3").contains(&false));
    assert!(addresses("%y").ends_with(&[false, false]));
}

#[test]
fn the_results_of_deeply_nested_branches_all_become_values() {
    let depth = 300;
    let mut lines = String::from_iter((0..depth).map(|i| format!("%result{i} = OpVariable %local_uint Function\n")));
    for i in 0..depth {
        lines += &format!(
            "%test{i} = OpULessThan %bool %x %y\nOpSelectionMerge %end{i} None
            OpBranchConditional %test{i} %early{i} %late{i}\n%early{i} = OpLabel\nOpStore %result{i} %x
            OpBranch %end{i}\n%late{i} = OpLabel\n"
        );
    }
    lines += &format!("%value{depth} = OpCopyObject %uint %y\n");
    for i in (0..depth).rev() {
        lines += &format!("OpStore %result{i} %value{}\nOpBranch %end{i}\n%end{i} = OpLabel\n", i + 1);
        lines += &format!("%value{i} = OpLoad %uint %result{i}\n");
    }
    let promoted = after("--ssa-rewrite", &compute(&format!("{lines}OpStore %out %value0")));
    assert_eq!(promoted.count(Op::Phi), depth);
    assert!(!promoted.says("OpVariable %local_uint"));
}

#[test]
fn a_switch_stays_whose_arms_meet_before_their_merge_block() {
    let lines = "%zero = OpIEqual %bool %x %u0\n%less = OpULessThan %bool %x %y\n%large = OpUGreaterThan %bool %y %u4
        OpSelectionMerge %end None\nOpSwitch %u0 %body\n%body = OpLabel\nOpBranchConditional %zero %end %nonzero
        %nonzero = OpLabel\nOpSelectionMerge %rest None\nOpBranchConditional %less %detour %shared
        %detour = OpLabel\nOpBranchConditional %large %end %shared\n%shared = OpLabel\nOpStore %out %x\nOpBranch %rest
        %rest = OpLabel\nOpStore %x_in %y\nOpBranch %end\n%end = OpLabel";
    assert!(after("--passes dissolve-switches", &compute(lines)).has(Op::Switch));
    optimized(&compute(lines), |it| it.count(Op::Store) == 2);
}
