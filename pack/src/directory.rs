//! The list of the shapes and modules of a pack, and the bytes around it.

use crate::ReadError;
use crate::coder::{Coder, Decoder};
use crate::hash::hash;
use crate::limits::*;
use crate::model::HEADER_WORDS;
use crate::predictor::{Predictor, Topic};
use crate::shape::{Definition, Operand, Shape};
use crate::text::Text;

const SIGNATURE: &[u8] = b"SPVPACK";
const VERSION: u8 = 1;
const DIRECTORY_WEIGHT_BITS: u8 = 16;
/// The signature, the version, the checksum, the number of modules and the length of the directory's stream.
const HEADER_BYTES: usize = 20;
/// Where the bytes start that the header's checksum covers.
const CHECKED_FROM: usize = 12;

#[derive(Default)]
pub(crate) struct Directory {
    pub weight_bits: u8,
    pub shapes: Vec<Shape>,
    /// In the order of their names.
    pub modules: Vec<Listed>,
    /// The modules that all others build on, in the order in which they are coded.
    pub trunk: Vec<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Listed {
    pub name: String,
    pub words: usize,
    pub stream_bytes: usize,
    /// The module that is coded just before this one, if that is not the end of the trunk.
    pub parent: Option<usize>,
    pub checksum: u32,
}

/// The numbers in a directory. Their order is a part of the format.
#[derive(Clone, Copy)]
enum Field {
    WeightBits,
    Shapes,
    Opcode,
    Head,
    Operands,
    Operand,
    Words,
    StreamPairs,
    Parent,
    TrunkLength,
    TrunkModule,
}

impl Directory {
    /// The directory, and the streams of the modules that follow it.
    pub(crate) fn read(bytes: &[u8]) -> Result<(Directory, &[u8]), ReadError> {
        match bytes.strip_prefix(SIGNATURE) {
            Some([VERSION, ..] | []) => {}
            Some(&[version, ..]) => return Err(ReadError::Version(version)),
            None => return Err(ReadError::NotAPack),
        }
        let (header, rest) = bytes.split_at_checked(HEADER_BYTES).ok_or(ReadError::CutShort)?;
        let [checksum, count, stream_bytes] = [2, 3, 4].map(|word| u32::from_le_bytes(header.as_chunks().0[word]));
        if count as usize > MAX_MODULES {
            return Err(ReadError::DamagedDirectory);
        }
        let (checksums, rest) = rest.split_at_checked(4 * count as usize).ok_or(ReadError::CutShort)?;
        let (stream, streams) = rest.split_at_checked(stream_bytes as usize).ok_or(ReadError::CutShort)?;
        if crc32fast::hash(&bytes[CHECKED_FROM..bytes.len() - streams.len()]) != checksum {
            return Err(ReadError::DamagedDirectory);
        }
        let directory = Directory::decode(checksums, stream).ok_or(ReadError::DamagedDirectory)?;
        let listed: u64 = directory.modules.iter().map(|module| module.stream_bytes as u64).sum();
        match (streams.len() as u64).cmp(&listed) {
            std::cmp::Ordering::Less => Err(ReadError::CutShort),
            std::cmp::Ordering::Equal => Ok((directory, streams)),
            std::cmp::Ordering::Greater => Err(ReadError::TrailingData),
        }
    }

    fn decode(checksums: &[u8], stream: &[u8]) -> Option<Directory> {
        let listed = |&checksum| Listed { checksum: u32::from_le_bytes(checksum), ..Listed::default() };
        let modules = checksums.as_chunks().0.iter().map(listed).collect();
        let mut directory = Directory { modules, ..Directory::default() };
        let mut decoder = Decoder::new(stream)?;
        directory.code(&mut decoder)?;
        (decoder.is_used_up() && directory.has_sound_ancestry()).then_some(directory)
    }

