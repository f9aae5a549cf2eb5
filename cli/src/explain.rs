//! `--explain`: what one module requires, or the union of what many do.

use spv_opt::{Optimizer, Summary};

use crate::arguments::{Arguments, Format, usage_error};
use crate::tasks::{self, Task};
use crate::{batch, job, messages, output};

pub(crate) fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    if optimizer.has_passes() {
        usage_error("--explain describes the input as it is, so it takes no passes");
    }
    let (tasks, is_batch) = tasks::list(arguments, false);
    let explain = |task: &Task| {
        let (_, module) = job::read(&task.input, optimizer)?;
        optimizer.explain(module).map_err(|error| error.diagnostics())
    };
    let mut modules = Vec::new();
    batch::for_each(
        &tasks,
        arguments.jobs,
        |task| (task, explain(task)),
        |(task, result)| match result {
            Ok(explanation) => modules.push((task.input.name(), explanation)),
            Err(errors) => messages::report(&errors, &task.input, arguments.message_format),
        },
    );
    let summary = Summary::new(&modules);
    let text = match arguments.message_format {
        _ if modules.is_empty() => String::new(),
        Format::Json => format!("{}\n", summary.to_json()),
        _ if is_batch => summary.to_text_by_file(),
        _ => summary.to_text(),
    };
    output::print(text.as_bytes()).is_ok() && modules.len() == tasks.len()
}
