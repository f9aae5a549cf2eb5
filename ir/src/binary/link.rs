//! The second sweep of reading: fills the slots, and links each id into the use list of its definition.
//!
//! The usual forms are told at a glance. The others, and every fault, are left to the grammar.

use super::HEADER_WORDS;
use super::decode::{Decoder, too_many};
use crate::grammar::*;
use crate::module::{Flags, Record};
use crate::operands::{ends_string, follow};
use crate::uses::UseKind;
use crate::{Inst, Module, Operand, Place, ReadError, Section, Type};

/// The records before this one head the sections.
const FIRST_RECORD: usize = Section::ALL.len() + 1;

/// The offset of each instruction that has a record, and its words after the first. Their counts have been checked.
fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, &[u32])> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        loop {
            let (offset, first) = (next, *words.get(next)?);
            next += (first >> 16) as usize;
            if Op(first as u16) != Op::FunctionEnd {
                return Some((offset, words.get(offset + 1..next)?));
            }
        }
    })
}

impl<'w> Decoder<'w> {
    #[inline(never)]
    pub(super) fn read_operands(&mut self) -> Result<(), ReadError> {
        for ((offset, words), index) in instructions(self.words).zip(FIRST_RECORD..) {
            let fail = |why| ReadError::new(Place::Word(offset), why);
            self.read_operands_of(Inst::from_index(index), words).map_err(fail)?;
        }
        Ok(())
    }

