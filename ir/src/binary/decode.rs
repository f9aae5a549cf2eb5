//! Reads words into a module in two sweeps: first the instructions and their ids, then the operands.

use std::ops::Range;

use super::ids::Ids;
use super::nesting::Nesting;
use super::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::module::{Flags, Header, Record};
use crate::operands::{ends_string, follow, string_bytes};
use crate::uses::UseKind;
use crate::{Inst, MAX_INPUT_BYTES, Module, Operand, Place, ReadError, Section, Type};

impl Module {
    /// Reads a binary, in either byte order.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        if words.first() == Some(&MAGIC.swap_bytes()) {
            return Module::from_words(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
        }
        let header = read_header(words)?;
        let mut decoder = Decoder {
            words,
            module: Module::with_capacity(header, words.len()),
            ids: Ids::new(header.bound, words.len()),
            offsets: Vec::with_capacity(words.len() / 3),
            slots: 0,
        };
        decoder.read_instructions()?;
        decoder.module.add_blank_slots(decoder.slots);
        decoder.read_operands()?;
        decoder.module.gather_declarations();
        Ok(decoder.module)
    }
}

fn read_header(words: &[u32]) -> Result<Header, ReadError> {
    let fail = |offset, message: String| Err(ReadError::new(Place::Word(offset), message));
    match *words {
        _ if words.len() > MAX_INPUT_BYTES / 4 => fail(0, format!("the input exceeds {} MiB", MAX_INPUT_BYTES >> 20)),
        [first, ..] if first != MAGIC => fail(0, format!("{first:#010x} is not the magic number of SPIR-V")),
        [_, word, generator, bound, schema, ..] => match Version::from_word(word) {
            Some(version) => Ok(Header { version, generator, bound, schema }),
            None => {
                let [_, minor, major, _] = word.to_le_bytes();
                fail(1, format!("unknown version {major}.{minor} ({word:#010x}); 1.0 to {} are known", Version::LATEST))
            }
        },
        _ => fail(words.len(), "the input is cut short inside its header".into()),
    }
}

/// The records before this one head the sections.
const FIRST_RECORD: usize = Section::ALL.len() + 1;

struct Decoder<'w> {
    words: &'w [u32],
    module: Module,
    ids: Ids,
    /// Where each instruction starts, from `FIRST_RECORD` on.
    offsets: Vec<u32>,
    /// How many the instructions so far take.
    slots: usize,
}

impl<'w> Decoder<'w> {
    #[inline(never)]
    fn read_instructions(&mut self) -> Result<(), ReadError> {
        let mut nesting = Nesting::new();
        let mut offset = HEADER_WORDS;
        while offset < self.words.len() {
            offset +=
                self.read_instruction(offset, &mut nesting).map_err(|why| ReadError::new(Place::Word(offset), why))?;
        }
        if nesting.is_in_function() {
            return Err(ReadError::new(Place::Word(offset), "the input ends inside a function, before OpFunctionEnd"));
        }
        Ok(())
    }

    /// Makes a record with room for its operands, and returns how many words it took.
    #[inline]
    fn read_instruction(&mut self, offset: usize, nesting: &mut Nesting) -> Result<usize, String> {
        let (op, count) = (Op(self.words[offset] as u16), (self.words[offset] >> 16) as usize);
        let Some([_, words @ ..]) = self.words.get(offset..offset + count) else {
            return Err(match count {
                0 => "an instruction has a word count of 0".into(),
                _ => format!(
                    "the input is cut short: {op} has {count} words, but {} are left",
                    self.words.len() - offset
                ),
            });
        };
        if op == Op::FunctionEnd {
            return if words.is_empty() {
                nesting.end_function(&self.module).map(|()| count)
            } else {
                Err(too_many(op))
            };
        }

        let (mut record, mut slots, mut type_slots) = (Record::new(op, Flags::empty()), words.len(), 0);
        match op.info() {
            Some(info) if info.has_result() => {
                type_slots = usize::from(info.has_type());
                record.id = *words.get(type_slots).ok_or_else(|| format!("{op} lacks its result id"))?;
                record.flags = Flags::RESULT;
                slots -= 1;
            }
            Some(_) => {}
            None => self.module.is_opaque = true,
        }
        if op == Op::ExtInstImport {
            let name = string_bytes(words[1..].iter().copied());
            record.set = Some(ExtSet::from_name(&String::from_utf8_lossy(&name)));
        }
        let inst = Inst::from_index(self.module.records.len());
        (record.start, record.len) = ((self.slots + type_slots) as u32, (slots - type_slots) as u32);
        self.slots += slots;
        self.offsets.push(offset as u32);
        if record.flags.contains(Flags::RESULT) {
            self.define(op, record.id, inst)?;
        }
        let parent = nesting.place(&self.module, op, inst)?;
        self.module.append(record, parent);
        Ok(count)
    }

