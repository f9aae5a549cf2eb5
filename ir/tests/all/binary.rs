use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Module, Place};

use crate::{PRELUDE, assemble, with_body};

fn sample() -> Vec<u32> {
    let notes = "%file = OpString \"a.frag\"\nOpName %sum \"sum\"\nOpDecorate %sum RelaxedPrecision";
    let body = "
        OpLine %file 1 1
        OpLine %file 1 1
        %sum = OpIAdd %uint %one %two
        OpSelectionMerge %end None
        OpSwitch %sum %end 7 %end
        OpNoLine
        %end = OpLabel
        OpReturn
        OpLine %file 9 1";
    with_body(notes, body).to_words()
}

#[test]
fn words_come_back_unchanged_in_either_byte_order() {
    let words = sample();
    assert_eq!(Module::from_words(&words).unwrap().to_words(), words);
    let big_endian: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(Module::read(&big_endian, Version::V1_0).unwrap().to_words(), words);
}

#[test]
fn an_unknown_capability_and_extension_leave_the_module_editable() {
    let module = assemble("OpCapability !9999\nOpExtension \"SPV_ACME_future\"\nOpMemoryModel Logical GLSL450");
    assert_eq!((module.unknown().len(), module.is_opaque()), (1, false));
    assert_eq!(Module::from_words(&module.to_words()).unwrap().to_words(), module.to_words());
}

#[test]
fn an_unknown_opcode_may_define_an_id_and_end_a_block() {
    let module = with_body("", "!0x00032345 %uint %50\n%sum = OpIAdd %uint %50 %one\n!0x00012346");
    assert!(module.is_opaque());
    assert_eq!(module.unknown().len(), 2);
    assert_eq!(assemble(&module.disassemble()).to_words()[5..], module.to_words()[5..]);
}

#[test]
fn malformed_binaries_are_refused_with_their_cause() {
    let words = sample();
    let edited = |at: usize, word: u32| [&words[..at], &[word], &words[at + 1..]].concat();
    for (input, cause) in [
        (words[..3].to_vec(), "inside its header"),
        (words[..words.len() - 1].to_vec(), "before OpFunctionEnd"),
        (words[..words.len() - 2].to_vec(), "cut short"),
        (edited(0, 7), "magic number"),
        (edited(1, 0x0009_0900), "unknown version 9.9"),
        (edited(3, 2), "bound"),
        (edited(5, 0), "word count of 0"),
    ] {
        let error = Module::from_words(&input).unwrap_err();
        assert!(error.message.contains(cause), "{error} lacks {cause}");
    }
}

#[test]
fn a_broken_layout_is_refused_at_its_line() {
    for (text, cause) in [
        ("OpCapability Int8", "out of order"),
        ("OpReturn", "inside a function"),
        ("OpFunctionEnd", "outside a function"),
    ] {
        let error = Module::assemble(&format!("{PRELUDE}{text}"), Version::V1_0).unwrap_err();
        assert!(error.message.contains(cause) && error.place == Place::Line(5), "{error}");
    }
}

#[test]
fn of_two_faults_the_earlier_is_reported() {
    let header = [0x0723_0203, 0x0001_0000, 0, 9, 0];
    let stray_return = 0x0001_00fd;
    let no_words = 0;
    for (body, cause) in [([stray_return, no_words], "inside a function"), ([no_words, stray_return], "count of 0")] {
        let error = Module::from_words(&[&header[..], &body].concat()).unwrap_err();
        assert!(error.message.contains(cause) && error.place == Place::Word(5), "{error}");
    }
}

#[test]
fn a_huge_bound_and_a_huge_id_are_read() {
    let words = [0x0723_0203, 0x0001_0000, 0, u32::MAX, 0, 0x0002_0013, u32::MAX - 1];
    assert_eq!(Module::from_words(&words).unwrap().to_words(), words);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_words_are_refused_or_come_back_unchanged(damage in prop::collection::vec((5..80usize, 0..24u32, any::<bool>()), 1..4)) {
        let mut words = sample();
        for (at, value, is_small) in damage {
            let at = at % words.len();
            words[at] = if is_small { value } else { words[at] ^ 1 << value };
        }
        if let Ok(module) = Module::from_words(&words) {
            prop_assert_eq!(module.to_words(), words);
            prop_assert!(module.disassemble().starts_with("; SPIR-V"));
        }
    }
}
