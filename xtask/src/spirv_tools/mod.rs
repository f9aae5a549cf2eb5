//! Builds the stand-in for the SPIRV-Tools package: the libraries, the command under the Khronos names, and the files
//! in `spirv-tools/tree`.

mod libraries;
mod platform;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use self::libraries::Builder;
use self::platform::Platform;
use crate::repository;

const COMMANDS: [&str; 6] = ["spv-opt", "spirv-as", "spirv-dis", "spirv-link", "spirv-opt", "spirv-val"];

#[derive(clap::Args)]
#[command(after_help = "It needs a C++17 compiler. CXX names another one than the usual.")]
pub(crate) struct Arguments {
    /// The Cargo profile
    #[arg(long, default_value = "release")]
    profile: String,
    /// Builds for another system, into target/TRIPLE/spirv-tools
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
}

pub(crate) fn run(Arguments { profile, target }: &Arguments) -> Result<()> {
    let host = output_of(tool("RUSTC", "rustc").args(["--print", "host-tuple"]))?;
    let triple = target.as_ref().unwrap_or(&host);
    let platform = Platform::of(triple)?;

    let mut build = tool("CARGO", "cargo");
    build.args(["build", "--profile", profile, "--package", "spv-opt-capi", "--package", "spv-opt-cli"]);
    execute(build.args(target.iter().flat_map(|triple| ["--target", triple])))?;
    let mut folder = target_folder()?;
    folder.extend(target);
    let built = folder.join(if profile == "dev" { "debug" } else { profile });

    // It is put together beside the old one, which a failure leaves whole.
    let staging = tempfile::tempdir_in(&folder)?;
    let package = staging.path().join("package");
    copy_tree(&repository().join("spirv-tools/tree"), &package, platform)?;
    copy_tree(&repository().join("capi/include"), &package.join("include"), platform)?;
    install_commands(&built, &package.join("bin"), platform)?;
    let mut compiler = cc::Build::new();
    compiler.cargo_metadata(false).host(&host).target(triple).cpp(true).std("c++17").opt_level(1).debug(false);
    Builder { platform, compiler, built: &built, package: &package, scratch: staging.path() }.build()?;

    let destination = folder.join("spirv-tools");
    if destination.exists() {
        fs::rename(&destination, staging.path().join("old"))?;
    }
    fs::rename(&package, &destination)?;
    println!("{}", destination.display());
    Ok(())
}

/// The command goes by the name that it is started under.
fn install_commands(built: &Path, folder: &Path, platform: Platform) -> Result<()> {
    fs::create_dir_all(folder)?;
    let [first, others @ ..] = COMMANDS.map(|name| format!("{name}{}", platform.command_suffix()));
    let installed = folder.join(&first);
    fs::copy(built.join(&first), &installed).with_context(|| format!("copying {first} from {}", built.display()))?;
    others.iter().try_for_each(|other| Ok(fs::hard_link(&installed, folder.join(other))?))
}

/// Copies text files, and fills in what they leave to the platform.
fn copy_tree(from: &Path, to: &Path, platform: Platform) -> Result<()> {
    let blanks = [
        ("@COMMAND_SUFFIX@", platform.command_suffix().into()),
        ("@SYSTEM_LIBRARIES@", platform.system_libraries().join(" ")),
        ("@SYSTEM_FLAGS@", platform.system_flags().join(" ")),
    ];
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
            continue;
        }
        let text = fs::read_to_string(entry.path()).with_context(|| format!("reading {}", entry.path().display()))?;
        fs::write(copy, blanks.iter().fold(text, |text, (blank, value)| text.replace(blank, value)))?;
    }
    Ok(())
}

fn target_folder() -> Result<PathBuf> {
    let answer = output_of(tool("CARGO", "cargo").args(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&answer)?;
    Ok(metadata["target_directory"].as_str().context("Cargo names no target folder")?.into())
}

fn tool(variable: &str, default: &str) -> Command {
    let mut command = Command::new(std::env::var_os(variable).unwrap_or_else(|| OsString::from(default)));
    command.current_dir(repository());
    command
}

fn execute(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("starting {program}"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}

fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("starting {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
