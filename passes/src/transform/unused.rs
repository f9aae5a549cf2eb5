//! Removes one kind of unused thing each, where `dead-globals` removes them all.

use std::collections::BTreeSet;

use spv_opt_ir::analysis::interface::Varying;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Section};

use crate::pass::Flags;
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

pub(super) const DEAD_OUTPUTS: Pass =
    Pass::built_in("dead-outputs", "Removes the outputs that nothing writes or reads", dead_outputs)
        .with(Flags::ALTERS_BEHAVIOUR);

/// Whoever asks for this knows that the next stage does not declare them. Transform feedback keeps its layout.
fn dead_outputs(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if cx.preserve().contains(Preserve::INTERFACE) {
        return Ok(());
    }
    let is_dead = |output: &Varying| {
        let is_initialized = editor.ids(output.variable).any(|operand| !editor.op(operand).is_type());
        let is_only_listed = |user| editor.op(user) == Op::EntryPoint || editor.is_debug_info(user);
        !is_initialized && !output.is_captured(editor) && editor.users(output.variable).all(is_only_listed)
    };
    let outputs = Varying::all(editor).into_iter().filter(|varying| varying.class == StorageClass::Output);
    let dead: BTreeSet<Inst> = outputs.filter(is_dead).map(|output| output.variable).collect();
    let interfaces = editor.entry_points().map(|(inst, entry)| (inst, entry.interface.iter().collect::<Vec<Inst>>()));
    for (inst, interface) in interfaces.collect::<Vec<_>>() {
        if interface.iter().any(|variable| dead.contains(variable)) {
            editor.set_interface(inst, interface.into_iter().filter(|variable| !dead.contains(variable)));
        }
    }
    dead.into_iter().for_each(|variable| editor.erase(variable));
    Ok(())
}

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
    let variables: Vec<Inst> = editor.global_variables().collect();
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
