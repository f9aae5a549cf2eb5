//! Correlated value propagation: removes the comparisons, clamps, masks and remainders whose result follows from what is
//! known of their operands where they stand. That is how bounds checks go. So do the guards of loops that have to end.

mod loop_guards;

use spv_opt_ir::analysis::{Operation, Outcome, Ranges};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Func, Inst, Module, operands};

use self::loop_guards::is_guard;
use crate::{Context, Pass, Refusal};

pub(crate) const PROPAGATE_RANGES: Pass =
    Pass::built_in("propagate-ranges", "Removes checks and clamps that cannot fail", propagate_ranges).incremental();

fn propagate_ranges(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        for (inst, outcome) in outcomes(editor, function) {
            apply(editor, inst, outcome);
        }
    }
    Ok(())
}

fn outcomes(editor: &Editor, function: Func) -> Vec<(Inst, Outcome)> {
    let module: &Module = editor;
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let loops = editor.loops(function);
    let ranges = Ranges::new(module, cfg.clone(), &dominators, loops.clone());
    let mut outcomes = Vec::new();
    for &node in dominators.preorder() {
        for inst in module.insts(cfg.block(node)) {
            let outcome = match Operation::of(module, inst).0 {
                Operation::Core(Op::All) if let Some(id) = loops.innermost(node) => {
                    (is_guard(module, inst) && ranges.is_finite(module, id)).then_some(Outcome::Constant(0))
                }
                operation if operation.has_outcome() => ranges.outcome(module, inst, node),
                _ => continue,
            };
            outcomes.extend(outcome.map(|outcome| (inst, outcome)));
        }
    }
    outcomes
}

fn apply(editor: &mut Editor, inst: Inst, outcome: Outcome) -> Option<()> {
    let ty = editor.type_of(inst).filter(|&ty| editor.is_first_class(ty))?;
    let value = match outcome {
        Outcome::Constant(bits) => editor.constant(ty, bits),
        Outcome::Operand(index) => Operation::of(editor, inst).1.get(index)?.id()?,
    };
    if editor.type_of(value) == Some(ty) {
        editor.replace(inst, value);
    } else {
        editor.rewrite(inst, Op::Bitcast, operands![value]);
    }
    Some(())
}
