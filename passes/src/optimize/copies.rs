//! Local aggregates that are written once and then only read, through indices that keep them in memory.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Construct, Extract, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Type, operands};

use super::facts::{Facts, root_of};
use super::fold::is_known;
use super::privates::Accesses;
use super::values::{MOST_INDICES, Path, is_read_only};
use crate::{Context, Pass, Refusal};

pub(crate) const PROPAGATE_COPIES: Pass = Pass::built_in(
    "propagate-copies",
    "Reads a copied array from its source, and a constant one from an initializer",
    propagate,
)
.incremental();

fn propagate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let facts = cx.facts(editor);
    for function in cx.edited_functions(editor) {
        for variable in editor.local_variables(function).collect::<Vec<_>>() {
            if editor.op(variable) == Op::Variable
                && editor.operands(variable).len() == 1
                && !facts.is_volatile(editor, variable)
            {
                propagate_one(editor, &facts, function, variable);
            }
        }
    }
    Ok(())
}

/// A read before the store is undefined, so it may as well see the stored value.
fn propagate_one(editor: &mut Editor, facts: &Facts, function: Func, variable: Inst) -> Option<()> {
    let accesses = Accesses::of(editor, variable)?;
    let Store { pointer, object, .. } = editor.view(*accesses.stores.first()?)?;
    let stores_the_same =
        |&store: &Inst| editor.view(store).is_some_and(|it: Store| (it.pointer, it.object) == (variable, object));
    if pointer != variable
        || !accesses.stores.iter().all(stores_the_same)
        || editor.type_of(object) != editor.pointee_of(variable)
    {
        return None;
    }
    if is_known(editor, object) {
        editor.set_operands(variable, operands![StorageClass::Function, object]);
        accesses.stores.into_iter().for_each(|store| editor.erase(store));
        return None;
    }

    let (source, path) = source_of(editor, object, &mut 1024)?;
    let root = root_of(editor, source);
    let is_fixed = editor.op(root) == Op::Variable && is_read_only(editor, root) && !facts.is_watched(editor, source);
    // Only a chain of constants from a global can be rebuilt at the start of the function.
    let is_global = source == root || editor.ids(source).all(|operand| editor.function_of(operand).is_none());
    let source_type = path.iter().try_fold(editor.pointee_of(source)?, |ty, &index| editor.part_type(ty, index))?;
    let is_indexable = editor.built_in(root).is_none() && !editor.has_decoration(root, Decoration::PerVertexKHR);
    (is_fixed && is_global && is_indexable && editor.operands(source).len() + path.len() <= MOST_INDICES)
        .then_some(())?;
    let mut retyped = vec![(variable, source_type)];
    for &chain in &accesses.chains {
        let AccessChain { base, indices, .. } = editor.view(chain)?;
        let (_, base_type) =
            *retyped.iter().rev().take(64).chain(retyped.first()).find(|(pointer, _)| *pointer == base)?;
        retyped.push((
            chain,
            indices
                .iter()
                .try_fold(base_type, |ty, index| editor.part_type(ty, editor.constant_u32(index).unwrap_or(0)))?,
        ));
    }
    // Aggregates in a buffer have other types than their local copies.
    let keeps_loads = |&(pointer, ty): &(Inst, Type)| {
        editor.pointee_of(pointer) == Some(ty) || editor.users(pointer).all(|it| editor.op(it) != Op::Load)
    };
    retyped.iter().all(keeps_loads).then_some(())?;

    let class = editor.storage_class_of(root)?;
    accesses.stores.iter().for_each(|&store| editor.erase(store));
    let mut chain: Operands = if source == root { operands![root].into() } else { editor.operands(source).into() };
    chain.extend(path.into_iter().map(|index| Operand::Id(editor.u32_constant(index))));
    let (at, ty) = (editor.start_of_code(editor.entry_block(function)?), editor.pointer_type(class, source_type));
    let start = editor.value(at, Op::AccessChain, ty, &chain);
    for (pointer, pointee) in retyped.into_iter().skip(1) {
        let ty = editor.pointer_type(class, pointee);
        editor.set_type(pointer, ty);
    }
    editor.replace(variable, start);
    Some(())
}

/// The pointer, and the path within its pointee, that a value was loaded from: at once, or part by part.
fn source_of(module: &Module, value: Inst, fuel: &mut u32) -> Option<(Inst, Path)> {
    *fuel = fuel.checked_sub(1)?;
    if let Some(Load { pointer, access: [], .. }) = module.view(value) {
        return Some((pointer, Path::new()));
    } else if let Some(Extract { composite, indices, .. }) = module.view(value) {
        let (pointer, mut path) = source_of(module, composite, fuel)?;
        path.extend(indices.iter());
        return Some((pointer, path));
    } else if module.op(value) == Op::CopyLogical {
        return source_of(module, module.id_at(value, 0)?, fuel);
    }
    let Construct { parts, .. } = module.view(value)?;
    let (pointer, mut path) = source_of(module, parts.get(0)?, fuel)?;
    path.pop().filter(|&index| index == 0)?;
    for (index, part) in (0..).zip(parts.iter()).skip(1) {
        source_of(module, part, fuel)
            .filter(|(other, its)| *other == pointer && its.split_last() == Some((&index, &path[..])))?;
    }
    let ty = path.iter().try_fold(module.pointee_of(pointer)?, |ty, &index| module.part_type(ty, index))?;
    (module.op(ty) == module.op(module.type_of(value)?) && module.part_count(ty) == Some(parts.len() as u32))
        .then_some((pointer, path))
}
