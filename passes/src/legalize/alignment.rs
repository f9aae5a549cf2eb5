//! `Aligned` on accesses through physical buffer pointers.
//!
//! Front ends state the alignment of the block that a reference points to, and leave it to a later step to lower that
//! to what each member's offset allows. Claiming less alignment is always safe.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, CopyMemory};
use spv_opt_ir::{Editor, Inst, InstMap, Module, Section, Type, TypeKind};

use super::{has_physical_buffers, report};
use crate::util::masked::{CopyAccess, Masked, split_copy};
use crate::{Context, Refusal};

#[derive(Clone, Copy, Default)]
struct MemberLayout {
    offset: u32,
    matrix_stride: u32,
    is_row_major: bool,
}

struct Layouts {
    members: FxHashMap<(Type, u32), MemberLayout>,
    /// In bytes.
    largest_scalar: InstMap<u32>,
}

impl Layouts {
    fn new(module: &Module) -> Layouts {
        let mut layouts = Layouts { members: FxHashMap::default(), largest_scalar: InstMap::new(module) };
        for ty in module.section(Section::Globals).filter(|&inst| module.op(inst).is_type()).map(Type) {
            let of_part =
                |part| if module.storage_class(Type(part)).is_some() { 8 } else { layouts.largest_scalar[part] };
            layouts.largest_scalar[ty] = match module.width(ty) {
                Some(width) => width / 8,
                None if module.storage_class(ty).is_some() => 8,
                None => module.ids(ty).map(of_part).max().unwrap_or(0),
            };
            for decorated in module.member_decorations(ty) {
                let layout = layouts.members.entry((ty, decorated.member.unwrap_or(0))).or_default();
                match decorated.kind {
                    Decoration::Offset => layout.offset = decorated.word().unwrap_or(0),
                    Decoration::MatrixStride => layout.matrix_stride = decorated.word().unwrap_or(0),
                    kind => layout.is_row_major |= kind == Decoration::RowMajor,
                }
            }
        }
        layouts
    }

    /// A number whose lowest set bit divides the distance from an access chain's base to its result.
    fn misalignment(&self, module: &Module, pointer: Inst) -> Option<u32> {
        let AccessChain { base, indices, .. } = module.view(pointer)?;
        let (mut ty, mut member) = (module.pointee_of(base)?, MemberLayout::default());
        let (mut offset, mut strides) = (0u32, 0);
        for index in indices.iter() {
            let constant = module.constant_u32(index);
            let stride = match module.kind(ty) {
                TypeKind::Struct => {
                    member = self.members.get(&(ty, constant?)).copied().unwrap_or_default();
                    offset = offset.wrapping_add(member.offset);
                    0
                }
                TypeKind::Matrix { .. } if !member.is_row_major => member.matrix_stride,
                TypeKind::Vector { .. } if member.is_row_major => member.matrix_stride,
                TypeKind::Matrix { .. } | TypeKind::Vector { .. } => self.largest_scalar[ty],
                _ => module.decoration_word(ty, Decoration::ArrayStride).unwrap_or(0),
            };
            match constant {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                None => strides |= stride,
            }
            ty = module.constituent_type(ty, constant.unwrap_or(0))?;
        }
        Some(offset | strides)
    }
}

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
    let layouts = Layouts::new(editor);
    split_unaligned_copies(editor);
    for inst in editor.insts_where(|op| matches!(op, Op::Load | Op::Store)) {
        let Some(pointer) = editor.id_at(inst, 0).filter(|&pointer| is_physical(editor, pointer)) else { continue };
        let accessed = editor.type_of(inst).or_else(|| editor.type_of(editor.id_at(inst, 1)?));
        let least = accessed.map_or(1, |ty| layouts.largest_scalar[ty].next_power_of_two());
        let misalignment = layouts.misalignment(editor, pointer).unwrap_or(0);
        let has_changed = Masked::edit(editor, inst, OperandKind::MemoryAccess, |access| {
            let stated = access.parameter(MemoryAccess::Aligned).and_then(|stated| stated.word());
            let allowed = set_bits(stated.unwrap_or(least) | misalignment).next().unwrap_or(least).max(least);
            if stated.is_none_or(|stated| allowed < stated) {
                access.set(MemoryAccess::Aligned, Some(allowed.into()));
            }
        });
        if has_changed {
            report(cx, editor, "set Aligned to what the layout allows", inst);
        }
    }
    Ok(())
}
