//! Removes what does not affect execution, and the gaps between ids.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Section};

use crate::pass::Flags;
use crate::{Context, Pass, Refusal};

pub(crate) const PASSES: &[Pass] = &[
    Pass::built_in("strip-debug", "Removes names, source text, lines and debug information", strip_debug)
        .with(Flags::STRIPS),
    Pass::built_in("strip-nonsemantic", "Removes NonSemantic instructions and HLSL reflection", strip_non_semantic)
        .with(Flags::STRIPS),
    Pass::built_in("compact-ids", "Numbers the ids from 1, without gaps", compact_ids),
];

fn compact_ids(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    editor.compact_ids();
    Ok(())
}

/// Strings stay where `printf` or reflection needs them.
fn strip_debug(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for section in [Section::Names, Section::Processes, Section::Markers] {
        editor.erase_where(section, |_, _| true);
    }
    editor.erase_where(Section::Sources, |module, inst| module.op(inst) != Op::String);
    erase_sets(editor, ExtSet::is_debug_info);
    editor.erase_where(Section::Sources, |module, string| !module.is_used(string));
    Ok(())
}

fn strip_non_semantic(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    editor.erase_where(Section::Annotations, |module, inst| {
        module.as_decoration(inst).is_some_and(|each| {
            matches!(each.kind, Decoration::UserSemantic | Decoration::CounterBuffer | Decoration::UserTypeGOOGLE)
        })
    });
    erase_sets(editor, ExtSet::is_non_semantic);
    let has_strings = editor
        .section(Section::Annotations)
        .any(|inst| matches!(editor.op(inst), Op::DecorateString | Op::MemberDecorateString));
    erase_extensions(editor, |extension| match extension {
        Extension::GOOGLE_hlsl_functionality1 | Extension::GOOGLE_user_type => true,
        Extension::GOOGLE_decorate_string => !has_strings,
        _ => false,
    });
    Ok(())
}

fn erase_extensions(editor: &mut Editor, is_unwanted: impl Fn(Extension) -> bool) {
    editor.erase_where(Section::Extensions, |module, inst| module.declared_extension(inst).is_some_and(&is_unwanted));
}

/// Erases extended sets with their instructions, and the strings and constants that only those used.
fn erase_sets(editor: &mut Editor, is_unwanted: fn(ExtSet) -> bool) {
    let imports = editor.section(Section::Imports).filter(|&import| editor.ext_set(import).is_some_and(is_unwanted));
    let mut doomed: Vec<Inst> = imports.collect();
    while let Some(inst) = doomed.pop() {
        if editor.is_erased(inst) {
            continue;
        }
        doomed.extend(editor.users(inst));
        editor.erase(inst);
        for index in 0..editor.operands(inst).len() {
            if let Some(operand) = editor.id_at(inst, index).filter(|&operand| is_orphan(editor, operand)) {
                editor.erase(operand);
            }
        }
    }
    if !editor.section(Section::Imports).any(|import| editor.ext_set(import).is_some_and(ExtSet::is_non_semantic)) {
        erase_extensions(editor, |extension| {
            matches!(extension, Extension::KHR_non_semantic_info | Extension::KHR_relaxed_extended_instruction)
        });
    }
}

fn is_orphan(module: &Module, inst: Inst) -> bool {
    matches!(module.op(inst), Op::String | Op::Constant) && !module.is_used(inst)
}
