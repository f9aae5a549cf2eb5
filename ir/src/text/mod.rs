//! The text form, in the syntax of `spirv-as` and `spirv-dis`.

mod assemble;
mod describe;
mod hex;
mod lex;
pub mod listing;
mod names;
mod number;
mod print;
mod quote;

use std::borrow::Cow;

pub use assemble::{Assembled, Numbering, assemble_words};
use encoding_rs::Encoding;
pub use names::Names;
pub use number::parse_word;

use crate::binary::words_of_binary;
use crate::grammar::Version;
use crate::{Inst, Module, Place, ReadError};

impl Module {
    /// The bits of a number of type `ty` that is written as in assembly, if it fits.
    pub fn parse_literal(&self, ty: crate::Type, text: &str) -> Option<u64> {
        number::parse(text, self.kind(ty))
    }

    /// The line of the assembly that an instruction was read from, if it was.
    #[doc(hidden)]
    pub fn assembly_line(&self, inst: Inst) -> Option<usize> {
        self.assembly.as_ref()?.lines.get(inst.index()).map(|&line| line as usize)
    }
}

/// `text` with its control characters escaped, so that it cannot steer a terminal.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    text.chars()
        .map(|each| if steers_terminal(each) { each.escape_default().to_string() } else { each.into() })
        .collect()
}

/// Control characters, and those that change the direction of writing.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Reads assembly or a hex dump.
pub(crate) fn read(bytes: &[u8], version: Version) -> Result<Module, ReadError> {
    let text = decode_text(bytes);
    if hex::is_dump(&text) { Module::from_words(&hex::read(&text)?) } else { assemble::assemble(&text, version) }
}

/// The words in a file that holds a binary or a hex dump of one. Whether they are SPIR-V is left to their reader.
pub fn words_of(bytes: &[u8]) -> Result<Vec<u32>, ReadError> {
    if let Some(words) = words_of_binary(bytes)? {
        return Ok(words.into_owned());
    }
    let text = decode_text(bytes);
    match hex::is_dump(&text) {
        true => hex::read(&text),
        false => Err(ReadError::new(Place::Word(0), "the input does not start with the magic number of SPIR-V")),
    }
}

/// A byte order mark, as PowerShell writes it, names the encoding. A C string may have been saved with its end.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some((encoding, _)) = Encoding::for_bom(bytes) else {
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        return bytes[..length].into();
    };
    encoding.decode(bytes).0.trim_end_matches('\0').as_bytes().to_vec().into()
}
