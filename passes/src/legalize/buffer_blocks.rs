//! 1.4 removes `BufferBlock`: such a buffer becomes a `Block` in the `StorageBuffer` class.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Section, Type};

use super::report;
use crate::retype::propagate_storage_class;
use crate::{Context, Refusal};

/// No uniform block can share a pointer type that leads to a whole buffer, so those change in place. Pointers into a
/// buffer may share theirs, and get new ones.
pub(crate) fn convert_buffer_blocks(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_buffer_block =
        |&inst: &Inst| editor.as_decoration(inst).is_some_and(|each| each.kind == Decoration::BufferBlock);
    let decorations: Vec<Inst> = editor.section(Section::Annotations).filter(is_buffer_block).collect();
    if decorations.is_empty() {
        return Ok(());
    }
    let leads_to_buffer = |&ty: &Type| {
        editor.storage_class(ty) == Some(StorageClass::Uniform)
            && editor
                .pointee(ty)
                .is_some_and(|held| editor.has_decoration(editor.without_arrays(held), Decoration::BufferBlock))
    };
    let mut pointers = Vec::new();
    for ty in editor.section(Section::Globals).map(Type).filter(leads_to_buffer).collect::<Vec<_>>() {
        editor.set_operand(ty.0, 0, StorageClass::StorageBuffer);
        pointers.extend(editor.uses(ty).filter(|at| at.operand.is_none()).map(|at| at.user));
    }
    for &pointer in &pointers {
        if editor.op(pointer) == Op::Variable {
            report(cx, editor, "moved a BufferBlock to the StorageBuffer class", pointer);
            editor.set_operand(pointer, 0, StorageClass::StorageBuffer);
        }
    }
    propagate_storage_class(editor, pointers, StorageClass::StorageBuffer);
    for decoration in decorations {
        match editor.id_at(decoration, 0).is_some_and(|block| editor.has_decoration(block, Decoration::Block)) {
            true => editor.erase(decoration),
            false => editor.set_operand(decoration, 1, Decoration::Block),
        }
    }
    Ok(())
}
