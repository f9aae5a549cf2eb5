//! A cursor over the instructions of a binary.

use super::HEADER_WORDS;
use crate::Inst;
use crate::grammar::Op;
use crate::order::FIRST_RECORD;

/// The instructions that a sweep has yet to take. Their word counts have been checked.
#[derive(Clone, Copy)]
pub(super) struct Unread<'w> {
    words: &'w [u32],
    inst: Inst,
}

impl<'w> Unread<'w> {
    pub(super) fn all(words: &'w [u32]) -> Unread<'w> {
        Unread { words: &words[HEADER_WORDS..], inst: Inst::from_index(FIRST_RECORD) }
    }

    pub(super) fn words_left(&self) -> usize {
        self.words.len()
    }
}

/// Each instruction that has a record, with its words.
impl<'w> Iterator for Unread<'w> {
    type Item = (Inst, &'w [u32]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let first = *self.words.first()?;
            let words = self.words.split_off(..(first >> 16) as usize)?;
            if Op(first as u16) != Op::FunctionEnd {
                let following = self.inst.following();
                return Some((std::mem::replace(&mut self.inst, following), words));
            }
        }
    }
}
