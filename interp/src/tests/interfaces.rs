//! Two modules may name the same inputs in other ways.

use spv_opt_testkit::fixture;

use super::assemble;
use crate::{Options, Verdict, compare};

fn agree(before: &str, after: &str, options: &Options) -> bool {
    match compare(&assemble(&fixture::compute(before)), &assemble(&fixture::compute(after)), options) {
        Verdict::NotVerified(reason) => panic!("{reason}"),
        verdict => matches!(verdict, Verdict::Same(_)),
    }
}

/// Samples `%sampled`, which `lines` make of `%resource` at this binding and of `%loose` beside it.
fn sampling(ty: &str, binding: u32, lines: &str) -> String {
    format!(
        "OpDecorate %resource Binding {binding}
        OpDecorate %loose Binding {binding}
        %image = OpTypeImage %float 1D 0 0 0 1 Unknown
        %sampler = OpTypeSampler
        %combined = OpTypeSampledImage %image
        %array = OpTypeArray %combined %u4
        %to_combined = OpTypePointer UniformConstant %combined
        %to_sampler = OpTypePointer UniformConstant %sampler
        %to_resource = OpTypePointer UniformConstant {ty}
        %resource = OpVariable %to_resource UniformConstant
        %loose = OpVariable %to_sampler UniformConstant
        {lines}
        %texel = OpImageSampleExplicitLod %v4float %sampled %f Lod %f0
        %red = OpCompositeExtract %float %texel 0
        OpStore %fout %red"
    )
}

#[test]
fn descriptors_may_be_split() {
    let element =
        sampling("%array", 10, "%third = OpAccessChain %to_combined %resource %u2\n%sampled = OpLoad %combined %third");
    let single = |binding| sampling("%combined", binding, "%sampled = OpLoad %combined %resource");
    let apart = "%i = OpLoad %image %resource\n%s = OpLoad %sampler %loose\n%sampled = OpSampledImage %combined %i %s";
    assert!(agree(&element, &single(12), &Options::default()));
    assert!(!agree(&element, &single(11), &Options::default()));
    assert!(agree(&single(12), &sampling("%image", 12, apart), &Options::default()));
}

#[test]
fn the_same_bytes_may_be_loaded_as_another_type() {
    let as_float = "OpDecorate %alias Binding 9\n%alias = OpVariable %float_buffer StorageBuffer
        %p = OpAccessChain %buffer_float %alias %u0 %u1\n%r = OpLoad %float %p\nOpStore %fout %r";
    let as_word = "OpDecorate %alias Binding 9\n%alias = OpVariable %uint_buffer StorageBuffer
        %p = OpAccessChain %buffer_uint %alias %u0 %u1\n%w = OpLoad %uint %p\n%r = OpBitcast %float %w\nOpStore %fout %r";
    assert!(agree(as_float, as_word, &Options::default()));
}

#[test]
fn a_specialization_constant_may_be_frozen() {
    let open = "OpDecorate %c SpecId 5\n%c = OpSpecConstant %uint 3\nOpStore %out %c";
    let mut options = Options::default();
    assert!(agree(open, "OpStore %out %u3", &options));
    assert!(!agree(open, "OpStore %out %u4", &options));
    options.may_freeze = false;
    assert!(!agree(open, "OpStore %out %u3", &options));
    options.specialized.push((5, Some(4)));
    assert!(agree(open, "OpStore %out %u4", &options));
}
