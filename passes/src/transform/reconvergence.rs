//! Adds or removes the execution mode for maximal reconvergence.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Mode;
use spv_opt_ir::{Editor, Func, Position, Section, operands};

use crate::pass::Flags;
use crate::util::declarations::add_requirements;
use crate::{Context, Pass, Refusal};

pub(super) const ADD_RECONVERGENCE: Pass =
    Pass::built_in("add-maximal-reconvergence", "Gives each entry point MaximallyReconvergesKHR", add_reconvergence)
        .with(Flags::DRIVEN_BY_USER);

pub(super) const REMOVE_RECONVERGENCE: Pass = Pass::built_in(
    "remove-maximal-reconvergence",
    "Takes MaximallyReconvergesKHR from each entry point",
    remove_reconvergence,
);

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
