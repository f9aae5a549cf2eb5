//! The command line. The flags that describe the job belong to the library, and keep their order; clap gets the rest.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches, Parser, ValueEnum};
use spv_opt::flags::{self, Flag};
use spv_opt::{LinkOptions, Optimizer, Target};

use crate::depfile;
use crate::khronos::Tool;
use crate::link::LinkFlags;
use crate::pack::PackFlags;

/// Legalizes, optimizes and validates SPIR-V.
#[derive(Parser, Debug)]
#[command(name = "spv-opt", version, args_override_self = true)]
#[command(after_help = "Exit status: 0 on success, 1 for bad input, 2 for bad usage.")]
pub(crate) struct Arguments {
    /// Binaries, hex dumps, assembly, or folders of .spv files; `-` or none is standard input
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Where the module goes; `-` is standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    pub output: Option<PathBuf>,

    /// Where the modules of a folder or of several inputs go
    #[arg(long, value_name = "FOLDER")]
    pub out_dir: Option<PathBuf>,

    /// Write a rule for Make or Ninja that lists the outputs and all that was read
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,

    /// Write assembly instead of a binary
    #[arg(short = 'S', long)]
    pub text: bool,

    /// How many modules to work on at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// Only check the input
    #[arg(long, conflicts_with_all = WRITING)]
    pub validate: bool,

    /// Say what the input requires and why: versions, capabilities, extensions, Vulkan features and limits
    #[arg(long, conflicts_with_all = WRITING, conflicts_with = "validate")]
    pub explain: bool,

    /// Link the inputs into one module, and run the passes on that
    #[arg(long, conflicts_with_all = ["out_dir", "validate", "explain"])]
    pub link: bool,

    /// Take the inputs for the stages of one graphics pipeline: check that they match, and with -O optimize across them
    #[arg(long, conflicts_with_all = ["link", "explain", "stats", "time_report", "print_all", "print_pipeline"])]
    pub pipeline: bool,

    /// Hold the output, or with --validate the input, to a device in the Vulkan Profiles format
    #[arg(long, value_name = "FILE[:NAME]", conflicts_with = "explain")]
    pub profile: Option<PathBuf>,

    /// How messages and --explain are printed; JSON is one object a line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub message_format: Format,

    /// Print bytes and instructions before and after, by section and by pass, and the largest functions and lines
    #[arg(long, help_heading = "Reports")]
    pub stats: bool,

    /// Print the time that each pass took
    #[arg(long, help_heading = "Reports")]
    pub time_report: bool,

    /// Print the module before the first pass, and after each pass that changes it
    #[arg(long, help_heading = "Reports")]
    pub print_all: bool,

    /// Print the passes of the job, one a line; with no output named, do nothing else
    #[arg(long, help_heading = "Reports")]
    pub print_pipeline: bool,

    /// Write the control flow for Graphviz instead of the module; of one function with --dot=NAME
    #[arg(long, value_name = "NAME", require_equals = true, conflicts_with = "text", help_heading = "Reports")]
    pub dot: Option<Option<String>>,

    /// List the passes
    #[arg(long, help_heading = "Help")]
    pub list_passes: bool,

    /// List the flags of spirv-opt and spirv-val that are understood
    #[arg(long, help_heading = "Help")]
    pub help_compat: bool,

    /// Print completions for a shell
    #[arg(long, value_name = "SHELL", help_heading = "Help")]
    pub completions: Option<clap_complete::Shell>,

    /// Print the manual page
    #[arg(long, help_heading = "Help")]
    pub man: bool,

    #[command(flatten)]
    pub link_flags: LinkFlags,

    #[command(flatten)]
    pub pack_flags: PackFlags,
}

/// The options that mean something only if passes run.
const WRITING: [&str; 8] = ["output", "out_dir", "text", "dot", "stats", "time_report", "print_all", "print_pipeline"];

