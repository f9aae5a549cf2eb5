//! Takes optimized shaders through SPIRV-Cross and naga, and has the interpreter compare what comes back with the input.
//!
//! A translator exits with 0 on shapes that it gets wrong, so only running its output shows them.

mod tools;

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use spv_opt::ir::Module;
use spv_opt::{Optimizer, Target, Verdict, VerifyOptions};
use spv_opt_testkit::glsl::shader;
use tempfile::TempDir;
use tools::{Route, binary_of, compile};

/// The last two are like the lists of single passes that build scripts have.
const JOBS: [(&str, &str); 4] = [
    ("O", "-O"),
    ("Os", "-Os"),
    ("ssa", "--passes=ssa"),
    ("passes", "--passes=inline,split-aggregates,ssa,simplify,dead-code,tidy-flow,dead-globals"),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many generated shaders to try, besides those in tests/translators
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The translations to try
    #[arg(long, value_delimiter = ',', default_value = "glsl,hlsl,naga,wgsl")]
    routes: Vec<Route>,
    /// Print the shader of the first seed, and run nothing
    #[arg(long)]
    print: bool,
}

/// What a translator has made of the shader `source`, or of an optimized form of it.
struct Translation<'s> {
    source: &'s Path,
    route: Route,
    path: PathBuf,
}

pub(crate) fn run(Arguments { seed, count, routes, print }: Arguments) -> anyhow::Result<()> {
    if print {
        print!("{}", shader(seed));
        return Ok(());
    }
    let scratch = TempDir::new()?;
    let sources = prepare_sources(scratch.path(), seed..seed.saturating_add(count))?;

    let mut controls = Vec::new();
    for source in &sources {
        let module = read(&binary_of(source))?;
        // glslang makes invalid specialization constants of some expressions.
        if spv_opt::validate(&module.to_words(), Target::Vulkan1_2).is_err() {
            continue;
        }
        optimize(source, &module)?;
        for &route in &routes {
            controls.push(Translation::new(source, route, &binary_of(source))?);
        }
    }
    compile(scratch.path(), Target::Vulkan1_2, controls.iter().map(|it| &it.path))?;
    let (fit, unfit): (Vec<_>, Vec<_>) = controls.iter().partition(|control| control.check().is_ok());
    println!("{} of {} routes are left out, since they fail without optimization", unfit.len(), controls.len());
    ensure!(!fit.is_empty(), "no route works; the files are in {}", scratch.keep().display());

    let mut translations = Vec::new();
    for &Translation { source, route, .. } in fit {
        for (job, _) in JOBS {
            translations.push(Translation::new(source, route, &optimized(source, job))?);
        }
    }
    compile(scratch.path(), Target::Vulkan1_2, translations.iter().map(|it| &it.path))?;

    let mut failed = 0;
    for translation in &translations {
        if let Err(error) = translation.check() {
            println!("{}: {error:#}", translation.path.file_name().unwrap_or_default().display());
            failed += 1;
        }
    }
    println!("{} of {} translations behave as their input", translations.len() - failed, translations.len());
    ensure!(failed == 0, "the files and the tools' messages are in {}", scratch.keep().display());
    Ok(())
}

/// Writes and compiles the shaders. Half of the seeds get SPIR-V 1.0, which has no `OpSelect` or `OpCopyLogical` of aggregates.
fn prepare_sources(folder: &Path, seeds: Range<u64>) -> anyhow::Result<Vec<PathBuf>> {
    let write = |name: &OsStr, text: String| fs::write(folder.join(name), text).map(|()| folder.join(name));
    let (mut older, mut newer) = (Vec::new(), Vec::new());
    for case in fs::read_dir(crate::repository().join("tests/translators"))? {
        let case = case?;
        newer.push(write(&case.file_name(), fs::read_to_string(case.path())?)?);
    }
    for seed in seeds {
        let sources = if seed % 2 == 0 { &mut older } else { &mut newer };
        sources.push(write(format!("seed-{seed}.comp").as_ref(), shader(seed))?);
    }
    compile(folder, Target::Vulkan1_0, older.iter())?;
    compile(folder, Target::Vulkan1_2, newer.iter())?;
    Ok([older, newer].concat())
}

fn optimized(source: &Path, job: &str) -> PathBuf {
    source.with_file_name(format!("{}-{job}.spv", source.file_stem().unwrap_or_default().display()))
}

fn optimize(source: &Path, module: &Module) -> anyhow::Result<()> {
    for (job, flag) in JOBS {
        let path = optimized(source, job);
        let output = Optimizer::new().flags([flag])?.run(module).with_context(|| path.display().to_string())?;
        fs::write(path, output.bytes())?;
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<Module> {
    let bytes = fs::read(path).with_context(|| format!("a tool has not written {}", path.display()))?;
    Ok(Optimizer::new().read(&bytes)?)
}

impl<'s> Translation<'s> {
    fn new(source: &'s Path, route: Route, module: &Path) -> anyhow::Result<Self> {
        Ok(Translation { source, route, path: route.translate(module, source.extension().unwrap_or_default())? })
    }

    fn check(&self) -> anyhow::Result<()> {
        let translated = read(&binary_of(&self.path))?;
        match spv_opt_interp::compare(&read(&binary_of(self.source))?, &translated, &VerifyOptions::default()) {
            Verdict::Same(_) => Ok(()),
            Verdict::Different(it) => bail!("{} was {}, and is {}", it.subject, it.before, it.after),
            Verdict::NotVerified(reason) => bail!("not verified: {reason}"),
        }
    }
}
