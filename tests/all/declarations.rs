//! Which capabilities and extensions `--legalize` keeps, adds and drops where `spirv-val` does not look.

use spv_opt::ir::grammar::Op;
use spv_opt::ir::{Module, Section};
use spv_opt::{Error, Optimizer, Output};

/// The parts of a module with one function, `%main`. Semicolons divide instructions.
#[derive(Clone, Copy)]
struct Shader {
    version: &'static str,
    /// Capabilities besides `Shader`, and extensions.
    declares: &'static str,
    model: &'static str,
    /// Empty for a library, which exports `%main`.
    stage: &'static str,
    annotations: &'static str,
    globals: &'static str,
    body: &'static str,
}

const COMPUTE: Shader = Shader {
    version: "1.6",
    declares: "",
    model: "GLSL450",
    stage: "GLCompute",
    annotations: "",
    globals: "",
    body: "",
};

impl Shader {
    fn text(&self) -> String {
        let Shader { version, declares, model, stage, annotations, globals, body } = *self;
        let (extensions, capabilities): (Vec<_>, Vec<_>) =
            declares.split_whitespace().partition(|name| name.starts_with("SPV_"));
        let capabilities: String = capabilities.iter().map(|name| format!("OpCapability {name};")).collect();
        let extensions: String = extensions.iter().map(|name| format!("OpExtension \"{name}\";")).collect();
        let entry = match stage {
            "" => "OpDecorate %main LinkageAttributes \"main\" Export".into(),
            _ => format!("OpEntryPoint {stage} %main \"main\""),
        };
        let modes = match stage {
            "GLCompute" => "OpExecutionMode %main LocalSize 1 1 1",
            "Fragment" => "OpExecutionMode %main OriginUpperLeft",
            _ => "",
        };
        let text = format!(
            "OpCapability Shader; {capabilities} {extensions} OpMemoryModel Logical {model}; {entry}; {modes}; {annotations};
             %void = OpTypeVoid; %action = OpTypeFunction %void; %bool = OpTypeBool; %uint = OpTypeInt 32 0;
             %float = OpTypeFloat 32; %u0 = OpConstant %uint 0; %u1 = OpConstant %uint 1; %u2 = OpConstant %uint 2;
             %any = OpUndef %uint; %maybe = OpUndef %bool; {globals};
             %main = OpFunction %void None %action; %entry = OpLabel; {body}; OpReturn; OpFunctionEnd"
        );
        format!("; Version: {version}\n{}", text.replace(';', "\n"))
    }

    fn run(&self, flags: &str) -> Result<Output, Error> {
        Optimizer::new().flags(flags.split_whitespace()).unwrap().legalize().run(&self.text())
    }

    /// The output declares each name of `expected`, except those after a minus.
    #[track_caller]
    fn ends_with(&self, flags: &str, expected: &str) -> String {
        let module = self.run(flags).unwrap_or_else(|error| panic!("{error}")).module;
        let declared = declarations(&module);
        for name in expected.split_whitespace() {
            let is_declared = declared.iter().any(|each| each == name.trim_start_matches('-'));
            assert_eq!(is_declared, !name.starts_with('-'), "{name} in {declared:?}");
        }
        module.disassemble()
    }

    #[track_caller]
    fn is_refused(&self, flags: &str, reason: &str) {
        let message = self.run(flags).map(drop).expect_err("a refusal").to_string();
        assert!(message.contains(reason), "{message}");
    }
}

fn declarations(module: &Module) -> Vec<String> {
    let capabilities = module.section(Section::Capabilities).filter(|&inst| module.op(inst) == Op::Capability);
    let capabilities = capabilities.filter_map(|inst| module.declared_capability(inst)).map(|each| each.to_string());
    let extensions = module.section(Section::Extensions).filter(|&inst| module.op(inst) == Op::Extension);
    capabilities.chain(extensions.filter_map(|inst| module.declared_extension_name(inst))).collect()
}

const BUFFER_INDEXING: &str = "StorageBufferArrayDynamicIndexing StorageBufferArrayNonUniformIndexing";

