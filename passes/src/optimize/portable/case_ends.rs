//! To naga a case falls through unless its last statement is a jump. Such a fall is never taken, but its writer of WGSL
//! refuses it. Where literals share a case, its writer of SPIR-V gives the fall a wrong target, and the module is invalid.

use smallvec::SmallVec;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Inst, operands};

use crate::util::branches::only_predecessor;
use crate::util::phis::split_edge;

/// Has the case of each literal end in a jump of its own. The default comes last, and has nothing to fall into.
pub(super) fn end_cases(editor: &mut Editor, switch: Inst) -> Option<()> {
    let merge = editor.merge_block(editor.block_of(switch)?)?;
    let mut cases: SmallVec<[Block; 8]> = editor.view::<Switch>(switch)?.cases().map(|(_, case)| case).collect();
    cases.sort_unstable();
    cases.dedup();
    cases.into_iter().filter(|&case| case != merge).for_each(|case| _ = end_case(editor, case));
    Some(())
}

/// Walks the blocks of a case that lie in no construct within it.
fn end_case(editor: &mut Editor, mut block: Block) -> Option<()> {
    loop {
        let last = editor.last(block)?;
        block = match (editor.merge_block(block), editor.op(last)) {
            (Some(merge), _) => merge,
            (None, Op::BranchConditional) => close_selection(editor, block)?,
            (None, Op::Unreachable) => return return_instead(editor, last),
            (None, _) => next_in_case(editor, block)?,
        };
    }
}

fn next_in_case(editor: &Editor, block: Block) -> Option<Block> {
    let is_plain = |next| only_predecessor(editor, next).is_some() && !editor.is_declared(next);
    editor.successors(block).find(|&next| is_plain(next) || starts_inner_loop(editor, next))
}

/// Whether a block is a loop header that no other construct declares. A loop of one block does declare itself.
fn starts_inner_loop(editor: &Editor, block: Block) -> bool {
    editor.loop_merge(block).is_some()
        && editor.predecessors(block).nth(2).is_none()
        && editor.users(block).all(|user| !editor.op(user).is_merge() || editor.block_of(user) == Some(block))
}

/// What follows a bare `if (c) break;` would be its other arm. Returns the merge block that it gets.
fn close_selection(editor: &mut Editor, header: Block) -> Option<Block> {
    let merge = match next_in_case(editor, header) {
        Some(next) if editor.loop_merge(next).is_none() => next,
        next => {
            let target = next.or(editor.successors(header).next())?;
            split_edge(editor, header, target)
        }
    };
    editor.at(editor.end_of_code(header)).selection_merge(merge);
    Some(merge)
}

/// naga makes no statement of `OpUnreachable`.
fn return_instead(editor: &mut Editor, unreachable: Inst) -> Option<()> {
    let ty = editor.type_of(editor.function_of(unreachable)?)?;
    if editor.op(ty) == Op::TypeVoid {
        editor.rewrite(unreachable, Op::Return, &[]);
    } else if editor.is_first_class(ty) {
        let value = editor.undef(ty);
        editor.rewrite(unreachable, Op::ReturnValue, operands![value]);
    }
    Some(())
}
