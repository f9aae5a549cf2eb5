//! Splits assembly into tokens.

use crate::{Place, ReadError};

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    /// As written: a string keeps its quotes and backslashes.
    pub text: &'t str,
    pub line: u32,
}

impl<'t> Token<'t> {
    pub(super) fn error(self, message: impl Into<String>) -> ReadError {
        ReadError::new(Place::Line(self.line as usize), message)
    }

    /// The token for a message: short, and without control characters.
    pub(super) fn quoted(self) -> String {
        format!("`{}`", super::escape_controls(&self.text.chars().take(40).collect::<String>()))
    }

    pub(super) fn id_name(self) -> Option<&'t str> {
        self.text.strip_prefix('%').filter(|name| !name.is_empty())
    }

    /// Enumerants like `OpenCL` go on with a small letter.
    pub(super) fn is_opcode(self) -> bool {
        self.text.strip_prefix("Op").is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_uppercase()))
    }

    pub(super) fn string(self) -> Option<String> {
        let mut characters = self.text.strip_prefix('"')?.strip_suffix('"')?.chars();
        Some(
            std::iter::from_fn(|| {
                characters.next().and_then(|each| if each == '\\' { characters.next() } else { Some(each) })
            })
            .collect(),
        )
    }
}

pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, ReadError> {
    let (mut tokens, mut rest, mut line) = (Vec::new(), text, 1);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' => string_length(rest)
                .ok_or_else(|| Token { text: rest, line }.error("a string lacks its closing quote"))?,
            '=' => 1,
            _ if is_space(first) => first.len_utf8(),
            _ => rest.find(|each| is_space(each) || matches!(each, ';' | '=')).unwrap_or(rest.len()),
        };
        let (text, after) = rest.split_at(length);
        if first != ';' && !is_space(first) {
            tokens.push(Token { text, line });
        }
        line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        rest = after;
    }
    Ok(tokens)
}

/// A byte order mark counts as space.
fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

fn string_length(text: &str) -> Option<usize> {
    let mut is_escaped = true;
    let closes = |byte| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    text.bytes().position(closes).map(|quote| quote + 1)
}