const BUFFERS: Shader = Shader {
    declares:
        "StorageBufferArrayDynamicIndexing StorageBufferArrayNonUniformIndexing VariablePointers DescriptorHeapEXT
               SPV_EXT_descriptor_heap SPV_KHR_untyped_pointers",
    annotations: "OpDecorate %Block Block; OpMemberDecorate %Block 0 Offset 0",
    globals: "%Block = OpTypeStruct %uint; %Blocks = OpTypeArray %Block %u2; %Grid = OpTypeArray %Blocks %u2;
              %GridPtr = OpTypePointer StorageBuffer %Grid; %grid = OpVariable %GridPtr StorageBuffer;
              %WordPtr = OpTypePointer StorageBuffer %uint; %SlotPtr = OpTypePointer Function %WordPtr",
    ..COMPUTE
};

#[test]
fn a_buffer_that_constants_choose_needs_no_indexing() {
    Shader { body: "%word = OpAccessChain %WordPtr %grid %u0 %u1 %u0", ..BUFFERS }
        .ends_with("", "-StorageBufferArrayDynamicIndexing -StorageBufferArrayNonUniformIndexing -DescriptorHeapEXT");
}

#[test]
fn any_other_choice_of_a_buffer_keeps_indexing_and_heaps() {
    let bodies = [
        "%word = OpAccessChain %WordPtr %grid %u0 %any %u0",
        "%a = OpAccessChain %WordPtr %grid %u0 %u0 %u0; %b = OpAccessChain %WordPtr %grid %u1 %u0 %u0;
         %word = OpSelect %WordPtr %maybe %a %b",
        "%slot = OpVariable %SlotPtr Function; %word = OpLoad %WordPtr %slot",
        "%word = OpUntypedAccessChainKHR %AnyPtr %Grid %grid %any %u0 %u0",
    ];
    let globals = format!("{}; %AnyPtr = OpTypeUntypedPointerKHR StorageBuffer", BUFFERS.globals).leak();
    for body in bodies {
        let expected = format!("{BUFFER_INDEXING} DescriptorHeapEXT SPV_KHR_untyped_pointers");
        Shader { body, globals, ..BUFFERS }.ends_with("", &expected);
    }
}

#[test]
fn a_loaded_pointer_may_span_buffers() {
    Shader { body: "%slot = OpVariable %SlotPtr Function; %word = OpLoad %WordPtr %slot", ..BUFFERS }
        .ends_with("", "VariablePointers");
}

#[test]
fn a_non_uniform_index_is_also_dynamic() {
    let annotations = "OpDecorate %word NonUniform; OpDecorate %Block Block; OpMemberDecorate %Block 0 Offset 0";
    Shader { declares: "", annotations, body: "%word = OpAccessChain %WordPtr %grid %any %u0 %u0", ..BUFFERS }
        .ends_with("", BUFFER_INDEXING);
}

#[test]
fn a_heap_keeps_indexing_and_tells_what_its_buffers_store() {
    Shader {
        declares: "StorageBufferArrayNonUniformIndexing UniformTexelBufferArrayDynamicIndexing",
        annotations: "OpDecorate %heap BuiltIn ResourceHeapEXT; OpDecorate %Block Block; OpMemberDecorate %Block 0 Offset 0",
        globals: "%HeapPtr = OpTypeUntypedPointerKHR UniformConstant; %heap = OpUntypedVariableKHR %HeapPtr UniformConstant;
                  %Buffer = OpTypeBufferEXT StorageBuffer; %Buffers = OpTypeRuntimeArray %Buffer; %byte = OpTypeInt 8 0;
                  %Block = OpTypeStruct %byte; %BlockPtr = OpTypePointer StorageBuffer %Block; %b0 = OpConstant %byte 0",
        body: "%slot = OpUntypedAccessChainKHR %HeapPtr %Buffers %heap %any; %block = OpBufferPointerEXT %BlockPtr %slot",
        ..COMPUTE
    }
    .ends_with("", &format!("{BUFFER_INDEXING} UniformTexelBufferArrayDynamicIndexing StorageBuffer8BitAccess"));
}

