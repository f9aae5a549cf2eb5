//! Gives the members of a named struct the lowest offsets that a set of rules allows, in their order.
//!
//! The strides and offsets inside the members stay, since other structs may share those types.

use std::str::FromStr;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::interface::has_open_length;
use spv_opt_ir::analysis::layout::LayoutRules;
use spv_opt_ir::grammar::{Decoration, MemoryAccess, Op, OperandKind, StorageClass};
use spv_opt_ir::view::{Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Operand, Section, Type, escape_controls};

use crate::pass::Flags;
use crate::util::masked::{Masked, split_copy};
use crate::{Pass, Refusal};

const CODE: &str = "struct-packing";

/// The rules that [`Pass::pack_struct`] follows. It parses from the names that `spirv-opt` has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Those of a uniform buffer.
    Std140,
    /// Those of a storage buffer.
    Std430,
    /// As `Std140`, but a member may follow right behind the last element of an array or a matrix.
    HlslCbuffer,
    /// Everything is aligned as its scalars are.
    Scalar,
}

impl FromStr for Packing {
    type Err = String;

    fn from_str(name: &str) -> Result<Packing, String> {
        match name {
            "std140" | "std140EnhancedLayout" => Ok(Packing::Std140),
            "std430" | "std430EnhancedLayout" => Ok(Packing::Std430),
            "hlslCbuffer" | "hlslCbufferPackOffset" => Ok(Packing::HlslCbuffer),
            "scalar" | "scalarEnhancedLayout" => Ok(Packing::Scalar),
            _ => Err(format!("expected `std140`, `std430`, `hlslCbuffer` or `scalar`, found `{name}`")),
        }
    }
}

impl Packing {
    fn rules(self) -> LayoutRules {
        match self {
            Packing::Std140 | Packing::HlslCbuffer => LayoutRules::Std140,
            Packing::Std430 => LayoutRules::Std430,
            Packing::Scalar => LayoutRules::Scalar,
        }
    }

    /// Whether the bytes from the end of a member up to its alignment stay empty.
    fn pads(self, module: &Module, member: Type) -> bool {
        let is_sequence = matches!(module.op(member), Op::TypeArray | Op::TypeMatrix);
        module.op(module.without_arrays(member)) == Op::TypeStruct || is_sequence && self != Packing::HlslCbuffer
    }
}

impl Pass {
    /// Packs the members of each struct that has this name and has offsets.
    pub fn pack_struct(name: impl Into<String>, packing: Packing) -> Pass {
        let name = name.into();
        Pass::parameterized("pack-struct", move |editor, _| pack_structs(editor, &name, packing))
            .with(Flags::ALTERS_BEHAVIOUR.union(Flags::DRIVEN_BY_USER))
    }
}

fn pack_structs(editor: &mut Editor, name: &str, packing: Packing) -> Result<(), Refusal> {
    let is_named = |&ty: &Type| editor.name(ty).is_some_and(|own| own == name);
    let has_offsets = |&ty: &Type| editor.member_decorations(ty).any(|it| it.kind == Decoration::Offset);
    let structs: Vec<Type> = editor.section(Section::Globals).map(Type).filter(has_offsets).filter(is_named).collect();
    if structs.is_empty() {
        return Err(Refusal::new(CODE, format!("no struct with offsets is named `{}`", escape_controls(name))));
    }
    let before = editor.now();
    for &ty in &structs {
        let offsets = packed_offsets(editor, ty, packing).map_err(|why| Refusal::new(CODE, why).at(editor, ty.0))?;
        let stated = editor.member_decorations(ty).filter(|it| it.kind == Decoration::Offset);
        let stated: Vec<(Inst, u32)> = stated.filter_map(|it| Some((it.inst, it.member?))).collect();
        for (decoration, member) in stated {
            if let Some(&offset) = offsets.get(member as usize) {
                editor.set_operand(decoration, editor.operands(decoration).len() - 1, offset);
            }
        }
    }
    if editor.now() != before && lie_behind_addresses(editor, structs) {
        lower_alignments(editor);
    }
    Ok(())
}

fn packed_offsets(editor: &Editor, ty: Type, packing: Packing) -> Result<Vec<u32>, String> {
    let layouts = editor.layouts();
    let members = layouts.members(editor, ty);
    let mut offsets = Vec::new();
    let mut end = 0u64;
    for (index, member) in members.iter().enumerate() {
        if index + 1 < members.len() && has_open_length(editor, member.ty) {
            return Err(format!("the size of member {index} waits for specialization"));
        }
        let layout = layouts.of_member(editor, member, packing.rules());
        let layout = layout.map_err(|_| format!("the strides or offsets inside member {index} break these rules"))?;
        let offset = end.checked_next_multiple_of(layout.alignment).and_then(|offset| u32::try_from(offset).ok());
        let offset = offset.ok_or_else(|| format!("the offset of member {index} would not fit in 32 bits"))?;
        offsets.push(offset);
        let padding_unit = if packing.pads(editor, member.ty) { layout.alignment } else { 1 };
        end = layout.size.saturating_add(offset.into()).checked_next_multiple_of(padding_unit).unwrap_or(u64::MAX);
    }
    Ok(offsets)
}

/// Whether a physical pointer leads to something that holds one of the types.
fn lie_behind_addresses(module: &Module, mut pending: Vec<Type>) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        for user in module.users(ty).filter(|&user| seen.insert(user)) {
            match module.op(user) {
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => pending.push(Type(user)),
                _ if module.storage_class(Type(user)).or(module.storage_class_of(user)) == Some(PHYSICAL) => {
                    return true;
                }
                _ => {}
            }
        }
    }
    false
}

const PHYSICAL: StorageClass = StorageClass::PhysicalStorageBuffer;

/// An access by address promises an alignment that followed from the old offsets. That of its scalars still holds.
fn lower_alignments(editor: &mut Editor) {
    let is_physical = |module: &Module, pointer| module.storage_class_of(pointer) == Some(PHYSICAL);
    for copy in editor.insts_where(|op| op == Op::CopyMemory) {
        if editor.ids(copy).any(|pointer| is_physical(editor, pointer)) {
            split_copy(editor, copy);
        }
    }
    let layouts = editor.layouts();
    for access in editor.insts_where(|op| matches!(op, Op::Load | Op::Store)) {
        let loaded = editor.view(access).map(|load: Load| (load.pointer, access));
        let moved = loaded.or(editor.view(access).map(|store: Store| (store.pointer, store.object)));
        let value = moved.filter(|&(pointer, _)| is_physical(editor, pointer)).map(|(_, value)| value);
        let Some(ty) = value.and_then(|value| editor.type_of(value)) else { continue };
        let least = layouts.largest_scalar(editor, ty).max(1);
        Masked::edit(editor, access, OperandKind::MemoryAccess, |mask| {
            if mask.parameter(MemoryAccess::Aligned).and_then(Operand::word) > Some(least) {
                mask.set(MemoryAccess::Aligned, Some(least.into()));
            }
        });
    }
}
