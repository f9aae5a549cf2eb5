//! What one stage reads, and the stores of the stage before that can then go.

use spv_opt::ir::analysis::interface::{LiveInputs, MAX_LOCATIONS, Slot, live_inputs};
use spv_opt::ir::grammar::BuiltIn;
use spv_opt::{Checking, Error, Optimizer, Pass};

/// A shader whose variable `%v` holds a type. `%vertex` is a block of built-ins, and `%block` has locations 2 and 7.
fn shader(stage: &str, class: &str, ty: &str, decorations: &str, body: &str) -> String {
    let mode = if stage == "Fragment" { "OpExecutionMode %main OriginUpperLeft" } else { "" };
    format!(
        r#"OpCapability Tessellation
        OpCapability Float64
        OpCapability ClipDistance
        OpCapability TransformFeedback
        OpMemoryModel Logical GLSL450
        OpEntryPoint {stage} %main "main" %v
        {mode}
        {decorations}
        OpDecorate %vertex Block
        OpMemberDecorate %vertex 0 BuiltIn Position
        OpMemberDecorate %vertex 1 BuiltIn PointSize
        OpMemberDecorate %vertex 2 BuiltIn ClipDistance
        OpDecorate %block Block
        OpMemberDecorate %block 0 Location 2
        OpMemberDecorate %block 1 Location 7
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %double = OpTypeFloat 64
        %v4float = OpTypeVector %float 4
        %v4double = OpTypeVector %double 4
        %u0 = OpConstant %uint 0
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %u3 = OpConstant %uint 3
        %open = OpSpecConstant %uint 2
        %f1 = OpConstant %float 1
        %floats = OpTypeArray %float %u3
        %open_floats = OpTypeArray %float %open
        %nested = OpTypeArray %floats %u3
        %mixed = OpTypeStruct %floats %v4double %float
        %vertex = OpTypeStruct %v4float %float %floats
        %vertices = OpTypeArray %vertex %u3
        %block = OpTypeStruct %float %floats
        %to_float = OpTypePointer {class} %float
        %to_double = OpTypePointer {class} %double
        %to_whole = OpTypePointer {class} {ty}
        %v = OpVariable %to_whole {class}
        %main = OpFunction %void None %action
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"#
    )
}

const AT_4: &str = "OpDecorate %v Location 4";

fn reads(stage: &str, ty: &str, decorations: &str, scalar: &str, indices: &str) -> Option<LiveInputs> {
    let body = format!("%p = OpAccessChain %to_{scalar} %v {indices}\n%x = OpLoad %{scalar} %p");
    live_inputs(&Optimizer::new().read(&shader(stage, "Input", ty, decorations, &body)).unwrap())
}

fn locations(stage: &str, ty: &str, decorations: &str, scalar: &str, indices: &str) -> Vec<u32> {
    reads(stage, ty, decorations, scalar, indices).unwrap().locations.into_iter().collect()
}

#[test]
fn constant_indices_narrow_the_live_locations() {
    assert_eq!(locations("Fragment", "%nested", AT_4, "float", "%u1 %u2"), [9]);
    assert_eq!(locations("Fragment", "%nested", AT_4, "float", "%u1 %open"), [7, 8, 9]);
    assert_eq!(locations("Fragment", "%mixed", AT_4, "float", "%u2"), [9]);
    assert_eq!(locations("Fragment", "%mixed", AT_4, "double", "%u1 %u3"), [8]);
    assert_eq!(locations("Fragment", "%block", "", "float", "%u1 %u1"), [8]);
    assert_eq!(locations("Fragment", "%open_floats", AT_4, "float", "%u0"), Vec::from_iter(4..MAX_LOCATIONS));
}

#[test]
fn the_index_of_a_vertex_picks_no_location() {
    assert_eq!(locations("TessellationEvaluation", "%nested", AT_4, "float", "%open %u2"), [6]);
    let of_patch = format!("{AT_4}\nOpDecorate %v Patch");
    assert_eq!(locations("TessellationEvaluation", "%nested", &of_patch, "float", "%u1 %u2"), [9]);
}

#[test]
fn a_built_in_is_live_if_the_shader_or_the_rasterizer_reads_it() {
    let live = reads("TessellationControl", "%vertices", "", "float", "%u0 %u1").unwrap();
    assert_eq!(Vec::from_iter(live.built_ins), [BuiltIn::PointSize]);
    assert_eq!(reads("Fragment", "%floats", AT_4, "float", "%u0").unwrap().built_ins.len(), 3);
    assert_eq!(reads("Vertex", "%floats", AT_4, "float", "%u0"), None);
}

/// Whether a store to a float of `%v` stays, when the next stage reads location 5 and `ClipDistance`.
fn store_stays(stage: &str, ty: &str, decorations: &str, indices: &str, after: &str) -> Result<bool, Error> {
    let mut live = LiveInputs::default();
    live.insert(Slot::Locations(5..6));
    live.insert(Slot::BuiltIn(BuiltIn::ClipDistance));
    let body = format!("%p = OpAccessChain %to_float %v {indices}\nOpStore %p %f1\n{after}");
    let job = Optimizer::new().checking(Checking::Everything).pass(Pass::dead_output_stores(live));
    Ok(job.run(&shader(stage, "Output", ty, decorations, &body))?.module.disassemble().contains("OpStore"))
}

#[test]
fn a_store_goes_unless_the_next_stage_may_read_it() {
    for (ty, decorations, indices, stays) in [
        ("%floats", AT_4, "%u0", false),
        ("%floats", AT_4, "%u1", true),
        ("%floats", AT_4, "%open", true),
        ("%vertex", "", "%u0 %u0", true),
        ("%vertex", "", "%u1", false),
        ("%vertex", "", "%u2 %u0", true),
    ] {
        assert_eq!(store_stays("Vertex", ty, decorations, indices, "").unwrap(), stays, "{ty} {indices}");
    }
}

#[test]
fn a_store_stays_for_the_shader_itself_and_for_transform_feedback() {
    let read = |indices| format!("%q = OpAccessChain %to_float %v {indices}\n%x = OpLoad %float %q");
    assert!(store_stays("TessellationControl", "%nested", AT_4, "%u0 %u0", &read("%u1 %u0")).unwrap());
    assert!(!store_stays("TessellationControl", "%nested", AT_4, "%u0 %u0", &read("%u0 %u2")).unwrap());
    let captured = format!("{AT_4}\nOpDecorate %v Offset 0\nOpDecorate %v XfbBuffer 0\nOpDecorate %v XfbStride 12");
    assert!(store_stays("Vertex", "%floats", &captured, "%u0", "").unwrap());
}

#[test]
fn a_fragment_shader_has_no_next_stage() {
    assert!(matches!(store_stays("Fragment", "%floats", AT_4, "%u0", ""), Err(Error::Refused { .. })));
}
