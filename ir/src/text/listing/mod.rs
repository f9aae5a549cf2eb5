//! Disassembles words as `spirv-dis` does, with its options and its layout.
//!
//! [`Module::disassemble`](crate::Module::disassemble) needs a module. This takes whatever follows the grammar.

mod friendly_names;
mod nesting;

use bitflags::bitflags;
use rustc_hash::FxHashMap;

use self::friendly_names::FriendlyNames;
use super::print::{OPCODE_COLUMN, literal_name};
use super::{number, quote};
use crate::grammar::*;
use crate::stream::{Binary, Fault, Parsed, ParsedOperand};

bitflags! {
    /// How a listing looks. The bits are those of `spv_binary_to_text_options_t`.
    #[derive(Clone, Copy, Debug)]
    pub struct Style: u32 {
        /// With the colours of a terminal.
        const COLOR = 1 << 2;
        /// With the opcodes in one column.
        const INDENT = 1 << 3;
        /// With each instruction's offset in bytes.
        const OFFSETS = 1 << 4;
        /// Without the comments that describe the header.
        const NO_HEADER = 1 << 5;
        /// With names for ids, where there are any.
        const FRIENDLY_NAMES = 1 << 6;
        /// With headings, and decorations beside their targets.
        const COMMENTS = 1 << 7;
        /// With each block indented by its constructs.
        const NESTED = 1 << 8;
        /// With the blocks in structured order.
        const REORDER_BLOCKS = 1 << 9;
        /// With `OpUnknown` for what the grammar lacks, which is otherwise a fault.
        const UNKNOWN_OPCODES = 1 << 10;
    }
}

const GREY: &str = "\x1b[1;30m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const BLUE: &str = "\x1b[34m";
const RESET: &str = "\x1b[0m";

const FIRST_COMMENT_COLUMN: usize = 50;
/// One long line does not push the comments after it further than this.
const MAX_SHARED_COMMENT_COLUMN: usize = 256;

/// The text of a binary. Its strings keep their bytes, so it need not be UTF-8.
pub fn disassemble(words: &[u32], style: Style) -> Result<Vec<u8>, Fault> {
    let binary = Binary::new(words)?;
    let instructions = || binary.instructions(style.contains(Style::UNKNOWN_OPCODES));
    let mut listing = Listing {
        style,
        names: FriendlyNames::default(),
        decorations: FxHashMap::default(),
        headings: Vec::new(),
        comment_column: 0,
        out: Vec::with_capacity(words.len() * 12),
    };
    if style.contains(Style::FRIENDLY_NAMES) {
        instructions().flatten().for_each(|parsed| listing.names.learn(&parsed));
    }
    if !style.contains(Style::NO_HEADER) {
        listing.header(&binary);
    }

    let arranges_blocks = style.intersects(Style::NESTED | Style::REORDER_BLOCKS);
    let mut body = Vec::new();
    for parsed in instructions() {
        let parsed = parsed?;
        if parsed.op == Op::FunctionEnd {
            listing.body(&std::mem::take(&mut body));
        }
        listing.heading(&parsed);
        if arranges_blocks && (parsed.op == Op::Label || !body.is_empty()) {
            body.push(parsed);
        } else {
            listing.instruction(&parsed, 0);
        }
    }
    listing.body(&body);
    Ok(listing.out)
}

struct Listing {
    style: Style,
    names: FriendlyNames,
    /// What to say beside the definition of an id.
    decorations: FxHashMap<u32, Vec<Line>>,
    /// Those that have been written.
    headings: Vec<&'static str>,
    /// That of the line before, or zero.
    comment_column: usize,
    out: Vec<u8>,
}

/// Text that knows how wide it is on a terminal.
#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    width: usize,
}

impl Line {
    fn push(&mut self, text: impl AsRef<[u8]>) {
        self.bytes.extend(text.as_ref());
        self.width += text.as_ref().len();
    }

    fn pad(&mut self, spaces: usize) {
        self.width += spaces;
        self.bytes.resize(self.bytes.len() + spaces, b' ');
    }
}

impl Listing {
    fn paint(&self, line: &mut Line, color: &str) {
        if self.style.contains(Style::COLOR) {
            line.bytes.extend(color.as_bytes());
        }
    }

    fn indent(&self) -> usize {
        if self.style.contains(Style::INDENT) { OPCODE_COLUMN } else { 0 }
    }

    fn header(&mut self, binary: &Binary) {
        let Binary { version, generator, bound, schema, .. } = binary;
        let number = (generator >> 16) as u16;
        let tool = generator_name(number).map_or_else(|| format!("Unknown({number})"), String::from);
        let release = generator & 0xffff;
        let text = format!(
            "; SPIR-V\n; Version: {version}\n; Generator: {tool}; {release}\n; Bound: {bound}\n; Schema: {schema}\n"
        );
        self.out.extend(text.bytes());
    }

    /// The comment before a function, or before the first instruction of its kind.
    fn heading(&mut self, parsed: &Parsed) {
        if !self.style.contains(Style::COMMENTS) {
            return;
        }
        let indent = " ".repeat(self.indent());
        let title = match parsed.op.class() {
            _ if parsed.op == Op::Function => {
                let gap = if self.style.contains(Style::NESTED) { "\n\n" } else { "\n" };
                let name = self.names.get(parsed.result_id);
                return self.out.extend(format!("{gap}{indent}; Function {name}\n").bytes());
            }
            OpClass::Annotation if parsed.op != Op::DecorationGroup => "Annotations",
            OpClass::Debug => "Debug Information",
            _ if parsed.op.is_type() && parsed.result_id != 0 => "Types, variables and constants",
            _ => return,
        };
        if !self.headings.contains(&title) {
            self.headings.push(title);
            self.out.extend(format!("\n{indent}; {title}\n").bytes());
        }
    }

