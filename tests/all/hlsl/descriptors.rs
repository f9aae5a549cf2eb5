//! Arrays of descriptors, and the marks on what is taken from them.

use super::*;

const NON_UNIFORM: &str = "OpCapability ShaderNonUniform\nOpExtension \"SPV_EXT_descriptor_indexing\"\n";

const GRID: &str = "OpDecorate %grid DescriptorSet 1\nOpDecorate %grid Binding 0
    %Grid = OpTypeArray %Images %rows\n%bound_Grid = OpTypePointer UniformConstant %Grid
    %grid = OpVariable %bound_Grid UniformConstant\n";

#[test]
fn a_mark_follows_an_index_through_a_variable_and_arithmetic() {
    let lines = format!(
        "{NON_UNIFORM}OpDecorate %marked NonUniform\n%index = OpVariable %local_uint Function
        %marked = OpCopyObject %uint %varying\nOpStore %index %marked\n%again = OpLoad %uint %index
        %other = OpBitwiseXor %uint %again %u1\n{}OpStore %held %one\n%image = OpLoad %Image %held
        %texture = OpSampledImage %Texture %image %sampler\n%texel = OpImageSampleImplicitLod %v4float %texture %at\n{OUTPUT}",
        element("one", "%other")
    );
    legalized(&lines, |it| {
        [Op::AccessChain, Op::Load, Op::SampledImage].map(|op| it.count_decorated(op, Decoration::NonUniform)) == [1; 3]
            && it.says("SampledImageArrayNonUniformIndexing")
    });
}

#[test]
fn an_index_without_a_mark_gets_none() {
    let lines = format!("{NON_UNIFORM}{}{}", element("one", "%uniform"), fetch("%one_pointer"));
    legalized(&lines, |it| it.count_decorated(Op::Load, Decoration::NonUniform) == 0);
}

#[test]
fn an_array_of_arrays_becomes_one_array() {
    let uses = [
        "%row = OpAccessChain %bound_Images %grid %u2\n%chosen = OpAccessChain %bound_Image %row %uniform\n",
        "%row = OpAccessChain %bound_Images %grid %u1\n%all = OpLoad %Images %row\n%local = OpVariable %local_Images Function
        OpStore %local %all\n%chosen = OpAccessChain %local_Image %local %uniform\n",
    ];
    for lines in uses {
        let lines = format!("%rows = OpConstant %uint 3\n{GRID}{lines}{}", fetch("%chosen"));
        legalized(&lines, |it| {
            it.count(Op::TypeArray) == 1 && it.says("OpConstant %uint 12") && it.count(Op::ImageFetch) == 1
        });
    }
}

#[test]
fn a_flat_array_follows_a_specialized_length() {
    let lines = format!(
        "OpDecorate %rows SpecId 0\n%rows = OpSpecConstant %uint 3\n{GRID}%chosen = OpAccessChain %bound_Image %grid %u0 %uniform\n{}",
        fetch("%chosen")
    );
    legalized(&lines, |it| it.count(Op::TypeArray) == 1 && it.says("IMul %rows"));
}

#[test]
fn a_row_that_is_passed_whole_is_refused_by_the_flag_alone() {
    let source = shader(&format!(
        "%rows = OpConstant %uint 3\n{GRID}%takes_row = OpTypeFunction %void %bound_Images
        %row = OpAccessChain %bound_Images %grid %u2\n%call = OpFunctionCall %void %callee %row
        %callee = OpFunction %void None %takes_row\n%given = OpFunctionParameter %bound_Images
        %start = OpLabel\nOpReturn\nOpFunctionEnd"
    ));
    let error = Optimizer::new().flags(["--legalize-multidim-array"]).unwrap().run(&source).unwrap_err();
    assert!(error.to_string().contains("inline the functions first"), "{error}");
}

#[test]
fn a_run_time_index_into_structs_of_resources_is_a_choice() {
    let source = shader(&format!(
        "OpDecorate %materials DescriptorSet 1\nOpDecorate %materials Binding 0
        %Material = OpTypeStruct %Image %Sampler\n%Materials = OpTypeArray %Material %u4
        %bound_Materials = OpTypePointer UniformConstant %Materials\n%materials = OpVariable %bound_Materials UniformConstant
        %chosen = OpAccessChain %bound_Image %materials %uniform %u0\n{}",
        fetch("%chosen")
    ));
    let seen = Seen(job().run(&source).unwrap().module);
    assert!(seen.count(Op::ImageFetch) == 4 && seen.says("Binding 6") && !seen.says("%Material "));
}