#[test]
fn a_handle_that_a_function_returns_may_be_any() {
    let globals = "%Sampler = OpTypeSampler; %gives = OpTypeFunction %Sampler; %some = OpUndef %Sampler;
                   %pick = OpFunction %Sampler None %gives; %start = OpLabel; OpReturnValue %some; OpFunctionEnd";
    let picks = Shader { declares: "SampledImageArrayDynamicIndexing", globals, ..COMPUTE };
    picks.ends_with("", "-SampledImageArrayDynamicIndexing");
    Shader { body: "%sampler = OpFunctionCall %Sampler %pick", ..picks }.ends_with("", picks.declares);
}

#[test]
fn a_struct_of_samplers_keeps_heaps() {
    let globals = "%Sampler = OpTypeSampler; %Pair = OpTypeArray %Sampler %u2; %Set = OpTypeStruct %Pair";
    Shader { declares: "DescriptorHeapEXT", globals, ..COMPUTE }.ends_with("--target vulkan1.3", "DescriptorHeapEXT");
}

#[test]
fn workgroup_blocks_stay_apart_under_untyped_pointers() {
    let text = Shader {
        declares: "UntypedPointersKHR",
        annotations: "OpDecorate %Cell Block; OpMemberDecorate %Cell 0 Offset 0",
        globals: "%Cell = OpTypeStruct %uint; %CellPtr = OpTypePointer Workgroup %Cell;
                  %a = OpVariable %CellPtr Workgroup; %b = OpVariable %CellPtr Workgroup",
        body: "OpCopyMemory %a %b",
        ..COMPUTE
    }
    .ends_with("", "UntypedPointersKHR WorkgroupMemoryExplicitLayoutKHR");
    assert!(!text.contains("Aliased"), "{text}");
}

const READS_BUILT_IN: Shader = Shader {
    globals: "%InPtr = OpTypePointer Input %uint; %in = OpVariable %InPtr Input",
    body: "%value = OpLoad %uint %in",
    ..COMPUTE
};

#[test]
fn a_built_in_has_the_capability_of_its_stage() {
    let fragment = Shader {
        version: "1.3",
        declares: "ShaderViewportIndexLayerEXT SPV_EXT_shader_viewport_index_layer",
        stage: "Fragment",
        ..READS_BUILT_IN
    };
    Shader { annotations: "OpDecorate %in BuiltIn Layer", ..fragment }
        .ends_with("--target spv1.5", "Geometry -ShaderLayer");
    Shader { annotations: "OpDecorate %in BuiltIn ViewportIndex", ..fragment }
        .ends_with("--target spv1.5", "MultiViewport -ShaderViewportIndex");
    let annotations = "OpDecorate %in BuiltIn DrawIndex";
    Shader { declares: "MeshShadingEXT", stage: "Vertex", annotations, ..READS_BUILT_IN }
        .ends_with("", "DrawParameters -MeshShadingEXT");
}

#[test]
fn a_library_keeps_what_any_stage_would_need() {
    Shader {
        declares: "Linkage GeometryPointSize TessellationPointSize CullDistance",
        stage: "",
        annotations: "OpDecorate %size BuiltIn PointSize; OpDecorate %clip BuiltIn ClipDistance",
        globals: "%SizePtr = OpTypePointer Output %float; %size = OpVariable %SizePtr Output;
                  %Clip = OpTypeArray %float %u1; %ClipPtr = OpTypePointer Output %Clip; %clip = OpVariable %ClipPtr Output",
        body: "%plane = OpAccessChain %SizePtr %clip %u0; OpCopyMemory %size %plane",
        ..COMPUTE
    }
    .ends_with("", "GeometryPointSize TessellationPointSize ClipDistance -CullDistance");
}

