//! SPIRV-Cross inserts into a composite in place, unless the text reads the old value further down. It misses that the
//! next trip of a loop does so, or an expression whose operands it has forgotten.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Insert;
use spv_opt_ir::{Editor, Func, Inst, Module, Position};

use super::forwarding::is_forwarded_into;
use super::indices::forgets_indices;
use super::untracked::hides_operands;
use crate::util::aggregates::set_composite;

pub(super) fn copy_live_composites(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let loops = editor.loops(function);
    for &node in cfg.reverse_postorder() {
        let mut cursor = editor.cursor(cfg.block(node));
        while let Some(insert) = cursor.next(editor) {
            // A phi is a variable, and is copied anyway.
            if let Some(Insert { composite, .. }) = editor.view(insert)
                && editor.op(composite) != Op::Phi
                && let Some(home) = editor.block_of(composite).and_then(|block| cfg.node(editor, block))
                && (loops.entered(home, node).is_some() && !overwrites_itself(editor, insert, composite)
                    || is_read_unnoticed(editor, composite))
            {
                let copy = editor.at(Position::Before(insert)).copy_object(composite);
                editor.inherit_precision(composite, copy);
                set_composite(editor, insert, copy);
            }
        }
    }
}

fn is_read_unnoticed(module: &Module, composite: Inst) -> bool {
    is_forwarded_into(module, composite, |user| hides_operands(module, user) || forgets_indices(module, user))
}

/// Whether the next trip only finds the old value changed where it changes it again.
fn overwrites_itself(module: &Module, insert: Inst, composite: Inst) -> bool {
    let goes_on_in_place = |user| module.view(user).is_some_and(|next: Insert| next.composite == insert);
    module.only_user(composite).is_some() && !module.users(insert).any(goes_on_in_place)
}
