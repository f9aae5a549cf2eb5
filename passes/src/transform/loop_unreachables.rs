//! Turns each `OpUnreachable` in a loop into a break, for drivers that miscompile it there.
//!
//! No invocation takes the new edges, so what is undefined along them does not matter.

use spv_opt_ir::analysis::ConstructKind;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Editor, Func, Inst, Names, Operands, operands};

use crate::util::repair::{can_restore_dominance, restore_dominance};
use crate::{Context, Pass, Refusal};

pub(super) const BREAK_AT_UNREACHABLE: Pass =
    Pass::built_in("break-at-unreachable", "Turns each OpUnreachable in a loop into a break", break_at_unreachable);

fn break_at_unreachable(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        let breaks = breaks(editor, function);
        if breaks.is_empty() {
            continue;
        }
        if !can_restore_dominance(editor, function) {
            let name = Names::around(editor, function.0).get(function.0).into_owned();
            let reason = "a value that no variable can hold lives across its blocks";
            cx.warn("unreachable-stays", format!("OpUnreachable stays in the loops of %{name}: {reason}"));
            continue;
        }
        for group in breaks.chunk_by(|a, b| a.merge == b.merge) {
            add_breaks(editor, group);
        }
        restore_dominance(editor, function);
    }
    Ok(())
}

struct Break {
    merge: Block,
    from: Block,
    terminator: Inst,
}

/// Sorted by merge block. A continue construct may not break.
fn breaks(editor: &Editor, function: Func) -> Vec<Break> {
    let break_from = |from| {
        let terminator = editor.last(from).filter(|&last| editor.op(last) == Op::Unreachable)?;
        let cfg = editor.cfg(function);
        let construct = editor.constructs(function).innermost_loop(cfg.node(editor, from)?)?;
        let merge = editor.merge_block(cfg.block(construct.header))?;
        (construct.kind != ConstructKind::Continue).then_some(Break { merge, from, terminator })
    };
    let mut breaks: Vec<Break> = editor.blocks(function).filter_map(break_from).collect();
    breaks.sort_by_key(|it| it.merge);
    breaks
}

/// They all leave one loop.
fn add_breaks(editor: &mut Editor, breaks: &[Break]) {
    let merge = breaks[0].merge;
    for phi in editor.phis(merge).collect::<Vec<Inst>>() {
        let Some(ty) = editor.type_of(phi) else { continue };
        let undefined = editor.undef(ty);
        let mut entries = Operands::from_slice(editor.operands(phi));
        breaks.iter().for_each(|it| entries.extend_from_slice(operands![undefined, it.from]));
        editor.set_operands(phi, &entries);
    }
    breaks.iter().for_each(|it| editor.rewrite(it.terminator, Op::Branch, operands![merge]));
}
