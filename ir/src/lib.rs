//! SPIR-V in flat arenas: the [`Module`], its binary and text forms, the [`Editor`] and the [`analysis`] caches.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.
//!
//! The IR is SPIR-V itself. One handle, [`Inst`], names an instruction and its result. Reading a module checks that
//! it follows the grammar and that every id is defined, so no lookup fails afterwards; whether it is *valid* is the
//! validator's business. With no edits, a module is written back word for word.

pub mod analysis;
mod annotations;
mod binary;
mod constants;
mod editor;
mod error;
mod float;
mod flow;
mod handle;
mod location;
mod module;
mod opcodes;
mod operands;
mod order;
mod read;
mod text;
mod type_classes;
mod types;
mod uses;
pub mod view;

pub use annotations::Decorated;
pub use binary::{MAX_INSTRUCTION_WORDS, WriteError};
#[doc(hidden)]
pub use binary::{Snapshot, stream};
pub use editor::{Builder, Editor, Position};
#[doc(hidden)]
pub use editor::{Change, Changes};
pub use error::{Place, ReadError};
pub use handle::{Block, Func, Inst, InstMap, Operand, Type};
pub use location::{Location, Markers, SourceLine};
#[doc(hidden)]
pub use module::DEFAULT_MAX_ID_BOUND;
pub use module::{Epoch, Module};
pub use operands::{Field, Operands, decode_string, encode_string};
pub use order::{Cursor, Section};
pub use read::MAX_INPUT_BYTES;
pub use spv_opt_grammar as grammar;
#[doc(hidden)]
pub use text::{Assembled, Numbering, assemble_words, decode_text, listing, words_of};
pub use text::{Names, escape_controls, parse_word};
pub use types::{ImageType, TypeKind};
pub use uses::Use;