    /// The words after the first of an instruction that this sweep may not have come to.
    #[cold]
    fn words_of(&self, inst: Inst) -> &'w [u32] {
        let offsets = self.offsets.get_or_init(|| instructions(self.words).map(|(offset, _)| offset).collect());
        let Some(&offset) = offsets.get(inst.index() - FIRST_RECORD) else { return &[] };
        &self.words[offset + 1..offset + (self.words[offset] >> 16) as usize]
    }

    #[inline(always)]
    fn read_operands_of(&mut self, inst: Inst, all: &[u32]) -> Result<(), String> {
        let &Record { op, start, len, .. } = self.module.record(inst);
        let words = &all[all.len() - len as usize..];
        let Some(info) = op.info() else { return self.read_by_grammar(inst, words) };
        if info.has_type() {
            let ty = self.resolve(op, all[0])?;
            self.module.record_mut(inst).ty = Some(Type(ty));
            self.module.link_forwards(start - 1, inst, ty, UseKind::Strong);
        }
        let Some(ids) = info.plain_ids(words.len()) else { return self.read_mixed(inst, op, start, words) };
        match UseKind::is_always_strong(op) {
            true => self.read_pattern(inst, start, words, ids, |_, _, _| UseKind::Strong),
            false => self.read_any_pattern(inst, start, words, ids),
        }
    }

    /// The commonest instructions that have strings or enumerants are told at a glance if they are well formed.
    #[inline(always)]
    fn read_mixed(&mut self, inst: Inst, op: Op, start: u32, words: &[u32]) -> Result<(), String> {
        let (target, kind) = match (op, words) {
            (Op::Name, &[target, ref text @ ..]) if is_string(text) => (target, UseKind::Note),
            (Op::MemberName, &[target, _, ref text @ ..]) if is_string(text) => (target, UseKind::MemberNote),
            (Op::Decorate, &[target, ref rest @ ..]) if is_literal_decoration(rest) => (target, UseKind::Note),
            (Op::MemberDecorate, &[target, _, ref rest @ ..]) if is_literal_decoration(rest) => {
                (target, UseKind::MemberNote)
            }
            _ => match self.usual_ids(inst, op, words) {
                Some(ids) => return self.read_any_pattern(inst, start, words, ids),
                None => return self.read_by_grammar(inst, words),
            },
        };
        let target = self.resolve(op, target)?;
        self.read_literals(start + 1, &words[1..]);
        self.module.link_forwards(start, inst, target, kind);
        Ok(())
    }

    #[inline(always)]
    fn read_any_pattern(&mut self, inst: Inst, start: u32, words: &[u32], ids: IdPattern) -> Result<(), String> {
        self.read_pattern(inst, start, words, ids, |module, index, def| module.use_kind(inst, index, def))
    }

    #[inline(always)]
    fn read_pattern(
        &mut self,
        inst: Inst,
        start: u32,
        words: &[u32],
        mut ids: IdPattern,
        kind: impl Fn(&Module, usize, Inst) -> UseKind,
    ) -> Result<(), String> {
        for (index, &word) in words.iter().enumerate() {
            let slot = start + index as u32;
            if ids.take() {
                let def = match self.ids.get(word) {
                    Some(def) => def,
                    None => self.undefined(self.module.op(inst), word)?,
                };
                self.module.link_forwards(slot, inst, def, kind(&self.module, index, def));
            } else {
                self.module.slots[slot as usize] = Operand::Word(word);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn usual_ids(&mut self, inst: Inst, op: Op, words: &[u32]) -> Option<IdPattern> {
        const FIRST: IdPattern = IdPattern::NONE.after(true);
        const FIRST_TWO: IdPattern = FIRST.after(true);
        const SECOND: IdPattern = FIRST.after(false);
        let is_class = |class| OperandKind::StorageClass.enumerant(class).is_some();
        let (is_usual, ids) = match (op, words) {
            (Op::String | Op::SourceExtension, text) => (is_string(text), IdPattern::NONE),
            (Op::TypePointer, &[class, _]) | (Op::Variable, &[class] | &[class, _]) => (is_class(class), SECOND),
            (Op::Constant | Op::SpecConstant, _) => (self.literal_length(inst) == Some(words.len()), IdPattern::NONE),
            (Op::Capability, &[capability]) => (Capability(capability).info().is_some(), IdPattern::NONE),
            (Op::Function, [0..16, _]) => (true, SECOND),
            (Op::Load, &[_, access, _]) => (access == MemoryAccess::Aligned.0, FIRST),
            (Op::Store, &[_, _, access, _]) => (access == MemoryAccess::Aligned.0, FIRST_TWO),
            (Op::Phi, _) => (words.len().is_multiple_of(2), IdPattern::ALL),
            (Op::SelectionMerge, [_, 0..4]) => (true, FIRST),
            (Op::LoopMerge, [_, _, 0..4]) => (true, FIRST_TWO),
            (Op::ExtInst, [set, number, arguments @ ..]) => {
                let set = self.adopt_set(inst, *set)?;
                let ids = match set.is_non_semantic() {
                    true => IdPattern::ALL,
                    false => set.instruction(*number)?.plain_ids(arguments.len())?,
                };
                (true, ids.after(false).after(true))
            }
            _ => return None,
        };
        is_usual.then_some(ids)
    }

    #[inline]
    fn literal_length(&self, constant: Inst) -> Option<usize> {
        Some(self.number_width(self.module.type_of(constant)?.0, constant)?.div_ceil(32) as usize)
    }

    #[inline(never)]
    fn read_by_grammar(&mut self, inst: Inst, words: &[u32]) -> Result<(), String> {
        let &Record { op, start, set, .. } = self.module.record(inst);
        self.read_literals(start, words);
        if op.info().is_none() || op == Op::ExtInstImport && set == Some(ExtSet::Unknown) {
            self.mark_unknown(inst);
        }
        let Some(info) = op.info() else { return Ok(()) };
        let (mut expected, mut index) = (Expected::new(info.operands()), 0);
        while let Some(&word) = words.get(index) {
            let spec = expected.next().ok_or_else(|| too_many(op))?;
            index += match spec.kind {
                kind if kind.category() == Category::Id => self.read_id(inst, index, word).map(|()| 1)?,
                OperandKind::LiteralString => {
                    let last = words[index..].iter().position(|&word| ends_string(word));
                    last.ok_or_else(|| format!("a string of {op} has no terminating zero"))? + 1
                }
                OperandKind::LiteralInteger => 1,
                OperandKind::LiteralContextDependentNumber => self.number_length(inst, words)?,
                kind => {
                    if kind == OperandKind::LiteralExtInstInteger && self.adopt_set(inst, words[0]).is_none() {
                        return Err(format!("the set of OpExtInst, %{}, is not an OpExtInstImport", words[0]));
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
                (index + 1..words.len()).try_for_each(|index| self.read_id(inst, index, words[index]))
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

    #[inline]
    fn read_literals(&mut self, first_slot: u32, words: &[u32]) {
        let slots = &mut self.module.slots[first_slot as usize..];
        slots.iter_mut().zip(words).for_each(|(slot, &word)| *slot = Operand::Word(word));
    }

    #[inline]
    fn read_id(&mut self, inst: Inst, index: usize, id: u32) -> Result<(), String> {
        let &Record { op, start, .. } = self.module.record(inst);
        let def = self.resolve(op, id)?;
        self.module.link_forwards(start + index as u32, inst, def, self.module.use_kind(inst, index, def));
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
        let stand_in = self.module.add_record(Record::new(Op(u16::MAX), Flags::RESULT | Flags::UNKNOWN));
        self.module.result_ids[stand_in.index()] = id;
        self.ids.define(id, stand_in);
        Ok(stand_in)
    }

    #[inline]
    fn adopt_set(&mut self, inst: Inst, set_id: u32) -> Option<ExtSet> {
        let import = self.ids.get(set_id).filter(|&import| self.module.op(import) == Op::ExtInstImport)?;
        let set = self.module.ext_set(import);
        self.module.record_mut(inst).set = set;
        set
    }

    /// Of an integer or float type that `user` refers to.
    #[inline]
    fn number_width(&self, ty: Inst, user: Inst) -> Option<u32> {
        let width = match self.module.op(ty) {
            Op::TypeInt | Op::TypeFloat if ty < user => self.module.word_at(ty, 0),
            Op::TypeInt | Op::TypeFloat => self.words_of(ty).get(1).copied(),
            _ => None,
        };
        width.filter(|&width| width > 0)
    }

    /// How many words a literal of a constant or of a switch case takes.
    fn number_length(&self, inst: Inst, words: &[u32]) -> Result<usize, String> {
        let op = self.module.op(inst);
        let typed = if op == Op::Switch { words.first().and_then(|&id| self.ids.get(id)) } else { Some(inst) };
        let typed = typed.filter(|&typed| self.module.op(typed).info().is_some_and(InstInfo::has_type));
        let later_type = |typed| self.ids.get(*self.words_of(typed).first()?);
        let ty = typed.and_then(|typed| self.module.type_of(typed).map(|ty| ty.0).or_else(|| later_type(typed)));
        match ty.and_then(|ty| self.number_width(ty, inst)) {
            Some(width) => Ok(width.div_ceil(32) as usize),
            _ if self.module.is_opaque && op == Op::Switch => Ok(1),
            _ if self.module.is_opaque => Ok(self.module.record(inst).len as usize),
            _ if op == Op::Switch => Err("the selector of OpSwitch is not a scalar integer".into()),
            _ => Err(format!("the type of {op} is not a scalar integer or float")),
        }
    }
}

#[inline]
fn is_string(words: &[u32]) -> bool {
    words.split_last().is_some_and(|(&last, rest)| ends_string(last) && !rest.iter().any(|&word| ends_string(word)))
}

#[inline]
fn is_literal_decoration(words: &[u32]) -> bool {
    let &[kind, ref arguments @ ..] = words else { return false };
    let kind = Decoration(kind);
    match (kind.info().map(Enumerant::parameters), arguments) {
        (Some([]), []) => true,
        (Some([parameter]), &[word]) => {
            parameter.kind == OperandKind::LiteralInteger
                || kind == Decoration::BuiltIn && BuiltIn(word).info().is_some()
        }
        _ => false,
    }
}

#[cold]
fn lacks(op: Op, spec: OperandSpec) -> String {
    format!("{op} lacks its operand {}", spec.name())
}
