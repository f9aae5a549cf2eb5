//! Passes that are wrong on purpose, in the ways that optimizers tend to be. Each gives a valid module, and
//! verification has to catch it and name it. Rewrites that are permitted have to get through.

use spv_opt::ir::grammar::Op;
use spv_opt::ir::{Editor, Inst, Names, Operand, Position};
use spv_opt::{Checking, Error, NotVerified, Optimizer, Output, Pass, Verdict};
use spv_opt_testkit::fixture::{compute, fragment};

/// An edit. It names an instruction by its result, or by its opcode if it is the first with that one.
#[derive(Clone, Copy)]
enum Edit {
    Replace(&'static str, &'static str),
    /// Gives an instruction another opcode, and operands that are names or numbers.
    Rewrite(&'static str, Op, &'static str),
    MoveBefore(&'static str, &'static str),
    Erase(&'static str),
}

use Edit::*;

fn find(editor: &Editor, name: &str) -> Inst {
    let names = Names::new(editor);
    let is_it =
        |&inst: &Inst| editor.has_result(inst) && names.get(inst) == name || editor.op(inst).to_string() == name;
    editor.all_insts().find(is_it).unwrap_or_else(|| panic!("nothing is called {name}"))
}

fn apply(editor: &mut Editor, edit: Edit) {
    let (Replace(name, _) | Rewrite(name, ..) | MoveBefore(name, _) | Erase(name)) = edit;
    let inst = find(editor, name);
    match edit {
        Replace(_, other) => editor.replace(inst, find(editor, other)),
        MoveBefore(_, other) => editor.move_to(inst, Position::Before(find(editor, other))),
        Erase(_) => editor.erase(inst),
        Rewrite(_, op, operands) => {
            let operand = |word: &str| word.parse().map_or_else(|_| find(editor, word).into(), Operand::Word);
            editor.rewrite(inst, op, &operands.split_whitespace().map(operand).collect::<Vec<_>>());
        }
    }
}

/// The edits are one pass, between two that are right.
fn run(source: &str, edits: &'static [Edit]) -> Result<Output, Error> {
    let harmless = |name| {
        Pass::new(name, move |editor, _| {
            editor.set_name(find(editor, "main"), name);
            Ok(())
        })
    };
    let planted = Pass::new("planted", move |editor, _| {
        edits.iter().for_each(|&edit| apply(editor, edit));
        Ok(())
    });
    let job = Optimizer::new().pass(harmless("first")).pass(planted).pass(harmless("last"));
    job.checking(Checking::Everything).verify().run(source)
}

macro_rules! caught {
    ($($name:ident: $stage:ident $lines:literal, $($edit:expr),+;)*) => {$(
        #[test]
        fn $name() {
            match run(&$stage($lines), &[$($edit),+]) {
                Err(Error::Miscompiled { pass, .. }) => assert_eq!(pass, "planted"),
                Err(error) => panic!("{error}"),
                Ok(output) => panic!("{:?}", output.verdict),
            }
        }
    )*};
}

macro_rules! permitted {
    ($verdict:pat => $($name:ident: $lines:literal, $($edit:expr),+;)*) => {$(
        #[test]
        fn $name() {
            let verdict = run(&compute($lines), &[$($edit),+]).unwrap_or_else(|error| panic!("{error}")).verdict;
            assert!(matches!(verdict, Some($verdict)), "{verdict:?}");
        }
    )*};
}

caught! {
    sinking_a_derivative_into_a_branch: fragment "
        %slope = OpDPdx %float %f
        %positive = OpFOrdGreaterThan %bool %f %f0
        OpSelectionMerge %merge None
        OpBranchConditional %positive %then %merge
        %then = OpLabel
        OpStore %fout %slope
        OpBranch %merge
        %merge = OpLabel", MoveBefore("slope", "OpStore");

    merging_subgroup_operations_across_a_branch: compute "
        OpCapability GroupNonUniformArithmetic
        %of_all = OpGroupNonUniformIAdd %uint %u3 Reduce %x
        %small = OpULessThan %bool %id %u2
        OpSelectionMerge %merge None
        OpBranchConditional %small %then %merge
        %then = OpLabel
        %of_some = OpGroupNonUniformIAdd %uint %u3 Reduce %x
        OpStore %out %of_some
        OpBranch %merge
        %merge = OpLabel", Replace("of_some", "of_all");

    fusing_a_break_block_with_the_merge: compute "
        OpCapability GroupNonUniformArithmetic
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %u0 %entry %next %latch
        %is_mine = OpIEqual %bool %i %id
        OpLoopMerge %merge %latch None
        OpBranchConditional %is_mine %break %latch
        %break = OpLabel
        %sum = OpGroupNonUniformIAdd %uint %u3 Reduce %u1
        OpBranch %merge
        %latch = OpLabel
        %next = OpIAdd %uint %i %u1
        OpBranch %loop
        %merge = OpLabel
        OpStore %out %sum", MoveBefore("sum", "OpStore");

    merging_helper_queries_across_a_demote: fragment r#"
        OpCapability DemoteToHelperInvocation
        OpExtension "SPV_EXT_demote_to_helper_invocation"
        %earlier = OpIsHelperInvocationEXT %bool
        %negative = OpFOrdLessThan %bool %f %f0
        OpSelectionMerge %merge None
        OpBranchConditional %negative %then %merge
        %then = OpLabel
        OpDemoteToHelperInvocation
        OpBranch %merge
        %merge = OpLabel
        %later = OpIsHelperInvocationEXT %bool
        %number = OpSelect %float %later %f1 %f0
        %slope = OpDPdx %float %number
        OpStore %fout %slope"#, Replace("later", "earlier");

    turning_a_kill_into_a_return: fragment "
        OpKill
        %never = OpLabel", Rewrite("OpKill", Op::Return, "");

    contracting_in_spite_of_no_contraction: compute "
        OpDecorate %product NoContraction
        OpDecorate %sum NoContraction
        %product = OpFMul %float %f %g
        %sum = OpFAdd %float %product %f
        OpStore %fout %sum", Rewrite("sum", Op::ExtInst, "glsl 50 f g f");

    adding_zero_where_its_sign_counts: compute r#"
        OpCapability SignedZeroInfNanPreserve
        OpExtension "SPV_KHR_float_controls"
        OpExecutionMode %main SignedZeroInfNanPreserve 32
        %sum = OpFAdd %float %f %f0
        OpStore %fout %sum"#, Replace("sum", "f");

    negating_an_ordered_comparison_as_ordered: compute r#"
        OpCapability SignedZeroInfNanPreserve
        OpExtension "SPV_KHR_float_controls"
        OpExecutionMode %main SignedZeroInfNanPreserve 32
        %less = OpFOrdLessThan %bool %f %g
        %not = OpLogicalNot %bool %less
        %number = OpSelect %uint %not %u1 %u0
        OpStore %out %number"#, Rewrite("not", Op::FOrdGreaterThanEqual, "f g");

    overlooking_a_fast_math_mask_of_zero: compute r#"
        OpCapability FloatControls2
        OpExtension "SPV_KHR_float_controls2"
        OpExecutionModeId %main FPFastMathDefault %float %u0
        %product = OpFMul %float %f %f0
        OpStore %fout %product"#, Replace("product", "f0");

    folding_in_the_wrong_rounding_mode: compute r#"
        OpCapability RoundingModeRTZ
        OpExtension "SPV_KHR_float_controls"
        OpExecutionMode %main RoundingModeRTZ 32
        %three = OpConstant %float 3
        %nearest = OpConstant %float 0.333333343
        %third = OpFDiv %float %f1 %three
        OpStore %fout %third"#, Replace("third", "nearest");

    taking_modulo_one_for_zero: compute "
        %fraction = OpFMod %float %f %f1
        OpStore %fout %fraction", Replace("fraction", "f0");

    taking_float_modulo_for_remainder: compute "
        %rest = OpFMod %float %f %g
        OpStore %fout %rest", Rewrite("rest", Op::FRem, "f g");

    dropping_a_narrowing_and_widening: compute "
        OpCapability Float16
        %half = OpTypeFloat 16
        %narrow = OpFConvert %half %f
        %wide = OpFConvert %float %narrow
        OpStore %fout %wide", Replace("wide", "f");

    taking_signedness_from_the_type: compute "
        %quotient = OpSDiv %uint %x %u3
        OpStore %out %quotient", Rewrite("quotient", Op::UDiv, "x u3");

    forgetting_that_arithmetic_wraps: compute "
        %next = OpIAdd %uint %x %u1
        %greater = OpUGreaterThan %bool %next %x
        %number = OpSelect %uint %greater %u1 %u0
        OpStore %out %number", Replace("greater", "true");

    dividing_signed_by_a_shift: compute "
        %quotient = OpSDiv %uint %x %u4
        OpStore %out %quotient", Rewrite("quotient", Op::ShiftRightArithmetic, "x u2");

    hoisting_a_guarded_division: compute "
        %nonzero = OpINotEqual %bool %y %u0
        OpSelectionMerge %merge None
        OpBranchConditional %nonzero %then %merge
        %then = OpLabel
        %quotient = OpUDiv %uint %x %y
        OpStore %out %quotient
        OpBranch %merge
        %merge = OpLabel", MoveBefore("quotient", "nonzero");

    letting_undef_spread_past_a_mask: compute "
        %anything = OpUndef %uint
        %bit = OpBitwiseAnd %uint %anything %u1
        OpStore %out %bit", Replace("bit", "anything");

    merging_volatile_loads: compute "
        OpDecorate %xs Volatile
        OpDecorate %xs NonWritable
        %again = OpLoad %uint %x_in
        OpStore %out %again", Replace("again", "x");

    forwarding_a_store_across_barriers: compute "
        %semantics = OpConstant %uint 0x48
        %other = OpBitwiseXor %uint %id %u1
        %neighbour = OpAccessChain %buffer_uint %xs %u0 %other
        OpStore %x_in %u0
        OpControlBarrier %u2 %u2 %semantics
        OpStore %neighbour %y
        OpControlBarrier %u2 %u2 %semantics
        %received = OpLoad %uint %x_in
        OpStore %out %received", Replace("received", "u0");

    dropping_a_barrier: compute "
        OpControlBarrier %u2 %u2 %u0", Erase("OpControlBarrier");

    forwarding_a_load_past_an_aliasing_store: compute "
        OpDecorate %alias DescriptorSet 0
        OpDecorate %alias Binding 0
        OpDecorate %alias Aliased
        OpDecorate %xs Aliased
        %alias = OpVariable %uint_buffer StorageBuffer
        %same = OpAccessChain %buffer_uint %alias %u0 %id
        OpStore %same %y
        %again = OpLoad %uint %x_in
        OpStore %out %again", Replace("again", "x");

    dropping_a_modf_whose_result_is_unused: compute "
        %fraction = OpExtInst %float %glsl Modf %f %fout", Erase("fraction");

    running_an_initializer_only_once: compute "
        %private_uint = OpTypePointer Private %uint
        %hoisted = OpVariable %private_uint Private %u1
        %first = OpFunctionCall %void %count
        %second = OpFunctionCall %void %count
        %count = OpFunction %void None %action
        %body = OpLabel
        %counter = OpVariable %local_uint Function %u1
        %old = OpLoad %uint %counter
        %new = OpIAdd %uint %old %u1
        OpStore %counter %new
        %result = OpAccessChain %buffer_uint %outs %u0 %u0
        OpStore %result %new
        OpReturn
        OpFunctionEnd", Replace("counter", "hoisted");

    dropping_a_zero_initializer: compute "
        %variable = OpVariable %local_uint Function %u0
        %value = OpLoad %uint %variable
        OpStore %out %value", Rewrite("variable", Op::Variable, "7");

    comparing_only_the_low_word_of_a_case: compute "
        OpCapability Int64
        %ulong = OpTypeInt 64 0
        %wide = OpUConvert %ulong %x
        OpSelectionMerge %merge None
        OpSwitch %wide %merge 0x100000002 %case
        %case = OpLabel
        OpStore %out %u0
        OpBranch %merge
        %merge = OpLabel", Rewrite("OpSwitch", Op::Switch, "x merge 2 case");

    updating_phis_one_after_another: compute "
        OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %uint %x %entry %b %loop
        %b = OpPhi %uint %y %entry %a %loop
        %i = OpPhi %uint %u0 %entry %next %loop
        %next = OpIAdd %uint %i %u1
        %again = OpULessThan %bool %next %u2
        OpLoopMerge %merge %loop None
        OpBranchConditional %again %loop %merge
        %merge = OpLabel
        OpStore %out %b", Rewrite("b", Op::Phi, "y entry b loop");

    dropping_the_exit_of_a_loop: compute "
        OpBranch %loop
        %loop = OpLabel
        %again = OpULessThan %bool %x %u0
        OpLoopMerge %merge %loop None
        OpBranchConditional %again %loop %merge
        %merge = OpLabel", Replace("again", "true");

    making_unreachable_reachable: compute "
        %never = OpULessThan %bool %x %u0
        OpSelectionMerge %merge None
        OpBranchConditional %never %trap %merge
        %trap = OpLabel
        OpUnreachable
        %merge = OpLabel", Replace("never", "true");

    merging_specialization_constants_with_one_default: compute "
        OpDecorate %first SpecId 0
        OpDecorate %second SpecId 1
        %first = OpSpecConstant %uint 4
        %second = OpSpecConstant %uint 4
        %sum = OpIAdd %uint %first %second
        OpStore %out %sum", Rewrite("sum", Op::IAdd, "first first");

    folding_a_specialization_constant_to_its_default: compute "
        OpDecorate %count SpecId 0
        %count = OpSpecConstant %uint 4
        OpStore %out %count", Replace("count", "u4");

    dropping_the_unread_workgroup_size: compute "
        OpDecorate %size BuiltIn WorkgroupSize
        %v3uint = OpTypeVector %uint 3
        %size = OpConstantComposite %v3uint %u2 %u1 %u1", Erase("size");

    merging_structs_with_other_offsets: compute "
        OpDecorate %padded Block
        OpMemberDecorate %padded 0 Offset 16
        OpDecorate %extra DescriptorSet 0
        OpDecorate %extra Binding 9
        %padded = OpTypeStruct %uints
        %padded_buffer = OpTypePointer StorageBuffer %padded
        %extra = OpVariable %padded_buffer StorageBuffer
        %first = OpAccessChain %buffer_uint %extra %u0 %id
        OpStore %first %x", Replace("padded_buffer", "uint_buffer");
}

permitted! { Verdict::Same(_) =>
    multiplying_by_zero_and_adding_it: "
        %product = OpFMul %float %f %f0
        %sum = OpFAdd %float %g %product
        OpStore %fout %sum", Replace("sum", "g");

    reassociating_constants: "
        %small = OpConstant %float 1e-6
        %both = OpConstant %float 1.000001
        %first = OpFAdd %float %f %f1
        %second = OpFAdd %float %first %small
        OpStore %fout %second", Rewrite("second", Op::FAdd, "f both");

    multiplying_by_a_reciprocal_before_a_floor: "
        %divisor = OpConstant %float 41
        %reciprocal = OpConstant %float 0.024390243
        %multiple = OpFMul %float %f %divisor
        %quotient = OpFDiv %float %multiple %divisor
        %whole = OpExtInst %float %glsl Floor %quotient
        OpStore %fout %whole", Rewrite("quotient", Op::FMul, "multiple reciprocal");

    losing_the_sign_of_a_zero_before_an_exact_product: "
        OpDecorate %product NoContraction
        %minus_zero = OpConstant %float -0.0
        %sum = OpFAdd %float %minus_zero %f0
        %product = OpFMul %float %sum %f1
        OpStore %fout %product", Replace("sum", "minus_zero");

    choosing_a_value_for_uninitialized_memory: "
        %variable = OpVariable %local_uint Function
        %value = OpLoad %uint %variable
        %sum = OpIAdd %uint %value %x
        OpStore %out %sum", Replace("sum", "u4");
}

// The results differ, but the input leaves them open: that is neither an alarm nor a pass.
permitted! { Verdict::NotVerified(NotVerified::Undefined(_)) =>
    contracting_before_a_branch: "
        %product = OpFMul %float %f %g
        %sum = OpFAdd %float %product %f
        %bits = OpBitcast %uint %sum
        %odd = OpBitwiseAnd %uint %bits %u1
        OpSelectionMerge %merge None
        OpSwitch %odd %merge 1 %then
        %then = OpLabel
        OpStore %out %bits
        OpBranch %merge
        %merge = OpLabel", Rewrite("sum", Op::ExtInst, "glsl 50 f g f");

    dropping_an_unused_subgroup_operation_amid_a_race: "
        OpCapability GroupNonUniformArithmetic
        %common = OpAccessChain %buffer_uint %outs %u0 %u4
        OpStore %common %id
        %unused = OpGroupNonUniformIAdd %uint %u3 Reduce %x
        %winner = OpLoad %uint %common
        %same = OpIEqual %bool %y %u0
        %value = OpSelect %uint %same %winner %u0
        OpStore %out %value", Erase("unused");
}

#[test]
fn the_message_gives_the_pass_the_inputs_and_both_values() {
    let source = compute("%sum = OpIAdd %uint %x %u1\nOpStore %out %sum");
    let message = run(&source, &[Replace("sum", "x")]).unwrap_err().to_string();
    let lines: Vec<_> = message.lines().collect();
    assert_eq!(lines[0], "error[miscompiled]: after pass `planted`, `main` differs in set 0 binding 4, byte 0");
    let [before, after] = [1, 2].map(|line| lines[line].rsplit(' ').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(before, after + 1);
    assert!(lines.contains(&&*format!("  input:  set 0 binding 0, byte 0 = {after}")), "{message}");
}

#[test]
fn runs_that_miss_every_store_verify_nothing() {
    let source = compute(
        "%never = OpULessThan %bool %x %u0\nOpSelectionMerge %merge None\nOpBranchConditional %never %then %merge
        %then = OpLabel\nOpStore %out %x\nOpBranch %merge\n%merge = OpLabel",
    );
    assert_eq!(run(&source, &[]).unwrap().verdict, Some(Verdict::NotVerified(NotVerified::NothingObserved)));
}

#[test]
fn what_cannot_run_is_not_verified() {
    let source =
        compute("OpBranch %loop\n%loop = OpLabel\nOpLoopMerge %never %loop None\nOpBranch %loop\n%never = OpLabel");
    let output = Optimizer::new().flags(["--verify-steps=1000"]).unwrap().run(&source).unwrap();
    assert_eq!(output.verdict, Some(Verdict::NotVerified(NotVerified::StepLimit)));
    assert_eq!(output.warnings.last().unwrap().code, "not-verified");
}

#[test]
fn constants_with_one_id_are_frozen_at_their_own_defaults() {
    let source = compute(
        "OpDecorate %first SpecId 0\nOpDecorate %second SpecId 0\n%first = OpSpecConstant %uint 1
        %second = OpSpecConstant %uint 32\n%sum = OpIAdd %uint %first %second\nOpStore %out %sum",
    );
    let output = Optimizer::new().flags(["--freeze-spec-const", "--verify"]).unwrap().run(&source).unwrap();
    assert!(matches!(output.verdict, Some(Verdict::Same(_))));
}
