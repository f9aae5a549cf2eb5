//! Writes a module as words.

use super::{HEADER_WORDS, MAGIC};
use crate::grammar::Op;
use crate::module::Flags;
use crate::{Inst, Module, Operand, Section};

impl Module {
    /// The binary.
    pub fn to_words(&self) -> Vec<u32> {
        if self.open.is_some() {
            return self.finished().to_words();
        }
        let header = self.header;
        let mut words = Vec::with_capacity(HEADER_WORDS + self.slots.len() + self.records.len() * 2);
        words.extend([MAGIC, header.version.to_word(), header.generator, header.bound, header.schema]);
        for section in Section::ALL {
            self.write_children(section.container(), &mut words);
        }
        words
    }

    /// The binary, in little-endian byte order.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_words().into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
    }

    fn write_children(&self, container: Inst, words: &mut Vec<u32>) {
        for inst in self.children(container) {
            let record = self.record(inst);
            words.push((self.word_count(inst) as u32) << 16 | u32::from(record.op.0));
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
                self.write_children(inst, words);
            }
            if record.op == Op::Function {
                words.push(1 << 16 | u32::from(Op::FunctionEnd.0));
            }
        }
    }
}
