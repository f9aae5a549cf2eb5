//! Runs each `tests/files/**/*.spvasm` with the flags of its `; run:` line. The snapshot beside it is the difference
//! that they make, or the error. The interpreter also compares each output with its input.

use std::fs;
use std::path::{Path, PathBuf};

use similar::{ChangeTag, TextDiff};
use spv_opt::{Checking, Optimizer, VerifyOptions};

pub(crate) fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|end| end == "spvasm")).collect()
}

/// Flags apart by spaces, with quotes around a value that has some.
pub(crate) fn flags(source: &str) -> Vec<&str> {
    let line = source.lines().find_map(|line| line.strip_prefix("; run:")).expect("a `; run:` line");
    let parts = line.split('"').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

/// Some files hold loops that never end.
fn quickly() -> VerifyOptions {
    let mut options = VerifyOptions::default();
    (options.max_steps, options.may_freeze) = (10_000, false);
    options
}

fn effect(source: &str) -> String {
    let optimizer = Optimizer::new().flags(flags(source)).unwrap();
    let input = optimizer.read(source).unwrap();
    let show = |optimizer: Optimizer| optimizer.run(&input).map(|output| (output.module.disassemble(), output));
    let (result, checked_in_full) =
        (show(optimizer.clone()), show(optimizer.checking(Checking::Everything).verify_with(quickly())));
    assert_eq!(result.is_ok(), checked_in_full.is_ok(), "{}", checked_in_full.and(result.clone()).unwrap_err());
    let (text, output) = match result {
        Ok(result) => result,
        Err(error @ spv_opt::Error::Broken { .. }) => panic!("{error}"),
        Err(error) => return error.to_string(),
    };

    let messages = output.warnings.iter().map(ToString::to_string).chain(output.notes);
    let before = input.disassemble();
    let diff = TextDiff::from_lines(&before, &text);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    let changes = changes.filter(|change| !change.value().starts_with("; Bound"));
    let lines: Vec<_> =
        messages.chain(changes.map(|change| format!("{} {}", change.tag(), change.value().trim()))).collect();
    if lines.is_empty() { "unchanged".into() } else { lines.join("\n") }
}

#[test]
fn each_file_has_its_effect() {
    let mut failed = Vec::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")) {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let name = path.file_stem().unwrap().to_str().unwrap();
        let check = || insta::assert_snapshot!(name, effect(&fs::read_to_string(&path).unwrap()));
        if settings.bind(|| std::panic::catch_unwind(check)).is_err() {
            failed.push(path);
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
