//! The optimizer.

use std::ffi::c_char;

use spv_opt::flags::FlagError;
use spv_opt::{Error, Optimizer, Preserve};

use self::spv_message_level_t::*;
use crate::boundary::{c_string, guard, slice, text};
use crate::environment::{spv_target_env, target_of};
use crate::options::spv_optimizer_options_t;
use crate::results::spv_result_t::*;
use crate::results::{new_binary, spv_binary, spv_position_t, spv_result_t};

/// How grave a message is.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum spv_message_level_t {
    /// Not used.
    SPV_MSG_FATAL,
    /// A bug in the library.
    SPV_MSG_INTERNAL_ERROR,
    /// A fault in the module or a flag.
    SPV_MSG_ERROR,
    /// Something that did not stop the run.
    SPV_MSG_WARNING,
    /// A change that `--verbose` explains.
    SPV_MSG_INFO,
    /// Not used.
    SPV_MSG_DEBUG,
}

/// Receives messages. Its arguments live only during the call, and it must not unwind.
pub type spv_message_consumer = Option<
    unsafe extern "C" fn(
        level: spv_message_level_t,
        source: *const c_char,
        position: *const spv_position_t,
        message: *const c_char,
    ),
>;

/// A sequence of passes. Several threads may run it at once.
pub struct spv_optimizer_t {
    job: Optimizer,
    consumer: spv_message_consumer,
}

impl spv_optimizer_t {
    fn say(&self, level: spv_message_level_t, position: spv_position_t, message: &str) {
        if let Some(consumer) = self.consumer {
            unsafe { consumer(level, c"".as_ptr(), &position, c_string(message).as_ptr()) };
        }
    }

    fn report(&self, error: &Error) {
        let is_bug = matches!(error, Error::Broken { .. } | Error::Miscompiled { .. });
        for diagnostic in error.diagnostics() {
            let level = if is_bug { SPV_MSG_INTERNAL_ERROR } else { SPV_MSG_ERROR };
            self.say(level, spv_position_t::of(error), &diagnostic.to_string());
        }
    }
}

/// Changes the job, or leaves it as it is and tells the consumer why.
pub(crate) fn register(
    optimizer: Option<&mut spv_optimizer_t>,
    change: impl FnOnce(Optimizer) -> Result<Optimizer, FlagError>,
) -> bool {
    let Some(optimizer) = optimizer else { return false };
    let (level, message) = match guard(|| change(optimizer.job.clone())) {
        Ok(Ok(job)) => {
            optimizer.job = job;
            return true;
        }
        Ok(Err(error)) => (SPV_MSG_ERROR, error.to_string()),
        Err(panic) => (SPV_MSG_INTERNAL_ERROR, panic),
    };
    optimizer.say(level, spv_position_t::default(), &message);
    false
}

unsafe fn register_flags(
    optimizer: Option<&mut spv_optimizer_t>,
    flags: *const *const c_char,
    count: usize,
    kept: Preserve,
) -> bool {
    let texts = |flags: &[_]| flags.iter().map(|&flag| unsafe { text(flag) }).collect::<Option<Vec<_>>>();
    let flags = unsafe { slice(flags, count) }.and_then(texts);
    flags.is_some_and(|flags| register(optimizer, |job| job.preserve(kept).flags(flags)))
}

/// Makes an optimizer without passes, or returns null if the environment is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerCreate(env: spv_target_env) -> Option<Box<spv_optimizer_t>> {
    target_of(env).map(|target| Box::new(spv_optimizer_t { job: Optimizer::new().target(target), consumer: None }))
}

/// Frees an optimizer.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerDestroy(optimizer: Option<Box<spv_optimizer_t>>) {
    drop(optimizer);
}

/// Sets the function that receives errors and warnings. Without one they are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerSetMessageConsumer(
    optimizer: Option<&mut spv_optimizer_t>,
    consumer: spv_message_consumer,
) {
    if let Some(optimizer) = optimizer {
        optimizer.consumer = consumer;
    }
}

/// Adds the passes of `--legalize-hlsl`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerRegisterLegalizationPasses(optimizer: Option<&mut spv_optimizer_t>) {
    register(optimizer, |job| Ok(job.legalize_hlsl()));
}

/// Adds the passes of `-O`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerRegisterPerformancePasses(optimizer: Option<&mut spv_optimizer_t>) {
    register(optimizer, |job| Ok(job.optimize()));
}

/// Adds the passes of `-Os`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerRegisterSizePasses(optimizer: Option<&mut spv_optimizer_t>) {
    register(optimizer, |job| Ok(job.optimize_for_size()));
}

/// Applies a flag of the command, like `--strip-debug` or `--specialize=3=64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassFromFlag(
    optimizer: Option<&mut spv_optimizer_t>,
    flag: *const c_char,
) -> bool {
    unsafe { register_flags(optimizer, &flag, 1, Preserve::empty()) }
}

/// Applies all of the flags, or none if one is wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassesFromFlags(
    optimizer: Option<&mut spv_optimizer_t>,
    flags: *mut *const c_char,
    flag_count: usize,
) -> bool {
    unsafe { register_flags(optimizer, flags, flag_count, Preserve::empty()) }
}

/// The same, and `--preserve-interface`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(
    optimizer: Option<&mut spv_optimizer_t>,
    flags: *mut *const c_char,
    flag_count: usize,
) -> bool {
    unsafe { register_flags(optimizer, flags, flag_count, Preserve::INTERFACE) }
}

/// Runs the passes. On failure `output` receives null and the consumer the reasons. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRun(
    optimizer: Option<&spv_optimizer_t>,
    words: *const u32,
    word_count: usize,
    output: *mut spv_binary,
    options: Option<&spv_optimizer_options_t>,
) -> spv_result_t {
    if output.is_null() {
        return SPV_ERROR_INVALID_POINTER;
    }
    unsafe { output.write(std::ptr::null_mut()) };
    let Some((optimizer, words)) = optimizer.zip(unsafe { slice(words, word_count) }) else {
        return SPV_ERROR_INVALID_POINTER;
    };
    let nowhere = spv_position_t::default();
    let result = guard(|| {
        let job = options.copied().unwrap_or_default().apply(optimizer.job.clone());
        let result = job.run(words).inspect_err(|error| optimizer.report(error)).ok()?;
        result.warnings.iter().for_each(|warning| optimizer.say(SPV_MSG_WARNING, nowhere, &warning.to_string()));
        result.notes.iter().for_each(|note| optimizer.say(SPV_MSG_INFO, nowhere, note));
        Some(result.words())
    });
    match result.inspect_err(|panic| optimizer.say(SPV_MSG_INTERNAL_ERROR, nowhere, panic)) {
        Ok(Some(words)) => {
            unsafe { output.write(new_binary(words)) };
            SPV_SUCCESS
        }
        _ => SPV_ERROR_INTERNAL,
    }
}
