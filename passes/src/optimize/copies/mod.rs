//! Copy propagation for local aggregates that are written once and then only read, through indices that keep them in
//! memory.

mod gathers;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::PointerPath;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Type, operands};

use crate::util::repair::stores_dominate_loads;
use crate::util::values::MAX_INDICES;
use crate::util::variables::{LoadsAndStores, Source, forget_alignment};
use crate::{Context, Pass, Refusal};

pub(crate) const PROPAGATE_COPIES: Pass = Pass::built_in(
    "propagate-copies",
    "Reads a copied array from its source, and a constant one from an initializer",
    propagate,
)
.incremental();

/// How many instructions a value is traced through.
const MAX_TRACED: u32 = 1024;

fn propagate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    for function in cx.edited_functions(editor) {
        let mut tables = FxHashMap::default();
        for variable in editor.local_variables(function).collect::<Vec<_>>() {
            if editor.op(variable) != Op::Variable || info.is_volatile(editor, variable) {
                continue;
            }
            let Some(accesses) = LoadsAndStores::of(editor, variable) else { continue };
            let Some(value) = only_value(editor, function, variable, &accesses) else { continue };
            if editor.is_constant(value) {
                for store in accesses.stores {
                    editor.erase(store);
                }
                let key = (value, editor.type_of(variable), editor.is_decorated(variable).then_some(variable));
                match *tables.entry(key).or_insert(variable) {
                    first if first == variable => {
                        editor.set_operands(variable, operands![StorageClass::Function, value])
                    }
                    first => editor.replace(variable, first),
                }
            } else if let Some(plan) = InPlace::plan(editor, &info, variable, value, &accesses) {
                for store in accesses.stores {
                    editor.erase(store);
                }
                for load in accesses.loads {
                    forget_alignment(editor, load);
                }
                plan.apply(editor, function, variable);
            } else {
                gathers::dissolve(editor, &info, value, &accesses);
            }
        }
    }
    Ok(())
}

/// The one value that every read of a variable sees.
fn only_value(editor: &Editor, function: Func, variable: Inst, accesses: &LoadsAndStores) -> Option<Inst> {
    let module: &Module = editor;
    let stored = |&store: &Inst| module.view(store).filter(|it: &Store| it.pointer == variable).map(|it| it.object);
    let Variable { initializer, .. } = module.view(variable)?;
    let value = initializer.or_else(|| stored(accesses.stores.first()?))?;
    let is_only = accesses.stores.iter().all(|store| stored(store) == Some(value));
    let ty = module.type_of(value).filter(|&ty| is_only && Some(ty) == module.pointee_of(variable))?;
    // A read before the store sees an unset variable, which only a zero may stand in for. Resources have none.
    let is_always_set = initializer.is_some()
        || module.is_zero(value)
        || module.is_resource(module.without_arrays(ty))
        || stores_dominate_loads(editor, function, &accesses.stores, &accesses.loads);
    is_always_set.then_some(value)
}

/// How to read a copy from its source.
struct InPlace {
    /// The way to the pointer that was loaded.
    loaded: PointerPath,
    source: Source,
    class: StorageClass,
    /// Each access chain into the copy, with what it points to in the source.
    chains: Vec<(Inst, Type)>,
}

impl InPlace {
    fn plan(module: &Module, info: &ModuleInfo, copy: Inst, value: Inst, accesses: &LoadsAndStores) -> Option<InPlace> {
        let source = Source::of(module, value, &mut { MAX_TRACED })?;
        let loaded = source.in_read_only_variable(module, info)?;
        // Only a chain of constants can be rebuilt at the start of the function.
        let is_global = loaded.indices.iter().all(|&index| module.function_of(index).is_none());
        if !is_global || loaded.indices.len() + source.path.len() >= MAX_INDICES {
            return None;
        }
        let class = module.storage_class_of(loaded.root)?;
        let whole = source.ty(module)?;
        let in_source = |&chain: &Inst| {
            let path = PointerPath::of(module, chain);
            let step = |ty, &index| module.constituent_type(ty, module.constant_u32(index).unwrap_or(0));
            let ty = path.indices.iter().try_fold(whole, step).filter(|_| path.root == copy)?;
            Some((chain, ty))
        };
        let chains: Vec<(Inst, Type)> = accesses.chains.iter().map(in_source).collect::<Option<_>>()?;
        // Aggregates in a buffer have other types than their local copies.
        let keeps_loads = |pointer, ty| {
            module.pointee_of(pointer) == Some(ty) || module.users(pointer).all(|user| module.op(user) != Op::Load)
        };
        let mut pointers = chains.iter().copied().chain([(copy, whole)]);
        let fits =
            pointers.all(|(pointer, ty)| keeps_loads(pointer, ty) && can_access_in_place(module, class, pointer, ty));
        fits.then_some(InPlace { loaded, source, class, chains })
    }

    fn apply(self, editor: &mut Editor, function: Func, copy: Inst) {
        let Some(entry) = editor.entry_block(function) else { return };
        let mut indices = self.loaded.indices;
        indices.extend(self.source.path.into_iter().map(|index| editor.u32_constant(index)));
        let start = editor.at(editor.start_of_code(entry)).access_chain(self.loaded.root, &indices);
        for (chain, pointee) in self.chains {
            let ty = editor.pointer_type(self.class, pointee);
            editor.set_type(chain, ty);
        }
        let is_early = |&user: &Inst| editor.is_debug_info(user) && editor.comes_before(user, start);
        let early: Vec<Inst> = editor.weak_uses(copy).map(|at| at.user).filter(is_early).collect();
        for description in early {
            editor.erase(description);
        }
        editor.replace(copy, start);
    }
}

/// Whether what is done with a pointer into a local copy may be done in a block of `class`, where it points to `ty`.
fn can_access_in_place(module: &Module, class: StorageClass, pointer: Inst, ty: Type) -> bool {
    if !matches!(class, StorageClass::Uniform | StorageClass::PushConstant) {
        return true;
    }
    module.users(pointer).all(|user| match module.view(user) {
        Some(AccessChain { indices, .. }) => {
            let step = |ty, index| {
                let constant = module.constant_u32(index);
                if constant.is_none() && !takes_any_index(module, class, ty) {
                    return None;
                }
                module.constituent_type(ty, constant.unwrap_or(0))
            };
            indices.iter().try_fold(ty, step).is_some()
        }
        // naga transposes a row-major matrix only if it is loaded by itself.
        None => module.op(user) != Op::Load || !matches!(module.op(ty), Op::TypeStruct | Op::TypeArray),
    })
}

/// Whether a composite in a block may have an index that differs between invocations.
fn takes_any_index(module: &Module, class: StorageClass, ty: Type) -> bool {
    match module.op(ty) {
        // Vulkan wants a uniform index into push constants, and a capability for one into an array of blocks.
        Op::TypeArray => {
            class != StorageClass::PushConstant && !module.has_decoration(module.without_arrays(ty), Decoration::Block)
        }
        // naga wants a constant for a column of a row-major matrix.
        op => op == Op::TypeVector,
    }
}
