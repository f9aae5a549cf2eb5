//! What is done with a variable.

use spv_opt_ir::analysis::pointers::{Access, AccessKind, accesses};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, ImageTexelPointer, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Operands};

use super::values::Insts;

/// Whether an access is a load or a store that asks for no ordering.
#[inline]
pub(crate) fn is_ordinary(module: &Module, Access { user, kind, .. }: Access) -> bool {
    match kind {
        AccessKind::Load => module.view(user).is_some_and(|load: Load| load.memory_operands.is_ordinary()),
        AccessKind::Store => module.view(user).is_some_and(|store: Store| store.memory_operands.is_ordinary()),
        _ => false,
    }
}

/// For a load or store that is moved to another variable, where the alignment that it promises may not hold.
pub(crate) fn forget_alignment(editor: &mut Editor, access: Inst) {
    let of_load = editor.view(access).map(|load: Load| load.memory_operands);
    let memory_operands = of_load.or_else(|| editor.view(access).map(|store: Store| store.memory_operands));
    let Some(memory_operands) = memory_operands.filter(|it| it.mask().contains(MemoryAccess::Aligned)) else { return };
    let mut operands = Operands::from_slice(editor.operands(access));
    let mask_at = operands.len() - memory_operands.0.len();
    operands[mask_at] = MemoryAccess(memory_operands.mask().0 & !MemoryAccess::Aligned.0).into();
    // The alignment is the first operand after the mask.
    operands.remove(mask_at + 1);
    editor.set_operands(access, &operands);
}

/// A new local variable for a value to pass through.
pub(crate) fn add_carrier(editor: &mut Editor, value: Inst) -> Option<Inst> {
    let ty = editor.type_of(value)?;
    let variable = editor.add_local(editor.function_of(value)?, ty);
    editor.inherit_precision(value, variable);
    if editor.storage_class(editor.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
        editor.decorate(variable, Decoration::AliasedPointer, &[]);
    }
    Some(variable)
}

/// The accesses of a variable that is only loaded and stored, by kind.
#[derive(Default)]
pub(crate) struct LoadsAndStores {
    /// Each comes after its base.
    pub chains: Insts,
    pub loads: Insts,
    pub stores: Insts,
}

impl LoadsAndStores {
    /// None if the variable is used in any other way.
    pub(crate) fn of(module: &Module, variable: Inst) -> Option<LoadsAndStores> {
        let mut found = LoadsAndStores::default();
        for access @ Access { user, kind, .. } in accesses(module, variable) {
            match kind {
                AccessKind::Derive if module.view::<AccessChain>(user).is_some() => found.chains.push(user),
                AccessKind::Load if is_ordinary(module, access) => found.loads.push(user),
                AccessKind::Store if is_ordinary(module, access) => found.stores.push(user),
                // In raw HLSL output it reads a copy of an image.
                _ if module.view::<ImageTexelPointer>(user).is_some() && module.op(variable) == Op::Variable => {
                    found.loads.push(user)
                }
                _ if module.op(user) == Op::EntryPoint => {}
                _ => return None,
            }
        }
        Some(found)
    }
}
