//! SPIRV-Cross writes a continue block as the step of a `for`, which has no place to declare anything.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{BranchConditional, Store};
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use super::addresses::is_address;
use super::scopes::is_made_in_declaration;
use crate::util::aggregates::is_struct_or_array;
use crate::util::branches::set_condition;

/// A copy of the condition makes a loop a `for (;;)`, which has the step in its body.
pub(super) fn make_room_for_declarations(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        if let Some(branch) = editor.last(header)
            && let Some(BranchConditional { condition, .. }) = editor.view(branch)
            && editor.op(condition) != Op::CopyObject
            && has_declaration_in_step(editor, header)
        {
            let copy = editor.at(editor.end_of_code(header)).copy_object(condition);
            set_condition(editor, branch, copy);
        }
    }
}

pub(super) fn has_declaration_in_step(module: &Module, header: Block) -> bool {
    let step = module.loop_merge(header).map(|it| it.continue_target);
    step.filter(|&step| module.successors(header).all(|next| next != step))
        .is_some_and(|step| module.code(step).any(|inst| needs_declaration(module, inst)))
}

fn needs_declaration(module: &Module, inst: Inst) -> bool {
    is_made_in_declaration(module, inst)
        || is_address(module, inst) && !module.op(inst).is_typed_chain()
        || takes_statements_in_hlsl(module, inst)
}

/// A query of a size needs a spare variable, and an aggregate goes to or from a buffer piece by piece.
fn takes_statements_in_hlsl(module: &Module, inst: Inst) -> bool {
    let is_aggregate = |value| module.type_of(value).is_some_and(|ty| is_struct_or_array(module, ty));
    match module.op(inst) {
        Op::ImageQuerySize | Op::ImageQuerySizeLod => true,
        Op::Load => is_aggregate(inst),
        _ => module.view(inst).is_some_and(|it: Store| is_aggregate(it.object)),
    }
}
