//! What the command does under the names `spirv-opt`, `spirv-val`, `spirv-as`, `spirv-dis` and `spirv-link`.
//!
//! Each takes the arguments of its namesake, and gives its exit status and the form of its messages.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Parser;
use spv_opt::ir::listing::Style;
use spv_opt::ir::{MAX_INPUT_BYTES, Numbering, words_of};
use spv_opt::khronos::{self, Message};
use spv_opt::{Optimizer, Target};

use crate::arguments::{self, usage_error};
use crate::files::PathOrStdio;
use crate::link::LinkFlags;
use crate::{output, say, tasks};

/// A command of SPIRV-Tools.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    Optimizer,
    Validator,
    Assembler,
    Disassembler,
    Linker,
}

impl Tool {
    /// The one whose name this process was started under.
    pub(crate) fn current() -> Option<Tool> {
        let program = PathBuf::from(std::env::args_os().next()?);
        match program.file_stem()?.to_str()? {
            "spirv-opt" => Some(Tool::Optimizer),
            "spirv-val" => Some(Tool::Validator),
            "spirv-as" => Some(Tool::Assembler),
            "spirv-dis" => Some(Tool::Disassembler),
            "spirv-link" => Some(Tool::Linker),
            _ => None,
        }
    }
}

/// Checks a SPIR-V binary, or each .spv file under a folder.
#[derive(Parser)]
#[command(name = "spv-opt", version)]
#[command(after_help = "It takes --target-env and the other options of the validator; see `spv-opt --help-compat`.")]
struct Validate {
    /// A binary, a hex dump or a folder; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
}

/// Turns SPIR-V assembly into a binary. It does not validate.
#[derive(Parser)]
#[command(name = "spv-opt", version, args_override_self = true)]
struct Assemble {
    /// The text; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where the binary goes; `-` is standard output
    #[arg(short, value_name = "FILE", default_value = "out.spv")]
    output: PathBuf,
    /// Gives the version [default: that of a `; Version:` comment, or else the latest]
    #[arg(long, value_name = "ENV")]
    target_env: Option<Target>,
    /// Keep the ids that are written as numbers
    #[arg(long)]
    preserve_numeric_ids: bool,
}

/// Turns a SPIR-V binary into assembly. It does not validate.
#[derive(Parser)]
#[command(name = "spv-opt", version, args_override_self = true)]
struct Disassemble {
    /// A binary or a hex dump; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where the text goes; `-` is standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Use colours on standard output, even if it is no terminal
    #[arg(long, overrides_with = "no_color")]
    color: bool,
    /// Use no colours
    #[arg(long)]
    no_color: bool,
    /// Do not align the opcodes
    #[arg(long)]
    no_indent: bool,
    /// Leave out the comments that describe the header
    #[arg(long)]
    no_header: bool,
    /// Show ids as numbers
    #[arg(long)]
    raw_id: bool,
    /// Indent each block by its constructs
    #[arg(long)]
    nested_indent: bool,
    /// Show the blocks in structured order
    #[arg(long)]
    reorder_blocks: bool,
    /// Show each instruction's offset in bytes
    #[arg(long)]
    offsets: bool,
    /// Add headings, and show decorations beside their targets
    #[arg(long)]
    comment: bool,
    /// Write OpUnknown for what the grammar lacks, instead of failing
    #[arg(long)]
    handle_unknown_opcodes: bool,
}

/// Links SPIR-V binaries into one.
#[derive(Parser)]
#[command(name = "spv-opt", version, args_override_self = true)]
struct Link {
    /// Binaries or hex dumps; `-` is standard input
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Where the binary goes; `-` is standard output
    #[arg(short, value_name = "FILE", default_value = "out.spv")]
    output: PathBuf,
    /// The environment, whose version of SPIR-V the result may not exceed
    #[arg(long, value_name = "ENV", default_value = "spv1.6")]
    target_env: Target,
    /// Check that the ids of the result are unique, which is done in any case
    #[arg(long)]
    verify_ids: bool,
    #[command(flatten)]
    flags: LinkFlags,
}

/// What to say, and the exit status.
pub(crate) struct Failure(pub String, pub u8);

impl Failure {
    fn new(problem: impl std::fmt::Display) -> Failure {
        Failure(format!("error: {problem}\n"), 1)
    }

