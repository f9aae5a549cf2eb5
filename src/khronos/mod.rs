//! Assembling, disassembling and validating with the result codes and the positions of SPIRV-Tools.
//!
//! The C library and the commands under the Khronos names share this.

mod codes;

use spv_opt_ir::grammar::{Op, Version};
use spv_opt_ir::listing::{self, Style};
use spv_opt_ir::stream::{Binary, Fault, FaultKind};
use spv_opt_ir::{Editor, Module, Numbering, Place, ReadError, Section, assemble_words, decode_text};

pub use self::codes::Code;
use crate::{Client, Diagnostic, Error, LinkOptions, Optimizer, Relax, Target};

/// The generator word of `spirv-as`. With it, both assemblers give the same bytes.
const ASSEMBLER: u32 = 7 << 16;

/// A place in an input, laid out as `spv_position_t`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// In text, from 0.
    pub line: usize,
    /// In text, in bytes from 0.
    pub column: usize,
    /// In text, the bytes before the place. In a binary, the instruction from 1, or 0 for the module as a whole.
    pub index: usize,
}

/// Something to tell the caller.
#[derive(Clone, Debug)]
pub struct Message {
    /// What the function returns.
    pub code: Code,
    /// Where in the input.
    pub position: Position,
    /// What is wrong, without a word for its severity.
    pub text: String,
}

impl Message {
    /// A message about no place in particular.
    pub fn new(code: Code, text: impl Into<String>) -> Message {
        Message { code, position: Position::default(), text: text.into() }
    }

    /// Whether its position is in text.
    pub fn is_in_text(&self) -> bool {
        matches!(self.code, Code::InvalidText | Code::InvalidLookup)
    }

    /// The message as `spvDiagnosticPrint` writes it, without the end of the line.
    pub fn render(&self, is_text: bool) -> String {
        let Message { position: Position { line, column, index }, text, .. } = self;
        match index {
            _ if is_text => format!("error: {}: {}: {text}", line.saturating_add(1), column.saturating_add(1)),
            0 => format!("error: {text}"),
            _ => format!("error: {index}: {text}"),
        }
    }

    /// What an error of a job on `words` comes to. A fault in the grammar hides all others, as in SPIRV-Tools.
    /// A job on several modules gives no words.
    pub fn all_of(error: &Error, words: &[u32]) -> Vec<Message> {
        let is_in_input = matches!(error, Error::Read(_)) || matches!(error, Error::Invalid(_)) && !words.is_empty();
        match (error, is_in_input.then(|| first_fault(words)).flatten()) {
            (_, Some(fault)) if fault.kind == FaultKind::Version => {
                vec![Message { code: Code::InvalidBinary, ..fault.into() }]
            }
            (_, Some(fault)) => vec![fault.into()],
            (Error::Read(error), None) => vec![codes::of_unreadable(error, words)],
            _ => error.diagnostics().iter().filter(|each| each.is_error()).map(Message::from).collect(),
        }
    }
}

/// The Vulkan validation layers look for a rule's identifier at the start.
impl From<&Diagnostic> for Message {
    fn from(diagnostic: &Diagnostic) -> Message {
        let mut plain = diagnostic.clone();
        let rule = plain.vuid.take().map_or(String::new(), |vuid| format!("[{vuid}] "));
        plain.message = format!("{rule}{} [{}]", diagnostic.message, diagnostic.code);
        let rendered = plain.to_string();
        let text = rendered.split_once("]: ").map_or(&*rendered, |(_, text)| text).to_owned();
        let position = Position { index: diagnostic.ordinal.unwrap_or(0), ..Position::default() };
        Message { code: codes::of_finding(diagnostic), position, text }
    }
}

impl From<Fault> for Message {
    fn from(fault: Fault) -> Message {
        let code = match fault.kind {
            FaultKind::Malformed | FaultKind::Unknown => Code::InvalidBinary,
            FaultKind::Id => Code::InvalidId,
            FaultKind::Version => Code::Internal,
        };
        Message { code, position: Position { index: fault.ordinal, ..Position::default() }, text: fault.message }
    }
}

