//! Fixes what follows from a change of type.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{Call, Function};
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Type, Use};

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

/// The instructions whose result has this type.
pub(crate) fn values_of_type(module: &Module, ty: Type) -> impl Iterator<Item = Inst> {
    module.uses(ty).filter(|at| at.operand.is_none()).map(|at| at.user)
}

/// The parameter that receives a value, if it is used as an argument.
pub(crate) fn parameter_for(module: &Module, at: Use) -> Option<Inst> {
    let Call { callee, .. } = module.view(at.user)?;
    module.parameters(callee).nth(at.operand?.checked_sub(1)?)
}
