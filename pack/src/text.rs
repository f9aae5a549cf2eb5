//! Strings, in modules and as their names. A byte is guessed from an earlier place in the text, or else spelled out.

use crate::coder::Coder;
use crate::hash::{hash, mix, place};
use crate::predictor::{Predictor, Topic};
use crate::reuse::clone_by_field;

const FOLLOWER_BITS: u32 = 12;

pub(crate) struct Text {
    /// All strings so far, each with its NUL, after one NUL that stands for no place.
    bytes: Vec<u8>,
    /// What last came after four bytes with this hash.
    followers: Vec<u32>,
}

clone_by_field!(Text { bytes, followers });

impl Text {
    pub(crate) fn new() -> Text {
        Text { bytes: vec![0], followers: vec![0; 1 << FOLLOWER_BITS] }
    }

    /// Where the next string will start.
    pub(crate) fn end(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Codes a string that may resemble the one at `guide`, and returns it with its NUL. None if these are more than
    /// `room` bytes.
    pub(crate) fn code(
        &mut self,
        predictor: &mut Predictor,
        coder: &mut impl Coder,
        mut guide: usize,
        mut wanted: impl Iterator<Item = u8>,
        room: usize,
    ) -> Option<&[u8]> {
        let start = self.bytes.len();
        let mut last_four = 0u32;
        let mut hits = 1u32;
        for _ in 0..room {
            let wanted = wanted.next().unwrap_or(0);
            let guess = self.bytes.get(guide).copied().filter(|_| guide != 0);
            let is_guessed = guess.is_some_and(|guess| {
                let contexts = [hits & 0xFF, hash!(guess, last_four & 0xFF)];
                predictor.bit(coder, Topic::GuidedByte, contexts, wanted == guess)
            });
            let contexts = [0, last_four & 0xFF, last_four & 0xFFFF];
            let byte = guess.filter(|_| is_guessed).unwrap_or_else(|| predictor.byte(coder, contexts, wanted));
            self.bytes.push(byte);
            if byte == 0 {
                return Some(&self.bytes[start..]);
            }
            hits = hits << 1 | u32::from(is_guessed);
            last_four = last_four << 8 | u32::from(byte);
            let end = self.end();
            let follower = std::mem::replace(&mut self.followers[place(mix(0, last_four), FOLLOWER_BITS)], end);
            guide = match hits & 15 {
                15 => guide + 1,
                _ if follower != 0 => follower as usize,
                _ if hits & 3 != 0 => guide + 1,
                _ => 0,
            };
        }
        None
    }
}
