//! 1.4 removes `BufferBlock`: such a buffer becomes a `Block` in the `StorageBuffer` class.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Position, Section, Type, TypeKind, Use, operands};

use crate::util::retype::{erase_if_unused, parameter_for, update_signature, values_of_type};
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
        pointers.extend(values_of_type(editor, ty));
    }
    for &pointer in &pointers {
        if editor.op(pointer) == Op::Variable {
            cx.report(editor, "moved a BufferBlock to the StorageBuffer class", pointer);
            editor.set_operand(pointer, 0, StorageClass::StorageBuffer);
        }
    }
    move_derived_pointers(editor, pointers);
    for decoration in decorations {
        match editor.id_at(decoration, 0).is_some_and(|block| editor.has_decoration(block, Decoration::Block)) {
            true => editor.erase(decoration),
            false => editor.set_operand(decoration, 1, Decoration::Block),
        }
    }
    Ok(())
}

/// The value that points into the same buffer as the pointer that is used `at`.
fn derived_pointer(module: &Module, at: Use) -> Option<Inst> {
    match module.op(at.user) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Some(at.user),
        Op::CopyObject | Op::Select | Op::Phi => Some(at.user),
        _ => parameter_for(module, at),
    }
}

/// Moves each pointer that derives from one of `moved` into `StorageBuffer`, where those already are.
fn move_derived_pointers(editor: &mut Editor, mut moved: Vec<Inst>) {
    const CLASS: StorageClass = StorageClass::StorageBuffer;
    let mut strided = FxHashMap::default();
    while let Some(pointer) = moved.pop() {
        for derived in editor.uses(pointer).filter_map(|at| derived_pointer(editor, at)).collect::<Vec<Inst>>() {
            let Some(old) = editor.type_of(derived) else { continue };
            let TypeKind::Pointer { class, pointee } = editor.kind(old) else { continue };
            if class == CLASS {
                continue;
            }
            let new = match editor.is_decorated(old) {
                false => editor.pointer_type(CLASS, pointee),
                true => *strided.entry(old).or_insert_with(|| {
                    let at = Position::EndOfSection(Section::Globals);
                    let new = editor.insert(at, Op::TypePointer, None, operands![CLASS, pointee]);
                    editor.copy_decorations(old.0, new);
                    Type(new)
                }),
            };
            editor.set_type(derived, new);
            if editor.op(derived) == Op::FunctionParameter
                && let Some(function) = editor.function_of(derived)
            {
                update_signature(editor, function);
            }
            erase_if_unused(editor, old);
            moved.push(derived);
        }
    }
}
