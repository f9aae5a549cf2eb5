//! A file or a standard stream, and reading it.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use spv_opt::ir::{MAX_INPUT_BYTES, escape_controls};

use crate::depfile;

/// A file, or for `-` a standard stream.
pub(crate) struct PathOrStdio(pub PathBuf);

impl PathOrStdio {
    pub(crate) fn is_standard(&self) -> bool {
        self.0.as_os_str() == "-"
    }

    /// The name for messages.
    pub(crate) fn name(&self) -> String {
        if self.is_standard() { "<standard input>".into() } else { escape_controls(&self.0.to_string_lossy()).into() }
    }

    /// The path without links, if the file exists.
    pub(crate) fn real_path(&self) -> Option<PathBuf> {
        self.0.canonicalize().ok()
    }

    pub(crate) fn is_same_file(&self, other: &PathOrStdio) -> bool {
        self.real_path().is_some_and(|path| Some(path) == other.real_path())
    }

    /// Reads one byte more than a module may have at most, so that an endless stream is refused.
    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let limit = MAX_INPUT_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        if self.is_standard() {
            io::stdin().take(limit).read_to_end(&mut bytes)?;
            return Ok(bytes);
        }
        let file = File::open(&self.0)?;
        depfile::note_read(&self.0);
        let metadata = file.metadata()?;
        // A folder is read only if the search in it came to nothing.
        if metadata.is_dir() {
            return Err(io::Error::other("this folder holds no .spv file"));
        }
        bytes.reserve_exact(metadata.len().min(limit) as usize);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
