//! Removes one kind of unused thing each, where `dead-globals` removes them all.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Section};

use crate::util::dead_globals::stays_listed;
use crate::util::retype::erase_if_unused;
use crate::{Context, Pass, Preserve, Refusal};

pub(super) const DEAD_CONSTANTS: Pass =
    Pass::built_in("dead-constants", "Removes unused constants, and nothing else", dead_constants);

pub(super) const DEAD_VARIABLES: Pass = Pass::built_in(
    "dead-variables",
    "Removes the global variables that nothing refers to, and nothing else",
    dead_variables,
);

pub(crate) const TRIM_INTERFACES: Pass = Pass::built_in(
    "trim-interfaces",
    "Removes from each entry point the variables that it does not use",
    trim_interfaces,
);

fn dead_constants(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let constants: Vec<Inst> = editor.section(Section::Globals).filter(|&inst| editor.op(inst).is_constant()).collect();
    for constant in constants.into_iter().rev() {
        let is_preserved =
            cx.preserve().contains(Preserve::SPEC_CONSTANTS) && editor.has_decoration(constant, Decoration::SpecId);
        if editor.has_result(constant) && !is_preserved && editor.built_in(constant).is_none() {
            erase_if_unused(editor, constant);
        }
    }
    Ok(())
}

fn dead_variables(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&inst| editor.op(inst).is_variable()).collect();
    for variable in variables.into_iter().rev() {
        let is_preserved =
            cx.preserve().contains(Preserve::BINDINGS) && editor.has_decoration(variable, Decoration::Binding);
        let is_exported = editor.linkage(variable).is_some_and(|linkage| linkage != LinkageType::Import);
        if !is_preserved && !is_exported && !editor.has_decoration(variable, Decoration::HostAccessINTEL) {
            erase_if_unused(editor, variable);
        }
    }
    Ok(())
}

fn trim_interfaces(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if cx.preserve().contains(Preserve::INTERFACE) {
        return Ok(());
    }
    let used = editor.used_globals();
    let trimmed = editor.entry_points().map(|(inst, entry)| {
        let used = used.of_call_tree(entry.function);
        let stays = |variable: &Inst| {
            used.binary_search(variable).is_ok() || stays_listed(editor, *variable, entry, cx.preserve())
        };
        (inst, entry.interface.iter().filter(stays).collect::<Vec<Inst>>())
    });
    for (inst, interface) in trimmed.collect::<Vec<_>>() {
        editor.set_interface(inst, interface);
    }
    Ok(())
}
