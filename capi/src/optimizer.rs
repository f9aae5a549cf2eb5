//! The optimizer.

use std::ffi::c_char;

use spv_opt::flags::FlagError;
use spv_opt::khronos::{Code, Message};
use spv_opt::{Checking, Diagnostic, Error, Input, Optimizer, Output, Preserve};

use crate::boundary::{guard, slice, text};
use crate::callbacks::{ClosureConsumer, Consumer, Level, PlainConsumer, Release, UserData, Write, Writer};
use crate::environment::{spv_target_env, target_of};
use crate::handle::{Handle, Out, destructors, setters};
use crate::options::OptimizerOptions;
use crate::reports::Reports;
use crate::results::{Binary, SUCCESS, spv_result_t};

/// `spv_optimizer_t`
#[derive(Default)]
pub(crate) struct Session {
    pub job: Optimizer,
    pub consumer: Consumer,
    validates_after_all: bool,
    reports: Reports,
}

impl Session {
    /// Changes the job, or leaves it as it is and tells the consumer why.
    fn try_change(&mut self, change: impl FnOnce(Optimizer) -> Result<Optimizer, FlagError>) -> bool {
        let job =
            guard(|| change(self.job.clone()).map_err(|error| Message::new(Code::InvalidData, error.to_string())));
        job.map(|job| self.job = job).inspect_err(|message| self.consumer.fail(message)).is_ok()
    }

    pub(crate) fn change(&mut self, change: impl FnOnce(Optimizer) -> Optimizer) {
        self.job = change(std::mem::take(&mut self.job));
    }

    /// Runs a job, and tells the consumer what it has to say.
    pub(crate) fn run(&self, job: &Optimizer, input: impl Input) -> Result<Output, Error> {
        self.reports.run(job, input).inspect(|output| self.tell(output))
    }

    pub(crate) fn tell(&self, output: &Output) {
        self.warn(&output.warnings);
        output.notes.iter().for_each(|note| self.consumer.inform(note));
    }

    pub(crate) fn warn(&self, warnings: &[Diagnostic]) {
        warnings.iter().for_each(|warning| self.consumer.say(Level::Warning, &warning.into()));
    }

    fn report(&self, error: &Error, words: &[u32]) {
        let is_bug = matches!(error, Error::Broken { .. } | Error::Miscompiled { .. });
        for message in Message::all_of(error, words) {
            self.consumer.say(if is_bug { Level::InternalError } else { Level::Error }, &message);
        }
    }
}

/// Makes an object from a module, with the optimizer's job under these options. The consumer is told of a failure.
pub(crate) fn produce<T>(
    optimizer: Handle<Session>,
    words: Option<&[u32]>,
    options: Handle<OptimizerOptions>,
    output: Out<T>,
    work: impl FnOnce(&Session, Optimizer, &[u32]) -> Result<T, Error>,
) -> spv_result_t {
    output.clear();
    let made = attempt(optimizer, words.filter(|_| !output.is_null()), options, work);
    made.map(|object| output.put(object)).err().unwrap_or(SUCCESS)
}

/// The same, for work that leaves no single object.
pub(crate) fn attempt<T>(
    optimizer: Handle<Session>,
    words: Option<&[u32]>,
    options: Handle<OptimizerOptions>,
    work: impl FnOnce(&Session, Optimizer, &[u32]) -> Result<T, Error>,
) -> Result<T, spv_result_t> {
    let (Some(session), Some(words), Some(options)) = (optimizer.get(), words, options.or_default()) else {
        return Err(Code::InvalidPointer as spv_result_t);
    };
    let made = guard(|| {
        let job = options.apply(session.job.clone());
        let job = if session.validates_after_all { job.checking(Checking::Everything) } else { job };
        Ok(work(session, job, words).inspect_err(|error| session.report(error, words)).ok())
    });
    made.inspect_err(|panic| session.consumer.fail(panic)).ok().flatten().ok_or(Code::Internal as spv_result_t)
}

