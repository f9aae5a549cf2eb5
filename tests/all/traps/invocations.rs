//! Operations that involve other invocations, and the opaque values that they take.

use super::*;

const SUBGROUPS: &str = "OpCapability GroupNonUniformArithmetic\n";
const SUM: &str = "OpGroupNonUniformIAdd %uint %u3 Reduce %x";
const IS_SMALL: &str = "OpFOrdLessThan %bool %f %f1";

const TEXTURES: &str = r#"OpCapability ShaderNonUniform
    OpExtension "SPV_EXT_descriptor_indexing"
    OpDecorate %images DescriptorSet 0
    OpDecorate %images Binding 0
    OpDecorate %sampler DescriptorSet 0
    OpDecorate %sampler Binding 1
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Texture = OpTypeSampledImage %Image
    %Images = OpTypeArray %Image %u4
    %Images_pointer = OpTypePointer UniformConstant %Images
    %Image_pointer = OpTypePointer UniformConstant %Image
    %Sampler_pointer = OpTypePointer UniformConstant %Sampler
    %images = OpVariable %Images_pointer UniformConstant
    %sampler = OpVariable %Sampler_pointer UniformConstant
    %at = OpCompositeConstruct %v4float %f %f %f %f
    "#;

/// Samples the image behind `pointer` into `%red{n}`.
fn sample(n: u32, pointer: &str) -> String {
    format!(
        "%image{n} = OpLoad %Image {pointer}\n%sampler{n} = OpLoad %Sampler %sampler
        %texture{n} = OpSampledImage %Texture %image{n} %sampler{n}
        %texel{n} = OpImageSampleExplicitLod %v4float %texture{n} %at Lod %f0\n%red{n} = OpCompositeExtract %float %texel{n} {n}\n"
    )
}

#[test]
fn a_derivative_is_not_sunk_into_the_branch_that_uses_it() {
    let lines = "%slope = OpDPdx %float %f\n".to_owned() + &branch_on(IS_SMALL, "OpStore %fout %slope", "");
    optimized(&fragment(&lines), |it| it.in_first_block(Op::DPdx) == [true]);
}

#[test]
fn subgroup_operations_are_neither_merged_nor_speculated() {
    let arms = if_else(&format!("%a = {SUM}"), &format!("%b = {SUM}"));
    let lines = format!(
        "{SUBGROUPS}%all = {SUM}\n{arms}%c = OpPhi %uint %a %then %b %else\n%d = OpIAdd %uint %c %all\nOpStore %out %d"
    );
    optimized(&compute(&lines), |it| it.in_first_block(Op::GroupNonUniformIAdd) == [true, false, false]);
}

#[test]
fn the_block_before_a_break_stays_apart_from_the_merge_block() {
    let lines = format!(
        "{SUBGROUPS}OpBranch %head\n%head = OpLabel\n%old = OpAtomicIAdd %uint %y_in %u1 %u0 %u1\n%stops = OpULessThan %bool %u2 %old
        OpLoopMerge %done %next None\nOpBranchConditional %stops %leave %next
        %leave = OpLabel\n%a = {SUM}\nOpStore %out %a\nOpBranch %done\n%next = OpLabel\nOpBranch %head\n%done = OpLabel"
    );
    optimized(&compute(&lines), |it| {
        let merge = it.0.id_at(it.all(Op::LoopMerge)[0], 0);
        it.0.block_of(it.all(Op::GroupNonUniformIAdd)[0]).map(|block| block.0) != merge
    });
}

#[test]
fn a_barrier_is_not_duplicated_under_a_divergent_condition() {
    let body = if_else("OpStore %out %i", "") + "OpControlBarrier %u2 %u2 %u0";
    let lines = "%n = OpSpecConstant %uint 3\n".to_owned() + &counted("%n", "None", "", &body);
    optimized(&compute(&lines), |it| it.count(Op::ControlBarrier) == 1);
}

