//! The stages of a pipeline, checked and optimized together.

use spv_opt::ir::Module;
use spv_opt::ir::grammar::{ExecutionModel, Version};
use spv_opt::{LinkOptions, Optimizer, Preserve, Target, Verdict};

/// A shader from its variables, each as `name Class type decoration,decoration`, and its code. `%x` to `%w` are
/// loaded from a push constant.
fn shader(model: &str, variables: &[&str], code: &str) -> String {
    let modes = match model {
        "Fragment" => "OriginUpperLeft",
        "Geometry" => "InputPoints,OutputPoints,OutputVertices 2,Invocations 1",
        "TessellationControl" => "OutputVertices 3",
        "TessellationEvaluation" => "Triangles",
        _ if variables.concat().contains("Xfb") => "Xfb",
        _ => "",
    };
    let lines = |prefix: &str, list: &str| -> String {
        list.split(',').filter(|each| !each.is_empty()).map(|each| format!("{prefix} {each}\n")).collect()
    };
    let [mut listed, mut names, mut decorations, mut globals] = [const { String::new() }; 4];
    for variable in variables {
        let [name, class, ty, list] = variable.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{variable}") };
        listed += &format!(" %{name}");
        names += &format!("OpName %{name} \"{name}\"\n");
        decorations += &lines(&format!("OpDecorate %{name}"), list);
        globals += &format!("%{name}_ptr = OpTypePointer {class} %{ty}\n%{name} = OpVariable %{name}_ptr {class}\n");
    }
    let capabilities =
        lines("OpCapability", "Shader,Geometry,Tessellation,TransformFeedback,SampleRateShading,InterpolationFunction");
    let modes = lines("OpExecutionMode %main", modes);
    format!(
        "; Version: 1.3\n{capabilities}%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450
        OpEntryPoint {model} %main \"main\"{listed}\n{modes}{names}{decorations}
        OpDecorate %Push Block\nOpMemberDecorate %Push 0 Offset 0
        %void = OpTypeVoid\n%action = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%float = OpTypeFloat 32
        %u0 = OpConstant %uint 0\n%u1 = OpConstant %uint 1\n%u3 = OpConstant %uint 3\n%half = OpConstant %float 0.5
        %infinity = OpConstant %float 0x1p+128\n%vec2 = OpTypeVector %float 2\n%vec4 = OpTypeVector %float 4
        %floats1 = OpTypeArray %float %u1\n%floats3 = OpTypeArray %float %u3\n%Pair = OpTypeStruct %float %vec2
        %out_float = OpTypePointer Output %float\n%in_float = OpTypePointer Input %float
        %Push = OpTypeStruct %vec4\n%push_ptr = OpTypePointer PushConstant %Push\n%push = OpVariable %push_ptr PushConstant
        {globals}%main = OpFunction %void None %action\n%entry = OpLabel\n%pushed = OpLoad %Push %push
        %x = OpCompositeExtract %float %pushed 0 0\n%y = OpCompositeExtract %float %pushed 0 1
        %z = OpCompositeExtract %float %pushed 0 2\n%w = OpCompositeExtract %float %pushed 0 3
        {code}\nOpReturn\nOpFunctionEnd"
    )
}

/// Writes two floats, `%a` and `%b`.
fn vertex(decorations_of_b: &str, code: &str) -> String {
    shader("Vertex", &["a Output float Location 0", &format!("b Output float Location 1{decorations_of_b}")], code)
}

/// Subtracts them.
fn fragment(decorations_of_b: &str) -> String {
    let b = format!("b Input float Location 1{decorations_of_b}");
    let code = "%p = OpLoad %float %a\n%q = OpLoad %float %b\n%r = OpFSub %float %p %q\nOpStore %color %r";
    shader("Fragment", &["a Input float Location 0", &b, "color Output float Location 0"], code)
}

fn reader_of_a() -> String {
    let variables = ["a Input float Location 0", "color Output float Location 0", "unwritten Output float Location 1"];
    shader("Fragment", &variables, "%p = OpLoad %float %a\nOpStore %color %p")
}

const BOTH: &str = "OpStore %a %x\nOpStore %b %y";

fn named<'a>(stages: &[&'a String]) -> Vec<(String, &'a String)> {
    stages.iter().enumerate().map(|(index, &stage)| (format!("stage{index}"), stage)).collect()
}

/// Also verifies the pipeline, and checks that its stages still match.
#[track_caller]
fn optimized(stages: &[&String]) -> Vec<String> {
    let job = Optimizer::new().target(Target::Vulkan1_1);
    let outputs = job.clone().optimize().verify().run_stages(named(stages)).unwrap();
    assert!(matches!(outputs[0].verdict, Some(Verdict::Same(_))), "{:?}", outputs[0].verdict);
    job.validate_stages(outputs.iter().map(|output| ("output", &output.module))).unwrap();
    outputs.iter().map(|output| output.module.disassemble()).collect()
}

fn locations(text: &str) -> usize {
    text.matches(" Location ").count()
}

