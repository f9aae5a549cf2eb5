//! Texel offsets, which front ends emit as values and which have to end up as constants.

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::*;

use crate::util::masked::Masked;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_OFFSETS: Pass =
    Pass::built_in("fix-offsets", "Turns the image operand Offset into ConstOffset where it is constant", fix_offsets);

fn fix_offsets(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op.class() == OpClass::Image) {
        let constants: Insts = editor.ids(inst).filter(|&it| editor.op(it).is_constant()).collect();
        Masked::edit(editor, inst, OperandKind::ImageOperands, |operands| {
            let offset = operands.parameter(ImageOperands::Offset);
            if offset.and_then(|offset| offset.id()).is_some_and(|offset| constants.contains(&offset)) {
                operands.clear(ImageOperands::Offset);
                operands.set(ImageOperands::ConstOffset, offset);
            }
        });
    }
    Ok(())
}
