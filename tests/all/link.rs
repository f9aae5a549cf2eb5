//! Linking, and keeping one entry point.

use spv_opt::ir::grammar::Version;
use spv_opt::{Error, LinkOptions, Optimizer, Target};

const CALLER: &str = include_str!("../fixtures/caller.spvasm");
const LIBRARY: &str = include_str!("../fixtures/library.spvasm");

fn link_with(modules: &[&str], set: impl Fn(&mut LinkOptions)) -> Result<String, Error> {
    let mut options = LinkOptions::default();
    set(&mut options);
    let named = ["a.spv", "b.spv", "c.spv"].into_iter().zip(modules.iter().copied());
    Ok(Optimizer::new().link(named, options)?.module.disassemble())
}

fn link(modules: &[&str]) -> Result<String, Error> {
    link_with(modules, |_| {})
}

#[track_caller]
fn assert_names(result: Result<String, Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

fn library_with(annotations: &str, globals: &str, code: &str) -> String {
    let annotated = LIBRARY.replace("%uint = ", &format!("{annotations}\n%uint = "));
    annotated.replace("; globals", globals).replace("; code", code)
}

/// A kernel library with these lines after its memory model.
fn kernel(lines: &str) -> String {
    format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpCapability Linkage\nOpMemoryModel Physical32 OpenCL\n{lines}"
    )
}

#[test]
fn a_program_loses_its_linkage_and_runs_on_vulkan() {
    let job = Optimizer::new().target(Target::Vulkan1_1).optimize().verify();
    let text = job.link([("a", CALLER), ("b", LIBRARY)], LinkOptions::default()).unwrap().module.disassemble();
    assert!(text.contains("OpIMul") && !text.contains("Linkage") && !text.contains("OpFunctionCall"), "{text}");
}

#[test]
fn errors_name_the_symbol_and_the_files() {
    assert_names(link(&[CALLER]), &["unresolved-import", "triple", "a.spv"]);
    assert_names(link(&[CALLER, LIBRARY, LIBRARY]), &["duplicate-export", "triple", "b.spv", "c.spv"]);
    let signed = LIBRARY.replace("32 0", "32 1");
    assert_names(link(&[CALLER, &signed]), &["triple", "fn(u32) -> u32 in a.spv", "fn(i32) -> i32 in b.spv"]);
    assert_names(link(&[CALLER, LIBRARY, CALLER]), &["duplicate-entry-point", "main", "a.spv", "c.spv"]);
    assert_names(link(&[CALLER, &kernel("")]), &["memory-models", "a.spv", "b.spv"]);
    assert_names(link(&[CALLER, &LIBRARY.replace("OpIMul", "OpFMul")]), &["b.spv:", "OpFMul"]);
    assert_names(link(&[CALLER, "OpNonsense"]), &["unreadable", "b.spv"]);
    assert_names(link(&[]), &["no module"]);
}

#[test]
fn a_library_keeps_its_exports_and_a_partial_link_its_imports() {
    let library = link_with(&[CALLER, LIBRARY], |options| options.create_library = true).unwrap();
    assert!(library.contains("\"triple\" Export") && !library.contains("Import"));
    let partial = link_with(&[CALLER], |options| options.allow_partial_linkage = true).unwrap();
    assert!(link(&[&partial, LIBRARY]).unwrap().contains("OpIMul"));
}

#[test]
fn a_definition_that_may_be_repeated_stands_once() {
    let repeatable = LIBRARY.replace("\" Export", "\" LinkOnceODR");
    let repeatable = repeatable.replace("OpMemoryModel", "OpExtension \"SPV_KHR_linkonce_odr\"\nOpMemoryModel");
    let text = link(&[CALLER, &repeatable, &repeatable]).unwrap();
    assert_eq!((text.matches("OpIMul").count(), text.contains("linkonce")), (1, false));
}

#[test]
fn versions_are_converted() {
    let buffer = library_with(
        "OpDecorate %Data BufferBlock\nOpMemberDecorate %Data 0 Offset 0\nOpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0",
        "%Data = OpTypeStruct %uint\n%pointer = OpTypePointer Uniform %Data\n%data = OpVariable %pointer Uniform",
        "%all = OpLoad %Data %data",
    );
    let later = CALLER.replace("1.3", "1.5").replace("\"main\"", "\"main\" %cell");
    let mut options = LinkOptions::default();
    let version = |options| Optimizer::new().link([("a", &buffer), ("b", &later)], options).unwrap().module.version();
    assert_eq!(version(options), Version::V1_3);
    options.use_highest_version = true;
    assert_eq!(version(options), Version::V1_5);
    assert!(!link(&[&later, &buffer]).unwrap().contains("BufferBlock"));
}

