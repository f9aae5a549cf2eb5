//! The binary form.

mod decode;
mod encode;
mod fast_path;
mod ids;
mod link;
mod nesting;
mod snapshot;
pub mod stream;
mod unread;

use std::borrow::Cow;

pub use encode::{MAX_INSTRUCTION_WORDS, WriteError};
pub use snapshot::Snapshot;

use crate::order::FIRST_RECORD;
use crate::{Epoch, Inst, Module, Place, ReadError};

pub(crate) const MAGIC: u32 = 0x0723_0203;
pub(crate) const HEADER_WORDS: usize = 5;

impl Module {
    /// Whether `bytes` start with the magic number in either byte order, so that [`read`](Self::read) does not take
    /// them for text.
    pub fn is_binary(bytes: &[u8]) -> bool {
        bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
    }

    /// Which instruction of the binary this is, from 1, unless the module has been edited since it was read.
    #[doc(hidden)]
    pub fn ordinal(&self, inst: Inst) -> Option<usize> {
        let records = inst.index().checked_sub(FIRST_RECORD).filter(|_| self.now() == Epoch::default())?;
        let own = self.function_of(inst);
        let function_ends = self.functions().filter(|&function| function.0 < inst && Some(function) != own);
        Some(1 + records + function_ends.count())
    }
}

/// The words of `bytes`, if they start with the magic number in either byte order. They are copied only if
/// they are not aligned.
pub(crate) fn words_of_binary(bytes: &[u8]) -> Result<Option<Cow<'_, [u32]>>, ReadError> {
    let (words, rest) = bytes.as_chunks();
    if !Module::is_binary(bytes) {
        return Ok(None);
    }
    if !rest.is_empty() {
        let message = format!("the input is cut short: its {} bytes are not a whole number of words", bytes.len());
        return Err(ReadError::new(Place::Word(words.len()), message));
    }
    let copy = |_| words.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    Ok(Some(bytemuck::try_cast_slice(bytes).map_or_else(copy, Cow::Borrowed)))
}
