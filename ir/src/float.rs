//! Binary float formats, and rounding to them. The assembler, the evaluator and specialization share this.

use std::cmp::Ordering;
use std::num::FpCategory;

use crate::grammar::FPEncoding;
use crate::{Module, Type, TypeKind};

/// Which of its two neighbours in a format a value becomes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    /// As `spirv-as` reads a literal.
    TowardZero,
    /// As arithmetic rounds by default: a tie goes to the even one.
    NearestEven,
}

/// A sign, an exponent and a fraction. The highest exponent is treated like any other, since formats differ in whether it
/// stands for infinities and NaNs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl FloatFormat {
    pub(crate) const F16: FloatFormat = FloatFormat { exponent_bits: 5, fraction_bits: 10 };
    pub(crate) const F32: FloatFormat = FloatFormat { exponent_bits: 8, fraction_bits: 23 };
    pub(crate) const F64: FloatFormat = FloatFormat { exponent_bits: 11, fraction_bits: 52 };

    pub(crate) fn of(ty: TypeKind) -> Option<FloatFormat> {
        let TypeKind::Float { width, encoding } = ty else { return None };
        let (exponent_bits, fraction_bits) = match (width, encoding) {
            (16, None) => return Some(FloatFormat::F16),
            (32, None) => return Some(FloatFormat::F32),
            (64, None) => return Some(FloatFormat::F64),
            (_, Some(FPEncoding::BFloat16KHR)) => (8, 7),
            (_, Some(FPEncoding::Float8E4M3EXT)) => (4, 3),
            (_, Some(FPEncoding::Float8E5M2EXT)) => (5, 2),
            (_, Some(FPEncoding::Float8UnsignedE8M0EXT)) => (8, 0),
            (_, Some(FPEncoding::Float6E2M3EXT)) => (2, 3),
            (_, Some(FPEncoding::Float6E3M2EXT)) => (3, 2),
            (_, Some(FPEncoding::Float4E2M1EXT)) => (2, 1),
            _ => return None,
        };
        Some(FloatFormat { exponent_bits, fraction_bits })
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of the lowest magnitude with the highest exponent. In IEEE 754 that is infinity.
    pub(crate) fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    /// Whether bits are zero or normal in IEEE 754.
    pub(crate) fn is_zero_or_normal(self, bits: u64) -> bool {
        let magnitude = bits & (self.sign_bit() - 1);
        magnitude == 0 || (1 << self.fraction_bits..self.infinity()).contains(&magnitude)
    }

    /// The bits for a finite value, unless it is beyond even the highest exponent.
    pub(crate) fn encode(self, value: f64, rounding: Rounding) -> Option<u64> {
        if self == FloatFormat::F64 {
            return Some(value.to_bits());
        }
        let (significand, exponent) = FloatFormat::F64.split(value.to_bits());
        let mut magnitude = self.join(significand, exponent)?;
        if rounding == Rounding::NearestEven {
            // The middle of two values of a narrower format is exact as a double.
            let (significand, exponent) = self.split(magnitude);
            let middle = f64::from_bits(FloatFormat::F64.join(2 * significand + 1, exponent - 1)?);
            magnitude = match value.abs().total_cmp(&middle) {
                Ordering::Less => magnitude,
                Ordering::Equal => magnitude.next_multiple_of(2),
                Ordering::Greater => magnitude + 1,
            };
        }
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        (magnitude < self.sign_bit()).then_some(sign | magnitude)
    }

    /// The value of finite bits, which a double holds exactly.
    pub(crate) fn decode(self, bits: u64) -> Option<f64> {
        let (significand, exponent) = self.split(bits);
        let magnitude = f64::from_bits(FloatFormat::F64.join(significand, exponent)?);
        Some(if bits & self.sign_bit() == 0 { magnitude } else { -magnitude })
    }

    /// The magnitude of `bits` as `significand * 2^exponent`.
    pub(crate) fn split(self, bits: u64) -> (u128, i64) {
        let field = (bits >> self.fraction_bits & ((1 << self.exponent_bits) - 1)) as i64;
        let fraction = u128::from(bits) & ((1 << self.fraction_bits) - 1);
        let is_subnormal = field == 0 && self.fraction_bits > 0;
        let exponent = field + i64::from(is_subnormal) - self.bias() - i64::from(self.fraction_bits);
        (fraction | u128::from(!is_subnormal) << self.fraction_bits, exponent)
    }

    /// The inverse of `split`, rounding toward zero.
    pub(crate) fn join(self, significand: u128, exponent: i64) -> Option<u64> {
        let Some(top) = significand.checked_ilog2() else { return Some(0) };
        let field = i64::from(top) + exponent + self.bias();
        let shift = i64::from(top) - i64::from(self.fraction_bits) + (1 - field).max(0);
        let scaled = if shift < 0 { significand << -shift } else { significand >> shift.min(127) };
        let fraction = scaled as u64 & ((1 << self.fraction_bits) - 1);
        (field < 1 << self.exponent_bits).then(|| (field.max(0) as u64) << self.fraction_bits | fraction)
    }
}

impl Module {
    /// The bits of the float of type `ty` that is nearest to `value`, with ties to even. None if `value` is beyond the
    /// type's range, or is an infinity or a NaN that the type lacks.
    pub fn nearest_float(&self, ty: Type, value: f64) -> Option<u64> {
        nearest(value, self.kind(ty))
    }
}

fn nearest(value: f64, ty: TypeKind) -> Option<u64> {
    let TypeKind::Float { encoding, .. } = ty else { return None };
    if encoding == Some(FPEncoding::MXInt8EXT) {
        let sixty_fourths = (value * 64.0).round_ties_even();
        return (-128.0..128.0).contains(&sixty_fourths).then_some(u64::from(sixty_fourths as i8 as u8));
    }
    let format = FloatFormat::of(ty)?;
    let is_unsigned = encoding == Some(FPEncoding::Float8UnsignedE8M0EXT);
    if is_unsigned && value <= 0.0 {
        return None;
    }
    let sign_bit = format.sign_bit();
    let highest_exponent = format.infinity();
    // The magnitudes of the first value that is not finite, of infinity and of a quiet NaN.
    let (end, infinity, nan) = match encoding {
        Some(FPEncoding::Float6E2M3EXT | FPEncoding::Float6E3M2EXT | FPEncoding::Float4E2M1EXT) => {
            (sign_bit, None, None)
        }
        Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8UnsignedE8M0EXT) => (sign_bit - 1, None, Some(sign_bit - 1)),
        _ => (highest_exponent, Some(highest_exponent), Some(highest_exponent | 1 << (format.fraction_bits - 1))),
    };
    let magnitude = match value.classify() {
        FpCategory::Nan => nan?,
        FpCategory::Infinite => infinity?,
        _ => format.encode(value.abs(), Rounding::NearestEven).filter(|&bits| bits < end)?,
    };
    Some(if value.is_sign_negative() && !is_unsigned { sign_bit | magnitude } else { magnitude })
}
