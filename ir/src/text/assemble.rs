//! Turns assembly into words, which the binary decoder then reads.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lex::{Lexed, Token, lex};
use super::{number, parse_word};
use crate::binary::stream::declared_number;
use crate::binary::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::module::AssemblyInfo;
use crate::operands::{follow, string_words};
use crate::{DEFAULT_MAX_ID_BOUND, Inst, Module, Place, ReadError, Section, TypeKind};

impl Module {
    /// Reads assembly. Without a `; Version: 1.3` comment before the first instruction, it gets `version`.
    ///
    /// An id written as a number keeps that number, and one written as a name keeps that name in messages and text.
    pub fn assemble(text: &str, version: Version) -> Result<Module, ReadError> {
        assemble(text.as_bytes(), version)
    }
}

pub(super) fn assemble(text: &[u8], version: Version) -> Result<Module, ReadError> {
    let Lexed { header, tokens } = lex(text)?;
    if tokens.is_empty() {
        let problem =
            if text.is_empty() { "the input is empty" } else { "the input has no instruction outside comments" };
        return Err(ReadError::new(Place::Line(1), problem));
    }
    let version = stated_version(&header).unwrap_or(version);
    Assembler::run(&tokens, version, literal_id)?.into_module()
}

/// Which numbers the ids get.
#[derive(Clone, Copy)]
pub enum Numbering {
    /// From 1, in the order in which they first occur.
    InOrder,
    /// An id that is written as a number keeps it, and the others fill the gaps.
    AsWritten,
}

/// The words of some assembly.
pub struct Assembled {
    /// With a header.
    pub words: Vec<u32>,
    /// The version in a `; Version: 1.3` comment, which has no effect on the header.
    pub stated_version: Option<Version>,
}

/// Assembles as `spirv-as` does: the instructions need not make a module, and their ids need not be defined.
pub fn assemble_words(text: &[u8], version: Version, numbering: Numbering) -> Result<Assembled, ReadError> {
    let Lexed { header, tokens } = lex(text)?;
    let kept_id = match numbering {
        Numbering::InOrder => |_: &str| None,
        Numbering::AsWritten => |name: &str| parse_word(name).filter(|id| (1..u32::MAX).contains(id)),
    };
    Ok(Assembled { words: Assembler::run(&tokens, version, kept_id)?.words, stated_version: stated_version(&header) })
}

/// The form that `spirv-dis` writes comes before a looser one. A comment that names no version of SPIR-V is a comment.
fn stated_version(header: &[&[u8]]) -> Option<Version> {
    let exact = |comment: &&[u8]| {
        let value = comment.strip_prefix(b"; Version: ")?;
        let number = value.split(|&byte| !byte.is_ascii_digit() && byte != b'.').next()?;
        Version::from_name(str::from_utf8(number).ok()?)
    };
    let loose = |comment: &&[u8]| {
        let (key, value) = str::from_utf8(comment).ok()?.trim_start_matches(';').split_once(':')?;
        Version::from_name(value.trim()).filter(|_| key.trim().eq_ignore_ascii_case("version"))
    };
    header.iter().find_map(exact).or_else(|| header.iter().find_map(loose))
}

fn literal_id(name: &str) -> Option<u32> {
    name.parse().ok().filter(|&id| id < DEFAULT_MAX_ID_BOUND && !name.starts_with(['0', '+']))
}

fn starts_with_result(tokens: &[Token]) -> bool {
    matches!(tokens, [id, equals, ..] if id.id_name().is_some() && equals.text == "=")
}

fn starts_instruction(tokens: &[Token]) -> bool {
    starts_with_result(tokens) || tokens[0].is_opcode()
}

#[derive(Default)]
struct Assembler<'t> {
    words: Vec<u32>,
    /// The offset and the line of each instruction, and of each token that is read without the grammar.
    lines: Vec<(usize, u32)>,
    ids: FxHashMap<&'t str, u32>,
    /// The ids that keep the number that they are written as.
    kept: FxHashMap<&'t str, u32>,
    taken: FxHashSet<u32>,
    latest_named: u32,
    /// The numeric type that an id declares or has.
    numeric: FxHashMap<u32, TypeKind>,
    sets: FxHashMap<u32, ExtSet>,
    defined: FxHashSet<&'t str>,
    defined_twice: Option<Token<'t>>,
    first_uses: Vec<Token<'t>>,
    has_raw_words: bool,
}

