//! `GLSL.std.450`.

use super::linear::{Floats, dot, floats, regroup};
use super::{Number, Scalar, Value};
use crate::grammar::Glsl;

pub(super) fn is_lanewise(op: Glsl) -> bool {
    let within = |first: Glsl, last: Glsl| (first.0..=last.0).contains(&op.0);
    within(Glsl::Round, Glsl::InverseSqrt)
        || within(Glsl::FMin, Glsl::Fma)
        || within(Glsl::FindILsb, Glsl::FindUMsb)
        || within(Glsl::NMin, Glsl::NClamp)
        || op == Glsl::Ldexp
}

pub(super) fn fold_lane(op: Glsl, result: Scalar, arguments: &[Number], may_round: bool) -> Option<Number> {
    if !result.is_float() {
        return of_integers(op, arguments).map(|bits| result.with_bits(bits));
    } else if let (Glsl::Ldexp, [x, exponent]) = (op, arguments) {
        return result.rounded(libm::scalbn(x.float()?, i8::try_from(exponent.signed()).ok()?.into()));
    }
    let arguments = floats(arguments)?;
    result.rounded(exact(op, &arguments).or_else(|| inexact(op, &arguments).filter(|_| may_round))?)
}

fn of_integers(op: Glsl, arguments: &[Number]) -> Option<u64> {
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match (op, arguments) {
        (Glsl::SAbs, [a]) => a.signed().unsigned_abs(),
        (Glsl::SSign, [a]) => a.signed().signum() as u64,
        (Glsl::FindILsb, [a]) => highest(a.bits() & a.bits().wrapping_neg()),
        (Glsl::FindUMsb, [a]) => highest(a.bits()),
        (Glsl::FindSMsb, [a]) => highest(a.signed().max(!a.signed()) as u64),
        (Glsl::UMin, [a, b]) => a.bits().min(b.bits()),
        (Glsl::UMax, [a, b]) => a.bits().max(b.bits()),
        (Glsl::SMin, [a, b]) => a.signed().min(b.signed()) as u64,
        (Glsl::SMax, [a, b]) => a.signed().max(b.signed()) as u64,
        (Glsl::UClamp, [x, low, high]) if low.bits() <= high.bits() => x.bits().clamp(low.bits(), high.bits()),
        (Glsl::SClamp, [x, low, high]) if low.signed() <= high.signed() => {
            x.signed().clamp(low.signed(), high.signed()) as u64
        }
        _ => return None,
    })
}

/// The functions with one right answer.
fn exact(op: Glsl, arguments: &[f64]) -> Option<f64> {
    let min = |a: f64, b: f64| if b < a { b } else { a };
    let max = |a: f64, b: f64| if a < b { b } else { a };
    Some(match (op, arguments) {
        // A half may go either way.
        (Glsl::Round, &[x]) if (x - libm::trunc(x)).abs() != 0.5 => libm::round(x),
        (Glsl::RoundEven, &[x]) => libm::rint(x),
        (Glsl::Trunc, &[x]) => libm::trunc(x),
        (Glsl::Floor, &[x]) => libm::floor(x),
        (Glsl::Ceil, &[x]) => libm::ceil(x),
        (Glsl::Fract, &[x]) => x - libm::floor(x),
        (Glsl::FAbs, &[x]) => x.abs(),
        (Glsl::FSign, &[x]) => {
            if x == 0.0 {
                x
            } else {
                x.signum()
            }
        }
        (Glsl::FMin | Glsl::NMin, &[a, b]) => min(a, b),
        (Glsl::FMax | Glsl::NMax, &[a, b]) => max(a, b),
        (Glsl::FClamp | Glsl::NClamp, &[x, low, high]) if low <= high => min(max(x, low), high),
        (Glsl::Step, &[edge, x]) => f64::from(u8::from(x >= edge)),
        _ => return None,
    })
}

