//! Rewrites the valid forms that optimizing leaves, and that SPIRV-Cross or naga refuses or gets wrong. Other passes
//! would undo this, so it comes after them.

mod coherence;
mod constants;
mod convergence;
mod forwarding;
mod overtaken;
mod phis;
mod scopes;
mod switches;
mod tables;
mod untracked;

use spv_opt_ir::Editor;

use crate::{Context, Pass, Refusal};

pub(crate) const MAKE_PORTABLE: Pass = Pass::built_in(
    "make-portable",
    "Rewrites the valid forms that SPIRV-Cross or naga refuses or gets wrong",
    make_portable,
)
.incremental();

fn make_portable(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !editor.info().is_shader {
        return Ok(());
    }
    let pure = untracked::PureFunctions::default();
    for function in cx.edited_functions(editor) {
        constants::hide_out_of_range(editor, function);
        switches::mend(editor, function);
        untracked::keep_before_writes(editor, function, &pure);
        convergence::keep_unconditional(editor, function);
        coherence::read_once(editor, function);
        overtaken::read_before_loops(editor, function);
        phis::read_before_indices_change(editor, function);
        scopes::keep_in_scope(editor, function);
        tables::initialize_false_tables(editor, function);
    }
    Ok(())
}
