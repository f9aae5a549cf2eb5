//! Integers and booleans. Results are computed in 128 bits and then cut to their width.

use spv_opt_ir::grammar::Op;

use super::composite::bitcast;
use super::{Lane, Operation};
use crate::value::{Format, Scalar, Value};

/// The least and the greatest value of a format.
pub(super) fn range(format: Format, is_signed: bool) -> (i128, i128) {
    let greatest = i128::from(format.mask() >> u32::from(is_signed));
    (if is_signed { -greatest - 1 } else { 0 }, greatest)
}

pub(super) fn saturate(value: i128, format: Format, is_signed: bool) -> i128 {
    let (least, greatest) = range(format, is_signed);
    value.clamp(least, greatest)
}

/// The upper half of a product.
pub(super) fn high_product(a: Scalar, b: Scalar, is_signed: bool) -> i128 {
    a.integer(is_signed).wrapping_mul(b.integer(is_signed)) >> a.format.width()
}

pub(super) fn lane(operation: &Operation, op: Op, [a, b, c, d]: Lane) -> Option<Scalar> {
    let format = operation.format;
    let width = u64::from(format.width());
    let undefined = Scalar::undefined(format);
    let number = |value: i128| Scalar::new(format, value as u64).derived_from(&[a, b]);
    let truth = |value: bool| Scalar::bool(value).derived_from(&[a, b]);
    let bitwise = |bits: u64, doubt: u64| Scalar::new(format, bits).with_doubt(doubt);
    let wrapping = |function: fn(i128, i128) -> i128| {
        let exact = |is_signed| function(a.integer(is_signed), b.integer(is_signed));
        let wraps = |is_signed| saturate(exact(is_signed), format, is_signed) != exact(is_signed);
        let is_poison = operation.no_signed_wrap && wraps(true) || operation.no_unsigned_wrap && wraps(false);
        if is_poison { undefined } else { number(exact(false)) }
    };
    let x = a.integer(true);
    let y = b.integer(true);
    let low_bits = |count: u64| !u64::MAX.unbounded_shl(count as u32);
    Some(match op {
        Op::IAdd => wrapping(|a, b| a + b),
        Op::ISub => wrapping(|a, b| a - b),
        Op::IMul => wrapping(i128::wrapping_mul),
        Op::SNegate => wrapping(|a, _| -a),
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if b.bits == 0 => undefined,
        Op::SDiv | Op::SRem | Op::SMod if y == -1 && x == range(format, true).0 => undefined,
        Op::UDiv => number((a.bits / b.bits).into()),
        Op::UMod => number((a.bits % b.bits).into()),
        Op::SDiv => number(x / y),
        Op::SRem => number(x % y),
        Op::SMod => number((x % y + y) % y),

        Op::IEqual | Op::LogicalEqual => truth(a.bits == b.bits),
        Op::INotEqual | Op::LogicalNotEqual => truth(a.bits != b.bits),
        Op::ULessThan => truth(a.bits < b.bits),
        Op::ULessThanEqual => truth(a.bits <= b.bits),
        Op::UGreaterThan => truth(a.bits > b.bits),
        Op::UGreaterThanEqual => truth(a.bits >= b.bits),
        Op::SLessThan => truth(x < y),
        Op::SLessThanEqual => truth(x <= y),
        Op::SGreaterThan => truth(x > y),
        Op::SGreaterThanEqual => truth(x >= y),

        Op::BitwiseAnd | Op::LogicalAnd => {
            bitwise(a.bits & b.bits, (a.doubt | b.doubt) & (a.bits | a.doubt) & (b.bits | b.doubt))
        }
        Op::BitwiseOr | Op::LogicalOr => {
            bitwise(a.bits | b.bits, (a.doubt | b.doubt) & (!a.bits | a.doubt) & (!b.bits | b.doubt))
        }
        Op::BitwiseXor => bitwise(a.bits ^ b.bits, a.doubt | b.doubt),
        Op::Not | Op::LogicalNot => bitwise(!a.bits, a.doubt),
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic if b.bits >= width => undefined,
        Op::ShiftLeftLogical if operation.no_signed_wrap || operation.no_unsigned_wrap => {
            wrapping(|a, b| a << (b & 63))
        }
        Op::ShiftLeftLogical => bitwise(a.bits << b.bits, a.doubt << b.bits).derived_from(&[b]),
        Op::ShiftRightLogical => bitwise(a.bits >> b.bits, a.doubt >> b.bits).derived_from(&[b]),
        Op::ShiftRightArithmetic => number(x >> b.bits),
        Op::BitCount => number(a.bits.count_ones().into()),
        Op::BitReverse => number((a.bits.reverse_bits() >> (64 - width)).into()),
        Op::BitFieldInsert if c.bits.saturating_add(d.bits) > width => undefined,
        Op::BitFieldInsert => {
            let field = low_bits(d.bits).unbounded_shl(c.bits as u32);
            let insert = |base: u64, constituent: u64| base & !field | constituent.unbounded_shl(c.bits as u32) & field;
            bitwise(insert(a.bits, b.bits), insert(a.doubt, b.doubt)).derived_from(&[c, d])
        }
        Op::BitFieldUExtract | Op::BitFieldSExtract if b.bits.saturating_add(c.bits) > width => undefined,
        Op::BitFieldUExtract | Op::BitFieldSExtract if c.bits == 0 => bitwise(0, 0).derived_from(&[b, c]),
        Op::BitFieldUExtract | Op::BitFieldSExtract => {
            let field = a.slice(b.bits as u32, Format::Int(c.bits as u8));
            bitwise(field.integer(op == Op::BitFieldSExtract) as u64, 0).derived_from(&[field, b, c])
        }

        Op::UConvert if operation.saturates => number(saturate(a.bits.into(), format, false)),
        Op::SConvert if operation.saturates => number(saturate(x, format, true)),
        Op::UConvert | Op::ConvertPtrToU => bitwise(a.bits, a.doubt),
        Op::SConvert => number(x),
        Op::SatConvertSToU => number(saturate(x, format, false)),
        Op::SatConvertUToS => number(saturate(a.bits.into(), format, true)),
        _ => return None,
    })
}

