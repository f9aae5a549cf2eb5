//! `--pipeline`: the inputs are the stages of one graphics pipeline.

use spv_opt::{Diagnostic, Optimizer, Verdict};

use crate::arguments::{Arguments, usage_error};
use crate::files::PathOrStdio;
use crate::messages::Messages;
use crate::{job, say, tasks};

pub(crate) fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    if arguments.validate && optimizer.has_passes() {
        usage_error("--validate only checks, so it takes no passes; without it, the stages are checked too");
    }
    let subject = PathOrStdio("<pipeline>".into());
    let mut messages = Messages::new(arguments.message_format, &subject);
    let result = try_run(arguments, optimizer, &mut messages);
    result.as_ref().err().into_iter().flatten().for_each(|error| messages.finding(error));
    say(&messages.text);
    result.is_ok()
}

/// Nothing is written unless the job succeeds on every stage.
fn try_run(arguments: &Arguments, optimizer: &Optimizer, messages: &mut Messages) -> Result<(), Vec<Diagnostic>> {
    let (tasks, _) = tasks::list(arguments, !arguments.validate);
    let modules = job::read_all(&tasks, optimizer, arguments)?;
    if arguments.validate {
        optimizer.validate_stages(modules)?.iter().for_each(|warning| messages.finding(warning));
        return Ok(());
    }
    let mut outputs = optimizer.run_stages(modules)?;
    let verdicts: Vec<Verdict> = outputs.iter_mut().filter_map(|output| output.verdict.take()).collect();
    for (task, output) in tasks.iter().zip(&outputs) {
        let mut own = Messages::new(arguments.message_format, &task.input);
        own.output(output);
        messages.text += &own.text;
        if let Some(destination) = &task.output {
            job::write(output, destination, arguments)?;
        }
    }
    if let Some(Verdict::Same(coverage)) = verdicts.iter().max_by_key(|verdict| !matches!(verdict, Verdict::Same(_))) {
        messages.note(&format!("verified: {coverage}"));
    }
    Ok(())
}
