//! The `spv-opt` command.

mod arguments;
mod batch;
mod dot;
mod explain;
mod files;
mod help;
mod job;
mod messages;
mod reports;

use std::io::Write;
use std::process::ExitCode;

use arguments::{Arguments, Format, usage_error};
use spv_opt::Optimizer;

fn main() -> ExitCode {
    keep_freed_memory();
    let (arguments, optimizer) = arguments::parse(std::env::args_os());
    let succeeded = match help::requested(&arguments) {
        Some(text) => files::print(&text).is_ok(),
        None if arguments.explain => explain::run(&arguments, &optimizer),
        None => run(&arguments, &optimizer),
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// glibc gives freed memory back to the system, from which the next pass or module has to get it again page by page.
/// It stops doing so for blocks up to the largest that it has seen freed. This one is never touched.
fn keep_freed_memory() {
    if cfg!(target_env = "gnu") {
        _ = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(16 << 20);
    }
}

fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    if arguments.validate && optimizer.has_passes() {
        usage_error("--validate only checks, so it takes no passes; without it, passes validate by default");
    }
    let (tasks, is_batch) = files::tasks(arguments, !arguments.validate);
    let (mut failed, mut before, mut after) = (0, 0, 0);
    let work = |task| job::run(task, optimizer, arguments);
    batch::for_each(&tasks, arguments.jobs, work, |done| {
        say(&done.messages);
        match done.sizes {
            Some((read, written)) => (before, after) = (before + read, after + written),
            None => failed += 1,
        }
    });
    if is_batch && arguments.message_format == Format::Text {
        let (good, all) = (tasks.len() - failed, tasks.len());
        say(&match arguments.validate {
            true => format!("{good} of {all} modules are valid\n"),
            false => format!("{good} of {all} modules written: {before} bytes before, {after} after\n"),
        });
    }
    failed == 0
}

/// Unlike `eprint!`, this does not panic if standard error is closed.
fn say(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
