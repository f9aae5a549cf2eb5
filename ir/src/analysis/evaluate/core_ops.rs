//! The core instructions that work lane by lane.

use super::{Number, Scalar};
use crate::grammar::*;

pub(super) fn is_lanewise(op: Op) -> bool {
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    within(Op::ConvertFToU, Op::QuantizeToF16)
        || within(Op::SatConvertSToU, Op::SatConvertUToS)
        || within(Op::SNegate, Op::FMod)
        || within(Op::IsNan, Op::LogicalNot)
        || within(Op::IEqual, Op::FUnordGreaterThanEqual)
        || within(Op::ShiftRightLogical, Op::BitCount)
}

pub(super) fn fold(op: Op, result: Scalar, arguments: &[Number]) -> Option<Number> {
    match *arguments {
        [condition, yes, no] if op == Op::Select => Some(if condition.bits() != 0 { yes } else { no }),
        [a] if a.scalar().is_float() => of_float(op, result, a),
        [a, b] if a.scalar().is_float() => of_floats(op, result, a.float()?, b.float()?),
        [a] if result.is_float() => to_float(op, result, a),
        [a] => of_integer(op, result, a).map(|bits| result.with_bits(bits)),
        [a, b] => of_integers(op, a, b).map(|bits| result.with_bits(bits)),
        _ => bit_field(op, arguments).map(|bits| result.with_bits(bits)),
    }
}

/// Whether every device gives the `result` that [`fold`] gave. Devices choose how to round, and divide approximately.
pub(super) fn is_exact(op: Op, arguments: &[Number], result: Number) -> bool {
    let Some(result) = result.float() else { return true };
    let float = |index: usize| arguments.get(index).and_then(|it| it.float()).unwrap_or(0.0);
    let a = float(0);
    let b = float(1);
    let is_sum = |a: f64, b: f64| result - a == b && result - b == a;
    match op {
        Op::FNegate | Op::Select => true,
        Op::FAdd => is_sum(a, b),
        Op::FSub => is_sum(a, -b),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => libm::fma(a, b, -result) == 0.0,
        Op::FConvert | Op::QuantizeToF16 => result == a,
        Op::ConvertSToF => result as i128 == i128::from(arguments[0].signed()),
        Op::ConvertUToF => result as i128 == i128::from(arguments[0].bits()),
        _ => false,
    }
}

fn of_integer(op: Op, result: Scalar, a: Number) -> Option<u64> {
    let most = result.with_bits(u64::MAX).bits();
    Some(match op {
        Op::SNegate => a.bits().wrapping_neg(),
        Op::Not | Op::LogicalNot => !a.bits(),
        Op::UConvert => a.bits(),
        Op::SConvert => a.signed() as u64,
        Op::SatConvertSToU => (a.signed().max(0) as u64).min(most),
        Op::SatConvertUToS => a.bits().min(most >> 1),
        Op::BitCount => a.bits().count_ones().into(),
        Op::BitReverse => a.bits().reverse_bits() >> (64 - a.scalar().width()),
        _ => return None,
    })
}

fn of_integers(op: Op, a: Number, b: Number) -> Option<u64> {
    let ua = a.bits();
    let ub = b.bits();
    let sa = a.signed();
    let sb = b.signed();
    let width = a.scalar().width();
    let shift = || Some(ub).filter(|&shift| shift < width.into());
    let divisor = || Some(sb).filter(|&sb| sb != 0 && !(sb == -1 && ua == 1 << (width - 1)));
    Some(match op {
        Op::IAdd => ua.wrapping_add(ub),
        Op::ISub => ua.wrapping_sub(ub),
        Op::IMul => ua.wrapping_mul(ub),
        Op::UDiv => ua.checked_div(ub)?,
        Op::UMod => ua.checked_rem(ub)?,
        Op::SDiv => (sa / divisor()?) as u64,
        Op::SRem => (sa % divisor()?) as u64,
        Op::SMod => {
            let remainder = sa % divisor()?;
            (if remainder != 0 && (remainder < 0) != (sb < 0) { remainder + sb } else { remainder }) as u64
        }
        Op::ShiftLeftLogical => ua << shift()?,
        Op::ShiftRightLogical => ua >> shift()?,
        Op::ShiftRightArithmetic => (sa >> shift()?) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => ua & ub,
        Op::BitwiseOr | Op::LogicalOr => ua | ub,
        Op::BitwiseXor => ua ^ ub,
        Op::IEqual | Op::LogicalEqual => (ua == ub).into(),
        Op::INotEqual | Op::LogicalNotEqual => (ua != ub).into(),
        Op::ULessThan => (ua < ub).into(),
        Op::ULessThanEqual => (ua <= ub).into(),
        Op::UGreaterThan => (ua > ub).into(),
        Op::UGreaterThanEqual => (ua >= ub).into(),
        Op::SLessThan => (sa < sb).into(),
        Op::SLessThanEqual => (sa <= sb).into(),
        Op::SGreaterThan => (sa > sb).into(),
        Op::SGreaterThanEqual => (sa >= sb).into(),
        _ => return None,
    })
}

