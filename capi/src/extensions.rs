//! What an optimizer can do beyond SPIRV-Tools' C interface.

use std::ffi::{CStr, CString, c_char};
use std::sync::{Mutex, PoisonError};

use spv_opt::{Pass, Summary, Verdict};

use crate::boundary::{c_string, slice, text};
use crate::callbacks::UserData;
use crate::handle::{Handle, Out};
use crate::optimizer::{Session, produce};
use crate::options::OptimizerOptions;
use crate::results::{Binary, Text, spv_result_t};

/// False without an optimizer or a pass.
pub(crate) fn register(mut optimizer: Handle<Session>, pass: Option<Pass>) -> bool {
    optimizer.get_mut().zip(pass).map(|(session, pass)| session.change(|job| job.pass(pass))).is_some()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_register_specialize(
    optimizer: Handle<Session>,
    constant: *const c_char,
    value: *const c_char,
) -> bool {
    hand_on!(spv_opt_register_specialize(optimizer, constant, value) on optimizer);
    let arguments = unsafe { text(constant).zip(text(value)) };
    register(optimizer, arguments.map(|(constant, value)| Pass::specialize(&constant, &value)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_register_spec_default(
    optimizer: Handle<Session>,
    id: u32,
    words: *const u32,
    word_count: usize,
) -> bool {
    hand_on!(spv_opt_register_spec_default(optimizer, id, words, word_count) on optimizer);
    register(optimizer, unsafe { slice(words, word_count) }.map(|words| Pass::set_spec_default_words(id, words)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_list_passes(
    optimizer: Handle<Session>,
    visit: Option<unsafe extern "C" fn(UserData, *const c_char)>,
    data: UserData,
) {
    hand_on!(spv_opt_list_passes(optimizer, visit, data) on optimizer);
    let Some((session, visit)) = optimizer.get().zip(visit) else { return };
    session.job.pipeline(None).iter().for_each(|pass| unsafe { visit(data, interned(pass.name())) });
}

/// A copy with a NUL that lives as long as the library.
fn interned(name: &str) -> *const c_char {
    static NAMES: Mutex<Vec<CString>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = c_string(name);
    let known = names.iter().find(|&each| *each == name).map(|each| CStr::as_ptr(each));
    known.unwrap_or_else(|| names.push_mut(name).as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_explain(
    optimizer: Handle<Session>,
    words: *const u32,
    word_count: usize,
    name: *const c_char,
    json: Out<Text>,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_explain(optimizer, words, word_count, name, json, options) on optimizer);
    let name = unsafe { text(name) }.unwrap_or_default().into_owned();
    produce(optimizer, unsafe { slice(words, word_count) }, options, json, |_, job, words| {
        Ok(Summary::new(&[(name, job.explain(words)?)]).to_json().into_bytes().into())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_run_verified(
    optimizer: Handle<Session>,
    words: *const u32,
    word_count: usize,
    output: Out<Binary>,
    options: Handle<OptimizerOptions>,
    is_verified: *mut bool,
) -> spv_result_t {
    hand_on!(spv_opt_run_verified(optimizer, words, word_count, output, options, is_verified) on optimizer);
    let mut is_same = false;
    let result = produce(optimizer, unsafe { slice(words, word_count) }, options, output, |session, job, words| {
        let job = if job.verifies() { job } else { job.verify() };
        let output = session.run(&job, words)?;
        if let Some(Verdict::Same(coverage)) = output.verdict {
            session.consumer.inform(&format!("verified: {coverage}"));
            is_same = true;
        }
        Ok(output.words().into())
    });
    if !is_verified.is_null() {
        unsafe { is_verified.write(is_same) };
    }
    result
}
