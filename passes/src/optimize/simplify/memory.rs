//! Forwards stores and loads to later loads, and drops stores that change nothing or are overwritten.
//!
//! What a pointer holds is remembered with the memory version at which it held that. The entry serves wherever its
//! block dominates and the memory is unchanged since.

use smallvec::SmallVec;
use spv_opt_ir::analysis::pointers::{AddressSpace, Alias, alias, is_read_only, root_of};
use spv_opt_ir::analysis::{AddressSpaces, Effects, MemoryEffect, MemoryVersion};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, Store};
use spv_opt_ir::{Inst, InstMap, Position};

use super::Simplifier;
use super::gvn::ValueFlags;
use crate::util::variables::forget_alignment;

/// How many of a block's stores are watched for being overwritten.
const MAX_UNREAD_STORES: usize = 8;

#[derive(Clone, Copy)]
struct Content {
    value: Inst,
    since: MemoryVersion,
    /// The earlier entry of the same pointer, which holds again once the walk has left this one's subtree.
    shadowed: Option<u32>,
}

#[derive(Clone, Copy)]
struct UnreadStore {
    store: Inst,
    pointer: Inst,
    object: Inst,
}

#[derive(Default)]
pub(super) struct Memory {
    contents: Vec<Content>,
    /// For each pointer, its latest entry in `contents`.
    latest: InstMap<Option<u32>>,
    /// The entries before this one are those of other functions.
    first_content: u32,
    unread_stores: SmallVec<[UnreadStore; MAX_UNREAD_STORES]>,
}

impl Memory {
    pub(super) fn start_function(&mut self) {
        self.first_content = self.contents.len() as u32;
    }

    pub(super) fn start_block(&mut self) {
        self.unread_stores.clear();
    }
}

impl Simplifier<'_> {
    /// Visits an instruction that reads or writes.
    pub(super) fn visit_access(&mut self, inst: Inst) {
        match self.info.memory_effect(self.editor, inst) {
            MemoryEffect::None => {}
            MemoryEffect::Load(pointer) => self.visit_load(inst, pointer),
            MemoryEffect::Store(_) => self.visit_store(inst),
            MemoryEffect::Clobber(spaces) => {
                let is_spared = |it: &mut UnreadStore| !spaces.intersects(AddressSpaces::of(self.editor, it.pointer));
                self.tables.memory.unread_stores.retain(is_spared);
            }
        }
        self.version = self.versions.after(self.editor, self.version, inst);
    }

    /// What a pointer is known to hold here.
    fn content(&mut self, pointer: Inst) -> Option<Inst> {
        let content = self.dominating_content(pointer)?;
        let is_opaque = self.editor.type_of(content.value).is_some_and(|ty| self.editor.is_opaque_type(ty));
        if self.editor.is_erased(content.value) || is_opaque && content.since.node() != self.here {
            return None;
        }
        self.versions.is_unchanged(self.editor, pointer, content.since, self.version).then_some(content.value)
    }

    /// A preorder walk never returns to a subtree that it has left, so the entries from there are dropped for good.
    fn dominating_content(&mut self, pointer: Inst) -> Option<Content> {
        let memory = &mut self.tables.memory;
        loop {
            let index = memory.latest[pointer].filter(|&index| index >= memory.first_content)?;
            let content = memory.contents[index as usize];
            if self.dominators.dominates(content.since.node(), self.here) {
                return Some(content);
            }
            memory.latest[pointer] = content.shadowed;
        }
    }

    fn remember(&mut self, pointer: Inst, value: Inst, since: MemoryVersion) {
        let memory = &mut self.tables.memory;
        let shadowed = memory.latest[pointer].replace(memory.contents.len() as u32);
        memory.contents.push(Content { value, since, shadowed });
    }

    fn mark_as_read(&mut self, pointer: Inst) {
        self.tables.memory.unread_stores.retain(|store| alias(self.editor, store.pointer, pointer) == Alias::No);
    }

    fn visit_load(&mut self, load: Inst, pointer: Inst) {
        if !self.editor.is_used(load) {
            return self.erase(load);
        }
        let Some(flags) = ValueFlags::of(self.editor, load) else { return self.mark_as_read(pointer) };
        let root = root_of(self.editor, pointer);
        if self.editor.op(root) == Op::Variable && is_read_only(self.editor, root) {
            return self.number(load, Effects::empty());
        }
        if AddressSpace::of(self.editor, pointer).is_none() {
            return self.mark_as_read(pointer);
        }
        if let Some(value) = self.content(pointer)
            && self.editor.type_of(value) == self.editor.type_of(load)
            && ValueFlags::of(self.editor, value).is_some_and(|its| flags.is_relaxed() || !its.is_relaxed())
        {
            // Renewing the entry keeps the next query short.
            self.remember(pointer, value, self.version);
            return self.replace(load, value);
        }
        match self.pointer_into_original(load, pointer) {
            Some(original) => {
                self.editor.set_operand(load, 0, original);
                forget_alignment(self.editor, load);
                self.mark_as_read(original);
            }
            None => {
                self.mark_as_read(pointer);
                self.remember(pointer, load, self.version);
            }
        }
    }

    /// For a pointer into a local that is a copy of another, the same pointer into that, if neither has changed since.
    fn pointer_into_original(&mut self, load: Inst, pointer: Inst) -> Option<Inst> {
        let AccessChain { base: copy, .. } = self.editor.view(pointer)?;
        if self.editor.op(copy) != Op::Variable || AddressSpace::of(self.editor, copy) != Some(AddressSpace::Invocation)
        {
            return None;
        }
        let whole = self.content(copy)?;
        let Load { pointer: original, .. } = self.editor.view(whole)?;
        let is_alike = original != copy && self.editor.type_of(original) == self.editor.type_of(copy);
        if !is_alike || self.content(original) != Some(whole) {
            return None;
        }
        Some(self.editor.copy(pointer, Position::Before(load), |id| if id == copy { original } else { id }))
    }

    fn visit_store(&mut self, store: Inst) {
        let Some(Store { pointer, object, .. }) = self.editor.view(store) else { return };
        let holds_it = self.dominating_content(pointer).is_some_and(|it| it.value == object)
            && self.content(pointer) == Some(object);
        if holds_it && !ValueFlags::of(self.editor, object).is_some_and(ValueFlags::is_relaxed) {
            return self.erase(store);
        }
        let version = self.versions.after(self.editor, self.version, store);
        self.remember(pointer, object, version);

        let unread = &mut self.tables.memory.unread_stores;
        let is_overwritten =
            |it: &UnreadStore| it.pointer == pointer && self.editor.type_of(it.object) == self.editor.type_of(object);
        let overwritten = unread.iter().position(is_overwritten).map(|index| unread.remove(index));
        if unread.len() == MAX_UNREAD_STORES {
            unread.remove(0);
        }
        unread.push(UnreadStore { store, pointer, object });
        if let Some(earlier) = overwritten {
            self.erase(earlier.store);
        }
    }
}
