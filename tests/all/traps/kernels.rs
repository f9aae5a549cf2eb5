//! Kernels have addresses, promise alignments, and need not keep the rules of structured control flow.

use spv_opt::ir::grammar::Op;
use spv_opt::{Checking, Optimizer, Pass};

use super::{Seen, optimized};

/// A kernel with the parameters `%out` and `%n`.
fn kernel(decorations: &str, body: &str) -> String {
    format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpCapability Int8\nOpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main \"main\"\n{decorations}
        %void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%byte = OpTypeInt 8 0
        %u0 = OpConstant %uint 0\n%u1 = OpConstant %uint 1\n%u2 = OpConstant %uint 2\n%u16 = OpConstant %uint 16
        %u299 = OpConstant %uint 299\n%u300 = OpConstant %uint 300\n%b255 = OpConstant %byte 255
        %row = OpTypeArray %uint %u300\n%rows = OpTypeArray %row %u2
        %local_uint = OpTypePointer Function %uint\n%local_row = OpTypePointer Function %row
        %local_rows = OpTypePointer Function %rows\n%result = OpTypePointer CrossWorkgroup %uint
        %signature = OpTypeFunction %void %result %uint\n%main = OpFunction %void None %signature
        %out = OpFunctionParameter %result\n%n = OpFunctionParameter %uint\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
    )
}

#[test]
fn a_loop_construct_may_be_left_past_its_merge_block() {
    let body =
        "OpBranch %head\n%head = OpLabel\n%i = OpPhi %uint %u0 %entry %j %next\n%goes_on = OpULessThan %bool %i %u2
        OpLoopMerge %done %next Unroll\nOpBranchConditional %goes_on %body %done
        %body = OpLabel\n%x = OpIAdd %uint %i %n\n%found = OpIEqual %bool %x %u1\nOpBranchConditional %found %end %next
        %next = OpLabel\n%j = OpIAdd %uint %i %u1\nOpBranch %head\n%done = OpLabel\nOpBranch %end
        %end = OpLabel\n%r = OpPhi %uint %x %body %u16 %done\nOpStore %out %r";
    optimized(&kernel("", body), |it| it.has(Op::LoopMerge));
}

#[test]
fn a_narrow_index_with_its_top_bit_set_is_negative() {
    let body = "%table = OpVariable %local_rows Function
        %last = OpAccessChain %local_uint %table %u0 %u299\n%same = OpAccessChain %local_uint %table %u1 %b255
        OpStore %last %u1\nOpStore %same %u2\n%x = OpLoad %uint %last\nOpStore %out %x";
    optimized(&kernel("", body), |it| it.has(Op::Load));
}

#[test]
fn a_load_from_the_original_of_a_copy_promises_no_alignment() {
    let body = "%original = OpVariable %local_row Function\n%copy = OpVariable %local_row Function
        %i = OpBitwiseAnd %uint %n %u1\n%element = OpInBoundsAccessChain %local_uint %original %i\nOpStore %element %n
        %whole = OpLoad %row %original\nOpStore %copy %whole\n%k = OpBitwiseAnd %uint %n %u16
        %read = OpInBoundsAccessChain %local_uint %copy %k\n%x = OpLoad %uint %read Aligned 64\nOpStore %out %x";
    optimized(&kernel("OpDecorate %copy Alignment 64", body), |it| it.count(Op::Variable) == 1 && !it.says("Aligned"));
}

#[test]
fn the_piece_of_an_aggregate_promises_no_alignment() {
    let body = "%table = OpVariable %local_row Function\n%element = OpInBoundsAccessChain %local_uint %table %u16
        OpStore %element %n Aligned|Nontemporal 64\n%x = OpLoad %uint %element Aligned 64\nOpStore %out %x";
    let job = Optimizer::new().pass(Pass::named("split-aggregates").unwrap()).checking(Checking::Everything);
    let seen = Seen(job.run(&kernel("OpDecorate %table Alignment 64", body)).unwrap().module);
    assert!(!seen.has(Op::InBoundsAccessChain) && !seen.says("Aligned") && seen.says("Nontemporal"));
}
