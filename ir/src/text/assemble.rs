//! Turns assembly into words, which the binary decoder then reads.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lex::{Token, tokens};
use super::{Spelling, number};
use crate::binary::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::operands::{follow, string_words};
use crate::{DEFAULT_MAX_ID_BOUND, Inst, Module, Place, ReadError, Section, TypeKind};

impl Module {
    /// Reads assembly. Without a `; Version: 1.3` comment before the first instruction, it gets `version`.
    ///
    /// An id written as a number keeps that number, and one written as a name keeps that name in messages and text.
    pub fn assemble(text: &str, version: Version) -> Result<Module, ReadError> {
        let tokens = tokens(text)?;
        if tokens.is_empty() {
            let problem =
                if text.is_empty() { "the input is empty" } else { "the input has no instruction outside comments" };
            return Err(ReadError::new(Place::Line(1), problem));
        }
        let version = stated_version(text)?.unwrap_or(version);
        let mut assembler = Assembler {
            words: vec![MAGIC, version.to_word(), 0, 0, 0],
            taken: tokens.iter().filter_map(|token| literal_id(token.id_name()?)).collect(),
            ..Assembler::default()
        };
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let head = if starts_with_result(rest) { 3.min(rest.len()) } else { 1 };
            let length =
                (head..rest.len()).find(|&at| starts_instruction(&rest[at..], rest[at - 1])).unwrap_or(rest.len());
            assembler.instruction(&rest[..length])?;
            rest = &rest[length..];
        }
        assembler.finish()
    }
}

fn stated_version(text: &str) -> Result<Option<Version>, ReadError> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    for (line, number) in lines.take_while(|(line, _)| line.is_empty() || line.starts_with(';')) {
        let Some((key, value)) = line.trim_start_matches(';').split_once(':') else { continue };
        if key.trim().eq_ignore_ascii_case("version") {
            let value = super::escape_controls(value.trim());
            let unknown = || {
                ReadError::new(
                    Place::Line(number),
                    format!("unknown version {value}; 1.0 to {} are known", Version::LATEST),
                )
            };
            return Version::from_name(&value).map(Some).ok_or_else(unknown);
        }
    }
    Ok(None)
}

fn literal_id(name: &str) -> Option<u32> {
    name.parse().ok().filter(|&id| id < DEFAULT_MAX_ID_BOUND && !name.starts_with(['0', '+']))
}

fn starts_with_result(tokens: &[Token]) -> bool {
    matches!(tokens, [id, equals, ..] if id.id_name().is_some() && equals.text == "=")
}

/// A raw word starts an instruction only on a new line.
fn starts_instruction(tokens: &[Token], previous: Token) -> bool {
    starts_with_result(tokens)
        || tokens[0].is_opcode()
        || tokens[0].text.starts_with('!') && tokens[0].line > previous.line
}

#[derive(Default)]
struct Assembler<'t> {
    words: Vec<u32>,
    /// The offset and the line of each instruction.
    starts: Vec<(usize, u32)>,
    ids: FxHashMap<&'t str, u32>,
    taken: FxHashSet<u32>,
    latest_named: u32,
    /// The numeric type that an id declares or has.
    numeric: FxHashMap<u32, TypeKind>,
    sets: FxHashMap<u32, ExtSet>,
    defined: FxHashSet<&'t str>,
    first_uses: Vec<Token<'t>>,
    has_raw_words: bool,
}

impl<'t> Assembler<'t> {
    fn id(&mut self, token: Token<'t>) -> Result<u32, ReadError> {
        let name = token
            .id_name()
            .ok_or_else(|| token.error(format!("expected an id like %name, found {}", token.quoted())))?;
        Ok(*self.ids.entry(name).or_insert_with(|| {
            self.first_uses.push(token);
            literal_id(name).unwrap_or_else(|| {
                self.latest_named = (self.latest_named + 1..).find(|id| !self.taken.contains(id)).unwrap_or_default();
                self.latest_named
            })
        }))
    }

