//! Merges globals, and functions, that are alike in content and decorations.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Section, Type};

use crate::{Context, Pass, Refusal};

pub(crate) const MERGE_GLOBALS: Pass =
    Pass::built_in("merge-globals", "Merges equal types and constants, and repeated decorations", merge_globals)
        .incremental();

pub(crate) const MERGE_FUNCTIONS: Pass =
    Pass::built_in("merge-functions", "Merges equal functions", merge_functions).incremental();

/// What tells a definition from another with the same operands. Reflection reads a struct's names.
fn telling_notes(module: &Module, inst: Inst) -> impl Iterator<Item = (Op, &[Operand])> {
    let is_struct = module.op(inst) == Op::TypeStruct;
    let notes = module.weak_uses(inst).chain(module.member_weak_uses(inst)).map(|note| note.user);
    let notes =
        notes.filter(move |&note| module.as_decoration(note).is_some() || is_struct && !module.is_debug_info(note));
    notes.map(|note| (module.op(note), &module.operands(note)[1..]))
}

/// The same in a fixed order.
fn notes_of(module: &Module, inst: Inst) -> Vec<(Op, &[Operand])> {
    let mut notes: Vec<_> = telling_notes(module, inst).collect();
    notes.sort_unstable_by(|a, b| {
        a.0.cmp(&b.0).then_with(|| a.1.iter().map(|it| it.word()).cmp(b.1.iter().map(|it| it.word())))
    });
    notes.dedup();
    notes
}

fn may_merge(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::Undef | Op::SpecConstantOp | Op::SpecConstantComposite => true,
        Op::TypeStruct => {
            let has = |kind| module.member_decorations(Type(inst)).any(|each| each.kind == kind);
            let is_block =
                [Decoration::Block, Decoration::BufferBlock].iter().any(|&it| module.has_decoration(inst, it));
            // Built-in blocks of different stages look alike. For Metal, SPIRV-Cross pads and packs a nested struct to
            // fit the place where it is used, so each place needs its own.
            !has(Decoration::BuiltIn) && (is_block || !has(Decoration::Offset))
        }
        // A cycle would have to be compared as a whole.
        Op::TypePointer => !module.is_forward_declared(Type(inst)),
        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeFunction => true,
        Op::ConstantSampler | Op::ConstantCompositeReplicateEXT => true,
        _ => module.is_constant(inst) || is_shaped_by_constants(module, inst),
    }
}

/// Whether a type, such as a cooperative matrix, names constants and yet may be declared only once.
pub(super) fn is_shaped_by_constants(module: &Module, ty: Inst) -> bool {
    module.op(ty).is_type() && module.op(ty) != Op::TypeArray && module.ids(ty).any(|it| module.op(it).is_constant())
}

/// Merges the types that may be declared only once, and have become equal through their constants.
pub(super) fn merge_shaped_types(editor: &mut Editor) {
    merge_where(editor, |module, ty| module.op(ty) == Op::TypeFunction || is_shaped_by_constants(module, ty));
}

/// In the order of the module, so that merging the parts makes the wholes equal.
fn merge_where(editor: &mut Editor, may_merge: impl Fn(&Module, Inst) -> bool) {
    let mut firsts = HashTable::<(u64, Inst)>::with_capacity(editor.section(Section::Globals).count());
    let (mut cursor, mut has_merged_aggregates) = (editor.section_cursor(Section::Globals), false);
    while let Some(inst) = cursor.next(editor) {
        if !may_merge(editor, inst) {
            continue;
        }
        let content = |inst| (editor.op(inst), editor.type_of(inst), editor.operands(inst), notes_of(editor, inst));
        let mut hash = hash_of(editor.op(inst), editor.type_of(inst), editor.operands(inst));
        telling_notes(editor, inst).for_each(|(op, operands)| hash = hash.wrapping_add(hash_of(op, None, operands)));
        match firsts.find(hash, |&(other_hash, other)| other_hash == hash && content(other) == content(inst)) {
            Some(&(_, first)) => {
                has_merged_aggregates |= matches!(editor.op(inst), Op::TypeStruct | Op::TypeArray);
                editor.replace(inst, first);
            }
            None => _ = firsts.insert_unique(hash, (hash, inst), |&(hash, _)| hash),
        }
    }
    if has_merged_aggregates && editor.version() >= Version::V1_4 {
        mend_logical_copies(editor);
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

fn hash_of(op: Op, ty: Option<Type>, operands: &[Operand]) -> u64 {
    FxBuildHasher.hash_one((op, ty, operands))
}

/// `OpCopyLogical` is only for two different types.
fn mend_logical_copies(editor: &mut Editor) {
    for copy in editor.insts_where(|op| op == Op::CopyLogical) {
        if let Some(source) = editor.id_at(copy, 0).filter(|&source| editor.type_of(source) == editor.type_of(copy)) {
            editor.rewrite(copy, Op::CopyObject, &[source.into()]);
        }
    }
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
        let notes = notes_of(module, inst);
        words.extend([
            module.op(inst).into(),
            Operand::Word(module.operands(inst).len() as u32),
            Operand::Word(notes.len() as u32),
        ]);
        words.extend(module.type_of(inst).map(Operand::from));
        words.extend(
            module
                .operands(inst)
                .iter()
                .map(|it| it.id().and_then(|id| numbers.get(&id)).map_or(*it, |&number| number.into())),
        );
        words.extend(notes.into_iter().flat_map(|(_, operands)| operands));
    }
    words
}
