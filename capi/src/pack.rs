//! The reader of shader packs, as `spv_pack.h` declares and describes it. This file is a module of `libspv_opt_c`, and
//! also all of `libspv_pack`.
//!
//! # Safety
//!
//! A pointer is null or points to what the header says. A pack's bytes stay as they are until it is closed.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use spv_opt_pack::{Pack, ReadError};

struct OpenPack {
    pack: Pack<'static>,
    names: Vec<CString>,
}

#[derive(Clone, Copy)]
#[repr(C)]
enum Status {
    Success,
    BadArgument,
    NotAPack,
    Version,
    CutShort,
    Damaged,
    NotFound,
    NoRoom,
}

/// For each status.
const MESSAGES: [&CStr; 8] = [
    c"success",
    c"a pointer is null",
    c"this is not a shader pack",
    c"the pack has a later format than this reader knows",
    c"the pack is cut short",
    c"the pack is damaged",
    c"the pack has no module of this name",
    c"the buffer is too small for the module",
];

impl From<ReadError> for Status {
    fn from(error: ReadError) -> Status {
        match error {
            ReadError::NotAPack => Status::NotAPack,
            ReadError::Version(_) => Status::Version,
            ReadError::CutShort => Status::CutShort,
            ReadError::NotFound(_) => Status::NotFound,
            _ => Status::Damaged,
        }
    }
}

fn status(work: impl FnOnce() -> Result<(), Status>) -> Status {
    work().err().unwrap_or(Status::Success)
}

unsafe fn pack_and_name<'a>(pack: *const OpenPack, name: *const c_char) -> Result<(&'a Pack<'a>, &'a str), Status> {
    let open = unsafe { pack.as_ref() }.filter(|_| !name.is_null()).ok_or(Status::BadArgument)?;
    let name = unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Status::NotFound)?;
    Ok((&open.pack, name))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_open(bytes: *const c_void, size: usize, opened: *mut *mut OpenPack) -> Status {
    if opened.is_null() {
        return Status::BadArgument;
    }
    unsafe { opened.write(std::ptr::null_mut()) };
    if bytes.is_null() {
        return Status::BadArgument;
    }
    status(|| {
        let pack = Pack::open(unsafe { std::slice::from_raw_parts(bytes.cast(), size) })?;
        let names = pack.entries().map(|entry| CString::new(entry.name).unwrap_or_default()).collect();
        unsafe { opened.write(Box::into_raw(Box::new(OpenPack { pack, names }))) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_close(pack: *mut OpenPack) {
    if !pack.is_null() {
        drop(unsafe { Box::from_raw(pack) });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_count(pack: *const OpenPack) -> usize {
    unsafe { pack.as_ref() }.map_or(0, |open| open.names.len())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_name(pack: *const OpenPack, index: usize) -> *const c_char {
    let name = unsafe { pack.as_ref() }.and_then(|open| open.names.get(index));
    name.map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_word_count(pack: *const OpenPack, name: *const c_char) -> usize {
    let entry = unsafe { pack_and_name(pack, name) }.and_then(|(pack, name)| Ok(pack.entry(name)?));
    entry.map_or(0, |entry| entry.bytes / 4)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_pack_read(pack: *const OpenPack, name: *const c_char, words: *mut u32, room: usize) -> Status {
    status(|| {
        let (pack, name) = unsafe { pack_and_name(pack, name) }?;
        if pack.entry(name)?.bytes / 4 > room {
            return Err(Status::NoRoom);
        }
        if words.is_null() {
            return Err(Status::BadArgument);
        }
        let module = pack.read(name)?;
        unsafe { words.copy_from_nonoverlapping(module.as_ptr(), module.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn spv_pack_message(status: c_int) -> *const c_char {
    MESSAGES.get(status as usize).unwrap_or(&c"an unknown status").as_ptr()
}