#[test]
fn execution_goes_on_after_a_demote() {
    let lines = r#"OpCapability DemoteToHelperInvocation
        OpExtension "SPV_EXT_demote_to_helper_invocation"
        %was = OpIsHelperInvocationEXT %bool
        OpDemoteToHelperInvocation
        %is = OpIsHelperInvocationEXT %bool
        %same = OpLogicalEqual %bool %was %is
        %shade = OpSelect %float %same %f0 %f1
        OpStore %fout %shade"#;
    optimized(&fragment(lines), |it| it.count(Op::IsHelperInvocationEXT) == 2 && it.has(Op::DemoteToHelperInvocation));
}

#[test]
fn a_sampled_image_is_made_in_each_block_that_uses_it() {
    let first = "%first = OpAccessChain %Image_pointer %images %u0\n".to_owned() + &sample(0, "%first");
    let again = sample(1, "%first").replace("Lod %f0", "Lod %f1") + "OpStore %fout %red1";
    let lines = TEXTURES.to_owned() + &first + &branch_on("OpFOrdLessThan %bool %red0 %f", &again, "");
    optimized(&fragment(&lines), |it| it.in_first_block(Op::SampledImage) == [true, false]);
}

#[test]
fn handles_are_not_selected() {
    let arm =
        |n| format!("%pointer{n} = OpAccessChain %Image_pointer %images %u{n}\n{}", sample(n, &format!("%pointer{n}")));
    let join = "%red = OpPhi %float %red0 %then %red1 %else\nOpStore %fout %red";
    let lines = TEXTURES.to_owned() + &branch_on(IS_SMALL, &arm(0), &arm(1)) + join;
    optimized(&fragment(&lines), |it| it.count(Op::SampledImage) == 2 && !it.has(Op::Select));
}

#[test]
fn non_uniform_ends_up_on_the_operand_that_is_consumed() {
    let lines = TEXTURES.to_owned()
        + "OpDecorate %marked NonUniform
        %which = OpConvertFToU %uint %f
        %pointer = OpAccessChain %Image_pointer %images %which
        %image = OpLoad %Image %pointer
        %loaded = OpLoad %Sampler %sampler
        %texture = OpSampledImage %Texture %image %loaded
        %marked = OpCopyObject %Texture %texture
        %texel = OpImageSampleExplicitLod %v4float %marked %at Lod %f0
        %red = OpCompositeExtract %float %texel 0
        OpStore %fout %red";
    optimized(&fragment(&lines), |it| {
        let consumed = it.0.id_at(it.all(Op::ImageSampleExplicitLod)[0], 0).unwrap();
        !it.has(Op::CopyObject) && it.0.has_decoration(consumed, Decoration::NonUniform)
    });
}

#[test]
fn non_uniform_survives_inlining_and_joined_chains() {
    let lines = r#"OpCapability ShaderNonUniform
        OpExtension "SPV_EXT_descriptor_indexing"
        OpDecorate %block NonUniform
        OpDecorate %buffers DescriptorSet 1
        OpDecorate %buffers Binding 0
        %Buffers = OpTypeArray %uint_block %u4
        %Buffers_pointer = OpTypePointer StorageBuffer %Buffers
        %buffers = OpVariable %Buffers_pointer StorageBuffer
        %setter = OpTypeFunction %void %uint
        %nothing = OpFunctionCall %void %set %id
        %set = OpFunction %void None %setter
        %which = OpFunctionParameter %uint
        %start = OpLabel
        %block = OpAccessChain %uint_buffer %buffers %which
        %slot = OpAccessChain %buffer_uint %block %u0 %u1
        OpStore %slot %u3
        OpReturn
        OpFunctionEnd"#;
    optimized(&compute(lines), |it| {
        let consumed = it.0.id_at(it.all(Op::Store)[0], 0).unwrap();
        it.count(Op::AccessChain) == 1 && it.0.has_decoration(consumed, Decoration::NonUniform)
    });
}
