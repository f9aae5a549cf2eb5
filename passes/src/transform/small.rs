//! Transforms of a few lines each.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Function, Mode};
use spv_opt_ir::{Editor, Func, Inst, Position, Section, operands};

use crate::legalize::add_requirements;
use crate::legalize::interfaces::UsedGlobals;
use crate::{Context, Pass, Preserve, Refusal};

/// Opening an editor does the work, since no pass could edit one target of a group otherwise.
pub(super) const FLATTEN_DECORATIONS: Pass = Pass::built_in(
    "flatten-decorations",
    "Replaces decoration groups by plain decorations, as every pass does",
    |_, _| Ok(()),
);

pub(super) const ALLOW_INLINING: Pass =
    Pass::built_in("allow-inlining", "Removes DontInline from functions", allow_inlining);

pub(super) const TRIM_INTERFACES: Pass = Pass::built_in(
    "trim-interfaces",
    "Removes from each entry point the variables that it does not use",
    trim_interfaces,
);

pub(super) const ADD_RECONVERGENCE: Pass =
    Pass::built_in("add-maximal-reconvergence", "Gives each entry point MaximallyReconvergesKHR", add_reconvergence)
        .driven_by_user();

pub(super) const REMOVE_RECONVERGENCE: Pass = Pass::built_in(
    "remove-maximal-reconvergence",
    "Takes MaximallyReconvergesKHR from each entry point",
    remove_reconvergence,
);

fn allow_inlining(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        if let Some(Function { control, .. }) = editor.view(function) {
            editor.set_operand(function.0, 0, control.without(FunctionControl::DontInline));
        }
    }
    Ok(())
}

fn trim_interfaces(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if cx.preserve().contains(Preserve::INTERFACE) {
        return Ok(());
    }
    let used = UsedGlobals::new(editor, |_| true);
    let trimmed = editor.entry_points().map(|(inst, entry)| {
        let used = used.of_call_tree(editor, entry.function);
        let stays = |variable: &Inst| {
            used.binary_search(variable).is_ok()
                || crate::optimize::dead_globals::stays_listed(editor, *variable, entry, cx.preserve())
        };
        (inst, entry.interface.iter().filter(stays).collect::<Vec<Inst>>())
    });
    trimmed.collect::<Vec<_>>().into_iter().for_each(|(inst, interface)| editor.set_interface(inst, interface));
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
