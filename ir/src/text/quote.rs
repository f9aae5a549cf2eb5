//! Literal strings, as they stand between quotes.

use super::steers_terminal;
use crate::operands::{string_bytes, string_words};

/// The bytes of a string, with its quotes and backslashes escaped, unless no text gives the same words back.
///
/// Assembly has no escapes for control characters, so a string that could steer a terminal is left to raw words.
pub(super) fn escaped(words: &[u32]) -> Option<Vec<u8>> {
    let bytes = string_bytes(words.iter().copied());
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "");
    let is_safe = !text.contains(|each| steers_terminal(each) && !matches!(each, '\n' | '\t'));
    if !is_safe || !string_words(&bytes).eq(words.iter().copied()) {
        return None;
    }
    let escape = |byte| matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]);
    Some(bytes.into_iter().flat_map(escape).collect())
}