impl<'t> Assembler<'t> {
    fn run(tokens: &[Token<'t>], version: Version, kept_id: fn(&str) -> Option<u32>) -> Result<Self, ReadError> {
        let names = tokens.iter().filter_map(|token| token.id_name());
        let kept: FxHashMap<&str, u32> = names.filter_map(|name| Some((name, kept_id(name)?))).collect();
        let mut assembler = Assembler {
            words: vec![MAGIC, version.to_word(), 0, 0, 0],
            taken: kept.values().copied().collect(),
            kept,
            ..Assembler::default()
        };
        let mut rest = tokens;
        while !rest.is_empty() {
            let head = if starts_with_result(rest) { 3.min(rest.len()) } else { 1 };
            let length = (head..rest.len()).find(|&at| starts_instruction(&rest[at..])).unwrap_or(rest.len());
            assembler.statement(&rest[..length])?;
            rest = &rest[length..];
        }
        assembler.words[3] = assembler.ids.values().max().map_or(1, |highest| highest + 1);
        Ok(assembler)
    }

    fn id(&mut self, token: Token<'t>) -> Result<u32, ReadError> {
        let name = token
            .id_name()
            .ok_or_else(|| token.error(format!("expected an id like %name, found {}", token.quoted())))?;
        Ok(*self.ids.entry(name).or_insert_with(|| {
            self.first_uses.push(token);
            self.kept.get(name).copied().unwrap_or_else(|| {
                self.latest_named = (self.latest_named + 1..).find(|id| !self.taken.contains(id)).unwrap_or_default();
                self.latest_named
            })
        }))
    }

    /// An instruction, and the raw words after it for which its grammar has no room.
    fn statement(&mut self, tokens: &[Token<'t>]) -> Result<(), ReadError> {
        self.lines.push((self.words.len(), tokens[0].line));
        let rest = match tokens[0] {
            first if first.is_raw_word() => tokens,
            first if first.text == "OpUnknown" => self.unknown_instruction(first, &tokens[1..])?,
            _ => self.instruction(tokens)?,
        };
        rest.iter().try_for_each(|&token| self.without_grammar(token))
    }

    /// `OpUnknown(opcode, word count)` and its operands. Returns the raw words that follow.
    fn unknown_instruction<'r>(&mut self, name: Token, tokens: &'r [Token<'t>]) -> Result<&'r [Token<'t>], ReadError> {
        let malformed = || name.error("expected `OpUnknown(opcode, word count)`, with numbers below 65536");
        let (head, mut operands) = tokens.split_first_chunk().ok_or_else(malformed)?;
        let ["(", opcode, ",", count, ")"] = head.map(|token| token.text) else { return Err(malformed()) };
        let half_word = |text| parse_word(text).and_then(|word| u16::try_from(word).ok()).ok_or_else(malformed);
        let op = Op(half_word(opcode)?);
        let count = half_word(count)?;

        let start = self.words.len();
        let end = start + usize::from(count);
        self.words.push(u32::from(count) << 16 | u32::from(op.0));
        while self.words.len() < end
            && let Some(&token) = operands.split_off_first()
        {
            self.without_grammar(token)?;
        }
        if self.words.len() != end || operands.first().is_some_and(|next| !next.is_raw_word()) {
            return Err(name.error(format!("the operands of OpUnknown do not match its word count of {count}")));
        }
        if let Some(info) = op.info() {
            self.remember(op, info, start);
        }
        Ok(operands)
    }

    /// Returns the raw words that follow.
    fn instruction<'r>(&mut self, tokens: &'r [Token<'t>]) -> Result<&'r [Token<'t>], ReadError> {
        let start = self.words.len();
        let (result, rest) = if starts_with_result(tokens) { (Some(tokens[0]), &tokens[2..]) } else { (None, tokens) };
        let Some((&opcode, mut operands)) = rest.split_first() else {
            return Err(tokens[0].error("an opcode must follow `=`"));
        };
        if opcode.text == "OpUnknown" {
            return Err(opcode.error("OpUnknown takes its result as an operand, not before `=`"));
        }
        let Some((op, info)) = Op::from_name(opcode.text).and_then(|op| Some((op, op.info()?))) else {
            let hint = if self.lines.len() == 1 && !opcode.is_opcode() {
                "; this is neither a SPIR-V binary nor assembly"
            } else {
                ""
            };
            return Err(opcode.error(format!("expected an opcode, found {}{hint}", opcode.quoted())));
        };

        self.words.push(op.0.into());
        let has_raw_type = info.has_type() && operands.first().is_some_and(|ty| ty.is_raw_word());
        if info.has_type() {
            let ty = *operands.split_off_first().ok_or_else(|| opcode.error(format!("{op} lacks its result type")))?;
            if has_raw_type {
                self.without_grammar(ty)?;
            } else {
                let id = self.id(ty)?;
                self.words.push(id);
            }
        }
        match (result, info.has_result()) {
            (Some(result), true) => self.define(result)?,
            (Some(_), false) => return Err(opcode.error(format!("{op} has no result"))),
            (None, true) => return Err(opcode.error(format!("{op} needs a result, as in `%name = {op}`"))),
            (None, false) => {}
        }
        let rest = if has_raw_type {
            self.raw_operands(operands)?
        } else {
            self.operands(opcode, Expected::new(info.operands()), operands, start)?
        };

        let count =
            u16::try_from(self.words.len() - start).map_err(|_| opcode.error(format!("{op} exceeds 65535 words")))?;
        self.words[start] |= u32::from(count) << 16;
        self.remember(op, info, start);
        Ok(rest)
    }

    fn define(&mut self, result: Token<'t>) -> Result<(), ReadError> {
        let id = self.id(result)?;
        self.words.push(id);
        if !self.defined.insert(result.text) {
            self.defined_twice.get_or_insert(result);
        }
        Ok(())
    }

    /// Keeps what later literals depend on.
    fn remember(&mut self, op: Op, info: &InstInfo, start: usize) {
        let numeric = match (op, &self.words[start + 1..]) {
            (Op::ExtInstImport, &[id, ref name @ ..]) => {
                let name = crate::operands::string_bytes(name.iter().copied());
                self.sets.insert(id, ExtSet::from_name(&String::from_utf8_lossy(&name)));
                None
            }
            (_, &[ty, id, ..]) if info.has_type() => self.numeric.get(&ty).map(|&kind| (id, kind)),
            (_, operands) => declared_number(op, operands),
        };
        self.numeric.extend(numeric);
    }

    /// A raw word is an operand wherever the grammar has room for one, on any line. Returns the tokens that are left.
    fn operands<'r>(
        &mut self,
        opcode: Token,
        mut expected: Expected,
        tokens: &'r [Token<'t>],
        start: usize,
    ) -> Result<&'r [Token<'t>], ReadError> {
        for (index, &token) in tokens.iter().enumerate() {
            let spec = match expected.next() {
                Some(_) if token.is_raw_word() => return self.raw_operands(&tokens[index..]),
                Some(spec) => spec,
                None if token.is_raw_word() => return Ok(&tokens[index..]),
                None => {
                    return Err(token.error(format!("{} is one operand too many for {}", token.quoted(), opcode.text)));
                }
            };
            let unfit = |wanted: &str| {
                token.error(format!(
                    "expected {wanted} as {} of {}, found {}",
                    spec.name(),
                    opcode.text,
                    token.quoted()
                ))
            };
            match spec.kind {
                kind if kind.category() == Category::Id => {
                    let id = self.id(token)?;
                    self.words.push(id);
                }
                OperandKind::LiteralString => {
                    self.words.extend(string_words(&token.string().ok_or_else(|| unfit("a string"))?))
                }
                OperandKind::LiteralContextDependentNumber => {
                    // The first word is a constant's type, or a switch's selector.
                    let ty = self
                        .numeric
                        .get(&self.words[start + 1])
                        .copied()
                        .ok_or_else(|| unfit("a scalar type before this number"))?;
                    let bits = number::parse(token.text, ty).ok_or_else(|| unfit("a number that fits its type"))?;
                    let is_wide = matches!(ty, TypeKind::Int { width: 33.., .. } | TypeKind::Float { width: 33.., .. });
                    self.words.extend([bits as u32].into_iter().chain(is_wide.then_some((bits >> 32) as u32)));
                }
                kind => {
                    let set = self.words.last().and_then(|id| self.sets.get(id)).copied();
                    let word = word(token.text, kind, set).ok_or_else(|| unfit(&format!("a known {}", kind.name())))?;
                    self.words.push(word);
                    follow(&mut expected, kind, word, set);
                }
            }
        }
        expected
            .missing()
            .map_or(Ok(&[]), |spec| Err(opcode.error(format!("{} lacks its operand {}", opcode.text, spec.name()))))
    }

    /// After a raw operand, an instruction takes all up to the next opcode.
    fn raw_operands<'r>(&mut self, tokens: &[Token<'t>]) -> Result<&'r [Token<'t>], ReadError> {
        tokens.iter().try_for_each(|&token| self.without_grammar(token))?;
        Ok(&[])
    }

    /// A token that speaks for itself: a raw word, a string, an id or a 32-bit number.
    fn without_grammar(&mut self, token: Token<'t>) -> Result<(), ReadError> {
        self.lines.push((self.words.len(), token.line));
        self.has_raw_words = true;
        if let Some(text) = token.string() {
            self.words.extend(string_words(&text));
            return Ok(());
        }
        let word = match token.id_name() {
            Some(_) => Some(self.id(token)?),
            None => untyped_word(token.text),
        };
        let unfit = || token.error(format!("expected a 32-bit number, a string or an id, found {}", token.quoted()));
        self.words.push(word.ok_or_else(unfit)?);
        Ok(())
    }

    fn into_module(self) -> Result<Module, ReadError> {
        if let Some(token) = self.defined_twice {
            return Err(token.error(format!("{} is defined twice", token.quoted())));
        }
        if let Some(token) =
            self.first_uses.iter().find(|token| !self.has_raw_words && !self.defined.contains(token.text))
        {
            return Err(token.error(format!("{} is not defined", token.quoted())));
        }
        let line_at = |offset: usize| {
            let after = self.lines.partition_point(|&(start, _)| start <= offset.max(HEADER_WORDS));
            self.lines[after - 1].1 as usize
        };
        let mut module = Module::from_words(&self.words).map_err(|error| match error.place {
            Place::Word(offset) => ReadError::new(Place::Line(line_at(offset)), error.message),
            Place::Line(_) => error,
        })?;

        let following = |&start: &usize| Some(start + (*self.words.get(start)? >> 16) as usize);
        let starts = std::iter::successors(Some(HEADER_WORDS), following).take_while(|&start| start < self.words.len());
        let has_record = |&start: &usize| Op(self.words[start] as u16) != Op::FunctionEnd;
        let lines = starts.filter(has_record).map(|start| line_at(start) as u32);
        let lines = std::iter::repeat_n(0, Section::ALL.len() + 1).chain(lines).collect();
        let by_id: FxHashMap<u32, &str> = self.ids.iter().map(|(&name, &id)| (id, name)).collect();
        let name = |inst: Inst| Some((inst, Box::from(*by_id.get(&module.result_id(inst)?)?)));
        let names = module.all_insts().filter_map(name).filter(|(_, name)| literal_id(name).is_none()).collect();
        module.assembly = Some(Arc::new(AssemblyInfo { names, lines }));
        Ok(module)
    }
}

/// A number whose type only its form tells.
fn untyped_word(text: &str) -> Option<u32> {
    if let Some(raw) = text.strip_prefix('!') {
        return parse_word(raw);
    }
    let ty = match text.contains('.') {
        true => TypeKind::Float { width: 32, encoding: None },
        false => TypeKind::Int { width: 32, signed: text.starts_with('-') },
    };
    number::parse(text, ty).map(|bits| bits as u32)
}

/// The one word that `text` stands for as an operand of this kind.
fn word(text: &str, kind: OperandKind, set: Option<ExtSet>) -> Option<u32> {
    let named = |name| kind.value_named(name).or_else(|| parse_word(name));
    match kind {
        OperandKind::LiteralFloat => {
            number::parse(text, TypeKind::Float { width: 32, encoding: None }).map(|bits| bits as u32)
        }
        OperandKind::LiteralExtInstInteger => set.and_then(|set| set.number_named(text)).or_else(|| parse_word(text)),
        OperandKind::LiteralSpecConstantOpInteger => Op::from_name(&format!("Op{text}")).map(|op| op.0.into()),
        _ if kind.category() == Category::Mask => text.split('|').try_fold(0, |bits, name| Some(bits | named(name)?)),
        _ => named(text),
    }
}
