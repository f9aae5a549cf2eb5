//! The work on one module, from reading to writing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use spv_opt::ir::Module;
use spv_opt::{Diagnostic, Optimizer, Output, Pass, Severity};

use crate::arguments::Arguments;
use crate::dot;
use crate::files::PathOrStdio;
use crate::messages::Messages;
use crate::reports::Reports;
use crate::tasks::Task;

/// How a task went.
pub(crate) struct Done {
    /// The bytes read and written, unless it failed.
    pub sizes: Option<(usize, usize)>,
    /// For standard error.
    pub messages: String,
}

pub(crate) fn run(task: &Task, optimizer: &Optimizer, arguments: &Arguments) -> Done {
    let mut messages = Messages::new(arguments.message_format, &task.input);
    // One module must not take down a batch.
    let result = catch_unwind(AssertUnwindSafe(|| try_run(task, optimizer, arguments, &mut messages)));
    let result = result.unwrap_or_else(|_| Err(error("internal", "spv-opt failed; that is a bug")));
    for finding in result.as_ref().err().into_iter().flatten() {
        messages.finding(finding);
    }
    Done { sizes: result.ok(), messages: messages.text }
}

pub(crate) fn error(code: &'static str, message: impl ToString) -> Vec<Diagnostic> {
    vec![Diagnostic::new(Severity::Error, code, message.to_string())]
}

/// What a module was read from.
pub(crate) struct Read {
    pub size: usize,
    is_binary: bool,
}

pub(crate) fn read(input: &PathOrStdio, optimizer: &Optimizer) -> Result<(Read, Module), Vec<Diagnostic>> {
    let bytes = input.read().map_err(|cause| error("io", format!("cannot read the input: {cause}")))?;
    let module = optimizer.read(&bytes).map_err(|error| error.diagnostics())?;
    Ok((Read { size: bytes.len(), is_binary: Module::is_binary(&bytes) }, module))
}

/// Also fails if the output would replace the input with another form.
fn read_task(task: &Task, optimizer: &Optimizer, arguments: &Arguments) -> Result<(Read, Module), Vec<Diagnostic>> {
    let (read, module) = read(&task.input, optimizer)?;
    let writes_binary = !arguments.text && arguments.dot.is_none();
    let replaces_input = || task.output.as_ref().is_some_and(|output| output.is_same_file(&task.input));
    if writes_binary && !read.is_binary && arguments.out_dir.is_some() && replaces_input() {
        return Err(error("io", "the input is text, and a binary would replace it; use -S, or another --out-dir"));
    }
    Ok((read, module))
}

/// The modules of a job that takes several, each with its name.
pub(crate) fn read_all(
    tasks: &[Task],
    optimizer: &Optimizer,
    arguments: &Arguments,
) -> Result<Vec<(String, Module)>, Vec<Diagnostic>> {
    let read_one = |task: &Task| match read_task(task, optimizer, arguments) {
        Ok((_, module)) => Ok((task.input.name(), module)),
        Err(errors) => Err(errors.into_iter().map(|error| error.in_file(&task.input.name())).collect()),
    };
    tasks.iter().map(read_one).collect()
}

fn try_run(
    task: &Task,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<(usize, usize), Vec<Diagnostic>> {
    let (Read { size, .. }, module) = read_task(task, optimizer, arguments)?;
    let Some(destination) = &task.output else {
        let warnings = optimizer.validate(module).map_err(|error| error.diagnostics())?;
        warnings.iter().for_each(|warning| messages.finding(warning));
        return Ok((size, size));
    };

    Ok((size, transform(module, destination, optimizer, arguments, messages)?))
}

/// Runs the passes, and writes their output. Returns its size.
pub(crate) fn transform(
    module: Module,
    destination: &PathOrStdio,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<usize, Vec<Diagnostic>> {
    write(&run_passes(module, optimizer, arguments, messages)?, destination, arguments)
}

/// Runs the passes, with the reports that are asked for.
pub(crate) fn run_passes(
    module: Module,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<Output, Vec<Diagnostic>> {
    if arguments.print_pipeline {
        let names: Vec<&str> = optimizer.pipeline(Some(&module)).iter().map(Pass::name).collect();
        messages.note(&format!("the pipeline\n{}", names.join("\n")));
    }

    let mut reports = Reports::new(arguments, &module, messages);
    let output = optimizer.run_observed(module, |event| {
        reports.iter_mut().for_each(|reports| reports.observe(event, messages));
    });
    let output = output.map_err(|error| error.diagnostics())?;
    messages.output(&output);
    if let Some(reports) = reports {
        reports.finish(&output.module, messages);
    }
    Ok(output)
}

/// Returns the size.
pub(crate) fn write(
    output: &Output,
    destination: &PathOrStdio,
    arguments: &Arguments,
) -> Result<usize, Vec<Diagnostic>> {
    let bytes = match &arguments.dot {
        Some(only) => dot::graphs(&output.module, only.as_deref()).map_err(|error| vec![*error])?.into_bytes(),
        None if arguments.text => output.module.disassemble().into_bytes(),
        None => output.bytes(),
    };
    let written = crate::output::write(destination, &bytes, arguments.out_dir.is_some());
    written.map_err(|cause| error("io", format!("cannot write {}: {cause}", destination.name())))?;
    Ok(bytes.len())
}
