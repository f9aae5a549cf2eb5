//! Chooses between `OpExtInst` and `OpExtInstWithForwardRefsKHR`.
//!
//! The debug information of a class and that of its methods refer to each other, so one of them has to refer forward.
//! A non-semantic instruction must then have the second opcode, and otherwise may not.

use spv_opt_ir::grammar::{Extension, Op};
use spv_opt_ir::{Editor, Inst, Operands, Section};

/// Gives each non-semantic global the opcode that fits it, and declares the extension exactly if one refers forward.
pub(crate) fn mark_forward_references(editor: &mut Editor) {
    // The editor moves a constant before an instruction that was edited, which may then refer forward no more.
    editor.flush();
    while choose_opcodes(editor) {
        editor.flush();
    }
    let extension = Extension::KHR_relaxed_extended_instruction;
    if !editor.insts_where(|op| op == Op::ExtInstWithForwardRefsKHR).is_empty() {
        editor.add_extension(extension);
    } else {
        editor.erase_where(Section::Extensions, |module, inst| module.declared_extension(inst) == Some(extension));
    }
}

/// Returns whether it changed any.
fn choose_opcodes(editor: &mut Editor) -> bool {
    let before = editor.now();
    let is_candidate = |&inst: &Inst| editor.op(inst).is_ext_inst() && editor.is_non_semantic(inst);
    let candidates: Vec<Inst> = editor.section(Section::Globals).filter(is_candidate).collect();
    for inst in candidates {
        let refers_forward = editor.ids(inst).any(|def| !editor.comes_before(def, inst));
        let op = if refers_forward { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
        let operands = Operands::from_slice(editor.operands(inst));
        editor.rewrite(inst, op, &operands);
    }
    editor.now() != before
}
