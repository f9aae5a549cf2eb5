//! Each rule has a case that breaks it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Names, Operand, Position, Section, Type, encode_string, operands};
use spv_opt_validate::{Diagnostic, Options, validate};

use crate::notation::{self, Case};

fn is_valid(module: &Module, options: &Options) -> bool {
    !validate(module, options).iter().any(Diagnostic::is_error)
}

#[test]
fn each_case_gets_its_code_and_message() {
    let mut faults = String::new();
    let mut chapters = Vec::new();
    for cases in notation::all().chunk_by(|a, b| a.chapter == b.chapter) {
        let mut messages = String::new();
        for case in cases {
            let findings = validate(&case.module(), &case.options);
            let expected = Some(case.expected.as_str()).filter(|code| !["valid", "exact"].contains(code));
            if findings.first().map(|first| first.code) != expected {
                let found = findings.first().map_or("nothing".into(), Diagnostic::to_string);
                writeln!(faults, "{}: expected {}, found {found}", case.place, case.expected).unwrap();
            }
            for Diagnostic { code, message, vuid, .. } in findings.iter().take(1) {
                let vuid = vuid.as_ref().map_or(String::new(), |vuid| format!(" ({vuid})"));
                writeln!(messages, "{code}: {message}{vuid}").unwrap();
            }
        }
        chapters.push((&cases[0].chapter, messages));
    }
    assert!(faults.is_empty(), "{faults}");
    for (chapter, messages) in chapters.into_iter().filter(|(_, messages)| !messages.is_empty()) {
        insta::assert_snapshot!(chapter.as_str(), messages, "the first finding of each case");
    }
}

#[test]
fn the_fast_path_of_the_decoder_reads_each_case_as_the_grammar_does() {
    for case in notation::all() {
        spv_opt_testkit::decoding::assert_paths_agree(&case.module().to_words(), &case.place);
    }
}

/// The message of each `ensure!`, `fail!` and `problem!` in a folder: the first string with a space after its name.
fn templates(folder: &Path) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for entry in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap().replace("\\\"", "\u{1}");
        for (start, _) in ["ensure!(", "fail!(", "problem!("].iter().flat_map(|name| text.match_indices(name)) {
            let mut strings = text[start..].split('"').skip(1).step_by(2);
            found.extend(strings.find(|string| string.contains(' ')).map(|string| string.replace('\u{1}', "\"")));
        }
    }
    found
}

fn fits(template: &str, message: &str) -> bool {
    let mut pieces = template.split("{}");
    let rest = message.strip_prefix(pieces.next().unwrap());
    let rest = rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| rest.is_empty() || template.ends_with("{}"))
}

#[test]
fn every_rule_has_a_case() {
    let findings = notation::all().iter().flat_map(|case| validate(&case.module(), &case.options));
    let messages: Vec<String> = findings.chain(crate::incremental::slips()).map(|each| each.message).collect();
    let mut untested = templates(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/rules"));
    assert!(untested.len() > 400, "the rules were not found");
    untested.retain(|template| !messages.iter().any(|message| fits(template, message)));
    assert!(untested.is_empty(), "no case gives these messages: {untested:#?}");
}

/// A value of a type that no operation takes or gives.
fn stranger(editor: &mut Editor) -> (Type, Inst) {
    let end = Position::EndOfSection(Section::Globals);
    let name = encode_string(&editor.handle_bound().to_string());
    let ty = Type(editor.insert(end, Op::TypeOpaque, None, &name));
    let ty = Type(editor.insert(end, Op::TypeStruct, None, operands![ty, ty]));
    (ty, editor.value(end, Op::Undef, ty, &[]))
}

fn is_valid_after(case: &Case, module: &Module, edit: impl FnOnce(&mut Editor)) -> bool {
    let mut editor = Editor::new(module.clone());
    edit(&mut editor);
    editor.flush();
    is_valid(&editor, &case.options)
}

#[test]
fn a_signature_binds_each_operand_and_the_result() {
    for case in notation::all().iter().filter(|case| case.expected == "exact") {
        let module = case.module();
        let names = Names::new(&module);
        for inst in module.all_insts().filter(|&inst| module.block_of(inst).is_some()) {
            let place = format!("{}: {}", case.place, names.show(inst));
            let retype = |editor: &mut Editor| {
                let (ty, _) = stranger(editor);
                editor.set_type(inst, ty);
            };
            assert!(module.type_of(inst).is_none() || !is_valid_after(case, &module, retype), "{place}: the result");
            for index in (0..module.operands(inst).len()).filter(|&index| module.id_at(inst, index).is_some()) {
                let replace = |editor: &mut Editor| {
                    let (_, value) = stranger(editor);
                    editor.set_operand(inst, index, value);
                };
                assert!(!is_valid_after(case, &module, replace), "{place}: operand {index}");
            }
        }
    }
}

/// Fails when an operation loses its row, and shows what a newer grammar adds.
#[test]
fn few_operations_go_without_a_signature() {
    let case = Case::new("", "valid BEFORE_LEGALIZATION | Name %glsl \"glsl\"; Name %cl \"cl\"");
    let module = case.module();
    let last = module.all_insts().last().unwrap();
    let is_code = |op: &Op| Section::of(*op).is_none() && !op.is_terminator() && !op.is_ext_inst();
    let core = Op::all().filter(is_code).map(|op| (op, op.info().unwrap(), Vec::new()));
    let extended = module.section(Section::Imports).flat_map(|import| {
        let set = module.ext_set(import).unwrap();
        (0..256u32).filter_map(move |it| Some((Op::ExtInst, set.instruction(it)?, operands![import, it].to_vec())))
    });
    let mut unchecked = String::new();
    for (op, info, mut operands) in core.chain(extended) {
        let specs = info.operands().iter().filter(|spec| spec.quantifier == Quantifier::One);
        let has_type = op.info().unwrap().has_type();
        let has_values = has_type || specs.clone().any(|spec| spec.kind.category() == Category::Id);
        let insert = |editor: &mut Editor| {
            for spec in specs {
                let is_id = spec.kind.category() == Category::Id;
                operands.push(if is_id { stranger(editor).1.into() } else { Operand::Word(0) });
            }
            let ty = has_type.then(|| stranger(editor).0);
            editor.insert(Position::Before(last), op, ty, &operands);
        };
        if has_values && !matches!(op, Op::Undef | Op::PoisonKHR) && is_valid_after(&case, &module, insert) {
            writeln!(unchecked, "{}", info.name()).unwrap();
        }
    }
    insta::assert_snapshot!("unchecked", unchecked, "operations that take and give values of any type");
}
