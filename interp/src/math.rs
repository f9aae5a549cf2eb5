//! Float arithmetic that also bounds what the permitted rewrites could make of each result.
//!
//! The value is always the correctly rounded one. Beside it goes a running error bound, the *slack*: each operation
//! passes on that of its operands, and adds its own rounding if the rules let it be fused, reordered or approximated.

use spv_opt_ir::grammar::{FPFastMathMode, FPRoundingMode};

use crate::float::Float;
use crate::value::{Format, Scalar};

/// The rounding errors that one inexact operation is allowed, in units of the last place.
const ULPS_PER_OPERATION: f64 = 2.0;
/// The same for a function like `sin`.
const ULPS_PER_FUNCTION: f64 = 8.0;

/// What a module says of one float instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub fast_math_flags: FPFastMathMode,
    pub rounding: FPRoundingMode,
    pub flushes_denormals: bool,
}

impl Rules {
    pub(crate) const EXACT: Rules =
        Rules { fast_math_flags: FPFastMathMode::None, rounding: FPRoundingMode::RTE, flushes_denormals: false };
    pub(crate) const SHADER: Rules = Rules { fast_math_flags: FPFastMathMode::Fast, ..Rules::EXACT };

    fn permits(self, liberty: FPFastMathMode) -> bool {
        self.fast_math_flags.intersects(liberty | FPFastMathMode::Fast)
    }

    fn may_round_otherwise(self) -> bool {
        self.permits(FPFastMathMode::AllowRecip | FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc)
    }
}

/// A float operand, decoded.
#[derive(Clone, Copy)]
pub(crate) struct Real {
    pub value: f64,
    /// Infinite if nothing is known.
    pub slack: f64,
    scale: f64,
    /// Whether it may have either sign.
    has_free_sign: bool,
}

/// A result before rounding.
#[derive(Default)]
struct Exact {
    value: f64,
    residual: f64,
    /// How far the slack of the operands can move it.
    spread: f64,
    /// The magnitude at which another way to compute it would round.
    scale: f64,
    /// By how many units of the last place another way may be off.
    ulps: f64,
}

/// Arithmetic with results in one format, under one set of rules.
#[derive(Clone, Copy)]
pub(crate) struct Math {
    pub float: Float,
    pub rules: Rules,
}

impl Math {
    pub(crate) fn constant(self, value: f64) -> Scalar {
        Scalar::float(self.float, value)
    }

    pub(crate) fn undefined(self) -> Scalar {
        Scalar::undefined(Format::Float(self.float))
    }

    pub(crate) fn real(self, scalar: Scalar) -> Real {
        let float = scalar.format.float().unwrap_or(self.float);
        let value = self.flush(float, scalar.number());
        let harmless = match value {
            _ if value.is_nan() => !float.infinity(),
            0.0 => float.sign_bit(),
            _ => 0,
        };
        let slack = if scalar.doubt & !harmless == 0 { scalar.slack } else { f64::INFINITY };
        let has_free_sign = value == 0.0 && scalar.is_doubtful() || slack > 0.0 && slack >= value.abs();
        Real { value, slack, scale: value.abs().max(scalar.scale.into()), has_free_sign }
    }

    fn flush(self, float: Float, value: f64) -> f64 {
        if self.rules.flushes_denormals && value.abs() < float.least_normal() { 0f64.copysign(value) } else { value }
    }

    /// Whether a value may be assumed not to occur.
    fn excludes(self, value: f64) -> bool {
        value.is_nan() && self.rules.permits(FPFastMathMode::NotNaN)
            || value.is_infinite() && self.rules.permits(FPFastMathMode::NotInf)
    }

    fn finish(self, exact: Exact) -> Scalar {
        let float = self.float;
        let mut result =
            Scalar::new(Format::Float(float), float.round(exact.value, exact.residual, self.rules.rounding));
        if self.rules.flushes_denormals {
            result = self.constant(self.flush(float, result.number()));
        }
        let value = result.number();
        let own_ulps = if self.rules.may_round_otherwise() { exact.ulps } else { 0.0 };
        let ulps = if exact.spread > 0.0 { own_ulps.max(1.0) } else { own_ulps };
        let scale = exact.scale.max(value.abs());
        if !exact.spread.is_finite() || value.is_nan() && self.excludes(value) {
            result.doubted_if(true)
        } else if value.is_nan() {
            result.with_doubt(!float.infinity())
        } else if value.is_infinite() {
            result.doubted_if(ulps > 0.0)
        } else if ulps > 0.0 && (scale > 0.0 || exact.spread > 0.0 || exact.value != 0.0) {
            let slack = exact.spread + ulps * float.epsilon() * scale.max(float.least_normal());
            Scalar { slack, ..result }.doubted_if(value.abs() + slack > float.largest())
        } else {
            let sign_is_free = value == 0.0 && self.rules.permits(FPFastMathMode::NSZ);
            Scalar { scale: scale as f32, ..result }.with_doubt(if sign_is_free { float.sign_bit() } else { 0 })
        }
    }

