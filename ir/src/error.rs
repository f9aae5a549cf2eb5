//! Why an input is not a module.

use std::fmt;

/// Input that is neither a well-formed SPIR-V binary nor assembly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
#[non_exhaustive]
pub struct ReadError {
    /// Where reading stopped.
    pub place: Place,
    /// What is wrong there.
    pub message: String,
    /// In assembly, how many bytes stand before the place.
    #[doc(hidden)]
    pub offset: usize,
}

impl ReadError {
    #[cold]
    pub(crate) fn new(place: Place, message: impl Into<String>) -> ReadError {
        ReadError { place, message: message.into(), offset: 0 }
    }
}

/// A place in an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// An offset in a binary, in words.
    Word(usize),
    /// A line of assembly, from 1.
    Line(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Word(offset) => write!(f, "byte {:#x}", offset * 4),
            Place::Line(line) => write!(f, "line {line}"),
        }
    }
}
