//! Resources that are chosen at run time.

use super::*;

/// `held = index < 2 ? first : second`, after the lines that make the two.
fn choose(index: &str, [first, second]: [(&str, &str); 2]) -> String {
    let arm = |(lines, image): (&str, &str)| format!("{lines}\nOpStore %held {image}");
    branch_on(&format!("OpULessThan %bool {index} %u2"), &arm(first), &arm(second))
}

const DAY_OR_NIGHT: [(&str, &str); 2] = [("", "%day_image"), ("", "%night_image")];

fn sample(instruction: &str) -> String {
    format!(
        "%image = OpLoad %Image %held\n%texture = OpSampledImage %Texture %image %sampler\n%texel = {instruction}\n{OUTPUT}"
    )
}

#[test]
fn the_same_texture_on_every_path_is_no_choice() {
    let lines = choose("%varying", [("%one = OpLoad %Image %day", "%one"), ("%other = OpLoad %Image %day", "%other")]);
    legalized(&(lines + &fetch("%held")), |it| it.in_first_block(Op::ImageFetch) == [true]);
}

#[test]
fn a_texture_that_one_path_sets_is_that_texture() {
    let set = branch_on("OpULessThan %bool %uniform %u2", &(element("one", "%uniform") + "OpStore %held %one"), "");
    let used = format!(
        "OpSelectionMerge %last None\nOpBranchConditional %test %use %last\n%use = OpLabel\n{}",
        fetch("%held")
    );
    legalized(&format!("{set}{used}OpBranch %last\n%last = OpLabel"), |it| {
        it.count(Op::ImageFetch) == 1 && !it.says("NonUniform")
    });
}

#[test]
fn elements_of_one_array_become_an_index_that_is_marked_if_it_diverges() {
    let (one, other) = (element("one", "%u1"), element("other", "%u3"));
    for (index, marks) in [("%uniform", 0), ("%varying", 1)] {
        let lines = choose(index, [(&one, "%one"), (&other, "%other")])
            + &sample("OpImageSampleImplicitLod %v4float %texture %at");
        legalized(&lines, |it| {
            it.in_first_block(Op::ImageSampleImplicitLod) == [true]
                && it.count_decorated(Op::SampledImage, Decoration::NonUniform) == marks
                && it.says("SampledImageArrayDynamicIndexing")
                && it.says("SampledImageArrayNonUniformIndexing") == (marks == 1)
        });
    }
}

#[test]
fn elements_are_switched_between_if_non_uniform_indexing_is_denied() {
    let (one, other) = (element("one", "%u1"), element("other", "%u3"));
    let source = shader(&(choose("%varying", [(&one, "%one"), (&other, "%other")]) + &fetch("%held")));
    let seen = Seen(job().deny("ShaderNonUniform".parse().unwrap()).verify().run(&source).unwrap().module);
    assert!(seen.count(Op::ImageFetch) == 2 && !seen.says("Indexing"));
}

#[test]
fn derivatives_stay_outside_a_divergent_choice() {
    for instruction in [
        "OpImageSampleImplicitLod %v4float %texture %at",
        "OpImageSampleImplicitLod %v4float %texture %at Bias|ConstOffset %f %corner",
        "OpImageSampleProjImplicitLod %v4float %texture %at",
    ] {
        legalized(&(choose("%varying", DAY_OR_NIGHT) + &sample(instruction)), |it| {
            it.in_first_block(Op::DPdx) == [true] && !it.says("ImplicitLod")
        });
    }
}

#[test]
fn a_uniform_choice_keeps_the_implicit_level_of_detail() {
    legalized(&(choose("%uniform", DAY_OR_NIGHT) + &sample("OpImageSampleImplicitLod %v4float %texture %at")), |it| {
        it.count(Op::ImageSampleImplicitLod) == 2 && !it.has(Op::DPdx)
    });
}

#[test]
fn a_level_of_detail_is_asked_of_every_texture() {
    let query = "OpCapability ImageQuery\n%v2float = OpTypeVector %float 2\n".to_owned()
        + &sample("OpImageQueryLod %v2float %texture %at");
    legalized(&(choose("%varying", DAY_OR_NIGHT) + &query), |it| it.in_first_block(Op::ImageQueryLod) == [true, true]);
}

#[test]
fn a_sampler_may_be_chosen_beside_the_image() {
    let lines = choose("%uniform", DAY_OR_NIGHT)
        + "%other = OpLoad %Sampler %nearest\n%is_low = OpULessThan %bool %varying %u2
        %chosen = OpSelect %Sampler %is_low %sampler %other\n"
        + &sample("OpImageSampleImplicitLod %v4float %texture %at").replace("%image %sampler", "%image %chosen");
    legalized(&lines, |it| it.count(Op::ImageSampleExplicitLod) == 4);
}

