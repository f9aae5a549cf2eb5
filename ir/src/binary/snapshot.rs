//! A module put aside, in case a job has to start again.

use std::sync::Arc;

use crate::module::AssemblyInfo;
use crate::{Module, ReadError, WriteError};

/// A module as words, which take a fraction of the time and memory of a copy.
pub struct Snapshot {
    words: Arc<[u32]>,
    assembly: Option<Arc<AssemblyInfo>>,
}

impl Snapshot {
    /// Puts a module aside.
    pub fn of(module: &Module) -> Result<Snapshot, WriteError> {
        // Names and lines go by handle, and reading gives the same handles only to what has not been edited.
        let assembly = module.assembly.clone().filter(|_| module.is_as_read());
        let words = module.binary.clone().map_or_else(|| module.try_to_words().map(Arc::from), Ok)?;
        Ok(Snapshot { words, assembly })
    }

    /// The length of the binary.
    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// The module again. This fails only if an edit had left it malformed.
    pub fn restore(&self) -> Result<Module, ReadError> {
        Ok(Module { assembly: self.assembly.clone(), ..Module::from_words_to_edit(&self.words)? })
    }
}