    fn arithmetic(self, operands: &[Real], exact: Exact) -> Scalar {
        let mut result = self.finish(exact);
        if result.number() == 0.0 && operands.iter().any(|operand| operand.has_free_sign) {
            result.doubt |= self.float.sign_bit();
        }
        let is_unknown = |operand: &Real| operand.slack.is_infinite() || self.excludes(operand.value);
        result.doubted_if(self.excludes(result.number()) || operands.iter().any(is_unknown))
    }

    /// No error if the operands have so few digits that every way to compute the result is exact.
    fn ulps_unless(self, is_exact: bool) -> f64 {
        if is_exact { 0.0 } else { ULPS_PER_OPERATION }
    }

    fn is_short(self, x: Real) -> bool {
        fits(x.value, x.scale, self.float.fraction / 2 - 1) && (x.value == 0.0 || is_moderate(x.scale, self.float))
    }

    pub(crate) fn add(self, a: Scalar, b: Scalar) -> Scalar {
        let a = self.real(a);
        let b = self.real(b);
        let value = a.value + b.value;
        let scale = a.scale.max(b.scale);
        let digits = self.float.fraction - 2;
        let ulps = self.ulps_unless(fits(a.value, scale, digits) && fits(b.value, scale, digits));
        let exact = Exact { value, residual: sum_residual(a.value, b.value), spread: a.slack + b.slack, scale, ulps };
        self.arithmetic(&[a, b], exact)
    }

    pub(crate) fn sub(self, a: Scalar, b: Scalar) -> Scalar {
        self.add(a, Scalar { bits: b.bits ^ self.float.sign_bit(), ..b })
    }

    pub(crate) fn mul(self, a: Scalar, b: Scalar) -> Scalar {
        let a = self.real(a);
        let b = self.real(b);
        let value = a.value * b.value;
        let residual = if self.float == Float::DOUBLE { libm::fma(a.value, b.value, -value) } else { 0.0 };
        let ulps = self.ulps_unless(self.is_short(a) && self.is_short(b));
        self.arithmetic(
            &[a, b],
            Exact { value, residual, spread: product_spread(a, b), scale: a.scale * b.scale, ulps },
        )
    }

    pub(crate) fn div(self, a: Scalar, divisor: Scalar) -> Scalar {
        let a = self.real(a);
        let b = self.real(divisor);
        let value = a.value / b.value;
        let residual = libm::fma(-value, b.value, a.value) * b.value.signum();
        let spread = match a.slack + b.slack {
            0.0 => 0.0,
            _ => (a.slack + value.abs() * b.slack) / (b.value.abs() - b.slack).max(0.0),
        };
        let ulps = 2.0 * self.ulps_unless(self.is_short(a) && self.is_short(b) && fits(b.value, b.scale, 0));
        // The reciprocal of a huge divisor is denormal, and that of a tiny one infinite.
        let is_extreme = self.rules.may_round_otherwise() && !is_normal(1.0 / b.value, self.float);
        let exact = Exact { value, residual, spread, scale: a.scale / b.value.abs(), ulps };
        self.arithmetic(&[a, b], exact).doubted_if(is_extreme || b.value == 0.0 && divisor.is_doubtful())
    }

    pub(crate) fn fma(self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        let unfused = self.add(self.mul(a, b), c);
        let a = self.real(a);
        let b = self.real(b);
        let c = self.real(c);
        let residual = if self.float == Float::DOUBLE { 0.0 } else { sum_residual(a.value * b.value, c.value) };
        let spread = product_spread(a, b) + c.slack;
        let scale = (a.scale * b.scale).max(c.scale);
        let ulps = 2.0 * self.ulps_unless(unfused.slack == 0.0);
        let exact = Exact { value: libm::fma(a.value, b.value, c.value), residual, spread, scale, ulps };
        self.arithmetic(&[a, b, c], exact).doubted_if(self.rules.may_round_otherwise() && unfused.is_undefined())
    }

    pub(crate) fn sum(self, terms: impl Iterator<Item = Scalar>) -> Scalar {
        terms.reduce(|sum, term| self.add(sum, term)).unwrap_or(self.constant(0.0))
    }

    pub(crate) fn dot(self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        self.sum(a.iter().zip(b).map(|(&a, &b)| self.mul(a, b)))
    }

