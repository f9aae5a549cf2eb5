//! Use lists: doubly linked through the operand slots, so that they are always current and each edit is O(1).

use std::ops::Range;

use crate::grammar::{ExtSet, IdPattern, Op};
use crate::module::{Flags, Record};
use crate::{Func, Inst, InstMap, Module, Operand, Section};

/// Ends a list. Slot 0 belongs to no instruction, so writing to it spares a test.
pub(crate) const NO_SLOT: u32 = 0;

/// How many slots the pool grows by, beyond those that an edit needs.
const SPARE_SLOTS: usize = 256;

/// What a walk along a use list reads of a slot.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    /// The instruction that the slot belongs to.
    pub user: Inst,
    pub next: u32,
}

impl Link {
    /// A slot gets its true user when it is linked.
    fn none() -> Link {
        Link { user: Section::Markers.container(), next: NO_SLOT }
    }
}

/// Each definition has lists of strong uses, of weak uses and of weak uses of its members. Only strong uses keep it alive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UseKind {
    Strong,
    /// By its name, which is in the list of weak uses.
    Name,
    /// By a decoration, a forward declaration or debug information.
    Weak,
    /// By a name or decoration of a member. They have their own list because a struct may have thousands.
    WeakMember,
}

impl UseKind {
    /// Which list of `def` the operand at `index` of `user` belongs in.
    #[inline(always)]
    pub(crate) fn of(records: &[Record], user: Inst, index: usize, def: Inst) -> UseKind {
        let user = &records[user.index()];
        match (user.op, index) {
            (Op::Name, 0) => UseKind::Name,
            (Op::Decorate | Op::DecorateId | Op::DecorateString | Op::TypeForwardPointer, 0) => UseKind::Weak,
            (Op::MemberName | Op::MemberDecorate | Op::MemberDecorateIdEXT | Op::MemberDecorateString, 0) => {
                UseKind::WeakMember
            }
            (Op::GroupDecorate, 1..) => UseKind::Weak,
            (Op::GroupMemberDecorate, 1..) => UseKind::WeakMember,
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) if user.set.is_some_and(ExtSet::is_debug_info) => {
                UseKind::in_debug_info(index, &records[def.index()])
            }
            _ => UseKind::Strong,
        }
    }

    /// For the operand at `index` of an instruction of debug information, which refers to `def`. That is either
    /// something that it describes, or something that it is made of.
    #[inline]
    pub(crate) fn in_debug_info(index: usize, def: &Record) -> UseKind {
        let is_code = def.op.is_variable() || matches!(def.section(), None | Some(Section::Functions));
        if index >= 2 && is_code { UseKind::Weak } else { UseKind::Strong }
    }
}

/// The tables that hold the use lists. Borrowed apart from the module, they stay in registers.
pub(crate) struct Linker<'m> {
    pub records: &'m mut [Record],
    pub slots: &'m mut [Operand],
    links: &'m mut [Link],
    first_weak_uses: &'m mut InstMap<[u32; 2]>,
}

impl Linker<'_> {
    /// Points a slot of `user` that is in no list at `def`. The list leads only one way until
    /// [`Module::link_backwards`].
    #[inline(always)]
    pub(crate) fn link(&mut self, slot: u32, user: Inst, def: Inst, kind: UseKind) {
        let next = std::mem::replace(first_slot_mut(self.records, self.first_weak_uses, def, kind), slot);
        self.links[slot as usize] = Link { user, next };
        self.slots[slot as usize] = Operand::Id(def);
    }

    /// Writes `words` to the slots from `start` on, and links the ids among them. Stops at one that does not resolve.
    #[inline(always)]
    pub(crate) fn fill(
        &mut self,
        user: Inst,
        start: u32,
        words: &[u32],
        mut ids: IdPattern,
        resolve: impl Fn(u32) -> Option<Inst>,
        kind: impl Fn(usize, &Record) -> UseKind,
    ) -> Option<()> {
        let range = start as usize..start as usize + words.len();
        let slots = &mut self.slots[range.clone()];
        let links = &mut self.links[range];
        for index in 0..words.len() {
            slots[index] = Operand::Word(words[index]);
            if ids.take() {
                let def = resolve(words[index])?;
                let kind = kind(index, &self.records[def.index()]);
                let first = first_slot_mut(self.records, self.first_weak_uses, def, kind);
                links[index] = Link { user, next: std::mem::replace(first, start + index as u32) };
                slots[index] = Operand::Id(def);
            }
        }
        Some(())
    }
}

