//! Mending what follows from a change of type.

use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::view::Function;
use spv_opt_ir::{Editor, Func, Inst, Operand, Operands, Position, Section, Type, TypeKind, Use, operands};

/// Gives a function the type that its result and parameters now have.
pub(crate) fn update_signature(editor: &mut Editor, function: Func) {
    let Some(Function { signature: old, .. }) = editor.view(function) else { return };
    let values = [function.0].into_iter().chain(editor.parameters(function));
    let types: Operands = values.filter_map(|value| editor.type_of(value)).map(Operand::from).collect();
    let new = editor.intern_type(Op::TypeFunction, &types);
    editor.set_operand(function.0, 1, new);
    erase_if_unused(editor, old);
}

/// Replaces a type everywhere. Function types that become equal are merged, since they may be declared only once.
pub(crate) fn replace_type(editor: &mut Editor, old: Type, new: Type) {
    let signatures: Vec<Inst> = editor.users(old).filter(|&user| editor.op(user) == Op::TypeFunction).collect();
    for signature in signatures {
        if !editor.is_erased(signature) {
            let swap = |&operand: &Operand| if operand == old.into() { new.into() } else { operand };
            let types: Operands = editor.operands(signature).iter().map(swap).collect();
            let merged = editor.intern(Op::TypeFunction, None, &types);
            editor.replace(signature, merged);
        }
    }
    editor.replace(old, new);
}

pub(crate) fn erase_if_unused(editor: &mut Editor, inst: impl Into<Inst>) {
    let inst = inst.into();
    if !editor.is_used(inst) {
        editor.erase(inst);
    }
}

/// Moves each pointer that derives from one of `roots` into `class`, where the roots already are.
pub(crate) fn propagate_storage_class(editor: &mut Editor, mut roots: Vec<Inst>, class: StorageClass) {
    let mut strided = rustc_hash::FxHashMap::default();
    while let Some(pointer) = roots.pop() {
        for Use { user, operand, .. } in editor.uses(pointer).collect::<Vec<_>>() {
            let derived = match (editor.op(user), operand) {
                (Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => {
                    Some(user)
                }
                (Op::CopyObject | Op::Select | Op::Phi, _) => Some(user),
                (Op::FunctionCall, Some(index @ 1..)) => {
                    editor.id_at(user, 0).and_then(|callee| editor.parameters(Func(callee)).nth(index - 1))
                }
                _ => None,
            };
            let Some((derived, old)) = derived.and_then(|derived| Some((derived, editor.type_of(derived)?))) else {
                continue;
            };
            let TypeKind::Pointer { class: old_class, pointee } = editor.kind(old) else { continue };
            if old_class == class {
                continue;
            }
            let new = match editor.is_decorated(old) {
                false => editor.pointer_type(class, pointee),
                true => *strided.entry(old).or_insert_with(|| {
                    let at = Position::EndOfSection(Section::Globals);
                    let new = editor.insert(at, Op::TypePointer, None, operands![class, pointee]);
                    editor.copy_decorations(old.0, new);
                    Type(new)
                }),
            };
            editor.set_type(derived, new);
            if let Some(function) = editor.function_of(derived).filter(|_| derived != user) {
                update_signature(editor, function);
            }
            erase_if_unused(editor, old);
            roots.push(derived);
        }
    }
}