fn inexact(op: Glsl, arguments: &[f64]) -> Option<f64> {
    Some(match (op, arguments) {
        (Glsl::Radians, &[x]) => x.to_radians(),
        (Glsl::Degrees, &[x]) => x.to_degrees(),
        (Glsl::Sin, &[x]) => libm::sin(x),
        (Glsl::Cos, &[x]) => libm::cos(x),
        (Glsl::Tan, &[x]) => libm::tan(x),
        (Glsl::Asin, &[x]) => libm::asin(x),
        (Glsl::Acos, &[x]) => libm::acos(x),
        (Glsl::Atan, &[x]) => libm::atan(x),
        (Glsl::Sinh, &[x]) => libm::sinh(x),
        (Glsl::Cosh, &[x]) => libm::cosh(x),
        (Glsl::Tanh, &[x]) => libm::tanh(x),
        (Glsl::Asinh, &[x]) => libm::asinh(x),
        (Glsl::Acosh, &[x]) => libm::acosh(x),
        (Glsl::Atanh, &[x]) => libm::atanh(x),
        (Glsl::Exp, &[x]) => libm::exp(x),
        (Glsl::Log, &[x]) => libm::log(x),
        (Glsl::Exp2, &[x]) => libm::exp2(x),
        (Glsl::Log2, &[x]) => libm::log2(x),
        (Glsl::Sqrt, &[x]) => libm::sqrt(x),
        (Glsl::InverseSqrt, &[x]) => 1.0 / libm::sqrt(x),
        (Glsl::Atan2, &[y, x]) if y != 0.0 || x > 0.0 => libm::atan2(y, x),
        (Glsl::Pow, &[x, y]) if x > 0.0 || x == 0.0 && y > 0.0 => libm::pow(x, y),
        (Glsl::Fma, &[a, b, c]) => libm::fma(a, b, c),
        (Glsl::FMix, &[x, y, a]) => x * (1.0 - a) + y * a,
        (Glsl::SmoothStep, &[low, high, x]) if low < high => {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        _ => return None,
    })
}

pub(super) fn fold_whole(op: Glsl, result: Scalar, arguments: &[Value]) -> Option<Value> {
    let first = arguments.first()?;
    // The width of a packed lane, and whether it is signed.
    let (width, is_signed) = match op {
        Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => return Some(regroup(first, result)),
        Glsl::PackHalf2x16 => {
            let exactly =
                |lane: &Number| Scalar::Float(16).rounded(lane.float()?).filter(|half| half.float() == lane.float());
            return Some(regroup(&first.iter().map(exactly).collect::<Option<Value>>()?, result));
        }
        Glsl::UnpackHalf2x16 => {
            return regroup(first, Scalar::Float(16)).iter().map(|it| result.rounded(it.float()?)).collect();
        }
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (8, true),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (8, false),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (16, true),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (16, false),
        _ => {
            let arguments: Vec<Floats> = arguments.iter().map(|it| floats(it)).collect::<Option<_>>()?;
            return geometric(op, &arguments)?.into_iter().map(|lane| result.rounded(lane)).collect();
        }
    };
    let packed = Scalar::Int(width);
    let scale = f64::from((1u32 << (width - u32::from(is_signed))) - 1);
    if result.is_float() {
        let unpack = |it: &Number| {
            result.rounded(if is_signed { (it.signed() as f64 / scale).max(-1.0) } else { it.bits() as f64 / scale })
        };
        return regroup(first, packed).iter().map(unpack).collect();
    }
    let pack = |lane: &Number| {
        let scaled = lane.float()?.clamp(if is_signed { -1.0 } else { 0.0 }, 1.0) * scale;
        (((scaled - libm::trunc(scaled)).abs() - 0.5).abs() > 0.01)
            .then(|| packed.with_bits(libm::round(scaled) as i64 as u64))
    };
    Some(regroup(&first.iter().map(pack).collect::<Option<Value>>()?, result))
}

fn geometric(op: Glsl, arguments: &[Floats]) -> Option<Floats> {
    let sum = |a: &[f64], x: f64, b: &[f64], y: f64| a.iter().zip(b).map(|(a, b)| a * x + b * y).collect::<Floats>();
    let scaled = |a: &[f64], by: f64| a.iter().map(|lane| lane * by).collect::<Floats>();
    let length = |a: &[f64]| libm::sqrt(dot(a, a));
    let one = |value| Floats::from_elem(value, 1);
    Some(match (op, arguments) {
        (Glsl::Length, [a]) => one(length(a)),
        (Glsl::Distance, [a, b]) => one(length(&sum(a, 1.0, b, -1.0))),
        (Glsl::Normalize, [a]) => a.iter().map(|lane| lane / length(a)).collect(),
        (Glsl::Cross, [a, b]) if a.len() == 3 => {
            (0..3).map(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - b[(i + 1) % 3] * a[(i + 2) % 3]).collect()
        }
        (Glsl::FaceForward, [n, i, reference]) => scaled(n, if dot(reference, i) < 0.0 { 1.0 } else { -1.0 }),
        (Glsl::Reflect, [i, n]) => sum(i, 1.0, n, -2.0 * dot(n, i)),
        (Glsl::Refract, [i, n, eta]) => {
            let eta = eta[0];
            let cosine = dot(n, i);
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            if k < 0.0 { Floats::from_elem(0.0, i.len()) } else { sum(i, eta, n, -(eta * cosine + libm::sqrt(k))) }
        }
        (Glsl::Determinant, [m]) if m.len() <= 16 => one(determinant(m)),
        (Glsl::MatrixInverse, [m]) if m.len() <= 16 => {
            let size = m.len().isqrt();
            (0..m.len()).map(|at| cofactor(m, at % size, at / size) / determinant(m)).collect()
        }
        _ => return None,
    })
}

fn determinant(matrix: &[f64]) -> f64 {
    match matrix.len().isqrt() {
        0 => 1.0,
        size => (0..size).map(|row| matrix[row] * cofactor(matrix, 0, row)).sum(),
    }
}

fn cofactor(matrix: &[f64], column: usize, row: usize) -> f64 {
    let size = matrix.len().isqrt();
    let minor: Floats =
        (0..matrix.len()).filter(|at| at / size != column && at % size != row).map(|at| matrix[at]).collect();
    determinant(&minor) * if (column + row).is_multiple_of(2) { 1.0 } else { -1.0 }
}
