//! An extract takes half the words of an access chain and a load, and needs no pointer type or constant.
//!
//! Only vectors are widened. A load of a whole struct reads members that the application need not have provided, and
//! SPIRV-Cross and naga translate blocks, built-in arrays and row-major matrices only member by member.

use std::collections::BTreeMap;

use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::pointers::{Path, PointerPath, is_read_only};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Position, Section, Type, operands};

use crate::{Context, Refusal};

pub(super) fn widen(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&it| editor.op(it) == Op::Variable).collect();
    for variable in variables {
        match editor.storage_class_of(variable) {
            _ if info.is_volatile_or_coherent(editor, variable) => {}
            Some(StorageClass::Output) => widen_stores(editor, variable),
            Some(StorageClass::Input | StorageClass::Uniform | StorageClass::PushConstant)
                if is_read_only(editor, variable) =>
            {
                widen_loads(editor, variable);
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_chain(module: &Module, inst: Inst) -> bool {
    module.view::<AccessChain>(inst).is_some()
}

/// A load of one lane, through a chain of constants that nothing else uses.
struct LaneLoad {
    chain: Inst,
    load: Inst,
    lane: u32,
}

fn widen_loads(editor: &mut Editor, variable: Inst) {
    let Some(class) = editor.storage_class_of(variable) else { return };
    let Some(whole) = editor.pointee_of(variable) else { return };
    let mut by_vector = BTreeMap::<(Option<Inst>, Path), Vec<LaneLoad>>::new();
    for chain in editor.users(variable).filter(|&user| is_chain(editor, user) && !editor.is_decorated(user)) {
        let is_bare = |&load: &Inst| editor.view(load).is_some_and(|it: Load| it.memory_operands.is_empty());
        if let Some(load) = editor.only_user(chain).filter(is_bare)
            && let Some(mut path) = PointerPath::of(editor, chain).constant_indices(editor)
            && let Some(lane) = path.pop()
        {
            // `simplify` merges the new loads within a function, but a read of a descriptor stays in its branch.
            let scope = match class {
                StorageClass::Uniform => editor.block_of(load).map(Inst::from),
                _ => editor.function_of(load).map(Inst::from),
            };
            by_vector.entry((scope, path)).or_default().push(LaneLoad { chain, load, lane });
        }
    }
    for ((_, path), loads) in by_vector {
        let vector = editor.type_at_path(whole, path.iter().copied());
        if let Some(vector) = vector.filter(|&ty| can_load_whole(editor, class, ty, &loads))
            && saves_words(editor, class, vector, path.len(), loads.len())
        {
            loads.iter().for_each(|load| load_from_whole(editor, load));
        }
    }
}

fn can_load_whole(module: &Module, class: StorageClass, ty: Type, loads: &[LaneLoad]) -> bool {
    let reads = |lane| loads.iter().any(|load| load.lane == lane);
    // The application need not provide what lies beyond the lanes that a shader reads.
    let is_provided = || match class {
        StorageClass::Input => true,
        StorageClass::Uniform => reads(module.lanes(ty) - 1),
        _ => reads(0) && reads(module.lanes(ty) - 1),
    };
    module.op(ty) == Op::TypeVector && module.is_first_class(ty) && is_provided()
}

/// `depth` indices lead from the variable to the vector.
fn saves_words(editor: &mut Editor, class: StorageClass, vector: Type, depth: usize, loads: usize) -> bool {
    let has_pointer = editor.find_global(Op::TypePointer, None, operands![class, vector]).is_some();
    depth == 0 || loads * (4 + depth) > 8 + depth + if has_pointer { 0 } else { 4 }
}

fn load_from_whole(editor: &mut Editor, &LaneLoad { chain, load, lane }: &LaneLoad) {
    let at = Position::Before(load);
    let PointerPath { root, mut indices, .. } = PointerPath::of(editor, chain);
    indices.pop();
    let pointer = if indices.is_empty() { root } else { editor.at(at).access_chain(root, &indices) };
    let whole = editor.at(at).load(pointer);
    editor.inherit_precision(load, whole);
    editor.rewrite(load, Op::CompositeExtract, operands![whole, lane]);
    editor.erase(chain);
}

/// A store of one lane, through a chain that nothing else uses.
#[derive(Clone, Copy)]
struct LaneStore {
    chain: Inst,
    store: Inst,
    object: Inst,
}

/// Joins the stores to an output, if each of its lanes is stored once, and nothing can see them in between.
fn widen_stores(editor: &mut Editor, variable: Inst) {
    let is_vector = |&ty: &Type| editor.op(ty) == Op::TypeVector && editor.is_first_class(ty);
    let Some(ty) = editor.pointee_of(variable).filter(is_vector) else { return };
    let Some(stores) = store_of_each_lane(editor, variable, ty) else { return };
    let Some(last) = last_of_unseen_run(editor, &stores) else { return };

    let whole = editor.at(Position::Before(last)).construct(ty, stores.iter().map(|lane| lane.object));
    editor.inherit_precision(variable, whole);
    editor.at(Position::Before(last)).store(variable, whole);
    for LaneStore { chain, store, .. } in stores {
        editor.erase(store);
        editor.erase(chain);
    }
}

fn store_of_each_lane(module: &Module, variable: Inst, vector: Type) -> Option<Vec<LaneStore>> {
    let mut stores = vec![None; module.lanes(vector) as usize];
    for chain in module.users(variable).filter(|&user| module.op(user) != Op::EntryPoint) {
        let store = module.only_user(chain).filter(|_| is_chain(module, chain))?;
        let Store { object, memory_operands, .. } = module.view(store)?;
        let &[lane] = &PointerPath::of(module, chain).constant_indices(module)?[..] else { return None };
        let is_first = stores[lane as usize].replace(LaneStore { chain, store, object }).is_none();
        if !is_first || !memory_operands.is_empty() || module.type_of(object) != Some(module.scalar_type(vector)) {
            return None;
        }
    }
    stores.into_iter().collect()
}

/// The last of the stores, if all stand in one block with nothing between them that could see the output.
fn last_of_unseen_run(module: &Module, stores: &[LaneStore]) -> Option<Inst> {
    let is_ours = |&inst: &Inst| stores.iter().any(|lane| lane.store == inst);
    let block = module.block_of(stores.first()?.store)?;
    let mut left = stores.len();
    for inst in module.code(block).skip_while(|inst| !is_ours(inst)) {
        left -= usize::from(is_ours(&inst));
        if left == 0 {
            return Some(inst);
        }
        if module.op(inst) != Op::Store && Effects::of(module, inst).contains(Effects::WRITES) {
            return None;
        }
    }
    None
}
