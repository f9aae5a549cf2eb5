//! Keeps the entries of phis in step with the edges.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Inst, Module, Operands, Position, operands};

use super::values::Insts;
use super::variables::add_carrier;

/// Replaces each phi of a block with one predecessor by its value.
pub(crate) fn resolve_trivial_phis(editor: &mut Editor, block: Block) {
    for phi in editor.phis(block).collect::<Insts>() {
        if let Some((value, _)) = editor.view(phi).and_then(|phi: Phi| phi.entry(0)) {
            editor.replace(phi, value);
        }
    }
}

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

/// Puts a new block on the edges to `block` from the predecessors that `is_moved` picks. Merge instructions are left to
/// the caller.
pub(crate) fn split_predecessors(editor: &mut Editor, block: Block, is_moved: impl Fn(Block) -> bool) -> Block {
    let new = editor.add_block(Position::Before(block.0));
    for from in editor.predecessors(block).filter(|&from| is_moved(from)).collect::<Vec<_>>() {
        editor.redirect(from, block, new);
    }
    for phi in editor.phis(block).collect::<Insts>() {
        let Some(ty) = editor.type_of(phi) else { continue };
        let incoming = editor.view(phi).into_iter().flat_map(Phi::incoming);
        let (moved, kept): (Vec<_>, Vec<_>) = incoming.partition(|&(_, from)| is_moved(from));
        let value = match moved[..] {
            [] => phi,
            [(value, _)] => value,
            _ => {
                let joined = editor.at(Position::End(new)).phi(ty, moved);
                editor.copy_decorations(phi, joined);
                joined
            }
        };
        let entries = kept.into_iter().chain([(value, new)]).flat_map(|(value, from)| [value.into(), from.into()]);
        editor.set_operands(phi, &entries.collect::<Operands>());
    }
    editor.branch(new, block);
    new
}

/// Puts a new block on one edge, right after its source. Merge instructions are left to the caller.
pub(crate) fn split_edge(editor: &mut Editor, from: Block, to: Block) -> Block {
    let new = editor.add_block(Position::After(from.0));
    editor.redirect(from, to, new);
    rename_entries(editor, to, from, new);
    editor.branch(new, to);
    new
}

/// Makes the phis of one block name `new` as a predecessor where they named `old`.
pub(crate) fn rename_entries(editor: &mut Editor, block: Block, old: Block, new: Block) {
    for (phi, entry) in entries_from(editor, old, block) {
        editor.set_operand(phi, 2 * entry + 1, new);
    }
}

/// The phis of `block`, each with the number of its entry for a predecessor, in no fixed order.
fn entries_from(module: &Module, from: Block, block: Block) -> SmallVec<[(Inst, usize); 4]> {
    /// In a wider phi the entry is sooner found from the uses of its label.
    const MAX_SEARCHED: usize = 64;
    if module.phis(block).next().is_some_and(|phi| module.operands(phi).len() > MAX_SEARCHED) {
        let uses = module.uses(from).filter(|at| module.op(at.user) == Op::Phi && module.lies_in(at.user, block));
        return uses.filter_map(|at| Some((at.user, at.operand.filter(|index| index % 2 == 1)? / 2))).collect();
    }
    let entry = |phi| module.view::<Phi>(phi)?.incoming().position(|(_, source)| source == from);
    module.phis(block).filter_map(|phi| Some((phi, entry(phi)?))).collect()
}

/// Whether each phi of a block takes the same value from two of its predecessors.
pub(crate) fn phis_agree(module: &Module, block: Block, a: Block, b: Block) -> bool {
    let values_from = |from| {
        let value = |(phi, entry)| Some((phi, module.view::<Phi>(phi)?.entry(entry)?.0));
        let mut values: SmallVec<[_; 4]> = entries_from(module, from, block).into_iter().filter_map(value).collect();
        values.sort_unstable();
        values
    };
    values_from(a) == values_from(b)
}

/// Drops what the phis of a block take from a predecessor. The last entry of each fills the gap.
pub(crate) fn remove_phi_entries(editor: &mut Editor, block: Block, from: Block) {
    let mut entries = entries_from(editor, from, block);
    // An unchecked phi may name a block twice.
    entries.sort_unstable();
    for (phi, entry) in entries.into_iter().rev() {
        let last = editor.operands(phi).len() - 2;
        for part in 0..2 {
            editor.set_operand(phi, 2 * entry + part, editor.operands(phi)[last + part]);
        }
        editor.truncate_operands(phi, last);
    }
}

/// Passes the values of a block's phis through variables, so that its edges can change freely.
pub(crate) fn demote_phis(editor: &mut Editor, block: Block) {
    for phi in editor.phis(block).collect::<Insts>() {
        demote_phi(editor, phi);
    }
}

/// Stores at the end of each predecessor, and loads in the place of the phi: LLVM's reg2mem.
pub(crate) fn demote_phi(editor: &mut Editor, phi: Inst) {
    let Some((block, variable)) = editor.block_of(phi).zip(add_carrier(editor, phi)) else { return };
    let incoming: Vec<(Inst, Block)> = editor.view(phi).into_iter().flat_map(Phi::incoming).collect();
    let chosen = editor.at(editor.start_of_code(block)).load(variable);
    editor.inherit_precision(phi, chosen);
    for (value, from) in incoming {
        if editor.op(value) != Op::Undef {
            editor.at(editor.end_of_code(from)).store(variable, value);
        }
    }
    editor.replace(phi, chosen);
}
