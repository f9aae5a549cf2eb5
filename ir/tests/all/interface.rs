use spv_opt_ir::analysis::interface::{Assignment, Locations, Stages};
use spv_opt_ir::grammar::ExecutionMode;
use spv_opt_ir::{Editor, Func, Module};

use crate::{PRELUDE, TYPES, assemble, named};

/// Two entry points, of which only `%fragment` calls `%helper`.
fn two_stages() -> Module {
    assemble(&format!(
        r#"{PRELUDE}
        OpEntryPoint Vertex %vertex "vertex"
        OpEntryPoint Fragment %fragment "fragment" %input
        OpExecutionMode %fragment OriginUpperLeft
        {TYPES}
        %to_input = OpTypePointer Input %uint
        %input = OpVariable %to_input Input
        %helper = OpFunction %void None %fn
        %in_helper = OpLabel
        %value = OpLoad %uint %input
        OpReturn
        OpFunctionEnd
        %vertex = OpFunction %void None %fn
        %in_vertex = OpLabel
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None %fn
        %in_fragment = OpLabel
        %call = OpFunctionCall %void %helper
        OpReturn
        OpFunctionEnd"#
    ))
}

#[test]
fn a_stage_reaches_a_function_until_the_call_is_erased() {
    let module = two_stages();
    let [helper, fragment, input, call] = ["helper", "fragment", "input", "call"].map(|name| named(&module, name));
    let mut editor = Editor::new(module);
    let entries = editor.entry_point_info();
    assert_eq!(entries.reach(Func(helper)).stages, Stages::FRAGMENT);
    assert!(entries.reach(Func(helper)).entries.iter().eq([1]));
    assert!(entries.listing(input).iter().eq([1]));
    assert_eq!(entries.own_stages(Func(helper)), None);
    assert!(entries.mode(Func(fragment), ExecutionMode::OriginUpperLeft).is_some());

    editor.erase(call);
    assert_eq!(editor.entry_point_info().reach(Func(helper)).stages, Stages::empty());
}

#[test]
fn a_call_tree_uses_a_global_until_the_load_is_erased() {
    let module = two_stages();
    let [vertex, fragment, input, load] = ["vertex", "fragment", "input", "value"].map(|name| named(&module, name));
    let mut editor = Editor::new(module);
    assert_eq!(editor.used_globals().of_call_tree(Func(fragment)), [input]);
    assert_eq!(editor.used_globals().of_call_tree(Func(vertex)), []);

    editor.erase(load);
    assert_eq!(editor.used_globals().of_call_tree(Func(fragment)), []);
}

/// The locations and component masks of an input `%input` of a type.
fn slots(stage: Stages, ty: &str, decorations: &str) -> Option<Vec<(u32, u8)>> {
    let module = assemble(&format!(
        "{PRELUDE} {decorations} {TYPES}
        %double = OpTypeFloat 64
        %dvec3 = OpTypeVector %double 3
        %uints = OpTypeArray %uint %two
        %pair = OpTypeStruct %dvec3 %uint
        %pointer = OpTypePointer Input %{ty}
        %input = OpVariable %pointer Input"
    ));
    let assignment = Assignment::of(&module, stage, named(&module, "input"))?;
    let locations = Locations::default();
    Some(assignment.ranges.iter().flat_map(|&range| locations.slots(&module, range)).collect())
}

#[test]
fn a_variable_takes_consecutive_locations() {
    let at_three = "OpDecorate %input Location 3";
    assert_eq!(slots(Stages::VERTEX, "dvec3", at_three).unwrap(), [(3, 0b1111), (4, 0b0011)]);
    assert_eq!(slots(Stages::VERTEX, "pair", at_three).unwrap(), [(3, 0b1111), (4, 0b1111), (5, 0b1111)]);
    assert_eq!(slots(Stages::VERTEX, "uints", at_three).unwrap(), [(3, 0b0001), (4, 0b0001)]);
}

#[test]
fn the_array_of_vertices_takes_no_locations() {
    let decorations = "OpDecorate %input Location 3 OpDecorate %input Component 2";
    assert_eq!(slots(Stages::GEOMETRY, "uints", decorations).unwrap(), [(3, 0b0100)]);
}

#[test]
fn the_members_of_a_block_have_locations_of_their_own_and_a_built_in_has_none() {
    let block = "OpDecorate %pair Block OpMemberDecorate %pair 0 Location 7 OpMemberDecorate %pair 1 Location 1";
    assert_eq!(slots(Stages::FRAGMENT, "pair", block).unwrap(), [(7, 0b1111), (8, 0b0011), (1, 0b0001)]);
    assert_eq!(slots(Stages::VERTEX, "uint", "OpDecorate %input BuiltIn VertexIndex"), None);
}
