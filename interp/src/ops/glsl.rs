//! `GLSL.std.450`.

use std::f64::consts::PI;

use spv_opt_ir::grammar::Glsl;

use super::composite::bitcast;
use super::integer::{clamp, extreme};
use super::real::to_half;
use super::{Lane, Operation, geometry};
use crate::float::Float;
use crate::math::Math;
use crate::value::{Format, Scalar, Value};

/// `Modf` and `Frexp` give both of their results, like their `Struct` forms.
pub(super) fn evaluate(operation: &Operation, function: Glsl) -> Option<Value> {
    let math = operation.math;
    let first = operation.values.first()?;
    match function {
        Glsl::Modf | Glsl::ModfStruct => operation.map_pair(|[x, ..]| Some(modf(math, x))),
        Glsl::Frexp | Glsl::FrexpStruct => operation.map_pair(|[x, ..]| Some(frexp(math, x))),
        Glsl::PackSnorm4x8 => pack(math, first, 8, true),
        Glsl::PackUnorm4x8 => pack(math, first, 8, false),
        Glsl::PackSnorm2x16 => pack(math, first, 16, true),
        Glsl::PackUnorm2x16 => pack(math, first, 16, false),
        Glsl::UnpackSnorm4x8 => unpack(math, first, 8, true),
        Glsl::UnpackUnorm4x8 => unpack(math, first, 8, false),
        Glsl::UnpackSnorm2x16 => unpack(math, first, 16, true),
        Glsl::UnpackUnorm2x16 => unpack(math, first, 16, false),
        Glsl::PackHalf2x16 => bitcast(&first.map(&mut |x| to_half(math, x)), Format::WORD),
        Glsl::UnpackHalf2x16 => {
            Some(bitcast(first, Format::Float(Float::HALF))?.map(&mut |x| math.exactly([x], |[x]| x)))
        }
        Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => bitcast(first, operation.format),
        _ => operation.map(|each| lane(operation, function, each)).or_else(|| geometry::function(operation, function)),
    }
}

pub(super) fn lane(operation: &Operation, function: Glsl, lane @ [x, y, z, _]: Lane) -> Option<Scalar> {
    let math = operation.math;
    let exactly = |function: fn(f64) -> f64| math.exactly([x], |[x]| function(x));
    let roughly = |function: fn(f64) -> f64| math.roughly([x], |[x]| function(x));
    // Outside of its domain a function is undefined, not NaN.
    let partial = |result: Scalar| result.doubted_if(!result.number().is_finite());
    let without_nan = |result: Scalar| result.doubted_if(lane.iter().any(|each| each.number().is_nan()));
    let integer = |value: i64| Scalar::new(operation.format, value as u64).derived_from(&[x]);
    let highest_bit = |bits: u64| integer(63 - i64::from(bits.leading_zeros()));
    Some(match function {
        // A half may go either way.
        Glsl::Round => exactly(libm::round).doubted_if((x.number() - libm::trunc(x.number())).abs() == 0.5),
        Glsl::RoundEven => exactly(libm::rint),
        Glsl::Trunc => exactly(libm::trunc),
        Glsl::Floor => exactly(libm::floor),
        Glsl::Ceil => exactly(libm::ceil),
        Glsl::Fract => math.sub(x, exactly(libm::floor)),
        Glsl::FAbs => exactly(f64::abs),
        Glsl::FSign => without_nan(exactly(|x| if x == 0.0 { 0.0 } else { x.signum() })),
        Glsl::Radians => roughly(|x| x * (PI / 180.0)),
        Glsl::Degrees => roughly(|x| x * (180.0 / PI)),
        Glsl::Sin => math.periodic(x, PI, roughly(libm::sin)),
        Glsl::Cos => math.periodic(x, PI, roughly(libm::cos)),
        Glsl::Tan => math.periodic(x, libm::cos(x.number()), roughly(libm::tan)),
        Glsl::Asin => partial(roughly(libm::asin)),
        Glsl::Acos => partial(roughly(libm::acos)),
        Glsl::Atan => roughly(libm::atan),
        Glsl::Sinh => roughly(libm::sinh),
        Glsl::Cosh => roughly(libm::cosh),
        Glsl::Tanh => roughly(libm::tanh),
        Glsl::Asinh => roughly(libm::asinh),
        Glsl::Acosh => partial(roughly(libm::acosh)),
        Glsl::Atanh => partial(roughly(libm::atanh)),
        Glsl::Atan2 => {
            math.roughly([x, y], |[y, x]| libm::atan2(y, x)).doubted_if(x.number() == 0.0 && y.number() == 0.0)
        }
        Glsl::Pow => {
            let in_domain = |x: f64, y: f64| x > 0.0 || x == 0.0 && y > 0.0;
            partial(math.roughly([x, y], |[x, y]| if in_domain(x, y) { libm::pow(x, y) } else { f64::NAN }))
        }
        Glsl::Exp => roughly(libm::exp),
        Glsl::Exp2 => roughly(libm::exp2),
        Glsl::Log => partial(roughly(libm::log)),
        Glsl::Log2 => partial(roughly(libm::log2)),
        Glsl::Sqrt => partial(roughly(libm::sqrt)),
        Glsl::InverseSqrt => partial(roughly(|x| 1.0 / libm::sqrt(x))),
        Glsl::Ldexp => partial(ldexp(math, x, y)),
        Glsl::Fma => math.fma(x, y, z),
        Glsl::FMix => math.add(math.mul(x, math.sub(math.constant(1.0), z)), math.mul(y, z)),
        Glsl::Step => math.exactly([x, y], |[edge, x]| if x < edge { 0.0 } else { 1.0 }),
        Glsl::SmoothStep => {
            let t = math.exactly([math.div(math.sub(z, x), math.sub(y, x))], |[t]| t.clamp(0.0, 1.0));
            let result = math.mul(math.mul(t, t), math.sub(math.constant(3.0), math.mul(math.constant(2.0), t)));
            without_nan(result).doubted_if(x.number() >= y.number())
        }
        Glsl::NMin => choose(math, x, y, libm::fmin),
        Glsl::NMax => choose(math, x, y, libm::fmax),
        Glsl::NClamp => choose(math, choose(math, x, y, libm::fmax), z, libm::fmin).doubted_if(y.number() > z.number()),
        Glsl::FMin => without_nan(self::lane(operation, Glsl::NMin, lane)?),
        Glsl::FMax => without_nan(self::lane(operation, Glsl::NMax, lane)?),
        Glsl::FClamp => without_nan(self::lane(operation, Glsl::NClamp, lane)?),

        Glsl::SAbs => integer(x.signed().wrapping_abs()),
        Glsl::SSign => integer(x.signed().signum()),
        Glsl::UMin | Glsl::SMin => extreme(x, y, function == Glsl::SMin, false),
        Glsl::UMax | Glsl::SMax => extreme(x, y, function == Glsl::SMax, true),
        Glsl::UClamp | Glsl::SClamp => clamp(lane, function == Glsl::SClamp),
        Glsl::FindILsb => highest_bit(x.bits & x.bits.wrapping_neg()),
        Glsl::FindUMsb => highest_bit(x.bits),
        Glsl::FindSMsb => highest_bit((x.signed() ^ x.signed() >> 63) as u64),
        _ => return None,
    })
}