impl Arguments {
    /// Whether `--print-pipeline` is all that there is to do.
    pub(crate) fn only_prints_pipeline(&self) -> bool {
        let writes = self.output.is_some() || self.out_dir.is_some() || self.text || self.dot.is_some();
        self.print_pipeline && !writes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    /// Text, under the name `spirv-opt`.
    #[value(skip)]
    Khronos,
}

/// A mistake on the command line. It ends the process.
pub(crate) fn usage_error(message: impl std::fmt::Display) -> ! {
    exit(&clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")))
}

/// Prints help or a mistake. The status after a mistake is 2, but 1 under the name of a Khronos tool.
pub(crate) fn exit(error: &clap::Error) -> ! {
    _ = error.print();
    std::process::exit(if Tool::current().is_some() { error.exit_code().min(1) } else { error.exit_code() })
}

pub(crate) fn parse(all: impl Iterator<Item = OsString>) -> (Arguments, Optimizer) {
    let (job, rest) = split(all.flat_map(expand_config));
    let mut arguments = by_clap(&rest).unwrap_or_else(|error| exit(&error));
    if Tool::current().is_some() && arguments.message_format == Format::Text {
        arguments.message_format = Format::Khronos;
    }
    let profile = arguments.profile.as_ref().map(|file| crate::profile::load(file, arguments.message_format));
    let optimizer = profile.into_iter().fold(Optimizer::new(), Optimizer::profile);
    let optimizer = optimizer.flags(job).unwrap_or_else(|error| usage_error(error));
    if let Err(error) = optimizer.check_skipped() {
        usage_error(format!("{}; see --print-pipeline", error.diagnostics()[0].message));
    }
    if !arguments.link && LinkOptions::from(arguments.link_flags) != LinkOptions::default() {
        usage_error("the options of the linker need --link");
    }
    let writes_files = arguments.out_dir.is_some() || arguments.output.as_ref().is_some_and(|it| it.as_os_str() != "-");
    if arguments.depfile.is_some() && !writes_files {
        usage_error("--depfile needs an output file: use -o FILE or --out-dir FOLDER");
    }
    if optimizer.verifies() && (arguments.validate || arguments.explain || arguments.only_prints_pipeline()) {
        usage_error("--verify compares the output with the input, but this command gives no output");
    }
    (arguments, optimizer)
}

/// The job's flags are described to clap only when it has something to print, since that takes time.
fn by_clap(line: &[OsString]) -> Result<Arguments, clap::Error> {
    let parse = |command: Command| Arguments::from_arg_matches(&command.try_get_matches_from(line)?);
    parse(Arguments::command()).or_else(|_| parse(described()))
}

/// The flags of the job, and the other arguments.
pub(crate) fn split(mut all: impl Iterator<Item = OsString>) -> (Vec<String>, Vec<OsString>) {
    let mut job = Vec::new();
    let mut rest = Vec::from_iter(all.next());
    while let Some(argument) = all.next() {
        let text = argument.to_str().unwrap_or_default();
        if let Some(flag) = Flag::find(text) {
            job.push(text.into());
            if flag.value.is_some() && !text.contains('=') {
                job.extend(all.next().map(|value| value.to_string_lossy().into_owned()));
            }
        } else if text == "--" {
            rest.extend(std::iter::once(argument).chain(&mut all));
        } else {
            rest.push(argument);
        }
    }
    (job, rest)
}

pub(crate) fn expand_config(argument: OsString) -> Vec<OsString> {
    match argument.to_str().and_then(|text| text.strip_prefix("-Oconfig=")) {
        Some(file) => read_config(file),
        None => vec![argument],
    }
}

/// Flags apart by white space. A `#` starts a comment, and quotes hold a value together.
fn read_config(file: &str) -> Vec<OsString> {
    let fail = |problem: &dyn std::fmt::Display| -> ! { usage_error(format!("-Oconfig={file}: {problem}")) };
    let bytes = std::fs::read(file).unwrap_or_else(|error| fail(&error));
    depfile::note_read(file.as_ref());
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        fail(&"the file is neither UTF-8 nor UTF-16 with a byte order mark");
    }
    let mut flags = Vec::new();
    for line in text.split(['\n', '\r']) {
        let mut is_quoted = false;
        let words = line.split(|letter: char| {
            is_quoted ^= letter == '"';
            letter.is_whitespace() && !is_quoted
        });
        let words = words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'));
        flags.extend(words.map(|word| OsString::from(word.replace('"', ""))));
    }
    if flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"-Oconfig")) {
        fail(&"the file cannot name another");
    }
    flags
}

/// The command with the job's flags, for help, suggestions, completions and the manual.
pub(crate) fn described() -> Command {
    let describe = |flag: &Flag| {
        let name = flag.name.strip_prefix("--")?;
        let arg = Arg::new(name).long(name).help(flag.help).help_heading("Job, run in the order given");
        let arg = match name {
            "target" => {
                arg.value_parser(Vec::from_iter(Target::ALL.iter().map(|each| each.name()))).hide_possible_values(true)
            }
            _ => arg,
        };
        Some(flag.value.map_or(arg.clone().action(ArgAction::SetTrue), |value| arg.value_name(value)))
    };
    let presets = Arg::new("preset")
        .short('O')
        .value_name("s")
        .num_args(0..=1)
        .help("-O leaves the least work for the driver, -Os the fewest bytes; -Oconfig=FILE reads flags")
        .help_heading("Job, run in the order given")
        .value_parser(|_: &str| Err::<String, _>("the presets are -O and -Os"));
    let compatible = flags::COMPATIBLE.iter().filter_map(describe).map(|arg| arg.hide(true));
    Arguments::command().arg(presets).args(flags::MAIN.iter().filter_map(describe)).args(compatible)
}
