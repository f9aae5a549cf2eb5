//! Clamps one index. An index counts as signed whatever its type, and a length as unsigned.

use spv_opt_ir::grammar::{Glsl, Op};
use spv_opt_ir::{Builder, Inst, Type, operands};

/// How many constituents there are to choose from.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Known(u64),
    /// The value of a specialization constant, or one from run time. It may be zero.
    Computed(Inst),
}

impl Bound {
    /// None for a type that does not tell, like a runtime array.
    pub(super) fn of(builder: &mut Builder, composite: Type) -> Option<Bound> {
        match builder.op(composite) {
            Op::TypeVector | Op::TypeMatrix => builder.constituent_count(composite).map(|it| Bound::Known(it.into())),
            Op::TypeArray | Op::TypeVectorIdEXT => {
                let length = builder.ids(composite).next_back()?;
                Some(builder.constant_bits(length).map_or(Bound::Computed(length), Bound::Known))
            }
            Op::TypeCooperativeMatrixKHR => {
                let uint = builder.editor().int_type(32, false);
                Some(Bound::Computed(builder.value(Op::CooperativeMatrixLengthKHR, uint, operands![composite])))
            }
            _ => None,
        }
    }
}

/// The nearest index that lies within the bound, or zero if none does. None for integers of more than 64 bits.
pub(super) fn clamp(builder: &mut Builder, index: Inst, bound: Bound) -> Option<Inst> {
    let clamped = match bound {
        Bound::Known(count) => clamp_to_known(builder, index, count)?,
        Bound::Computed(count) => clamp_to_computed(builder, index, count)?,
    };
    builder.editor().inherit_non_uniform(index, clamped);
    Some(clamped)
}

fn signed_max(width: u32) -> Option<u64> {
    (1..=64).contains(&width).then(|| (1 << (width - 1)) - 1)
}

/// A driver may take the clamp of an undefined value to be undefined.
fn defined(builder: &mut Builder, index: Inst, ty: Type) -> Inst {
    if builder.op(index) == Op::Undef { builder.editor().constant(ty, 0) } else { index }
}

fn clamp_to_known(builder: &mut Builder, index: Inst, count: u64) -> Option<Inst> {
    let ty = builder.type_of(index)?;
    let signed_max = signed_max(builder.width(ty)?)?;
    let last = count.saturating_sub(1).min(signed_max);
    let index = defined(builder, index, ty);
    Some(match builder.constant_bits(index) {
        Some(bits) if bits <= last => index,
        Some(bits) => builder.editor().constant(ty, if bits > signed_max { 0 } else { last }),
        None if last == 0 => builder.editor().constant(ty, 0),
        None => {
            let [first, last] = [0, last].map(|bits| builder.editor().constant(ty, bits));
            builder.glsl(Glsl::SClamp, &[index, first, last])
        }
    })
}

fn clamp_to_computed(builder: &mut Builder, index: Inst, count: Inst) -> Option<Inst> {
    let index_type = builder.type_of(index)?;
    let index_width = builder.width(index_type)?;
    let width = index_width.max(builder.width(builder.type_of(count)?)?);
    let unsigned = builder.editor().int_type(width, false);
    let ty = if width == index_width { index_type } else { builder.editor().int_type(width, true) };
    let index = defined(builder, index, index_type);
    if builder.constant_bits(index) == Some(0) && ty == index_type {
        return Some(index);
    }
    let index = extend(builder, Op::SConvert, ty, index)?;
    let count = extend(builder, Op::UConvert, unsigned, count)?;

    // Without the maximum, an empty array would allow every index.
    let [one, signed_max] = [1, signed_max(width)?].map(|bits| builder.editor().constant(unsigned, bits));
    let count = builder.glsl(Glsl::UMax, &[count, one]);
    let last = builder.binary(Op::ISub, count, one);
    let last = builder.glsl(Glsl::UMin, &[last, signed_max]);
    let last = extend(builder, Op::UConvert, ty, last)?;
    let first = builder.editor().constant(ty, 0);
    Some(builder.glsl(Glsl::SClamp, &[index, first, last]))
}

/// An integer in a type that is at least as wide as its own.
fn extend(builder: &mut Builder, conversion: Op, ty: Type, value: Inst) -> Option<Inst> {
    Some(match builder.type_of(value)? {
        own if own == ty => value,
        own if builder.width(own) == builder.width(ty) => builder.bitcast(ty, value),
        _ => builder.convert(conversion, ty, value),
    })
}