#[test]
fn a_block_that_is_only_cleared_does_not_clip() {
    let types =
        "%Clip = OpTypeArray %float %u1; %Block = OpTypeStruct %float %Clip; %Ptr = OpTypePointer Output %Block";
    let shader = Shader {
        declares: "ClipDistance",
        stage: "Vertex",
        annotations: "OpDecorate %Block Block; OpMemberDecorate %Block 0 BuiltIn PointSize;
                      OpMemberDecorate %Block 1 BuiltIn ClipDistance",
        body: "%size = OpAccessChain %SizePtr %out %u0; OpStore %size %one",
        ..COMPUTE
    };
    let starts_as = |value: &str| {
        let globals = format!(
            "{types}; %SizePtr = OpTypePointer Output %float; %one = OpConstant %float 1;
             %planes = OpConstantComposite %Clip %one; %first = {value}; %out = OpVariable %Ptr Output %first"
        );
        Shader { globals: globals.leak(), ..shader }
    };
    starts_as("OpConstantNull %Block").ends_with("", "-ClipDistance");
    starts_as("OpConstantComposite %Block %one %planes").ends_with("", "ClipDistance");
}

#[test]
fn a_shader_never_becomes_a_kernel() {
    let annotations = "OpDecorate %in BuiltIn NumSubgroups";
    let counts = Shader { version: "1.3", declares: "GroupNonUniform Vector16", annotations, ..READS_BUILT_IN };
    counts.ends_with("", "GroupNonUniform -Kernel -Vector16");
    Shader { declares: "GroupNonUniform", ..counts }.is_refused("--target spv1.0", "GroupNonUniform");
}

#[test]
fn crossing_1_6_with_subgroups_is_warned_of() {
    let lanes = Shader { annotations: "OpDecorate %in BuiltIn SubgroupSize", ..READS_BUILT_IN };
    let warns = |shader: Shader, flags| shader.run(flags).unwrap().warnings.iter().any(|it| it.code == "subgroup-size");
    assert!(warns(lanes, "--target vulkan1.2"));
    assert!(warns(Shader { version: "1.3", ..lanes }, "--target vulkan1.3"));
    assert!(!warns(Shader { version: "1.3", ..lanes }, "--target vulkan1.2"));
    assert!(!warns(Shader { declares: "GroupNonUniform", ..COMPUTE }, "--target vulkan1.2"));
}

const OFFSETS: Shader = Shader {
    version: "1.3",
    stage: "Vertex",
    annotations: "OpDecorate %in Location 0; OpDecorate %out Location 0; OpMemberDecorate %Data 0 Offset 0",
    globals: "%Data = OpTypeStruct %float; %InPtr = OpTypePointer Input %Data; %in = OpVariable %InPtr Input;
              %OutPtr = OpTypePointer Output %Data; %out = OpVariable %OutPtr Output",
    body: "%data = OpLoad %Data %in; OpStore %out %data",
    ..COMPUTE
};

#[test]
fn only_captured_outputs_keep_their_offsets() {
    assert!(!OFFSETS.ends_with("", "-TransformFeedback").contains("Offset"));
    let captured = Shader { declares: "TransformFeedback", ..OFFSETS };
    let text = captured.ends_with("", "TransformFeedback");
    assert_eq!((text.matches("Offset").count(), text.matches("OpTypeStruct").count()), (1, 2), "{text}");
    assert!(!captured.ends_with("--deny TransformFeedback", "-TransformFeedback").contains("Offset"));
}

#[test]
fn a_conditional_declaration_stays_conditional() {
    let text = "OpCapability Shader; OpCapability Linkage; OpCapability SpecConditionalINTEL;
        OpConditionalCapabilityINTEL %on ShaderClockKHR; OpExtension \"SPV_INTEL_function_variants\";
        OpConditionalExtensionINTEL %on \"SPV_KHR_shader_clock\"; OpMemoryModel Logical GLSL450;
        %bool = OpTypeBool; %on = OpSpecConstantTrue %bool";
    let module = Optimizer::new().legalize().run(&text.replace(';', "\n")).unwrap().module;
    assert_eq!(declarations(&module), ["Shader", "Linkage", "SpecConditionalINTEL", "SPV_INTEL_function_variants"]);
}

