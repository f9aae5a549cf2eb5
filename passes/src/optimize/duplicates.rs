//! Merges globals, and functions, that are alike in content and decorations.

use hashbrown::HashTable;
use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Section, Type};

use crate::util::merge::{hash_of, is_shaped_by_constants, merge_where, sorted_annotations};
use crate::util::resources::is_buffer;
use crate::{Context, Pass, Refusal};

pub(crate) const MERGE_GLOBALS: Pass =
    Pass::built_in("merge-globals", "Merges equal types and constants, and repeated decorations", merge_globals)
        .incremental();

pub(crate) const MERGE_FUNCTIONS: Pass =
    Pass::built_in("merge-functions", "Merges equal functions", merge_functions).incremental();

fn may_merge(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::Undef | Op::SpecConstantOp | Op::SpecConstantComposite => true,
        Op::TypeStruct => {
            let has = |kind| module.member_decorations(Type(inst)).any(|each| each.kind == kind);
            // Built-in blocks of different stages look alike. For Metal, SPIRV-Cross pads and packs a nested struct to
            // fit the place where it is used, so each place needs its own.
            !has(Decoration::BuiltIn) && (is_buffer(module, Type(inst)) || !has(Decoration::Offset))
        }
        // A cycle would have to be compared as a whole.
        Op::TypePointer => !module.is_forward_declared(Type(inst)),
        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeFunction => true,
        Op::ConstantSampler | Op::ConstantCompositeReplicateEXT => true,
        _ => module.is_constant(inst) || is_shaped_by_constants(module, inst),
    }
}

fn merge_globals(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    drop_repeated_decorations(editor);
    merge_where(editor, may_merge);
    Ok(())
}

fn drop_repeated_decorations(editor: &mut Editor) {
    let mut seen = HashTable::<(u64, Inst)>::with_capacity(editor.section(Section::Annotations).count());
    editor.erase_where(Section::Annotations, |module, inst| {
        let content = |inst| (module.op(inst), module.operands(inst));
        let hash = hash_of(module.op(inst), None, module.operands(inst));
        let is_repeat = seen.find(hash, |&(_, other)| content(other) == content(inst)).is_some();
        if !is_repeat {
            seen.insert_unique(hash, (hash, inst), |&(hash, _)| hash);
        }
        is_repeat && module.as_decoration(inst).is_some()
    });
}

/// Callees first, so that merging them makes their callers equal.
fn merge_functions(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    if editor.functions().nth(2).is_none() {
        return Ok(());
    }
    let mut firsts = FxHashMap::<Vec<Operand>, Func>::default();
    for &function in editor.call_graph().bottom_up() {
        let is_only_called = editor.users(function).all(|user| editor.op(user) == Op::FunctionCall);
        if !editor.is_used(function)
            || !is_only_called
            || editor.is_decorated(function)
            || editor.entry_block(function).is_none()
        {
            continue;
        }
        match *firsts.entry(fingerprint(editor, function)).or_insert(function) {
            first if first == function => {}
            first => editor.replace(function, first),
        }
    }
    Ok(())
}

/// The function's words, with its own values numbered in order.
fn fingerprint(module: &Module, function: Func) -> Vec<Operand> {
    let insts =
        || std::iter::once(function.0).chain(module.descendants(function)).filter(|&inst| !module.is_debug_info(inst));
    let numbers: FxHashMap<Inst, u32> = insts().zip(0..).collect();
    let mut words = Vec::new();
    for inst in insts() {
        let annotations = sorted_annotations(module, inst);
        words.extend([
            module.op(inst).into(),
            Operand::Word(module.operands(inst).len() as u32),
            Operand::Word(annotations.len() as u32),
        ]);
        words.extend(module.type_of(inst).map(Operand::from));
        words.extend(
            module
                .operands(inst)
                .iter()
                .map(|it| it.id().and_then(|id| numbers.get(&id)).map_or(*it, |&number| number.into())),
        );
        words.extend(annotations.into_iter().flat_map(|(_, operands)| operands));
    }
    words
}