    fn instruction(&mut self, tokens: &[Token<'t>]) -> Result<(), ReadError> {
        let start = self.words.len();
        self.starts.push((start, tokens[0].line));
        let (result, rest) = if starts_with_result(tokens) { (Some(tokens[0]), &tokens[2..]) } else { (None, tokens) };
        let Some((&opcode, mut operands)) = rest.split_first() else {
            return Err(tokens[0].error("an opcode must follow `=`"));
        };
        if opcode.text.starts_with('!') && result.is_none() {
            return self.without_grammar(rest);
        }
        let Some((op, info)) = Op::from_name(opcode.text).and_then(|op| Some((op, op.info()?))) else {
            let hint = if self.starts.len() == 1 && !opcode.is_opcode() {
                "; this is neither a SPIR-V binary nor assembly"
            } else {
                ""
            };
            return Err(opcode.error(format!("expected an opcode, found {}{hint}", opcode.quoted())));
        };

        self.words.push(op.0.into());
        if info.has_type() {
            let ty = self.id(*operands
                .split_off_first()
                .ok_or_else(|| opcode.error(format!("{op} lacks its result type")))?)?;
            self.words.push(ty);
        }
        match (result, info.has_result()) {
            (Some(result), true) => self.define(result)?,
            (Some(_), false) => return Err(opcode.error(format!("{op} has no result"))),
            (None, true) => return Err(opcode.error(format!("{op} needs a result, as in `%name = {op}`"))),
            (None, false) => {}
        }
        self.operands(opcode, Expected::new(info.operands()), operands, start)?;

        let count =
            u16::try_from(self.words.len() - start).map_err(|_| opcode.error(format!("{op} exceeds 65535 words")))?;
        self.words[start] |= u32::from(count) << 16;
        self.remember(op, info, start);
        Ok(())
    }

    fn define(&mut self, result: Token<'t>) -> Result<(), ReadError> {
        let id = self.id(result)?;
        self.words.push(id);
        if self.defined.insert(result.text) {
            Ok(())
        } else {
            Err(result.error(format!("{} is defined twice", result.quoted())))
        }
    }

    /// Keeps what later literals depend on.
    fn remember(&mut self, op: Op, info: &InstInfo, start: usize) {
        let numeric = match (op, &self.words[start + 1..]) {
            (Op::TypeInt, &[id, width, signed]) => Some((id, TypeKind::Int { width, signed: signed != 0 })),
            (Op::TypeFloat, &[id, width, ref rest @ ..]) => {
                Some((id, TypeKind::Float { width, encoding: rest.first().copied().map(FPEncoding) }))
            }
            (Op::ExtInstImport, &[id, ref name @ ..]) => {
                let name = crate::operands::string_bytes(name.iter().copied());
                self.sets.insert(id, ExtSet::from_name(&String::from_utf8_lossy(&name)));
                None
            }
            (_, &[ty, id, ..]) if info.has_type() => self.numeric.get(&ty).map(|&kind| (id, kind)),
            _ => None,
        };
        self.numeric.extend(numeric);
    }

    fn operands(
        &mut self,
        opcode: Token,
        mut expected: Expected,
        tokens: &[Token<'t>],
        start: usize,
    ) -> Result<(), ReadError> {
        for (index, &token) in tokens.iter().enumerate() {
            if token.text.starts_with('!') {
                return self.without_grammar(&tokens[index..]);
            }
            let spec = expected.next().ok_or_else(|| {
                token.error(format!("{} is one operand too many for {}", token.quoted(), opcode.text))
            })?;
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
            .map_or(Ok(()), |spec| Err(opcode.error(format!("{} lacks its operand {}", opcode.text, spec.name()))))
    }

    /// After a raw word like `!0x1234`, each token speaks for itself.
    fn without_grammar(&mut self, tokens: &[Token<'t>]) -> Result<(), ReadError> {
        self.has_raw_words = true;
        for &token in tokens {
            if let Some(text) = token.string() {
                self.words.extend(string_words(&text));
            } else {
                let word = plain_word(token.text.trim_start_matches('!')).map_or_else(|| self.id(token), Ok)?;
                self.words.push(word);
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module, ReadError> {
        if let Some(token) =
            self.first_uses.iter().find(|token| !self.has_raw_words && !self.defined.contains(token.text))
        {
            return Err(token.error(format!("{} is not defined", token.quoted())));
        }
        self.words[3] = self.ids.values().max().map_or(1, |highest| highest + 1);
        let line_at = |offset: usize| {
            let after = self.starts.partition_point(|&(start, _)| start <= offset.max(HEADER_WORDS));
            self.starts[after - 1].1 as usize
        };
        let mut module = Module::from_words(&self.words).map_err(|error| match error.place {
            Place::Word(offset) => ReadError::new(Place::Line(line_at(offset)), error.message),
            Place::Line(_) => error,
        })?;

        let has_record = |start: usize| self.words[start] & 0xffff != u32::from(Op::FunctionEnd.0);
        let lines = self.starts.iter().filter(|&&(start, _)| has_record(start)).map(|&(_, line)| line);
        let lines = std::iter::repeat_n(0, Section::ALL.len() + 1).chain(lines).collect();
        let by_id: FxHashMap<u32, &str> = self.ids.iter().map(|(&name, &id)| (id, name)).collect();
        let name = |inst: Inst| Some((inst, Box::from(*by_id.get(&module.result_id(inst)?)?)));
        let names = module.all_insts().filter_map(name).filter(|(_, name)| literal_id(name).is_none()).collect();
        module.spelling = Some(Arc::new(Spelling { names, lines }));
        Ok(module)
    }
}

fn plain_word(text: &str) -> Option<u32> {
    number::parse_integer(text).and_then(|(value, _)| value.try_into().ok())
}

/// The one word that `text` stands for as an operand of this kind.
fn word(text: &str, kind: OperandKind, set: Option<ExtSet>) -> Option<u32> {
    let named = |name| kind.value_named(name).or_else(|| plain_word(name));
    match kind {
        OperandKind::LiteralFloat => {
            number::parse(text, TypeKind::Float { width: 32, encoding: None }).map(|bits| bits as u32)
        }
        OperandKind::LiteralExtInstInteger => set.and_then(|set| set.number_named(text)).or_else(|| plain_word(text)),
        OperandKind::LiteralSpecConstantOpInteger => Op::from_name(&format!("Op{text}")).map(|op| op.0.into()),
        _ if kind.category() == Category::Mask => text.split('|').try_fold(0, |bits, name| Some(bits | named(name)?)),
        _ => named(text),
    }
}
