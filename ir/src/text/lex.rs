//! Splits assembly into tokens. It is read as bytes, so a comment or a string may be in any encoding.

use crate::{Place, ReadError};

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    /// As written: a string keeps its quotes and backslashes.
    bytes: &'t [u8],
    /// The same, or empty if it is not UTF-8.
    pub text: &'t str,
    pub line: u32,
    /// How many bytes stand before it.
    offset: usize,
}

impl<'t> Token<'t> {
    fn new(bytes: &'t [u8], line: u32, offset: usize) -> Token<'t> {
        Token { bytes, text: str::from_utf8(bytes).unwrap_or_default(), line, offset }
    }

    pub(super) fn error(self, message: impl Into<String>) -> ReadError {
        ReadError { offset: self.offset, ..ReadError::new(Place::Line(self.line as usize), message) }
    }

    pub(super) fn quoted(self) -> String {
        quoted(self.bytes)
    }

    pub(super) fn id_name(self) -> Option<&'t str> {
        self.text.strip_prefix('%').filter(|name| !name.is_empty())
    }

    /// Enumerants like `OpenCL` go on with a small letter.
    pub(super) fn is_opcode(self) -> bool {
        self.text.strip_prefix("Op").is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_uppercase()))
    }

    /// Whether it is like `!0x1234`.
    pub(super) fn is_raw_word(self) -> bool {
        self.text.starts_with('!')
    }

    pub(super) fn string(self) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.strip_prefix(b"\"")?.strip_suffix(b"\"")?.iter().copied();
        let unescaped = || bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) });
        Some(std::iter::from_fn(unescaped).collect())
    }
}

/// A piece of the input for a message: short, and without control characters.
pub(super) fn quoted(bytes: &[u8]) -> String {
    const MAX_QUOTED_BYTES: usize = 40;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_QUOTED_BYTES)]);
    format!("`{}`", super::escape_controls(&start))
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// How many lines end in the first `length` bytes, each with LF, CRLF or CR.
pub(super) fn count_line_ends(text: &[u8], length: usize) -> u32 {
    let ends_line = |&at: &usize| is_line_end(text[at]) && !text[at..].starts_with(b"\r\n");
    (0..length).filter(ends_line).count() as u32
}

#[derive(Default)]
pub(super) struct Lexed<'t> {
    /// The comments before the first token.
    pub header: Vec<&'t [u8]>,
    pub tokens: Vec<Token<'t>>,
}

pub(super) fn lex(text: &[u8]) -> Result<Lexed<'_>, ReadError> {
    let mut lexed = Lexed::default();
    let mut rest = text;
    let mut line = 1;
    while let Some(&first) = rest.first() {
        let offset = text.len() - rest.len();
        let fail = |message: &str| Token::new(&[], line, offset).error(message);
        let space = space_length(rest);
        let length = match first {
            _ if space > 0 => space,
            b';' => rest.iter().copied().position(is_line_end).unwrap_or(rest.len()),
            b'"' => string_length(rest).ok_or_else(|| fail("a string lacks its closing quote"))?,
            _ if is_punctuation(first) => 1,
            _ => word_length(rest),
        };
        let (bytes, after) = rest.split_at(length);
        match first {
            _ if space > 0 => {}
            b';' if lexed.tokens.is_empty() => lexed.header.push(bytes),
            b';' => {}
            _ if bytes.contains(&0) => return Err(fail(ZERO_BYTE)),
            _ => lexed.tokens.push(Token::new(bytes, line, offset)),
        }
        line += count_line_ends(rest, length);
        rest = after;
    }
    Ok(lexed)
}

const ZERO_BYTE: &str = "this is not SPIR-V: it lacks the magic number of a binary, and has a zero byte, \
                         which assembly has only as UTF-16 with a byte order mark";

fn is_punctuation(byte: u8) -> bool {
    matches!(byte, b'=' | b'(' | b',' | b')')
}

/// The bytes of the white space character that `text` starts with, or zero. A byte order mark counts as one.
fn space_length(text: &[u8]) -> usize {
    let first = match text[0] {
        byte if byte.is_ascii() => Some(char::from(byte)),
        _ => text[..text.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()),
    };
    first.filter(|&first| first.is_whitespace() || first == '\u{feff}').map_or(0, char::len_utf8)
}

fn word_length(text: &[u8]) -> usize {
    let ends_word = |&at: &usize| text[at] == b';' || is_punctuation(text[at]) || space_length(&text[at..]) > 0;
    (1..text.len()).find(ends_word).unwrap_or(text.len())
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}
