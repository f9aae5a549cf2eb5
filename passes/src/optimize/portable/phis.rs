//! SPIRV-Cross notices that a [forwarded](super::forwarding) expression reads a phi which has changed, unless an access chain
//! does the reading. It assigns the phis of a loop one by one, so `i++; sum += a[i]` comes of `sum += a[i]; i++`.

use spv_opt_ir::view::Phi;
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use super::forwarding::{expression_has, is_forwarded, materialize_all};
use super::indices::Forgotten;
use crate::util::repair::block_of_use;
use crate::util::values::Insts;

pub(super) fn read_before_indices_change(editor: &mut Editor, function: Func, forgotten: &Forgotten) {
    let cfg = editor.cfg(function);
    for header in cfg.loop_starts().map(|node| cfg.block(node)) {
        let is_index = |phi: &Inst| {
            forgotten.phis.contains(phi) || editor.users(*phi).any(|user| editor.op(user).is_typed_chain())
        };
        let from_first_index: Insts = editor.phis(header).skip_while(|phi| !is_index(phi)).collect();
        let (indices, later): (Insts, Insts) = from_first_index.into_iter().partition(is_index);
        if !indices.is_empty() {
            assign_last(editor, header, &indices, &later);
            keep_in_header(editor, function, header);
        }
    }
}

fn assign_last(editor: &mut Editor, header: Block, indices: &[Inst], later: &[Inst]) {
    let indexed_values = |module: &Module, phi: Inst| -> Insts {
        let incoming = module.view(phi).into_iter().flat_map(Phi::incoming).map(|(value, _)| value);
        incoming.filter(|&value| holds_chain(module, value, header)).collect()
    };
    if later.iter().any(|&phi| !indexed_values(editor, phi).is_empty()) {
        let end = editor.start_of_code(header);
        indices.iter().for_each(|&index| editor.move_to(index, end));
    }
    // Indices may come from each other.
    for &index in &indices[1..] {
        materialize_all(editor, indexed_values(editor, index));
    }
}

/// The variable of a `for` is out of scope after the loop.
fn keep_in_header(editor: &mut Editor, function: Func, header: Block) {
    let cfg = editor.cfg(function);
    let loops = editor.loops(function);
    let Some(id) = cfg.node(editor, header).and_then(|node| loops.headed_by(node)) else { return };
    let is_outside =
        |at| block_of_use(editor, at).and_then(|it| cfg.node(editor, it)).is_some_and(|it| !loops.contains(id, it));
    let escaping = editor.code(header).filter(|&value| editor.uses(value).any(is_outside));
    // An access chain is repeated outside, so its indices go there instead.
    let (chains, values): (Insts, Insts) = escaping.partition(|&value| editor.op(value).is_typed_chain());
    let indices = chains.into_iter().flat_map(|chain| editor.ids(chain));
    let stale = values.into_iter().chain(indices).filter(|&value| holds_chain(editor, value, header)).collect();
    materialize_all(editor, stale);
}

/// Whether the expression for a value may have an access chain from the loop in it.
fn holds_chain(module: &Module, value: Inst, header: Block) -> bool {
    let is_in_loop = |inst| module.block_of(inst).is_some_and(|block| !module.comes_before(block, header));
    let is_chain = |part| module.op(part).is_typed_chain() && is_in_loop(part);
    is_in_loop(value) && is_forwarded(module, value) && expression_has(module, value, is_chain)
}
