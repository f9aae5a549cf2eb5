//! The result codes and positions of SPIRV-Tools. Each expected pair is what version 2026.4 gives.

use spv_opt::ir::Numbering;
use spv_opt::khronos::{self, Code};
use spv_opt::{Optimizer, Target};

const START: &str = "OpCapability Shader OpCapability Linkage";
const TYPES: &str = "OpMemoryModel Logical GLSL450 %void = OpTypeVoid %fn = OpTypeFunction %void";
const FUNCTION: &str = "%f = OpFunction %void None %fn %a = OpLabel OpReturn OpFunctionEnd";

#[test]
fn each_kind_of_fault_has_its_code_and_instruction() {
    for (capabilities, rest, code, index) in [
        ("", "!0x00011fff", Code::InvalidBinary, 10),
        ("", "OpCapability Int8", Code::InvalidLayout, 10),
        ("", "%g = OpFunction %void None %none OpFunctionEnd", Code::InvalidId, 10),
        ("", "%g = OpFunction %void None %fn %b = OpLabel OpReturnValue %fn OpFunctionEnd", Code::InvalidId, 12),
        (
            "",
            "%g = OpFunction %void None %fn %b = OpLabel OpEmitVertex OpReturn OpFunctionEnd",
            Code::InvalidCapability,
            12,
        ),
        ("OpCapability RayQueryKHR", "", Code::MissingExtension, 3),
        ("OpCapability GroupNonUniform", "", Code::WrongVersion, 3),
    ] {
        let text = format!("{START} {capabilities} {TYPES} {FUNCTION} {rest}");
        let words = khronos::assemble(text.as_bytes(), Some(Target::Spv1_0.version()), Numbering::InOrder).unwrap();
        let message = khronos::validate(&Optimizer::new(), &words, true).unwrap_err();
        assert_eq!((message.code, message.position.index), (code, index), "{text}: {}", message.text);
    }
}

#[test]
fn an_error_in_text_has_its_line_and_column() {
    let render = |text: &str| khronos::assemble(text.as_bytes(), None, Numbering::InOrder).unwrap_err();
    assert_eq!(render("OpNop\r\n  OpFoo").code, Code::InvalidLookup);
    assert!(render("OpNop\r\n  OpCapability 'x").render(true).starts_with("error: 2: 16: "));
}

#[test]
fn environments_are_described_in_words() {
    assert_eq!(
        khronos::describe(Target::OpenCl2_2Embedded),
        "SPIR-V 1.2 (under OpenCL 2.2 Embedded Profile semantics)"
    );
    assert_eq!(khronos::describe(Target::OpenGl4_5), "SPIR-V 1.0 (under OpenGL 4.5 semantics)");
}