    /// All of a pack that comes before the streams of the modules. None if the directory exceeds a limit.
    #[cfg(feature = "write")]
    pub(crate) fn into_bytes(mut self) -> Option<Vec<u8>> {
        let mut encoder = crate::coder::Encoder::default();
        self.code(&mut encoder)?;
        let stream = encoder.finish();
        let sizes = [self.modules.len() as u32, stream.len() as u32];
        let words = sizes.into_iter().chain(self.modules.iter().map(|module| module.checksum));
        let checked: Vec<u8> = words.flat_map(u32::to_le_bytes).chain(stream).collect();
        Some([SIGNATURE, &[VERSION], &crc32fast::hash(&checked).to_le_bytes(), &checked].concat())
    }

    /// From the parent of a module up to the trunk, which is left out.
    pub(crate) fn ancestors(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.modules[module].parent, |&ancestor| self.modules[ancestor].parent)
    }

    fn has_sound_ancestry(&self) -> bool {
        let fits = |modules: &[usize]| {
            let words: u64 = modules.iter().map(|&module| self.modules[module].words as u64).sum();
            words <= MAX_INHERITED_WORDS as u64
        };
        let mut is_in_trunk = vec![false; self.modules.len()];
        for &module in &self.trunk {
            if std::mem::replace(&mut is_in_trunk[module], true) || self.modules[module].parent.is_some() {
                return false;
            }
        }
        let is_sound = |module: usize| {
            let ancestors: Vec<usize> = self.ancestors(module).take(MAX_ANCESTORS + 1).collect();
            ancestors.len() <= MAX_ANCESTORS && fits(&ancestors) && !ancestors.iter().any(|&each| is_in_trunk[each])
        };
        fits(&self.trunk) && (0..self.modules.len()).all(is_sound)
    }

    /// Writes the directory, or fills it in. None if a value is out of its range.
    fn code(&mut self, coder: &mut impl Coder) -> Option<()> {
        let mut fields = Fields { coder, predictor: Predictor::new(DIRECTORY_WEIGHT_BITS) };
        let weight_bits = fields.code(Field::WeightBits, 0, self.weight_bits.into(), u8::MAX.into())?;
        self.weight_bits = Some(weight_bits as u8).filter(|bits| WEIGHT_BITS.contains(bits))?;
        fields.shapes(&mut self.shapes)?;
        fields.names(&mut self.modules)?;
        let count = self.modules.len();
        for (index, module) in self.modules.iter_mut().enumerate() {
            fields.module(module, index, count)?;
        }
        let length = fields.code(Field::TrunkLength, 0, self.trunk.len(), count)?;
        self.trunk.resize(length, 0);
        for module in &mut self.trunk {
            *module = fields.code(Field::TrunkModule, 0, *module, count - 1)?;
        }
        Some(())
    }
}

struct Fields<'a, C> {
    coder: &'a mut C,
    predictor: Predictor,
}

