//! The members of an input have no offsets, and those of an output have them only for transform feedback.
//!
//! Front ends leave them there when one struct serves both a buffer and an interface.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, Section, Type, TypeKind};

use crate::util::copy_logical::convert_accesses;
use crate::util::declarations::Goal;
use crate::util::retype::values_of_type;
use crate::{Context, Refusal};

pub(crate) fn strip_interface_offsets(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pointer_types: Vec<Type> =
        editor.globals_with(Op::TypePointer).map(Type).filter(|&ty| leads_to_offsets(editor, ty)).collect();
    if pointer_types.is_empty() || has_task_memory(editor) {
        return Ok(());
    }
    if has_transform_feedback(editor, Goal::of(editor, cx)) {
        pointer_types.retain(|&ty| editor.storage_class(ty) == Some(StorageClass::Input));
    }
    for &pointer_type in &pointer_types {
        let Some(structure) = editor.pointee(pointer_type) else { continue };
        cx.report(editor, "removed the offsets from the members of an interface", pointer_type.0);
        if is_laid_out_elsewhere(editor, structure, &pointer_types) {
            let clone = clone_without_offsets(editor, structure);
            editor.set_operand(pointer_type.0, 1, clone);
            let pointers: Vec<Inst> = values_of_type(editor, pointer_type).collect();
            convert_accesses(editor, &pointers);
        } else {
            let offsets: Vec<Inst> = offsets(editor, structure).collect();
            for offset in offsets {
                editor.erase(offset);
            }
        }
    }
    Ok(())
}

fn offsets(module: &Module, structure: Type) -> impl Iterator<Item = Inst> {
    module.member_decorations(structure).filter(|each| each.kind == Decoration::Offset).map(|each| each.inst)
}

/// Whether a type is that of an input or output variable whose members have offsets.
fn leads_to_offsets(module: &Module, ty: Type) -> bool {
    let TypeKind::Pointer { class: StorageClass::Input | StorageClass::Output, pointee } = module.kind(ty) else {
        return false;
    };
    offsets(module, pointee).next().is_some()
        && values_of_type(module, ty).any(|value| module.op(value) == Op::Variable)
}

/// NV task and mesh shaders pass a block by its offsets.
fn has_task_memory(module: &Module) -> bool {
    module.entry_points().any(|(_, entry)| matches!(entry.model, ExecutionModel::TaskNV | ExecutionModel::MeshNV))
}

fn has_transform_feedback(module: &Module, goal: Goal) -> bool {
    let captures = |inst| module.as_decoration(inst).is_some_and(|each| each.kind == Decoration::XfbBuffer);
    module.section(Section::Annotations).any(captures)
        || module.has_capability(Capability::TransformFeedback) && goal.offers(module, Capability::TransformFeedback)
}

/// Whether anything but these pointer types may depend on the offsets of a struct.
fn is_laid_out_elsewhere(module: &Module, structure: Type, stripped: &[Type]) -> bool {
    let may_depend = |user: Inst| match module.storage_class(Type(user)) {
        Some(StorageClass::Function | StorageClass::Private) => false,
        Some(_) => !stripped.contains(&Type(user)),
        None => module.op(user).is_type() && module.op(user) != Op::TypeFunction,
    };
    let has_untyped_pointers = module.globals_with(Op::TypeUntypedPointerKHR).next().is_some();
    has_untyped_pointers || module.users(structure).any(may_depend)
}

/// A struct with the same members, names and decorations, but for the offsets.
fn clone_without_offsets(editor: &mut Editor, structure: Type) -> Type {
    let members = Operands::from_slice(editor.operands(structure));
    let clone = editor.insert(Position::After(structure.0), Op::TypeStruct, None, &members);
    editor.copy_names(structure.0, clone);
    editor.copy_decorations(structure.0, clone);
    let kept = editor.member_decorations(structure).filter(|each| each.kind != Decoration::Offset);
    let kept: Vec<Inst> = kept.map(|each| each.inst).collect();
    for decoration in kept {
        let on_clone = |id| if id == structure.0 { clone } else { id };
        editor.copy(decoration, Position::EndOfSection(Section::Annotations), on_clone);
    }
    Type(clone)
}
