//! The package's libraries: the C library, and the C++ in `spirv-tools/src` around it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ar_archive_writer::{
    COFFShortExport, DEFAULT_OBJECT_READER, MachineTypes, NewArchiveMember, write_archive_to_stream,
    write_import_library,
};
use object::read::archive::ArchiveFile;
use object::{Architecture, Object};

use super::execute;
use super::platform::Platform;
use crate::repository;

/// What Cargo calls the C library.
const RUST: &str = "spv_opt_c";
/// The library that holds the C library. Every other one depends on it.
const CORE: &str = "SPIRV-Tools";
/// The name under which Khronos offers its core as a shared library, even in a static build.
const SHARED_CORE: &str = "SPIRV-Tools-shared";

/// Each library with its C++ sources.
const LIBRARIES: [(&str, &[&str]); 3] =
    [(CORE, &["libspirv"]), ("SPIRV-Tools-opt", &["optimizer", "passes"]), ("SPIRV-Tools-link", &["linker"])];

pub(super) struct Builder<'a> {
    pub platform: Platform,
    pub compiler: cc::Build,
    /// Where Cargo has left the C library.
    pub built: &'a Path,
    pub package: &'a Path,
    pub scratch: &'a Path,
}

impl Builder<'_> {
    pub(super) fn build(&self) -> Result<()> {
        LIBRARIES.iter().try_for_each(|(name, sources)| self.archive(name, sources))?;
        if self.platform.is_windows() {
            return self.install_dll();
        }
        LIBRARIES.iter().try_for_each(|(name, sources)| self.link_shared(name, sources))?;
        // Programs that were linked with this name get the one library, so that there is one copy of it in a process.
        #[cfg(unix)]
        std::os::unix::fs::symlink(
            self.platform.shared_library(CORE),
            self.in_lib(self.platform.shared_library(SHARED_CORE)),
        )?;
        Ok(())
    }

    fn in_lib(&self, file: String) -> PathBuf {
        self.package.join("lib").join(file)
    }

    fn rust_archive(&self) -> PathBuf {
        self.built.join(self.platform.static_library(RUST))
    }

    fn compile(&self, sources: &[&str], visibility: &str) -> Result<Vec<PathBuf>> {
        let mut compiler = self.compiler.clone();
        match self.platform {
            Platform::Elf | Platform::MachO => _ = compiler.flag(format!("-fvisibility={visibility}")),
            Platform::Msvc => _ = compiler.flag("/EHsc"),
            Platform::MinGw => {}
        }
        compiler.files(sources.iter().map(|source| repository().join(format!("spirv-tools/src/{source}.cpp"))));
        compiler.include(self.package.join("include")).out_dir(self.scratch.join(visibility));
        Ok(compiler.try_compile_intermediates()?)
    }

    /// `ar` may hand Rust's objects to an older LLVM, which cannot index them, so the archive is written here.
    fn archive(&self, name: &str, sources: &[&str]) -> Result<()> {
        let rust = (name == CORE).then(|| fs::read(self.rust_archive())).transpose()?;
        let mut members = Vec::new();
        if let Some(rust) = rust.as_deref() {
            for member in ArchiveFile::parse(rust)?.members() {
                let member = member?;
                let name = String::from_utf8_lossy(member.name()).into_owned();
                members.push(NewArchiveMember::new(member.data(rust)?, &DEFAULT_OBJECT_READER, name));
            }
        }
        // A program with the static library must not offer our classes to a library that expects those of Khronos.
        for object in self.compile(sources, "hidden")? {
            let name = object.file_name().unwrap_or_default().display().to_string();
            members.push(NewArchiveMember::new(fs::read(object)?, &DEFAULT_OBJECT_READER, name));
        }
        let mut archive = File::create(self.in_lib(self.platform.static_library(name)))?;
        Ok(write_archive_to_stream(&mut archive, &members, self.platform.archive_kind(), false, None)?)
    }

    fn link_shared(&self, name: &str, sources: &[&str]) -> Result<()> {
        let file = self.platform.shared_library(name);
        let source = |file: &str| repository().join("spirv-tools/src").join(file);
        let mut link = self.compiler.try_get_compiler()?.to_command();
        link.args(self.compile(sources, "default")?);
        if self.platform == Platform::MachO {
            link.args(["-dynamiclib", "-Wl,-dead_strip,-rpath,@loader_path"]);
            link.arg(format!("-Wl,-install_name,@rpath/{file}"));
            link.args(["-Xlinker", "-exported_symbols_list", "-Xlinker"]).arg(source("exports.list"));
        } else {
            link.args(["-shared", "-Wl,--no-undefined,--gc-sections,-rpath,$ORIGIN", &format!("-Wl,-soname,{file}")]);
            link.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(source("exports.map"));
        }
        match (name, self.platform) {
            (CORE, Platform::MachO) => link.args(["-Xlinker", "-force_load", "-Xlinker"]).arg(self.rust_archive()),
            (CORE, _) => link.arg("-Wl,--whole-archive").arg(self.rust_archive()).arg("-Wl,--no-whole-archive"),
            _ => link.arg(self.in_lib(self.platform.shared_library(CORE))),
        };
        execute(link.args(self.platform.system_flags()).arg("-o").arg(self.in_lib(file)))
    }

    /// C++ classes do not cross a DLL safely, so Windows gets only the C library as one, with an import library for its
    /// new name.
    fn install_dll(&self) -> Result<()> {
        let file = self.platform.shared_library(SHARED_CORE);
        let bytes = fs::read(self.built.join(format!("{RUST}.dll")))?;
        fs::write(self.package.join("bin").join(&file), &bytes)?;

        let dll = object::File::parse(&*bytes)?;
        let machine = match dll.architecture() {
            Architecture::X86_64 => MachineTypes::AMD64,
            Architecture::Aarch64 => MachineTypes::ARM64,
            other => bail!("on Windows the package is for x86-64 and Arm64, not for {other:?}"),
        };
        let exports: Vec<_> = dll.exports()?.iter().map(|export| function_named(export.name())).collect();
        let mut library = File::create(self.in_lib(self.platform.import_library(SHARED_CORE)))?;
        let is_mingw = self.platform == Platform::MinGw;
        Ok(write_import_library(&mut library, &file, &exports, machine, is_mingw, false, &[])?)
    }
}

fn function_named(name: &[u8]) -> COFFShortExport {
    COFFShortExport {
        name: String::from_utf8_lossy(name).into_owned(),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: 0,
        noname: false,
        data: false,
        private: false,
        constant: false,
    }
}
