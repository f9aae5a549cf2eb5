//! What HLSL front ends emit. Each case is legalized for Vulkan, validated in full after every pass, and verified.

mod choices;
mod descriptors;
mod functions;
mod interlocks;
mod interpolants;
mod offsets;

use spv_opt::ir::grammar::{Decoration, Op};
use spv_opt::{Checking, Optimizer, Target, Verdict};
use spv_opt_testkit::fixture::fragment;

use crate::traps::{Seen, branch_on, counted};

/// The textures `%day` and `%night`, four more in `%table`, two samplers, and a push constant that `%uniform` is loaded
/// from. `%varying` differs between invocations.
const RESOURCES: &str = r#"OpName %day "day"
    OpName %night "night"
    OpDecorate %day DescriptorSet 0
    OpDecorate %day Binding 0
    OpDecorate %night DescriptorSet 0
    OpDecorate %night Binding 1
    OpDecorate %table DescriptorSet 0
    OpDecorate %table Binding 2
    OpDecorate %linear DescriptorSet 0
    OpDecorate %linear Binding 3
    OpDecorate %nearest DescriptorSet 0
    OpDecorate %nearest Binding 4
    OpDecorate %Push Block
    OpMemberDecorate %Push 0 Offset 0
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Texture = OpTypeSampledImage %Image
    %Images = OpTypeArray %Image %u4
    %Push = OpTypeStruct %uint
    %bound_Image = OpTypePointer UniformConstant %Image
    %bound_Images = OpTypePointer UniformConstant %Images
    %bound_Sampler = OpTypePointer UniformConstant %Sampler
    %local_Image = OpTypePointer Function %Image
    %local_Images = OpTypePointer Function %Images
    %pushed = OpTypePointer PushConstant %Push
    %pushed_uint = OpTypePointer PushConstant %uint
    %day = OpVariable %bound_Image UniformConstant
    %night = OpVariable %bound_Image UniformConstant
    %table = OpVariable %bound_Images UniformConstant
    %linear = OpVariable %bound_Sampler UniformConstant
    %nearest = OpVariable %bound_Sampler UniformConstant
    %push = OpVariable %pushed PushConstant
    %corner = OpConstantNull %v2uint
    %held = OpVariable %local_Image Function
    %first_member = OpAccessChain %pushed_uint %push %u0
    %any = OpLoad %uint %first_member
    %uniform = OpBitwiseAnd %uint %any %u3
    %bits = OpBitcast %uint %f
    %varying = OpBitwiseAnd %uint %bits %u3
    %at = OpCompositeConstruct %v4float %f %f %f0 %f1
    %day_image = OpLoad %Image %day
    %night_image = OpLoad %Image %night
    %sampler = OpLoad %Sampler %linear
    OpStore %fout %f0
    "#;

fn job() -> Optimizer {
    Optimizer::new().legalize_hlsl().target(Target::Vulkan1_1).checking(Checking::Everything)
}

fn shader(lines: &str) -> String {
    fragment(&format!("{RESOURCES}{lines}"))
}

fn legalized(lines: &str, check: impl Fn(&Seen) -> bool) {
    let output = job().verify().run(&shader(lines)).unwrap_or_else(|error| panic!("{error}"));
    assert!(matches!(output.verdict, Some(Verdict::Same(_))), "{:?}", output.verdict);
    let seen = Seen(output.module);
    assert!(check(&seen), "{}", seen.0.disassemble());
}

fn refusal(lines: &str) -> String {
    job().run(&shader(lines)).unwrap_err().to_string()
}

/// Loads an element of `%table` into `%{name}`.
fn element(name: &str, index: &str) -> String {
    format!("%{name}_pointer = OpAccessChain %bound_Image %table {index}\n%{name} = OpLoad %Image %{name}_pointer\n")
}

/// Writes a texel of the image behind `pointer` to the output.
fn fetch(pointer: &str) -> String {
    format!("%image = OpLoad %Image {pointer}\n%texel = OpImageFetch %v4float %image %corner Lod %u0\n{OUTPUT}")
}

const OUTPUT: &str = "%red = OpCompositeExtract %float %texel 0\nOpStore %fout %red\n";
