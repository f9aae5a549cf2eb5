//! One scalar constant, and its conversions to and from the host's numbers.

use crate::float::{FloatFormat, Rounding};
use crate::grammar::Op;
use crate::{Module, Operand, Type};

/// A scalar type. Signedness is left out, since it belongs to the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// A truth value.
    Bool,
    /// An integer of so many bits.
    Int(u32),
    /// An IEEE 754 float of so many bits.
    Float(u32),
}

/// A scalar constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    scalar: Scalar,
    /// With zeros above the width.
    bits: u64,
}

impl Scalar {
    /// None for any other type, and for widths and encodings that are not folded.
    #[inline]
    pub fn of(module: &Module, ty: Type) -> Option<Scalar> {
        match (module.op(ty), module.operands(ty)) {
            (Op::TypeBool, _) => Some(Scalar::Bool),
            (Op::TypeInt, &[Operand::Word(width @ (8 | 16 | 32 | 64)), _]) => Some(Scalar::Int(width)),
            // A second operand names another encoding.
            (Op::TypeFloat, &[Operand::Word(width @ (16 | 32 | 64))]) => Some(Scalar::Float(width)),
            _ => None,
        }
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Float(_))
    }

    /// Its bits; 1 for a truth value.
    pub fn width(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Int(width) | Scalar::Float(width) => width,
        }
    }

    /// The number with the low bits of `bits`.
    #[inline]
    pub fn with_bits(self, bits: u64) -> Number {
        Number { scalar: self, bits: bits & u64::MAX >> (64 - self.width()) }
    }

    /// The nearest float, if it is zero exactly or normal. A double has over twice the precision of the narrower types,
    /// so rounding twice gives the correctly rounded sum, difference, product, quotient or root.
    pub fn rounded(self, value: f64) -> Option<Number> {
        let bits = match self {
            Scalar::Float(64) => value.to_bits(),
            Scalar::Float(32) => (value as f32).to_bits().into(),
            Scalar::Float(_) => half_bits(value)?,
            _ => return None,
        };
        let number = self.with_bits(bits);
        number.float().is_some_and(|rounded| rounded != 0.0 || value == 0.0).then_some(number)
    }
}

/// A value below the normal range may be flushed, even if it would round up into that range.
fn half_bits(value: f64) -> Option<u64> {
    let half = FloatFormat::F16;
    if !value.is_finite() || !half.is_zero_or_normal(half.encode(value, Rounding::TowardZero)?) {
        return None;
    }
    half.encode(value, Rounding::NearestEven)
}

impl Number {
    /// Its type.
    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    /// Its bits, with zeros above its width.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Its bits as a signed integer.
    pub fn signed(self) -> i64 {
        let unused = 64 - self.scalar.width();
        (self.bits << unused) as i64 >> unused
    }

    /// The value of a float that is zero or normal.
    pub fn float(self) -> Option<f64> {
        match self.scalar {
            Scalar::Float(64) => Some(f64::from_bits(self.bits)).filter(|it| it.is_normal() || *it == 0.0),
            Scalar::Float(32) => {
                Some(f32::from_bits(self.bits as u32)).filter(|it| it.is_normal() || *it == 0.0).map(f64::from)
            }
            Scalar::Float(_) if FloatFormat::F16.is_zero_or_normal(self.bits) => FloatFormat::F16.decode(self.bits),
            _ => None,
        }
    }
}
