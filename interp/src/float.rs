//! Binary floating-point formats, and rounding to them.

use spv_opt_ir::grammar::{FPEncoding, FPRoundingMode};

/// A format in the manner of IEEE 754, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Float {
    exponent: u8,
    pub fraction: u8,
}

impl Float {
    pub(crate) const HALF: Float = Float { exponent: 5, fraction: 10 };
    pub(crate) const SINGLE: Float = Float { exponent: 8, fraction: 23 };
    pub(crate) const DOUBLE: Float = Float { exponent: 11, fraction: 52 };

    pub(crate) fn new(width: u32, encoding: Option<FPEncoding>) -> Option<Float> {
        match (width, encoding) {
            (16, None) => Some(Float::HALF),
            (32, None) => Some(Float::SINGLE),
            (64, None) => Some(Float::DOUBLE),
            (16, Some(FPEncoding::BFloat16KHR)) => Some(Float { exponent: 8, fraction: 7 }),
            (8, Some(FPEncoding::Float8E5M2EXT)) => Some(Float { exponent: 5, fraction: 2 }),
            _ => None,
        }
    }

    pub(crate) fn width(self) -> u32 {
        u32::from(1 + self.exponent + self.fraction)
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The bits of positive infinity, which are those of the exponent.
    pub(crate) fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    /// The distance from 1 to the next number.
    pub(crate) fn epsilon(self) -> f64 {
        1.0 / (1u64 << self.fraction) as f64
    }

    pub(crate) fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    pub(crate) fn least_normal(self) -> f64 {
        self.decode(1 << self.fraction)
    }

    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self {
            Float::SINGLE => return f32::from_bits(bits as u32).into(),
            Float::DOUBLE => return f64::from_bits(bits),
            _ => {}
        }
        let unsigned = bits & (self.sign_bit() - 1);
        let magnitude = match unsigned.cmp(&self.infinity()) {
            std::cmp::Ordering::Greater => f64::NAN,
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Less => {
                let binade = (unsigned >> self.fraction).saturating_sub(1);
                let significand = unsigned - (binade << self.fraction);
                libm::scalbn(significand as f64, self.least_exponent() + binade as i32 - i32::from(self.fraction))
            }
        };
        if bits & self.sign_bit() == 0 { magnitude } else { -magnitude }
    }

    /// The bits of the nearest number.
    pub(crate) fn encode(self, value: f64) -> u64 {
        self.round(value, 0.0, FPRoundingMode::RTE)
    }

    /// The bits of `value + residual`, where the residual is what an `f64` could not hold. Only its sign matters.
    pub(crate) fn round(self, value: f64, residual: f64, mode: FPRoundingMode) -> u64 {
        if value.is_nan() {
            return self.infinity() | 1 << (self.fraction - 1);
        }
        let is_negative = value.is_sign_negative();
        let sign = if is_negative { self.sign_bit() } else { 0 };
        match (self, mode) {
            _ if value == 0.0 => return sign,
            _ if value.is_infinite() => return sign | self.infinity(),
            (Float::DOUBLE, FPRoundingMode::RTE) => return value.to_bits(),
            (Float::SINGLE, FPRoundingMode::RTE) if residual == 0.0 => return (value as f32).to_bits().into(),
            _ => {}
        }
        let exponent = libm::ilogb(value).max(self.least_exponent());
        let units = libm::scalbn(value.abs(), i32::from(self.fraction) - exponent);
        let mut bits = (((exponent - self.least_exponent()) as u64) << self.fraction) + units as u64;
        let mut rest = units - libm::floor(units);
        if (rest == 0.0 || rest == 0.5) && residual.abs() > 0.0 {
            rest += if (residual < 0.0) == is_negative { 0.25 } else { -0.25 };
        }
        if rest < 0.0 {
            bits = bits.saturating_sub(1);
            rest = 0.75;
        }
        let (rounds_up, overflows) = match (mode, is_negative) {
            (FPRoundingMode::RTE, _) => (rest > 0.5 || rest == 0.5 && bits & 1 == 1, true),
            (FPRoundingMode::RTP, false) | (FPRoundingMode::RTN, true) => (rest > 0.0, true),
            _ => (false, false),
        };
        sign | (bits + u64::from(rounds_up)).min(self.infinity() - u64::from(!overflows))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in (0..=0xffff).filter(|bits| bits & 0x7fff <= 0x7c00) {
            assert_eq!(Float::HALF.encode(Float::HALF.decode(bits)), bits);
        }
        assert_eq!([0x3c00, 0x7bff, 0x0001].map(|bits| Float::HALF.decode(bits)), [1.0, 65504.0, 2f64.powi(-24)]);
    }

    #[test]
    fn each_mode_rounds_its_own_way() {
        let modes = [FPRoundingMode::RTE, FPRoundingMode::RTZ, FPRoundingMode::RTP, FPRoundingMode::RTN];
        let round = |value, residual| modes.map(|mode| Float::HALF.round(value, residual, mode));
        assert_eq!(round(2049.0, 0.0), [0x6800, 0x6800, 0x6801, 0x6800]);
        assert_eq!(round(2049.0, 1e-30), [0x6801, 0x6800, 0x6801, 0x6800]);
        assert_eq!(round(-2048.0, 1e-30), [0xe800, 0xe7ff, 0xe7ff, 0xe800]);
        assert_eq!(round(1e9, 0.0), [0x7c00, 0x7bff, 0x7c00, 0x7bff]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_general_path_agrees_with_the_host(fraction in 1.0..2.0f64, exponent in -155..130) {
            let value = libm::scalbn(fraction, exponent);
            prop_assert_eq!(Float::SINGLE.round(value, 1e-300, FPRoundingMode::RTE), u64::from((value as f32).to_bits()));
        }
    }
}
