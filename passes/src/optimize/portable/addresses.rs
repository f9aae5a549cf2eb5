//! The physical pointers that SPIRV-Cross leaves undeclared, besides those that [leave their scope](super::scopes).

use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::view::BranchConditional;
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use crate::util::branches::set_condition;
use crate::util::phis::demote_phi;
use crate::util::values::Insts;

pub(super) fn is_address(module: &Module, value: Inst) -> bool {
    module.storage_class_of(value) == Some(StorageClass::PhysicalStorageBuffer)
}

/// A variable can do without the undefined value that a phi needs.
pub(super) fn demote_undefined(editor: &mut Editor, function: Func) {
    let may_be_undefined =
        |&phi: &Inst| is_address(editor, phi) && editor.ids(phi).any(|it| editor.op(it) == Op::Undef);
    let phis = editor.blocks(function).flat_map(|block| editor.phis(block));
    phis.filter(may_be_undefined).collect::<Insts>().into_iter().for_each(|phi| demote_phi(editor, phi));
}

/// The step of a `for` has no place to declare one. A copy of the condition makes the loop a `for (;;)`, which has the step
/// in its body.
pub(super) fn keep_out_of_steps(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        if let Some(branch) = editor.last(header)
            && let Some(BranchConditional { condition, .. }) = editor.view(branch)
            && editor.op(condition) != Op::CopyObject
            && has_address_in_step(editor, header)
        {
            let copy = editor.at(editor.end_of_code(header)).copy_object(condition);
            set_condition(editor, branch, copy);
        }
    }
}

pub(super) fn has_address_in_step(module: &Module, header: Block) -> bool {
    let step = module.loop_merge(header).map(|it| it.continue_target);
    step.filter(|&step| module.successors(header).all(|next| next != step))
        .is_some_and(|step| module.code(step).any(|inst| is_address(module, inst) && !module.op(inst).is_typed_chain()))
}
