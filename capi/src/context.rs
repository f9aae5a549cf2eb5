//! The functions of a context: the validator, the assembler and the disassembler.

use std::ffi::{c_int, c_void};

use spv_opt::ir::Numbering;
use spv_opt::ir::listing::Style;
use spv_opt::khronos::{self, Message};
use spv_opt::{Optimizer, Target};

use crate::boundary::{bad_pointer, guard, slice};
use crate::callbacks::{ClosureConsumer, Consumer, Release, UserData};
use crate::environment::{spv_target_env, target_of};
use crate::handle::{Handle, Out, destructors, setters};
use crate::options::ValidatorOptions;
use crate::results::{Binary, Diagnostic, SUCCESS, Text, spv_result_t};

/// `SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS`
const PRESERVE_NUMERIC_IDS: u32 = 1 << 1;
/// `SPV_BINARY_TO_TEXT_OPTION_PRINT`
const PRINT: u32 = 1 << 1;

unsafe extern "C" {
    /// The caller's own output goes through the buffer of C, and ours has to stay in order with it.
    fn puts(text: *const c_void) -> c_int;
}

pub(crate) struct Context {
    target: Target,
    consumer: Consumer,
}

/// `spv_const_binary_t`
#[repr(C)]
struct Words {
    code: *const u32,
    word_count: usize,
}

/// Does the work of a function. Its failure goes to the diagnostic, or without one to the context's consumer.
pub(crate) fn answer(
    context: Handle<Context>,
    diagnostic: Out<Diagnostic>,
    work: impl FnOnce(Target) -> Result<(), Message>,
) -> spv_result_t {
    diagnostic.clear();
    let context = context.get();
    let Err(message) = guard(|| work(context.ok_or_else(bad_pointer)?.target)) else { return SUCCESS };
    match context {
        Some(context) if diagnostic.is_null() => context.consumer.fail(&message),
        _ => diagnostic.put((&message).into()),
    }
    message.code as spv_result_t
}

#[unsafe(no_mangle)]
extern "C" fn spvContextCreate(env: spv_target_env) -> Handle<Context> {
    hand_on!(spvContextCreate(env));
    target_of(env).map_or(Handle::NULL, |target| Handle::new(Context { target, consumer: Consumer::Nowhere }))
}

destructors!(spvContextDestroy: Context);

setters! { context: Context;
    spv_opt_set_context_consumer(consumer: Option<ClosureConsumer>, data: UserData, release: Option<Release>) =>
        context.consumer = Consumer::Closure(consumer, data, release);
}

unsafe fn validate(target: Target, options: Handle<ValidatorOptions>, binary: Option<&Words>) -> Result<(), Message> {
    let options = options.or_default().ok_or_else(bad_pointer)?;
    let words = binary.and_then(|binary| unsafe { slice(binary.code, binary.word_count) }).ok_or_else(bad_pointer)?;
    khronos::validate(&options.apply(Optimizer::new().target(target)), words, !options.hides_names)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvValidateWithOptions(
    context: Handle<Context>,
    options: Handle<ValidatorOptions>,
    binary: Option<&Words>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvValidateWithOptions(context, options, binary, diagnostic) on context);
    answer(context, diagnostic, |target| unsafe { validate(target, options, binary) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvValidate(
    context: Handle<Context>,
    binary: Option<&Words>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvValidate(context, binary, diagnostic) on context);
    answer(context, diagnostic, |target| unsafe { validate(target, Handle::NULL, binary) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvValidateBinary(
    context: Handle<Context>,
    code: *const u32,
    word_count: usize,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvValidateBinary(context, code, word_count, diagnostic) on context);
    answer(context, diagnostic, |target| unsafe { validate(target, Handle::NULL, Some(&Words { code, word_count })) })
}

fn assemble(target: Target, text: Option<&[u8]>, options: u32, binary: Out<Binary>) -> Result<(), Message> {
    binary.clear();
    let text = text.filter(|_| !binary.is_null()).ok_or_else(bad_pointer)?;
    let numbering = if options & PRESERVE_NUMERIC_IDS == 0 { Numbering::InOrder } else { Numbering::AsWritten };
    binary.put(khronos::assemble(text, Some(target.version()), numbering)?.into());
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvTextToBinary(
    context: Handle<Context>,
    text: *const u8,
    length: usize,
    binary: Out<Binary>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvTextToBinary(context, text, length, binary, diagnostic) on context);
    answer(context, diagnostic, |target| assemble(target, unsafe { slice(text, length) }, 0, binary))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvTextToBinaryWithOptions(
    context: Handle<Context>,
    text: *const u8,
    length: usize,
    options: u32,
    binary: Out<Binary>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvTextToBinaryWithOptions(context, text, length, options, binary, diagnostic) on context);
    answer(context, diagnostic, |target| assemble(target, unsafe { slice(text, length) }, options, binary))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvBinaryToText(
    context: Handle<Context>,
    words: *const u32,
    word_count: usize,
    options: u32,
    text: Out<Text>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvBinaryToText(context, words, word_count, options, text, diagnostic) on context);
    text.clear();
    answer(context, diagnostic, |_| {
        let prints = options & PRINT != 0;
        let words =
            unsafe { slice(words, word_count) }.filter(|_| prints || !text.is_null()).ok_or_else(bad_pointer)?;
        let mut listing = khronos::disassemble(words, Style::from_bits_truncate(options))?;
        if !prints {
            text.put(listing.into());
        } else if let Some(line_end) = listing.last_mut() {
            *line_end = 0;
            unsafe { puts(listing.as_ptr().cast()) };
        }
        Ok(())
    })
}
