//! The work on one module, from reading to writing.

use std::io;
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
    messages: Messages<'a>,
    /// The size of the input, and the output.
    result: Result<(usize, Vec<u8>), Vec<Diagnostic>>,
}

/// Reading goes on until so much input waits.
const MOST_READ_AHEAD_BYTES: usize = 16 << 10;
/// The output that may wait to be written.
const MOST_WAITING_BYTES: usize = 1 << 20;

/// The bytes of a task's module.
type Input = io::Result<Vec<u8>>;

/// Reads and writes several files at a time: each one leaves the processor's caches cold for the next small module.
pub(crate) fn run_all(mut tasks: &[Task], optimizer: &Optimizer, arguments: &Arguments) -> Vec<Done> {
    let (mut done, mut waiting, mut bytes) = (Vec::with_capacity(tasks.len()), Vec::new(), 0);
    while !tasks.is_empty() {
        for (task, input) in read_some(&mut tasks) {
            let computed = compute(task, input, optimizer, arguments);
            bytes += computed.result.as_ref().map_or(0, |(_, output)| output.len());
            waiting.push(computed);
        }
        if bytes > MOST_WAITING_BYTES || tasks.is_empty() {
            done.extend(waiting.drain(..).map(|computed| write(computed, arguments)));
            bytes = 0;
        }
    }
    done
}

/// Takes at least one task off the front.
fn read_some<'a>(tasks: &mut &'a [Task]) -> Vec<(&'a Task, Input)> {
    let (mut inputs, mut bytes) = (Vec::with_capacity(16), 0);
    while bytes < MOST_READ_AHEAD_BYTES
        && let Some(task) = tasks.split_off_first()
    {
        let input = task.input.read();
        bytes += input.as_ref().map_or(0, Vec::len);
        inputs.push((task, input));
    }
    inputs
}

fn compute<'a>(task: &'a Task, input: Input, optimizer: &Optimizer, arguments: &Arguments) -> Computed<'a> {
    let mut messages = Messages::new(arguments.message_format, &task.input);
    // With `--skip-validation` a pass may meet anything, and one module must not take down a batch.
    let result = catch_unwind(AssertUnwindSafe(|| try_run(task, input, optimizer, arguments, &mut messages)));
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
    input: Input,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<(usize, Vec<u8>), Vec<Diagnostic>> {
    let bytes = input.map_err(|cause| error("io", format!("cannot read the input: {cause}")))?;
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