#[unsafe(no_mangle)]
extern "C" fn spvOptimizerCreate(env: spv_target_env) -> Handle<Session> {
    hand_on!(spvOptimizerCreate(env));
    let session = |target| Session { job: Optimizer::new().target(target), ..Session::default() };
    target_of(env).map(session).map_or(Handle::NULL, Handle::new)
}

destructors!(spvOptimizerDestroy: Session);

setters! { optimizer: Session;
    spvOptimizerRegisterLegalizationPasses() => optimizer.change(Optimizer::legalize_hlsl);
    spvOptimizerRegisterPerformancePasses() => optimizer.change(Optimizer::optimize);
    spvOptimizerRegisterSizePasses() => optimizer.change(Optimizer::optimize_for_size);
    spv_opt_register_legalize() => optimizer.change(Optimizer::legalize);
    spvOptimizerSetMessageConsumer(consumer: Option<PlainConsumer>) =>
        optimizer.consumer = consumer.map_or(Consumer::Nowhere, Consumer::Plain);
    spv_opt_set_consumer(consumer: Option<ClosureConsumer>, data: UserData, release: Option<Release>) =>
        optimizer.consumer = Consumer::Closure(consumer, data, release);
    spv_opt_set_validate_after_all(is_on: bool) => optimizer.validates_after_all = is_on;
    spv_opt_set_print_all(write: Option<Write>, data: UserData) =>
        optimizer.reports.modules = write.map(|write| Writer(write, data));
    spv_opt_set_time_report(write: Option<Write>, data: UserData) =>
        optimizer.reports.times = write.map(|write| Writer(write, data));
}

#[unsafe(no_mangle)]
extern "C" fn spv_opt_set_environment(mut optimizer: Handle<Session>, env: spv_target_env) -> bool {
    hand_on!(spv_opt_set_environment(optimizer, env) on optimizer);
    let both = optimizer.get_mut().zip(target_of(env));
    both.map(|(session, target)| session.change(|job| job.target(target))).is_some()
}

unsafe fn register_flags(
    mut optimizer: Handle<Session>,
    flags: *const *const c_char,
    count: usize,
    kept: Preserve,
) -> bool {
    let texts = |flags: &[_]| flags.iter().map(|&flag| unsafe { text(flag) }).collect::<Option<Vec<_>>>();
    let flags = unsafe { slice(flags, count) }.and_then(texts);
    let both = optimizer.get_mut().zip(flags);
    both.is_some_and(|(session, flags)| session.try_change(|job| job.preserve(kept).flags(flags)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvOptimizerRegisterPassFromFlag(optimizer: Handle<Session>, flag: *const c_char) -> bool {
    hand_on!(spvOptimizerRegisterPassFromFlag(optimizer, flag) on optimizer);
    unsafe { register_flags(optimizer, &flag, 1, Preserve::empty()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvOptimizerRegisterPassesFromFlags(
    optimizer: Handle<Session>,
    flags: *const *const c_char,
    count: usize,
) -> bool {
    hand_on!(spvOptimizerRegisterPassesFromFlags(optimizer, flags, count) on optimizer);
    unsafe { register_flags(optimizer, flags, count, Preserve::empty()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(
    optimizer: Handle<Session>,
    flags: *const *const c_char,
    count: usize,
) -> bool {
    hand_on!(spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(optimizer, flags, count) on optimizer);
    unsafe { register_flags(optimizer, flags, count, Preserve::INTERFACE) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvOptimizerRun(
    optimizer: Handle<Session>,
    words: *const u32,
    word_count: usize,
    output: Out<Binary>,
    options: Handle<OptimizerOptions>,
) -> spv_result_t {
    hand_on!(spvOptimizerRun(optimizer, words, word_count, output, options) on optimizer);
    let words = unsafe { slice(words, word_count) };
    produce(optimizer, words, options, output, |session, job, words| Ok(session.run(&job, words)?.words().into()))
}