/// The instructions whose result has another shape than their operands.
pub(super) fn whole(operation: &Operation) -> Option<Value> {
    let halves = |function: fn(Scalar, Scalar) -> [i128; 2]| {
        operation.map_pair(|[a, b, ..]| {
            Some(function(a, b).map(|half| Scalar::new(a.format, half as u64).derived_from(&[a, b])))
        })
    };
    match operation.op {
        Op::IAddCarry => {
            halves(|a, b| [0, a.format.width()].map(|shift| (a.integer(false) + b.integer(false)) >> shift))
        }
        Op::ISubBorrow => halves(|a, b| [a.integer(false) - b.integer(false), (a.bits < b.bits).into()]),
        Op::UMulExtended => halves(|a, b| [a.bits.wrapping_mul(b.bits).into(), high_product(a, b, false)]),
        Op::SMulExtended => halves(|a, b| [a.bits.wrapping_mul(b.bits).into(), high_product(a, b, true)]),
        Op::SDot | Op::SDotAccSat => dot(operation, [true, true]),
        Op::UDot | Op::UDotAccSat => dot(operation, [false, false]),
        Op::SUDot | Op::SUDotAccSat => dot(operation, [true, false]),
        _ => None,
    }
}

fn dot(operation: &Operation, [first_is_signed, second_is_signed]: [bool; 2]) -> Option<Value> {
    let lanes = |index: usize| match operation.values.get(index)? {
        packed @ Value::Scalar(_) => Some(bitcast(packed, Format::Int(8))?.leaves()),
        vector => Some(vector.leaves()),
    };
    let a = lanes(0)?;
    let b = lanes(1)?;
    let products = a.iter().zip(&b).map(|(a, b)| a.integer(first_is_signed).wrapping_mul(b.integer(second_is_signed)));
    let mut sum = products.fold(0, i128::wrapping_add);
    let accumulator = operation.scalar(2);
    if let Some(accumulator) = accumulator {
        sum = saturate(sum.saturating_add(accumulator.integer(first_is_signed)), operation.format, first_is_signed);
    }
    let result = Scalar::new(operation.format, sum as u64);
    Some(result.derived_from(&a).derived_from(&b).derived_from(accumulator.as_slice()).into())
}

/// The lesser or the greater of two integers.
pub(super) fn extreme(a: Scalar, b: Scalar, is_signed: bool, wants_greater: bool) -> Scalar {
    if (a.integer(is_signed) > b.integer(is_signed)) == wants_greater { a } else { b }.derived_from(&[a, b])
}

pub(super) fn clamp([x, low, high, _]: Lane, is_signed: bool) -> Scalar {
    let result = extreme(extreme(x, low, is_signed, true), high, is_signed, false);
    result.doubted_if(low.integer(is_signed) > high.integer(is_signed))
}
