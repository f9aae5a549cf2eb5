//! The ways out of SPIR-V and back, through other programs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use spv_opt::Target;

/// So many files go to one run of the compiler, most of whose time is its start.
const FILES_AT_ONCE: usize = 500;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Route {
    /// SPIRV-Cross writes GLSL
    Glsl,
    /// SPIRV-Cross writes HLSL
    Hlsl,
    /// naga writes SPIR-V
    Naga,
    /// naga writes WGSL, and reads it again
    Wgsl,
}

impl Route {
    /// Starts a module on its way. Returns the file that [`compile`] takes further.
    pub(super) fn translate(self, module: &Path, stage: &OsStr) -> anyhow::Result<PathBuf> {
        let stem = module.file_stem().unwrap_or_default().display();
        let file = |route: &str, extension: &OsStr| {
            module.with_file_name(format!("{stem}-{route}")).with_added_extension(extension)
        };
        let cross = |flags: &[&str], to: PathBuf| {
            attempt(Command::new("spirv-cross").args(flags).arg(module).arg("--output").arg(&to), &to).map(|()| to)
        };
        let naga = |from: &Path, to: PathBuf| {
            attempt(Command::new("naga").arg("--keep-coordinate-space").arg(from).arg(&to), &to).map(|()| to)
        };
        match self {
            Route::Glsl => cross(&["-V"], file("glsl", stage)),
            Route::Hlsl => {
                let path = cross(&["--hlsl", "--shader-model", "60"], file("hlsl", "hlsl".as_ref()))?;
                if path.exists() {
                    fs::write(&path, with_stores_by_call(&fs::read_to_string(&path)?))?;
                }
                Ok(path)
            }
            Route::Naga => naga(module, file("naga", "spv".as_ref())),
            Route::Wgsl => naga(&naga(module, file("wgsl", "wgsl".as_ref()))?, file("wgsl", "spv".as_ref())),
        }
    }
}

/// glslang computes the value of a `Store4` again for each word, after it has stored the one before.
fn with_stores_by_call(hlsl: &str) -> String {
    (2..=4).fold(hlsl.into(), |text: String, words| {
        let helper = format!("void store{words}(RWByteAddressBuffer to, uint at, uint{words} it)");
        let calls = text.replace(&format!("data.Store{words}("), &format!("store{words}(data, "));
        format!("{helper} {{ to.Store{words}(at, it); }}\n{calls}")
    })
}

/// What a tool refuses has no output, and fails later for that. The tool's reason is kept beside `subject`.
fn attempt(command: &mut Command, subject: &Path) -> anyhow::Result<()> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if !output.status.success() {
        fs::write(subject.with_extension("log"), output.stderr)?;
    }
    Ok(())
}

/// Gives each of the files that is text its [`binary_of`], which is in `folder`.
pub(super) fn compile<'p>(
    folder: &Path,
    target: Target,
    files: impl Iterator<Item = &'p PathBuf>,
) -> anyhow::Result<()> {
    let texts = files.filter(|path| !has_extension(path, &["spv"]) && path.exists());
    let (hlsl, glsl): (Vec<_>, Vec<_>) = texts.partition(|path| has_extension(path, &["hlsl"]));
    for (files, flags) in [(glsl, &[][..]), (hlsl, &["-fshader-stage=compute"])] {
        for files in files.chunks(FILES_AT_ONCE) {
            let mut glslc = Command::new("glslc");
            glslc.args(["-c", "-w", &format!("--target-env={target}")]).args(flags).args(files).current_dir(folder);
            attempt(&mut glslc, &files[0].with_added_extension("batch"))?;
        }
    }
    Ok(())
}

/// glslc keeps the extension only of the older stages.
pub(super) fn binary_of(path: &Path) -> PathBuf {
    let is_older = has_extension(path, &["vert", "tesc", "tese", "geom", "frag", "comp"]);
    if is_older { path.with_added_extension("spv") } else { path.with_extension("spv") }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|it| *it == extension))
}
