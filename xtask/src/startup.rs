//! Writes the linker script that puts the code of a usual run side by side.
//!
//! The system maps a program in piece by piece, as each is first touched. Scattered among the rest, this code touches
//! nearly every piece, which takes longer than validating a small shader.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use walkdir::WalkDir;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A release build of the command, statically linked
    command: PathBuf,
    /// Searched for .spv files
    folder: PathBuf,
}

/// Each job adds the functions that the earlier ones do not call.
const JOBS: [&[&str]; 3] =
    [&["--validate", "--target=vulkan1.4"], &["--validate"], &["--legalize", "-O", "--out-dir", "out"]];
/// What every start calls, and valgrind or the C library's symbols do not show.
const UNSEEN: [&str; 7] = [
    "*crt*.o",
    "*libgcc_eh.a:unwind-dw2-fde*.o",
    "*libm*.a:e_pow.o",
    "*libc.a:dl-object.o",
    "*libc.a:dl-lookup*.o",
    "*libc.a:dl-setup_hash.o",
    "*libc.a:strcmp-*.o",
];
const RUNS: usize = 60;
/// A function is listed if one run in this many calls it.
const RAREST: usize = 30;

pub(crate) fn run(arguments: &Arguments, script: &Path) -> anyhow::Result<()> {
    let files = WalkDir::new(&arguments.folder).sort_by_file_name().into_iter().flatten().map(|it| it.into_path());
    let modules: Vec<_> = files.filter(|path| path.extension().is_some_and(|end| end == "spv")).collect();
    ensure!(!modules.is_empty(), "{} holds no .spv file", arguments.folder.display());
    let (command, members) = (arguments.command.canonicalize()?, libc_members()?);

    let mut text = String::from("/* Written by `cargo xtask startup`. A line that matches nothing does no harm. */\n");
    text += "SECTIONS { .text.usual : {\n";
    UNSEEN.iter().try_for_each(|file| writeln!(text, "{file}(.text .text.*)"))?;
    let mut listed = BTreeSet::new();
    for job in JOBS {
        let mut counts = BTreeMap::<String, usize>::new();
        for batch in modules.chunks(2).step_by(modules.len().div_ceil(2 * RUNS)) {
            let patterns: BTreeSet<_> = called(&command, job, batch)?.iter().map(|it| pattern(it, &members)).collect();
            patterns.into_iter().for_each(|pattern| *counts.entry(pattern).or_default() += 1);
        }
        let most = counts.values().copied().max().with_context(|| format!("`{}` never succeeded", job.join(" ")))?;
        let mut usual: Vec<_> = counts.into_iter().filter(|&(_, count)| count * RAREST >= most).collect();
        usual.sort_by_key(|&(_, count)| Reverse(count));
        for (pattern, _) in usual.into_iter().filter(|(pattern, _)| listed.insert(pattern.clone())) {
            writeln!(text, "{pattern}")?;
        }
    }
    Ok(fs::write(script, text + "} } INSERT BEFORE .text;\n")?)
}

/// The symbols that a job on a folder of these modules calls; none if it fails.
fn called(command: &Path, job: &[&str], modules: &[PathBuf]) -> anyhow::Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    for (index, module) in modules.iter().enumerate() {
        fs::copy(module, folder.path().join(format!("{index}.spv")))?;
    }
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--callgrind-out-file=calls", "--demangle=no", "--compress-strings=no"]);
    valgrind.args(["--show-below-main=yes", "--separate-recs=1"]).arg(command).args(job).args(["-j", "1", "."]);
    if !valgrind.current_dir(&folder).output().context("cannot run valgrind")?.status.success() {
        return Ok(Vec::new());
    }
    let calls = fs::read_to_string(folder.path().join("calls"))?;
    let symbols = calls.lines().filter_map(|line| line.strip_prefix("fn="));
    Ok(symbols.filter(|symbol| !symbol.starts_with("0x")).map(String::from).collect())
}

/// The object file of each function of the C library, which has no section for each.
fn libc_members() -> anyhow::Result<BTreeMap<String, String>> {
    let print = |program: &str, arguments: &[&str]| -> anyhow::Result<String> {
        let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run {program}"))?;
        Ok(String::from_utf8(output.stdout)?)
    };
    let symbols = print("nm", &["-A", "--defined-only", print("cc", &["-print-file-name=libc.a"])?.trim()])?;
    let row = |line: &str| Some((line.rsplit(' ').next()?.into(), line.rsplit(':').nth(1)?.into()));
    Ok(symbols.lines().filter_map(row).collect())
}

/// It leaves out what differs between builds and hosts: a symbol's hash, and the processor that a routine is for.
fn pattern(symbol: &str, libc_members: &BTreeMap<String, String>) -> String {
    match (libc_members.get(symbol).filter(|_| symbol != "main"), symbol.rsplit_once("17h")) {
        (Some(member), _) => match member.split_once("-avx").or(member.split_once("-sse")) {
            Some((routine, _)) => format!("*libc.a:{routine}-*.o(.text .text.*)"),
            None => format!("*libc.a:{member}(.text .text.*)"),
        },
        (None, Some((path, _))) => format!("*(.text*.{path}17h*)"),
        (None, None) => format!("*(.text*.{symbol})"),
    }
}
