//! Numeric literals whose meaning depends on a type.

use crate::TypeKind;
use crate::grammar::FPEncoding;

/// A whole number in decimal or hexadecimal, and whether it was hexadecimal.
pub(super) fn parse_integer(text: &str) -> Option<(i128, bool)> {
    let (is_negative, digits) = split_sign(text);
    let hexadecimal = strip_hex_prefix(digits);
    let magnitude = hexadecimal.map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16)).ok()?;
    Some((if is_negative { -i128::from(magnitude) } else { magnitude.into() }, hexadecimal.is_some()))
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