fn first_fault(words: &[u32]) -> Option<Fault> {
    Binary::new(words).map_or_else(Some, |binary| binary.instructions(false).find_map(Result::err))
}

/// The words of some assembly. Without a version, they get that of a `; Version: 1.3` comment, or else the latest.
pub fn assemble(text: &[u8], version: Option<Version>, numbering: Numbering) -> Result<Vec<u32>, Message> {
    let text = &*decode_text(text);
    let assembled = assemble_words(text, Version::LATEST, numbering).map_err(|error| in_text(error, text))?;
    let mut words = assembled.words;
    words[1] = version.or(assembled.stated_version).unwrap_or(Version::LATEST).to_word();
    words[2] = ASSEMBLER;
    Ok(words)
}

fn in_text(error: ReadError, text: &[u8]) -> Message {
    let (before, rest) = text.split_at(error.offset.min(text.len()));
    let line = match error.place {
        Place::Line(line) => line - 1,
        _ => 0,
    };
    let column = before.iter().rev().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
    Message {
        code: codes::of_text(rest),
        position: Position { line, column, index: error.offset },
        text: error.message,
    }
}

/// The text of some words.
pub fn disassemble(words: &[u32], style: Style) -> Result<Vec<u8>, Message> {
    Ok(listing::disassemble(words, style)?)
}

/// Validates under the settings of `job`, and gives the first error. It shows what `OpName` says if `shows_names`.
pub fn validate(job: &Optimizer, words: &[u32], shows_names: bool) -> Result<(), Message> {
    let Err(error) = job.validate(words) else { return Ok(()) };
    let first = |error: &Error| Message::all_of(error, words).swap_remove(0);
    let mut message = first(&error);
    if !shows_names && let Some(Err(error)) = without_names(words).map(|module| job.validate(module)) {
        message.text = first(&error).text;
    }
    Err(message)
}

/// Links binaries, each with its name, and gives the first error.
///
/// SPIRV-Tools does not validate here, and compilers link what they have yet to legalize. So the result is held only to
/// the rules of SPIR-V that no legalization could satisfy, and to the version of the target.
pub fn link<'w>(
    binaries: impl IntoIterator<Item = (String, &'w [u32])>,
    target: Target,
    options: LinkOptions,
) -> Result<Vec<u32>, Message> {
    let job = Optimizer::new().relax(Relax::all());
    let first = |error: Error| Message { code: Code::InvalidBinary, ..(&error.diagnostics()[0]).into() };
    let linked = job.link(binaries, options).map_err(first)?.module;
    if linked.version() > target.version() {
        return Err(Message::new(Code::WrongVersion, format!("{target} does not take SPIR-V {}", linked.version())));
    }
    Ok(linked.to_words())
}

fn without_names(words: &[u32]) -> Option<Module> {
    let mut editor = Editor::new(Module::from_words(words).ok().filter(|module| !module.is_opaque())?);
    editor.erase_where(Section::of(Op::Name)?, |module, inst| module.op(inst) == Op::Name);
    Some(editor.finish())
}

/// An environment as `spvTargetEnvDescription` describes it: `SPIR-V 1.3 (under Vulkan 1.1 semantics)`.
pub fn describe(target: Target) -> String {
    let version = target.version();
    let release = &target.name().trim_start_matches(char::is_alphabetic)[.."1.0".len()];
    let client = match target.client() {
        Client::Vulkan => format!("Vulkan {release}"),
        Client::OpenGl => format!("OpenGL {release}"),
        Client::OpenCl if target.is_embedded() => format!("OpenCL {release} Embedded Profile"),
        Client::OpenCl => format!("OpenCL {release} Full Profile"),
        _ => return format!("SPIR-V {version}"),
    };
    format!("SPIR-V {version} (under {client} semantics)")
}
