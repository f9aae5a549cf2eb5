//! Preparing a module once, and specializing it many times.

use spv_opt::khronos::{Code, Message};
use spv_opt::{Prepared, SpecEntry};

use crate::boundary::{bad_pointer, guard, slice};
use crate::handle::{Handle, Out, destructors};
use crate::optimizer::{Session, produce};
use crate::options::OptimizerOptions;
use crate::results::{Binary, Diagnostic, SUCCESS, spv_result_t};

/// `VkSpecializationInfo`
#[repr(C)]
struct SpecializationInfo {
    entry_count: u32,
    entries: *const SpecEntry,
    data_size: usize,
    data: *const u8,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_prepare(
    optimizer: Handle<Session>,
    words: *const u32,
    word_count: usize,
    prepared: Out<Prepared>,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_prepare(optimizer, words, word_count, prepared, options) on optimizer);
    produce(optimizer, unsafe { slice(words, word_count) }, options, prepared, |_, job, words| job.prepare(words))
}

destructors!(spv_opt_prepared_destroy: Prepared);

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_specialize(
    prepared: Handle<Prepared>,
    info: Option<&SpecializationInfo>,
    output: Out<Binary>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spv_opt_specialize(prepared, info, output, diagnostic) on prepared);
    output.clear();
    diagnostic.clear();
    let result = guard(|| {
        let prepared = prepared.get().filter(|_| !output.is_null()).ok_or_else(bad_pointer)?;
        let parts = |info: &SpecializationInfo| unsafe {
            slice(info.entries, info.entry_count as usize).zip(slice(info.data, info.data_size))
        };
        let (entries, data) = info.map_or(Some((&[][..], &[][..])), parts).ok_or_else(bad_pointer)?;
        let refused = |error: spv_opt::Error| Message { code: Code::InvalidValue, ..(&error.diagnostics()[0]).into() };
        output.put(prepared.specialize_from_bytes(entries, data).map_err(refused)?.into());
        Ok(())
    });
    let Err(message) = result else { return SUCCESS };
    diagnostic.put((&message).into());
    message.code as spv_result_t
}
