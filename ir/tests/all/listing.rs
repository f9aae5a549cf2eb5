//! Assembling and disassembling words that need not make a module.

use spv_opt_ir::grammar::Version;
use spv_opt_ir::listing::{Style, disassemble};
use spv_opt_ir::stream::FaultKind;
use spv_opt_ir::{Numbering, assemble_words};

fn words(text: &str, numbering: Numbering) -> Vec<u32> {
    assemble_words(text.as_bytes(), Version::V1_0, numbering).unwrap().words
}

fn listing(text: &str, style: Style) -> String {
    String::from_utf8(disassemble(&words(text, Numbering::AsWritten), style | Style::NO_HEADER).unwrap()).unwrap()
}

#[test]
fn ids_are_numbered_in_order_unless_they_are_kept() {
    let text = "OpStore %7 %a\n%1 = OpLabel";
    assert_eq!(words(text, Numbering::InOrder)[3..], [4, 0, 0x3003e, 1, 2, 0x200f8, 3]);
    assert_eq!(words(text, Numbering::AsWritten)[3..], [8, 0, 0x3003e, 7, 2, 0x200f8, 1]);
}

#[test]
fn the_header_names_the_generator() {
    let mut words = words("", Numbering::InOrder);
    words[2] = 8 << 16 | 11;
    let expected =
        "; SPIR-V\n; Version: 1.0\n; Generator: Khronos Glslang Reference Front End; 11\n; Bound: 1\n; Schema: 0\n";
    assert_eq!(disassemble(&words, Style::empty()).unwrap(), expected.as_bytes());
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(disassemble(&swapped, Style::empty()).unwrap(), expected.as_bytes());
}

#[test]
fn names_come_from_names_built_ins_and_content() {
    let text = "OpName %1 \"a.b\"\nOpName %2 \"a b\"\nOpDecorate %3 BuiltIn VertexId\n%4 = OpTypeFloat 32
        %5 = OpConstant %4 -0.1\n%6 = OpConstant %4 1e-7\n%7 = OpConstantComposite %4 %1 %2 %3 %5 %6";
    let last = "%7 = OpConstantComposite %float %a_b %a_b_0 %gl_VertexID %float_n0_100000001 %float_1_00000001en07\n";
    assert!(listing(text, Style::FRIENDLY_NAMES).ends_with(last));
}

#[test]
fn blocks_are_nested_and_put_in_order() {
    let text = "%1 = OpLabel OpSelectionMerge %2 None OpBranchConditional %9 %3 %2
        %2 = OpLabel OpReturn %3 = OpLabel OpBranch %2 OpFunctionEnd";
    let expected = "\n%1 = OpLabel\n  OpSelectionMerge %2 None\n  OpBranchConditional %9 %3 %2\n\
        \n%3 =     OpLabel\n      OpBranch %2\n\n%2 = OpLabel\n  OpReturn\nOpFunctionEnd\n";
    assert_eq!(listing(text, Style::NESTED | Style::REORDER_BLOCKS), expected);
}

#[test]
fn decorations_stand_beside_their_target() {
    let text = listing("OpDecorate %1 Location 2\nOpDecorate %1 Flat\n%1 = OpUndef %2", Style::COMMENTS);
    assert!(text.starts_with("\n; Annotations\n") && text.ends_with("   ; Location 2, Flat\n"), "{text}");
}

#[test]
fn a_string_cannot_steer_the_terminal() {
    assert_eq!(listing("OpName %1 \"\x1b[m\"", Style::empty()), "OpName %1 !7166747\n");
}

#[test]
fn a_fault_names_its_instruction() {
    for (text, kind) in [
        ("OpNop\n!0x00011fff", FaultKind::Unknown),
        ("OpNop\n!0x00030011 !1", FaultKind::Malformed),
        ("OpNop\n!0x00030005 !1 !0x41414141", FaultKind::Malformed),
        ("%1 = OpLabel\n%1 = OpLabel", FaultKind::Id),
    ] {
        let fault = disassemble(&words(text, Numbering::InOrder), Style::empty()).unwrap_err();
        assert_eq!((fault.kind, fault.ordinal), (kind, 2), "{text}");
    }
    assert!(listing("!0x00021fff !5", Style::UNKNOWN_OPCODES).starts_with("OpUnknown(8191, 2) 5 ;"));
}
