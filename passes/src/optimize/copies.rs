//! Local aggregates that are written once and then only read, through indices that keep them in memory.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Construct, Extract, Load, MemoryOperands, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Type, operands};

use super::privates::Accesses;
use crate::hlsl::gathers;
use crate::util::repair::stores_dominate_loads;
use crate::util::values::MAX_INDICES;
use crate::{Context, Pass, Refusal};
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::analysis::pointers::is_read_only;
use spv_opt_ir::analysis::pointers::{PointerPath, root_of};

pub(crate) const PROPAGATE_COPIES: Pass = Pass::built_in(
    "propagate-copies",
    "Reads a copied array from its source, and a constant one from an initializer",
    propagate,
)
.incremental();

fn propagate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    for function in cx.edited_functions(editor) {
        let mut tables = FxHashMap::default();
        for variable in editor.local_variables(function).collect::<Vec<_>>() {
            if editor.op(variable) != Op::Variable || info.is_volatile(editor, variable) {
                continue;
            }
            let Some(accesses) = Accesses::of(editor, variable) else { continue };
            let Some(value) = only_value(editor, function, variable, &accesses) else { continue };
            if !editor.is_constant(value) {
                read_from_source(editor, &info, function, variable, value, &accesses)
                    .or_else(|| gathers::dissolve(editor, &info, value, &accesses));
                continue;
            }
            accesses.stores.into_iter().for_each(|store| editor.erase(store));
            let key = (value, editor.type_of(variable), editor.is_decorated(variable).then_some(variable));
            match *tables.entry(key).or_insert(variable) {
                first if first == variable => editor.set_operands(variable, operands![StorageClass::Function, value]),
                first => editor.replace(variable, first),
            }
        }
    }
    Ok(())
}

/// The one value that every read of a variable sees.
fn only_value(editor: &Editor, function: Func, variable: Inst, accesses: &Accesses) -> Option<Inst> {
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

/// Whether a pointer leads into a variable that never changes, and that every driver can index.
pub(crate) fn is_fixed_source(module: &Module, info: &ModuleInfo, pointer: Inst) -> bool {
    let root = PointerPath::of(module, pointer).root;
    module.op(root) == Op::Variable
        && is_read_only(module, root)
        && !info.is_volatile_or_coherent(module, pointer)
        && module.built_in(root).is_none_or(|built_in| built_in == BuiltIn::Position)
        && !module.has_decoration(root, Decoration::PerVertexKHR)
}

fn read_from_source(
    editor: &mut Editor,
    info: &ModuleInfo,
    function: Func,
    variable: Inst,
    value: Inst,
    accesses: &Accesses,
) -> Option<()> {
    let (source, path) = source_of(editor, value, &mut 1024).filter(|&(it, _)| is_fixed_source(editor, info, it))?;
    let root = root_of(editor, source);
    // Only a chain of constants from a global can be rebuilt at the start of the function.
    let is_global = source == root || editor.ids(source).all(|operand| editor.function_of(operand).is_none());
    let source_type =
        path.iter().try_fold(editor.pointee_of(source)?, |ty, &index| editor.constituent_type(ty, index))?;
    (is_global && editor.operands(source).len() + path.len() <= MAX_INDICES).then_some(())?;
    let mut retyped = vec![(variable, source_type)];
    for &chain in &accesses.chains {
        let AccessChain { base, indices, .. } = editor.view(chain)?;
        let (_, base_type) =
            *retyped.iter().rev().take(64).chain(retyped.first()).find(|(pointer, _)| *pointer == base)?;
        retyped.push((
            chain,
            indices.iter().try_fold(base_type, |ty, index| {
                editor.constituent_type(ty, editor.constant_u32(index).unwrap_or(0))
            })?,
        ));
    }
    // Aggregates in a buffer have other types than their local copies.
    let keeps_loads = |&(pointer, ty): &(Inst, Type)| {
        editor.pointee_of(pointer) == Some(ty) || editor.users(pointer).all(|it| editor.op(it) != Op::Load)
    };
    retyped.iter().all(keeps_loads).then_some(())?;
    let class = editor.storage_class_of(root)?;
    if !retyped.iter().all(|&(pointer, ty)| can_access_in_place(editor, class, pointer, ty)) {
        return None;
    }

    accesses.stores.iter().for_each(|&store| editor.erase(store));
    let mut chain: Operands = if source == root { operands![root].into() } else { editor.operands(source).into() };
    chain.extend(path.into_iter().map(|index| Operand::Id(editor.u32_constant(index))));
    let (at, ty) = (editor.start_of_code(editor.entry_block(function)?), editor.pointer_type(class, source_type));
    let start = editor.value(at, Op::AccessChain, ty, &chain);
    for (pointer, pointee) in retyped.into_iter().skip(1) {
        let ty = editor.pointer_type(class, pointee);
        editor.set_type(pointer, ty);
    }
    let is_early = |&note: &Inst| editor.is_debug_info(note) && editor.comes_before(note, start);
    let early: Vec<Inst> = editor.weak_uses(variable).map(|note| note.user).filter(is_early).collect();
    early.into_iter().for_each(|note| editor.erase(note));
    editor.replace(variable, start);
    Some(())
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

/// The pointer, and the path within its pointee, that a value was loaded from: at once, or part by part.
pub(crate) fn source_of(module: &Module, value: Inst, fuel: &mut u32) -> Option<(Inst, Path)> {
    *fuel = fuel.checked_sub(1)?;
    if let Some(Load { pointer, memory_operands: MemoryOperands([]), .. }) = module.view(value) {
        return Some((pointer, Path::new()));
    } else if let Some(Extract { composite, indices, .. }) = module.view(value) {
        let (pointer, mut path) = source_of(module, composite, fuel)?;
        path.extend(indices.iter());
        return Some((pointer, path));
    } else if module.op(value) == Op::CopyLogical {
        return source_of(module, module.id_at(value, 0)?, fuel);
    }
    let Construct { constituents: parts, .. } = module.view(value)?;
    let (pointer, mut path) = source_of(module, parts.get(0)?, fuel)?;
    path.pop().filter(|&index| index == 0)?;
    for (index, part) in (0..).zip(parts.iter()).skip(1) {
        source_of(module, part, fuel)
            .filter(|(other, its)| *other == pointer && its.split_last() == Some((&index, &path[..])))?;
    }
    let ty = path.iter().try_fold(module.pointee_of(pointer)?, |ty, &index| module.constituent_type(ty, index))?;
    (module.op(ty) == module.op(module.type_of(value)?) && module.constituent_count(ty) == Some(parts.len() as u32))
        .then_some((pointer, path))
}
