//! What must hold for any input, and what it is called when it does not.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use spv_opt::ir::Module;
use spv_opt::ir::grammar::Version;
use spv_opt::{Checking, Diagnostic, Error, Optimizer};

pub(crate) struct Fault {
    /// The same for all inputs that probably show one bug.
    pub kind: String,
    pub details: String,
}

/// Whether the input was accepted.
pub(crate) type Trial = Result<bool, Fault>;

thread_local!(static LAST_PANIC: Cell<Option<Fault>> = const { Cell::new(None) });

pub(crate) fn record_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map_or(String::new(), |at| format!("{} {}", at.file(), at.line()));
        LAST_PANIC.set(Some(Fault { kind: format!("panic {place}"), details: panic.to_string() }));
    }));
}

pub(crate) fn guarded(trial: impl FnOnce() -> Trial) -> Trial {
    catch_unwind(AssertUnwindSafe(trial)).unwrap_or_else(|_| LAST_PANIC.take().map_or(Ok(false), Err))
}

/// What can be read can be printed and validated, and its binary comes back word for word.
pub(crate) fn read(job: &Optimizer, input: &[u8]) -> Trial {
    guarded(|| {
        let Ok(module) = Module::read(input, Version::V1_3) else { return Ok(false) };
        let words = module.to_words();
        let _ = module.disassemble();
        let _ = job.validate(&module).map_err(|it| it.to_string());
        match Module::from_words(&words) {
            Ok(again) if again.to_words() != words => Err(Fault { kind: "round trip".into(), details: String::new() }),
            Ok(_) => Ok(true),
            Err(error) => Err(Fault { kind: "unreadable output".into(), details: error.to_string() }),
        }
    })
}

pub(crate) fn validate(job: &Optimizer, input: &[u8]) -> Trial {
    guarded(|| Ok(job.validate(input).map_err(|error| error.to_string()).is_ok()))
}

/// Without validation a job may give anything, but it ends, and does not panic. A panic that the library turns into an
/// error counts too, since it aborts a program that is built without unwinding.
pub(crate) fn run_unchecked(job: &Optimizer, input: &[u8]) -> Trial {
    guarded(|| {
        let result = job.run(input).map(|output| output.words());
        LAST_PANIC.take().map_or(Ok(result.is_ok()), Err)
    })
}

/// A job gives a valid module that behaves as before, or says why it gives none.
pub(crate) fn run(job: &Optimizer, input: &[u8]) -> Trial {
    guarded(|| {
        let fault = |kind, error: &Error| Err(Fault { kind, details: error.to_string() });
        match &job.run(input) {
            Ok(output) => match job.validate(&output.bytes()) {
                // A module with unknown instructions comes back as it was.
                Err(error) if output.module.unknown().is_empty() => {
                    // Validating in full after each pass finds the one to blame.
                    let error = job.clone().checking(Checking::Everything).run(input).err().unwrap_or(error);
                    fault(format!("unnoticed {}", error.diagnostics()[0].code), &error)
                }
                _ => Ok(true),
            },
            Err(error @ Error::Broken { pass, diagnostics, .. }) => {
                fault(format!("{pass} {}", diagnostics[0].code), error)
            }
            Err(error @ Error::Refused { pass, diagnostics, .. }) if blames_valid_input(job, diagnostics, input) => {
                fault(format!("{pass} {}", diagnostics[0].code), error)
            }
            Err(error @ Error::Miscompiled { pass, .. }) => fault(format!("{pass} miscompiled"), error),
            Err(_) => Ok(false),
        }
    })
}

/// Before legalization has ended, the pass manager cannot tell a pass's fault from the input's.
fn blames_valid_input(job: &Optimizer, errors: &[Diagnostic], input: &[u8]) -> bool {
    let is_in_doubt = errors[0].hint.as_ref().is_some_and(|hint| hint.contains("came to light"));
    is_in_doubt && job.validate(input).is_ok()
}
