//! What is done with a variable, and where its value comes from.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{Access, AccessKind, Path, PointerPath, accesses, is_read_only};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Construct, Extract, ImageTexelPointer, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Operands, Type};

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

/// Where a value was loaded from, at once or constituent by constituent.
#[derive(PartialEq)]
pub(crate) struct Source {
    pub pointer: Inst,
    /// The way from the pointee to the value.
    pub path: Path,
}

impl Source {
    /// Looks at no more than `fuel` instructions.
    pub(crate) fn of(module: &Module, value: Inst, fuel: &mut u32) -> Option<Source> {
        *fuel = fuel.checked_sub(1)?;
        if let Some(Load { pointer, memory_operands, .. }) = module.view(value) {
            return memory_operands.is_empty().then(|| Source { pointer, path: Path::new() });
        }
        if let Some(Extract { composite, indices, .. }) = module.view(value) {
            let mut source = Source::of(module, composite, fuel)?;
            source.path.extend(indices.iter());
            return Some(source);
        }
        if module.op(value) == Op::CopyLogical {
            return Source::of(module, module.ids(value).next()?, fuel);
        }
        let Construct { constituents, .. } = module.view(value)?;
        let mut whole = None;
        for (constituent, index) in constituents.iter().zip(0..) {
            let mut source = Source::of(module, constituent, fuel)?;
            if source.path.pop() != Some(index) || whole.as_ref().is_some_and(|whole| *whole != source) {
                return None;
            }
            whole = Some(source);
        }
        let ty = whole.as_ref()?.ty(module)?;
        let is_alike = module.op(ty) == module.op(module.type_of(value)?);
        whole.filter(|_| is_alike && module.constituent_count(ty) == Some(constituents.len() as u32))
    }

    /// The type that the value has at its source.
    pub(crate) fn ty(&self, module: &Module) -> Option<Type> {
        self.path.iter().try_fold(module.pointee_of(self.pointer)?, |ty, &index| module.constituent_type(ty, index))
    }

    /// The path of the pointer, if it leads into a variable that never changes and that every driver can index.
    pub(crate) fn in_read_only_variable(&self, module: &Module, info: &ModuleInfo) -> Option<PointerPath> {
        let path = PointerPath::of(module, self.pointer);
        let is_fixed = module.op(path.root) == Op::Variable
            && is_read_only(module, path.root)
            && !info.is_volatile_or_coherent(module, self.pointer)
            && module.built_in(path.root).is_none_or(|built_in| built_in == BuiltIn::Position)
            && !module.has_decoration(path.root, Decoration::PerVertexKHR);
        is_fixed.then_some(path)
    }
}
