//! From an id's number to its instruction.

use rustc_hash::FxHashMap;

use crate::Inst;

/// A table for ids in proportion to the input, and a hash map beyond: the header's bound is not to be trusted.
pub(super) struct Ids {
    near: Vec<Option<Inst>>,
    far: FxHashMap<u32, Option<Inst>>,
}

impl Ids {
    pub(super) fn new(bound: u32, words: usize) -> Ids {
        Ids { near: vec![None; (bound as usize).min(words * 2)], far: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn get(&self, id: u32) -> Option<Inst> {
        *self.near.get(id as usize).or_else(|| self.far.get(&id))?
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, id: u32) -> &mut Option<Inst> {
        match self.near.get_mut(id as usize) {
            Some(entry) => entry,
            None => far_entry(&mut self.far, id),
        }
    }
}

#[cold]
fn far_entry(far: &mut FxHashMap<u32, Option<Inst>>, id: u32) -> &mut Option<Inst> {
    far.entry(id).or_default()
}
