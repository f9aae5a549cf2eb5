//! Values on their way between C and Rust.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use spv_opt::khronos::{Code, Message};

/// None for a null pointer with a count.
pub(crate) unsafe fn slice<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    match count {
        0 => Some(&[]),
        _ => (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) }),
    }
}

pub(crate) unsafe fn text<'a>(start: *const c_char) -> Option<Cow<'a, str>> {
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy())
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn bad_pointer() -> Message {
    Message::new(Code::InvalidPointer, "a pointer is null, or its object is not one of this library")
}

/// Turns a panic into its message, since it must not unwind into C.
pub(crate) fn guard<T>(work: impl FnOnce() -> Result<T, Message>) -> Result<T, Message> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Message::new(Code::Internal, format!("a bug in spv-opt: {}", cause.unwrap_or("a panic"))))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_its_message() {
        let message = super::guard::<()>(|| panic!("pass {}", 3)).unwrap_err();
        assert_eq!((message.code, &*message.text), (super::Code::Internal, "a bug in spv-opt: pass 3"));
    }
}
