//! Values on their way between C and Rust.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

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

/// Turns a panic into its message, since it must not unwind into C.
pub(crate) fn guard<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("a bug in spv-opt: {}", cause.unwrap_or("a panic"))
    })
}

/// A struct that C reads, followed by what its pointers point into. C may change the first without harm.
#[repr(C)]
pub(crate) struct Backed<View, Storage>(View, Storage);

impl<View, Storage> Backed<View, Storage> {
    pub(crate) fn hand_out(mut storage: Storage, view: impl FnOnce(&mut Storage) -> View) -> *mut View {
        Box::into_raw(Box::new(Backed(view(&mut storage), storage))).cast()
    }

    /// `view` is null, or came from `hand_out` with the same types.
    pub(crate) unsafe fn destroy(view: *mut View) {
        if !view.is_null() {
            drop(unsafe { Box::from_raw(view.cast::<Self>()) });
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_its_message() {
        assert_eq!(super::guard(|| panic!("pass {}", 3)), Err::<(), _>("a bug in spv-opt: pass 3".into()));
    }
}
