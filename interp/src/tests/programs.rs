//! Small algorithms with known results.

use spv_opt_testkit::fixture;

use super::{assemble, compute, run, words};
use crate::endpoint::Endpoint;
use crate::{Options, Reason};

#[test]
fn euclid_finds_the_greatest_common_divisor() {
    let lines = "OpBranch %loop
        %loop = OpLabel
        %r = OpPhi %uint %x %entry %b %latch
        %b = OpPhi %uint %y %entry %rest %latch
        %done = OpIEqual %bool %b %u0
        OpLoopMerge %merge %latch None
        OpBranchConditional %done %merge %latch
        %latch = OpLabel
        %rest = OpUMod %uint %r %b
        OpBranch %loop
        %merge = OpLabel";
    assert_eq!(words(lines, [1071, 17, 0, 48], [462, 5, 9, 180]), [21, 1, 9, 12].map(Some));
}

#[test]
fn a_barrier_lets_invocations_reverse_an_array() {
    let lines = "%array = OpTypeArray %uint %u4
        %shared_array = OpTypePointer Workgroup %array
        %shared_uint = OpTypePointer Workgroup %uint
        %shared = OpVariable %shared_array Workgroup
        %mine = OpAccessChain %shared_uint %shared %id
        OpStore %mine %x
        OpControlBarrier %u2 %u2 %u0
        %other = OpISub %uint %u3 %id
        %theirs = OpAccessChain %shared_uint %shared %other
        %r = OpLoad %uint %theirs";
    assert_eq!(words(lines, [5, 6, 7, 8], [0; 4]), [8, 7, 6, 5].map(Some));
    let unsynchronized = lines.replace("OpControlBarrier %u2 %u2 %u0", "");
    assert_eq!(words(&unsynchronized, [5, 6, 7, 8], [0; 4]), [None, None, Some(6), Some(5)]);
}

#[test]
fn subgroups_diverge_and_meet_again() {
    let lines = "%odd = OpINotEqual %bool %y %u0
        OpSelectionMerge %merge None
        OpBranchConditional %odd %then %merge
        %merge = OpLabel
        %constituent = OpPhi %uint %u0 %entry %some %then
        %all = OpGroupNonUniformIAdd %uint %u3 ExclusiveScan %u1
        %r = OpIAdd %uint %constituent %all
        OpBranch %end
        %then = OpLabel
        %some = OpGroupNonUniformIAdd %uint %u3 Reduce %x
        OpBranch %merge
        %end = OpLabel";
    assert_eq!(words(lines, [10, 20, 30, 40], [0, 1, 0, 1]), [0, 61, 2, 63].map(Some));
}

#[test]
fn atomics_hand_out_distinct_ranges() {
    let lines = "%counter = OpAccessChain %buffer_uint %xs %u0 %u0\n%r = OpAtomicIAdd %uint %counter %u1 %u0 %y";
    assert_eq!(words(lines, [100; 4], [1, 2, 3, 4]), [100, 101, 103, 106].map(Some));
}

#[test]
fn a_row_major_matrix_is_read_by_its_strides() {
    let lines = "OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 4
        OpMemberDecorate %block 0 RowMajor
        OpMemberDecorate %block 0 MatrixStride 16
        OpDecorate %matrices DescriptorSet 0
        OpDecorate %matrices Binding 0
        %v2float = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %v2float 2
        %block = OpTypeStruct %mat2
        %pointer = OpTypePointer StorageBuffer %block
        %matrices = OpVariable %pointer StorageBuffer
        %whole = OpLoad %block %matrices
        %entry_0_1 = OpCompositeExtract %float %whole 0 0 1
        %r = OpBitcast %uint %entry_0_1
        OpStore %out %r";
    let outputs = compute(lines, &[&[10, 11, 12, 13, 14, 15, 16, 17]]);
    assert_eq!(outputs.word(Endpoint::binding(0, 4), 0), Some(15));
}

#[test]
fn derivatives_are_differences_within_the_quad() {
    let lines = "%slope = OpDPdyFine %float %f\n%sum = OpFAdd %float %f %slope\nOpStore %fout %sum";
    let output = |lines: &str, invocation| {
        let outputs = run(&assemble(&fixture::fragment(lines)), &[], &Options::default()).unwrap();
        outputs
            .scalar(Endpoint::Location { location: 0, component: 0 }, invocation, 0)
            .map(|bits| f32::from_bits(bits as u32))
    };
    assert_eq!(output(lines, 1), output("OpStore %fout %f", 3));
}

#[test]
fn a_kernel_may_read_the_bytes_of_a_struct() {
    let text = r#"OpCapability Addresses
        OpCapability Kernel
        %cl = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpDecorate %f LinkageAttributes "f" Export
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %pair = OpTypeStruct %uchar %uint
        %one = OpConstant %uchar 1
        %five = OpConstant %uint 5
        %word = OpConstant %uint 0x11223344
        %both = OpConstantComposite %pair %one %word
        %to_pair = OpTypePointer Function %pair
        %to_byte = OpTypePointer Function %uchar
        %signature = OpTypeFunction %uchar
        %f = OpFunction %uchar None %signature
        %entry = OpLabel
        %variable = OpVariable %to_pair Function %both
        %bytes = OpBitcast %to_byte %variable
        %sixth = OpInBoundsPtrAccessChain %to_byte %bytes %five
        %byte = OpLoad %uchar %sixth
        %rotated = OpExtInst %uchar %cl rotate %byte %one
        OpReturnValue %rotated
        OpFunctionEnd"#;
    assert_eq!(run(&assemble(text), &[], &Options::default()).unwrap().scalar(Endpoint::Result, 0, 0), Some(0x66));
}

#[test]
fn a_constant_may_hold_an_address_in_a_variable() {
    let text = r#"OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpDecorate %f LinkageAttributes "f" Export
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %pair = OpTypeArray %uint %two
        %to_pair = OpTypePointer CrossWorkgroup %pair
        %to_uint = OpTypePointer CrossWorkgroup %uint
        %holder = OpTypeStruct %to_uint
        %to_holder = OpTypePointer CrossWorkgroup %holder
        %counts = OpConstantComposite %pair %one %two
        %table = OpVariable %to_pair CrossWorkgroup %counts
        %second = OpSpecConstantOp %to_uint InBoundsAccessChain %table %one
        %held = OpSpecConstantComposite %holder %second
        %cursor = OpVariable %to_holder CrossWorkgroup %held
        %signature = OpTypeFunction %uint
        %f = OpFunction %uint None %signature
        %entry = OpLabel
        %whole = OpLoad %holder %cursor
        %pointer = OpCompositeExtract %to_uint %whole 0
        %count = OpLoad %uint %pointer
        OpReturnValue %count
        OpFunctionEnd"#;
    assert_eq!(run(&assemble(text), &[], &Options::default()).unwrap().scalar(Endpoint::Result, 0, 0), Some(2));
}

#[test]
fn limits_stop_a_run() {
    let failure = |lines| run(&assemble(&fixture::compute(lines)), &[], &Options::default()).err();
    assert_eq!(failure("OpBranch %loop\n%loop = OpLabel\nOpBranch %loop\n%never = OpLabel"), Some(Reason::StepLimit));
    let huge =
        "%length = OpConstant %uint 4000000000\n%array = OpTypeArray %uint %length\n%null = OpConstantNull %array
        %r = OpCompositeExtract %uint %null 0";
    assert_eq!(failure(huge), Some(Reason::MemoryLimit));
    assert_eq!(failure("%again = OpFunctionCall %void %main"), Some(Reason::Unsupported("recursion".into())));
}