#[test]
fn structs_that_no_symbol_shares_keep_their_names() {
    let [first, second] = ["First", "Second"].map(|name| {
        let named = format!("OpName %S \"{name}\"\nOpDecorate %triple");
        library_with("", "%S = OpTypeStruct %uint", "")
            .replace("OpDecorate %triple", &named)
            .replace("triple\"", &format!("{name}\""))
    });
    let text = link(&[&first, &second]).unwrap();
    assert!(text.contains("%First = OpTypeStruct") && text.contains("%Second = OpTypeStruct"), "{text}");
}

#[test]
fn a_workgroup_size_does_not_reach_other_modules() {
    let globals = "%v3 = OpTypeVector %uint 3\n%size = OpConstantComposite %v3 %three %three %three";
    let sized = library_with("OpDecorate %size BuiltIn WorkgroupSize", globals, "");
    let text = link(&[CALLER, &sized]).unwrap();
    assert!(text.contains("LocalSize 2 1 1") && !text.contains("WorkgroupSize"), "{text}");
    assert_names(link(&[CALLER, &sized.replace("OpConstant", "OpSpecConstant")]), &["shared-workgroup-size", "b.spv"]);
}

#[test]
fn an_entry_point_lists_the_inputs_of_the_library() {
    let globals = "%pointer = OpTypePointer Input %uint\n%index = OpVariable %pointer Input";
    let reader = library_with("OpDecorate %index BuiltIn LocalInvocationIndex", globals, "%id = OpLoad %uint %index");
    let text = link(&[CALLER, &reader]).unwrap();
    assert!(text.contains("\"main\" %") && text.contains("\"idle\"\n"), "{text}");
}

#[test]
fn recursive_types_match_and_an_initializer_waits_for_its_export() {
    let types = "OpTypeForwardPointer %link CrossWorkgroup\n%uint = OpTypeInt 32 0\n%Node = OpTypeStruct %uint %link
        %link = OpTypePointer CrossWorkgroup %Node";
    let user = kernel(&format!(
        "OpDecorate %head LinkageAttributes \"head\" Import\n{types}\n%head = OpVariable %link CrossWorkgroup
        %handle = OpTypePointer CrossWorkgroup %link\n%cursor = OpVariable %handle CrossWorkgroup %head"
    ));
    let owner = kernel(&format!(
        "OpDecorate %head LinkageAttributes \"head\" Export\n{types}\n%empty = OpConstantNull %Node
        %head = OpVariable %link CrossWorkgroup %empty"
    ));
    let text = link(&[&user, &owner]).unwrap();
    assert_eq!(["OpTypeStruct", "OpVariable"].map(|op| text.matches(op).count()), [1, 2]);
}

#[test]
fn pointers_are_cast_only_on_request() {
    let module = |linkage: &str, pointee: &str, rest: &str| {
        kernel(&format!(
            "OpDecorate %use LinkageAttributes \"use\" {linkage}\n%void = OpTypeVoid\n%pointee = {pointee}
            %pointer = OpTypePointer CrossWorkgroup %pointee\n%signature = OpTypeFunction %void %pointer
            %use = OpFunction %void None %signature\n%p = OpFunctionParameter %pointer\n{rest}\nOpReturn\nOpFunctionEnd"
        ))
    };
    let call = "OpFunctionEnd\n%caller = OpFunction %void None %signature\n%q = OpFunctionParameter %pointer
        %start = OpLabel\n%none = OpFunctionCall %void %use %q";
    let modules = [module("Import", "OpTypeFloat 32", call), module("Export", "OpTypeInt 32 0", "%start = OpLabel")];
    let modules = modules.each_ref().map(String::as_str);
    assert_names(link(&modules), &["symbol-type", "use"]);
    assert!(link_with(&modules, |options| options.allow_pointer_mismatch = true).unwrap().contains("OpBitcast"));
}

#[test]
fn one_entry_point_keeps_all_that_it_needs_and_nothing_else() {
    let linked = link_with(&[CALLER, LIBRARY], |options| options.create_library = true).unwrap();
    let keep = |name| Ok(Optimizer::new().flags(["--entry", name]).unwrap().run(&linked)?.module.disassemble());
    let main = keep("main").unwrap();
    assert!(main.contains("OpIMul") && main.contains("LocalSize 2") && !main.contains("LocalSize 4"), "{main}");
    let idle = keep("idle:glcompute").unwrap();
    assert!(!["OpIMul", "OpVariable", "Linkage"].iter().any(|gone| idle.contains(gone)), "{idle}");
    assert_names(keep("mian"), &["mian", "main:GLCompute", "idle:GLCompute"]);
}

#[test]
fn graphs_follow_the_functions_of_every_input() {
    let graph = include_str!("../files/hlsl/graph-is-left-alone.spvasm");
    let library = LIBRARY
        .replace("OpMemoryModel Logical GLSL450", "OpCapability VulkanMemoryModel\nOpMemoryModel Logical Vulkan");
    let text = link(&[graph, &library.replace("Version: 1.3", "Version: 1.6")]).unwrap();
    assert!(text.find("OpFunctionEnd").unwrap() < text.find("OpGraphEntryPointARM").unwrap(), "{text}");
}
