//! `OpCopyLogical`, as extractions and constructions.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Position};

use crate::util::aggregates::Pieces;
use crate::util::copy_logical::copy_constituents;
use crate::{Context, Refusal};

pub(crate) fn expand_copy_logical(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pieces = Pieces::default();
    for inst in editor.insts_where(|op| op == Op::CopyLogical) {
        let Some(ty) = editor.type_of(inst) else { continue };
        let Some(source) = editor.ids(inst).next() else { continue };
        if pieces.count(editor, ty, editor.type_of(source), 0).is_some() {
            cx.report(editor, "copied part by part", inst);
            if let Some((op, operands)) = copy_constituents(editor, Position::Before(inst), source, ty) {
                editor.rewrite(inst, op, &operands);
            }
        }
    }
    Ok(())
}
