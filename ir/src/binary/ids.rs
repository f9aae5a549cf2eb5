//! From an id's number to its instruction.

use rustc_hash::FxHashMap;

use crate::Inst;

/// A table for ids in proportion to the input, and a hash map beyond: the header's bound is not to be trusted.
pub(super) struct Ids {
    near: Vec<Option<Inst>>,
    far: FxHashMap<u32, Inst>,
    bound: u32,
}

impl Ids {
    pub(super) fn new(bound: u32, words: usize) -> Ids {
        Ids { near: vec![None; (bound as usize).min(words * 2).max(1)], far: FxHashMap::default(), bound }
    }

    #[inline(always)]
    pub(super) fn get(&self, id: u32) -> Option<Inst> {
        self.near.get(id as usize).copied().unwrap_or_else(|| self.get_far(id))
    }

    #[cold]
    fn get_far(&self, id: u32) -> Option<Inst> {
        self.far.get(&id).copied()
    }

    /// Returns whether the id is new and within the bound.
    pub(super) fn define(&mut self, id: u32, inst: Inst) -> bool {
        match self.near.get_mut(id as usize) {
            Some(entry) => id != 0 && *entry.get_or_insert(inst) == inst,
            None => id < self.bound && *self.far.entry(id).or_insert(inst) == inst,
        }
    }

    /// The part that is a table by number. It is never empty.
    pub(super) fn near_mut(&mut self) -> &mut [Option<Inst>] {
        &mut self.near
    }

    /// The table by number, if it holds every id.
    pub(super) fn as_table(&self) -> Option<&[Option<Inst>]> {
        self.far.is_empty().then_some(&self.near)
    }

    /// For an id that is used and not defined, whatever the bound.
    pub(super) fn stand_in(&mut self, id: u32, inst: Inst) {
        match self.near.get_mut(id as usize) {
            Some(entry) => *entry = Some(inst),
            None => _ = self.far.insert(id, inst),
        }
    }
}
