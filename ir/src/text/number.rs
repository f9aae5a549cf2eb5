//! Numeric literals whose meaning depends on a type.

use crate::TypeKind;
use crate::float::{FloatFormat, Rounding};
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

/// An unsigned 32-bit number that is written as in assembly: `16`, `0x10` or `020`.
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
            let sixty_fourths = f64::from_bits(FloatFormat::F64.parse(text)?) * 64.0;
            (-128.0..128.0).contains(&sixty_fourths).then_some(u64::from(sixty_fourths as i8 as u8))
        }
        _ => FloatFormat::of(ty)?.parse(text),
    }
}

/// A literal that `parse` turns into the same bits, if there is one.
pub(super) fn format(bits: u64, ty: TypeKind) -> Option<String> {
    let (text, word_mask) = match ty {
        TypeKind::Int { width: ..=32, signed: true } => ((bits as i32).to_string(), u32::MAX.into()),
        TypeKind::Int { signed: true, .. } => ((bits as i64).to_string(), u64::MAX),
        TypeKind::Int { .. } => (bits.to_string(), u64::MAX),
        TypeKind::Float { encoding: Some(FPEncoding::MXInt8EXT), .. } => {
            ((f64::from(bits as i8) / 64.0).to_string(), u64::MAX)
        }
        _ => (FloatFormat::of(ty)?.format(bits), u64::MAX),
    };
    (parse(&text, ty)? & word_mask == bits).then_some(text)
}

/// The same for the words of a literal, with as many digits as tell any two floats apart, as `spirv-dis` writes them.
pub(super) fn format_in_full(words: &[u32], ty: TypeKind) -> Option<String> {
    let bits = match *words {
        [low] => u64::from(low),
        [low, high] => u64::from(high) << 32 | u64::from(low),
        _ => return None,
    };
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    match FloatFormat::of(ty) {
        Some(FloatFormat::F32) if single.is_normal() => Some(format_general(single.into(), 9)),
        Some(FloatFormat::F64) if double.is_normal() => Some(format_general(double, 17)),
        None if matches!(ty, TypeKind::Float { encoding: Some(FPEncoding::MXInt8EXT), .. }) && bits <= 0xff => {
            Some(FloatFormat::F64.format_hex((f64::from(bits as i8) / 64.0).to_bits()))
        }
        _ => format(bits, ty),
    }
}

/// As `%g` of C, with this many significant digits.
fn format_general(value: f64, digits: i32) -> String {
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let scientific = format!("{value:.*e}", digits as usize - 1);
    let (significand, exponent) = scientific.split_once('e').expect("a finite number has an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is a number");
    match (-4..digits).contains(&exponent) {
        true => trimmed(&format!("{value:.*}", (digits - 1 - exponent) as usize)),
        false => format!("{}e{exponent:+03}", trimmed(significand)),
    }
}

/// Infinities and NaNs are written as if the highest exponent were an ordinary one.
impl FloatFormat {
    fn parse(self, text: &str) -> Option<u64> {
        let (is_negative, digits) = split_sign(text);
        let magnitude = match strip_hex_prefix(digits) {
            Some(digits) => {
                parse_hex_float(digits).and_then(|(significand, exponent)| self.join(significand, exponent))?
            }
            None if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') => return None,
            None if self == FloatFormat::F64 => digits.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits(),
            None => {
                let single = digits.parse::<f32>().ok().filter(|value| value.is_finite())?;
                // A decimal may not turn into an infinity or a NaN.
                let is_finite = |&bits: &u64| self.exponent_bits < 5 || bits < self.infinity();
                self.encode(single.into(), Rounding::TowardZero).filter(is_finite)?
            }
        };
        Some(u64::from(is_negative) << (self.exponent_bits + self.fraction_bits) | magnitude)
    }

    fn format(self, bits: u64) -> String {
        let single = f32::from_bits(bits as u32);
        let double = f64::from_bits(bits);
        let decimal = match self {
            FloatFormat::F32 if single.is_normal() || single == 0.0 => format!("{single:?}"),
            FloatFormat::F64 if double.is_normal() || double == 0.0 => format!("{double:?}"),
            _ => return self.format_hex(bits),
        };
        decimal.strip_suffix(".0").unwrap_or(&decimal).to_owned()
    }

    fn format_hex(self, bits: u64) -> String {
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
