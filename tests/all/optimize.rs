//! What the optimizer achieves. What it must not do is in `traps`.

use spv_opt::ir::grammar::Op;
use spv_opt_testkit::fixture::compute;

use crate::traps::{counted, if_else, optimized};

#[test]
fn equal_tables_share_one_variable() {
    let table = |name: &str, index: &str| {
        format!(
            "%{name} = OpVariable %local_row Function\nOpStore %{name} %squares
            %{name}_slot = OpAccessChain %local_uint %{name} {index}\n%{name}_value = OpLoad %uint %{name}_slot\n"
        )
    };
    let lines = format!(
        "%Row = OpTypeArray %uint %u4\n%local_row = OpTypePointer Function %Row
        %squares = OpConstantComposite %Row %u0 %u1 %u4 %u1\n%other = OpBitwiseAnd %uint %x %u3
        {}{}%r = OpIAdd %uint %a_value %b_value\nOpStore %out %r",
        table("a", "%id"),
        table("b", "%other")
    );
    optimized(&compute(&lines), |it| {
        it.in_first_block(Op::Variable).contains(&true) && it.count(Op::Store) == 1 && it.count(Op::Variable) == 4
    });
}

#[test]
fn a_member_that_a_loop_carries_in_vain_is_not_computed() {
    let body = "%a = OpCompositeExtract %uint %pair 0\n%b = OpCompositeExtract %uint %pair 1
        %c = OpIMul %uint %a %y\n%d = OpBitReverse %uint %b\n%new = OpCompositeConstruct %Pair %c %d";
    let lines =
        "%Pair = OpTypeStruct %uint %uint\n%first = OpCompositeConstruct %Pair %x %y\n%n = OpBitwiseAnd %uint %y %u3\n"
            .to_owned()
            + &counted("%n", "None", "%pair = OpPhi %Pair %first %before %new %next", body)
            + "%r = OpCompositeExtract %uint %pair 0\nOpStore %out %r";
    optimized(&compute(&lines), |it| it.has(Op::IMul) && !it.has(Op::BitReverse));
}

#[test]
fn a_short_branch_becomes_a_select() {
    let lines = if_else("%a = OpIAdd %uint %x %u1", "") + "%r = OpPhi %uint %a %then %y %else\nOpStore %out %r";
    optimized(&compute(&lines), |it| it.has(Op::Select) && it.count(Op::Label) == 1);
}

#[test]
fn a_loop_without_effect_goes() {
    optimized(&compute(&counted("%u4", "None", "", "%unused = OpIMul %uint %i %x")), |it| it.count(Op::Label) == 1);
}

#[test]
fn lanes_that_are_put_back_together_are_the_vector() {
    let lines = "%v = OpCompositeConstruct %v2uint %x %y\n%w = OpIMul %v2uint %v %v
        %a = OpCompositeExtract %uint %w 0\n%b = OpCompositeExtract %uint %w 1\n%again = OpCompositeConstruct %v2uint %a %b
        %same = OpVectorShuffle %v2uint %again %v 0 1\n%z = OpNot %v2uint %same\n%r = OpVectorExtractDynamic %uint %z %id\nOpStore %out %r";
    optimized(&compute(lines), |it| !it.has(Op::CompositeExtract) && !it.has(Op::VectorShuffle));
}

#[test]
fn an_invariant_leaves_its_loop() {
    let body = "%k = OpBitReverse %uint %y\n%sum = OpIAdd %uint %k %i\nOpStore %out %sum";
    let source = compute(&("%n = OpBitwiseAnd %uint %x %u3\n".to_owned() + &counted("%n", "None", "", body)));
    let module = spv_opt::Optimizer::new().optimize().verify().run(&source).unwrap().module;
    let invariant = module.insts_where(|op| op == Op::BitReverse)[0];
    assert_eq!(module.block_of(invariant), module.entry_block(module.function_of(invariant).unwrap()));
}
