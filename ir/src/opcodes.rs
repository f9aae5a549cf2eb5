//! Which opcodes a module may hold. Most searches are for an opcode that it lacks.

use crate::Module;
use crate::grammar::Op;

/// A bit for each opcode of the core, and the last one for those of all extensions.
#[derive(Clone, Copy)]
pub(crate) struct Opcodes([u64; Opcodes::BITS / 64]);

impl Opcodes {
    const BITS: usize = 512;
    const EXTENSIONS: Op = Op(Opcodes::BITS as u16 - 1);
    pub(crate) const ALL: Opcodes = Opcodes([u64::MAX; _]);

    pub(crate) fn of(module: &Module) -> Opcodes {
        let mut opcodes = Opcodes([0; _]);
        module.records.iter().for_each(|record| opcodes.insert(record.op));
        opcodes
    }

    #[inline]
    fn word_and_bit(op: Op) -> (usize, u64) {
        let number = usize::from(op.min(Opcodes::EXTENSIONS).0);
        (number / 64, 1 << (number % 64))
    }

    #[inline]
    pub(crate) fn insert(&mut self, op: Op) {
        let (word, bit) = Opcodes::word_and_bit(op);
        self.0[word] |= bit;
    }

    #[inline]
    fn contains(&self, op: Op) -> bool {
        let (word, bit) = Opcodes::word_and_bit(op);
        self.0[word] & bit != 0
    }

    pub(crate) fn may_hold_any(&self, is_wanted: impl Fn(Op) -> bool) -> bool {
        let holds_one = |(first, mut word): (u16, u64)| {
            while word != 0 && !is_wanted(Op(first + word.trailing_zeros() as u16)) {
                word &= word - 1;
            }
            word != 0
        };
        self.contains(Opcodes::EXTENSIONS) || (0..).step_by(64).zip(self.0).any(holds_one)
    }
}

impl Module {
    /// False only if no instruction has this opcode. An editor keeps track; what it has erased still counts.
    #[inline]
    #[doc(hidden)]
    pub fn may_hold(&self, op: Op) -> bool {
        self.opcodes.contains(op)
    }
}