    fn body(&mut self, body: &[Parsed]) {
        let mut blocks = nesting::arrange(body);
        if !self.style.contains(Style::REORDER_BLOCKS) {
            blocks.sort_unstable_by_key(|block| block.insts[0].offset);
        }
        let step = if self.style.contains(Style::NESTED) { 2 } else { 0 };
        for block in blocks {
            if step > 0 {
                self.out.push(b'\n');
            }
            for parsed in block.insts {
                let depth = block.depth + usize::from(parsed.op != Op::Label);
                self.instruction(parsed, depth * step);
            }
        }
    }

    fn instruction(&mut self, parsed: &Parsed, nesting: usize) {
        let mut line = Line::default();
        if parsed.is_unknown {
            line.pad(self.indent());
            line.push(format!("OpUnknown({}, {})", parsed.op.0, parsed.words.len()));
            parsed.words[1..].iter().for_each(|word| line.push(format!(" {word}")));
            line.push(" ; ids in here do not count toward the bound");
            return self.finish(line, &[]);
        }

        if parsed.result_id == 0 {
            line.pad(self.indent());
        } else {
            let name = format!("%{}", self.names.get(parsed.result_id));
            self.paint(&mut line, BLUE);
            line.pad(self.indent().saturating_sub(name.len() + " = ".len()));
            line.push(name);
            self.paint(&mut line, RESET);
            line.push(" = ");
        }
        line.pad(nesting);
        line.push(parsed.op.info().map_or("", InstInfo::name));
        line.push(if parsed.operands.len() > usize::from(parsed.result_id != 0) { " " } else { "" });
        self.operands(&mut line, parsed, &parsed.operands);
        let comments = self.comments(parsed);
        self.finish(line, &comments);
    }

    fn comments(&mut self, parsed: &Parsed) -> Vec<Line> {
        let mut comments = Vec::new();
        let mut comment = Line::default();
        if self.style.contains(Style::OFFSETS) {
            self.paint(&mut comment, GREY);
            comment.push(format!("{:#010x}", parsed.offset * 4));
            self.paint(&mut comment, RESET);
            comments.push(std::mem::take(&mut comment));
        }
        match parsed.op {
            _ if !self.style.contains(Style::COMMENTS) => {}
            Op::Name => {
                comment.push(format!("id %{}", parsed.words[1]));
                comments.push(comment);
            }
            Op::Decorate => {
                self.operands(&mut comment, parsed, &parsed.operands[1..]);
                self.decorations.entry(parsed.words[1]).or_default().push(comment);
            }
            _ => comments.extend(self.decorations.remove(&parsed.result_id).unwrap_or_default()),
        }
        comments
    }

    /// Writes a line. Comments on lines that follow each other stand in one column.
    fn finish(&mut self, mut line: Line, comments: &[Line]) {
        let column = (line.width + 2).max(self.comment_column).max(FIRST_COMMENT_COLUMN).next_multiple_of(4);
        self.comment_column = if comments.is_empty() { 0 } else { column.min(MAX_SHARED_COMMENT_COLUMN) };
        for (index, comment) in comments.iter().enumerate() {
            if index == 0 {
                line.pad(column - line.width);
            }
            line.push(if index == 0 { "; " } else { ", " });
            line.push(&comment.bytes);
        }
        self.out.append(&mut line.bytes);
        self.out.push(b'\n');
    }

    fn operands(&self, line: &mut Line, parsed: &Parsed, operands: &[ParsedOperand]) {
        // After one raw word an assembler no longer follows the grammar, so the rest is raw too.
        let mut is_raw = false;
        let shown = operands.iter().filter(|operand| operand.kind != OperandKind::IdResult);
        for (index, &operand) in shown.enumerate() {
            line.pad(usize::from(index > 0));
            let words = parsed.words_of(operand);
            if operand.kind.category() == Category::Id {
                self.paint(line, YELLOW);
                line.push("%");
                line.push(&*self.names.get(words[0]));
            } else if is_raw || self.literal(line, parsed, operand).is_none() {
                is_raw = true;
                let raw: Vec<String> = words.iter().map(|word| format!("!{word}")).collect();
                line.push(raw.join(" "));
            }
            self.paint(line, RESET);
        }
    }

    /// Writes a literal, unless no text gives the same words back.
    fn literal(&self, line: &mut Line, parsed: &Parsed, operand: ParsedOperand) -> Option<()> {
        let words = parsed.words_of(operand);
        if operand.kind == OperandKind::LiteralString {
            let text = quote::escaped(words)?;
            line.push("\"");
            self.paint(line, GREEN);
            line.push(text);
            self.paint(line, RESET);
            line.push("\"");
        } else if let Some(ty) = operand.number {
            let text = number::format_in_full(words, ty)?;
            self.paint(line, RED);
            line.push(text);
            self.paint(line, RESET);
        } else {
            let text = literal_name(operand.kind, words[0], parsed.set)?;
            if operand.kind.category() == Category::Literal {
                self.paint(line, RED);
            }
            line.push(text);
        }
        Some(())
    }
}
