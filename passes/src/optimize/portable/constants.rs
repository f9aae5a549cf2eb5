//! Reads a constant from a variable where a shading language would refuse it as a constant: a divisor of zero, a shift
//! by the width or more, and an index past the end.
//!
//! Unrolling and inlining make these, mostly behind a test that never lets them run. The device gets the same value.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::Number;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Editor, Func, Inst, Module, Position, Type};

use crate::util::resources::is_buffer;

pub(super) fn hide_out_of_range(editor: &mut Editor, function: Func) {
    let suspects: Vec<Inst> = editor.descendants(function).filter(|&it| out_of_range(editor, it).is_some()).collect();
    let mut variables = FxHashMap::default();
    for inst in suspects {
        while let Some(index) = out_of_range(editor, inst)
            && let Some(constant) = editor.id_at(inst, index).filter(|&it| editor.has_first_class_type(it))
            && let Some(ty) = editor.type_of(constant)
        {
            let variable = *variables.entry(constant).or_insert_with(|| editor.add_local(function, ty));
            // An initializer would let SPIRV-Cross see through the variable.
            editor.at(Position::Before(inst)).store(variable, constant);
            let value = editor.at(Position::Before(inst)).load(variable);
            editor.set_operand(inst, index, value);
        }
    }
}

/// The place of an instruction's first operand that is a constant out of range.
#[inline(always)]
pub(super) fn out_of_range(module: &Module, inst: Inst) -> Option<usize> {
    let last_operand_if = |is_bad: &dyn Fn(u64) -> bool| {
        let last = module.operands(inst).len().checked_sub(1)?;
        let lanes = module.constant_value(module.id_at(inst, last)?)?;
        lanes.into_iter().map(Number::bits).any(is_bad).then_some(last)
    };
    match module.op(inst) {
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => last_operand_if(&|divisor| divisor == 0),
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            let width = module.width(module.type_of(inst)?)?;
            last_operand_if(&|amount| amount >= width.into())
        }
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
            let count = module.constituent_count(module.type_of(module.id_at(inst, 0)?)?)?;
            last_operand_if(&|lane| lane >= count.into())
        }
        Op::AccessChain | Op::InBoundsAccessChain => index_out_of_range(module, module.view(inst)?),
        _ => None,
    }
}

fn index_out_of_range(module: &Module, AccessChain { base, indices, .. }: AccessChain) -> Option<usize> {
    let mut ty = module.pointee_of(base)?;
    for (index, operand) in indices.iter().zip(1..) {
        let constant = module.constant_bits(index);
        let count = module.constituent_count(ty).unwrap_or(i32::MAX.unsigned_abs());
        if constant.is_some_and(|index| index >= count.into()) && !is_descriptor_array(module, base, ty) {
            return Some(operand);
        }
        ty = module.constituent_type(ty, constant.unwrap_or(0) as u32)?;
    }
    None
}

/// Any index into such an array but a constant needs a capability.
fn is_descriptor_array(module: &Module, base: Inst, ty: Type) -> bool {
    module.storage_class_of(base) == Some(StorageClass::UniformConstant) || is_buffer(module, module.without_arrays(ty))
}