    /// The assembler and the disassembler exit with the low byte of the result code.
    fn with_code(message: Message) -> Failure {
        Failure(format!("{}\n", message.render(message.is_in_text())), message.code as u8)
    }
}

fn parse<T: Parser>(line: impl IntoIterator<Item = OsString>) -> T {
    T::try_parse_from(line).unwrap_or_else(|error| arguments::exit(&error))
}

fn read(input: &Path) -> Result<Vec<u8>, Failure> {
    let input = PathOrStdio(input.into());
    let bytes = input.read().map_err(|cause| Failure::new(format!("cannot read {}: {cause}", input.name())))?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(Failure::new(format!("{} exceeds {} MiB", input.name(), MAX_INPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

fn read_words(input: &Path) -> Result<Vec<u32>, Failure> {
    words_of(&read(input)?).map_err(|error| Failure::new(format!("{}: {error}", PathOrStdio(input.into()).name())))
}

fn write(place: PathBuf, bytes: &[u8]) -> Result<(), Failure> {
    let place = PathOrStdio(place);
    output::write(&place, bytes, false).map_err(|cause| Failure::new(format!("cannot write {}: {cause}", place.name())))
}

pub(crate) fn validate() -> Result<(), Failure> {
    let (flags, rest) = arguments::split(std::env::args_os());
    let Validate { input } = parse(rest);
    let job = Optimizer::new().flags(flags).unwrap_or_else(|error| usage_error(error));
    if job.has_passes() || job.verifies() {
        usage_error("spirv-val only checks, so it takes no passes");
    }
    let check = |module: &Path| {
        let Err(message) = khronos::validate(&job, &read_words(module)?, true) else { return Ok(()) };
        let place = if input.is_dir() { format!("{}:", PathOrStdio(module.into()).name()) } else { "line ".into() };
        Err(Failure::new(format!("{place}{}: {}", message.position.index, message.text)))
    };
    let failures = tasks::modules_under(&input, None).into_iter().filter_map(|module| check(&module).err());
    match failures.inspect(|Failure(text, _)| say(text)).count() {
        0 => Ok(()),
        _ => Err(Failure(String::new(), 1)),
    }
}

pub(crate) fn assemble() -> Result<(), Failure> {
    let Assemble { input, output, target_env, preserve_numeric_ids } = parse(std::env::args_os());
    let numbering = if preserve_numeric_ids { Numbering::AsWritten } else { Numbering::InOrder };
    let words = khronos::assemble(&read(&input)?, target_env.map(Target::version), numbering);
    let words = words.map_err(Failure::with_code)?;
    write(output, &Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))
}

pub(crate) fn disassemble() -> Result<(), Failure> {
    let options: Disassemble = parse(std::env::args_os());
    let prints = options.output.as_os_str() == "-";
    let wants_color = !options.no_color && (options.color || std::io::stdout().is_terminal());
    let styles = [
        (Style::COLOR, prints && wants_color),
        (Style::INDENT, !options.no_indent),
        (Style::OFFSETS, options.offsets),
        (Style::NO_HEADER, options.no_header),
        (Style::FRIENDLY_NAMES, !options.raw_id),
        (Style::COMMENTS, options.comment),
        (Style::NESTED, options.nested_indent),
        (Style::REORDER_BLOCKS, options.reorder_blocks),
        (Style::UNKNOWN_OPCODES, options.handle_unknown_opcodes),
    ];
    let style = styles.into_iter().filter(|&(_, is_on)| is_on).map(|(style, _)| style).collect();
    let text = khronos::disassemble(&read_words(&options.input)?, style);
    write(options.output, &text.map_err(Failure::with_code)?)
}

pub(crate) fn link() -> Result<(), Failure> {
    let Link { inputs, output, target_env, flags, .. } = parse(std::env::args_os());
    let binaries: Vec<Vec<u32>> = inputs.iter().map(|input| read_words(input)).collect::<Result<_, _>>()?;
    let names = inputs.into_iter().map(|input| PathOrStdio(input).name());
    let words = khronos::link(names.zip(binaries.iter().map(Vec::as_slice)), target_env, flags.into());
    let words = words.map_err(|message| Failure::new(message.text))?;
    write(output, &Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))
}
