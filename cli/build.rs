//! Links the release command statically on Linux, where the C library allows it.
//!
//! Builds run the command once for each shader, and loading shared libraries takes as long as optimizing a typical one.
//! `-C target-feature=+crt-static` would do this, but it cannot be set for one package, and procedural macros do not
//! build with it. Set `SPV_OPT_DYNAMIC` to link as usual.
//!
//! `startup.ld` puts the code of a usual run side by side, so that less of the program has to be mapped in.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

/// What rustc asks the linker for as shared libraries.
const LIBRARIES: [&str; 7] = ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"];

/// Despite its name, this has LLD 22 write its output in one piece. While such a file stays in Linux's page cache it
/// starts as soon as a copy would, and sooner than one filled through a mapping. Other linkers may not know the option.
const IN_ONE_WRITE: &str = "-Wl,--mmap-output-file";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=startup.ld");
    println!("cargo::rerun-if-env-changed=SPV_OPT_DYNAMIC");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_wanted = variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && variable("PROFILE") == "release"
        // Flags may bring a sanitizer or a linker that the trial below knows nothing of.
        && variable("CARGO_ENCODED_RUSTFLAGS").is_empty()
        && ["SPV_OPT_DYNAMIC", "RUSTC_LINKER"].iter().all(|name| env::var_os(name).is_none());
    let folder = PathBuf::from(variable("OUT_DIR"));
    let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join("startup.ld");
    if !is_wanted || write_stand_ins(&folder).is_err() {
        return;
    }
    let (search, script) = (format!("-L{}", folder.display()), format!("-T{}", order.display()));
    let all = [&search, &script, "-static", "-no-pie", IN_ONE_WRITE];
    let mut choices = [&all[..], &all[..all.len() - 1]].into_iter();
    let arguments = choices.find(|arguments| links_and_unwinds(&folder, arguments).unwrap_or(false));
    arguments.into_iter().flatten().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
}

/// Linker scripts that take the place of the shared libraries, and name the archives.
fn write_stand_ins(folder: &Path) -> io::Result<()> {
    let archives = "GROUP(-l:libm.a -l:libpthread.a -l:libdl.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)";
    LIBRARIES.iter().try_for_each(|name| fs::write(folder.join(format!("lib{name}.so")), archives))
}

/// Tries a small program, since not every system has the archives.
fn links_and_unwinds(folder: &Path, arguments: &[&str]) -> io::Result<bool> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(&source, "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }")?;
    let succeeds = |command: &mut Command| command.stderr(Stdio::null()).status().map(|status| status.success());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.arg(source).arg("-o").arg(&program).args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Ok(succeeds(&mut rustc)? && succeeds(&mut Command::new(program))?)
}
