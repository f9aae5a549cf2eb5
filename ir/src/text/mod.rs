//! The text form, in the syntax of `spirv-as` and `spirv-dis`.

mod assemble;
mod hex;
mod lex;
mod names;
mod number;
mod print;

use std::borrow::Cow;

use encoding_rs::Encoding;
pub use names::Names;
pub use number::parse_word;

use crate::grammar::Version;
use crate::{Inst, Module, ReadError};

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

/// Reads assembly or a hex dump. A byte order mark, as PowerShell writes it, names the encoding.
pub(crate) fn read(bytes: &[u8], version: Version) -> Result<Module, ReadError> {
    let decoded = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0);
    let mut text = decoded.as_deref().map_or(bytes, str::as_bytes);
    // A C string may have been saved with its end.
    while let [rest @ .., 0] = text {
        text = rest;
    }
    if hex::is_dump(text) { hex::read(text) } else { assemble::assemble(text, version) }
}
