use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Module, Names, Operand, Place, Section};

use crate::{PRELUDE, assemble, assert_contains, named, with_body};

#[test]
fn literals_have_the_bits_of_their_type_and_print_back() {
    for (ty, literal, words, printed) in [
        ("OpTypeInt 8 1", "-2", &[0xffff_fffe][..], "-2"),
        ("OpTypeInt 16 1", "0x8000", &[0xffff_8000], "-32768"),
        ("OpTypeInt 64 0", "0x100000002", &[2, 1], "4294967298"),
        ("OpTypeFloat 32", "0.1", &[0x3dcc_cccd], "0.1"),
        ("OpTypeFloat 32", "-0", &[0x8000_0000], "-0"),
        ("OpTypeFloat 32", "0x1p+128", &[0x7f80_0000], "0x1p+128"),
        ("OpTypeFloat 32", "0x1.8p+128", &[0x7fc0_0000], "0x1.8p+128"),
        ("OpTypeFloat 32", "0x1p-149", &[1], "0x1p-149"),
        ("OpTypeFloat 64", "1e300", &[0x8800_759c, 0x7e37_e43c], "1e300"),
        ("OpTypeFloat 16", "1.5", &[0x3e00], "0x1.8p+0"),
        ("OpTypeFloat 16 BFloat16KHR", "-2", &[0xc000], "-0x1p+1"),
        ("OpTypeFloat 8 Float8E4M3EXT", "448", &[0x7e], "0x1.cp+8"),
    ] {
        let module = assemble(&format!("%type = {ty}\n%value = OpConstant %type {literal}"));
        let expected: Vec<_> = words.iter().copied().map(Operand::Word).collect();
        assert_eq!(module.operands(named(&module, "value")), expected, "{ty} {literal}");
        assert_contains(&module, &[&format!("%value = OpConstant %type {printed}")]);
    }
}

#[test]
fn mask_parameters_follow_in_bit_order() {
    let module = with_body("", "OpStore %one %two MakePointerAvailable|Aligned 4 %one\nOpReturn");
    assert_contains(&module, &["OpStore %one %two Aligned|MakePointerAvailable 4 %one"]);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, cause) in [
        ("%a = OpTypeVector %missing 4", "`%missing` is not defined"),
        ("%a = OpTypeInt 32", "lacks its operand Signedness"),
        ("%a = OpTypeVoid 3", "one operand too many"),
        ("%a = OpTypeBool %a = OpTypeVoid", "defined twice"),
        ("%a = OpTypeInt 8 0 %b = OpConstant %a 256", "a number that fits"),
        ("%a = OpTypePointer Nowhere %a", "a known StorageClass"),
        ("OpTypeVoid", "needs a result"),
        ("OpNonsense", "expected an opcode"),
        ("OpSourceExtension \"open", "closing quote"),
    ] {
        let error = Module::assemble(&format!("{PRELUDE}{text}"), Version::V1_0).unwrap_err();
        assert!(error.message.contains(cause) && error.place == Place::Line(5), "{text}: {error}");
    }
}

#[test]
fn text_may_come_as_windows_saves_it() {
    let text = format!("; Version: 1.4\n{PRELUDE}");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        let module = Module::read(bytes, Version::V1_0).unwrap();
        assert_eq!((module.version(), module.to_words()), (Version::V1_4, assemble(&text).to_words()));
    }
}

#[test]
fn strings_cannot_steer_a_terminal() {
    let module = assemble("OpSourceExtension \"a \\\"quote\\\" \\\\\"\nOpSourceExtension \"\u{1b}[2J\"");
    let text = module.disassemble();
    assert!(!text.contains('\u{1b}') && text.contains(r#""a \"quote\" \\""#), "{text}");
    assert_eq!(assemble(&text).to_words(), module.to_words());
}

#[test]
fn a_binary_gets_distinct_friendly_names() {
    let text = "OpName %3 \"x y\"\nOpName %4 \"x_y\"\n%1 = OpTypeFloat 32\n%2 = OpConstant %1 -0.5\n%3 = OpUndef %1\n%4 = OpUndef %1";
    let module = assemble(text);
    let names = Names::new(&module);
    let found: Vec<_> = module.section(Section::Globals).map(|inst| names.get(inst)).collect();
    assert_eq!(found, ["float", "float_n0_5", "x_y", "x_y_0"]);
}
