//! A number for each type that follows from those of its constituents, computed on demand without recursion.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::grammar::Op;
use crate::{Module, Type};

#[derive(Debug, Default)]
pub(super) struct TypeMemo(RefCell<FxHashMap<Type, u32>>);

impl TypeMemo {
    /// `of_leaf` serves any type but an aggregate. `combine` gets an aggregate and the numbers of its constituents.
    pub(super) fn get(
        &self,
        module: &Module,
        root: Type,
        of_leaf: impl Fn(Type) -> u32,
        combine: impl Fn(Type, &[u32]) -> u32,
    ) -> u32 {
        if !module.op(root).is_aggregate() {
            return of_leaf(root);
        }
        let mut known = self.0.borrow_mut();
        let mut pending: SmallVec<[Type; 8]> = smallvec![root];
        while let Some(ty) = pending.pop() {
            if known.contains_key(&ty) {
                continue;
            }
            let mut numbers = SmallVec::<[u32; 8]>::new();
            let mut missing = SmallVec::<[Type; 8]>::new();
            for constituent in module.members(ty).chain(module.element_type(ty)) {
                if !module.op(constituent).is_aggregate() {
                    numbers.push(of_leaf(constituent));
                } else if let Some(&number) = known.get(&constituent) {
                    numbers.push(number);
                } else if module.comes_before(constituent, ty) {
                    // An invalid module may hold a cycle, which has to step to a later type somewhere.
                    missing.push(constituent);
                }
            }
            if missing.is_empty() {
                known.insert(ty, combine(ty, &numbers));
            } else {
                pending.push(ty);
                pending.extend(missing);
            }
        }
        known[&root]
    }
}

/// The bits of each component of a scalar, vector or matrix, and how many of them a column has. A pointer is a scalar
/// of 64 bits. Either number is zero where it is not known.
pub(super) fn width_and_lanes(module: &Module, ty: Type) -> (u32, u32) {
    let column = match module.op(ty) {
        Op::TypeMatrix => module.element_type(ty).unwrap_or(ty),
        _ => ty,
    };
    let lanes = match module.op(column) {
        Op::TypeVector => module.lanes(column),
        Op::TypeVectorIdEXT => module.id_at(column, 1).and_then(|count| module.constant_u32(count)).unwrap_or(0),
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => 0,
        _ => return (scalar_width(module, column), 1),
    };
    let width = module.element_type(column).map_or(0, |component| scalar_width(module, component));
    (width, lanes)
}

fn scalar_width(module: &Module, ty: Type) -> u32 {
    match module.op(ty) {
        Op::TypeInt | Op::TypeFloat => module.word_at(ty, 0).unwrap_or(0),
        Op::TypePointer | Op::TypeUntypedPointerKHR => 64,
        _ => 0,
    }
}
