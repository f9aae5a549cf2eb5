//! Global value numbering over the dominator tree. A preorder walk never returns to a subtree that it has left, so only the latest leader can dominate.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Operand};

use super::Simplifier;

/// The decorations of a value. A value and its leader have to agree in them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct ValueFlags(u32);

impl ValueFlags {
    const RELAXED: u32 = 1 << 31;

    /// None if a decoration is not understood, or changes the value.
    #[inline]
    pub(super) fn of(module: &Module, inst: Inst) -> Option<ValueFlags> {
        if !module.is_decorated(inst) {
            return Some(ValueFlags(0));
        }
        module.decorations(inst).try_fold(ValueFlags(0), |ValueFlags(bits), each| {
            Some(ValueFlags(
                bits | match each.kind {
                    Decoration::RelaxedPrecision => ValueFlags::RELAXED,
                    Decoration::NoContraction => 1 << 30,
                    Decoration::NonUniform => 1 << 29,
                    Decoration::NoSignedWrap => 1 << 28,
                    Decoration::NoUnsignedWrap => 1 << 27,
                    Decoration::FPFastMathMode => 1 << 26 | each.word()? & 0xf_ffff,
                    _ => return None,
                },
            ))
        })
    }

    pub(super) fn is_relaxed(self) -> bool {
        self.0 & ValueFlags::RELAXED != 0
    }
}

#[derive(Default)]
pub(super) struct Numbering(HashTable<(u32, Inst)>);

impl Numbering {
    pub(super) fn clear(&mut self) {
        // Clearing a large table for each of many small functions would be quadratic.
        if self.0.capacity() > 8 * self.0.len() + 1024 || self.0.capacity() == 0 {
            self.0 = HashTable::with_capacity(200);
        }
        self.0.clear();
    }
}

pub(super) fn is_commutative(op: Op) -> bool {
    matches!(op, Op::IAdd | Op::IMul | Op::FAdd | Op::FMul | Op::Dot | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor)
        || matches!(
            op,
            Op::LogicalAnd | Op::LogicalOr | Op::LogicalEqual | Op::LogicalNotEqual | Op::IEqual | Op::INotEqual
        )
        || matches!(op, Op::FOrdEqual | Op::FOrdNotEqual | Op::FUnordEqual | Op::FUnordNotEqual)
}

fn hash(module: &Module, inst: Inst) -> u32 {
    let mut hasher = FxHasher::default();
    let op = module.op(inst);
    (op, module.type_of(inst)).hash(&mut hasher);
    let word = |operand: &Operand| match *operand {
        Operand::Id(id) => id.index() as u32,
        Operand::Word(word) => word,
    };
    match module.operands(inst) {
        [a, b] if is_commutative(op) => (word(a).min(word(b)), word(a).max(word(b))).hash(&mut hasher),
        operands => operands.iter().for_each(|operand| hasher.write_u32(word(operand))),
    }
    hasher.finish() as u32
}

/// The table takes its tags from the top bits.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn computes_the_same(module: &Module, a: Inst, b: Inst) -> bool {
    let op = module.op(a);
    let ours = module.operands(a);
    let theirs = module.operands(b);
    (op, module.type_of(a)) == (module.op(b), module.type_of(b))
        && (ours == theirs || is_commutative(op) && ours.iter().eq(theirs.iter().rev()))
}

/// Whether an instruction points at a fixed place in a global variable.
fn is_constant_address(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::AccessChain && module.ids(inst).all(|operand| module.block_of(operand).is_none())
}

impl Simplifier<'_> {
    /// Replaces a value by its leader, the equal value that dominates it, or makes it the leader of later ones.
    pub(super) fn number(&mut self, inst: Inst, flags: ValueFlags, effects: Effects) {
        let module: &Module = self.editor;
        let hash = hash(module, inst);
        let is_leader = |&(other_hash, other): &(u32, Inst)| {
            other_hash == hash
                && computes_the_same(module, inst, other)
                && (module.is_erased(other) || ValueFlags::of(module, other) == Some(flags))
        };
        let leader = match self.tables.numbering.0.entry(widen(hash), is_leader, |&(hash, _)| widen(hash)) {
            Entry::Occupied(entry) => std::mem::replace(&mut entry.into_mut().1, inst),
            Entry::Vacant(entry) => {
                entry.insert((hash, inst));
                return;
            }
        };
        let stays_in_block = effects.contains(Effects::CONVERGENT)
            || module.op(inst) == Op::Phi
            || module.type_of(inst).is_some_and(|ty| module.is_opaque_type(module.without_arrays(ty)));
        let can_serve = match stays_in_block {
            _ if module.is_erased(leader) => false,
            true => module.block_of(leader) == module.block_of(inst),
            false => self.is_available(leader, self.here) || self.hoist(leader),
        };
        if can_serve {
            if let Some(entry) = self.tables.numbering.0.find_mut(widen(hash), |&(_, other)| other == inst) {
                entry.1 = leader;
            }
            self.replace(inst, leader);
        }
    }

    /// Moves a leader from another branch to the nearest block that dominates both. That lengthens its life, so for speed
    /// it is done only to what takes no register.
    fn hoist(&mut self, leader: Inst) -> bool {
        let is_cheap = self.for_size || is_constant_address(self.editor, leader);
        let is_wanted = is_cheap && self.info.can_speculate(self.editor, leader);
        let mut above =
            std::iter::successors(self.node_of(leader).filter(|_| is_wanted), |&node| self.dominators.idom(node));
        let Some(target) = above.find(|&node| self.dominators.dominates(node, self.here)) else { return false };
        let can_move = self.editor.ids(leader).all(|operand| self.is_available(operand, target));
        if can_move {
            self.editor.move_to(leader, self.editor.end_of_code(self.cfg.block(target)));
        }
        can_move
    }
}
