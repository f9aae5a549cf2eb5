//! How a shader that demotes learns whether it is a helper: by the built-in from 1.6, and by an instruction before.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Load;
use spv_opt_ir::{Editor, Module};

use super::memory_model::variable_behind;
use super::report;
use crate::transform::volatile::make_volatile;
use crate::{Context, Refusal};

/// From 1.6 demotion may change `HelperInvocation`, so it has to be read anew each time.
pub(crate) fn reread_helper_invocation(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if demotes(editor) {
        for variable in make_volatile(editor, |built_in, _| built_in == BuiltIn::HelperInvocation) {
            report(cx, editor, "made a built-in volatile", variable);
        }
    }
    Ok(())
}

/// Before 1.6 `HelperInvocation` need not follow demotion, and an instruction tells instead.
pub(crate) fn ask_helper_invocation(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if editor.version() < Version::V1_6 || !demotes(editor) {
        return Ok(());
    }
    let is_built_in = |pointer| editor.built_in(pointer) == Some(BuiltIn::HelperInvocation);
    let mut loads = editor.insts_where(|op| op == Op::Load);
    loads.retain(|&load| {
        editor.view(load).and_then(|load: Load| variable_behind(editor, load.pointer)).is_some_and(is_built_in)
    });
    for load in loads {
        report(cx, editor, "used OpIsHelperInvocationEXT instead", load);
        editor.rewrite(load, Op::IsHelperInvocationEXT, &[]);
    }
    Ok(())
}

fn demotes(module: &Module) -> bool {
    module.entry_points().any(|(_, entry)| entry.model == ExecutionModel::Fragment)
        && !module.insts_where(|op| op == Op::DemoteToHelperInvocation).is_empty()
}
