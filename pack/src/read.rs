//! Taking modules out of a pack.

use std::fmt;
use std::sync::OnceLock;

use crate::ReadError;
use crate::coder::Decoder;
use crate::directory::{Directory, checksum};
use crate::model::{Model, Source};
use crate::walk::Walk;

/// An open pack. Any number of threads may read from it at once.
pub struct Pack<'a> {
    directory: Directory,
    streams: Vec<&'a [u8]>,
    /// Decoded by the first read.
    trunk: OnceLock<Result<Trunk, ReadError>>,
}

/// The modules that all others build on, and what they teach.
struct Trunk {
    modules: Vec<Vec<u32>>,
    model: Model,
}

/// A module in a pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// A relative path with `/` between its parts. It cannot lead out of a folder.
    pub name: &'a str,
    /// The size of the module.
    pub bytes: usize,
    /// What it takes in the pack, apart from the directory.
    pub packed_bytes: usize,
}

impl<'a> Pack<'a> {
    /// Reads and checks the directory. A module is checked when it is read.
    pub fn open(bytes: &'a [u8]) -> Result<Pack<'a>, ReadError> {
        let (directory, mut rest) = Directory::read(bytes)?;
        let streams = directory.modules.iter().map(|module| rest.split_off(..module.stream_bytes));
        let streams = streams.collect::<Option<_>>().ok_or(ReadError::CutShort)?;
        Ok(Pack { directory, streams, trunk: OnceLock::new() })
    }

    /// The modules, in the order of the bytes of their names.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        (0..self.streams.len()).map(|index| self.entry_at(index))
    }

    /// The module with this name.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>, ReadError> {
        self.index_of(name).map(|index| self.entry_at(index))
    }

    /// The words of the module with this name, as a driver takes them.
    pub fn read(&self, name: &str) -> Result<Vec<u32>, ReadError> {
        let index = self.index_of(name)?;
        let trunk = self.trunk()?;
        if let Some(position) = self.directory.trunk.iter().position(|&module| module == index) {
            return Ok(trunk.modules[position].clone());
        }
        let mut model = trunk.model.clone();
        let ancestors: Vec<usize> = self.directory.ancestors(index).collect();
        for &ancestor in ancestors.iter().rev() {
            self.decode(ancestor, &mut model)?;
        }
        self.decode(index, &mut model)
    }

    /// Every module with its name, in the order that takes the least work. It ends after the first error.
    pub fn read_all(&self) -> impl Iterator<Item = Result<(&str, Vec<u32>), ReadError>> {
        let mut walk = Walk::new(&self.directory);
        let mut trunk = self.directory.trunk.iter().enumerate();
        let mut has_failed = false;
        std::iter::from_fn(move || {
            if has_failed {
                return None;
            }
            let (index, words) = match trunk.next() {
                Some((position, &index)) => (index, self.trunk().map(|trunk| trunk.modules[position].clone())),
                None => self.decode_next(&mut walk)?,
            };
            has_failed = words.is_err();
            Some(words.map(|words| (self.entry_at(index).name, words)))
        })
    }

    fn decode_next(&self, walk: &mut Walk) -> Option<(usize, Result<Vec<u32>, ReadError>)> {
        let index = walk.next_module()?;
        let words = self.trunk().and_then(|trunk| walk.visit(index, &trunk.model, |model| self.decode(index, model)));
        Some((index, words))
    }

    fn entry_at(&self, index: usize) -> Entry<'_> {
        let module = &self.directory.modules[index];
        Entry { name: &module.name, bytes: 4 * module.words, packed_bytes: module.stream_bytes }
    }

    fn index_of(&self, name: &str) -> Result<usize, ReadError> {
        let found = self.directory.modules.binary_search_by(|module| module.name.as_str().cmp(name));
        found.map_err(|_| ReadError::NotFound(name.into()))
    }

    fn trunk(&self) -> Result<&Trunk, ReadError> {
        let decode = || {
            let mut model = Model::new(self.directory.weight_bits);
            let modules = self.directory.trunk.iter().map(|&index| self.decode(index, &mut model));
            Ok(Trunk { modules: modules.collect::<Result<_, _>>()?, model })
        };
        self.trunk.get_or_init(decode).as_ref().map_err(ReadError::clone)
    }

    fn decode(&self, index: usize, model: &mut Model) -> Result<Vec<u32>, ReadError> {
        let module = &self.directory.modules[index];
        let words = Decoder::new(self.streams[index]).and_then(|mut decoder| {
            let words = model.code(&mut decoder, &self.directory.shapes, Source::default(), module.words)?;
            (decoder.is_used_up() && checksum(&words) == module.checksum).then_some(words)
        });
        words.ok_or_else(|| ReadError::DamagedModule(module.name.clone()))
    }
}

impl fmt::Debug for Pack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries()).finish()
    }
}
