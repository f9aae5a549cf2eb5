//! Takes optimized shaders through SPIRV-Cross and naga, and has the interpreter compare what comes back with the input.
//!
//! A translator exits with 0 on shapes that it gets wrong, so only running its output shows them.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, bail, ensure};
use spv_opt::ir::Module;
use spv_opt::{Optimizer, Verdict, VerifyOptions};
use spv_opt_testkit::glsl::shader;
use tempfile::TempDir;

/// The last two are like the lists of single passes that build scripts have.
const JOBS: [(&str, &str); 4] = [
    ("O", "-O"),
    ("Os", "-Os"),
    ("ssa", "--passes=ssa"),
    ("passes", "--passes=inline,split-aggregates,ssa,simplify,dead-code,tidy-flow,dead-globals"),
];
/// So many files go to one run of the compiler, most of whose time is its start.
const FILES_AT_ONCE: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many generated shaders to try, besides those in tests/translators
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Print the shader of the first seed, and run nothing
    #[arg(long)]
    print: bool,
}

/// What a translator has made of the optimized form of `original`.
struct Translation {
    original: PathBuf,
    /// GLSL from SPIRV-Cross, and SPIR-V from naga.
    path: PathBuf,
}

pub(crate) fn run(Arguments { seed, count, print }: Arguments) -> anyhow::Result<()> {
    if print {
        print!("{}", shader(seed));
        return Ok(());
    }
    let scratch = TempDir::new()?;
    let sources = write_sources(scratch.path(), seed..seed.saturating_add(count))?;
    compile(scratch.path(), sources.iter())?;

    let mut translations = Vec::new();
    for source in &sources {
        translations.extend(translate(source)?);
    }
    let texts = translations.iter().map(|it| &it.path).filter(|path| !is_binary(path) && path.exists());
    compile(scratch.path(), texts)?;

    let mut failed = 0;
    for translation in &translations {
        if let Err(error) = translation.check() {
            println!("{}: {error:#}", translation.path.file_name().unwrap_or_default().display());
            failed += 1;
        }
    }
    println!("{} of {} translations behave as their input", translations.len() - failed, translations.len());
    ensure!(failed == 0, "the files are in {}", scratch.keep().display());
    Ok(())
}

fn write_sources(folder: &Path, seeds: Range<u64>) -> anyhow::Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    let mut write = |name: &OsStr, text: String| {
        sources.push(folder.join(name));
        fs::write(folder.join(name), text)
    };
    for case in fs::read_dir(crate::repository().join("tests/translators"))? {
        let case = case?;
        write(&case.file_name(), fs::read_to_string(case.path())?)?;
    }
    for seed in seeds {
        write(format!("seed-{seed}.comp").as_ref(), shader(seed))?;
    }
    Ok(sources)
}

fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv")
}

/// glslc keeps the extension only of the older stages.
fn binary_of(path: &Path) -> PathBuf {
    let is_older =
        |extension: &OsStr| ["vert", "tesc", "tese", "geom", "frag", "comp"].iter().any(|it| *it == extension);
    if path.extension().is_some_and(is_older) { path.with_added_extension("spv") } else { path.with_extension("spv") }
}

fn output_of(command: &mut Command) -> anyhow::Result<Output> {
    command.output().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// What a tool refuses has no output, and fails later for that.
fn attempt(command: &mut Command) -> anyhow::Result<()> {
    let output = output_of(command)?;
    if !output.status.success() {
        print!("{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(())
}

fn compile<'p>(folder: &Path, files: impl Iterator<Item = &'p PathBuf>) -> anyhow::Result<()> {
    files.collect::<Vec<_>>().chunks(FILES_AT_ONCE).try_for_each(|files| {
        attempt(Command::new("glslc").args(["-c", "-w", "--target-env=vulkan1.2"]).args(files).current_dir(folder))
    })
}

fn translate(source: &Path) -> anyhow::Result<Vec<Translation>> {
    let original = binary_of(source);
    let module = read(&original)?;
    let suits_naga = output_of(Command::new("naga").arg(&original))?.status.success();
    let [stem, stage] = [source.file_stem(), source.extension()].map(|part| part.unwrap_or_default().display());
    let mut translations = Vec::new();
    for (name, flag) in JOBS {
        let file = |suffix: &str| source.with_file_name(format!("{stem}-{name}{suffix}"));
        let optimized = file(".spv");
        fs::write(&optimized, Optimizer::new().flags([flag])?.run(&module)?.bytes())?;

        let path = file(&format!("-cross.{stage}"));
        attempt(Command::new("spirv-cross").arg("-V").arg(&optimized).arg("--output").arg(&path))?;
        translations.push(Translation { original: original.clone(), path });
        if suits_naga {
            let path = file("-naga.spv");
            attempt(Command::new("naga").arg("--keep-coordinate-space").arg(&optimized).arg(&path))?;
            translations.push(Translation { original: original.clone(), path });
        }
    }
    Ok(translations)
}

fn read(path: &Path) -> anyhow::Result<Module> {
    let bytes = fs::read(path).with_context(|| format!("a tool has not written {}", path.display()))?;
    Ok(Optimizer::new().read(&bytes)?)
}

impl Translation {
    fn check(&self) -> anyhow::Result<()> {
        let translated = read(&binary_of(&self.path))?;
        match spv_opt_interp::compare(&read(&self.original)?, &translated, &VerifyOptions::default()) {
            Verdict::Same(_) => Ok(()),
            Verdict::Different(it) => bail!("{} was {}, and is {}", it.subject, it.before, it.after),
            Verdict::NotVerified(reason) => bail!("not verified: {reason}"),
        }
    }
}
