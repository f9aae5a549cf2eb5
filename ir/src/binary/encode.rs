//! Writes a module as words.

use super::{HEADER_WORDS, MAGIC};
use crate::grammar::Op;
use crate::{Inst, Module, Operand, Place, ReadError, Section};

/// The longest instruction that a binary can hold, since a word count has 16 bits.
pub const MAX_INSTRUCTION_WORDS: usize = u16::MAX as usize;

/// An instruction that an edit has made too long for a binary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an {op} has {words} words, but an instruction can have {MAX_INSTRUCTION_WORDS} at most")]
#[non_exhaustive]
pub struct WriteError {
    /// Its opcode.
    pub op: Op,
    /// Its length.
    pub words: usize,
}

impl Module {
    /// The binary.
    ///
    /// # Panics
    ///
    /// Where [`try_to_words`](Self::try_to_words) fails. It never does on a module that was read, or that a job gave.
    pub fn to_words(&self) -> Vec<u32> {
        self.try_to_words().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The binary, unless an edit has made an instruction longer than [`MAX_INSTRUCTION_WORDS`].
    pub fn try_to_words(&self) -> Result<Vec<u32>, WriteError> {
        if self.open.is_some() {
            return self.finished().try_to_words();
        }
        let header = self.header;
        // Besides its slots, an instruction takes an opcode and a result, and a function its end.
        let mut words = vec![0; HEADER_WORDS + self.slots.len() + 2 * self.records.len() + self.lists.len()];
        let (first, mut rest) = words.split_at_mut(HEADER_WORDS);
        first.copy_from_slice(&[MAGIC, header.version.to_word(), header.generator, header.bound, header.schema]);
        for section in Section::ALL {
            rest = self.write_children(section.container(), rest)?;
        }
        let unused = rest.len();
        words.truncate(words.len() - unused);
        Ok(words)
    }

    /// Fails as reading would if an edit has made an instruction too long.
    #[doc(hidden)]
    pub fn check_encodable(&self) -> Result<(), ReadError> {
        if self.is_as_read() {
            return Ok(());
        }
        self.try_to_words().map(drop).map_err(|error| ReadError::new(Place::Word(0), error.to_string()))
    }

    /// The binary, in little-endian byte order.
    ///
    /// # Panics
    ///
    /// Where [`to_words`](Self::to_words) does.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_words().into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
    }

    /// Writes to the front of `rest`, and returns what is left of it.
    #[inline(never)]
    fn write_children<'w>(&self, container: Inst, mut rest: &'w mut [u32]) -> Result<&'w mut [u32], WriteError> {
        let id = |def: Inst| self.result_ids[def.index()];
        for inst in self.children(container) {
            let record = self.record(inst);
            let count = self.word_count(inst);
            if count > MAX_INSTRUCTION_WORDS {
                return Err(WriteError { op: record.op, words: count });
            }
            // Writing the whole head spares two branches. What does not belong there is overwritten.
            let head = rest.first_chunk_mut::<3>().expect("there is room for a last head");
            head[0] = (count as u32) << 16 | u32::from(record.op.0);
            head[1] = id(record.ty.map_or(inst, |ty| ty.0));
            head[2] = id(inst);
            let (words, later) = rest.split_at_mut(count);
            for (word, &operand) in words.iter_mut().rev().zip(self.operands(inst).iter().rev()) {
                *word = match operand {
                    Operand::Id(def) => id(def),
                    Operand::Word(word) => word,
                };
            }
            rest = later;
            if record.list != 0 {
                rest = self.write_children(inst, rest)?;
                if record.op == Op::Function {
                    *rest.split_off_first_mut().expect("there is room for it") = 1 << 16 | u32::from(Op::FunctionEnd.0);
                }
            }
        }
        Ok(rest)
    }
}
