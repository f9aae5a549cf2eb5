//! Keeps the entries of phis in step with the edges.

use rustc_hash::FxHashSet;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Operand, Operands, operands};

use super::values::Insts;

/// Gives each phi of a block one entry for each predecessor. On an edge that is never taken, a phi can choose itself.
pub fn fit_phis(editor: &mut Editor, block: Block) {
    let phis: Insts = editor.phis(block).collect();
    if phis.is_empty() {
        return;
    }
    for phi in phis {
        let mut missing: FxHashSet<Block> = editor.predecessors(block).collect();
        let mut entries = Operands::new();
        for (value, from) in
            editor.view(phi).into_iter().flat_map(Phi::incoming).filter(|(_, from)| missing.remove(from))
        {
            entries.extend_from_slice(operands![if editor.is_erased(value) { phi } else { value }, from]);
        }
        let mut missing: Vec<Block> = missing.into_iter().collect();
        missing.sort_unstable();
        entries.extend(missing.into_iter().flat_map(|from| [phi.into(), from.into()]));
        editor.set_operands(phi, &entries);
    }
}

pub(crate) fn remove_phi_entries(editor: &mut Editor, block: Block, from: Block) {
    for phi in editor.phis(block).collect::<Insts>() {
        let entries = entries_without(editor, phi, from);
        editor.set_operands(phi, &entries);
    }
}

fn entries_without(module: &Module, phi: Inst, from: Block) -> Operands {
    module.operands(phi).chunks_exact(2).filter(|entry| entry[1] != Operand::from(from)).flatten().copied().collect()
}
