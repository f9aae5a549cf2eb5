//! Small questions that several passes share.

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Func, Inst, Module, Section};

pub(crate) type Insts = SmallVec<[Inst; 8]>;

/// Whether an instruction makes a composite of the constituents of its operands, and computes nothing.
#[inline]
pub(crate) fn moves_constituents(op: Op) -> bool {
    matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle)
}

/// Whether a function is an entry point that nothing calls or takes the address of, so that it runs once.
pub(crate) fn is_only_entry_point(module: &Module, function: Func) -> bool {
    let is_declaration = |user| match module.section_of(user) {
        Some(Section::EntryPoints | Section::ExecutionModes) => true,
        _ => module.is_non_semantic(user),
    };
    module.users(function).all(is_declaration) && module.linkage(function).is_none()
}

/// The longest path that is made by joining others. It is well below the limit of 255, and keeps a long chain linear.
pub(crate) const MAX_INDICES: usize = 16;