    pub(crate) fn convert_integer(self, integer: i128) -> Scalar {
        let value = integer as f64;
        let result = self.finish(Exact { value, residual: (integer - value as i128) as f64, ..Exact::default() });
        result.with_doubt(0)
    }

    /// A function with one right answer, like `floor`.
    pub(crate) fn exactly<const N: usize>(self, arguments: [Scalar; N], function: impl Fn([f64; N]) -> f64) -> Scalar {
        self.apply(arguments, 0.0, function)
    }

    /// A function that implementations approximate, like `exp`.
    pub(crate) fn roughly<const N: usize>(self, arguments: [Scalar; N], function: impl Fn([f64; N]) -> f64) -> Scalar {
        self.apply(arguments, ULPS_PER_FUNCTION, function)
    }

    /// Finds the spread by trying each corner of the box in which the arguments lie.
    fn apply<const N: usize>(self, arguments: [Scalar; N], ulps: f64, function: impl Fn([f64; N]) -> f64) -> Scalar {
        let reals = arguments.map(|argument| self.real(argument));
        let value = function(reals.map(|real| real.value));
        let mut spread = 0f64;
        if reals.iter().any(|real| real.slack.is_infinite() || real.value.is_nan() && self.excludes(real.value)) {
            spread = f64::INFINITY;
        } else if arguments.iter().any(|argument| argument.is_doubtful()) {
            for corner in 0..1 << N {
                let moved = function(std::array::from_fn(|index| {
                    let Real { value, slack, .. } = reals[index];
                    let sign = if corner >> index & 1 == 0 { 1.0 } else { -1.0 };
                    match (value, slack) {
                        (0.0, 0.0) if arguments[index].is_doubtful() => 0.0 * sign,
                        (_, 0.0) => value,
                        _ => value + slack * sign,
                    }
                }));
                if moved != value && !(moved.is_nan() && value.is_nan()) {
                    spread = if (moved - value).is_nan() { f64::INFINITY } else { spread.max((moved - value).abs()) };
                }
            }
        }
        self.finish(Exact { value, spread, ulps, ..Exact::default() })
    }

    /// A function that repeats, so that the corners say nothing once the argument has moved by a good part of `period`.
    pub(crate) fn periodic(self, x: Scalar, period: f64, result: Scalar) -> Scalar {
        result.doubted_if(self.real(x).slack > period.abs() / 16.0)
    }

    /// A comparison, given what it says of less, equal, greater and unordered operands.
    pub(crate) fn compare(self, a: Scalar, b: Scalar, [less, equal, greater, unordered]: [bool; 4]) -> Scalar {
        let a = self.real(a);
        let b = self.real(b);
        let slack = a.slack + b.slack;
        let (outcome, is_close) = match a.value.partial_cmp(&b.value) {
            None => (unordered, self.rules.permits(FPFastMathMode::NotNaN)),
            Some(order) if order.is_eq() => (equal, slack > 0.0),
            Some(order) => (if order.is_lt() { less } else { greater }, (a.value - b.value).abs() <= slack),
        };
        Scalar::bool(outcome).doubted_if(is_close || slack.is_infinite())
    }

    /// An integer or boolean that depends on a float by steps; `None` where it is undefined.
    pub(crate) fn quantize(self, x: Scalar, format: Format, function: impl Fn(f64) -> Option<i128>) -> Scalar {
        let Real { value, slack, .. } = self.real(x);
        let Some(result) = function(value) else { return Scalar::undefined(format) };
        let moves = |sign: f64| function(value + slack * sign) != Some(result);
        Scalar::new(format, result as u64).doubted_if(slack.is_infinite() || slack > 0.0 && (moves(1.0) || moves(-1.0)))
    }
}

/// What rounding `a + b` to an `f64` loses (Knuth's two-sum).
fn sum_residual(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let constituent = sum - a;
    (a - (sum - constituent)) + (b - constituent)
}

fn product_spread(a: Real, b: Real) -> f64 {
    if a.slack + b.slack == 0.0 { 0.0 } else { a.slack * b.value.abs() + b.slack * a.value.abs() + a.slack * b.slack }
}

/// Whether `value` has no digit further than `digits` below the leading one of `scale`.
fn fits(value: f64, scale: f64, digits: u8) -> bool {
    let leading_digit = f64::from_bits(scale.to_bits() & Float::DOUBLE.infinity());
    let units = value / leading_digit * (1u64 << digits) as f64;
    value == 0.0 || units != 0.0 && units == units as i64 as f64
}

fn is_normal(value: f64, float: Float) -> bool {
    (float.least_normal()..=float.largest()).contains(&value.abs())
}

/// Whether the product of two such numbers is still normal.
fn is_moderate(value: f64, float: Float) -> bool {
    is_normal(value * value, float)
}
