//! `Aligned` on accesses through physical buffer pointers.
//!
//! Front ends state the alignment of the block that a reference points to, and leave it to a later step to lower that
//! to what each member's offset allows. Claiming less alignment is always safe.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::CopyMemory;
use spv_opt_ir::{Editor, Inst, Module};

use super::has_physical_buffers;
use crate::util::masked::{CopyAccess, Masked, split_copy};
use crate::{Context, Refusal};

fn is_physical(module: &Module, pointer: Inst) -> bool {
    module.storage_class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer)
}

/// A load and a store can each state the alignment of their own side.
fn split_unaligned_copies(editor: &mut Editor) {
    for inst in editor.insts_where(|op| op == Op::CopyMemory) {
        let Some(CopyMemory { target, source, .. }) = editor.view(inst) else { continue };
        let access = CopyAccess::of(editor, inst);
        let is_aligned = [&access.target].into_iter().chain(&access.source).all(|side| side.has(MemoryAccess::Aligned));
        if !is_aligned && (is_physical(editor, target) || is_physical(editor, source)) {
            split_copy(editor, inst);
        }
    }
}

/// Lowers each `Aligned` to what the member's offset allows, and adds a missing one.
pub(crate) fn align_accesses(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !has_physical_buffers(editor) {
        return Ok(());
    }
    split_unaligned_copies(editor);
    let layouts = editor.layouts();
    for inst in editor.insts_where(|op| matches!(op, Op::Load | Op::Store)) {
        let Some(pointer) = editor.id_at(inst, 0).filter(|&pointer| is_physical(editor, pointer)) else { continue };
        let accessed = editor.type_of(inst).or_else(|| editor.type_of(editor.id_at(inst, 1)?));
        let least = accessed.map_or(1, |ty| layouts.largest_scalar(editor, ty).next_power_of_two());
        let of_offset = layouts.chain_offset(editor, pointer).and_then(|offset| offset.alignment());
        let has_changed = Masked::edit(editor, inst, OperandKind::MemoryAccess, |access| {
            let stated = access.parameter(MemoryAccess::Aligned).and_then(|stated| stated.word());
            let allowed = set_bits(stated.unwrap_or(least) | of_offset.unwrap_or(0)).next().unwrap_or(least).max(least);
            if stated.is_none_or(|stated| allowed < stated) {
                access.set(MemoryAccess::Aligned, Some(allowed.into()));
            }
        });
        if has_changed {
            cx.report(editor, "set Aligned to what the layout allows", inst);
        }
    }
    Ok(())
}
