//! Writes a module as words.

use super::{HEADER_WORDS, MAGIC};
use crate::grammar::Op;
use crate::module::Flags;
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
        let mut words = Vec::with_capacity(HEADER_WORDS + self.slots.len() + self.records.len() * 2);
        words.extend([MAGIC, header.version.to_word(), header.generator, header.bound, header.schema]);
        for section in Section::ALL {
            self.write_children(section.container(), &mut words)?;
        }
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

    fn write_children(&self, container: Inst, words: &mut Vec<u32>) -> Result<(), WriteError> {
        for inst in self.children(container) {
            let record = self.record(inst);
            let count = self.word_count(inst);
            if count > MAX_INSTRUCTION_WORDS {
                return Err(WriteError { op: record.op, words: count });
            }
            words.push((count as u32) << 16 | u32::from(record.op.0));
            if let Some(ty) = record.ty {
                words.push(self.result_ids[ty.0.index()]);
            }
            if record.flags.contains(Flags::RESULT) {
                words.push(self.result_ids[inst.index()]);
            }
            words.extend(self.operands(inst).iter().map(|&operand| match operand {
                Operand::Id(def) => self.result_ids[def.index()],
                Operand::Word(word) => word,
            }));
            if record.list != 0 {
                self.write_children(inst, words)?;
            }
            if record.op == Op::Function {
                words.push(1 << 16 | u32::from(Op::FunctionEnd.0));
            }
        }
        Ok(())
    }
}
