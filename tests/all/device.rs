//! What a module asks of a device, and profiles of devices.

use spv_opt::ir::grammar::{Capability, Version};
use spv_opt::{Optimizer, Profile, Target};
use spv_opt_testkit::fixture::{compute, fragment};

fn document(version: &str, block: &str) -> String {
    let profiles = format!(r#""profiles": {{"VP_A": {{"api-version": "{version}", "capabilities": ["base"]}}}}"#);
    format!(r#"{{"capabilities": {{"base": {{{block}}}}}, {profiles}}}"#)
}

fn job(version: &str, block: &str) -> Optimizer {
    Optimizer::new().profile(Profile::from_json(document(version, block), None).unwrap())
}

fn complaints(job: &Optimizer, module: &str) -> String {
    job.validate(module).map_or_else(|error| error.to_string(), |_| String::new())
}

fn features(module: &str) -> Vec<&'static str> {
    Optimizer::new().explain(module).unwrap().features.iter().map(|need| need.any_of[0].name()).collect()
}

const BUFFER: &str = "OpDecorate %Data Block\nOpMemberDecorate %Data 0 Offset 0\nOpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0\n%Data = OpTypeStruct %float\n%pointer = OpTypePointer StorageBuffer %Data
    %data = OpVariable %pointer StorageBuffer\n%cell = OpAccessChain %buffer_float %data %u0";

const SHARED: &str = "%count = OpConstant %uint 5000\n%Tile = OpTypeArray %uint %count
    %pointer = OpTypePointer Workgroup %Tile\n%tile = OpVariable %pointer Workgroup";

#[test]
fn a_writable_buffer_needs_a_feature_and_a_read_only_one_does_not() {
    let writes = fragment(&format!("{BUFFER}\nOpStore %cell %f"));
    let message = complaints(&job("1.1.0", ""), &writes);
    assert!(message.contains("fragmentStoresAndAtomics") && message.contains("OpStore %cell"), "{message}");
    assert_eq!(complaints(&job("1.4.0", ""), &writes), "");
    let reads = fragment(&format!("OpMemberDecorate %Data 0 NonWritable\n{BUFFER}\n%value = OpLoad %float %cell"));
    assert_eq!(complaints(&job("1.1.0", ""), &reads), "");
}

#[test]
fn the_storage_class_decides_the_atomic_feature() {
    let module = compute(
        "OpCapability AtomicFloat32AddEXT\nOpExtension \"SPV_EXT_shader_atomic_float_add\"
        %old = OpAtomicFAddEXT %float %fout %u1 %u0 %f",
    );
    assert_eq!(features(&module), ["shaderBufferFloat32AtomicAdd"]);
    let with = |feature: &str| {
        let features =
            format!(r#""features": {{"VkPhysicalDeviceShaderAtomicFloatFeaturesEXT": {{"{feature}": true}}}}"#);
        complaints(&job("1.1.0", &format!(r#""extensions": {{"VK_EXT_shader_atomic_float": 1}}, {features}"#)), &module)
    };
    assert!(with("shaderSharedFloat32AtomicAdd").contains("shaderBufferFloat32AtomicAdd"));
    assert!(!with("shaderBufferFloat32AtomicAdd").contains("Atomic"));
}

#[test]
fn a_layout_names_the_least_feature_that_allows_it() {
    let block = |stride: u32| {
        fragment(&format!(
            "OpDecorate %Row ArrayStride {stride}\nOpDecorate %Data Block\nOpMemberDecorate %Data 0 Offset 0
            OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0\n%Row = OpTypeArray %v2uint %u2
            %Data = OpTypeStruct %Row\n%pointer = OpTypePointer Uniform %Data\n%data = OpVariable %pointer Uniform"
        ))
    };
    assert_eq!(
        [16, 8, 12].map(|it| features(&block(it)).concat()),
        ["", "uniformBufferStandardLayout", "scalarBlockLayout"]
    );
    assert_eq!(complaints(&job("1.2.0", ""), &block(8)), "");
    assert!(complaints(&job("1.2.0", ""), &block(12)).contains("scalarBlockLayout"));
}

#[test]
fn limits_count_only_what_is_used_and_default_to_the_guaranteed_minimum() {
    let used = compute(&format!("{SHARED}\n%all = OpLoad %Tile %tile"));
    let message = complaints(&job("1.1.0", ""), &used);
    assert!(message.contains("maxComputeSharedMemorySize of 20000, but VP_A has 16384"), "{message}");
    assert!(message.contains("maxPerStageDescriptorStorageBuffers of 6, but VP_A has 4"), "{message}");
    let limits =
        r#""properties": {"VkPhysicalDeviceProperties": {"limits": {"maxPerStageDescriptorStorageBuffers": 6.0}}}"#;
    assert_eq!(complaints(&job("1.1.0", limits), &compute(SHARED)), "");
}

#[test]
fn a_length_that_is_computed_from_specialization_constants_counts_at_its_default() {
    let computed = SHARED.replace("OpConstant %uint 5000", "OpSpecConstantOp %uint IMul %rows %u4");
    let module = compute(&format!(
        "OpDecorate %rows SpecId 0\n%rows = OpSpecConstant %uint 8\n{computed}\n%all = OpLoad %Tile %tile"
    ));
    let limits = Optimizer::new().explain(&module).unwrap().limits;
    assert_eq!(limits.iter().find(|limit| limit.name == "maxComputeSharedMemorySize").unwrap().value, 128);
}

#[test]
fn the_lowest_environment_counts_what_extensions_require() {
    let module = fragment(
        "OpCapability RayQueryKHR\nOpExtension \"SPV_KHR_ray_query\"\n%Query = OpTypeRayQueryKHR
        %pointer = OpTypePointer Private %Query\n%query = OpVariable %pointer Private\nOpRayQueryTerminateKHR %query",
    );
    assert_eq!(Optimizer::new().explain(&module).unwrap().lowest_target, Some(Target::Vulkan1_1));
}

#[test]
fn legalizing_converts_what_it_can_and_names_the_rest() {
    let modern = fragment("OpCapability VulkanMemoryModel\nOpCapability Float64\nOpStore %fout %f");
    let modern = modern.replace("Logical GLSL450", "Logical Vulkan").replace("1.3", "1.6");
    let output = job("1.1.0", "").legalize().run(&modern).unwrap().module;
    assert_eq!((output.version(), output.has_capability(Capability::VulkanMemoryModel)), (Version::V1_3, false));

    let wide = fragment(
        "%double = OpTypeFloat 64\n%long = OpTypeInt 64 0\n%d = OpFConvert %double %f\n%l = OpConvertFToU %long %d",
    );
    let message = job("1.1.0", "").legalize().run(&wide).unwrap_err().to_string();
    assert!(message.contains("shaderFloat64") && message.contains("shaderInt64"), "{message}");
}

#[test]
fn a_choice_guarantees_only_what_is_common_and_a_profile_inherits() {
    let json = r#"{
        "capabilities": {
            "one": {"features": {"VkPhysicalDeviceFeatures": {"shaderInt64": true, "shaderFloat64": true}}},
            "other": {"features": {"VkPhysicalDeviceFeatures": {"shaderInt64": true}}}},
        "profiles": {"VP_B": {"api-version": "1.0.0", "capabilities": [["one", "other"]], "profiles": ["VP_A"]}}}"#;
    assert!(Profile::from_json(json, None).unwrap_err().needs_other_files);
    let base = document("1.0.0", r#""features": {"VkPhysicalDeviceFeatures": {"shaderInt16": true}}"#);
    let profile = Profile::from_json_among(format!("\u{feff}{json}"), Some("VP_B"), ["no JSON", &base]).unwrap();
    let offers = |capability: Capability| capability.vulkan_enablers().iter().any(|way| profile.offers(way));
    assert_eq!([Capability::Int64, Capability::Float64, Capability::Int16].map(offers), [true, false, true]);
}

#[test]
fn a_malformed_profile_gets_the_place() {
    let limit = r#""properties": {"VkPhysicalDeviceProperties": {"limits": {"maxPushConstantsSize": -1}}}"#;
    for (json, place) in [
        ("{\n  \"profiles\": {,}".into(), "line 2, column 16"),
        ("[".repeat(10_000), "line 1, column 128"),
        ("[]".into(), "/"),
        (document("one", ""), "/profiles/VP_A/api-version"),
        (document("1.1.0", "").replace("[\"base\"]", "[\"bass\"]"), "/profiles/VP_A/capabilities/0"),
        (document("1.1.0", r#""extensions": []"#), "/capabilities/base/extensions"),
        (document("1.1.0", r#""features": {"F": {"shaderInt8": "yes"}}"#), "/capabilities/base/features/F/shaderInt8"),
        (
            document("1.1.0", limit),
            "/capabilities/base/properties/VkPhysicalDeviceProperties/limits/maxPushConstantsSize",
        ),
    ] {
        assert_eq!(Profile::from_json(json, None).unwrap_err().place, place);
    }
    assert!(Profile::from_json(document("1.1.0", ""), Some("VP_Z")).unwrap_err().problem.contains("there are VP_A"));
}

#[test]
fn a_vendor_gather_needs_no_feature_for_a_computed_offset() {
    let gather = include_str!("../files/hlsl/vendor-gather-computes-its-offset.spvasm");
    assert!(!features(gather).contains(&"maintenance8"));
}
