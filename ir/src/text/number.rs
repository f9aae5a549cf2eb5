//! Numeric literals whose meaning depends on a type.

use std::cmp::Ordering;
use std::num::FpCategory;

use crate::TypeKind;
use crate::grammar::FPEncoding;

/// A whole number as in C, where `0x` means hexadecimal and a leading zero octal, and whether it was hexadecimal.
fn parse_integer(text: &str) -> Option<(i128, bool)> {
    let (is_negative, digits) = split_sign(text);
    let (digits, radix) = match strip_hex_prefix(digits) {
        Some(digits) => (digits, 16),
        None if digits.starts_with('0') => (digits, 8),
        None => (digits, 10),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some((if is_negative { -magnitude } else { magnitude }, radix == 16))
}

/// An unsigned 32-bit number that is spelled as in assembly: `16`, `0x10` or `020`.
pub fn parse_word(text: &str) -> Option<u32> {
    parse_integer(text).and_then(|(value, _)| value.try_into().ok())
}

fn split_sign(text: &str) -> (bool, &str) {
    text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest))
}

fn strip_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// The bits of a literal of a scalar type, with a narrow signed integer sign-extended.
pub(super) fn parse(text: &str, ty: TypeKind) -> Option<u64> {
    match ty {
        TypeKind::Int { width: width @ 1..=64, signed } => {
            let (value, is_hexadecimal) = parse_integer(text)?;
            let lowest = if signed { -1 << (width - 1) } else { 0 };
            let end = if signed && !is_hexadecimal { 1 << (width - 1) } else { 1 << width };
            let extended = if signed { value << (128 - width) >> (128 - width) } else { value };
            (lowest..end).contains(&value).then_some(extended as u64)
        }
        TypeKind::Float { encoding: Some(FPEncoding::MXInt8EXT), .. } => {
            let sixty_fourths = f64::from_bits(Format::F64.parse(text)?) * 64.0;
            (-128.0..128.0).contains(&sixty_fourths).then_some(u64::from(sixty_fourths as i8 as u8))
        }
        _ => Format::of(ty)?.parse(text),
    }
}

/// The bits of the value of a float type that is nearest to `value`, if that is within its range.
pub(super) fn nearest(value: f64, ty: TypeKind) -> Option<u64> {
    let TypeKind::Float { encoding, .. } = ty else { return None };
    if encoding == Some(FPEncoding::MXInt8EXT) {
        let sixty_fourths = (value * 64.0).round_ties_even();
        return (-128.0..128.0).contains(&sixty_fourths).then_some(u64::from(sixty_fourths as i8 as u8));
    }
    let format = Format::of(ty)?;
    let is_unsigned = encoding == Some(FPEncoding::Float8UnsignedE8M0EXT);
    if is_unsigned && value <= 0.0 {
        return None;
    }
    let sign_bit = 1 << (format.exponent_bits + format.fraction_bits);
    let highest_exponent = sign_bit - (1 << format.fraction_bits);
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
        _ => format.round_to_nearest(value.abs()).filter(|&bits| bits < end)?,
    };
    Some(if value.is_sign_negative() && !is_unsigned { sign_bit | magnitude } else { magnitude })
}

/// A literal that `parse` turns into the same bits, if there is one.
pub(super) fn spell(bits: u64, ty: TypeKind) -> Option<String> {
    let (text, word_mask) = match ty {
        TypeKind::Int { width: ..=32, signed: true } => ((bits as i32).to_string(), u32::MAX.into()),
        TypeKind::Int { signed: true, .. } => ((bits as i64).to_string(), u64::MAX),
        TypeKind::Int { .. } => (bits.to_string(), u64::MAX),
        TypeKind::Float { encoding: Some(FPEncoding::MXInt8EXT), .. } => {
            ((f64::from(bits as i8) / 64.0).to_string(), u64::MAX)
        }
        _ => (Format::of(ty)?.spell(bits), u64::MAX),
    };
    (parse(&text, ty)? & word_mask == bits).then_some(text)
}

