//! Transforms of a few lines each.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Function, Mode};
use spv_opt_ir::{Editor, Func, Position, Section, operands};

use crate::legalize::add_requirements;
use crate::pass::Flags;
use crate::{Context, Pass, Refusal};

/// Opening an editor does the work, since no pass could edit one target of a group otherwise.
pub(super) const FLATTEN_DECORATIONS: Pass = Pass::built_in(
    "flatten-decorations",
    "Replaces decoration groups by plain decorations, as every pass does",
    |_, _| Ok(()),
);

pub(super) const ALLOW_INLINING: Pass =
    Pass::built_in("allow-inlining", "Removes DontInline from functions", allow_inlining);

pub(super) const ADD_RECONVERGENCE: Pass =
    Pass::built_in("add-maximal-reconvergence", "Gives each entry point MaximallyReconvergesKHR", add_reconvergence)
        .with(Flags::DRIVEN_BY_USER);

pub(super) const REMOVE_RECONVERGENCE: Pass = Pass::built_in(
    "remove-maximal-reconvergence",
    "Takes MaximallyReconvergesKHR from each entry point",
    remove_reconvergence,
);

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

fn allow_inlining(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        if let Some(Function { control, .. }) = editor.view(function) {
            editor.set_operand(function.0, 0, control.without(FunctionControl::DontInline));
        }
    }
    Ok(())
}

fn add_reconvergence(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mode = ExecutionMode::MaximallyReconvergesKHR;
    for function in editor.entry_points().map(|(_, entry)| entry.function).collect::<Vec<Func>>() {
        if editor.modes(function).all(|(_, each)| each.mode != mode) {
            editor.insert(
                Position::EndOfSection(Section::ExecutionModes),
                Op::ExecutionMode,
                None,
                operands![function, mode],
            );
        }
    }
    add_requirements(editor, cx)
}

fn remove_reconvergence(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    editor.erase_where(Section::ExecutionModes, |module, inst| {
        module.view(inst).is_some_and(|each: Mode| each.mode == ExecutionMode::MaximallyReconvergesKHR)
    });
    editor.erase_where(Section::Extensions, |module, inst| {
        module.declared_extension(inst) == Some(Extension::KHR_maximal_reconvergence)
    });
    Ok(())
}