/// A [`Linker`] for edits, which also keeps the way back along each list.
pub(crate) struct Relinker<'m> {
    linker: Linker<'m>,
    prev_slots: &'m mut [u32],
}

impl Relinker<'_> {
    /// Points a slot of `user` that is in no list at `def`.
    #[inline(always)]
    pub(crate) fn link(&mut self, slot: u32, user: Inst, def: Inst, kind: UseKind) {
        self.linker.link(slot, user, def, kind);
        self.prev_slots[self.linker.links[slot as usize].next as usize] = slot;
        self.prev_slots[slot as usize] = NO_SLOT;
    }

    /// Writes an instruction's operand at `index`, whose slot is in no list.
    #[inline(always)]
    pub(crate) fn write(&mut self, user: Inst, index: usize, operand: Operand) {
        let records = &*self.linker.records;
        let slot = records[user.index()].start + index as u32;
        match operand {
            Operand::Id(def) => self.link(slot, user, def, UseKind::of(records, user, index, def)),
            Operand::Word(_) => self.linker.slots[slot as usize] = operand,
        }
    }

    /// Takes slots out of their lists, and leaves their operands readable.
    #[inline(always)]
    pub(crate) fn unlink(&mut self, slots: Range<u32>) {
        let Linker { records, slots: operands, links, first_weak_uses } = &mut self.linker;
        for slot in slots {
            let Operand::Id(def) = operands[slot as usize] else { continue };
            let prev = self.prev_slots[slot as usize];
            let next = links[slot as usize].next;
            self.prev_slots[next as usize] = prev;
            if prev != NO_SLOT {
                links[prev as usize].next = next;
            } else if records[def.index()].first_use == slot {
                records[def.index()].first_use = next;
            } else {
                first_weak_uses[def].iter_mut().filter(|first| **first == slot).for_each(|first| *first = next);
            }
        }
    }
}

