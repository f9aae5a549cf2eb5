//! The jobs on several modules, and profiles.

use crate::*;

const CALLER: &[u8] = include_bytes!("../../../tests/fixtures/caller.spvasm");
const LIBRARY: &[u8] = include_bytes!("../../../tests/fixtures/library.spvasm");

/// A shader with one float at a location, which it leaves alone if it is an output.
fn stage(model: &str, location: u32) -> Vec<u8> {
    let (class, mode, code) = match model {
        "Vertex" => ("Output", "", ""),
        _ => ("Input", "OpExecutionMode %main OriginUpperLeft", "%value = OpLoad %float %shade"),
    };
    assembled(&format!(
        "; Version: 1.0\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint {model} %main \"main\" %shade
        {mode}\nOpName %shade \"shade\"\nOpDecorate %shade Location {location}\n%void = OpTypeVoid
        %action = OpTypeFunction %void\n%float = OpTypeFloat 32\n%pointer = OpTypePointer {class} %float
        %shade = OpVariable %pointer {class}\n%main = OpFunction %void None %action\n%entry = OpLabel\n{code}
        OpReturn\nOpFunctionEnd"
    ))
}

#[test]
fn linking_takes_passes_and_writes_nothing_on_failure() {
    let sandbox = Sandbox::with(&[("a.spvasm", CALLER), ("b.spvasm", LIBRARY)]);
    let run = sandbox.run("--link a.spvasm b.spvasm --entry main -O -S").exits(0);
    assert!(run.text().contains("OpIMul") && !run.text().contains("idle"));
    let run = sandbox.run("--link a.spvasm -o out.spv --message-format json").exits(1);
    assert_eq!(run.json_messages()[0]["file"], "a.spvasm");
    sandbox.run("--create-library b.spvasm -o out.spv").exits(2).says("need --link");
    assert_eq!(sandbox.files().len(), 2);
}

#[test]
fn a_pipeline_is_written_whole_or_not_at_all() {
    let [vertex, fragment, stranger] = [stage("Vertex", 0), stage("Fragment", 0), stage("Fragment", 1)];
    let sandbox = Sandbox::with(&[("v.spv", &vertex), ("f.spv", &fragment), ("s.spv", &stranger)]);
    sandbox.run("--pipeline --validate f.spv v.spv").exits(0);
    sandbox.run("--pipeline v.spv s.spv -O --out-dir out").exits(1).says("%shade");
    assert_eq!(sandbox.files().len(), 3);
    sandbox.run("--pipeline f.spv v.spv -O --verify --out-dir out").exits(0).says("verified: ");
    assert!(sandbox.read("out/v.spv").len() < vertex.len() && sandbox.read("out/f.spv").len() < fragment.len());
}

#[test]
fn a_profile_is_chosen_by_name_and_finds_its_base_beside_it() {
    let base = br#"{"capabilities": {"wide": {"properties": {"VkPhysicalDeviceProperties": {"limits":
        {"maxVertexOutputComponents": 128}}}}}, "profiles": {"BASE": {"api-version": "1.0.0", "capabilities": ["wide"]}}}"#;
    let both = br#"{"profiles": {"LOW": {"api-version": "1.0.0", "capabilities": []},
        "HIGH": {"api-version": "1.0.0", "capabilities": [], "profiles": ["BASE"]}}}"#;
    let files = [("base.json", &base[..]), ("both.json", both), ("cut.json", b"{\n"), ("v.spv", &stage("Vertex", 20))];
    let sandbox = Sandbox::with(&files);
    sandbox.run("--validate --profile both.json:HIGH v.spv").exits(0);
    sandbox.run("--profile both.json:LOW v.spv -o out.spv").exits(1).says("maxVertexOutputComponents of 84");
    sandbox.run("--validate --profile both.json v.spv").exits(1).says("HIGH, LOW");
    sandbox.run("--validate --profile cut.json v.spv").exits(1).says("line 2").says("cut.json");
    sandbox.run("--validate --profile none.json v.spv").exits(1).says("cannot read the profile");
}

#[test]
fn stats_list_functions_and_source_lines() {
    let text = str::from_utf8(LIBRARY).unwrap().replace("OpDecorate", "%file = OpString \"lib.hlsl\"\nOpDecorate");
    let run = piped("--stats -o -", text.replace("; code", "OpLine %file 7 0")).exits(0);
    let rows: Vec<Vec<&str>> = run.messages.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(rows.contains(&vec!["triple", "88"]) && rows.contains(&vec!["lib.hlsl:7", "28"]), "{}", run.messages);
}
