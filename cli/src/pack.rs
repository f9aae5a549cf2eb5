//! `--pack`: runs the job on each module, and stores the outputs in one file.

use std::io::{IsTerminal, stderr};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use indicatif::ProgressBar;
use spv_opt::ir::Module;
use spv_opt::pack::{WriteError, Writer};
use spv_opt::{Diagnostic, Optimizer};

use crate::arguments::{Arguments, Format, usage_error};
use crate::files::PathOrStdio;
use crate::job::error;
use crate::messages::{Messages, report};
use crate::{batch, job, output, say, tasks};

/// The options of shader packs.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Shader packs", about = None, long_about = None)]
pub(crate) struct PackFlags {
    /// Run the passes on each module, and store them all in the one small file that -o names
    #[arg(long, requires = "output", conflicts_with_all = NOT_FOR_PACKS)]
    #[arg(conflicts_with_all = ["out_dir", "unpack", "list", "only"])]
    pub pack: bool,

    /// Write the modules of the input, which is a pack, to --out-dir
    #[arg(long, conflicts_with_all = NOT_FOR_PACKS, conflicts_with_all = FOR_JOBS)]
    pub unpack: bool,

    /// Print the size, the packed size and the name of each module in the input, which is a pack
    #[arg(long, conflicts_with_all = NOT_FOR_PACKS, conflicts_with_all = FOR_JOBS)]
    #[arg(conflicts_with_all = ["output", "out_dir"])]
    pub list: bool,

    /// Unpack or list just this module; it may be given several times, or once with -o
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
}

const NOT_FOR_PACKS: [&str; 6] = ["validate", "explain", "link", "pipeline", "text", "dot"];
const FOR_JOBS: [&str; 5] = ["profile", "stats", "time_report", "print_all", "print_pipeline"];

impl PackFlags {
    pub(crate) fn reads_a_pack(&self) -> bool {
        self.unpack || self.list || !self.only.is_empty()
    }
}

/// A module that is to be stored.
struct Member {
    input: PathOrStdio,
    /// None if its path is not UTF-8.
    name: Option<String>,
}

pub(crate) fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    let destination = PathOrStdio(arguments.output.clone().unwrap_or_default());
    let members = members(arguments, &destination);
    let mut writer = Writer::new();
    let mut failed = 0;
    let mut before = 0;
    let work = |member| (member, transform(member, optimizer, arguments));
    batch::for_each(&members, arguments.jobs, work, |(member, (result, mut messages))| {
        match result.and_then(|(size, module)| add(&mut writer, member, &module).map(|()| size)) {
            Ok(size) => before += size,
            Err(errors) => {
                errors.iter().for_each(|error| messages.finding(error));
                failed += 1;
            }
        }
        say(&messages.text);
    });

    let all = members.len();
    let written = match failed {
        0 => write(writer, &destination),
        _ => Err(error("pack", format!("no pack is written, since {failed} of {all} modules failed"))),
    };
    match &written {
        Ok(_) if arguments.message_format == Format::Json => {}
        Ok(after) => say(&format!("{all} modules packed: {before} bytes before, {after} after\n")),
        Err(errors) => report(errors, &destination, arguments.message_format),
    }
    written.is_ok()
}

/// The modules have the names that they would get in `--out-dir`. A folder without any is a member that fails.
fn members(arguments: &Arguments, destination: &PathOrStdio) -> Vec<Member> {
    if arguments.inputs.is_empty() || arguments.inputs.iter().any(|input| input.as_os_str() == "-") {
        usage_error("--pack needs folders or files, since standard input has no name");
    }
    let mut members = Vec::new();
    for input in &arguments.inputs {
        let mut modules = tasks::modules_under(input, None);
        if modules.is_empty() {
            modules.push(input.clone());
        }
        for module in modules {
            let name = with_slashes(&tasks::output_name(input, &module, arguments));
            members.push(Member { input: PathOrStdio(module), name });
        }
    }
    if members.iter().any(|member| destination.is_same_file(&member.input)) {
        usage_error(format!("the pack would replace the input {}", destination.name()));
    }
    members
}

fn with_slashes(path: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// The size of the input, and the module after the passes.
type Transformed = Result<(usize, Module), Vec<Diagnostic>>;

fn transform<'a>(member: &'a Member, optimizer: &Optimizer, arguments: &Arguments) -> (Transformed, Messages<'a>) {
    let mut messages = Messages::new(arguments.message_format, &member.input);
    let result = catch_unwind(AssertUnwindSafe(|| {
        let (read, module) = job::read(&member.input, optimizer)?;
        Ok((read.size, job::run_passes(module, optimizer, arguments, &mut messages)?.module))
    }));
    (result.unwrap_or_else(|_| Err(error("internal", "spv-opt failed; that is a bug"))), messages)
}

fn add(writer: &mut Writer, member: &Member, module: &Module) -> Result<(), Vec<Diagnostic>> {
    let name = member.name.as_ref().ok_or_else(|| error("pack", "a name in a pack has to be UTF-8"))?;
    writer.add(name, module).map_err(|cause| error("pack", cause))
}

/// Returns the size of the pack.
fn write(writer: Writer, destination: &PathOrStdio) -> Result<usize, Vec<Diagnostic>> {
    let bytes = finish(writer).map_err(|cause| error("pack", cause))?;
    output::write(destination, &bytes, false)
        .map_err(|cause| error("io", format!("cannot write the pack: {cause}")))?;
    Ok(bytes.len())
}

fn finish(writer: Writer) -> Result<Vec<u8>, WriteError> {
    let progress = if stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    let bytes = writer.finish_observed(&mut |done, steps| {
        progress.set_length(steps as u64);
        progress.set_position(done as u64);
    });
    progress.finish_and_clear();
    bytes
}
