use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Module, Names, Operand, Place, Section, Type};

use crate::{PRELUDE, assemble, assert_contains, named, with_body};

#[test]
fn literals_have_the_bits_of_their_type_and_print_back() {
    for (ty, literal, words, printed) in [
        ("OpTypeInt 8 1", "-2", &[0xffff_fffe][..], "-2"),
        ("OpTypeInt 16 1", "0x8000", &[0xffff_8000], "-32768"),
        ("OpTypeInt 32 1", "-017", &[0xffff_fff1], "-15"),
        ("OpTypeFloat 32", "010", &[0x4120_0000], "10"),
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
        ("%a = OpTypeInt 08 0", "found `08`"),
        ("OpUnknown(21, 4) %a 32", "word count of 4"),
        ("OpUnknown(19, 2) %a 32", "word count of 2"),
        ("OpUnknown(21) %a 32 0", "OpUnknown(opcode, word count)"),
        ("%a = OpUnknown(19, 2)", "as an operand"),
        ("%a = OpTypeInt !-1 0", "a 32-bit number"),
        ("OpNop\0 OpNop", "a zero byte"),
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

fn read(bytes: impl AsRef<[u8]>) -> Vec<u32> {
    Module::read(bytes.as_ref(), Version::V1_0).unwrap().to_words()
}

#[test]
fn words_can_be_spelled_without_the_grammar() {
    let types = "%int = OpTypeInt 32 1\n%float = OpTypeFloat 32\n";
    for (plain, spelled) in [
        ("%v = OpTypeVector %int 4", "OpUnknown(23, 4) %v %int 4"),
        ("%v = OpTypeVector %int 4", "OpUnknown ( 0x17 ,\n04 ) %v %int !4"),
        ("%v = OpTypeVector %int 4", "%v = OpTypeVector %int\n  !4"),
        ("%v = OpTypeVector %int 4", "%v = OpTypeVector\n!1\n!4"),
        ("%b = OpTypeBool %v = OpTypeVector %b 4", "%b = OpTypeBool !0x40017 %v %b 4"),
        ("%b = OpTypeBool %v = OpTypeVoid", "OpUnknown(20, 2) %b !0x20013 %v"),
        ("%s = OpTypeStruct %int %float", "%s = OpTypeStruct %int\n!2"),
        ("%c = OpConstant %int -3", "%c = OpConstant !1 -3"),
        ("%b = OpTypeBool %c = OpConstant %float 1.5", "%b = OpTypeBool !0x4002b %float %c 1.5"),
        ("%o = OpTypeOpaque \"a name\"", "OpUnknown(31, 4) %o \"a name\""),
    ] {
        assert_eq!(read(format!("{types}{spelled}")), read(format!("{types}{plain}")), "{spelled}");
    }
}

#[test]
fn an_unknown_opcode_prints_back_after_an_instruction_with_room_for_it() {
    let words = read("%int = OpTypeInt 32 1\n%s = OpTypeStruct %int\nOpUnknown(8000, 2) 7");
    assert_eq!(read(Module::from_words(&words).unwrap().disassemble()), words);
}

#[test]
fn a_comment_may_hold_anything() {
    for comment in [&b"; caf\xe9"[..], b"; version: 2 of this library", b"; Version: 9.9", b"; \"", b";\0;"] {
        assert_eq!(read([comment, b"\n", PRELUDE.as_bytes(), comment].concat()), read(PRELUDE), "{comment:?}");
    }
    let header = "; version: 1.1\n; Version: 1.4 at least\n";
    assert_eq!(read(format!("{header}{PRELUDE}"))[1], Version::V1_4.to_word());
}

#[test]
fn a_string_keeps_its_bytes() {
    assert_eq!(read(b"OpSourceExtension \"\xe9\r,\"")[6], u32::from_le_bytes(*b"\xe9\r,\0"));
}

#[test]
fn every_line_end_ends_a_comment_and_counts_once() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["; Version: 1.2", "%a = OpTypeVoid ; first", "%b = OpTypeBool", ""].join(end);
        assert_eq!(read(&text), read("; Version: 1.2\n%a = OpTypeVoid %b = OpTypeBool"));
        assert_eq!(Module::assemble(&(text + "OpNonsense"), Version::V1_0).unwrap_err().place, Place::Line(4));
    }
}

#[test]
fn a_hex_dump_is_the_binary() {
    let words = read(PRELUDE);
    let of_words = |spell: fn(&u32) -> String| words.iter().map(spell).collect::<String>();
    for dump in [of_words(|word| format!("{word:#010x},\r\n")), of_words(|word| format!(" X{word:X}"))] {
        assert_eq!(read(&dump), words, "{dump}");
    }
    let forms: [fn(u8) -> String; 3] =
        [|byte| format!("{byte:#x}, "), |byte| format!("{byte:02x} "), |byte| format!("{byte:02X}")];
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        for form in forms {
            let dump: String = words.iter().copied().flat_map(order).map(form).collect();
            assert_eq!(read(&dump), words, "{dump}");
        }
    }
    for (dump, cause) in [
        ("0x07230203,\n0xg", "line 2: expected a word"),
        ("0x03 0x102", "expected a byte"),
        ("03 02 2", "pairs of digits"),
        ("03 02 23 07 00", "cut short"),
        ("00 11 22 33", "magic number"),
    ] {
        let error = Module::read(dump.as_bytes(), Version::V1_0).unwrap_err().to_string();
        assert!(error.contains(cause), "{dump}: {error}");
    }
}

#[test]
fn a_float_rounds_to_the_nearest_of_its_type() {
    let nearest = |ty: &str, value: f64| {
        let module = assemble(&format!("%type = OpTypeFloat {ty}"));
        module.nearest_float(Type(named(&module, "type")), value)
    };
    for (ty, value, bits) in [
        ("16", 0.9999, Some(0x3c00)),
        ("16", 2049.0, Some(0x6800)),
        ("16", 2051.0, Some(0x6802)),
        ("16", 2_049.000_000_1, Some(0x6801)),
        ("16", -4e-8, Some(0x8001)),
        ("16", -0.0, Some(0x8000)),
        ("16", 65519.0, Some(0x7bff)),
        ("16", 65520.0, None),
        ("16", f64::NEG_INFINITY, Some(0xfc00)),
        ("16", f64::NAN, Some(0x7e00)),
        ("16 BFloat16KHR", 1.999, Some(0x4000)),
        ("64", 5e-324, Some(1)),
        ("64", f64::INFINITY, Some(0x7ff << 52)),
        ("8 Float8E4M3EXT", 460.0, Some(0x7e)),
        ("8 Float8E4M3EXT", 470.0, None),
        ("8 Float8E4M3EXT", f64::INFINITY, None),
        ("8 Float8UnsignedE8M0EXT", 3.5, Some(129)),
        ("4 Float4E2M1EXT", -5.5, Some(0xf)),
    ] {
        assert_eq!(nearest(ty, value), bits, "{ty}: {value}");
    }
    for value in [0.1, 1e-40, 1e-46, 16_777_217.0, 16_777_219.0, 3.4e38] {
        assert_eq!(nearest("32", value), Some((value as f32).to_bits().into()), "{value}");
    }
}
