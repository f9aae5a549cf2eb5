//! Instructions that a later version no longer has.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Phi};
use spv_opt_ir::{Block, Editor, Inst, Operands, Position, operands};

use crate::{Context, Refusal};

fn rename(editor: &mut Editor, cx: &mut Context, old: Op, new: Op) {
    for inst in editor.insts_where(|op| op == old) {
        cx.report(editor, format_args!("used {new} instead"), inst);
        editor.rewrite(inst, new, &Operands::from_slice(editor.operands(inst)));
    }
}

/// The weak form ends with 1.3. It always had the semantics of the strong one.
pub(crate) fn strengthen_compare_exchange(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    rename(editor, cx, Op::AtomicCompareExchangeWeak, Op::AtomicCompareExchange);
    Ok(())
}

/// `OpLessOrGreater` ends with 1.5.
pub(crate) fn replace_less_or_greater(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    rename(editor, cx, Op::LessOrGreater, Op::FOrdNotEqual);
    Ok(())
}

/// From 1.6 the two targets of a conditional branch must differ.
pub(crate) fn separate_branch_targets(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op == Op::BranchConditional) {
        let Some(BranchConditional { if_true: target, if_false, .. }) = editor.view(inst) else { continue };
        let Some(block) = editor.block_of(inst).filter(|_| target == if_false) else { continue };
        cx.report(editor, "rewrote a branch with one target twice", inst);
        let selection = editor.merge_inst(block).filter(|&merge| editor.op(merge) == Op::SelectionMerge);
        let breaks_out =
            |from: Block| from != block && editor.last(from).is_some_and(|last| editor.op(last) != Op::Branch);
        let is_left_early =
            selection.and(editor.merge_block(block)).is_some_and(|merge| editor.predecessors(merge).any(breaks_out));
        let detour = if is_left_early {
            // The early exits need the selection, so one edge takes a detour instead.
            let detour = editor.add_block(Position::After(block.0));
            editor.branch(detour, target);
            editor.set_operand(inst, 2, detour);
            Some(detour)
        } else {
            if let Some(merge) = selection {
                editor.erase(merge);
            }
            editor.rewrite(inst, Op::Branch, operands![target]);
            None
        };
        for phi in editor.phis(target).collect::<Vec<Inst>>() {
            let Some(old) = editor.view::<Phi>(phi) else { continue };
            let mut seen = FxHashSet::default();
            let pairs = old.incoming().filter(|&(_, from)| seen.insert(from)).chain(old.value_from(block).zip(detour));
            let operands: Operands = pairs.flat_map(|(value, from)| [value.into(), from.into()]).collect();
            editor.set_operands(phi, &operands);
        }
    }
    Ok(())
}
