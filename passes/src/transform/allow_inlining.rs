//! Takes back a request not to inline.

use spv_opt_ir::grammar::FunctionControl;
use spv_opt_ir::view::Function;
use spv_opt_ir::{Editor, Func};

use crate::{Context, Pass, Refusal};

pub(super) const ALLOW_INLINING: Pass =
    Pass::built_in("allow-inlining", "Removes DontInline from functions", allow_inlining);

fn allow_inlining(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        if let Some(Function { control, .. }) = editor.view(function) {
            editor.set_operand(function.0, 0, control.without(FunctionControl::DontInline));
        }
    }
    Ok(())
}
