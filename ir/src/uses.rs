//! Use lists: doubly linked through the operand slots, so that they are always current and each edit is O(1).

use crate::grammar::Op;
use crate::{Inst, Module, Operand, Section};

pub(crate) const NO_SLOT: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub user: Inst,
    pub prev: u32,
    pub next: u32,
}

/// Each definition has one list of each kind. Only strong uses keep it alive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UseKind {
    Strong,
    /// By a name, a decoration, a forward declaration or debug information.
    Note,
    /// By a name or decoration of a member. They have their own list because a struct may have thousands.
    MemberNote,
}

/// A place where an instruction refers to a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// The instruction that refers to it.
    pub user: Inst,
    /// Which of its operands does; none for its result type.
    pub operand: Option<usize>,
}

impl Module {
    /// The uses that keep `def` alive, latest first. Names, decorations and debug information are not among them.
    #[inline]
    pub fn uses(&self, def: impl Into<Inst>) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(def.into(), UseKind::Strong).map(|slot| self.use_at(slot))
    }

    /// The instruction of each of [`uses`](Self::uses); one that refers to `def` twice comes twice.
    #[inline]
    pub fn users(&self, def: impl Into<Inst>) -> impl Iterator<Item = Inst> + Clone {
        self.use_slots(def.into(), UseKind::Strong).map(|slot| self.links[slot as usize].user)
    }

    /// Whether anything keeps `def` alive.
    #[inline]
    pub fn is_used(&self, def: impl Into<Inst>) -> bool {
        self.record(def).uses[UseKind::Strong as usize] != NO_SLOT
    }

    /// The user of `def`, if it has exactly one use.
    #[inline]
    pub fn only_user(&self, def: impl Into<Inst>) -> Option<Inst> {
        let link = self.links.get(self.record(def).uses[UseKind::Strong as usize] as usize)?;
        (link.next == NO_SLOT).then_some(link.user)
    }

    /// What refers to `def` without keeping it alive: its name, its decorations, an `OpTypeForwardPointer`, and debug
    /// information about a variable, function or local value. Latest first.
    #[inline]
    pub fn notes(&self, def: impl Into<Inst>) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(def.into(), UseKind::Note).map(|slot| self.use_at(slot))
    }

    /// Whether `def` has any [`notes`](Self::notes).
    #[inline]
    pub fn has_notes(&self, def: impl Into<Inst>) -> bool {
        self.record(def).uses[UseKind::Note as usize] != NO_SLOT
    }

    /// The names and decorations of the members of a struct type. Latest first.
    #[inline]
    pub fn member_notes(&self, def: impl Into<Inst>) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(def.into(), UseKind::MemberNote).map(|slot| self.use_at(slot))
    }

    #[inline]
    pub(crate) fn use_slots(&self, def: Inst, kind: UseKind) -> impl Iterator<Item = u32> + Clone {
        let mut next = self.record(def).uses[kind as usize];
        std::iter::from_fn(move || {
            let slot = next;
            next = self.links.get(slot as usize)?.next;
            Some(slot)
        })
    }

    #[inline]
    fn use_at(&self, slot: u32) -> Use {
        let user = self.links[slot as usize].user;
        Use { user, operand: slot.checked_sub(self.record(user).start).map(|index| index as usize) }
    }

    /// Which list of `def` the operand at `index` of `user` belongs in.
    #[inline(always)]
    pub(crate) fn use_kind(&self, user: Inst, index: usize, def: Inst) -> UseKind {
        match (self.op(user), index) {
            (Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString | Op::TypeForwardPointer, 0) => {
                UseKind::Note
            }
            (Op::MemberName | Op::MemberDecorate | Op::MemberDecorateIdEXT | Op::MemberDecorateString, 0) => {
                UseKind::MemberNote
            }
            (Op::GroupDecorate, 1..) => UseKind::Note,
            (Op::GroupMemberDecorate, 1..) => UseKind::MemberNote,
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, 2..) if self.is_debug_info(user) && self.is_code(def) => {
                UseKind::Note
            }
            _ => UseKind::Strong,
        }
    }

    /// Whether `def` is something that debug information describes, rather than something that it is made of.
    fn is_code(&self, def: Inst) -> bool {
        self.op(def).is_variable() || matches!(self.section_of(def), None | Some(Section::Functions))
    }

    /// Adds a slot at the end of the pool.
    #[inline(always)]
    pub(crate) fn push_slot(&mut self, user: Inst, operand: Operand, kind: UseKind) {
        let slot = self.slots.len() as u32;
        self.slots.push(operand);
        let next = operand.id().map_or(NO_SLOT, |def| self.make_head(def, kind, slot));
        self.links.push(Link { user, prev: NO_SLOT, next });
    }

    /// Makes the pool this long, with literal zeros. A slot gets its true user when it is linked.
    pub(crate) fn add_blank_slots(&mut self, count: usize) {
        self.slots.resize(count, Operand::Word(0));
        self.links.resize(count, Link { user: Section::Markers.container(), prev: NO_SLOT, next: NO_SLOT });
    }

    /// Points a slot of `user` that is in no list at `def`.
    #[inline(always)]
    pub(crate) fn link(&mut self, slot: u32, user: Inst, def: Inst, kind: UseKind) {
        self.slots[slot as usize] = Operand::Id(def);
        let next = self.make_head(def, kind, slot);
        self.links[slot as usize] = Link { user, prev: NO_SLOT, next };
    }

    #[inline]
    fn make_head(&mut self, def: Inst, kind: UseKind, slot: u32) -> u32 {
        let next = std::mem::replace(&mut self.record_mut(def).uses[kind as usize], slot);
        if let Some(next) = self.links.get_mut(next as usize) {
            next.prev = slot;
        }
        next
    }

    /// Takes a slot out of its list, and leaves its operand readable.
    #[inline]
    pub(crate) fn unlink(&mut self, slot: u32) {
        let Operand::Id(def) = self.slots[slot as usize] else { return };
        let Link { prev, next, .. } = self.links[slot as usize];
        if let Some(next) = self.links.get_mut(next as usize) {
            next.prev = prev;
        }
        match self.links.get_mut(prev as usize) {
            Some(prev) => prev.next = next,
            None => self.record_mut(def).uses.iter_mut().filter(|head| **head == slot).for_each(|head| *head = next),
        }
    }
}
