//! Keeps a subgroup operation or a derivative from being [forwarded](super::forwarding) to where fewer invocations run it.
//! SPIRV-Cross sees to that for branches, but not for `?:`, `&&`, `||` and `demote`.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use super::forwarding::{gets_temporary, materialize_all};
use super::purity::PureFunctions;
use crate::util::values::Insts;

pub(super) fn keep_unconditional(editor: &mut Editor, function: Func, pure: &PureFunctions) {
    let endangered: Insts = editor.blocks(function).flat_map(|block| endangered_in(editor, pure, block)).collect();
    materialize_all(editor, endangered);
}

fn endangered_in(editor: &Editor, pure: &PureFunctions, block: Block) -> Insts {
    let is_convergent = |inst| pure.effects(editor, inst).contains(Effects::CONVERGENT);
    // The expressions that hold such an operation, each with the number of demotions before it.
    let mut holders = FxHashMap::default();
    let mut demotions = 0;
    let mut endangered = Insts::new();
    for inst in editor.insts(block).skip_while(|&inst| !is_convergent(inst)) {
        demotions += usize::from(editor.op(inst) == Op::DemoteToHelperInvocation);
        let mut holds_one = is_convergent(inst);
        for (index, operand) in editor.ids(inst).enumerate() {
            let Some(&earlier) = holders.get(&operand) else { continue };
            if earlier < demotions || index > 0 && short_circuits(editor, inst) {
                holders.remove(&operand);
                endangered.push(operand);
            } else {
                holds_one = true;
            }
        }
        if holds_one && pure.is_forwarded(editor, inst) && !gets_temporary(editor, inst) {
            holders.insert(inst, demotions);
        }
    }
    endangered
}

#[inline]
pub(super) fn may_narrow_invocations(op: Op) -> bool {
    matches!(op, Op::Select | Op::LogicalAnd | Op::LogicalOr | Op::DemoteToHelperInvocation)
}

/// Whether the first operand decides if the others are evaluated.
fn short_circuits(module: &Module, inst: Inst) -> bool {
    may_narrow_invocations(module.op(inst))
        && module.id_at(inst, 0).is_some_and(|first| module.lane_count(first) == Some(1))
}
