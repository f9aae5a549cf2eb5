//! Reads a binary one instruction at a time, by the grammar alone.
//!
//! Unlike the decoder, it asks nothing of ids or of the module's layout, so it also reads fragments and broken modules.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{HEADER_WORDS, MAGIC};
use crate::TypeKind;
use crate::grammar::*;
use crate::operands::{ends_string, follow, string_bytes};

/// A binary with a sound header.
pub struct Binary<'w> {
    /// In the byte order of the host.
    words: Cow<'w, [u32]>,
    /// Whether it came in the other byte order.
    pub is_swapped: bool,
    /// The version of SPIR-V.
    pub version: Version,
    /// The tool that wrote it, and the tool's version.
    pub generator: u32,
    /// What every id should be less than.
    pub bound: u32,
    /// The reserved word.
    pub schema: u32,
}

/// An instruction, split into its operands.
pub struct Parsed<'w> {
    /// Where it starts in the binary, in words.
    pub offset: usize,
    /// All of its words.
    pub words: &'w [u32],
    /// Its opcode.
    pub op: Op,
    /// The set of an extended instruction.
    pub set: Option<ExtSet>,
    /// Its result type, or zero.
    pub type_id: u32,
    /// Its result, or zero.
    pub result_id: u32,
    /// Its operands, the result type and the result among them.
    pub operands: SmallVec<[ParsedOperand; 8]>,
    /// Whether the grammar lacks its opcode or one of its values. Then it has no operands.
    pub is_unknown: bool,
}

/// One operand, which may have several words.
#[derive(Clone, Copy)]
pub struct ParsedOperand {
    /// Where it starts in the instruction.
    pub offset: u16,
    /// How many words it has.
    pub len: u16,
    /// What it holds.
    pub kind: OperandKind,
    /// The type of a literal number.
    pub number: Option<TypeKind>,
}

/// Why reading stopped.
#[derive(Debug)]
pub struct Fault {
    /// What sort of thing is wrong.
    pub kind: FaultKind,
    /// Which instruction, from 1. The header is 0.
    pub ordinal: usize,
    /// The cause.
    pub message: String,
}

/// What sort of thing is wrong with a binary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The words do not follow the grammar.
    Malformed,
    /// An id is zero, is defined twice, or is no import where one belongs.
    Id,
    /// An opcode or a value that the grammar lacks.
    Unknown,
    /// The header's version is unknown.
    Version,
}

fn fault<T>(kind: FaultKind, message: String) -> Result<T, Fault> {
    Err(Fault { kind, ordinal: 0, message })
}

impl<'w> Binary<'w> {
    /// Reads the header, in either byte order.
    pub fn new(words: &'w [u32]) -> Result<Binary<'w>, Fault> {
        let is_swapped = words.first() == Some(&MAGIC.swap_bytes());
        let words: Cow<[u32]> =
            if is_swapped { words.iter().map(|word| word.swap_bytes()).collect() } else { words.into() };
        let Some(&[magic, version, generator, bound, schema]) = words.first_chunk() else {
            return fault(FaultKind::Malformed, "the input is cut short inside its header".into());
        };
        if magic != MAGIC {
            return fault(FaultKind::Malformed, format!("{magic:#010x} is not the magic number of SPIR-V"));
        }
        let Some(version) = Version::from_word(version) else {
            let message = format!("unknown version {version:#010x}; 1.0 to {} are known", Version::LATEST);
            return fault(FaultKind::Version, message);
        };
        Ok(Binary { words, is_swapped, version, generator, bound, schema })
    }

    /// The first word of a binary.
    pub const MAGIC: u32 = MAGIC;

    /// The instructions up to the first fault. One that the grammar does not know is a fault unless `takes_unknown`.
    pub fn instructions(&self, takes_unknown: bool) -> impl Iterator<Item = Result<Parsed<'_>, Fault>> {
        let mut parser = Parser { takes_unknown, ..Parser::default() };
        let mut offset = HEADER_WORDS;
        (1..).map_while(move |ordinal| {
            let rest = self.words.get(offset..).filter(|rest| !rest.is_empty())?;
            let parsed = parser.instruction(rest, offset).map_err(|fault| Fault { ordinal, ..fault });
            offset += parsed.as_ref().map_or(rest.len(), |parsed| parsed.words.len());
            Some(parsed)
        })
    }
}

impl<'w> Parsed<'w> {
    /// The words of one of its operands.
    pub fn words_of(&self, operand: ParsedOperand) -> &'w [u32] {
        &self.words[operand.offset.into()..][..operand.len.into()]
    }

    /// The operand that starts at this word, as a string.
    pub(crate) fn string_at(&self, offset: usize) -> Vec<u8> {
        string_bytes(self.words[offset..].iter().copied())
    }
}

/// What later instructions depend on.
#[derive(Default)]
struct Parser {
    takes_unknown: bool,
    /// Each id that is defined, with its type or zero.
    types: FxHashMap<u32, u32>,
    numbers: FxHashMap<u32, TypeKind>,
    sets: FxHashMap<u32, ExtSet>,
}

