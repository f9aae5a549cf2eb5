//! `OpenCL.std`, without the instructions that access memory.

use std::f64::consts::PI;

use spv_opt_ir::grammar::{Glsl, OpenCl};

use super::integer::{clamp, extreme, high_product, saturate};
use super::{Lane, Operation, geometry, glsl, real};
use crate::value::{Format, Scalar, Value};

/// A function that stores a second result through a pointer gives both.
pub(super) fn evaluate(operation: &Operation, function: OpenCl) -> Option<Value> {
    let math = operation.math;
    match function {
        OpenCl::Modf => operation.map_pair(|[x, ..]| Some(glsl::modf(math, x))),
        OpenCl::Frexp => operation.map_pair(|[x, ..]| Some(glsl::frexp(math, x))),
        OpenCl::Sincos => operation
            .map_pair(|lane| Some([glsl::lane(operation, Glsl::Sin, lane)?, glsl::lane(operation, Glsl::Cos, lane)?])),
        OpenCl::Fract => operation.map_pair(|[x, ..]| {
            let below_one = math.float.decode(math.float.encode(1.0) - 1);
            let floor = math.exactly([x], |[x]| libm::floor(x));
            let fraction = math.exactly([math.sub(x, floor)], |[x]| x.min(below_one));
            Some([fraction.doubted_if(!x.number().is_finite()), floor])
        }),
        OpenCl::LgammaR => operation.map_pair(|[x, ..]| {
            let sign = math.quantize(x, Format::WORD, |x| Some(libm::lgamma_r(x).1.into()));
            Some([math.roughly([x], |[x]| libm::lgamma(x)), sign])
        }),
        OpenCl::Remquo => operation.map_pair(|[x, y, ..]| {
            let quotient = Scalar::word((libm::remquo(x.number(), y.number()).1 % 128) as u64).derived_from(&[x, y]);
            Some([real::remainder(math, x, y, libm::remainder), quotient])
        }),
        OpenCl::Cross => geometry::function(operation, Glsl::Cross),
        OpenCl::Length | OpenCl::FastLength => geometry::function(operation, Glsl::Length),
        OpenCl::Distance | OpenCl::FastDistance => geometry::function(operation, Glsl::Distance),
        OpenCl::Normalize | OpenCl::FastNormalize => geometry::function(operation, Glsl::Normalize),
        OpenCl::Shuffle | OpenCl::Shuffle2 => {
            let (mask, sources) = operation.values.split_last()?;
            let lanes: Vec<_> = sources.iter().flat_map(Value::leaves).collect();
            let lane = |index: Scalar| {
                Some(lanes[index.bits.checked_rem(lanes.len() as u64)? as usize].derived_from(&[index]))
            };
            super::zip(std::slice::from_ref(mask), &|[index, ..]| lane(index))
        }
        _ => operation.map(|lane| float(operation, function, lane).or_else(|| integer(operation, function, lane))),
    }
}

