//! An extract takes half the words of an access chain and a load, and needs no pointer type or constant. Drivers load
//! only the parts that are used.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Position, Section, Type, operands};

use crate::optimize::values::{Insts, Path, constant_path, is_plain, is_read_only};
use crate::{Context, Effects, Refusal};

/// The most scalars that are loaded at once.
const MOST_SCALARS: u32 = 128;

pub(super) fn widen(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let facts = cx.facts(editor);
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&it| editor.op(it) == Op::Variable).collect();
    for variable in variables {
        match editor.storage_class_of(variable) {
            _ if facts.is_watched(editor, variable) => {}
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

/// A load of a part, through a chain of constants that nothing else uses.
struct PartLoad {
    chain: Inst,
    load: Inst,
    path: Path,
}

fn widen_loads(editor: &mut Editor, variable: Inst) {
    let mut by_function = BTreeMap::<Option<Func>, Vec<PartLoad>>::new();
    for chain in editor.users(variable).filter(|&chain| !editor.is_decorated(chain)) {
        let is_bare = |&load: &Inst| editor.view(load).is_some_and(|it: Load| it.access.is_empty());
        if let Some((load, path)) = editor.only_user(chain).filter(is_bare).zip(constant_path(editor, chain)) {
            by_function.entry(editor.function_of(load)).or_default().push(PartLoad { chain, load, path });
        }
    }
    let Some(ty) = editor.pointee_of(variable) else { return };
    for mut loads in by_function.into_values() {
        loads.sort_by(|a, b| a.path.cmp(&b.path));
        widen_below(editor, variable, ty, 0, &loads);
    }
}

/// `loads` share the first `depth` indices, which lead to `ty`.
fn widen_below(editor: &mut Editor, variable: Inst, ty: Type, depth: usize, loads: &[PartLoad]) -> Option<()> {
    let class = editor.storage_class_of(variable)?;
    // `simplify` merges the loads of the whole, but it cannot move a read of a descriptor out of a branch.
    let mut blocks: Insts = loads.iter().filter_map(|it| Some(editor.block_of(it.load)?.0)).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let copies = if class == StorageClass::Uniform { blocks.len() } else { 1 };
    let has_pointer = editor.find_global(Op::TypePointer, None, operands![class, ty]).is_some();
    let pays = depth == 0 || loads.len() * (4 + depth) > copies * (8 + depth) + if has_pointer { 0 } else { 4 };
    if pays && can_load_whole(editor, variable, ty, depth, loads) {
        loads.iter().for_each(|load| load_from_whole(editor, class, ty, depth, load));
        return None;
    }
    for group in loads.chunk_by(|a, b| a.path.get(depth) == b.path.get(depth)).filter(|group| group.len() > 1) {
        if let Some(&index) = group[0].path.get(depth) {
            widen_below(editor, variable, editor.part_type(ty, index)?, depth + 1, group);
        }
    }
    None
}

fn can_load_whole(module: &Module, variable: Inst, ty: Type, depth: usize, loads: &[PartLoad]) -> bool {
    let class = module.storage_class_of(variable);
    let reads = |load: Option<&PartLoad>, index| {
        load.is_some_and(|it| it.path.get(depth).is_none_or(|&first| Some(first) == index))
    };
    // The application need not provide what lies outside the members that a shader reads.
    let is_covered = reads(loads.last(), module.part_count(ty).and_then(|count| count.checked_sub(1)))
        && (class == Some(StorageClass::Uniform) || reads(loads.first(), Some(0)));
    let fits = match class {
        Some(StorageClass::Input) => module.op(ty) == Op::TypeVector,
        _ => is_covered && scalars(module, ty, 4).is_some_and(|count| count <= MOST_SCALARS),
    };
    fits && is_plain(module, ty) && loads.iter().any(|load| load.path.len() > depth)
}

/// None for what holds an array: drivers are less good at taking those apart.
fn scalars(module: &Module, ty: Type, depth: u32) -> Option<u32> {
    match module.op(ty) {
        Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypePointer => Some(module.lanes(ty)),
        Op::TypeMatrix => Some(module.part_count(ty)? * module.lanes(module.element_type(ty)?)),
        Op::TypeStruct => module.members(ty).try_fold(0, |sum, it| {
            Some(sum + scalars(module, it, depth.checked_sub(1)?)?).filter(|&sum| sum <= MOST_SCALARS)
        }),
        _ => None,
    }
}

fn load_from_whole(
    editor: &mut Editor,
    class: StorageClass,
    ty: Type,
    depth: usize,
    PartLoad { chain, load, path }: &PartLoad,
) {
    if path.len() == depth {
        return;
    }
    let (at, prefix) = (Position::Before(*load), Operands::from_slice(&editor.operands(*chain)[..=depth]));
    let mut pointer = prefix[0];
    if depth > 0 {
        let pointer_type = editor.pointer_type(class, ty);
        pointer = editor.value(at, Op::AccessChain, pointer_type, &prefix).into();
    }
    let whole = editor.value(at, Op::Load, ty, &[pointer]);
    let operands: Operands =
        std::iter::once(whole.into()).chain(path[depth..].iter().map(|&index| Operand::Word(index))).collect();
    editor.rewrite(*load, Op::CompositeExtract, &operands);
    editor.erase(*chain);
}

/// Joins the stores to an output, if each of its parts is stored once, and nothing can see them in between.
fn widen_stores(editor: &mut Editor, variable: Inst) -> Option<()> {
    let ty = editor.pointee_of(variable).filter(|&ty| is_plain(editor, ty))?;
    let count = editor.part_count(ty).filter(|&count| count <= 32)?;
    let mut stores = vec![None; count as usize];
    for chain in editor.users(variable).filter(|&user| editor.op(user) != Op::EntryPoint) {
        let (store, path) = (editor.only_user(chain)?, constant_path(editor, chain).filter(|path| path.len() == 1)?);
        let Store { object, access: [], .. } = editor.view(store)? else { return None };
        let is_first = stores[path[0] as usize].replace((store, chain, object)).is_none();
        (is_first && editor.type_of(object) == editor.part_type(ty, path[0])).then_some(())?;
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
    editor.insert(Position::Before(last), Op::Store, None, operands![variable, whole]);
    stores.into_iter().flat_map(|(store, chain, _)| [store, chain]).for_each(|inst| editor.erase(inst));
    Some(())
}
