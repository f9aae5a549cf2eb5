//! Makes the reads of built-ins volatile, in the way of the module's memory model.

use spv_opt_ir::analysis::pointers::{AccessKind, accesses};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst};

use super::masked::Masked;

/// Decorates the built-ins that `is_wanted` picks, or under the Vulkan memory model marks their loads. Returns those
/// that changed.
pub(crate) fn make_volatile(editor: &mut Editor, is_wanted: impl Fn(BuiltIn, ExecutionModel) -> bool) -> Vec<Inst> {
    let listed = editor
        .entry_points()
        .flat_map(|(_, entry)| entry.interface.iter().map(move |variable| (variable, entry.model)));
    let wanted =
        listed.filter(|&(variable, stage)| editor.built_in(variable).is_some_and(|each| is_wanted(each, stage)));
    let mut variables: Vec<Inst> = wanted.map(|(variable, _)| variable).collect();
    let has_vulkan_model = editor.models().is_some_and(|models| models.memory == MemoryModel::Vulkan);
    variables.retain(|&variable| {
        let before = editor.now();
        match has_vulkan_model {
            true => mark_loads(editor, variable),
            false => editor.decorate(variable, Decoration::Volatile, &[]),
        }
        editor.now() != before
    });
    variables
}

fn mark_loads(editor: &mut Editor, variable: Inst) {
    let loads = accesses(editor, variable).filter(|access| access.kind == AccessKind::Load);
    for load in loads.map(|access| access.user).collect::<Vec<Inst>>() {
        Masked::edit(editor, load, OperandKind::MemoryAccess, |operands| operands.set(MemoryAccess::Volatile, None));
    }
}
