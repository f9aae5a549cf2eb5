//! What differs between the systems that the package is built for.

use anyhow::{Result, bail};
use ar_archive_writer::ArchiveKind;

/// A format of libraries, with the names and tools that go with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Platform {
    Elf,
    MachO,
    Msvc,
    MinGw,
}

impl Platform {
    /// Of a target of `rustc`.
    pub(super) fn of(target: &str) -> Result<Platform> {
        Ok(match target {
            _ if target.contains("-linux-") => Platform::Elf,
            _ if target.ends_with("-apple-darwin") => Platform::MachO,
            _ if target.ends_with("-windows-msvc") => Platform::Msvc,
            _ if target.contains("-windows-gnu") => Platform::MinGw,
            _ => bail!("the package is for Linux, macOS and Windows, and {target} is none of them"),
        })
    }

    pub(super) fn is_windows(self) -> bool {
        matches!(self, Platform::Msvc | Platform::MinGw)
    }

    pub(super) fn command_suffix(self) -> &'static str {
        if self.is_windows() { ".exe" } else { "" }
    }

    pub(super) fn static_library(self, name: &str) -> String {
        match self {
            Platform::Msvc => format!("{name}.lib"),
            _ => format!("lib{name}.a"),
        }
    }

    pub(super) fn shared_library(self, name: &str) -> String {
        match self {
            Platform::Elf => format!("lib{name}.so"),
            Platform::MachO => format!("lib{name}.dylib"),
            Platform::Msvc => format!("{name}.dll"),
            Platform::MinGw => format!("lib{name}.dll"),
        }
    }

    /// What a program links in order to load a DLL.
    pub(super) fn import_library(self, name: &str) -> String {
        match self {
            Platform::MinGw => format!("lib{name}.dll.a"),
            _ => self.static_library(name),
        }
    }

    pub(super) fn archive_kind(self) -> ArchiveKind {
        match self {
            Platform::Elf | Platform::MinGw => ArchiveKind::Gnu,
            Platform::MachO => ArchiveKind::Darwin,
            Platform::Msvc => ArchiveKind::Coff,
        }
    }

    /// Those that Rust's standard library needs.
    pub(super) fn system_libraries(self) -> &'static [&'static str] {
        match self {
            Platform::Elf => &["pthread", "dl", "m"],
            Platform::MachO => &["m"],
            Platform::Msvc | Platform::MinGw => &["kernel32", "ntdll", "userenv", "ws2_32", "dbghelp"],
        }
    }

    /// The same as flags of a linker.
    pub(super) fn system_flags(self) -> Vec<String> {
        self.system_libraries().iter().map(|name| format!("-l{name}")).collect()
    }
}
