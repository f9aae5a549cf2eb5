//! Rewrites the valid forms that optimizing leaves, and that SPIRV-Cross or naga cannot translate. Other passes would
//! undo this, so it comes after them.

mod constants;
mod scopes;
mod switches;

use spv_opt_ir::Editor;

use crate::{Context, Pass, Refusal};

pub(crate) const MAKE_PORTABLE: Pass = Pass::built_in(
    "make-portable",
    "Rewrites the valid forms that SPIRV-Cross or naga cannot translate",
    make_portable,
)
.incremental();

fn make_portable(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !editor.info().is_shader {
        return Ok(());
    }
    for function in cx.edited_functions(editor) {
        constants::hide_out_of_range(editor, function);
        switches::sign_selectors(editor, function);
        scopes::keep_in_scope(editor, function);
    }
    Ok(())
}
