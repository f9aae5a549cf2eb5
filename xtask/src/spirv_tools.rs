//! Builds the stand-in for the SPIRV-Tools package: the C library, the C++ in `spirv-tools/src` around it, the command
//! under the Khronos names, and the files in `spirv-tools/tree`.

use std::env::consts::DLL_SUFFIX;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::ArchiveFile;
use walkdir::WalkDir;

use crate::repository;

const COMMANDS: [&str; 6] = ["spv-opt", "spirv-as", "spirv-dis", "spirv-link", "spirv-opt", "spirv-val"];

/// The library that holds the C library. Every other one depends on it.
const CORE: &str = "SPIRV-Tools";

/// Each library with its C++ sources.
const LIBRARIES: [(&str, &[&str]); 3] =
    [(CORE, &["libspirv"]), ("SPIRV-Tools-opt", &["optimizer", "passes"]), ("SPIRV-Tools-link", &["linker"])];

#[derive(clap::Args)]
#[command(after_help = "It needs a C++17 compiler for ELF. CXX names another one than c++.")]
pub(crate) struct Arguments {
    /// The Cargo profile
    #[arg(long, default_value = "release")]
    profile: String,
}

pub(crate) fn run(Arguments { profile }: &Arguments) -> Result<()> {
    ensure!(DLL_SUFFIX == ".so", "the package can be built only where libraries are ELF, as on Linux");
    let packages = ["--package", "spv-opt-capi", "--package", "spv-opt-cli"];
    execute(tool("CARGO", "cargo").args(["build", "--profile", profile]).args(packages).current_dir(repository()))?;
    let target = target_folder()?;
    let built = target.join(if profile == "dev" { "debug" } else { profile });

    // It is put together beside the old one, which a failure leaves whole.
    let staging = tempfile::tempdir_in(&target)?;
    let package = staging.path().join("package");
    copy_tree(&repository().join("spirv-tools/tree"), &package)?;
    copy_tree(&repository().join("capi/include"), &package.join("include"))?;
    install_commands(&built.join("spv-opt"), &package.join("bin"))?;
    let builder = Builder { package: &package, scratch: staging.path(), rust: built.join("libspv_opt_c.a") };
    for (name, sources) in LIBRARIES {
        builder.library(name, sources)?;
    }
    // Programs that were linked with this name get the one library, so that there is one copy of it in a process.
    #[cfg(unix)]
    std::os::unix::fs::symlink(format!("lib{CORE}.so"), package.join(format!("lib/lib{CORE}-shared.so")))?;

    let destination = target.join("spirv-tools");
    if destination.exists() {
        fs::rename(&destination, staging.path().join("old"))?;
    }
    fs::rename(&package, &destination)?;
    println!("{}", destination.display());
    Ok(())
}

struct Builder<'a> {
    package: &'a Path,
    scratch: &'a Path,
    /// The static C library.
    rust: PathBuf,
}

impl Builder<'_> {
    fn library(&self, name: &str, sources: &[&str]) -> Result<()> {
        let folder = self.package.join("lib");
        let compile = |visibility| sources.iter().map(|it| self.compile(it, visibility)).collect::<Result<Vec<_>>>();

        // A program with the static library must not offer our classes to a library that expects those of Khronos.
        let base = (name == CORE).then_some(&*self.rust);
        write_archive(&folder.join(format!("lib{name}.a")), base, &compile("hidden")?)?;

        let file = format!("lib{name}.so");
        let exports = repository().join("spirv-tools/src/exports.map");
        let mut link = tool("CXX", "c++");
        link.args(["-shared", "-Wl,--no-undefined,--gc-sections,-rpath,$ORIGIN", &format!("-Wl,-soname,{file}")]);
        link.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(exports).args(compile("default")?);
        if name == CORE {
            link.arg("-Wl,--whole-archive").arg(&self.rust).arg("-Wl,--no-whole-archive");
            link.args(["-lpthread", "-ldl", "-lm"]);
        } else {
            link.arg(folder.join(format!("lib{CORE}.so")));
        }
        execute(link.arg("-o").arg(folder.join(file)))
    }

    fn compile(&self, source: &str, visibility: &str) -> Result<PathBuf> {
        let object = self.scratch.join(format!("{source}-{visibility}.o"));
        let mut compile = tool("CXX", "c++");
        compile.args(["-std=c++17", "-O1", "-fPIC", &format!("-fvisibility={visibility}")]);
        compile.arg("-I").arg(self.package.join("include"));
        compile.arg("-c").arg(repository().join(format!("spirv-tools/src/{source}.cpp")));
        execute(compile.arg("-o").arg(&object))?;
        Ok(object)
    }
}

/// The members of `base` and the objects. `ar` may hand Rust's objects to an older LLVM, which cannot index them.
fn write_archive(path: &Path, base: Option<&Path>, objects: &[PathBuf]) -> Result<()> {
    let base = base.map(fs::read).transpose()?;
    let mut members = Vec::new();
    if let Some(base) = base.as_deref() {
        for member in ArchiveFile::parse(base)?.members() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            members.push(NewArchiveMember::new(member.data(base)?, &DEFAULT_OBJECT_READER, name));
        }
    }
    for object in objects {
        let name = object.file_name().unwrap_or_default().display().to_string();
        members.push(NewArchiveMember::new(fs::read(object)?, &DEFAULT_OBJECT_READER, name));
    }
    Ok(write_archive_to_stream(&mut fs::File::create(path)?, &members, ArchiveKind::Gnu, false, None)?)
}

/// The command goes by the name that it is started under.
fn install_commands(command: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let [first, others @ ..] = COMMANDS.map(|name| folder.join(name));
    fs::copy(command, &first).with_context(|| format!("copying {}", command.display()))?;
    others.iter().try_for_each(|other| Ok(fs::hard_link(&first, other)?))
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(copy)?,
            false => _ = fs::copy(entry.path(), copy)?,
        }
    }
    Ok(())
}

fn target_folder() -> Result<PathBuf> {
    let mut ask = tool("CARGO", "cargo");
    let answer = ask.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository()).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&answer.stdout)?;
    Ok(metadata["target_directory"].as_str().context("Cargo names no target folder")?.into())
}

fn tool(variable: &str, default: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| OsString::from(default)))
}

fn execute(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("starting {program}"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}
