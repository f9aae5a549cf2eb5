//! The validator.

use spv_opt::ir::grammar::Op;
use spv_opt::ir::{Editor, Module, Section};
use spv_opt::{Error, Optimizer, Target};

use crate::boundary::{guard, slice};
use crate::environment::{spv_target_env, target_of};
use crate::options::spv_validator_options_t;
use crate::results::spv_result_t::*;
use crate::results::{new_diagnostic, spv_const_binary_t, spv_diagnostic, spv_position_t, spv_result_t};

/// The environment that modules are validated against.
pub struct spv_context_t(Target);

/// A handle.
pub type spv_context = *mut spv_context_t;
/// A handle.
pub type spv_const_context = *const spv_context_t;

/// Makes a context, or returns null if the environment is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn spvContextCreate(env: spv_target_env) -> Option<Box<spv_context_t>> {
    target_of(env).map(|target| Box::new(spv_context_t(target)))
}

/// Frees a context.
#[unsafe(no_mangle)]
pub extern "C" fn spvContextDestroy(context: Option<Box<spv_context_t>>) {
    drop(context);
}

/// Validates a module. Unless `diagnostic` is null, it receives the first error, or null if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidateWithOptions(
    context: Option<&spv_context_t>,
    options: Option<&spv_validator_options_t>,
    binary: Option<&spv_const_binary_t>,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    let words = binary.and_then(|binary| unsafe { slice(binary.code, binary.wordCount) });
    let nowhere = spv_position_t::default();
    let failure = match context.zip(words) {
        None => Some((SPV_ERROR_INVALID_POINTER, nowhere, "the context or the binary is null".into())),
        Some((context, words)) => guard(|| failure(context.0, options.copied().unwrap_or_default(), words))
            .unwrap_or_else(|panic| Some((SPV_ERROR_INTERNAL, nowhere, panic))),
    };
    if !diagnostic.is_null() {
        let made = failure.as_ref().map(|(_, position, message)| new_diagnostic(*position, message));
        unsafe { diagnostic.write(made.unwrap_or_default()) };
    }
    failure.map_or(SPV_SUCCESS, |(code, ..)| code)
}

/// The same with the default options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidate(
    context: Option<&spv_context_t>,
    binary: Option<&spv_const_binary_t>,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe { spvValidateWithOptions(context, None, binary, diagnostic) }
}

/// The same for bare words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidateBinary(
    context: Option<&spv_context_t>,
    words: *const u32,
    word_count: usize,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe { spvValidate(context, Some(&spv_const_binary_t { code: words, wordCount: word_count }), diagnostic) }
}

fn failure(
    target: Target,
    options: spv_validator_options_t,
    words: &[u32],
) -> Option<(spv_result_t, spv_position_t, String)> {
    let job = options.apply(Optimizer::new().target(target));
    let mut error = job.validate(words).err()?;
    if options.hides_names {
        error = without_names(words).and_then(|module| job.validate(module).err()).unwrap_or(error);
    }
    let code = if matches!(error, Error::Read(_)) { SPV_ERROR_INVALID_BINARY } else { SPV_ERROR_INVALID_DATA };
    let message = error.diagnostics().iter().find(|it| it.is_error()).map(ToString::to_string);
    Some((code, spv_position_t::of(&error), message.unwrap_or_default()))
}

fn without_names(words: &[u32]) -> Option<Module> {
    let mut editor = Editor::new(Module::from_words(words).ok().filter(|module| !module.is_opaque())?);
    editor.erase_where(Section::of(Op::Name)?, |module, inst| module.op(inst) == Op::Name);
    Some(editor.finish())
}