fn float(operation: &Operation, function: OpenCl, lane @ [x, y, z, _]: Lane) -> Option<Scalar> {
    let math = operation.math;
    let exactly = |function: fn(f64) -> f64| math.exactly([x], |[x]| function(x));
    let roughly = |function: fn(f64) -> f64| math.roughly([x], |[x]| function(x));
    let binary = |function: fn(f64, f64) -> f64| math.roughly([x, y], |[x, y]| function(x, y));
    let as_in_glsl = |function| glsl::lane(operation, function, lane);
    let power = |exponent: f64| math.roughly([x], |[x]| libm::pow(x, exponent)).derived_from(&[y]);
    Some(match function {
        OpenCl::Acos => roughly(libm::acos),
        OpenCl::Acosh => roughly(libm::acosh),
        OpenCl::Acospi => roughly(|x| libm::acos(x) / PI),
        OpenCl::Asin => roughly(libm::asin),
        OpenCl::Asinh => roughly(libm::asinh),
        OpenCl::Asinpi => roughly(|x| libm::asin(x) / PI),
        OpenCl::Atan => roughly(libm::atan),
        OpenCl::Atanh => roughly(libm::atanh),
        OpenCl::Atanpi => roughly(|x| libm::atan(x) / PI),
        OpenCl::Atan2 => binary(libm::atan2),
        OpenCl::Atan2pi => binary(|y, x| libm::atan2(y, x) / PI),
        OpenCl::Cbrt => roughly(libm::cbrt),
        OpenCl::Ceil => exactly(libm::ceil),
        OpenCl::Copysign => math.exactly([x, y], |[x, y]| x.copysign(y)).doubted_if(y.number().is_nan()),
        OpenCl::Cos | OpenCl::HalfCos | OpenCl::NativeCos => as_in_glsl(Glsl::Cos)?,
        OpenCl::Sin | OpenCl::HalfSin | OpenCl::NativeSin => as_in_glsl(Glsl::Sin)?,
        OpenCl::Tan | OpenCl::HalfTan | OpenCl::NativeTan => as_in_glsl(Glsl::Tan)?,
        OpenCl::Cospi => math.periodic(x, 1.0, roughly(|x| libm::cos(PI * x))),
        OpenCl::Sinpi => math.periodic(x, 1.0, roughly(|x| libm::sin(PI * x))),
        OpenCl::Tanpi => math.periodic(x, 0.0, roughly(|x| libm::tan(PI * x))),
        OpenCl::Cosh => roughly(libm::cosh),
        OpenCl::Sinh => roughly(libm::sinh),
        OpenCl::Tanh => roughly(libm::tanh),
        OpenCl::Erf => roughly(libm::erf),
        OpenCl::Erfc => roughly(libm::erfc),
        OpenCl::Exp | OpenCl::HalfExp | OpenCl::NativeExp => roughly(libm::exp),
        OpenCl::Exp2 | OpenCl::HalfExp2 | OpenCl::NativeExp2 => roughly(libm::exp2),
        OpenCl::Exp10 | OpenCl::HalfExp10 | OpenCl::NativeExp10 => roughly(libm::exp10),
        OpenCl::Expm1 => roughly(libm::expm1),
        OpenCl::Log | OpenCl::HalfLog | OpenCl::NativeLog => roughly(libm::log),
        OpenCl::Log2 | OpenCl::HalfLog2 | OpenCl::NativeLog2 => roughly(libm::log2),
        OpenCl::Log10 | OpenCl::HalfLog10 | OpenCl::NativeLog10 => roughly(libm::log10),
        OpenCl::Log1p => roughly(libm::log1p),
        OpenCl::Logb => {
            exactly(|x| if x.is_finite() && x != 0.0 { libm::ilogb(x).into() } else { libm::log2(x.abs()) })
        }
        OpenCl::Ilogb => {
            math.quantize(x, operation.format, |x| (x.is_finite() && x != 0.0).then(|| libm::ilogb(x).into()))
        }
        OpenCl::Fabs => exactly(f64::abs),
        OpenCl::Fdim => binary(libm::fdim),
        OpenCl::Floor => exactly(libm::floor),
        OpenCl::Rint => exactly(libm::rint),
        OpenCl::Round => exactly(libm::round),
        OpenCl::Trunc => exactly(libm::trunc),
        OpenCl::Fma | OpenCl::Mad => math.fma(x, y, z),
        OpenCl::Fmax => as_in_glsl(Glsl::NMax)?,
        OpenCl::Fmin => as_in_glsl(Glsl::NMin)?,
        OpenCl::FmaxCommon => as_in_glsl(Glsl::FMax)?,
        OpenCl::FminCommon => as_in_glsl(Glsl::FMin)?,
        OpenCl::Fclamp => as_in_glsl(Glsl::NClamp)?,
        OpenCl::Maxmag => binary(|x, y| {
            if x.abs() > y.abs() {
                x
            } else if y.abs() > x.abs() {
                y
            } else {
                libm::fmax(x, y)
            }
        }),
        OpenCl::Minmag => binary(|x, y| {
            if x.abs() < y.abs() {
                x
            } else if y.abs() < x.abs() {
                y
            } else {
                libm::fmin(x, y)
            }
        }),
        OpenCl::Fmod => real::remainder(math, x, y, libm::fmod),
        OpenCl::Remainder => real::remainder(math, x, y, libm::remainder),
        OpenCl::Hypot => binary(libm::hypot),
        OpenCl::Ldexp => glsl::ldexp(math, x, y),
        OpenCl::Lgamma => roughly(libm::lgamma),
        OpenCl::Tgamma => roughly(libm::tgamma),
        OpenCl::Nan => math.exactly([], |[]| f64::NAN),
        OpenCl::Nextafter => match (x.number(), y.number()) {
            (from, to) if from.is_nan() || to.is_nan() => math.exactly([], |[]| f64::NAN),
            (from, to) if from == to => y,
            (0.0, _) => Scalar::new(x.format, y.bits & math.float.sign_bit() | 1),
            (from, to) => {
                Scalar::new(x.format, x.bits.wrapping_add_signed(if (to > from) == (from > 0.0) { 1 } else { -1 }))
            }
        }
        .derived_from(&[x, y]),
        OpenCl::Pow => binary(libm::pow),
        OpenCl::Powr | OpenCl::HalfPowr | OpenCl::NativePowr => as_in_glsl(Glsl::Pow)?,
        OpenCl::Pown => power(y.signed() as f64),
        OpenCl::Rootn => power(1.0 / y.signed() as f64).doubted_if(x.number() <= 0.0 || y.bits == 0),
        OpenCl::Sqrt | OpenCl::HalfSqrt | OpenCl::NativeSqrt => roughly(libm::sqrt),
        OpenCl::Rsqrt | OpenCl::HalfRsqrt | OpenCl::NativeRsqrt => roughly(|x| 1.0 / libm::sqrt(x)),
        OpenCl::HalfDivide | OpenCl::NativeDivide => math.div(x, y),
        OpenCl::HalfRecip | OpenCl::NativeRecip => math.div(math.constant(1.0), x),
        OpenCl::Degrees => as_in_glsl(Glsl::Degrees)?,
        OpenCl::Radians => as_in_glsl(Glsl::Radians)?,
        OpenCl::Mix => math.add(x, math.mul(math.sub(y, x), z)),
        OpenCl::Step => as_in_glsl(Glsl::Step)?,
        OpenCl::Smoothstep => as_in_glsl(Glsl::SmoothStep)?,
        OpenCl::Sign => exactly(|x| {
            if x.is_nan() {
                0.0
            } else if x == 0.0 {
                x
            } else {
                x.signum()
            }
        }),
        _ => return None,
    })
}

