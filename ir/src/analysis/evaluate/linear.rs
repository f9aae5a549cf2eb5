//! The core instructions that combine lanes.

use smallvec::SmallVec;

use super::{Number, Scalar, Value};
use crate::grammar::Op;

pub(super) type Floats = SmallVec<[f64; 4]>;

pub(super) fn floats(value: &[Number]) -> Option<Floats> {
    value.iter().map(|lane| lane.float()).collect()
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `count` is how many scalars the result has.
pub(super) fn fold(op: Op, result: Scalar, count: usize, arguments: &[Value], may_round: bool) -> Option<Value> {
    let one = |number| Some(Value::from_elem(number, 1));
    match (op, arguments) {
        // naga refuses a NaN or an infinity as a constant.
        (Op::Bitcast, [a]) => Some(regroup(a, result)).filter(|bits| !result.is_float() || floats(bits).is_some()),
        (Op::Any, [a]) => one(result.with_bits(a.iter().any(|lane| lane.bits() != 0).into())),
        (Op::All, [a]) => one(result.with_bits(a.iter().all(|lane| lane.bits() != 0).into())),
        (_, [a, b]) if may_round => {
            product(op, count, &floats(a)?, &floats(b)?)?.into_iter().map(|it| result.rounded(it)).collect()
        }
        _ => None,
    }
}

/// A matrix of so many rows, row after row.
pub(super) fn transposed(matrix: &[Number], rows: usize) -> Value {
    (0..rows).flat_map(|row| matrix.iter().skip(row).step_by(rows).copied()).collect()
}

/// The same bits in lanes of another width, the lowest first.
pub(super) fn regroup(value: &[Number], result: Scalar) -> Value {
    let bytes =
        value.iter().flat_map(|lane| lane.bits().to_le_bytes().into_iter().take(lane.scalar().width() as usize / 8));
    let bytes: SmallVec<[u8; 32]> = bytes.collect();
    let lane = |bytes: &[u8]| result.with_bits(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    bytes.chunks(result.width().div_ceil(8) as usize).map(lane).collect()
}

fn product(op: Op, count: usize, a: &[f64], b: &[f64]) -> Option<Floats> {
    // The length that the rows of `a` and the columns of `b` share.
    let inner = match op {
        Op::Dot | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => {
            (a.len() * b.len() / count).isqrt()
        }
        _ => return None,
    };
    let rows = a.len().checked_div(inner)?;
    let row = |index: usize| a.iter().skip(index).step_by(rows).copied().collect::<Floats>();
    Some(b.chunks(inner).flat_map(|column| (0..rows).map(move |index| dot(&row(index), column))).collect())
}
