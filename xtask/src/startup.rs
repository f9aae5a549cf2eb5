//! Writes the linker script that puts the code of a usual run side by side.
//!
//! The system maps a program in piece by piece, as each is first touched. Scattered among the rest, this code touches
//! nearly every piece, which takes longer than validating a small shader.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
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
/// The sections that every start runs, and that would lie at the two ends of the code.
const STUBS: &str = "KEEP(*(.init)) KEEP(*(.fini)) *(.iplt)";
const RUNS: usize = 150;
/// Enough modules in a run that its lists have to grow, and that sorting them takes the general way.
const BATCH: usize = 24;

pub(crate) fn run(arguments: &Arguments, script: &Path) -> anyhow::Result<()> {
    let files = WalkDir::new(&arguments.folder).sort_by_file_name().into_iter().flatten().map(|it| it.into_path());
    let modules: Vec<_> = files.filter(|path| path.extension().is_some_and(|end| end == "spv")).collect();
    ensure!(!modules.is_empty(), "{} holds no .spv file", arguments.folder.display());
    let command = arguments.command.canonicalize()?;
    let symbols = Symbols::of(&command)?;

    let mut patterns: Vec<String> = UNSEEN.iter().map(|file| format!("{file}(.text .text.*)")).collect();
    let mut fallbacks = Vec::new();
    for job in JOBS {
        for symbol in usual(&command, job, &modules)? {
            patterns.push(symbols.pattern(&symbol));
            fallbacks.extend(without_hash(&symbol).map(any_instance));
        }
    }
    let mut listed = BTreeSet::new();
    let lines: Vec<_> = patterns.into_iter().chain(fallbacks).filter(|line| listed.insert(line.clone())).collect();
    let text = format!(
        "/* Written by `cargo xtask startup`. A line that matches nothing does no harm. */\n\
         SECTIONS {{ .text.usual : {{\n{STUBS}\n{}\n}} }} INSERT BEFORE .text;\n",
        lines.join("\n")
    );
    Ok(fs::write(script, text)?)
}

/// The symbols that a job calls on a sample of the modules, the surest first.
fn usual(command: &Path, job: &[&str], modules: &[PathBuf]) -> anyhow::Result<Vec<String>> {
    let mut counts = BTreeMap::<String, usize>::new();
    for batch in modules.chunks(BATCH).step_by(modules.len().div_ceil(BATCH * RUNS)) {
        called(command, job, batch)?.into_iter().for_each(|symbol| *counts.entry(symbol).or_default() += 1);
    }
    ensure!(!counts.is_empty(), "`{}` never succeeded", job.join(" "));
    let mut usual = Vec::from_iter(counts);
    usual.sort_by_key(|&(_, count)| Reverse(count));
    Ok(usual.into_iter().map(|(symbol, _)| symbol).collect())
}

/// The symbols that a job on a folder of these modules calls; none if it fails.
fn called(command: &Path, job: &[&str], modules: &[PathBuf]) -> anyhow::Result<BTreeSet<String>> {
    let folder = tempfile::tempdir()?;
    for (index, module) in modules.iter().enumerate() {
        fs::copy(module, folder.path().join(format!("{index}.spv")))?;
    }
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--callgrind-out-file=calls", "--demangle=no", "--compress-strings=no"]);
    valgrind.args(["--show-below-main=yes", "--separate-recs=1"]).arg(command).args(job).args(["-j", "1", "."]);
    if !valgrind.current_dir(&folder).output().context("cannot run valgrind")?.status.success() {
        return Ok(BTreeSet::new());
    }
    let calls = fs::read_to_string(folder.path().join("calls"))?;
    let symbols = calls.lines().filter_map(|line| line.strip_prefix("fn="));
    Ok(symbols.filter(|symbol| !symbol.starts_with("0x")).map(String::from).collect())
}

struct Symbols {
    /// The object file of each function of the C library, which has no section for each.
    libc_members: BTreeMap<String, String>,
    /// How many functions of the command differ only in their hash.
    instances: BTreeMap<String, usize>,
}

impl Symbols {
    fn of(command: &Path) -> anyhow::Result<Symbols> {
        let libc = output(Command::new("cc").arg("-print-file-name=libc.a"))?;
        let members = output(Command::new("nm").args(["-A", "--defined-only", libc.trim()]))?;
        let row = |line: &str| Some((line.rsplit(' ').next()?.into(), line.rsplit(':').nth(1)?.into()));
        let mut instances = BTreeMap::new();
        for path in output(Command::new("nm").arg("-j").arg(command))?.lines().filter_map(without_hash) {
            *instances.entry(path.into()).or_default() += 1;
        }
        Ok(Symbols { libc_members: members.lines().filter_map(row).collect(), instances })
    }

    /// It leaves out what differs between hosts and compilers: the processor that a routine is for, and a hash unless
    /// that tells instances apart.
    fn pattern(&self, symbol: &str) -> String {
        match (self.libc_members.get(symbol).filter(|_| symbol != "main"), without_hash(symbol)) {
            (Some(member), _) => match member.split_once("-avx").or(member.split_once("-sse")) {
                Some((routine, _)) => format!("*libc.a:{routine}-*.o(.text .text.*)"),
                None => format!("*libc.a:{member}(.text .text.*)"),
            },
            (None, Some(path)) if self.instances.get(path) == Some(&1) => any_instance(path),
            (None, _) => format!("*(.text*.{symbol})"),
        }
    }
}

fn without_hash(symbol: &str) -> Option<&str> {
    symbol.rsplit_once("17h").map(|(path, _)| path)
}

fn any_instance(path: &str) -> String {
    format!("*(.text*.{path}17h*)")
}

fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    Ok(String::from_utf8(output.stdout)?)
}