fn integer(operation: &Operation, function: OpenCl, lane @ [x, y, z, _]: Lane) -> Option<Scalar> {
    use OpenCl as Cl;
    const SIGNED: [OpenCl; 15] = [
        Cl::SAbs,
        Cl::SAbsDiff,
        Cl::SAddSat,
        Cl::SSubSat,
        Cl::SHadd,
        Cl::SRhadd,
        Cl::SClamp,
        Cl::SMadHi,
        Cl::SMadSat,
        Cl::SMax,
        Cl::SMin,
        Cl::SMulHi,
        Cl::SMad24,
        Cl::SMul24,
        Cl::SUpsample,
    ];
    let format = operation.format;
    let is_signed = SIGNED.contains(&function);
    let width = x.format.width();
    let [a, b, c, _] = lane.map(|each| each.integer(is_signed));
    let result = match function {
        Cl::SMax | Cl::UMax => return Some(extreme(x, y, is_signed, true)),
        Cl::SMin | Cl::UMin => return Some(extreme(x, y, is_signed, false)),
        Cl::SClamp | Cl::UClamp => return Some(clamp(lane, is_signed)),
        Cl::Select => {
            let takes_second = if operation.is_vector { z.signed() < 0 } else { z.is_true() };
            return Some(if takes_second { y } else { x }.derived_from(&[z]));
        }
        Cl::SAbs | Cl::UAbs => a.abs(),
        Cl::SAbsDiff | Cl::UAbsDiff => (a - b).abs(),
        Cl::SAddSat | Cl::UAddSat => saturate(a + b, format, is_signed),
        Cl::SSubSat | Cl::USubSat => saturate(a - b, format, is_signed),
        Cl::SHadd | Cl::UHadd => (a + b) >> 1,
        Cl::SRhadd | Cl::URhadd => (a + b + 1) >> 1,
        Cl::SMulHi | Cl::UMulHi => high_product(x, y, is_signed),
        Cl::SMadHi | Cl::UMadHi => high_product(x, y, is_signed) + c,
        Cl::SMadSat | Cl::UMadSat => saturate(a.saturating_mul(b).saturating_add(c), format, is_signed),
        Cl::SMul24 | Cl::UMul24 | Cl::SMad24 | Cl::UMad24
            if [a, b].iter().any(|&n| saturate(n, Format::Int(24), is_signed) != n) =>
        {
            return Some(Scalar::undefined(format));
        }
        Cl::SMul24 | Cl::UMul24 => a * b,
        Cl::SMad24 | Cl::UMad24 => a * b + c,
        Cl::SUpsample | Cl::UUpsample => a << width | i128::from(y.bits),
        Cl::Clz => (x.bits.leading_zeros() - (64 - width)).into(),
        Cl::Ctz => x.bits.trailing_zeros().min(width).into(),
        Cl::Popcount => x.bits.count_ones().into(),
        Cl::Rotate => a << (b % i128::from(width)) | a >> (i128::from(width) - b % i128::from(width)),
        Cl::Bitselect => a & !c | b & c,
        _ => return None,
    };
    Some(Scalar::new(format, result as u64).derived_from(&lane))
}
