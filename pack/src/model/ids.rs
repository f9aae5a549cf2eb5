//! What is known of each id, and which ids are likely to be used next.

use std::ops::{Index, IndexMut};

use crate::hash::{hash, mix, place};
use crate::reuse::clone_by_field;
use crate::shape::Definition;

const FAVORITE_BITS: u32 = 11;
const FAVORITES: usize = 4;
const RECENT: usize = 8;

/// An id of this module or an ancestor. They are numbered through, from 1.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id(pub u32);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Not mentioned yet.
    #[default]
    New,
    Global,
    Value,
    Label,
    /// Not defined yet, and first mentioned after a label, as the target of a branch is.
    Late,
    /// Not defined yet, and first mentioned before any label, as the target of a decoration is.
    Early,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub kind: Kind,
    /// Up to 3, since its definition.
    pub uses: u8,
    /// A hash of its opcode and type.
    pub class: u32,
    /// The key of its type.
    pub ty: u32,
    /// A hash of its definition. That of a global finds it again in another module.
    pub key: u32,
    /// What last stood where a guide had this id.
    pub image: Id,
    /// Its place among the ids of its kind.
    pub rank: u32,
    /// How many later globals have had the same definition.
    twins: u32,
    /// The last operand for which it was a wrong guess.
    pub refused_at: u32,
}

pub(super) struct Ids {
    facts: Vec<Facts>,
    /// The keys of the globals that last had to be searched for in a context with this hash.
    favorites: Vec<Recent<u32, FAVORITES>>,
}

clone_by_field!(Ids { facts, favorites });

impl Ids {
    pub(super) fn new() -> Ids {
        Ids { facts: vec![Facts::default()], favorites: vec![Recent::default(); 1 << FAVORITE_BITS] }
    }

    #[inline(always)]
    pub(super) fn next(&self) -> Id {
        Id(self.facts.len() as u32)
    }

    /// Makes the next id.
    #[inline(always)]
    pub(super) fn add(&mut self) {
        self.facts.push(Facts::default());
    }

    #[inline(always)]
    pub(super) fn favorites(&mut self, context: u32) -> &mut Recent<u32, FAVORITES> {
        &mut self.favorites[place(context, FAVORITE_BITS)]
    }
}

impl Index<Id> for Ids {
    type Output = Facts;

    #[inline(always)]
    fn index(&self, id: Id) -> &Facts {
        &self.facts[id.0 as usize]
    }
}

impl IndexMut<Id> for Ids {
    #[inline(always)]
    fn index_mut(&mut self, id: Id) -> &mut Facts {
        &mut self.facts[id.0 as usize]
    }
}

/// A move-to-front list. It starts full of zeros.
#[derive(Clone, Copy)]
pub(super) struct Recent<T, const N: usize>(pub [T; N]);

impl<T: Copy + Default, const N: usize> Default for Recent<T, N> {
    fn default() -> Self {
        Recent([T::default(); N])
    }
}

impl<T: Copy + Default + PartialEq, const N: usize> Recent<T, N> {
    #[inline(always)]
    pub(super) fn touch(&mut self, item: T) {
        let mut moved = item;
        for entry in &mut self.0 {
            moved = std::mem::replace(entry, moved);
            if moved == item {
                break;
            }
        }
    }

    fn remove(&mut self, item: T) {
        if let Some(position) = self.0.iter().position(|&entry| entry == item) {
            self.0.copy_within(position + 1.., position);
            self.0[N - 1] = T::default();
        }
    }
}

/// The ids of one kind in a module.
#[derive(Default)]
pub(super) struct Group {
    /// In the order in which they got the kind. Some may have another by now.
    pub members: Vec<Id>,
    pub recent: Recent<Id, RECENT>,
}

/// The ids of the module that is being coded.
pub(super) struct Scope {
    /// The last id of the ancestors.
    base: u32,
    groups: [Group; 6],
    key_bits: u32,
    globals_by_key: Vec<Id>,
    /// The rank after that of the global which last had its first use.
    pub next_global: usize,
    /// The rank of the early id that was last mentioned.
    pub last_early: usize,
    /// The rank of the first early id that is still undefined.
    pub first_early: usize,
}

impl Scope {
    pub(super) fn new(ids: &Ids, words: usize) -> Scope {
        let key_bits = (words.ilog2() + 2).min(16);
        Scope {
            base: ids.next().0 - 1,
            groups: Default::default(),
            key_bits,
            globals_by_key: vec![Id::default(); 1 << key_bits],
            next_global: 0,
            last_early: 0,
            first_early: 0,
        }
    }

    /// What the module calls this id.
    #[inline(always)]
    pub(super) fn number(&self, id: Id) -> u32 {
        id.0 - self.base
    }

    #[inline(always)]
    pub(super) fn id(&self, number: u32) -> Id {
        Id(self.base + number)
    }

    #[inline(always)]
    pub(super) fn has(&self, id: Id) -> bool {
        id.0 > self.base
    }

    #[inline(always)]
    pub(super) fn group(&self, kind: Kind) -> &Group {
        &self.groups[kind as usize]
    }

    #[inline(always)]
    pub(super) fn is_in_code(&self) -> bool {
        !self.group(Kind::Label).members.is_empty()
    }

    #[inline(always)]
    pub(super) fn global(&self, ids: &Ids, key: u32) -> Option<Id> {
        let id = self.globals_by_key[place(key, self.key_bits)];
        (self.has(id) && ids[id].key == key).then_some(id)
    }

    /// Notes that an id is an operand or a type.
    #[inline(always)]
    pub(super) fn mention(&mut self, ids: &mut Ids, id: Id, slot: u32) {
        if ids[id].kind == Kind::New {
            ids[id].class = slot;
            self.join(ids, id, if self.is_in_code() { Kind::Late } else { Kind::Early });
        }
        let facts = &mut ids[id];
        match facts.kind {
            Kind::Global if facts.uses == 0 => self.next_global = facts.rank as usize + 1,
            Kind::Global => {}
            Kind::Early => self.last_early = facts.rank as usize,
            kind => self.groups[kind as usize].recent.touch(id),
        }
        facts.uses = (facts.uses + 1).min(3);
    }

    #[inline(always)]
    pub(super) fn define(&mut self, ids: &mut Ids, id: Id, what: Definition, opcode: u32, ty: Option<Id>, print: u32) {
        let before = ids[id];
        let ty = ty.map_or(0, |ty| ids[ty].key);
        let mut key = print;
        let mut class = hash!(opcode, ty);
        let kind = match what {
            Definition::Global => {
                if let Some(twin) = self.global(ids, key) {
                    ids[twin].twins += 1;
                    key = mix(key, ids[twin].twins);
                }
                self.globals_by_key[place(key, self.key_bits)] = id;
                Kind::Global
            }
            Definition::Value => Kind::Value,
            Definition::Label => {
                class = mix(class, before.class);
                Kind::Label
            }
        };
        ids[id] = Facts { uses: 0, class, ty, key, ..before };
        self.join(ids, id, kind);
        self.groups[kind as usize].recent.touch(id);
        match before.kind {
            Kind::Late => self.groups[Kind::Late as usize].recent.remove(id),
            Kind::Early => {
                self.last_early = before.rank as usize;
                let early = &self.group(Kind::Early).members[self.first_early..];
                self.first_early += early.iter().take_while(|&&id| ids[id].kind != Kind::Early).count();
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn join(&mut self, ids: &mut Ids, id: Id, kind: Kind) {
        let members = &mut self.groups[kind as usize].members;
        ids[id].kind = kind;
        ids[id].rank = members.len() as u32;
        members.push(id);
    }
}
