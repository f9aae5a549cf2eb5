//! The core instructions on floats.

use spv_opt_ir::grammar::{FPRoundingMode, Op};

use super::integer::{range, saturate};
use super::{Lane, Operation};
use crate::float::Float;
use crate::math::{Math, Rules};
use crate::value::{Format, Scalar};

pub(super) fn lane(operation: &Operation, op: Op, [a, b, c, _]: Lane) -> Option<Scalar> {
    let math = operation.math;
    let compare = |outcomes: [u8; 4]| math.compare(a, b, outcomes.map(|outcome| outcome == 1));
    let test = |function: &dyn Fn(f64) -> bool| math.quantize(a, Format::Bool, |x| Some(function(x).into()));
    Some(match op {
        Op::FAdd => math.add(a, b),
        Op::FSub => math.sub(a, b),
        Op::FMul | Op::VectorTimesScalar => math.mul(a, b),
        Op::MatrixTimesScalar if a.format.float().is_none() => super::integer::lane(operation, Op::IMul, [a, b, a, a])?,
        Op::MatrixTimesScalar => math.mul(a, b),
        Op::FDiv => math.div(a, b),
        Op::FmaKHR => math.fma(a, b, c),
        Op::FNegate => math.exactly([a], |[x]| -x),
        Op::FRem | Op::FMod if b.number() == 0.0 => math.undefined(),
        Op::FRem => remainder(math, a, b, libm::fmod),
        Op::FMod => remainder(math, a, b, |x, y| match libm::fmod(x, y) {
            0.0 => 0f64.copysign(y),
            rest if (rest < 0.0) != (y < 0.0) => rest + y,
            rest => rest,
        }),

        // Less, equal, greater, unordered.
        Op::FOrdEqual => compare([0, 1, 0, 0]),
        Op::FUnordEqual => compare([0, 1, 0, 1]),
        Op::FOrdNotEqual | Op::LessOrGreater => compare([1, 0, 1, 0]),
        Op::FUnordNotEqual => compare([1, 0, 1, 1]),
        Op::FOrdLessThan => compare([1, 0, 0, 0]),
        Op::FUnordLessThan => compare([1, 0, 0, 1]),
        Op::FOrdGreaterThan => compare([0, 0, 1, 0]),
        Op::FUnordGreaterThan => compare([0, 0, 1, 1]),
        Op::FOrdLessThanEqual => compare([1, 1, 0, 0]),
        Op::FUnordLessThanEqual => compare([1, 1, 0, 1]),
        Op::FOrdGreaterThanEqual => compare([0, 1, 1, 0]),
        Op::FUnordGreaterThanEqual => compare([0, 1, 1, 1]),
        Op::Ordered => compare([1, 1, 1, 0]),
        Op::Unordered => compare([0, 0, 0, 1]),
        Op::IsNan => test(&f64::is_nan),
        Op::IsInf => test(&f64::is_infinite),
        Op::IsFinite => test(&f64::is_finite),
        Op::IsNormal => test(&|x| x.is_finite() && x.abs() >= math.float.least_normal()),
        Op::SignBitSet => a.slice(a.format.width() - 1, Format::Bool),

        Op::ConvertSToF | Op::ConvertUToF => math.convert_integer(a.integer(op == Op::ConvertSToF)).derived_from(&[a]),
        Op::ConvertFToS | Op::ConvertFToU => to_integer(operation, a, op == Op::ConvertFToS),
        Op::FConvert => math.exactly([a], |[x]| x),
        Op::QuantizeToF16 => {
            let half = to_half(math, a);
            // A result too small to be normal is a zero of either sign.
            let flush = |[x]: [f64; 1]| if x.abs() < Float::HALF.least_normal() { 0.0 } else { x };
            let result = math.exactly([half], flush);
            if result.bits == 0 { result.with_doubt(result.doubt | math.float.sign_bit()) } else { result }
        }
        _ => return None,
    })
}

pub(super) fn remainder(math: Math, a: Scalar, b: Scalar, function: fn(f64, f64) -> f64) -> Scalar {
    let result = math.roughly([a, b], |[x, y]| function(x, y));
    // Any slack in the divisor counts once for each time that it goes into the dividend.
    let drift = math.real(b).slack * (a.number() / b.number()).abs();
    math.periodic(a, b.number(), result).doubted_if(drift > b.number().abs() / 16.0)
}

/// The nearest half. It is certain if the whole range of `x` rounds to it.
pub(super) fn to_half(math: Math, x: Scalar) -> Scalar {
    let half = Math { float: Float::HALF, rules: Rules::EXACT };
    let real = math.real(x);
    let is_certain = |sign: f64| Float::HALF.encode(real.value + sign * real.slack) == Float::HALF.encode(real.value);
    if x.slack > 0.0 && is_certain(1.0) && is_certain(-1.0) {
        half.constant(real.value)
    } else {
        let result = half.exactly([x], |[x]| x);
        if x.doubt != 0 && result.slack == 0.0 {
            result.with_doubt(result.doubt | Float::HALF.sign_bit())
        } else {
            result
        }
    }
}

fn to_integer(operation: &Operation, x: Scalar, is_signed: bool) -> Scalar {
    let round = match operation.math.rules.rounding {
        _ if !operation.has_rounding_mode => libm::trunc,
        FPRoundingMode::RTE => libm::rint,
        FPRoundingMode::RTP => libm::ceil,
        FPRoundingMode::RTN => libm::floor,
        _ => libm::trunc,
    };
    let (least, greatest) = range(operation.format, is_signed);
    operation.math.quantize(x, operation.format, |x| match round(x) as i128 {
        integer if operation.saturates => Some(saturate(integer, operation.format, is_signed)),
        integer => Some(integer).filter(|integer| !x.is_nan() && (least..=greatest).contains(integer)),
    })
}
