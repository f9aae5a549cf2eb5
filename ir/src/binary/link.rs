//! The third sweep of reading: fills the slots, and links each id into the use list of its definition.
//!
//! The [fast path](super::fast_path) reads the commonest forms. The others, and every fault, are left to the grammar.

use std::cell::OnceCell;

use super::fast_path;
use super::ids::Ids;
use super::unread::Unread;
use crate::grammar::*;
use crate::module::{Flags, Record};
use crate::operands::{ends_string, follow};
use crate::order::FIRST_RECORD;
use crate::uses::UseKind;
use crate::{Inst, Module, Operand, Place, ReadError, Type};

/// Whether the commonest forms bypass the grammar.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FastPath {
    On,
    Off,
}

/// Reads the operands of the records that `words` gave.
pub(super) fn read_operands(
    words: &[u32],
    module: &mut Module,
    ids: Ids,
    fast_path: FastPath,
) -> Result<(), ReadError> {
    let mut reader = OperandReader { words, module, ids, instructions: OnceCell::new() };
    let mut unread = Unread::all(words);
    while let Some((inst, own_words)) = reader.next_for_grammar(&mut unread, fast_path) {
        let offset = words.len() - unread.words_left() - own_words.len();
        reader.read_any(inst, own_words).map_err(|why| ReadError::new(Place::Word(offset), why))?;
    }
    Ok(())
}

struct OperandReader<'w> {
    words: &'w [u32],
    module: &'w mut Module,
    ids: Ids,
    /// The words of each instruction after its first, if a forward reference has to know.
    instructions: OnceCell<Vec<&'w [u32]>>,
}

impl<'w> OperandReader<'w> {
    /// Lets the fast path read as far as it can, and returns the instruction that it stopped at.
    #[inline]
    fn next_for_grammar(&mut self, unread: &mut Unread<'w>, fast_path: FastPath) -> Option<(Inst, &'w [u32])> {
        match self.ids.as_table() {
            Some(ids) if fast_path == FastPath::On && !self.module.is_opaque => {
                fast_path::read_run(unread, self.module.linker(), ids)
            }
            _ => unread.next(),
        }
    }

    /// The words after the first of an instruction that this sweep may not have come to.
    #[cold]
    fn words_of(&self, inst: Inst) -> &'w [u32] {
        let all = self.instructions.get_or_init(|| Unread::all(self.words).map(|(_, words)| &words[1..]).collect());
        all.get(inst.index() - FIRST_RECORD).copied().unwrap_or_default()
    }

    fn read_any(&mut self, inst: Inst, words: &[u32]) -> Result<(), String> {
        let &Record { op, start, len, .. } = self.module.record(inst);
        if op.info().is_some_and(InstInfo::has_type) {
            let ty = self.resolve(op, words[1])?;
            self.module.record_mut(inst).ty = Some(Type(ty));
            self.module.linker().link(start - 1, inst, ty, UseKind::Strong);
        }
        self.read_by_grammar(inst, &words[words.len() - len as usize..])
    }

    fn read_by_grammar(&mut self, inst: Inst, words: &[u32]) -> Result<(), String> {
        let &Record { op, start, set, .. } = self.module.record(inst);
        self.read_literals(start, words);
        if op.info().is_none() || op == Op::ExtInstImport && set == Some(ExtSet::Unknown) {
            self.mark_unknown(inst);
        }
        let Some(info) = op.info() else { return Ok(()) };
        let mut expected = Expected::new(info.operands());
        let mut index = 0;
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
        let kind = UseKind::of(&self.module.records, inst, index, def);
        self.module.linker().link(start + index as u32, inst, def, kind);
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
        self.ids.stand_in(id, stand_in);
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

#[cold]
fn lacks(op: Op, spec: OperandSpec) -> String {
    format!("{op} lacks its operand {}", spec.name())
}

#[cold]
pub(super) fn too_many(op: Op) -> String {
    format!("{op} has too many operands")
}
