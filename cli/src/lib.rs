//! The `spv-opt` command, as a function that its binary and the Python package call.

mod arguments;
mod batch;
mod depfile;
mod dot;
mod explain;
mod files;
mod help;
mod job;
mod khronos;
mod link;
mod messages;
mod output;
mod pack;
mod pipeline;
mod profile;
mod reports;
mod tasks;
mod unpack;

use std::ffi::OsString;
use std::io::Write;

use arguments::{Arguments, Format, usage_error};
use files::PathOrStdio;
use khronos::{Failure, Tool};
use spv_opt::Optimizer;

/// Runs the command, whose name is the first argument, and returns its exit status. A usage error ends the process.
pub fn main(line: impl Iterator<Item = OsString>) -> u8 {
    keep_freed_memory();
    let tool = match Tool::current() {
        Some(Tool::Validator) => khronos::validate,
        Some(Tool::Assembler) => khronos::assemble,
        Some(Tool::Disassembler) => khronos::disassemble,
        Some(Tool::Linker) => khronos::link,
        Some(Tool::Optimizer) | None => return optimize(line),
    };
    let Err(Failure(message, status)) = tool() else { return 0 };
    say(&message);
    status
}

fn optimize(line: impl Iterator<Item = OsString>) -> u8 {
    let (arguments, optimizer) = arguments::parse(line);
    let optimizer = match for_inputs(optimizer, &arguments) {
        Ok(optimizer) => optimizer,
        Err(error) => {
            messages::report(&error.diagnostics(), &PathOrStdio(arguments.inputs[0].clone()), arguments.message_format);
            return 1;
        }
    };
    let succeeded = match help::requested(&arguments) {
        Some(text) => output::print(&text).is_ok(),
        None if arguments.pack_flags.pack => pack::run(&arguments, &optimizer),
        None if arguments.pack_flags.reads_a_pack() => unpack::run(&arguments),
        None if arguments.link => link::run(&arguments, &optimizer),
        None if arguments.pipeline => pipeline::run(&arguments, &optimizer),
        None if arguments.explain => explain::run(&arguments, &optimizer),
        None if arguments.only_prints_pipeline() => print_pipeline(&arguments, &optimizer),
        None => run(&arguments, &optimizer),
    };
    u8::from(!(succeeded && write_depfile(&arguments)))
}

/// In a batch, `--specialize` passes over the modules that lack its constant. Their files are read twice for that, which
/// a pipe cannot be.
fn for_inputs(optimizer: Optimizer, arguments: &Arguments) -> Result<Optimizer, spv_opt::Error> {
    let inputs = &arguments.inputs;
    let is_batch = !arguments.link && (inputs.len() > 1 || inputs.iter().any(|input| input.is_dir()));
    if !is_batch || !inputs.iter().all(|input| input.is_dir() || input.is_file()) {
        return Ok(optimizer);
    }
    let files = inputs.iter().flat_map(|input| tasks::modules_under(input, arguments.out_dir.as_deref()));
    let modules = files.filter_map(|file| Some(job::read(&PathOrStdio(file), &optimizer).ok()?.1));
    optimizer.clone().for_batch(modules)
}

fn write_depfile(arguments: &Arguments) -> bool {
    let Some(file) = arguments.depfile.clone().map(PathOrStdio) else { return true };
    depfile::write(&file)
        .inspect_err(|problem| messages::report(&job::error("io", problem), &file, arguments.message_format))
        .is_ok()
}

/// glibc gives freed memory back to the system, from which the next pass or module has to get it again page by page.
/// It stops doing so for blocks up to the largest that it has seen freed. This one is never touched.
fn keep_freed_memory() {
    if cfg!(target_env = "gnu") {
        _ = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(16 << 20);
    }
}

/// The input is read only if one is named, since few pipelines depend on it.
fn print_pipeline(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    let module = match &arguments.inputs[..] {
        [] => None,
        [input] if !input.is_dir() => {
            let input = PathOrStdio(input.clone());
            match job::read(&input, optimizer) {
                Ok((_, module)) => Some(module),
                Err(errors) => {
                    messages::report(&errors, &input, arguments.message_format);
                    return false;
                }
            }
        }
        _ => usage_error("without --out-dir, --print-pipeline takes one module or none"),
    };
    let lines: String = optimizer.pipeline(module.as_ref()).iter().map(|pass| format!("{}\n", pass.name())).collect();
    output::print(lines.as_bytes()).is_ok()
}

fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    if arguments.validate && optimizer.has_passes() {
        usage_error("--validate only checks, so it takes no passes; without it, passes validate by default");
    }
    let (tasks, is_batch) = tasks::list(arguments, !arguments.validate);
    let mut failed = 0;
    let mut before = 0;
    let mut after = 0;
    let work = |task| job::run(task, optimizer, arguments);
    batch::for_each(&tasks, arguments.jobs, work, |done| {
        say(&done.messages);
        match done.sizes {
            Some((read, written)) => (before, after) = (before + read, after + written),
            None => failed += 1,
        }
    });
    if is_batch && arguments.message_format != Format::Json {
        let good = tasks.len() - failed;
        let all = tasks.len();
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
