//! An extract takes half the words of an access chain and a load, and needs no pointer type or constant.
//!
//! Only vectors are widened. A load of a whole struct reads members that the application need not have provided, and
//! SPIRV-Cross and naga translate blocks, built-in arrays and row-major matrices only member by member.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Load, MemoryOperands, Store};
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, Section, Type, operands};

use crate::{Context, Refusal};
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::analysis::pointers::constant_path;
use spv_opt_ir::analysis::pointers::is_read_only;

pub(super) fn widen(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&it| editor.op(it) == Op::Variable).collect();
    for variable in variables {
        match editor.storage_class_of(variable) {
            _ if info.is_volatile_or_coherent(editor, variable) => {}
            Some(StorageClass::Output) => _ = widen_stores(editor, variable),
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
    for chain in editor.users(variable).filter(|&chain| !editor.is_decorated(chain)) {
        let is_bare = |&load: &Inst| editor.view(load).is_some_and(|it: Load| it.memory_operands.is_empty());
        if let Some(load) = editor.only_user(chain).filter(is_bare)
            && let Some(mut path) = constant_path(editor, chain)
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
        let vector = path.iter().try_fold(whole, |ty, &index| editor.constituent_type(ty, index));
        if let Some(vector) = vector.filter(|&ty| can_load_whole(editor, class, ty, &loads))
            && saves_words(editor, class, vector, path.len(), loads.len())
        {
            loads.iter().for_each(|load| load_from_whole(editor, class, vector, load));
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

fn load_from_whole(editor: &mut Editor, class: StorageClass, vector: Type, &LaneLoad { chain, load, lane }: &LaneLoad) {
    let at = Position::Before(load);
    let mut prefix = Operands::from_slice(editor.operands(chain));
    prefix.pop();
    let mut pointer = prefix[0];
    if prefix.len() > 1 {
        let pointer_type = editor.pointer_type(class, vector);
        pointer = editor.value(at, Op::AccessChain, pointer_type, &prefix).into();
    }
    let whole = editor.value(at, Op::Load, vector, &[pointer]);
    editor.inherit_precision(load, whole);
    editor.rewrite(load, Op::CompositeExtract, operands![whole, lane]);
    editor.erase(chain);
}

/// Joins the stores to an output, if each of its lanes is stored once, and nothing can see them in between.
fn widen_stores(editor: &mut Editor, variable: Inst) -> Option<()> {
    let ty = editor.pointee_of(variable).filter(|&ty| editor.op(ty) == Op::TypeVector && editor.is_first_class(ty))?;
    let count = editor.constituent_count(ty).filter(|&count| count <= 32)?;
    let mut stores = vec![None; count as usize];
    for chain in editor.users(variable).filter(|&user| editor.op(user) != Op::EntryPoint) {
        let (store, path) = (editor.only_user(chain)?, constant_path(editor, chain).filter(|path| path.len() == 1)?);
        let Store { object, memory_operands: MemoryOperands([]), .. } = editor.view(store)? else { return None };
        let is_first = stores[path[0] as usize].replace((store, chain, object)).is_none();
        (is_first && editor.type_of(object) == editor.constituent_type(ty, path[0])).then_some(())?;
    }
    let stores: Vec<(Inst, Inst, Inst)> = stores.into_iter().collect::<Option<_>>()?;
    let block = editor.block_of(stores.first()?.0)?;
    stores.iter().all(|&(store, ..)| editor.block_of(store) == Some(block)).then_some(())?;
    let is_ours = |inst: &Inst| stores.iter().any(|(store, ..)| store == inst);
    let last = editor.insts(block).filter(is_ours).last()?;
    let mut between = editor.insts(block).skip_while(|inst| !is_ours(inst)).take_while(|&inst| inst != last);
    let is_harmless = |inst| {
        editor.op(inst) == Op::Store
            || editor.is_debug_info(inst)
            || !Effects::of(editor, inst).contains(Effects::WRITES)
    };
    between.all(is_harmless).then_some(())?;
    drop(between);

    let parts: Operands = stores.iter().map(|&(.., object)| object.into()).collect();
    let whole = editor.value(Position::Before(last), Op::CompositeConstruct, ty, &parts);
    editor.inherit_precision(variable, whole);
    editor.insert(Position::Before(last), Op::Store, None, operands![variable, whole]);
    stores.into_iter().flat_map(|(store, chain, _)| [store, chain]).for_each(|inst| editor.erase(inst));
    Some(())
}