impl Parser {
    fn instruction<'w>(&mut self, rest: &'w [u32], offset: usize) -> Result<Parsed<'w>, Fault> {
        let op = Op(rest[0] as u16);
        let count = (rest[0] >> 16) as usize;
        let Some(words @ [_, ..]) = rest.get(..count) else {
            return fault(FaultKind::Malformed, super::decode::bad_count(op, count, rest.len()));
        };
        let operands = SmallVec::new();
        let mut parsed = Parsed { offset, words, op, set: None, type_id: 0, result_id: 0, operands, is_unknown: false };
        match self.operands(&mut parsed) {
            Ok(()) => self.remember(&parsed)?,
            Err(fault) if fault.kind == FaultKind::Unknown && self.takes_unknown => {
                parsed.operands.clear();
                parsed.is_unknown = true;
            }
            Err(fault) => return Err(fault),
        }
        Ok(parsed)
    }

    fn operands(&mut self, parsed: &mut Parsed) -> Result<(), Fault> {
        let op = parsed.op;
        let Some(info) = op.info() else { return fault(FaultKind::Unknown, format!("{op} is unknown")) };
        let lacks = |name: &str| fault(FaultKind::Malformed, format!("{op} lacks its operand {name}"));
        let head = [(info.has_type(), OperandKind::IdResultType), (info.has_result(), OperandKind::IdResult)];
        let mut head = head.into_iter().filter(|&(is_there, _)| is_there).map(|(_, kind)| kind);
        let mut expected = Expected::new(info.operands());
        let mut offset = 1;
        while let Some(&word) = parsed.words.get(offset) {
            let Some(kind) = head.next().or_else(|| Some(expected.next()?.kind)) else {
                return fault(FaultKind::Malformed, super::link::too_many(op));
            };
            if kind.category() == Category::Id {
                self.id(parsed, kind, offset)?;
            } else if !follow(&mut expected, kind, word, parsed.set) {
                return fault(FaultKind::Unknown, format!("{word} is no known {} in {op}", kind.name()));
            }
            let number = self.number_type(parsed, kind)?;
            let rest = &parsed.words[offset..];
            let len = match number {
                _ if kind == OperandKind::LiteralString => 1 + rest.iter().take_while(|&&it| !ends_string(it)).count(),
                Some(TypeKind::Int { width, .. } | TypeKind::Float { width, .. }) => width.div_ceil(32).max(1) as usize,
                _ => 1,
            };
            if len > rest.len() {
                return fault(FaultKind::Malformed, format!("{op} ends inside a {}", kind.name()));
            }
            parsed.operands.push(ParsedOperand { offset: offset as u16, len: len as u16, kind, number });
            offset += len;
        }
        match head.next() {
            Some(kind) => lacks(kind.name()),
            None => expected.missing().map_or(Ok(()), |spec| lacks(spec.name())),
        }
    }

    fn id(&mut self, parsed: &mut Parsed, kind: OperandKind, offset: usize) -> Result<(), Fault> {
        let op = parsed.op;
        let id = parsed.words[offset];
        match kind {
            OperandKind::IdScope | OperandKind::IdMemorySemantics if id == 0 => {
                return fault(FaultKind::Malformed, format!("{op} has the id 0"));
            }
            _ if id == 0 => return fault(FaultKind::Id, format!("{op} has the id 0")),
            OperandKind::IdResultType => parsed.type_id = id,
            OperandKind::IdResult => {
                parsed.result_id = id;
                if self.types.insert(id, parsed.type_id).is_some() {
                    return fault(FaultKind::Id, format!("{op} defines %{id}, which is defined already"));
                }
            }
            _ if offset == 3 && matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {
                parsed.set = self.sets.get(&id).copied();
                if parsed.set.is_none() {
                    return fault(FaultKind::Id, format!("the set of {op}, %{id}, is no OpExtInstImport"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn number_type(&self, parsed: &Parsed, kind: OperandKind) -> Result<Option<TypeKind>, Fault> {
        let number = match kind {
            OperandKind::LiteralInteger => Some(TypeKind::Int { width: 32, signed: false }),
            OperandKind::LiteralFloat => Some(TypeKind::Float { width: 32, encoding: None }),
            OperandKind::LiteralContextDependentNumber if parsed.op == Op::Switch => {
                let selector = self.types.get(&parsed.words[1]).and_then(|ty| self.numbers.get(ty));
                selector.copied().filter(|ty| matches!(ty, TypeKind::Int { .. }))
            }
            OperandKind::LiteralContextDependentNumber => self.numbers.get(&parsed.type_id).copied(),
            _ => return Ok(None),
        };
        match number {
            Some(_) => Ok(number),
            None => fault(FaultKind::Malformed, format!("{} has a number, but no fitting scalar type", parsed.op)),
        }
    }

    fn remember(&mut self, parsed: &Parsed) -> Result<(), Fault> {
        self.numbers.extend(declared_number(parsed.op, &parsed.words[1..]));
        if parsed.op == Op::ExtInstImport {
            let name = String::from_utf8_lossy(&parsed.string_at(2)).into_owned();
            let set = ExtSet::from_name(&name);
            if set == ExtSet::Unknown && !self.takes_unknown {
                return fault(FaultKind::Unknown, format!("the instruction set {name:?} is unknown"));
            }
            self.sets.insert(parsed.result_id, set);
        }
        Ok(())
    }
}

/// The id and the kind of the numeric type that an instruction with these operands declares.
pub(crate) fn declared_number(op: Op, operands: &[u32]) -> Option<(u32, TypeKind)> {
    match (op, operands) {
        (Op::TypeInt, &[id, width, signed]) => Some((id, TypeKind::Int { width, signed: signed != 0 })),
        (Op::TypeFloat, &[id, width, ref rest @ ..]) => {
            Some((id, TypeKind::Float { width, encoding: rest.first().copied().map(FPEncoding) }))
        }
        _ => None,
    }
}
