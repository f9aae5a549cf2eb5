//! SPIRV-Cross saves a phi that a later one reads in a variable, which it declares once. It writes a long continue construct
//! at each `continue`, so a loop in there lacks that variable the second time.

use spv_opt_ir::analysis::{ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Editor, Func, Use};

use super::forwarding::can_materialize;
use crate::util::values::Insts;

pub(super) fn copy_swapped_phis(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    for header in cfg.loop_starts().filter(|&header| is_in_continue_construct(&constructs, header)) {
        copy_for_other_phis(editor, cfg.block(header));
    }
}

fn is_in_continue_construct(constructs: &Constructs, block: Node) -> bool {
    std::iter::successors(constructs.innermost_loop(block), |inner| constructs.innermost_loop(inner.header))
        .any(|construct| construct.kind == ConstructKind::Continue)
}

fn copy_for_other_phis(editor: &mut Editor, header: Block) {
    for phi in editor.phis(header).collect::<Insts>() {
        let is_by_other_phi =
            |at: &Use| at.user != phi && editor.op(at.user) == Op::Phi && editor.block_of(at.user) == Some(header);
        let uses: Vec<Use> = editor.uses(phi).filter(is_by_other_phi).collect();
        if !uses.is_empty() && can_materialize(editor, phi) {
            let copy = editor.at(editor.start_of_code(header)).copy_object(phi);
            editor.inherit_precision(phi, copy);
            uses.into_iter().for_each(|at| editor.set_use(at, copy));
        }
    }
}
