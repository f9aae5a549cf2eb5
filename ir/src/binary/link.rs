//! The second sweep of reading: fills the slots, and links each id into the use list of its definition.
//!
//! The usual forms are told at a glance. The others, and every fault, are left to the grammar.

use super::decode::{Decoder, too_many};
use crate::grammar::*;
use crate::module::{Flags, Record};
use crate::operands::{ends_string, follow};
use crate::uses::UseKind;
use crate::{Inst, Operand, Place, ReadError, Section, Type};

impl<'w> Decoder<'w> {
    #[inline(never)]
    pub(super) fn read_operands(&mut self) -> Result<(), ReadError> {
        for index in Section::Markers.container().index() + 1..self.offsets.len() {
            self.read_operands_of(Inst::from_index(index))
                .map_err(|why| ReadError::new(Place::Word(self.offsets[index] as usize), why))?;
        }
        Ok(())
    }

    /// The words of an instruction after its first.
    #[inline]
    fn words_of(&self, inst: Inst) -> &'w [u32] {
        let Some(&offset) = self.offsets.get(inst.index()) else { return &[] };
        &self.words[offset as usize + 1..offset as usize + (self.words[offset as usize] >> 16) as usize]
    }

    #[inline(always)]
    fn read_operands_of(&mut self, inst: Inst) -> Result<(), String> {
        let &Record { op, start, len, .. } = self.module.record(inst);
        let (all, Some(info)) = (self.words_of(inst), op.info()) else { return self.read_by_grammar(inst) };
        if info.has_type() {
            let ty = self.resolve(op, all[0])?;
            self.module.link_forwards(start - 1, inst, ty, UseKind::Strong);
            self.module.record_mut(inst).ty = Some(Type(ty));
        }
        let words = &all[all.len() - len as usize..];
        let Some(mut ids) = info.plain_ids(words.len()).or_else(|| self.usual_ids(inst, op, words)) else {
            return self.read_by_grammar(inst);
        };
        let are_strong = UseKind::is_always_strong(op);
        for (index, &word) in words.iter().enumerate() {
            let slot = start + index as u32;
            if ids.take() {
                let def = self.resolve(op, word)?;
                let kind = if are_strong { UseKind::Strong } else { self.module.use_kind(inst, index, def) };
                self.module.link_forwards(slot, inst, def, kind);
            } else if ids == IdPattern::NONE && words.len() - index > 2 {
                self.read_literals(slot, &words[index..]);
                break;
            } else {
                self.module.slots[slot as usize] = Operand::Word(word);
            }
        }
        Ok(())
    }

    /// The ids of the commonest instructions that have strings or enumerants, if they are well formed.
    #[inline(always)]
    fn usual_ids(&mut self, inst: Inst, op: Op, words: &[u32]) -> Option<IdPattern> {
        const FIRST: IdPattern = IdPattern::NONE.after(true);
        const FIRST_TWO: IdPattern = FIRST.after(true);
        const SECOND: IdPattern = FIRST.after(false);
        let is_class = |class| OperandKind::StorageClass.enumerant(class).is_some();
        let (is_usual, ids) = match (op, words) {
            (Op::Name, [_, text @ ..]) | (Op::MemberName, [_, _, text @ ..]) => (is_string(text), FIRST),
            (Op::String, text) => (is_string(text), IdPattern::NONE),
            (Op::Decorate, [_, kind, rest @ ..]) | (Op::MemberDecorate, [_, _, kind, rest @ ..]) => {
                (is_literal_decoration(Decoration(*kind), rest), FIRST)
            }
            (Op::TypePointer, &[class, _]) | (Op::Variable, &[class] | &[class, _]) => (is_class(class), SECOND),
            (Op::Constant, [_]) => (self.has_narrow_type(inst), IdPattern::NONE),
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
    fn has_narrow_type(&self, constant: Inst) -> bool {
        self.module.type_of(constant).and_then(|ty| self.number_width(ty.0)).is_some_and(|width| width <= 32)
    }

    #[inline(never)]
    fn read_by_grammar(&mut self, inst: Inst) -> Result<(), String> {
        let &Record { op, start, len, set, .. } = self.module.record(inst);
        let all = self.words_of(inst);
        let words = &all[all.len() - len as usize..];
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
                OperandKind::LiteralContextDependentNumber => self.number_length(inst)?,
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

    #[inline(never)]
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

    #[inline]
    fn number_width(&self, ty: Inst) -> Option<u32> {
        match (self.module.op(ty), self.words_of(ty)) {
            (Op::TypeInt | Op::TypeFloat, &[_, width @ 1..=u32::MAX, ..]) => Some(width),
            _ => None,
        }
    }

    /// How many words a literal of a constant or of a switch case takes.
    fn number_length(&self, inst: Inst) -> Result<usize, String> {
        let op = self.module.op(inst);
        let typed =
            if op == Op::Switch { self.words_of(inst).first().and_then(|&id| self.ids.get(id)) } else { Some(inst) };
        let typed = typed.filter(|&typed| self.module.op(typed).info().is_some_and(InstInfo::has_type));
        match typed.and_then(|typed| self.number_width(self.ids.get(*self.words_of(typed).first()?)?)) {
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
fn is_literal_decoration(kind: Decoration, arguments: &[u32]) -> bool {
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
