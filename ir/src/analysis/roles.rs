//! The merge instruction that names a block. It is the oldest use of the label, so every break stands before it in the list.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::{Block, Editor, Inst};

/// A search that gets past this many uses is remembered.
const FEW_USES: usize = 16;

/// What long searches have found. An entry is checked when it is read, so stale ones do no harm.
#[derive(Default)]
pub(super) struct Roles(RefCell<FxHashMap<Block, Inst>>);

impl Editor {
    /// Whether a block is a merge block or a continue target. It takes no longer if many branches lead there.
    pub fn is_declared(&self, block: Block) -> bool {
        let mut users = self.users(block);
        if users.by_ref().take(FEW_USES).any(|user| self.op(user).is_merge()) {
            return true;
        }
        let mut found = self.analyses().roles.0.borrow_mut();
        let declares = |&inst: &Inst| {
            !self.is_erased(inst) && self.op(inst).is_merge() && self.ids(inst).any(|named| named == block.0)
        };
        found.get(&block).is_some_and(declares)
            || users.find(declares).inspect(|&it| _ = found.insert(block, it)).is_some()
    }
}