fn bit_field(op: Op, arguments: &[Number]) -> Option<u64> {
    let [base, .., offset, count] = *arguments else { return None };
    let offset = offset.bits();
    let count = count.bits();
    if offset.checked_add(count)? > base.scalar().width().into() {
        return None;
    } else if count == 0 {
        return Some(if op == Op::BitFieldInsert { base.bits() } else { 0 });
    }
    let mask = u64::MAX >> (64 - count);
    match op {
        Op::BitFieldInsert => Some(base.bits() & !(mask << offset) | (arguments[1].bits() & mask) << offset),
        Op::BitFieldUExtract => Some(base.bits() >> offset & mask),
        Op::BitFieldSExtract => Some(((base.bits() << (64 - offset - count)) as i64 >> (64 - count)) as u64),
        _ => None,
    }
}

fn to_float(op: Op, result: Scalar, a: Number) -> Option<Number> {
    let value = match op {
        Op::ConvertSToF => i128::from(a.signed()),
        Op::ConvertUToF => i128::from(a.bits()),
        _ => return None,
    };
    // Going through a double would round a long integer twice.
    result.rounded(if result.width() == 32 { (value as f32).into() } else { value as f64 })
}

fn of_float(op: Op, result: Scalar, a: Number) -> Option<Number> {
    let value = a.float()?;
    let truth = |holds: bool| Some(result.with_bits(holds.into()));
    let whole = libm::trunc(value);
    let limit = libm::scalbn(1.0, result.width() as i32);
    match op {
        Op::FNegate => result.rounded(-value),
        Op::FConvert => result.rounded(value),
        // The direction of rounding is the device's choice.
        Op::QuantizeToF16 => (Scalar::Float(16).rounded(value)?.float()? == value).then_some(a),
        Op::ConvertFToU => (0.0..limit).contains(&whole).then(|| result.with_bits(whole as u64)),
        Op::ConvertFToS => (-limit / 2.0..limit / 2.0).contains(&whole).then(|| result.with_bits(whole as i64 as u64)),
        Op::IsNan | Op::IsInf => truth(false),
        Op::IsFinite => truth(true),
        Op::IsNormal => truth(value != 0.0),
        Op::SignBitSet => truth(value.is_sign_negative()),
        _ => None,
    }
}

fn of_floats(op: Op, result: Scalar, a: f64, b: f64) -> Option<Number> {
    let truth = |holds: bool| Some(result.with_bits(holds.into()));
    match op {
        Op::FAdd => result.rounded(a + b),
        Op::FSub => result.rounded(a - b),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => result.rounded(a * b),
        Op::FDiv => result.rounded(a / b),
        Op::FRem => result.rounded(libm::fmod(a, b)),
        Op::FMod => {
            let remainder = libm::fmod(a, b);
            result.rounded(libm::copysign(
                if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder },
                b,
            ))
        }
        Op::FOrdEqual | Op::FUnordEqual => truth(a == b),
        Op::FOrdNotEqual | Op::FUnordNotEqual | Op::LessOrGreater => truth(a != b),
        Op::FOrdLessThan | Op::FUnordLessThan => truth(a < b),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => truth(a <= b),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => truth(a > b),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => truth(a >= b),
        Op::Ordered | Op::Unordered => truth(op == Op::Ordered),
        _ => None,
    }
}
