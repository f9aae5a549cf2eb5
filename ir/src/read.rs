//! Tells the forms of input apart.

use crate::binary::words_of_binary;
use crate::grammar::Version;
use crate::{Module, Place, ReadError, text};

/// The largest input that is read, binary or text.
pub const MAX_INPUT_BYTES: usize = 512 << 20;

impl Module {
    /// Reads a binary in either byte order, a hex dump of one, or assembly. Assembly without a `; Version: 1.3`
    /// comment gets `text_version`.
    pub fn read(bytes: &[u8], text_version: Version) -> Result<Module, ReadError> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(ReadError::new(Place::Word(0), format!("the input exceeds {} MiB", MAX_INPUT_BYTES >> 20)));
        }
        match words_of_binary(bytes)? {
            Some(words) => Module::from_words(&words),
            None => text::read(bytes, text_version),
        }
    }
}
