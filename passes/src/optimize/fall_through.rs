//! The presets lower fall-through before all else, so that the other passes clean up after it.

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::Capability;

use crate::util::fall_through::lower_fall_through;
use crate::{Context, Pass, Refusal};

pub(crate) const LOWER_FALL_THROUGH: Pass =
    Pass::built_in("lower-fall-through", "Joins the cases of a switch that fall into each other", lower).incremental();

fn lower(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    // In a kernel any branch may lead to any case.
    if editor.has_capability(Capability::Shader) {
        cx.edited_functions(editor).into_iter().for_each(|function| lower_fall_through(editor, function));
    }
    Ok(())
}
