//! The instructions that only move the components of vectors and matrices.

use std::ops::Range;

use super::{Value, shape};
use crate::grammar::Op;
use crate::view::{Extract, Insert, Shuffle, View, Words};
use crate::{Inst, Module, Operand};

pub(super) fn moves_components(op: Op) -> bool {
    matches!(op, Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle)
}

/// The scalars of the result. The caller checks their number.
pub(super) fn fold(
    module: &Module,
    op: Op,
    operands: &[Operand],
    mut value_of: impl FnMut(Inst) -> Option<Value>,
) -> Option<Value> {
    if let Some(Extract { composite, indices, .. }) = Extract::of(op, operands) {
        let scalars = locate(module, composite, indices)?;
        return value_of(composite)?.get(scalars).map(Value::from_slice);
    }
    if let Some(Insert { object, composite, indices, .. }) = Insert::of(op, operands) {
        let scalars = locate(module, composite, indices)?;
        let object = value_of(object).filter(|object| object.len() == scalars.len())?;
        let mut value = value_of(composite)?;
        value.get_mut(scalars)?.copy_from_slice(&object);
        return Some(value);
    }
    if let Some(Shuffle { first, second, lanes, .. }) = Shuffle::of(op, operands) {
        let mut both = value_of(first)?;
        both.extend(value_of(second)?);
        return lanes.iter().map(|lane| both.get(lane as usize).copied()).collect();
    }
    let mut value = Value::new();
    for constituent in operands {
        value.extend(value_of(constituent.id()?)?);
    }
    Some(value)
}

/// The scalars of a vector or a matrix that literal indices lead to.
fn locate(module: &Module, composite: Inst, indices: Words) -> Option<Range<usize>> {
    let mut ty = module.type_of(composite)?;
    let mut scalars = 0..shape(module, ty)?.1;
    for index in indices.iter() {
        let count = module.constituent_count(ty).filter(|&count| index < count)?;
        let size = scalars.len() / count as usize;
        let start = scalars.start + size * index as usize;
        scalars = start..start + size;
        ty = module.element_type(ty)?;
    }
    Some(scalars)
}
