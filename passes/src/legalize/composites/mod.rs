//! What 1.4 does to a whole composite, done part by part.

mod copy;
mod select;

pub(crate) use copy::{copy_logically, expand_copy_logical};
use rustc_hash::FxHashMap;
pub(crate) use select::expand_select;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Module, Type};

/// Beyond these a composite is left whole, and so refused: the code for it would be enormous.
const MAX_DEPTH: u32 = 255;
const MAX_PIECES: u64 = 1 << 20;
/// A longer array goes through memory instead, like one whose length is not known yet.
const MAX_ELEMENTS: u32 = 1024;

/// Counts the instructions that taking apart a type costs.
#[derive(Default)]
struct Pieces(FxHashMap<(Type, Option<Type>), Option<u64>>);

impl Pieces {
    /// None if it is too large. Parts that equal those of `other` stay whole.
    fn count(&mut self, module: &Module, ty: Type, other: Option<Type>, depth: u32) -> Option<u64> {
        if !is_aggregate(module, ty) || other == Some(ty) {
            return Some(1);
        }
        if let Some(&known) = self.0.get(&(ty, other)) {
            return known;
        }
        let parts = if is_long_array(module, ty) { Some(1) } else { module.constituent_count(ty) }
            .filter(|_| depth < MAX_DEPTH)?;
        let sum = (0..parts).try_fold(1, |sum, index| {
            let other = other.and_then(|other| module.constituent_type(other, index));
            Some(sum + self.count(module, module.constituent_type(ty, index)?, other, depth + 1)?)
                .filter(|&sum| sum <= MAX_PIECES)
        });
        self.0.insert((ty, other), sum);
        sum
    }
}

fn is_aggregate(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix)
}

fn is_long_array(module: &Module, ty: Type) -> bool {
    module.op(ty) == Op::TypeArray && module.constituent_count(ty).is_none_or(|length| length > MAX_ELEMENTS)
}