fn complaint(stages: &[&String]) -> String {
    Optimizer::new().target(Target::Vulkan1_1).validate_stages(named(stages)).unwrap_err().to_string()
}

#[test]
fn an_unread_output_goes_with_its_code_but_attributes_and_fragment_outputs_stay() {
    let variables = ["a Output float Location 0", "b Output float Location 1", "angle Input float Location 5"];
    let code = "OpStore %a %x\n%t = OpLoad %float %angle\n%s = OpExtInst %float %glsl Sin %t\nOpStore %b %s";
    let outputs = optimized(&[&reader_of_a(), &shader("Vertex", &variables, code)]);
    assert!(!outputs[1].contains("Sin") && !outputs[1].contains("%b ") && outputs[1].contains("%angle Location 5"));
    assert!(outputs[0].contains("%unwritten Location 1"));
}

#[test]
fn outputs_are_packed_merged_or_moved_forward() {
    let with = |code| optimized(&[&vertex("", code), &fragment("")]);
    let packed = with(BOTH);
    assert!(locations(&packed[0]) == 1 && packed[0].contains("Output %v2float"), "{}", packed[0]);
    let merged = with("OpStore %a %x\nOpStore %b %x");
    assert!(locations(&merged[0]) == 1 && !merged[0].contains("Output %v2float"), "{}", merged[0]);
    let forwarded = with("OpStore %a %half\nOpStore %b %y");
    assert!(forwarded[0].contains("%b Location 0") && forwarded[1].contains("%float 0.5"), "{}", forwarded[0]);
}

#[test]
fn unread_components_and_members_go() {
    let code = "%v = OpCompositeConstruct %vec2 %y %z\n%s = OpCompositeConstruct %Pair %x %v\nOpStore %pair %s";
    let writer = shader("Vertex", &["pair Output Pair Location 2"], code);
    let code = "%s = OpLoad %Pair %pair\n%p = OpCompositeExtract %float %s 1 1\nOpStore %color %p";
    let reader = shader("Fragment", &["pair Input Pair Location 2", "color Output float Location 0"], code);
    let text = &optimized(&[&writer, &reader])[0];
    assert!(text.contains("OpVariable %_ptr_Output_float") && text.contains("Location 0"), "{text}");
}

#[test]
fn of_two_outputs_in_one_location_the_unread_one_goes() {
    let writer = shader("Vertex", &["a Output float Location 0", "b Output float Location 0,Component 1"], BOTH);
    let text = &optimized(&[&writer, &reader_of_a()])[0];
    assert!(text.contains("OpStore %a") && !text.contains("Component"), "{text}");
}

#[test]
fn what_is_interpolated_otherwise_is_neither_packed_nor_merged() {
    for decoration in [",Flat", ",NoPerspective", ",Centroid", ",Sample", ",RelaxedPrecision"] {
        let outputs = optimized(&[&vertex("", "OpStore %a %x\nOpStore %b %x"), &fragment(decoration)]);
        assert_eq!(locations(&outputs[0]), 2, "{decoration}");
    }
    let at_centroid = fragment("").replace("OpLoad %float %b", "OpExtInst %float %glsl InterpolateAtCentroid %b");
    assert_eq!(locations(&optimized(&[&vertex("", BOTH), &at_centroid])[0]), 2);
    assert_eq!(locations(&optimized(&[&vertex(",Invariant", BOTH), &fragment("")])[0]), 2);
}

#[test]
fn captured_and_read_back_outputs_stay() {
    let captured = vertex(",XfbBuffer 0,XfbStride 4,Offset 0", BOTH);
    let read_back = vertex("", "OpStore %b %y\n%again = OpLoad %float %b\nOpStore %a %again");
    for writer in [captured, read_back] {
        let text = &optimized(&[&writer, &reader_of_a()])[0];
        assert!(text.contains("%b Location 1") && text.contains("OpStore %b"), "{text}");
    }
}

#[test]
fn only_what_is_always_one_finite_constant_moves_forward() {
    let sometimes = "OpStore %a %x\nOpStore %b %half\n%less = OpFOrdLessThan %bool %x %y\nOpSelectionMerge %end None
        OpBranchConditional %less %then %end\n%then = OpLabel\nOpStore %b %x\nOpBranch %end\n%end = OpLabel";
    for code in [sometimes, "OpStore %a %x\nOpStore %b %infinity"] {
        let writer = vertex("", code).replace("%uint = ", "%bool = OpTypeBool\n%uint = ");
        assert!(optimized(&[&writer, &fragment("")])[0].contains("Output %v2float"), "{code}");
    }
}

#[test]
fn the_last_stage_and_a_preserved_interface_keep_their_outputs() {
    assert_eq!(locations(&optimized(&[&vertex("", BOTH)])[0]), 2);
    let job = Optimizer::new().optimize().preserve(Preserve::INTERFACE);
    let outputs = job.run_stages(named(&[&vertex("", BOTH), &reader_of_a()])).unwrap();
    assert_eq!(locations(&outputs[0].module.disassemble()), 2);
}

