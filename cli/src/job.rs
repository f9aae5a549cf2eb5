//! The work on one module, from reading to writing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use spv_opt::{Diagnostic, Optimizer, Severity, Verdict};

use crate::arguments::Arguments;
use crate::dot;
use crate::files::Task;
use crate::messages::Messages;
use crate::reports::Reports;

/// How a task went.
pub(crate) struct Done {
    /// The bytes read and written, unless it failed.
    pub sizes: Option<(usize, usize)>,
    /// For standard error.
    pub messages: String,
}

/// A task that is done but for writing its output.
struct Computed<'a> {
    task: &'a Task,
    messages: Messages,
    /// The size of the input, and the output.
    result: Result<(usize, Vec<u8>), Vec<Diagnostic>>,
}

/// The output that may wait to be written.
const MOST_WAITING_BYTES: usize = 1 << 20;

/// Writes several outputs at a time: each write leaves the processor's caches cold for the next small module.
pub(crate) fn run_all(tasks: &[Task], optimizer: &Optimizer, arguments: &Arguments) -> Vec<Done> {
    let (mut done, mut waiting, mut bytes) = (Vec::new(), Vec::new(), 0);
    for (index, task) in tasks.iter().enumerate() {
        let computed = compute(task, optimizer, arguments);
        bytes += computed.result.as_ref().map_or(0, |(_, output)| output.len());
        waiting.push(computed);
        if bytes > MOST_WAITING_BYTES || index + 1 == tasks.len() {
            done.extend(waiting.drain(..).map(|computed| write(computed, arguments)));
            bytes = 0;
        }
    }
    done
}

fn compute<'a>(task: &'a Task, optimizer: &Optimizer, arguments: &Arguments) -> Computed<'a> {
    let mut messages = Messages::new(arguments.message_format, task.input.name());
    // With `--skip-validation` a pass may meet anything, and one module must not take down a batch.
    let result = catch_unwind(AssertUnwindSafe(|| try_run(task, optimizer, arguments, &mut messages)));
    let result =
        result.unwrap_or_else(|_| Err(error("internal", "spv-opt failed; if the module is valid, that is a bug")));
    Computed { task, messages, result }
}

fn write(Computed { task, mut messages, result }: Computed, arguments: &Arguments) -> Done {
    let result = result.and_then(|(size, bytes)| {
        let Some(place) = &task.output else { return Ok((size, size)) };
        let written = place.write(&bytes, arguments.out_dir.is_some());
        written.map_err(|cause| error("io", format!("cannot write {}: {cause}", place.name())))?;
        Ok((size, bytes.len()))
    });
    let sizes = result.map_err(|errors| errors.iter().for_each(|each| messages.finding(each))).ok();
    Done { sizes, messages: messages.text }
}

fn error(code: &'static str, message: impl Into<String>) -> Vec<Diagnostic> {
    vec![Diagnostic::new(Severity::Error, code, message)]
}

fn try_run(
    task: &Task,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<(usize, Vec<u8>), Vec<Diagnostic>> {
    let bytes = task.input.read().map_err(|cause| error("io", format!("cannot read the input: {cause}")))?;
    let (size, module) = (bytes.len(), optimizer.read(&bytes).map_err(|error| error.diagnostics())?);
    drop(bytes);
    if task.output.is_none() {
        let warnings = optimizer.validate(module).map_err(|error| error.diagnostics())?;
        warnings.iter().for_each(|warning| messages.finding(warning));
        return Ok((size, Vec::new()));
    }

    let mut reports = Reports::new(arguments, &module, messages);
    let output = optimizer.run_observed(module, |event| {
        reports.iter_mut().for_each(|reports| reports.observe(event, messages));
    });
    let output = output.map_err(|error| error.diagnostics())?;
    output.warnings.iter().for_each(|warning| messages.finding(warning));
    output.notes.iter().for_each(|note| messages.note(note));
    if let Some(Verdict::Same(coverage)) = &output.verdict {
        messages.note(&format!("verified: {coverage}"));
    }
    reports.into_iter().for_each(|reports| reports.finish(&output.module, messages));

    let bytes = match &arguments.dot {
        Some(only) => dot::graphs(&output.module, only.as_deref()).map_err(|error| vec![*error])?.into_bytes(),
        None if arguments.text => output.module.disassemble().into_bytes(),
        None => output.bytes(),
    };
    Ok((size, bytes))
}
