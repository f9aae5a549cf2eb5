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
        Module::read_with(bytes, text_version, Module::from_words)
    }

    /// [`read`](Self::read), with a binary read by [`from_words_to_edit`](Self::from_words_to_edit).
    #[doc(hidden)]
    pub fn read_to_edit(bytes: &[u8], text_version: Version) -> Result<Module, ReadError> {
        Module::read_with(bytes, text_version, Module::from_words_to_edit)
    }

    fn read_with(
        bytes: &[u8],
        text_version: Version,
        decode: fn(&[u32]) -> Result<Module, ReadError>,
    ) -> Result<Module, ReadError> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(ReadError::new(Place::Word(0), format!("the input exceeds {} MiB", MAX_INPUT_BYTES >> 20)));
        }
        match words_of_binary(bytes)? {
            Some(words) => decode(&words),
            None => text::read(bytes, text_version),
        }
    }
}
