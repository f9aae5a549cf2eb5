//! Strength reduction: a multiplication by a power of two becomes a shift.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, operands};

use crate::{Context, Pass, Refusal};

pub(super) const MULTIPLY_BY_SHIFTING: Pass = Pass::built_in(
    "multiply-by-shifting",
    "Shifts instead of multiplying an integer by a power of two",
    multiply_by_shifting,
);

fn multiply_by_shifting(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op == Op::IMul) {
        let shift = |side: usize| {
            let factor = editor.constant_bits(editor.id_at(inst, side)?).filter(|factor| factor.is_power_of_two())?;
            // naga gives a shift the type of its base.
            let value = editor.id_at(inst, 1 - side).filter(|&value| editor.type_of(value) == editor.type_of(inst))?;
            Some((value, factor.trailing_zeros()))
        };
        if let Some((value, bits)) = shift(1).or_else(|| shift(0)) {
            let bits = editor.u32_constant(bits);
            // A shift into the sign bit wraps where the multiplication by a negative number did not.
            editor.undecorate(inst, Decoration::NoSignedWrap);
            editor.rewrite(inst, Op::ShiftLeftLogical, operands![value, bits]);
        }
    }
    Ok(())
}
