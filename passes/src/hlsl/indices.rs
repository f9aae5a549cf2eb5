//! Turns a run-time index that no shader may have into a choice among the elements.
//!
//! Those are the indices into local arrays of resources or of interpolants, and into global arrays of structs of
//! resources. This is the last resort, after unrolling and copy propagation.

use spv_opt_ir::analysis::pointers::{PointerPath, root_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Position, Type};
use spv_opt_validate::Relax;

use crate::util::dispatch::select;
use crate::util::resources::{ResourceTypes, computed_from, interpolant_of, leads_to_struct};
use crate::util::values::Insts;
use crate::util::variables::LoadsAndStores;
use crate::{Context, Pass, Refusal};

pub(crate) const EXPAND_INDICES: Pass = Pass::built_in(
    "expand-indices",
    "Turns a run-time index into local resources into a choice among them",
    expand_indices,
)
.incremental();

/// The most elements that one access chooses among.
pub(super) const MAX_ELEMENTS: usize = 4096;

fn expand_indices(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    // The choices are not valid until `resolve-choices` has had them.
    if !cx.relaxed.contains(Relax::BEFORE_HLSL_LEGALIZATION) {
        return Ok(());
    }
    let types = ResourceTypes::new(editor);
    for function in cx.edited_functions(editor) {
        let interpolants = editor.descendants(function).filter_map(|inst| interpolant_of(editor, inst));
        let interpolated =
            computed_from(editor, interpolants.filter(|&it| editor.storage_class_of(it).is_none()), |op| {
                op != Op::AccessChain
            });
        let mut variables: Vec<Inst> =
            editor.local_variables(function).filter(|&it| types.is_held_by(editor, it)).collect();
        let copies =
            interpolated.into_iter().filter(|&value| editor.storage_class_of(value) == Some(StorageClass::Function));
        variables.extend(copies.map(|pointer| root_of(editor, pointer)));
        for variable in variables {
            expand_accesses(editor, variable);
        }
        if cx.target().is_vulkan() {
            let chains = editor.descendants(function).filter(|&inst| editor.view::<AccessChain>(inst).is_some());
            for chain in chains.collect::<Vec<_>>() {
                expand_chain(editor, chain);
            }
        }
    }
    Ok(())
}

/// One of the places that a pointer may lead to.
struct Element {
    pointer: Inst,
    is_chosen: Inst,
}

/// The places that a pointer may lead to by its run-time indices into the arrays that `is_expanded` picks.
/// None if it has no such index, or leads to too many.
fn elements(
    editor: &mut Editor,
    at: Position,
    pointer: Inst,
    is_expanded: impl Fn(&Module, Type) -> bool,
) -> Option<Vec<Element>> {
    let path = PointerPath::of(editor, pointer);
    let mut open = Vec::new();
    for (position, (composite, index)) in path.steps(editor).enumerate() {
        if editor.constant_bits(index).is_none()
            && editor.op(composite) == Op::TypeArray
            && is_expanded(editor, composite)
        {
            open.push((position, editor.type_of(index)?, editor.constituent_count(composite)? as usize));
        }
    }
    let count = open.iter().fold(1usize, |count, &(.., length)| count.saturating_mul(length));
    if open.is_empty() || count > MAX_ELEMENTS {
        return None;
    }
    let element = |mut number: usize| {
        let mut indices = path.indices.clone();
        let mut tests = Insts::new();
        for &(position, ty, length) in open.iter().rev() {
            indices[position] = editor.constant(ty, (number % length) as u64);
            tests.push(editor.at(at).compare(Op::IEqual, path.indices[position], indices[position]));
            number /= length;
        }
        let is_chosen = tests.into_iter().reduce(|all, test| editor.at(at).binary(Op::LogicalAnd, all, test))?;
        Some(Element { pointer: editor.at(at).access_chain(path.root, &indices), is_chosen })
    };
    (0..count).map(element).collect()
}

/// Replaces `inst` by the value of the chosen element. An index out of range gets the last one.
fn choose(editor: &mut Editor, inst: Inst, mut elements: Vec<Element>, value_of: impl Fn(&mut Editor, Inst) -> Inst) {
    let Some(last) = elements.pop() else { return };
    let mut result = value_of(editor, last.pointer);
    for Element { pointer, is_chosen } in elements.into_iter().rev() {
        let value = value_of(editor, pointer);
        result = select(&mut editor.at(Position::Before(inst)), is_chosen, value, result);
    }
    editor.replace(inst, result);
}

fn expand_accesses(editor: &mut Editor, variable: Inst) {
    let Some(LoadsAndStores { loads, stores, .. }) = LoadsAndStores::of(editor, variable) else { return };
    let is_selectable = |module: &Module, pointer| {
        module
            .pointee_of(pointer)
            .is_some_and(|ty| !module.is_first_class(ty) || module.op(module.scalar_type(ty)) == Op::TypeFloat)
    };
    for access in loads.into_iter().chain(stores) {
        let at = Position::Before(access);
        let loaded = editor.view(access).map(|load: Load| load.pointer);
        let stored = editor.view(access).map(|store: Store| (store.pointer, store.object));
        let Some(pointer) = loaded.or(stored.map(|(pointer, _)| pointer)) else { continue };
        if !is_selectable(editor, pointer) {
            continue;
        }
        let Some(elements) = elements(editor, at, pointer, |_, _| true) else { continue };
        let Some((_, object)) = stored else {
            choose(editor, access, elements, |editor, pointer| editor.at(at).load(pointer));
            continue;
        };
        for Element { pointer, is_chosen } in elements {
            let old = editor.at(at).load(pointer);
            let new = select(&mut editor.at(at), is_chosen, object, old);
            editor.at(at).store(pointer, new);
        }
        editor.erase(access);
    }
}

/// Each member of a global struct gets a binding of its own, so an array of those is no array of descriptors.
fn expand_chain(editor: &mut Editor, chain: Inst) {
    let is_last = editor.users(chain).any(|user| editor.view::<AccessChain>(user).is_none());
    if is_last
        && editor.storage_class_of(chain) == Some(StorageClass::UniformConstant)
        && let Some(elements) = elements(editor, Position::Before(chain), chain, leads_to_struct)
    {
        choose(editor, chain, elements, |_, pointer| pointer);
    }
}
