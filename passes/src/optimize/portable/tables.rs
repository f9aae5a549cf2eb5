//! Keeps SPIRV-Cross from taking an array that is overwritten for a table of constants.
//!
//! Where one block has all the writes, it counts them only up to the first access chain, and overlooks `OpCopyMemory`.
//! If that leaves one store of a constant, every read gets that constant. It is right about a variable with an initializer.

use spv_opt_ir::grammar::StorageClass;
use spv_opt_ir::view::{CopyMemory, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Section, TypeKind, operands};

use crate::util::values::Insts;

pub(super) fn initialize_false_tables(editor: &mut Editor, function: Func) {
    let mut variables: Insts = editor.local_variables(function).collect();
    // It takes a private variable for a local one where there is no other function.
    if editor.functions().nth(1).is_none() {
        let is_private = |&inst: &Inst| editor.view(inst).is_some_and(|it: Variable| it.class == StorageClass::Private);
        variables.extend(editor.section(Section::Globals).filter(is_private));
    }
    for variable in variables {
        if let Some(Variable { class, initializer: None, .. }) = editor.view(variable)
            && let Some(constant) = false_table(editor, variable)
        {
            editor.set_operands(variable, operands![class, constant]);
        }
    }
}

/// A constant that is stored to an array, if one block has that and all the other writes of the whole array.
fn false_table(module: &Module, variable: Inst) -> Option<Inst> {
    let array = module.pointee_of(variable).filter(|&ty| matches!(module.kind(ty), TypeKind::Array { .. }))?;
    let is_write = |&user: &Inst| {
        let stored_to = module.view(user).map(|it: Store| it.pointer);
        stored_to.or_else(|| module.view(user).map(|it: CopyMemory| it.target)) == Some(variable)
    };
    let writes: Insts = module.users(variable).filter(is_write).collect();
    let (&first, others @ [_, ..]) = writes.split_first()? else { return None };
    if others.iter().any(|&other| module.block_of(other) != module.block_of(first)) {
        return None;
    }
    let stored = writes.iter().filter_map(|&write| module.view(write)).map(|it: Store| it.object);
    stored.filter(|&object| module.op(object).is_constant() && module.type_of(object) == Some(array)).min()
}