/// A binary float format. Infinities and NaNs are spelled as if the highest exponent were an ordinary one.
#[derive(Clone, Copy, PartialEq)]
struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    const F64: Format = Format { exponent_bits: 11, fraction_bits: 52 };

    fn of(ty: TypeKind) -> Option<Format> {
        let TypeKind::Float { width, encoding } = ty else { return None };
        let (exponent_bits, fraction_bits) = match (width, encoding) {
            (16, None) => (5, 10),
            (32, None) => return Some(Format::F32),
            (64, None) => return Some(Format::F64),
            (_, Some(FPEncoding::BFloat16KHR)) => (8, 7),
            (_, Some(FPEncoding::Float8E4M3EXT)) => (4, 3),
            (_, Some(FPEncoding::Float8E5M2EXT)) => (5, 2),
            (_, Some(FPEncoding::Float8UnsignedE8M0EXT)) => (8, 0),
            (_, Some(FPEncoding::Float6E2M3EXT)) => (2, 3),
            (_, Some(FPEncoding::Float6E3M2EXT)) => (3, 2),
            (_, Some(FPEncoding::Float4E2M1EXT)) => (2, 1),
            _ => return None,
        };
        Some(Format { exponent_bits, fraction_bits })
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The magnitude of `bits` as `significand * 2^exponent`.
    fn split(self, bits: u64) -> (u128, i64) {
        let field = (bits >> self.fraction_bits & ((1 << self.exponent_bits) - 1)) as i64;
        let fraction = u128::from(bits) & ((1 << self.fraction_bits) - 1);
        let is_subnormal = field == 0 && self.fraction_bits > 0;
        let exponent = field + i64::from(is_subnormal) - self.bias() - i64::from(self.fraction_bits);
        (fraction | u128::from(!is_subnormal) << self.fraction_bits, exponent)
    }

    /// The inverse of `split`, rounding toward zero as `spirv-as` does.
    fn join(self, significand: u128, exponent: i64) -> Option<u64> {
        let Some(top) = significand.checked_ilog2() else { return Some(0) };
        let field = i64::from(top) + exponent + self.bias();
        let shift = i64::from(top) - i64::from(self.fraction_bits) + (1 - field).max(0);
        let scaled = if shift < 0 { significand << -shift } else { significand >> shift.min(127) };
        let fraction = scaled as u64 & ((1 << self.fraction_bits) - 1);
        (field < 1 << self.exponent_bits).then(|| (field.max(0) as u64) << self.fraction_bits | fraction)
    }

    /// Chooses between the two neighbours of a finite magnitude. A tie goes to the even one.
    fn round_to_nearest(self, magnitude: f64) -> Option<u64> {
        if self == Format::F64 {
            return Some(magnitude.to_bits());
        }
        let (significand, exponent) = Format::F64.split(magnitude.to_bits());
        let below = self.join(significand, exponent)?;
        // The middle of two values of a narrower format is exact as a double.
        let (significand, exponent) = self.split(below);
        let middle = f64::from_bits(Format::F64.join(2 * significand + 1, exponent - 1)?);
        Some(match magnitude.total_cmp(&middle) {
            Ordering::Less => below,
            Ordering::Equal => below.next_multiple_of(2),
            Ordering::Greater => below + 1,
        })
    }

    fn parse(self, text: &str) -> Option<u64> {
        let (is_negative, digits) = split_sign(text);
        let magnitude = match strip_hex_prefix(digits) {
            Some(digits) => {
                parse_hex_float(digits).and_then(|(significand, exponent)| self.join(significand, exponent))?
            }
            None if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') => return None,
            None if self == Format::F64 => digits.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits(),
            None => {
                let single = digits.parse::<f32>().ok().filter(|value| value.is_finite())?;
                let (significand, exponent) = Format::F32.split(single.to_bits().into());
                // A decimal may not turn into an infinity or a NaN.
                let is_finite =
                    |bits: &u64| self.exponent_bits < 5 || bits >> self.fraction_bits < (1 << self.exponent_bits) - 1;
                self.join(significand, exponent).filter(is_finite)?
            }
        };
        Some(u64::from(is_negative) << (self.exponent_bits + self.fraction_bits) | magnitude)
    }

    fn spell(self, bits: u64) -> String {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let decimal = match self {
            Format::F32 if single.is_normal() || single == 0.0 => format!("{single:?}"),
            Format::F64 if double.is_normal() || double == 0.0 => format!("{double:?}"),
            _ => return self.spell_hex(bits),
        };
        decimal.strip_suffix(".0").unwrap_or(&decimal).to_owned()
    }

    fn spell_hex(self, bits: u64) -> String {
        let sign = if bits >> (self.exponent_bits + self.fraction_bits) == 0 { "" } else { "-" };
        let (significand, exponent) = self.split(bits);
        let Some(top) = significand.checked_ilog2() else { return format!("{sign}0x0p+0") };
        let fraction = format!(".{:016x}", (significand << (64 - top)) as u64);
        format!("{sign}0x1{}p{:+}", fraction.trim_end_matches('0').trim_end_matches('.'), exponent + i64::from(top))
    }
}

/// `1.8p+3` as a significand and an exponent.
fn parse_hex_float(text: &str) -> Option<(u128, i64)> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let significand = u128::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
    Some((significand, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64))
}
