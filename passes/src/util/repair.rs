//! Repairs what a change of control flow breaks: definitions that no longer dominate their uses, and opaque values that are
//! used outside their block.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, Section, Type, Use};

use crate::util::values::Insts;

/// The block in which a use reads its value: for a phi, the predecessor.
pub(crate) fn block_of_use(module: &Module, at: Use) -> Option<Block> {
    match (module.op(at.user), at.operand) {
        (Op::Phi, Some(index)) => module.id_at(at.user, index + 1).map(Block),
        _ => module.block_of(at.user),
    }
}

/// Whether each load runs after one of the stores, on every path. With many of both the answer is no.
pub(crate) fn stores_dominate_loads(editor: &Editor, function: Func, stores: &[Inst], loads: &[Inst]) -> bool {
    const MAX_STORES: usize = 64;
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let node = |inst| editor.block_of(inst).and_then(|block| cfg.node(editor, block));
    let precedes = |store, load| match node(store).zip(node(load)) {
        Some((a, b)) if a == b => editor.comes_before(store, load),
        nodes => nodes.is_some_and(|(a, b)| dominators.dominates(a, b)),
    };
    stores.len() <= MAX_STORES && loads.iter().all(|&load| stores.iter().any(|&store| precedes(store, load)))
}

/// Whether a copy of the instruction gives the same value anywhere, and is cheap.
fn can_rebuild(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::SampledImage | Op::Image | Op::CopyObject => true,
        Op::Load => {
            module.type_of(inst).is_some_and(|ty| module.is_opaque_type(ty))
                && module.id_at(inst, 0).is_some_and(|pointer| is_read_only(module, root_of(module, pointer)))
        }
        _ => false,
    }
}

/// Whether [`restore_dominance`] can repair the function, however its edges change.
pub(crate) fn can_restore_dominance(module: &Module, function: Func) -> bool {
    module.blocks(function).skip(1).all(|block| {
        module.insts(block).all(|inst| {
            module.has_first_class_type(inst)
                || can_rebuild(module, inst)
                || module.op(inst) != Op::Phi && module.uses(inst).all(|at| block_of_use(module, at) == Some(block))
        })
    })
}

/// Passes each value that no longer dominates a use through a variable, for `ssa` to turn into phis. The new paths
/// must be ones that no invocation takes.
pub(crate) fn restore_dominance(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let mut pending: Vec<Inst> = editor.blocks(function).skip(1).flat_map(|block| editor.insts(block)).collect();
    while let Some(def) = pending.pop() {
        let Some(home) = editor.block_of(def).filter(|_| !editor.is_erased(def)) else { continue };
        let is_stray = |module: &Module, at: &Use| {
            let node = |block| cfg.node(module, block);
            let nodes = node(home).zip(block_of_use(module, *at).and_then(node));
            nodes.is_some_and(|(home, user)| cfg.is_reachable(user) && !dominators.dominates(home, user))
        };
        let descriptions: Insts = editor.weak_uses(def).filter(|at| is_stray(editor, at)).map(|at| at.user).collect();
        for description in descriptions {
            editor.erase(description);
        }
        let strays: SmallVec<[Use; 4]> = editor.uses(def).filter(|at| is_stray(editor, at)).collect();
        let Some(ty) = editor.type_of(def).filter(|_| !strays.is_empty()) else { continue };

        // A shading language has no variable for the address of a member, even a physical one.
        let is_value = editor.has_first_class_type(def) && editor.view::<AccessChain>(def).is_none();
        let is_stored = is_value || !can_rebuild(editor, def);
        let variable = is_stored.then(|| editor.add_local(function, ty));
        match variable {
            Some(variable) => {
                editor.inherit_precision(def, variable);
                editor.at(editor.end_of_code(home)).store(variable, def);
            }
            None => pending.extend(editor.ids(def)),
        }
        for at in strays {
            let place = match block_of_use(editor, at) {
                Some(block) if editor.op(at.user) == Op::Phi || editor.op(at.user).is_terminator() => {
                    editor.end_of_code(block)
                }
                _ => Position::Before(at.user),
            };
            let value = match variable {
                Some(variable) => editor.at(place).load(variable),
                None => editor.copy(def, place, |id| id),
            };
            editor.set_use(at, value);
        }
    }
}

