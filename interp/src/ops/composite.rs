//! Building values, taking them apart, and choosing among them.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Shuffle;

use super::Operation;
use crate::value::{Format, Scalar, Value};

pub(super) fn evaluate(operation: &Operation) -> Option<Value> {
    let Operation { values, literals, .. } = operation;
    Some(match (operation.op, &values[..]) {
        (Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT | Op::FreezeKHR, [value, ..])
        | (Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit, [value]) => value.clone(),
        (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, _) if operation.is_vector => {
            values.iter().flat_map(Value::constituents).cloned().collect()
        }
        // One value fills a cooperative matrix.
        (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, [value])
        | (Op::CompositeConstructReplicateEXT | Op::ConstantCompositeReplicateEXT, [value])
        | (Op::SpecConstantCompositeReplicateEXT, [value]) => {
            std::iter::repeat_n(value.clone(), operation.constituents).collect()
        }
        (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, _) => {
            values.iter().cloned().collect()
        }
        (Op::CompositeExtract, [composite]) => {
            literals.iter().try_fold(composite, |value, &index| value.constituents().get(index as usize))?.clone()
        }
        (Op::CompositeInsert, [object, composite]) => insert(composite, literals, object)?,
        (Op::VectorShuffle, [first, second]) => {
            let lane = |&index: &u32| match index {
                Shuffle::UNDEFINED => Some(Scalar::undefined(operation.format).into()),
                _ => first.constituents().iter().chain(second.constituents()).nth(index as usize).cloned(),
            };
            literals.iter().map(lane).collect::<Option<_>>()?
        }
        (Op::VectorExtractDynamic, [vector, Value::Scalar(index)]) => {
            let lane = usize::try_from(index.bits).ok().and_then(|index| vector.constituents().get(index));
            lane.cloned().unwrap_or(Scalar::undefined(operation.format).into()).doubted_if(index.is_doubtful())
        }
        (Op::VectorInsertDynamic, [vector, object, Value::Scalar(index)]) => {
            let inserted = u32::try_from(index.bits).ok().and_then(|index| insert(vector, &[index], object));
            inserted.unwrap_or_else(|| vector.undefined()).doubted_if(index.is_doubtful())
        }
        (Op::Select, [condition, if_true, if_false]) => select(condition, if_true, if_false)?,
        (Op::Any | Op::All, [vector]) => {
            let lanes = vector.leaves();
            let decisive = operation.op == Op::Any;
            let is_decided = lanes.iter().any(|lane| lane.is_true() == decisive && !lane.is_doubtful());
            let result = Scalar::bool(lanes.iter().any(|lane| lane.is_true() == decisive) == decisive);
            if is_decided { result } else { result.derived_from(&lanes) }.into()
        }
        (Op::Bitcast, [value]) => bitcast(value, operation.format)?,
        (Op::SampledImage, [Value::Scalar(image), Value::Scalar(sampler)]) => {
            let halves = [image.slice(0, Format::WORD), sampler.slice(32, Format::WORD)];
            Scalar::join(Format::Handle, halves.into_iter()).into()
        }
        (Op::Image, [Value::Scalar(sampled)]) => sampled.slice(0, Format::WORD).slice(0, Format::Handle).into(),
        (Op::PtrEqual | Op::PtrNotEqual, [Value::Pointer(a), Value::Pointer(b)]) => {
            let is_same = (a.region, a.offset) == (b.region, b.offset);
            Scalar::bool(is_same == (operation.op == Op::PtrEqual)).doubted_if(a.is_doubtful || b.is_doubtful).into()
        }
        _ => return None,
    })
}

fn insert(composite: &Value, path: &[u32], object: &Value) -> Option<Value> {
    let Some((&index, rest)) = path.split_first() else { return Some(object.clone()) };
    let Value::Composite(constituents) = composite else { return None };
    let mut constituents = constituents.to_vec();
    let constituent = constituents.get_mut(index as usize)?;
    *constituent = insert(constituent, rest, object)?;
    Some(Value::Composite(constituents.into()))
}

fn select(condition: &Value, if_true: &Value, if_false: &Value) -> Option<Value> {
    let Value::Scalar(condition) = condition else {
        let lanes = condition.constituents().iter().zip(if_true.constituents()).zip(if_false.constituents());
        return lanes.map(|((condition, if_true), if_false)| select(condition, if_true, if_false)).collect();
    };
    Some(if condition.is_true() { if_true } else { if_false }.clone().doubted_if(condition.is_doubtful()))
}

/// The bits of a scalar or vector, cut into scalars of another format.
pub(super) fn bitcast(value: &Value, format: Format) -> Option<Value> {
    let lanes = value.leaves();
    let from = lanes.first()?.format.width();
    let to = format.width();
    Some(match from.cmp(&to) {
        std::cmp::Ordering::Equal => Value::vector(lanes.iter().map(|lane| lane.cast(format))),
        std::cmp::Ordering::Less => Value::vector(
            lanes.chunks((to / from) as usize).map(|constituents| Scalar::join(format, constituents.iter().copied())),
        ),
        std::cmp::Ordering::Greater => Value::vector(
            lanes.iter().flat_map(|lane| (0..from / to).map(|constituent| lane.slice(constituent * to, format))),
        ),
    })
}