/// Hands `%a` and `%b` of its first vertex on, before `end`.
fn relay(model: &str, input: &str, output: &str, end: &str) -> String {
    let variables =
        [("i", "Input", input, 0), ("j", "Input", input, 1), ("a", "Output", output, 0), ("b", "Output", output, 1)];
    let variables = variables.map(|(name, class, ty, location)| format!("{name} {class} {ty} Location {location}"));
    let index = if output == "float" { "" } else { "%u0" };
    let copy = |from: &str, to: &str| {
        format!(
            "%{from}0 = OpAccessChain %in_float %{from} %u0\n%{from}1 = OpLoad %float %{from}0
            %{to}0 = OpAccessChain %out_float %{to} {index}\nOpStore %{to}0 %{from}1\n"
        )
    };
    shader(model, &variables.each_ref().map(String::as_str), &[&copy("i", "a"), &copy("j", "b"), end].concat())
}

#[test]
fn removal_travels_back_through_every_stage() {
    let control = relay("TessellationControl", "floats3", "floats3", "");
    let evaluation = relay("TessellationEvaluation", "floats3", "float", "");
    let geometry = relay("Geometry", "floats1", "float", "OpEmitVertex");
    let outputs = optimized(&[&vertex("", BOTH), &control, &evaluation, &geometry, &reader_of_a()]);
    assert_eq!(Vec::from_iter(outputs.iter().map(|text| locations(text))), [1, 2, 2, 2, 3]);
}

#[test]
fn a_geometry_shader_is_packed_on_both_sides_for_each_vertex() {
    let geometry = relay("Geometry", "floats1", "float", "OpEmitVertex\nOpStore %a %z\nOpStore %b %w\nOpEmitVertex");
    let outputs = optimized(&[&vertex("", BOTH), &geometry, &fragment("")]);
    assert_eq!((locations(&outputs[1]), outputs[1].matches("OpStore").count()), (2, 2), "{}", outputs[1]);
}

#[test]
fn the_stages_may_lie_in_one_module() {
    let stages = [&fragment(""), &vertex("", BOTH)];
    let both = Optimizer::new().link(named(&stages), LinkOptions::default()).unwrap().module.disassemble();
    assert_eq!(locations(&optimized(&[&both])[0]), 3);
}

#[test]
fn the_comparison_follows_the_values_from_stage_to_stage() {
    let read = |text: &str| Module::read(text.as_bytes(), Version::V1_3).unwrap();
    let [before, swapped, reader] =
        [vertex("", BOTH), vertex("", "OpStore %a %y\nOpStore %b %x"), fragment("")].map(|it| read(&it));
    let stages = [(ExecutionModel::Vertex, [&before, &swapped]), (ExecutionModel::Fragment, [&reader, &reader])];
    let verdict = spv_opt_interp::compare_stages(&stages, &Default::default());
    assert!(matches!(&verdict, Verdict::Different(it) if it.subject.contains("Fragment")), "{verdict:?}");
}

#[test]
fn mismatches_name_both_variables() {
    let writer = |variable| shader("Vertex", &["a Output float Location 0", variable], "");
    let message = complaint(&[&writer("count Output uint Location 1"), &fragment("")]);
    assert!(message.contains("%b (f32 at location 1 in stage1)") && message.contains("%count (u32"), "{message}");
    let message = complaint(&[&writer("late Output float Location 1,Component 2"), &fragment("")]);
    assert!(message.contains("no output for %b") && message.contains("%late"), "{message}");

    let long = shader("Vertex", &["long Output vec4 Location 0"], "");
    let short = shader("Fragment", &["short Input vec2 Location 0"], "");
    assert!(complaint(&[&long, &short]).contains("maintenance4"));
    Optimizer::new().target(Target::Vulkan1_3).validate_stages(named(&[&long, &short])).unwrap();

    let position = shader("Geometry", &["size Input floats1 BuiltIn PointSize"], "");
    assert!(complaint(&[&long, &position]).contains("built-in PointSize of %size"));
}

#[test]
fn a_binding_has_one_type() {
    let with_buffer = |model, class: &str| {
        let text = shader(model, &[], "").replace("PushConstant", class);
        text.replace("%Push Block", "%Push Block\nOpDecorate %push DescriptorSet 0\nOpDecorate %push Binding 2")
    };
    let message = complaint(&[&with_buffer("Vertex", "Uniform"), &with_buffer("Fragment", "StorageBuffer")]);
    assert!(message.contains("binding 2 is a storage buffer, %push in stage1, but also a uniform buffer"), "{message}");
}

#[test]
fn the_stages_have_to_make_a_pipeline() {
    assert!(complaint(&[&vertex("", ""), &vertex("", "")]).contains("each stage once"));
    let control = relay("TessellationControl", "floats3", "floats3", "");
    assert!(complaint(&[&vertex("", ""), &control, &fragment("")]).contains("right after the TessellationControl"));
}
