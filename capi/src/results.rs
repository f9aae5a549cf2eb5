//! What the library hands back: codes, binaries and diagnostics.

use std::ffi::c_char;
use std::io::Write;

use spv_opt::Error;
use spv_opt::ir::Place;

use crate::boundary::{Backed, c_string, text};

/// The result codes of SPIRV-Tools that this library returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum spv_result_t {
    /// All went well.
    SPV_SUCCESS = 0,
    /// The optimizer gave no module, or the library has a bug.
    SPV_ERROR_INTERNAL = -1,
    /// A pointer that is needed is null.
    SPV_ERROR_INVALID_POINTER = -3,
    /// The words are not a module.
    SPV_ERROR_INVALID_BINARY = -4,
    /// The diagnostic is null.
    SPV_ERROR_INVALID_DIAGNOSTIC = -8,
    /// The module breaks a rule.
    SPV_ERROR_INVALID_DATA = -14,
}

/// A place in a binary.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct spv_position_t {
    /// Zero.
    pub line: usize,
    /// Zero.
    pub column: usize,
    /// The word at which decoding stopped. Otherwise zero, and the message names the instruction.
    pub index: usize,
}

impl spv_position_t {
    pub(crate) fn of(error: &Error) -> spv_position_t {
        match error {
            Error::Read(error) if let Place::Word(index) = error.place => {
                spv_position_t { index, ..Default::default() }
            }
            _ => spv_position_t::default(),
        }
    }
}

/// A module that the caller owns.
#[repr(C)]
pub struct spv_const_binary_t {
    /// Its words, in either byte order.
    pub code: *const u32,
    /// How many there are.
    pub wordCount: usize,
}

/// A module that the library made.
#[repr(C)]
pub struct spv_binary_t {
    /// Its words.
    pub code: *mut u32,
    /// How many there are.
    pub wordCount: usize,
}

/// A message with its place.
#[repr(C)]
pub struct spv_diagnostic_t {
    /// The place.
    pub position: spv_position_t,
    /// The message.
    pub error: *mut c_char,
    /// Whether the place is in text. False in all that the library makes.
    pub isTextSource: bool,
}

/// A handle, to be freed with `spvBinaryDestroy`.
pub type spv_binary = *mut spv_binary_t;
/// A handle, to be freed with `spvDiagnosticDestroy`.
pub type spv_diagnostic = *mut spv_diagnostic_t;

pub(crate) fn new_binary(words: Vec<u32>) -> spv_binary {
    Backed::hand_out(words, |words| spv_binary_t { code: words.as_mut_ptr(), wordCount: words.len() })
}

pub(crate) fn new_diagnostic(position: spv_position_t, message: &str) -> spv_diagnostic {
    let view =
        |bytes: &mut Vec<u8>| spv_diagnostic_t { position, error: bytes.as_mut_ptr().cast(), isTextSource: false };
    Backed::hand_out(c_string(message).into_bytes_with_nul(), view)
}

/// Frees a binary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvBinaryDestroy(binary: spv_binary) {
    unsafe { Backed::<_, Vec<u32>>::destroy(binary) }
}

/// Makes a diagnostic with a copy of the message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticCreate(
    position: Option<&spv_position_t>,
    message: *const c_char,
) -> spv_diagnostic {
    new_diagnostic(position.copied().unwrap_or_default(), &unsafe { text(message) }.unwrap_or_default())
}

/// Frees a diagnostic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticDestroy(diagnostic: spv_diagnostic) {
    unsafe { Backed::<_, Vec<u8>>::destroy(diagnostic) }
}

/// Writes a diagnostic to standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticPrint(diagnostic: Option<&spv_diagnostic_t>) -> spv_result_t {
    let Some(message) = diagnostic.and_then(|diagnostic| unsafe { text(diagnostic.error) }) else {
        return spv_result_t::SPV_ERROR_INVALID_DIAGNOSTIC;
    };
    writeln!(std::io::stderr(), "{message}").map_or(spv_result_t::SPV_ERROR_INTERNAL, |()| spv_result_t::SPV_SUCCESS)
}