impl<C: Coder> Fields<'_, C> {
    fn code(&mut self, field: Field, context: u32, value: usize, most: usize) -> Option<usize> {
        let contexts = [field as u32, hash!(field, context)];
        let value = self.predictor.number(self.coder, Topic::Header, contexts, value as u32);
        Some(value as usize).filter(|&value| value <= most)
    }

    fn shapes(&mut self, shapes: &mut Vec<Shape>) -> Option<()> {
        const RESULTS: [Option<Definition>; 4] =
            [None, Some(Definition::Global), Some(Definition::Value), Some(Definition::Label)];
        let count = self.code(Field::Shapes, 0, shapes.len(), MAX_SHAPE_WORDS)?;
        let mut room = MAX_SHAPE_WORDS - count;
        shapes.resize(count, Shape::default());
        for shape in shapes {
            shape.opcode = self.code(Field::Opcode, 0, shape.opcode.into(), u16::MAX.into())? as u16;
            let head = 2 * shape.result.map_or(0, |result| result as usize + 1) + usize::from(shape.has_type);
            let head = self.code(Field::Head, u32::from(shape.opcode) >> 3, head, 7)?;
            shape.has_type = head & 1 != 0;
            shape.result = RESULTS[head / 2];
            let length = self.code(Field::Operands, u32::from(shape.opcode) >> 3, shape.operands.len(), room)?;
            room -= length;
            shape.operands.resize(length, Operand::Id);
            let mut last_two = 15;
            for operand in &mut shape.operands {
                let number = self.code(Field::Operand, hash!(shape.opcode, last_two), *operand as usize, 2)?;
                *operand = [Operand::Id, Operand::Literal, Operand::Text][number];
                last_two = (last_two << 2 | number) & 15;
            }
        }
        Some(())
    }

    fn names(&mut self, modules: &mut [Listed]) -> Option<()> {
        let mut text = Text::new();
        let mut guide = 0;
        let mut previous = "";
        for Listed { name, .. } in modules {
            let start = text.end() as usize;
            let coded = text.code(&mut self.predictor, self.coder, guide, name.bytes(), MAX_NAME_BYTES + 1)?;
            *name = str::from_utf8(coded.strip_suffix(&[0])?).ok()?.into();
            if !is_valid_name(name) || **name <= *previous || text.end() as usize > MAX_BYTES_OF_NAMES {
                return None;
            }
            guide = start;
            previous = name;
        }
        Some(())
    }

    fn module(&mut self, module: &mut Listed, index: usize, count: usize) -> Option<()> {
        module.words = self.code(Field::Words, 0, module.words, MAX_MODULE_WORDS)?;
        let magnitude = module.words.checked_ilog2()?;
        module.stream_bytes = 2 * self.code(Field::StreamPairs, magnitude, module.stream_bytes / 2, 1 << 30)?;
        let step = module.parent.unwrap_or(index).wrapping_sub(index) as u32;
        let step = self.predictor.signed(self.coder, Topic::Header, [Field::Parent as u32], step);
        let parent = (index as u32).wrapping_add(step) as usize;
        module.parent = (step != 0).then_some(parent);
        (module.words >= HEADER_WORDS && parent < count).then_some(())
    }
}

/// The checksum of a module.
pub(crate) fn checksum(words: &[u32]) -> u32 {
    let bytes: Vec<[u8; 4]> = words.iter().map(|word| word.to_le_bytes()).collect();
    crc32fast::hash(bytes.as_flattened())
}

#[cfg(all(test, feature = "write"))]
mod tests {
    use super::*;

    /// Whether a reader takes modules with these parents and sizes.
    fn opens(parents: &[Option<usize>], words: usize, trunk: &[usize]) -> bool {
        let listed = |(index, &parent)| Listed { name: format!("{index:02}"), words, parent, ..Listed::default() };
        let modules = parents.iter().enumerate().map(listed).collect();
        let directory = Directory { weight_bits: 16, shapes: Vec::new(), modules, trunk: trunk.into() };
        directory.into_bytes().is_some_and(|bytes| Directory::read(&bytes).is_ok())
    }

    #[test]
    fn the_work_for_one_module_is_bounded() {
        let chain = |length: usize| Vec::from_iter((0..length).map(|index| index.checked_sub(1)));
        assert!(opens(&chain(MAX_ANCESTORS + 1), 5, &[]));
        assert!(!opens(&chain(MAX_ANCESTORS + 2), 5, &[]));
        assert!(opens(&chain(2), MAX_INHERITED_WORDS, &[]));
        assert!(!opens(&chain(3), MAX_INHERITED_WORDS, &[]));
        assert!(!opens(&[None, None], MAX_INHERITED_WORDS, &[0, 1]));
        assert!(!opens(&[Some(1), Some(0)], 5, &[]), "a circle");
        assert!(!opens(&[None, None], 5, &[0, 0]), "twice in the trunk");
        assert!(!opens(&chain(2), 5, &[0]), "a parent in the trunk");
        assert!(!opens(&chain(2), 5, &[1]), "a module of the trunk with a parent");
    }
}
