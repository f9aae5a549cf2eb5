//! What the library hands back: codes, binaries, texts and diagnostics.
//!
//! Each object starts with the fields that C reads, and ends with what they point into. C may change the former.

use std::ffi::{c_char, c_int};
use std::io::Write;

use spv_opt::khronos::{Code, Message, Position};

use crate::boundary::{c_string, text};
use crate::handle::{Handle, destructors};

/// A callback may return any number, so this is no enum.
pub(crate) type spv_result_t = c_int;

pub(crate) const SUCCESS: spv_result_t = 0;

/// `spv_binary_t`
#[repr(C)]
pub(crate) struct Binary {
    code: *mut u32,
    word_count: usize,
    storage: Vec<u32>,
}

impl From<Vec<u32>> for Binary {
    fn from(mut storage: Vec<u32>) -> Binary {
        Binary { code: storage.as_mut_ptr(), word_count: storage.len(), storage }
    }
}

/// `spv_text_t`
#[repr(C)]
pub(crate) struct Text {
    start: *const u8,
    length: usize,
    storage: Vec<u8>,
}

impl From<Vec<u8>> for Text {
    fn from(mut storage: Vec<u8>) -> Text {
        let length = storage.len();
        storage.push(0);
        Text { start: storage.as_ptr(), length, storage }
    }
}

/// `spv_diagnostic_t`, which a caller may also fill in by itself.
#[repr(C)]
struct DiagnosticFields {
    position: Position,
    error: *mut c_char,
    is_text_source: bool,
}

#[repr(C)]
pub(crate) struct Diagnostic {
    fields: DiagnosticFields,
    storage: Vec<u8>,
}

impl From<&Message> for Diagnostic {
    fn from(message: &Message) -> Diagnostic {
        let mut storage = c_string(&message.text).into_bytes_with_nul();
        let is_text_source = message.is_in_text();
        let fields =
            DiagnosticFields { position: message.position, error: storage.as_mut_ptr().cast(), is_text_source };
        Diagnostic { fields, storage }
    }
}

destructors!(spvBinaryDestroy: Binary, spvTextDestroy: Text, spvDiagnosticDestroy: Diagnostic);

#[unsafe(no_mangle)]
unsafe extern "C" fn spvDiagnosticCreate(position: Option<&Position>, message: *const c_char) -> Handle<Diagnostic> {
    hand_on!(spvDiagnosticCreate(position, message));
    let mut message = Message::new(Code::Internal, unsafe { text(message) }.unwrap_or_default());
    message.position = position.copied().unwrap_or_default();
    Handle::new((&message).into())
}

/// The fields are public, so it prints a diagnostic of SPIRV-Tools as well.
#[unsafe(no_mangle)]
unsafe extern "C" fn spvDiagnosticPrint(diagnostic: Option<&DiagnosticFields>) -> spv_result_t {
    let Some((diagnostic, text)) = diagnostic.and_then(|fields| Some((fields, unsafe { text(fields.error) }?))) else {
        return Code::InvalidDiagnostic as spv_result_t;
    };
    let message = Message { position: diagnostic.position, ..Message::new(Code::Internal, text) };
    _ = writeln!(std::io::stderr(), "{}", message.render(diagnostic.is_text_source));
    SUCCESS
}
