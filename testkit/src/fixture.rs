//! Whole shaders around a few lines of assembly.
//!
//! Each line goes to the section that its opcode belongs in. The rest is the body of `main`, up to the first
//! `OpFunction`. There are the types `%bool`, `%uint`, `%int`, `%float`, `%v2uint` and `%v4float`, the constants `%u0`
//! to `%u4`, `%f0`, `%f1` and `%true`, and the pointer types `%local_uint`, `%buffer_uint` and `%buffer_float`.

use spv_opt_ir::Section;
use spv_opt_ir::grammar::Op;

const COMMON: &str = r#"
    OpCapability Shader
    %glsl = OpExtInstImport "GLSL.std.450"
    OpMemoryModel Logical GLSL450
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %int = OpTypeInt 32 1
    %float = OpTypeFloat 32
    %v2uint = OpTypeVector %uint 2
    %v4float = OpTypeVector %float 4
    %true = OpConstantTrue %bool
    %u0 = OpConstant %uint 0
    %u1 = OpConstant %uint 1
    %u2 = OpConstant %uint 2
    %u3 = OpConstant %uint 3
    %u4 = OpConstant %uint 4
    %f0 = OpConstant %float 0
    %f1 = OpConstant %float 1
    %local_uint = OpTypePointer Function %uint
    %buffer_uint = OpTypePointer StorageBuffer %uint
    %buffer_float = OpTypePointer StorageBuffer %float"#;

const COMPUTE: &str = r#"
    OpEntryPoint GLCompute %main "main" %index
    OpExecutionMode %main LocalSize 4 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %uints ArrayStride 4
    OpDecorate %floats ArrayStride 4
    OpDecorate %uint_block Block
    OpDecorate %float_block Block
    OpMemberDecorate %uint_block 0 Offset 0
    OpMemberDecorate %float_block 0 Offset 0
    %input_uint = OpTypePointer Input %uint
    %index = OpVariable %input_uint Input
    %uints = OpTypeRuntimeArray %uint
    %floats = OpTypeRuntimeArray %float
    %uint_block = OpTypeStruct %uints
    %float_block = OpTypeStruct %floats
    %uint_buffer = OpTypePointer StorageBuffer %uint_block
    %float_buffer = OpTypePointer StorageBuffer %float_block
    %id = OpLoad %uint %index"#;

const FRAGMENT: &str = r#"
    OpEntryPoint Fragment %main "main" %f_in %fout
    OpExecutionMode %main OriginUpperLeft
    OpDecorate %f_in Location 0
    OpDecorate %fout Location 0
    %input_float = OpTypePointer Input %float
    %output_float = OpTypePointer Output %float
    %f_in = OpVariable %input_float Input
    %fout = OpVariable %output_float Output
    %f = OpLoad %float %f_in"#;

/// A compute shader of four invocations, in which `%id` is the invocation. Bindings 0 to 3 of set 0 are the buffers
/// `%xs`, `%ys`, `%fs` and `%gs`, whose elements `%x`, `%y`, `%f` and `%g` are loaded from `%x_in` and so on. `%out`
/// and `%fout` point into bindings 4 and 5.
pub fn compute(lines: &str) -> String {
    let buffers = [("x", "uint"), ("y", "uint"), ("f", "float"), ("g", "float"), ("out", "uint"), ("fout", "float")];
    let mut text = COMPUTE.to_string();
    for (binding, (name, ty)) in buffers.into_iter().enumerate() {
        let chain = format!("OpAccessChain %buffer_{ty} %{name}s %u0 %id");
        text += &format!("\nOpDecorate %{name}s DescriptorSet 0\nOpDecorate %{name}s Binding {binding}");
        text += &format!("\n%{name}s = OpVariable %{ty}_buffer StorageBuffer\n");
        text += &match name {
            "out" | "fout" => format!("%{name} = {chain}"),
            _ => format!("%{name}_in = {chain}\n%{name} = OpLoad %{ty} %{name}_in"),
        };
    }
    shader(&text, lines)
}

/// A fragment shader, in which `%f` is loaded from location 0 and `%fout` points to the output there.
pub fn fragment(lines: &str) -> String {
    shader(FRAGMENT, lines)
}

fn shader(stage: &str, lines: &str) -> String {
    let all = [COMMON, stage, lines].join("\n");
    let all: Vec<_> = all.lines().map(str::trim).collect();
    let opcode = |line: &str| line.split(' ').find(|word| word.starts_with("Op")).and_then(Op::from_name);
    let (main, functions) =
        all.split_at(all.iter().position(|line| opcode(line) == Some(Op::Function)).unwrap_or(all.len()));
    let mut main = main.to_vec();
    main.extend(["OpReturn", "OpFunctionEnd"]);
    main.insert(0, "%main = OpFunction %void None %action\n%entry = OpLabel");
    main.sort_by_key(|line| match opcode(line) {
        Some(Op::Variable) if line.contains(" Function") => (Section::Functions, 1),
        Some(Op::Variable | Op::Undef) => (Section::Globals, 0),
        Some(Op::Function) => (Section::Functions, 0),
        op => op.and_then(Section::of).map_or((Section::Functions, 2), |section| (section, 0)),
    });
    format!("; Version: 1.3\n{}\n{}", main.join("\n"), functions.join("\n"))
}