    #[inline(always)]
    fn define(&mut self, op: Op, id: u32, inst: Inst) -> Result<(), String> {
        let bound = self.module.header.bound;
        if id == 0 || id >= bound {
            return Err(format!("{op} defines %{id}, but ids lie between 0 and the header's bound, {bound}"));
        }
        match self.ids.entry(id).replace(inst) {
            Some(first) => Err(format!("{op} defines %{id}, which an {} has defined already", self.module.op(first))),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn read_operands(&mut self) -> Result<(), ReadError> {
        for index in 0..self.offsets.len() {
            let inst = Inst::from_index(FIRST_RECORD + index);
            self.read_operands_of(inst)
                .map_err(|why| ReadError::new(Place::Word(self.offsets[index] as usize), why))?;
        }
        Ok(())
    }

    /// The words of an instruction after its first.
    #[inline]
    fn words_of(&self, inst: Inst) -> &'w [u32] {
        let Some(&offset) = self.offsets.get(inst.index() - FIRST_RECORD) else { return &[] };
        &self.words[offset as usize..][1..(self.words[offset as usize] >> 16) as usize]
    }

    #[inline]
    fn read_operands_of(&mut self, inst: Inst) -> Result<(), String> {
        let &Record { op, start, len, set, .. } = self.module.record(inst);
        let (all, Some(info)) = (self.words_of(inst), op.info()) else {
            self.mark_unknown(inst);
            self.read_literals(start, self.words_of(inst));
            return Ok(());
        };
        if info.has_type() {
            let ty = self.resolve(op, all[0])?;
            self.module.link(start - 1, inst, ty, UseKind::Strong);
            self.module.record_mut(inst).ty = Some(Type(ty));
        }
        if set == Some(ExtSet::Unknown) {
            self.mark_unknown(inst);
        }
        let words = &all[all.len() - len as usize..];
        let leading = info.leading_ids().min(words.len());
        self.read_ids(inst, words, 0..leading)?;
        if leading < words.len() {
            self.read_literals(start + leading as u32, &words[leading..]);
        }
        self.read_rest(inst, &info.operands()[leading..], words, leading)
    }

    /// Serves the commonest forms of what follows the leading ids, and leaves the others to the grammar.
    #[inline(always)]
    fn read_rest(
        &mut self,
        inst: Inst,
        specs: &'static [OperandSpec],
        words: &[u32],
        first: usize,
    ) -> Result<(), String> {
        use OperandKind as Kind;
        let rest = &words[first..];
        let Some(&OperandSpec { kind, quantifier, .. }) = specs.first() else {
            return if rest.is_empty() { Ok(()) } else { Err(too_many(self.module.op(inst))) };
        };
        let is_string =
            |words: &[u32]| words.iter().position(|&word| ends_string(word)).map(|last| last + 1) == Some(words.len());
        let is_decoration = |words: &[u32]| match Kind::Decoration.enumerant(words[0]).map(Enumerant::parameters) {
            Some([]) => words.len() == 1,
            Some([parameter]) => parameter.kind == Kind::LiteralInteger && words.len() == 2,
            _ => false,
        };
        let are_literals = match (self.module.op(inst), rest) {
            (_, []) if quantifier != Quantifier::One => return Ok(()),
            _ if quantifier == Quantifier::Any && matches!(kind, Kind::IdRef | Kind::PairIdRefIdRef) => {
                if kind == Kind::IdRef || rest.len().is_multiple_of(2) {
                    return self.read_ids(inst, words, first..words.len());
                }
                false
            }
            (Op::Name | Op::String, text) | (Op::MemberName, [_, text @ ..]) => is_string(text),
            (Op::Decorate, words) | (Op::MemberDecorate, [_, words @ ..]) if !words.is_empty() => is_decoration(words),
            (Op::Variable | Op::SelectionMerge, &[word]) => kind.enumerant(word).is_some(),
            (Op::TypePointer, &[class, _]) if kind.enumerant(class).is_some() => {
                return self.read_ids(inst, words, 1..2);
            }
            (Op::TypeInt, [_, _]) | (Op::TypeVector, [_]) | (Op::Line, [_, _]) => true,
            (Op::Constant, [_]) => self.number_length(inst)? == 1,
            _ => kind == Kind::LiteralInteger && quantifier == Quantifier::Any,
        };
        if are_literals { Ok(()) } else { self.read_by_grammar(inst, Expected::new(specs), words, first) }
    }

    #[inline(never)]
    fn read_by_grammar(
        &mut self,
        inst: Inst,
        mut expected: Expected,
        words: &[u32],
        mut index: usize,
    ) -> Result<(), String> {
        let op = self.module.op(inst);
        while let Some(&word) = words.get(index) {
            let spec = expected.next().ok_or_else(|| too_many(op))?;
            if spec.kind.category() == Category::Id {
                self.read_ids(inst, words, index..index + 1)?;
                index += 1;
                continue;
            }
            let length = match spec.kind {
                OperandKind::LiteralString => {
                    let last = words[index..].iter().position(|&word| ends_string(word));
                    last.ok_or_else(|| format!("a string of {op} has no terminating zero"))? + 1
                }
                OperandKind::LiteralInteger => 1,
                OperandKind::LiteralContextDependentNumber => self.number_length(inst)?,
                kind => {
                    if kind == OperandKind::LiteralExtInstInteger {
                        self.adopt_set(inst, words[0])?;
                    }
                    if !follow(&mut expected, kind, word, self.module.ext_set(inst)) {
                        if kind.has_parameters() || kind.category() == Category::Literal {
                            return self.read_after_unknown(inst, words, index);
                        }
                        self.mark_unknown(inst);
                    }
                    1
                }
            };
            index += length;
            if index > words.len() {
                return Err(lacks(op, spec));
            }
        }
        expected.missing().map_or(Ok(()), |spec| Err(lacks(op, spec)))
    }

    /// The word at `index` is unknown, and so are its parameters. Some opcodes tell whether those are ids.
    #[cold]
    fn read_after_unknown(&mut self, inst: Inst, words: &[u32], index: usize) -> Result<(), String> {
        self.mark_unknown(inst);
        match self.module.op(inst) {
            Op::DecorateId | Op::MemberDecorateIdEXT | Op::ExecutionModeId => {
                self.read_ids(inst, words, index + 1..words.len())
            }
            op => {
                let takes_literals = op.is_decorate() || op.is_member_decorate() || op == Op::ExecutionMode;
                self.module.is_opaque |= !takes_literals;
                Ok(())
            }
        }
    }

    #[cold]
    fn mark_unknown(&mut self, inst: Inst) {
        if !self.module.is_unknown(inst) {
            self.module.record_mut(inst).flags |= Flags::UNKNOWN;
            self.module.unknown.push(inst);
        }
    }

    #[inline(always)]
    fn read_literals(&mut self, first_slot: u32, words: &[u32]) {
        match (&mut self.module.slots[first_slot as usize..], words) {
            ([slot, ..], &[word]) => *slot = Operand::Word(word),
            (slots, _) => slots.iter_mut().zip(words).for_each(|(slot, &word)| *slot = Operand::Word(word)),
        }
    }

    /// Turns these operands into ids.
    #[inline(always)]
    fn read_ids(&mut self, inst: Inst, words: &[u32], range: Range<usize>) -> Result<(), String> {
        let &Record { op, start, .. } = self.module.record(inst);
        let is_code = (Op::Function..=Op::InBoundsPtrAccessChain).contains(&op)
            || (Op::VectorExtractDynamic..=Op::Unreachable).contains(&op);
        for index in range {
            let def = self.resolve(op, words[index])?;
            let kind = if is_code { UseKind::Strong } else { self.module.use_kind(inst, index, def) };
            self.module.link(start + index as u32, inst, def, kind);
        }
        Ok(())
    }

    #[inline(always)]
    fn resolve(&mut self, user: Op, id: u32) -> Result<Inst, String> {
        self.ids.get(id).map_or_else(|| self.undefined(user, id), Ok)
    }

    /// An unknown opcode may have defined the id. It then gets a stand-in that belongs to no list.
    #[cold]
    fn undefined(&mut self, user: Op, id: u32) -> Result<Inst, String> {
        if !self.module.is_opaque || id == 0 {
            return Err(format!("{user} uses %{id}, which is not defined"));
        }
        let stand_in =
            self.module.add_record(Record { id, ..Record::new(Op(u16::MAX), Flags::RESULT | Flags::UNKNOWN) });
        Ok(*self.ids.entry(id).insert(stand_in))
    }

    fn adopt_set(&mut self, inst: Inst, set_id: u32) -> Result<(), String> {
        let import = self.ids.get(set_id).filter(|&import| self.module.op(import) == Op::ExtInstImport);
        let import = import.ok_or_else(|| format!("the set of OpExtInst, %{set_id}, is not an OpExtInstImport"))?;
        self.module.record_mut(inst).set = self.module.ext_set(import);
        Ok(())
    }

    /// How many words a literal of a constant or of a switch case takes.
    fn number_length(&self, inst: Inst) -> Result<usize, String> {
        let op = self.module.op(inst);
        let typed =
            if op == Op::Switch { self.words_of(inst).first().and_then(|&id| self.ids.get(id)) } else { Some(inst) };
        let typed = typed.filter(|&typed| self.module.op(typed).info().is_some_and(InstInfo::has_type));
        let ty = typed.and_then(|typed| self.ids.get(*self.words_of(typed).first()?));
        match ty.map(|ty| (self.module.op(ty), self.words_of(ty))) {
            Some((Op::TypeInt | Op::TypeFloat, &[_, width @ 1..=u32::MAX, ..])) => Ok(width.div_ceil(32) as usize),
            _ if self.module.is_opaque && op == Op::Switch => Ok(1),
            _ if self.module.is_opaque => Ok(self.module.record(inst).len as usize),
            _ if op == Op::Switch => Err("the selector of OpSwitch is not a scalar integer".into()),
            _ => Err(format!("the type of {op} is not a scalar integer or float")),
        }
    }
}

#[cold]
fn too_many(op: Op) -> String {
    format!("{op} has too many operands")
}

#[cold]
fn lacks(op: Op, spec: OperandSpec) -> String {
    format!("{op} lacks its operand {}", spec.name())
}
