//! Valid forms that SPIRV-Cross or naga refuses or misreads, and that the optimizer therefore never makes.

use super::*;

/// `%u` is a uniform block of two floats and a vector.
const UNIFORMS: &str = "OpDecorate %U Block\nOpMemberDecorate %U 0 Offset 0\nOpMemberDecorate %U 1 Offset 4
    OpMemberDecorate %U 2 Offset 16\nOpDecorate %u DescriptorSet 1\nOpDecorate %u Binding 0
    %U = OpTypeStruct %float %float %v4float\n%uniform_U = OpTypePointer Uniform %U
    %uniform_float = OpTypePointer Uniform %float\n%u = OpVariable %uniform_U Uniform";

/// Stores the sum of the floats at these paths in `%u`.
fn sum_of_uniforms(paths: &[&str]) -> String {
    let mut lines = format!("{UNIFORMS}\n%sum0 = OpCopyObject %float %f\n");
    for (at, path) in paths.iter().enumerate() {
        lines += &format!("%p{at} = OpAccessChain %uniform_float %u {path}\n%v{at} = OpLoad %float %p{at}\n");
        lines += &format!("%sum{} = OpFAdd %float %sum{at} %v{at}\n", at + 1);
    }
    fragment(&format!("{lines}OpStore %fout %sum{}", paths.len()))
}

#[test]
fn a_block_is_never_loaded_whole_nor_a_vector_past_what_is_read() {
    optimized(&sum_of_uniforms(&["%u0", "%u1", "%u2 %u3"]), |it| !it.says("OpLoad %U"));
    optimized(&sum_of_uniforms(&["%u2 %u0", "%u2 %u1", "%u2 %u2"]), |it| !it.says("OpLoad %v4float"));
    let widened = Optimizer::new().optimize_for_size().run(&*sum_of_uniforms(&["%u2 %u0", "%u2 %u1", "%u2 %u3"]));
    assert!(Seen(widened.unwrap().module).says("OpLoad %v4float"));
}

#[test]
fn a_row_major_matrix_is_loaded_by_itself() {
    let source = |order: &str| {
        fragment(&format!(
            "OpDecorate %U Block\nOpMemberDecorate %U 0 Offset 0\nOpMemberDecorate %U 0 {order}
            OpMemberDecorate %U 0 MatrixStride 16\nOpMemberDecorate %U 1 Offset 64\nOpDecorate %u DescriptorSet 1
            OpDecorate %u Binding 0\n%mat4 = OpTypeMatrix %v4float 4\n%U = OpTypeStruct %mat4 %v4float
            %uniform_U = OpTypePointer Uniform %U\n%u = OpVariable %uniform_U Uniform\n%whole = OpLoad %U %u
            %matrix = OpCompositeExtract %mat4 %whole 0\n%vector = OpCompositeExtract %v4float %whole 1
            %product = OpMatrixTimesVector %v4float %matrix %vector\n%r = OpDot %float %product %vector
            OpStore %fout %r"
        ))
    };
    optimized(&source("RowMajor"), |it| it.says("OpLoad %mat4") && !it.says("OpLoad %U"));
    optimized(&source("ColMajor"), |it| it.says("OpLoad %U"));
}

#[test]
fn an_output_block_is_stored_member_by_member() {
    let lines = "OpDecorate %Out Block\nOpDecorate %block Location 1\n%Out = OpTypeStruct %float
        %output_Out = OpTypePointer Output %Out\n%block = OpVariable %output_Out Output
        %member = OpAccessChain %output_float %block %u0\nOpStore %member %f";
    optimized(&fragment(lines).replace("%f_in %fout", "%f_in %fout %block"), |it| it.has(Op::AccessChain));
}

#[test]
fn sign_casts_stay_around_what_naga_reads_by_type() {
    for operation in
        ["OpSDiv %int %a %b", "OpSRem %int %a %b", "OpShiftRightArithmetic %int %a %b", "OpSNegate %int %a"]
    {
        let lines = format!(
            "%a = OpBitcast %int %x\n%odd = OpBitwiseOr %uint %y %u1\n%b = OpBitcast %int %odd\n%signed = {operation}
            %r = OpBitcast %uint %signed\nOpStore %out %r"
        );
        optimized(&compute(&lines), |it| it.says("OpBitcast %int %x") && it.says("OpBitcast %uint %signed"));
    }
    optimized(&compute("%a = OpBitcast %int %x\n%r = OpConvertSToF %float %a\nOpStore %fout %r"), |it| {
        it.has(Op::Bitcast)
    });
    optimized(&compute("%a = OpConvertFToS %int %f\n%r = OpBitcast %uint %a\nOpStore %out %r"), |it| {
        it.has(Op::Bitcast)
    });
    let sum = "%a = OpBitcast %int %x\n%sum = OpIAdd %int %a %a\n%r = OpBitcast %uint %sum\nOpStore %out %r";
    optimized(&compute(sum), |it| !it.has(Op::Bitcast));
}