#[test]
fn textures_may_be_swapped_in_a_loop() {
    let phis =
        "%front = OpPhi %Image %day_image %before %back %next\n%back = OpPhi %Image %night_image %before %front %next";
    let body = format!("%texel = OpImageFetch %v4float %front %corner Lod %i\n{OUTPUT}");
    legalized(&counted("%varying", "None", phis, &body), |it| it.count(Op::ImageFetch) == 2);
}

#[test]
fn a_run_time_index_into_local_textures_is_a_switch() {
    let lines = element("second", "%u2")
        + "%local = OpVariable %local_Images Function
        %all = OpCompositeConstruct %Images %day_image %night_image %second %day_image\nOpStore %local %all
        %changed = OpAccessChain %local_Image %local %uniform\nOpStore %changed %night_image
        %chosen = OpAccessChain %local_Image %local %varying\n"
        + &fetch("%chosen");
    legalized(&lines, |it| it.has(Op::Switch) && it.count(Op::ImageFetch) == 3 && !it.says(" Function"));
}

#[test]
fn data_beside_textures_stays_in_memory() {
    let lines = "%Layer = OpTypeStruct %Image %float\n%Layers = OpTypeArray %Layer %u4
        %local_Layers = OpTypePointer Function %Layers\n%local_float = OpTypePointer Function %float
        %layers = OpVariable %local_Layers Function\n%copy = OpVariable %local_Layers Function
        %bright = OpCompositeConstruct %Layer %day_image %f0\n%dark = OpCompositeConstruct %Layer %night_image %f1
        %all = OpCompositeConstruct %Layers %bright %dark %bright %bright\nOpStore %layers %all
        %weight = OpAccessChain %local_float %layers %varying %u1\nOpStore %weight %f\nOpCopyMemory %copy %layers
        %second = OpAccessChain %local_Image %copy %u1 %u0\n"
        .to_owned()
        + &fetch("%second")
        + "%its_weight = OpAccessChain %local_float %copy %uniform %u1\n%w = OpLoad %float %its_weight
        %product = OpFMul %float %w %red\nOpStore %fout %product";
    legalized(&lines, |it| it.count(Op::ImageFetch) == 1 && it.says("%night") && !it.says("%day"));
}

#[test]
fn a_struct_with_a_texture_may_be_chosen() {
    let lines = "%Layer = OpTypeStruct %Image %float
        %bright = OpCompositeConstruct %Layer %day_image %f0\n%dark = OpCompositeConstruct %Layer %night_image %f1\n"
        .to_owned()
        + &branch_on("OpULessThan %bool %varying %u2", "", "")
        + "%layer = OpPhi %Layer %bright %then %dark %else\n%image = OpCompositeExtract %Image %layer 0
        %texel = OpImageFetch %v4float %image %corner Lod %u0\n"
        + OUTPUT;
    legalized(&lines, |it| it.count(Op::ImageFetch) == 2 && !it.says("%Layer"));
}

#[test]
fn an_atomic_on_a_chosen_image_names_each_image() {
    let lines = "OpDecorate %wins DescriptorSet 1\nOpDecorate %wins Binding 0
        OpDecorate %losses DescriptorSet 1\nOpDecorate %losses Binding 1
        %Counts = OpTypeImage %uint 2D 0 0 0 2 R32ui\n%Any = OpTypeImage %uint 2D 0 0 0 2 Unknown
        %bound_Counts = OpTypePointer UniformConstant %Counts\n%local_Any = OpTypePointer Function %Any
        %texel_uint = OpTypePointer Image %uint
        %wins = OpVariable %bound_Counts UniformConstant\n%losses = OpVariable %bound_Counts UniformConstant
        %counts = OpVariable %local_Any Function\n"
        .to_owned()
        + &branch_on(
            "OpULessThan %bool %varying %u2",
            "%one = OpLoad %Any %wins\nOpStore %counts %one",
            "%other = OpLoad %Any %losses\nOpStore %counts %other",
        )
        + "%texel = OpImageTexelPointer %texel_uint %counts %corner %u0\n%old = OpAtomicIAdd %uint %texel %u1 %u0 %u1";
    legalized(&lines, |it| it.count(Op::AtomicIAdd) == 2 && !it.says(" Function"));
}

#[test]
fn a_local_array_beyond_the_limit_is_refused_with_the_cause() {
    let lines = r#"OpName %many "many"
        %length = OpConstant %uint 5000
        %Many = OpTypeArray %Image %length
        %local_Many = OpTypePointer Function %Many
        %many = OpVariable %local_Many Function
        %one = OpAccessChain %local_Image %many %uniform
        OpStore %one %day_image
        %other = OpAccessChain %local_Image %many %varying
        "#;
    let message = refusal(&(lines.to_owned() + &fetch("%other")));
    assert!(message.contains("`many` holds a resource") && message.contains("more than 4096 elements"), "{message}");
}
