//! Allows a driver to compute every 32-bit float at a lower precision. Variables keep theirs.

use spv_opt_ir::grammar::{Capability, Decoration, Op, OpClass};
use spv_opt_ir::{Inst, Module};

use crate::Pass;
use crate::util::precision::{FloatOperation, is_single};

pub(super) const RELAX_FLOATS: Pass =
    Pass::built_in("relax-floats", "Gives RelaxedPrecision to each operation on 32-bit floats", |editor, _| {
        // A kernel has no such decoration.
        if editor.has_capability(Capability::Shader) {
            let code = editor.functions().flat_map(|function| editor.descendants(function));
            let relaxed: Vec<Inst> = code.filter(|&inst| can_relax(editor, inst)).collect();
            relaxed.into_iter().for_each(|inst| editor.decorate(inst, Decoration::RelaxedPrecision, &[]));
        }
        Ok(())
    });

fn can_relax(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    match FloatOperation::of(module, inst) {
        Some(FloatOperation::Compare) => module.ids(inst).all(|operand| is_single(module, operand)),
        Some(_) => is_single(module, inst),
        None => {
            let reads_texel = op.class() == OpClass::Image && op != Op::ImageQueryLod;
            (reads_texel || matches!(op, Op::Load | Op::FConvert)) && is_single(module, inst)
        }
    }
}
