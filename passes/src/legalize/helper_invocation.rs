//! How a shader that demotes learns whether it is a helper: by the built-in from 1.6, and by an instruction before.

use spv_opt_ir::analysis::pointers::root_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Load;
use spv_opt_ir::{Editor, Module};

use crate::util::volatile::make_volatile;
use crate::{Context, Refusal};

/// From 1.6 demotion may change `HelperInvocation`, so it has to be read anew each time.
pub(crate) fn reread_helper_invocation(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if demotes(editor) {
        for variable in make_volatile(editor, |built_in, _| built_in == BuiltIn::HelperInvocation) {
            cx.report(editor, "made a built-in volatile", variable);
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
    loads.retain(|&load| editor.view(load).is_some_and(|load: Load| is_built_in(root_of(editor, load.pointer))));
    for load in loads {
        cx.report(editor, "used OpIsHelperInvocationEXT instead", load);
        editor.rewrite(load, Op::IsHelperInvocationEXT, &[]);
    }
    Ok(())
}

fn demotes(module: &Module) -> bool {
    module.entry_points().any(|(_, entry)| entry.model == ExecutionModel::Fragment)
        && !module.insts_where(|op| op == Op::DemoteToHelperInvocation).is_empty()
}