/// Erases the debug information that names a value which no longer dominates it.
pub(crate) fn drop_stray_descriptions(editor: &mut Editor, function: Func) {
    if !editor.has_debug_info() {
        return;
    }
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let mut passed = FxHashSet::default();
    for &node in cfg.reverse_postorder() {
        let mut cursor = editor.cursor(cfg.block(node));
        while let Some(inst) = cursor.next(editor) {
            let is_stray = |value| {
                let home = editor.block_of(value).and_then(|block| cfg.node(editor, block));
                home.is_some_and(|home| !passed.contains(&value) || !dominators.dominates(home, node))
            };
            if editor.is_debug_info(inst) && editor.ids(inst).any(is_stray) {
                editor.erase(inst);
            }
            passed.insert(inst);
        }
    }
}

/// Rebuilds each image or sampler in the blocks that use it.
pub(crate) fn localize_opaque_values(editor: &mut Editor, function: Func) {
    let is_opaque = |module: &Module, inst| module.type_of(inst).is_some_and(|ty| module.is_opaque_type(ty));
    let mut values: Vec<Inst> = editor.descendants(function).filter(|&inst| is_opaque(editor, inst)).collect();
    // From the last, so that a sampled image is copied before the image that its copies use.
    while let Some(value) = values.pop() {
        let home = editor.block_of(value);
        let is_stray = |&at: &Use| editor.op(at.user) != Op::Phi && editor.block_of(at.user) != home;
        let strays: SmallVec<[Use; 4]> = editor.uses(value).filter(is_stray).collect();
        if strays.is_empty() || !can_rebuild(editor, value) {
            continue;
        }
        for at in strays {
            let copy = editor.copy(value, Position::Before(at.user), |id| id);
            editor.set_use(at, copy);
        }
    }
}

/// Whether [`localize_opaque_values`] may find anything to do.
pub(crate) fn has_opaque_types(module: &Module) -> bool {
    module.section(Section::Globals).any(|inst| module.op(inst).is_type() && module.is_opaque_type(Type(inst)))
}

/// Copies blocks to the place before `before`. `map` holds what replaces the values from outside, and gets the copies.
/// `skips` may enter there what replaces an instruction that it leaves out.
pub(crate) fn copy_blocks(
    editor: &mut Editor,
    blocks: &[Block],
    before: Block,
    map: &mut FxHashMap<Inst, Inst>,
    skips: impl Fn(&mut Editor, Inst, &mut FxHashMap<Inst, Inst>) -> bool,
) -> Vec<Block> {
    let copies: Vec<Block> = blocks.iter().map(|_| editor.add_block(Position::Before(before.0))).collect();
    map.extend(blocks.iter().zip(&copies).map(|(block, copy)| (block.0, copy.0)));
    let mut phis = Vec::new();
    for (&block, &copy) in blocks.iter().zip(&copies) {
        let mut cursor = editor.cursor(block);
        while let Some(inst) = cursor.next(editor) {
            if !skips(editor, inst, map) {
                let new = editor.copy(inst, Position::End(copy), |id| map.get(&id).copied().unwrap_or(id));
                map.insert(inst, new);
                phis.extend((editor.op(inst) == Op::Phi).then_some((inst, new)));
            }
        }
    }
    // Only a phi can name a value that comes later.
    for (phi, copy) in phis {
        for index in (0..editor.operands(phi).len()).step_by(2) {
            if let Some(&value) = editor.id_at(phi, index).and_then(|value| map.get(&value)) {
                editor.set_operand(copy, index, value);
            }
        }
    }
    copies
}
