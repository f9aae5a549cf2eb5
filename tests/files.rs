//! Runs each `tests/files/**/*.spvasm` with the flags of its `; run:` line. The snapshot beside it is the difference
//! that they make, or the error. The interpreter also compares each output with its input.
//!
//! Each file is a test of its own: `cargo test --test files passes/ssa`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use similar::{ChangeTag, TextDiff};
use spv_opt::{Checking, Optimizer, Pass, Verdict, VerifyOptions};
use spv_opt_testkit::files::{flags, sources};

fn main() -> ExitCode {
    let files = sources(&folder()).into_iter().map(|path| {
        let name = path.strip_prefix(folder()).unwrap().with_extension("");
        Trial::test(name.to_string_lossy().replace('\\', "/"), move || has_its_effect(&path))
    });
    let optimizations = Pass::all().filter(|pass| pass.optimizes());
    let coverage = optimizations.map(|pass| Trial::test(format!("covered/{}", pass.name()), || has_a_file(pass)));
    libtest_mimic::run(&Arguments::from_args(), files.chain(coverage).collect()).exit_code()
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")
}

fn has_its_effect(path: &Path) -> Result<(), Failed> {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let name = path.file_stem().unwrap().to_str().unwrap();
    let effect = effect(&fs::read_to_string(path)?);
    settings.bind(|| insta::assert_snapshot!(name, effect));
    Ok(())
}

/// Each optimization has a file of its name, which it changes all by itself, to a module that behaves the same.
fn has_a_file(pass: &Pass) -> Result<(), Failed> {
    let path = folder().join(format!("passes/{}.spvasm", pass.name()));
    let source = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    assert_eq!(flags(&source), ["--passes", pass.name()]);
    let job = Optimizer::new().pass(pass.clone()).verify_with(quickly());
    let output = job.run(&source)?;
    assert!(output.words()[5..] != job.read(&source)?.to_words()[5..], "the pass changes nothing");
    assert!(matches!(output.verdict, Some(Verdict::Same(_))), "{:?}", output.verdict);
    Ok(())
}

/// Some files hold loops that never end.
fn quickly() -> VerifyOptions {
    let mut options = VerifyOptions::default();
    options.max_steps = 10_000;
    options.may_freeze = false;
    options
}

fn effect(source: &str) -> String {
    let optimizer = Optimizer::new().flags(flags(source)).unwrap();
    let input = optimizer.read(source).unwrap();
    let show = |optimizer: Optimizer| optimizer.run(&input).map(|output| (output.module.disassemble(), output));
    let result = show(optimizer.clone());
    let checked_in_full = show(optimizer.checking(Checking::Everything).verify_with(quickly()));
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
