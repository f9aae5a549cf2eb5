//! Structs, arrays and matrices as values, and what it costs to take one apart.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Inst, Module, Type};

/// Beyond these a composite is left whole, and so refused: the code for it would be enormous.
const MAX_DEPTH: u32 = 255;
const MAX_PIECES: u64 = 1 << 20;
/// A longer array goes through memory instead, like one whose length is not known yet.
const MAX_ELEMENTS: u32 = 1024;

/// Counts the instructions that taking apart a type costs.
#[derive(Default)]
pub(crate) struct Pieces(FxHashMap<(Type, Option<Type>), Option<u64>>);

impl Pieces {
    /// None if it is too large. Constituents that equal those of `other` stay whole.
    pub(crate) fn count(&mut self, module: &Module, ty: Type, other: Option<Type>, depth: u32) -> Option<u64> {
        if !has_pieces(module, ty) || other == Some(ty) {
            return Some(1);
        }
        if let Some(&known) = self.0.get(&(ty, other)) {
            return known;
        }
        if depth >= MAX_DEPTH {
            return None;
        }
        let count = if is_long_array(module, ty) { 1 } else { module.constituent_count(ty)? };
        let sum = (0..count).try_fold(1, |sum, index| {
            let other = other.and_then(|other| module.constituent_type(other, index));
            Some(sum + self.count(module, module.constituent_type(ty, index)?, other, depth + 1)?)
                .filter(|&sum| sum <= MAX_PIECES)
        });
        self.0.insert((ty, other), sum);
        sum
    }
}

pub(crate) fn has_pieces(module: &Module, ty: Type) -> bool {
    module.op(ty).is_aggregate() || module.op(ty) == Op::TypeMatrix
}

pub(crate) fn is_struct_or_array(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeStruct | Op::TypeArray)
}

pub(crate) fn is_long_array(module: &Module, ty: Type) -> bool {
    module.op(ty) == Op::TypeArray && module.constituent_count(ty).is_none_or(|length| length > MAX_ELEMENTS)
}

/// Has an `OpCompositeInsert` insert into another composite.
pub(crate) fn set_composite(editor: &mut Editor, insert: Inst, composite: Inst) {
    editor.set_operand(insert, 1, composite);
}
