//! The text form, in the syntax of `spirv-as` and `spirv-dis`.

mod assemble;
mod lex;
mod names;
mod number;
mod print;

use std::borrow::Cow;

pub use names::Names;
use rustc_hash::FxHashMap;

use crate::{Inst, Module, Place, ReadError};

/// What the text that a module was assembled from says beyond its words.
pub(crate) struct Spelling {
    names: FxHashMap<Inst, Box<str>>,
    /// The line of each instruction that was read, by handle.
    lines: Vec<u32>,
}

impl Module {
    /// The bits of a number of type `ty` that is spelled as in assembly, if it fits.
    pub fn parse_literal(&self, ty: crate::Type, text: &str) -> Option<u64> {
        number::parse(text, self.kind(ty))
    }

    /// The line of the assembly that an instruction was read from, if it was.
    #[doc(hidden)]
    pub fn assembly_line(&self, inst: Inst) -> Option<usize> {
        self.spelling.as_ref()?.lines.get(inst.index()).map(|&line| line as usize)
    }
}

/// `text` with its control characters spelled out, so that it cannot steer a terminal.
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

/// The text in `bytes`: UTF-8, or UTF-16 behind a byte order mark, as PowerShell writes it.
pub(crate) fn text_of(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        char::decode_utf16(units.as_chunks().0.iter().map(|&pair| unit(pair))).collect::<Result<String, _>>().ok()
    };
    let text = match bytes {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes).map(Cow::Owned),
        _ => str::from_utf8(bytes).ok().map(Cow::Borrowed),
    };
    text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        ReadError::new(Place::Word(0), "this is not SPIR-V: it neither starts with the magic number nor is UTF-8 text")
    })
}
