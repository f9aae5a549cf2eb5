//! Decorations that say what may alias.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Type};

use super::{has_physical_buffers, has_workgroup_blocks, is_workgroup_block};
use crate::{Context, Refusal};

/// Older drivers want to be told of each physical pointer in a variable or parameter whether it may alias.
pub(crate) fn alias_pointers(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !has_physical_buffers(editor) {
        return Ok(());
    }
    for inst in editor.insts_where(|op| matches!(op, Op::Variable | Op::FunctionParameter)) {
        let is_physical =
            |ty: Type| editor.storage_class(editor.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer);
        let holds_one = editor.pointee_of(inst).is_some_and(is_physical);
        let is_one = editor.op(inst) == Op::FunctionParameter && editor.type_of(inst).is_some_and(is_physical);
        for (applies, aliased, restrict) in [
            (holds_one, Decoration::AliasedPointer, Decoration::RestrictPointer),
            (is_one, Decoration::Aliased, Decoration::Restrict),
        ] {
            if applies && !editor.has_decoration(inst, aliased) && !editor.has_decoration(inst, restrict) {
                cx.report(editor, format_args!("added {aliased}"), inst);
                editor.decorate(inst, aliased, &[]);
            }
        }
    }
    Ok(())
}

/// All `Workgroup` blocks of an entry point start at the same address. With untyped pointers, only aliased ones do.
pub(crate) fn alias_workgroup_blocks(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let has_untyped_pointers = editor.has_capability(Capability::UntypedPointersKHR)
        || editor.globals_with(Op::TypeUntypedPointerKHR).next().is_some();
    if has_untyped_pointers || !has_workgroup_blocks(editor) {
        return Ok(());
    }
    let used = editor.used_globals();
    let mut overlapping = Vec::new();
    for (_, entry) in editor.entry_points() {
        let mut blocks = used.of_call_tree(entry.function);
        blocks.extend(entry.interface.iter());
        blocks.retain(|&variable| is_workgroup_block(editor, variable));
        if blocks.iter().any(|&block| block != blocks[0]) {
            overlapping.append(&mut blocks);
        }
    }
    for block in overlapping {
        if !editor.has_decoration(block, Decoration::Aliased) {
            cx.report(editor, "added Aliased to one of several Workgroup blocks", block);
            editor.decorate(block, Decoration::Aliased, &[]);
        }
    }
    Ok(())
}
