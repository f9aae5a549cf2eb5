//! Hex dumps of a binary, as debuggers and logs print them: `0x07230203, …`, `0x03, 0x02, …` or `03 02 23 07 …`.

use super::lex::{count_line_ends, quoted};
use crate::binary::{MAGIC, words_of_binary};
use crate::{Place, ReadError};

/// What each token of a dump stands for. The first one decides.
#[derive(Clone, Copy)]
enum Unit {
    /// Up to eight digits after `0x` or `x`.
    Word,
    /// Up to two digits after `0x` or `x`.
    Byte,
    /// Any number of pairs of digits.
    Bytes,
}

fn is_separator(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == b','
}

/// Whether `text` starts as the magic number does, which no assembly can.
pub(super) fn is_dump(text: &[u8]) -> bool {
    matches!(text.iter().find(|byte| !is_separator(byte)), Some(b'0' | b'x' | b'X'))
}

pub(super) fn read(text: &[u8]) -> Result<Vec<u32>, ReadError> {
    let mut unit = None;
    let mut bytes = Vec::new();
    let mut offset = 0;
    for token in text.split(is_separator) {
        if !token.is_empty() {
            let unit = *unit.get_or_insert_with(|| Unit::of(token));
            if unit.decode(token, &mut bytes).is_none() {
                let line = 1 + count_line_ends(text, offset) as usize;
                let message = format!("expected {} in this hex dump, found {}", unit.description(), quoted(token));
                return Err(ReadError::new(Place::Line(line), message));
            }
        }
        offset += token.len() + 1;
    }
    match words_of_binary(&bytes)? {
        Some(words) => Ok(words.into_owned()),
        None => Err(ReadError::new(Place::Word(0), "this hex dump does not start with the magic number of SPIR-V")),
    }
}

impl Unit {
    fn of(first: &[u8]) -> Unit {
        match without_prefix(first) {
            Some(digits) if digits.len() > 2 => Unit::Word,
            Some(_) => Unit::Byte,
            None => Unit::Bytes,
        }
    }

    fn description(self) -> String {
        match self {
            Unit::Word => format!("a word like {MAGIC:#010x}"),
            Unit::Byte => "a byte like 0x07".into(),
            Unit::Bytes => "pairs of digits".into(),
        }
    }

    fn decode(self, token: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Unit::Word => bytes.extend(value(without_prefix(token)?)?.to_le_bytes()),
            Unit::Byte => bytes.push(value(without_prefix(token)?)?.try_into().ok()?),
            Unit::Bytes => {
                let (pairs, []) = token.as_chunks::<2>() else { return None };
                for pair in pairs {
                    bytes.push(value(pair)? as u8);
                }
            }
        }
        Some(())
    }
}

fn without_prefix(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'0', b'x' | b'X', digits @ ..] | [b'x' | b'X', digits @ ..] => Some(digits),
        _ => None,
    }
}

fn value(digits: &[u8]) -> Option<u32> {
    if !digits.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