/// The minimum or maximum. Of two zeros it may be either.
fn choose(math: Math, x: Scalar, y: Scalar, function: fn(f64, f64) -> f64) -> Scalar {
    let result = math.exactly([x, y], |[x, y]| function(x, y));
    let is_zero_in_doubt =
        result.number() == 0.0 && (x.number() == y.number() && x.bits != y.bits || (x.doubt | y.doubt) != 0);
    if is_zero_in_doubt { result.with_doubt(result.doubt | math.float.sign_bit()) } else { result }
}

/// `SPV_AMD_shader_trinary_minmax`, which numbers min, max and mid, each for floats, unsigned and signed integers.
pub(super) fn trinary(operation: &Operation, number: u32, [x, y, z, _]: Lane) -> Option<Scalar> {
    let index = number.checked_sub(1)? as usize;
    let min = |a, b| lane(operation, [Glsl::FMin, Glsl::UMin, Glsl::SMin][index % 3], [a, b, a, a]);
    let max = |a, b| lane(operation, [Glsl::FMax, Glsl::UMax, Glsl::SMax][index % 3], [a, b, a, a]);
    match index / 3 {
        0 => min(min(x, y)?, z),
        1 => max(max(x, y)?, z),
        _ => max(min(x, y)?, min(max(x, y)?, z)?),
    }
}

pub(super) fn ldexp(math: Math, x: Scalar, exponent: Scalar) -> Scalar {
    let power = exponent.signed().clamp(-4096, 4096) as i32;
    math.exactly([x], |[x]| libm::scalbn(x, power)).derived_from(&[exponent])
}

pub(super) fn modf(math: Math, x: Scalar) -> [Scalar; 2] {
    [math.periodic(x, 1.0, math.exactly([x], |[x]| libm::modf(x).0)), math.exactly([x], |[x]| libm::trunc(x))]
}

pub(super) fn frexp(math: Math, x: Scalar) -> [Scalar; 2] {
    let exponent = math.quantize(x, Format::WORD, |x| x.is_finite().then(|| libm::frexp(x).1.into()));
    [math.exactly([x], |[x]| libm::frexp(x).0).derived_from(&[exponent]), exponent]
}

fn pack(math: Math, vector: &Value, width: u8, is_signed: bool) -> Option<Value> {
    let format = Format::Int(width);
    let low = if is_signed { -1.0 } else { 0.0 };
    let one = (format.mask() >> u32::from(is_signed)) as f64;
    let field = |x| {
        let scaled = math.mul(math.exactly([x], |[x]| x.clamp(low, 1.0)), math.constant(one));
        math.quantize(scaled, format, |x| (x - libm::floor(x) != 0.5 && !x.is_nan()).then(|| libm::round(x) as i128))
    };
    bitcast(&vector.map(&mut |x| field(x)), Format::WORD)
}

fn unpack(math: Math, packed: &Value, width: u8, is_signed: bool) -> Option<Value> {
    let one = math.constant((Format::Int(width).mask() >> u32::from(is_signed)) as f64);
    Some(bitcast(packed, Format::Int(width))?.map(&mut |field| {
        let number = math.convert_integer(field.integer(is_signed)).derived_from(&[field]);
        math.exactly([math.div(number, one)], |[x]| x.max(-1.0))
    }))
}
