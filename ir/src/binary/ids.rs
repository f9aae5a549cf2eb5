//! From an id's number to its instruction.

use rustc_hash::FxHashMap;

use crate::Inst;

/// A table for ids in proportion to the input, and a hash map beyond: the header's bound is not to be trusted.
pub(super) struct Ids {
    near: Vec<Option<Inst>>,
    far: FxHashMap<u32, Inst>,
}

impl Ids {
    pub(super) fn new(bound: u32, words: usize) -> Ids {
        Ids { near: vec![None; (bound as usize).min(words * 2)], far: FxHashMap::default() }
    }

    #[inline(always)]
    pub(super) fn get(&self, id: u32) -> Option<Inst> {
        self.near.get(id as usize).copied().unwrap_or_else(|| self.get_far(id))
    }

    #[cold]
    fn get_far(&self, id: u32) -> Option<Inst> {
        self.far.get(&id).copied()
    }

    /// Returns whether the id is new. If not, it keeps its first instruction.
    #[inline(always)]
    pub(super) fn define(&mut self, id: u32, inst: Inst) -> bool {
        match self.near.get_mut(id as usize) {
            Some(entry) => *entry.get_or_insert(inst) == inst,
            None => self.define_far(id, inst),
        }
    }

    #[cold]
    fn define_far(&mut self, id: u32, inst: Inst) -> bool {
        *self.far.entry(id).or_insert(inst) == inst
    }
}
