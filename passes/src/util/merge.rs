//! Merges globals that are alike in content and decorations, by hash-consing.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Operand, Section, Type};

/// What tells a definition from another with the same operands. Reflection reads a struct's names.
fn distinguishing_annotations(module: &Module, inst: Inst) -> impl Iterator<Item = (Op, &[Operand])> {
    let is_struct = module.op(inst) == Op::TypeStruct;
    let annotations = module.weak_uses(inst).chain(module.member_weak_uses(inst)).map(|annotation| annotation.user);
    let annotations = annotations.filter(move |&annotation| {
        module.as_decoration(annotation).is_some() || is_struct && !module.is_debug_info(annotation)
    });
    annotations.map(|annotation| (module.op(annotation), &module.operands(annotation)[1..]))
}

/// The same in a fixed order.
pub(crate) fn sorted_annotations(module: &Module, inst: Inst) -> Vec<(Op, &[Operand])> {
    let mut annotations: Vec<_> = distinguishing_annotations(module, inst).collect();
    annotations.sort_unstable_by(|a, b| {
        a.0.cmp(&b.0).then_with(|| a.1.iter().map(|it| it.word()).cmp(b.1.iter().map(|it| it.word())))
    });
    annotations.dedup();
    annotations
}

/// Whether a type, such as a cooperative matrix, names constants and yet may be declared only once.
pub(crate) fn is_shaped_by_constants(module: &Module, ty: Inst) -> bool {
    module.op(ty).is_type() && module.op(ty) != Op::TypeArray && module.ids(ty).any(|it| module.op(it).is_constant())
}

/// Merges the types that may be declared only once, and have become equal through their constants.
pub(crate) fn merge_shaped_types(editor: &mut Editor) {
    merge_where(editor, |module, ty| module.op(ty) == Op::TypeFunction || is_shaped_by_constants(module, ty));
}

/// In the order of the module, so that merging the constituents makes the wholes equal.
pub(crate) fn merge_where(editor: &mut Editor, may_merge: impl Fn(&Module, Inst) -> bool) {
    let mut firsts = HashTable::<(u64, Inst)>::with_capacity(editor.section(Section::Globals).count());
    let mut cursor = editor.section_cursor(Section::Globals);
    let mut has_merged_aggregates = false;
    while let Some(inst) = cursor.next(editor) {
        if !may_merge(editor, inst) {
            continue;
        }
        let content =
            |inst| (editor.op(inst), editor.type_of(inst), editor.operands(inst), sorted_annotations(editor, inst));
        let mut hash = hash_of(editor.op(inst), editor.type_of(inst), editor.operands(inst));
        distinguishing_annotations(editor, inst)
            .for_each(|(op, operands)| hash = hash.wrapping_add(hash_of(op, None, operands)));
        match firsts.find(hash, |&(other_hash, other)| other_hash == hash && content(other) == content(inst)) {
            Some(&(_, first)) => {
                has_merged_aggregates |= matches!(editor.op(inst), Op::TypeStruct | Op::TypeArray);
                editor.replace(inst, first);
            }
            None => _ = firsts.insert_unique(hash, (hash, inst), |&(hash, _)| hash),
        }
    }
    if has_merged_aggregates && editor.version() >= Version::V1_4 {
        fix_logical_copies(editor);
    }
}

pub(crate) fn hash_of(op: Op, ty: Option<Type>, operands: &[Operand]) -> u64 {
    FxBuildHasher.hash_one((op, ty, operands))
}

/// `OpCopyLogical` is only for two different types.
fn fix_logical_copies(editor: &mut Editor) {
    for copy in editor.insts_where(|op| op == Op::CopyLogical) {
        if let Some(source) = editor.id_at(copy, 0).filter(|&source| editor.type_of(source) == editor.type_of(copy)) {
            editor.rewrite(copy, Op::CopyObject, &[source.into()]);
        }
    }
}
