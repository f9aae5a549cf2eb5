//! Global value numbering over the dominator tree. A preorder walk never returns to a subtree that it has left, so only the latest leader can dominate.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, InstMap, Module, Operand};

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
pub(super) struct Numbering {
    /// Each with its hash.
    leaders: HashTable<(u32, Inst)>,
    /// For a value, the user that was its only one when the walk got there. That has no equal until the value gets
    /// another user, so most instructions are never hashed.
    lone_users: InstMap<Option<Inst>>,
}

impl Numbering {
    pub(super) fn clear(&mut self) {
        // Clearing a large table for each of many small functions would be quadratic.
        if self.leaders.capacity() > 8 * self.leaders.len() + 1024 || self.leaders.capacity() == 0 {
            self.leaders = HashTable::with_capacity(200);
        }
        self.leaders.clear();
    }

    /// Makes a value the leader of its equals, and returns the one before it.
    #[inline]
    fn enter(&mut self, module: &Module, inst: Inst) -> Option<Inst> {
        let hash = hash(module, inst);
        let is_leader = |&(other_hash, other): &(u32, Inst)| {
            other_hash == hash
                && computes_the_same(module, inst, other)
                && (module.is_erased(other) || ValueFlags::of(module, other) == ValueFlags::of(module, inst))
        };
        match self.leaders.entry(widen(hash), is_leader, |&(hash, _)| widen(hash)) {
            Entry::Occupied(entry) => Some(std::mem::replace(&mut entry.into_mut().1, inst)),
            Entry::Vacant(entry) => {
                entry.insert((hash, inst));
                None
            }
        }
    }

    /// The latest value that equals this one.
    fn leader_of(&mut self, module: &Module, inst: Inst) -> Option<Inst> {
        let is_own = |&operand: &Inst| module.only_user(operand).is_some() && module.section_of(operand).is_none();
        if let Some(operand) = module.ids(inst).find(is_own) {
            self.lone_users[operand] = Some(inst);
            return None;
        }
        for operand in module.ids(inst) {
            if let Some(earlier) = self.lone_users[operand] {
                self.lone_users[operand] = None;
                if !module.is_erased(earlier) {
                    self.enter(module, earlier);
                }
            }
        }
        self.enter(module, inst)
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
    pub(super) fn number(&mut self, inst: Inst, effects: Effects) {
        let module: &Module = self.editor;
        let Some(leader) = self.tables.numbering.leader_of(module, inst) else { return };
        let stays_in_block = effects.contains(Effects::CONVERGENT)
            || module.op(inst) == Op::Phi
            || module.type_of(inst).is_some_and(|ty| module.is_opaque_type(module.without_arrays(ty)));
        let can_serve = match stays_in_block {
            _ if module.is_erased(leader) => false,
            true => module.block_of(leader) == module.block_of(inst),
            false => self.is_available(leader, self.here) || self.hoist(leader),
        };
        if can_serve {
            self.tables.numbering.enter(self.editor, leader);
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