#[test]
fn an_unsigned_integer_is_not_negated() {
    optimized(&compute("%r = OpISub %uint %u0 %x\nOpStore %out %r"), |it| !it.has(Op::SNegate));
}

#[test]
fn a_negated_comparison_does_not_become_unordered() {
    let lines = "%less = OpFOrdLessThan %bool %f %g\n%not = OpLogicalNot %bool %less\n%small = OpULessThan %bool %x %y
        %both = OpLogicalAnd %bool %not %small\n%r = OpSelect %uint %both %x %y\nOpStore %out %r";
    optimized(&compute(lines), |it| it.has(Op::FOrdLessThan));
}

#[test]
fn no_infinity_becomes_a_constant() {
    let lines = "%bits = OpConstant %uint 0x7f800000\n%r = OpBitcast %float %bits\nOpStore %fout %r";
    optimized(&compute(lines), |it| it.has(Op::Bitcast));
}

#[test]
fn a_pointer_is_computed_again_after_its_loop() {
    let slot = |name: &str| format!("%{name} = OpAccessChain %buffer_uint %outs %u0 %i\n");
    let inside = counted("%x", "DontUnroll", &slot("inner"), "OpStore %inner %u1");
    optimized(&compute(&format!("{inside}{}OpStore %outer %u2", slot("outer"))), |it| {
        let is_used_at_home = |chain| it.0.users(chain).any(|user| it.0.block_of(user) == it.0.block_of(chain));
        it.all(Op::AccessChain).last().is_some_and(|&last| is_used_at_home(last) && it.0.users(last).count() == 1)
    });
}

#[test]
fn an_atomic_takes_a_value_of_an_earlier_loop_through_a_copy() {
    let lines = counted("%x", "DontUnroll", "", "") + "%old = OpAtomicIAdd %uint %out %u1 %u0 %i";
    optimized(&compute(&lines), |it| it.has(Op::CopyObject));
}

#[test]
fn an_atomic_does_not_move_into_the_continue_block() {
    optimized(&compute(&counted("%x", "DontUnroll", "", "%old = OpAtomicIAdd %uint %out %u1 %u0 %i")), |it| {
        let declaration = it.all(Op::LoopMerge)[0];
        let atomic = it.all(Op::AtomicIAdd)[0];
        it.0.id_at(declaration, 1) != it.0.block_of(atomic).map(Inst::from)
    });
}

#[test]
fn unrolling_shows_no_constant_out_of_range() {
    let guarded = if_else("%q = OpUDiv %uint %x %i\nOpStore %out %q", "");
    optimized(&compute(&counted("%u1", "Unroll", "", &guarded)), |it| {
        !it.has(Op::LoopMerge) && it.0.op(it.0.id_at(it.all(Op::UDiv)[0], 1).unwrap()) == Op::Load
    });
}

#[test]
fn a_specializable_workgroup_size_is_read_from_its_built_in() {
    let lines = "OpDecorate %width SpecId 0\nOpDecorate %size BuiltIn WorkgroupSize\n%v3uint = OpTypeVector %uint 3
        %width = OpSpecConstant %uint 4\n%size = OpSpecConstantComposite %v3uint %width %u1 %u1
        %early = OpSpecConstantOp %uint CompositeExtract %size 0\n%late = OpCompositeExtract %uint %size 0
        %r = OpIMul %uint %early %late\nOpStore %out %r";
    optimized(&compute(lines), |it| it.has(Op::SpecConstantOp) && it.has(Op::CompositeExtract));
}

#[test]
fn nested_structs_with_offsets_stay_apart() {
    let nested = |name: &str, stride: u32, binding: u32| {
        format!(
            "OpMemberDecorate %{name} 0 Offset 0\nOpDecorate %{name}s ArrayStride {stride}\nOpDecorate %{name}_block Block
            OpMemberDecorate %{name}_block 0 Offset 0\nOpDecorate %{name}_data DescriptorSet 1\nOpDecorate %{name}_data Binding {binding}
            %{name} = OpTypeStruct %uint\n%{name}s = OpTypeRuntimeArray %{name}\n%{name}_block = OpTypeStruct %{name}s
            %{name}_pointer = OpTypePointer StorageBuffer %{name}_block\n%{name}_data = OpVariable %{name}_pointer StorageBuffer
            %{name}_slot = OpAccessChain %buffer_uint %{name}_data %u0 %id %u0\nOpStore %{name}_slot %id\n"
        )
    };
    optimized(&compute(&(nested("tight", 4, 0) + &nested("wide", 16, 1))), |it| it.count(Op::TypeStruct) == 4);
}
