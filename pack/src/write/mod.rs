//! Making a pack.

mod parse;
mod plan;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use parse::{Parsed, Shapes};
use spv_opt_ir::Module;

use crate::Pack;
use crate::coder::Encoder;
use crate::directory::{Directory, Listed, checksum};
use crate::limits::*;
use crate::model::{Model, Source};
use crate::shape::Shape;
use crate::walk::Walk;

/// Why a pack cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The name could lead out of a folder, or is too long.
    #[error(
        "{0:?} cannot name a module in a pack: a name is a relative path of at most {MAX_NAME_BYTES} bytes, with no \
         `\\`, `:` or control character, and no part that has only dots and spaces"
    )]
    Name(String),
    /// Another module has this name, or has it as one of its folders.
    #[error("two modules, or a module and a folder, would both be called {0:?} in the pack")]
    Duplicate(String),
    /// The module with this name is too large, or has an instruction that is.
    #[error("{0:?} is too large for a pack, where a module has at most 64 MiB")]
    ModuleSize(String),
    /// There are too many modules, bytes of names, or forms of instructions.
    #[error(
        "a pack holds at most {MAX_MODULES} modules, {MAX_BYTES_OF_NAMES} bytes of names, and {MAX_SHAPE_WORDS} words \
         in instructions of different forms"
    )]
    PackSize,
    /// The pack did not read back as it should.
    #[error("the pack cannot be read back, which is a bug in spv-opt: {0}")]
    Internal(crate::ReadError),
}

/// Gathers modules for a pack. Its bytes depend only on their names and contents, not on the order of adding.
#[derive(Default)]
pub struct Writer {
    shapes: Shapes,
    modules: BTreeMap<String, Parsed>,
}

impl Writer {
    /// A writer with no modules.
    pub fn new() -> Writer {
        Writer::default()
    }

    /// Adds a module under a relative path with `/` between its parts. It will come back the same up to the numbering
    /// of its ids, or word for word if it has anything that the grammar lacks.
    pub fn add(&mut self, name: &str, module: &Module) -> Result<(), WriteError> {
        if !is_valid_name(name) {
            return Err(WriteError::Name(name.into()));
        }
        if let Some(taken) = self.clash(name) {
            return Err(WriteError::Duplicate(taken.into()));
        }
        if self.modules.len() == MAX_MODULES {
            return Err(WriteError::PackSize);
        }
        let words = module.try_to_words().ok().filter(|words| words.len() <= MAX_MODULE_WORDS);
        let words = words.ok_or_else(|| WriteError::ModuleSize(name.into()))?;
        self.modules.insert(name.into(), Parsed::new(words, module.is_opaque(), &mut self.shapes));
        Ok(())
    }

    /// The path that unpacking would need twice.
    fn clash<'n>(&self, name: &'n str) -> Option<&'n str> {
        let as_folder = format!("{name}/");
        let first_inside = self.modules.range(as_folder.clone()..).next();
        if first_inside.is_some_and(|(other, _)| other.starts_with(&as_folder)) {
            return Some(name);
        }
        let mut paths = as_folder.match_indices('/').map(|(end, _)| &name[..end]);
        paths.find(|&path| self.modules.contains_key(path))
    }

    /// The pack. It has been read back and checked.
    pub fn finish(self) -> Result<Vec<u8>, WriteError> {
        self.finish_observed(&mut |_, _| {})
    }

    /// Like [`finish`](Self::finish), and tells `progress` now and then how many steps of how many are done.
    pub fn finish_observed(self, progress: &mut dyn FnMut(usize, usize)) -> Result<Vec<u8>, WriteError> {
        let (names, mut modules): (Vec<String>, Vec<Parsed>) = self.modules.into_iter().unzip();
        let steps = 3 * modules.len();
        let mut done = 0;
        let mut step = || {
            done += 1;
            progress(done, steps);
        };
        let shapes = by_frequency(self.shapes.into_list(), &mut modules);
        let plan = plan::plan(&modules, &mut step);
        let listed = names.into_iter().zip(&modules).zip(plan.parents).map(|((name, module), parent)| Listed {
            name,
            words: module.words.len(),
            stream_bytes: 0,
            parent,
            checksum: checksum(&module.words),
        });
        let mut directory =
            Directory { weight_bits: plan.weight_bits, shapes, modules: listed.collect(), trunk: plan.trunk };
        let streams = encode(&directory, &modules, &mut step);
        for (listed, stream) in directory.modules.iter_mut().zip(&streams) {
            listed.stream_bytes = stream.len();
        }
        let mut bytes = directory.into_bytes().ok_or(WriteError::PackSize)?;
        bytes.extend(streams.into_iter().flatten());
        let read_back = Pack::open(&bytes).and_then(|pack| pack.read_all().try_for_each(|read| read.map(|_| step())));
        read_back.map_err(WriteError::Internal)?;
        Ok(bytes)
    }
}

/// Numbers the shapes anew, so that the common ones have few digits.
fn by_frequency(shapes: Vec<Shape>, modules: &mut [Parsed]) -> Vec<Shape> {
    let mut counts = vec![0usize; shapes.len()];
    modules.iter().flat_map(|module| &module.shapes).for_each(|&shape| counts[shape as usize] += 1);
    let mut order: Vec<usize> = (0..shapes.len()).collect();
    order.sort_by_key(|&shape| (Reverse(counts[shape]), &shapes[shape]));
    let mut numbers = vec![0; shapes.len()];
    order.iter().zip(0..).for_each(|(&shape, number)| numbers[shape] = number);
    modules.iter_mut().flat_map(|module| &mut module.shapes).for_each(|shape| *shape = numbers[*shape as usize]);
    order.into_iter().map(|shape| shapes[shape].clone()).collect()
}

/// The stream of each module.
fn encode(directory: &Directory, modules: &[Parsed], step: &mut impl FnMut()) -> Vec<Vec<u8>> {
    let mut streams = vec![Vec::new(); modules.len()];
    let mut encode_one = |index: usize, model: &mut Model| {
        let Parsed { words, shapes, .. } = &modules[index];
        let mut encoder = Encoder::default();
        // A failure shows when the pack is read back.
        model.code(&mut encoder, &directory.shapes, Source { words, shapes }, words.len());
        streams[index] = encoder.finish();
        step();
    };
    let mut trunk = Model::new(directory.weight_bits);
    directory.trunk.iter().for_each(|&index| encode_one(index, &mut trunk));
    let mut walk = Walk::new(directory);
    while let Some(index) = walk.next_module() {
        walk.visit(index, &trunk, |model| encode_one(index, model));
    }
    streams
}
