//! The binary form.

mod decode;
mod encode;
mod ids;
mod nesting;

use crate::{Place, ReadError};

pub(crate) const MAGIC: u32 = 0x0723_0203;
pub(crate) const HEADER_WORDS: usize = 5;

/// The words of `bytes`, if they start with the magic number in either byte order.
pub(crate) fn words_of_binary(bytes: &[u8]) -> Result<Option<Vec<u32>>, ReadError> {
    let (words, rest) = bytes.as_chunks();
    if !words.first().is_some_and(|&first| first == MAGIC.to_le_bytes() || first == MAGIC.to_be_bytes()) {
        return Ok(None);
    }
    if !rest.is_empty() {
        let message = format!("the input is cut short: its {} bytes are not a whole number of words", bytes.len());
        return Err(ReadError::new(Place::Word(words.len()), message));
    }
    Ok(Some(words.iter().map(|&word| u32::from_le_bytes(word)).collect()))
}