#[test]
fn primitive_culling_comes_with_its_flags_and_brings_no_pipeline() {
    Shader {
        globals: "%Scene = OpTypeAccelerationStructureKHR; %scene = OpUndef %Scene; %Query = OpTypeRayQueryKHR;
                  %QueryPtr = OpTypePointer Function %Query; %vec3 = OpTypeVector %float 3; %v = OpUndef %vec3;
                  %t = OpUndef %float; %skip_triangles = OpConstant %uint 256",
        body: "%query = OpVariable %QueryPtr Function;
               OpRayQueryInitializeKHR %query %scene %skip_triangles %u1 %v %t %v %t",
        ..COMPUTE
    }
    .ends_with(
        "--deny RayTracingKHR",
        "RayQueryKHR RayTraversalPrimitiveCullingKHR -RayTracingKHR -SPV_KHR_ray_tracing",
    );
}

#[test]
fn a_hit_object_in_motion_needs_both_features() {
    Shader {
        stage: "RayGenerationKHR",
        globals: "%Hit = OpTypeHitObjectEXT; %HitPtr = OpTypePointer Function %Hit",
        body: "%hit = OpVariable %HitPtr Function; %time = OpHitObjectGetCurrentTimeEXT %float %hit",
        ..COMPUTE
    }
    .ends_with("", "ShaderInvocationReorderEXT RayTracingMotionBlurNV");
}

#[test]
fn a_long_length_keeps_64_bit_indexing() {
    Shader {
        declares: "Shader64BitIndexingEXT SPV_EXT_shader_64bit_indexing",
        annotations: "OpDecorate %Block Block; OpMemberDecorate %Block 0 Offset 0; OpDecorate %Words ArrayStride 4",
        globals: "%ulong = OpTypeInt 64 0; %Words = OpTypeRuntimeArray %uint; %Block = OpTypeStruct %Words;
                  %BlockPtr = OpTypePointer StorageBuffer %Block; %block = OpVariable %BlockPtr StorageBuffer",
        body: "%length = OpArrayLength %ulong %block 0",
        ..COMPUTE
    }
    .ends_with("", "Shader64BitIndexingEXT SPV_EXT_shader_64bit_indexing");
}

const DENY_MODEL: &str = "--target vulkan1.3 --deny VulkanMemoryModel";

#[test]
fn cooperative_types_go_with_the_vulkan_model() {
    let globals = "%u3 = OpConstant %uint 3; %Tile = OpTypeCooperativeMatrixKHR %float %u3 %u2 %u2 %u0";
    let matrix = Shader { globals, body: "%tile = OpUndef %Tile; %twice = OpFAdd %Tile %tile %tile", ..COMPUTE };
    assert!(matrix.ends_with("", "CooperativeMatrixKHR VulkanMemoryModel").contains("Logical Vulkan"));
    Shader { model: "Vulkan", ..matrix }.is_refused(DENY_MODEL, "VulkanMemoryModel is denied");
    Shader { declares: "CooperativeMatrixKHR", ..COMPUTE }.ends_with("", "-CooperativeMatrixKHR -VulkanMemoryModel");
}

#[test]
fn barriers_of_a_patch_go_back_to_the_glsl_model() {
    let text = Shader {
        model: "Vulkan",
        stage: "TessellationControl",
        globals: "%outputs = OpConstant %uint 0x1008; %buffers = OpConstant %uint 0x48",
        body: "OpControlBarrier %u2 %u2 %outputs; OpMemoryBarrier %u2 %buffers",
        ..COMPUTE
    }
    .ends_with(DENY_MODEL, "-VulkanMemoryModel");
    assert!(
        text.contains("OpControlBarrier %u2 %uint_4 %u0") && text.contains("OpMemoryBarrier %u1 %buffers"),
        "{text}"
    );
}

#[test]
fn a_volatile_built_in_is_decorated_in_the_glsl_model() {
    let text = Shader {
        model: "Vulkan",
        stage: "MissKHR",
        annotations: "OpDecorate %in BuiltIn SubgroupSize",
        body: "%value = OpLoad %uint %in Volatile",
        ..READS_BUILT_IN
    }
    .ends_with(DENY_MODEL, "-VulkanMemoryModel");
    assert!(text.contains("OpDecorate %in Volatile"), "{text}");
}