#[inline(always)]
fn first_slot_mut<'m>(
    records: &'m mut [Record],
    first_weak_uses: &'m mut InstMap<[u32; 2]>,
    def: Inst,
    kind: UseKind,
) -> &'m mut u32 {
    match kind {
        UseKind::Strong => &mut records[def.index()].first_use,
        UseKind::Name => &mut first_weak_uses[def][0],
        _ => {
            records[def.index()].flags |= Flags::ANNOTATED;
            &mut first_weak_uses[def][usize::from(kind == UseKind::WeakMember)]
        }
    }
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

    /// The functions that use `def`, each with one of its users. A function may come more than once.
    #[doc(hidden)]
    pub fn using_functions(&self, def: Inst) -> impl Iterator<Item = (Func, Inst)> {
        // After inlining most modules have one function, and a variable may have a great many uses in it.
        let most = if self.functions().nth(1).is_none() { 1 } else { usize::MAX };
        let mut latest = None;
        let all = self.users(def).filter_map(|user| Some((self.function_of(user)?, user)));
        all.filter(move |&(function, _)| latest.replace(function) != Some(function)).take(most)
    }

    /// Whether anything keeps `def` alive.
    #[inline]
    pub fn is_used(&self, def: impl Into<Inst>) -> bool {
        self.first_slot(def.into(), UseKind::Strong) != NO_SLOT
    }

    /// The user of `def`, if it has exactly one use.
    #[inline]
    pub fn only_user(&self, def: impl Into<Inst>) -> Option<Inst> {
        let mut users = self.users(def);
        users.next().filter(|_| users.next().is_none())
    }

    /// What refers to `def` without keeping it alive: its name, its decorations, an `OpTypeForwardPointer`, and debug
    /// information about a variable, function or local value. Latest first.
    #[inline]
    pub fn weak_uses(&self, def: impl Into<Inst>) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(def.into(), UseKind::Weak).map(|slot| self.use_at(slot))
    }

    /// Whether `def` has any [`weak_uses`](Self::weak_uses).
    #[inline]
    pub fn has_weak_uses(&self, def: impl Into<Inst>) -> bool {
        self.first_slot(def.into(), UseKind::Weak) != NO_SLOT
    }

    /// The names and decorations of the members of a struct type. Latest first.
    #[inline]
    pub fn member_weak_uses(&self, def: impl Into<Inst>) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(def.into(), UseKind::WeakMember).map(|slot| self.use_at(slot))
    }

    /// One of `def` or of its members.
    #[inline(always)]
    pub(crate) fn first_weak_use(&self, def: Inst) -> Option<Use> {
        match self.first_weak_uses[def] {
            [NO_SLOT, NO_SLOT] => None,
            [NO_SLOT, slot] | [slot, _] => Some(self.use_at(slot)),
        }
    }

    #[inline]
    pub(crate) fn first_slot(&self, def: Inst, kind: UseKind) -> u32 {
        match kind {
            UseKind::Strong => self.record(def).first_use,
            _ => self.first_weak_uses[def][usize::from(kind == UseKind::WeakMember)],
        }
    }

    #[inline]
    fn use_slots(&self, def: Inst, kind: UseKind) -> impl Iterator<Item = u32> + Clone {
        let mut next = self.first_slot(def, kind);
        std::iter::from_fn(move || {
            let slot = Some(next).filter(|&slot| slot != NO_SLOT)?;
            next = self.links[slot as usize].next;
            Some(slot)
        })
    }

    #[inline]
    pub(crate) fn use_at(&self, slot: u32) -> Use {
        let user = self.links[slot as usize].user;
        Use { user, operand: slot.checked_sub(self.record(user).start).map(|index| index as usize) }
    }

    /// Adds slots at the end of the pool, and returns the first.
    #[inline(always)]
    pub(crate) fn add_slots(&mut self, count: u32) -> u32 {
        self.slot_count += count;
        if self.slot_count as usize > self.slots.len() {
            self.grow_pool();
        }
        self.slot_count - count
    }

    #[cold]
    fn grow_pool(&mut self) {
        let count = self.slot_count as usize + SPARE_SLOTS;
        self.slots.resize(count, Operand::Word(0));
        self.links.resize(count, Link::none());
        self.prev_slots.resize(count, NO_SLOT);
    }

    /// Makes a pool of literal zeros.
    pub(crate) fn make_slots(&mut self, count: usize, room: usize) {
        self.slot_count = count as u32;
        self.slots = with_room(Operand::Word(0), count, room);
        self.first_weak_uses = InstMap::with_capacity(self.handle_bound() + 128);
        self.links = with_room(Link::none(), count, room);
    }

    #[inline(always)]
    pub(crate) fn linker(&mut self) -> Linker<'_> {
        let Module { records, slots, links, first_weak_uses, .. } = self;
        // With one length for both, one check covers both.
        Linker { records, links: &mut links[..slots.len()], slots, first_weak_uses }
    }

    pub(crate) fn link_backwards(&mut self) {
        self.prev_slots = with_room(NO_SLOT, self.slots.len(), self.slots.capacity());
        let prev_slots = &mut self.prev_slots[..];
        self.links.iter().enumerate().for_each(|(slot, link)| prev_slots[link.next as usize] = slot as u32);
    }

    #[inline(always)]
    pub(crate) fn relinker(&mut self) -> Relinker<'_> {
        let Module { records, slots, links, first_weak_uses, prev_slots, .. } = self;
        let prev_slots = &mut prev_slots[..slots.len()];
        Relinker { linker: Linker { records, links: &mut links[..slots.len()], slots, first_weak_uses }, prev_slots }
    }
}

fn with_room<T: Clone>(value: T, count: usize, room: usize) -> Vec<T> {
    let mut table = Vec::with_capacity(room);
    table.resize(count, value);
    table
}
