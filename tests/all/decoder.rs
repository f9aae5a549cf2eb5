//! Holds the decoder's fast path to the grammar, and the decoder to rspirv's, on every fixture file.

use std::fs;
use std::path::Path;

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Inst, Module};
use spv_opt_testkit::decoding::assert_paths_agree;
use spv_opt_testkit::files::sources;

const HEADER_WORDS: usize = 5;

/// The name and the words of each file that assembles by itself.
fn fixtures() -> Vec<(String, Vec<u32>)> {
    let mut fixtures = Vec::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")) {
        if let Ok(module) = Module::read(&fs::read(&path).unwrap(), Version::LATEST) {
            fixtures.push((path.display().to_string(), module.to_words()));
        }
    }
    assert!(fixtures.len() > 50, "only {} fixtures were found", fixtures.len());
    fixtures
}

#[test]
fn the_fast_path_reads_what_the_grammar_reads() {
    for (name, words) in fixtures() {
        assert_paths_agree(&words, &name);
    }
}

#[test]
fn the_fast_path_refuses_what_the_grammar_refuses() {
    const DAMAGED_WORDS: usize = 8;
    for (number, (name, words)) in fixtures().into_iter().enumerate() {
        let step = words.len().div_ceil(DAMAGED_WORDS);
        for position in (HEADER_WORDS + number % step..words.len()).step_by(step) {
            for flipped in [1, 1 << 4, 1 << 14] {
                let mut damaged = words.clone();
                damaged[position] ^= flipped;
                assert_paths_agree(&damaged, &format!("{name}, word {position} ^ {flipped}"));
            }
        }
    }
}

/// What two decoders must agree on: where an instruction's words are ids, and which.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Decoded {
    opcode: u32,
    result: Option<u32>,
    ty: Option<u32>,
    ids: Vec<u32>,
}

fn ours(module: &Module, inst: Inst) -> Decoded {
    Decoded {
        opcode: module.op(inst).0.into(),
        result: module.result_id(inst),
        ty: module.type_of(inst).and_then(|ty| module.result_id(ty)),
        ids: module.ids(inst).filter_map(|id| module.result_id(id)).collect(),
    }
}

fn theirs(inst: &rspirv::dr::Instruction) -> Decoded {
    Decoded {
        opcode: inst.class.opcode as u32,
        result: inst.result_id,
        ty: inst.result_type,
        ids: inst.operands.iter().filter_map(|operand| operand.id_ref_any()).collect(),
    }
}

#[test]
fn rspirv_finds_the_same_instructions_and_ids() {
    let fixtures = fixtures();
    let mut compared = 0;
    for (name, words) in &fixtures {
        // rspirv does not know every instruction.
        let Ok(reference) = rspirv::dr::load_words(words) else { continue };
        let module = Module::from_words(words).unwrap();
        let with_record = reference.all_inst_iter().filter(|inst| inst.class.opcode != rspirv::spirv::Op::FunctionEnd);
        let mut expected: Vec<Decoded> = with_record.map(theirs).collect();
        let mut found: Vec<Decoded> = module.all_insts().map(|inst| ours(&module, inst)).collect();
        // rspirv moves line markers that stand between functions.
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{name}");
        compared += 1;
    }
    assert!(compared > fixtures.len() / 2, "rspirv read only {compared} fixtures");
}
