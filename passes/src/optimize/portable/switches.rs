//! Gives a switch a signed selector if one of its cases is fallen into and has phis. SPIRV-Cross 1.3.239 compares the
//! selector with signed literals there, which ESSL refuses.

use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Func, TypeKind};

use crate::util::branches::set_condition;

pub(super) fn sign_selectors(editor: &mut Editor, function: Func) {
    let mut blocks = editor.cursor(function);
    while let Some(inst) = blocks.next(editor) {
        let Some(header) = editor.as_block(inst) else { continue };
        let Some(branch) = editor.last(header) else { continue };
        let Some(Switch { selector, .. }) = editor.view(branch) else { continue };
        let is_fallen_into =
            |case: Block| Some(case) != editor.merge_block(header) && editor.phis(case).next().is_some();
        if editor.kind_of(selector) == (TypeKind::Int { width: 32, signed: false })
            && editor.successors(header).any(is_fallen_into)
        {
            let signed = editor.int_type(32, true);
            let cast = editor.at(editor.end_of_code(header)).bitcast(signed, selector);
            set_condition(editor, branch, cast);
        }
    }
}
