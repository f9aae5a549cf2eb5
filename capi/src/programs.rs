//! The jobs on whole programs: linking, the stages of a pipeline, and the profile of a device.

use std::ffi::c_char;

use spv_opt::khronos::{self, Code, Message};
use spv_opt::{LinkOptions, Profile};

use crate::boundary::{bad_pointer, guard, slice, text};
use crate::context::{Context, answer};
use crate::handle::{Handle, Out};
use crate::optimizer::{Session, attempt, produce};
use crate::options::OptimizerOptions;
use crate::results::{Binary, Diagnostic, SUCCESS, spv_result_t};

const CREATE_LIBRARY: u32 = 1;
const ALLOW_PARTIAL_LINKAGE: u32 = 1 << 1;
const ALLOW_POINTER_MISMATCH: u32 = 1 << 2;
const USE_HIGHEST_VERSION: u32 = 1 << 3;

/// The errors of a job on several modules are not about the words of any one.
const NO_WORDS: &[u32] = &[];

/// `spv_opt_module_t`
#[repr(C)]
struct NamedModule {
    name: *const c_char,
    words: *const u32,
    word_count: usize,
}

unsafe fn named<'a>(modules: *const NamedModule, count: usize) -> Option<Vec<(String, &'a [u32])>> {
    let read = |(module, number): (&NamedModule, usize)| {
        let name = unsafe { text(module.name) }.map_or_else(|| format!("module {number}"), String::from);
        Some((name, unsafe { slice(module.words, module.word_count) }?))
    };
    unsafe { slice(modules, count) }?.iter().zip(1..).map(read).collect()
}

fn link_options(flags: u32) -> Option<LinkOptions> {
    let mut options = LinkOptions::default();
    options.create_library = flags & CREATE_LIBRARY != 0;
    options.allow_partial_linkage = flags & ALLOW_PARTIAL_LINKAGE != 0;
    options.allow_pointer_mismatch = flags & ALLOW_POINTER_MISMATCH != 0;
    options.use_highest_version = flags & USE_HIGHEST_VERSION != 0;
    (flags < USE_HIGHEST_VERSION << 1).then_some(options)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_link(
    optimizer: Handle<Session>,
    modules: *const NamedModule,
    count: usize,
    flags: u32,
    output: Out<Binary>,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_link(optimizer, modules, count, flags, output, options) on optimizer);
    output.clear();
    let Some(modules) = (unsafe { named(modules, count) }) else { return Code::InvalidPointer as spv_result_t };
    let Some(link_options) = link_options(flags) else { return Code::InvalidValue as spv_result_t };
    produce(optimizer, Some(NO_WORDS), options, output, |session, job, _| {
        let linked = job.link_and(modules, link_options, |linked| session.run(&job, linked))?;
        Ok(linked.words().into())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_link_in_context(
    context: Handle<Context>,
    modules: *const NamedModule,
    count: usize,
    flags: u32,
    output: Out<Binary>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spv_opt_link_in_context(context, modules, count, flags, output, diagnostic) on context);
    output.clear();
    answer(context, diagnostic, |target| {
        let modules = unsafe { named(modules, count) }.filter(|_| !output.is_null()).ok_or_else(bad_pointer)?;
        let unsupported = || Message::new(Code::InvalidValue, "the linker lacks an option, such as function variants");
        output.put(khronos::link(modules, target, link_options(flags).ok_or_else(unsupported)?)?.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_validate_stages(
    optimizer: Handle<Session>,
    modules: *const NamedModule,
    count: usize,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_validate_stages(optimizer, modules, count, options) on optimizer);
    let Some(modules) = (unsafe { named(modules, count) }) else { return Code::InvalidPointer as spv_result_t };
    let result = attempt(optimizer, Some(NO_WORDS), options, |session, job, _| {
        job.validate_stages(modules).map(|warnings| session.warn(&warnings))
    });
    result.err().unwrap_or(SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_run_stages(
    optimizer: Handle<Session>,
    modules: *const NamedModule,
    count: usize,
    outputs: Out<Binary>,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_run_stages(optimizer, modules, count, outputs, options) on optimizer);
    if outputs.is_null() {
        return Code::InvalidPointer as spv_result_t;
    }
    (0..count).for_each(|index| outputs.element(index).clear());
    let Some(modules) = (unsafe { named(modules, count) }) else { return Code::InvalidPointer as spv_result_t };
    let result = attempt(optimizer, Some(NO_WORDS), options, |session, job, _| {
        for (index, output) in job.run_stages(modules)?.iter().enumerate() {
            session.tell(output);
            outputs.element(index).put(output.words().into());
        }
        Ok(())
    });
    result.err().unwrap_or(SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_set_profile(
    mut optimizer: Handle<Session>,
    files: *const *const c_char,
    count: usize,
    name: *const c_char,
) -> bool {
    hand_on!(spv_opt_set_profile(optimizer, files, count, name) on optimizer);
    let Some(session) = optimizer.get_mut() else { return false };
    let profile = guard(|| {
        let texts = |files: &[_]| files.iter().map(|&file| unsafe { text(file) }).collect::<Option<Vec<_>>>();
        let files = unsafe { slice(files, count) }.and_then(texts).ok_or_else(bad_pointer)?;
        let (first, others) = files.split_first().ok_or_else(bad_pointer)?;
        let others = others.iter().map(|other| other.as_bytes());
        let profile = Profile::from_json_among(first.as_bytes(), unsafe { text(name) }.as_deref(), others);
        profile.map_err(|error| Message::new(Code::InvalidData, error.to_string()))
    });
    let profile = profile.inspect_err(|message| session.consumer.fail(message));
    profile.map(|profile| session.change(|job| job.profile(profile))).is_ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_validate(
    optimizer: Handle<Session>,
    words: *const u32,
    word_count: usize,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spv_opt_validate(optimizer, words, word_count, options) on optimizer);
    let result = attempt(optimizer, unsafe { slice(words, word_count) }, options, |session, job, words| {
        job.validate(words).map(|warnings| session.warn(&warnings))
    });
    result.err().unwrap_or(SUCCESS)
}
