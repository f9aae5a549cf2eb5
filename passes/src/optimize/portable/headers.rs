//! The loop headers whose assignments SPIRV-Cross loses as it looks for a `for`.

use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::view::LoopMerge;
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use super::steps::has_declaration_in_step;
use crate::util::branches::{join_blocks, only_predecessor, set_continue_target};
use crate::util::phis::split_edge;

pub(super) fn mend(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        let Some(LoopMerge { merge, continue_target, .. }) = editor.loop_merge(header) else { continue };
        if continue_target == header {
            if sets_lasting_scalar(editor, header) && leads_straight_to_loop(editor, merge) {
                add_continue_block(editor, header);
            }
        } else if let Some(test) = separate_test(editor, header, merge).filter(|&test| test != continue_target)
            && (editor.phis(merge).next().is_some() || has_declaration_in_step(editor, header))
        {
            // 1.3.239 makes the condition of a `for` of such a test, and never assigns a phi after the loop. It does see one
            // that the header feeds. A header with its own test can also be kept from becoming a `for`.
            join_blocks(editor, header, test);
        }
    }
    editor.flush();
}

/// Whether a block has a phi, or uses a local variable, that the step of a later loop may name.
fn sets_lasting_scalar(module: &Module, block: Block) -> bool {
    let is_scalar = |ty| module.constituent_count(ty).is_none();
    let is_local = |pointer: Inst| {
        module.storage_class_of(pointer) == Some(StorageClass::Function)
            && module.op(pointer) == Op::Variable
            && module.pointee_of(pointer).is_some_and(is_scalar)
    };
    // An access chain takes its indices along.
    let carries_on = |user| module.block_of(user) != Some(block) || module.op(user).is_typed_chain();
    module.phis(block).any(|phi| module.type_of(phi).is_some_and(is_scalar) && module.users(phi).any(carries_on))
        || module.insts(block).any(|inst| module.ids(inst).any(is_local))
}

fn leads_straight_to_loop(module: &Module, block: Block) -> bool {
    let only_successor = |&block: &Block| {
        let mut successors = module.successors(block);
        successors.next().filter(|&next| successors.all(|other| other == next) && module.comes_before(block, next))
    };
    let is_header = |block| module.loop_merge(block).is_some();
    let mut path = std::iter::successors(Some(block), only_successor);
    path.find(|&next| is_header(next) || only_predecessor(module, next).is_none()).is_some_and(is_header)
}

/// SPIRV-Cross sees no branch in a loop of one block. So it takes that loop's variable for one of the next `for`, and
/// gives it its first value until then.
fn add_continue_block(editor: &mut Editor, header: Block) {
    let Some(declaration) = editor.merge_inst(header) else { return };
    let latch = split_edge(editor, header, header);
    set_continue_target(editor, declaration, latch);
}

/// The block after an empty header, if it may leave the loop.
fn separate_test(module: &Module, header: Block, merge: Block) -> Option<Block> {
    let is_empty = module.code(header).find(|&inst| module.op(inst) != Op::Phi) == module.merge_inst(header);
    let test = module.successors(header).next().filter(|_| is_empty && module.successors(header).count() == 1)?;
    let is_plain = only_predecessor(module, test).is_some()
        && module.phis(test).next().is_none()
        && module.merge_inst(test).is_none()
        && module.op(module.last(test)?) == Op::BranchConditional;
    (is_plain && module.successors(test).any(|next| next == merge)).then_some(test)
}
