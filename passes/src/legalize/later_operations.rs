//! Operations from 1.4 and 1.5, lowered to earlier ones.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::SpecConstantOp;
use spv_opt_ir::{Editor, Operand, Position, Section, TypeKind, operands};

use crate::util::masked::{CopyAccess, Masked};
use crate::{Context, Refusal};

/// Physical pointers compare as integers. Nothing before 1.4 compares logical ones.
pub(crate) fn lower_pointer_comparisons(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let width = match editor.models().map(|models| models.addressing) {
        Some(AddressingModel::Physical32) => 32,
        Some(AddressingModel::Physical64) => 64,
        _ => return Ok(()),
    };
    for inst in editor.insts_where(|op| matches!(op, Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff)) {
        let &[Operand::Id(first), Operand::Id(second)] = editor.operands(inst) else { continue };
        let Some(result) = editor.type_of(inst) else { continue };
        let Some(pointer_type) = editor.type_of(second) else { continue };
        if editor.op(inst) == Op::PtrDiff && editor.pointee(pointer_type).is_none() {
            continue;
        }
        cx.report(editor, "compared addresses as integers", inst);
        let at = Position::Before(inst);
        let int = editor.int_type(width, false);
        let [a, b] = [first, second].map(|pointer| editor.at(at).convert(Op::ConvertPtrToU, int, pointer));
        match editor.op(inst) {
            Op::PtrEqual => editor.rewrite(inst, Op::IEqual, operands![a, b]),
            Op::PtrNotEqual => editor.rewrite(inst, Op::INotEqual, operands![a, b]),
            _ => {
                // The size of an element is the distance to the next one.
                let one = editor.constant(int, 1);
                let next = editor.value(at, Op::PtrAccessChain, pointer_type, operands![second, one]);
                let next = editor.at(at).convert(Op::ConvertPtrToU, int, next);
                let [bytes, size] = [a, next].map(|end| editor.at(at).binary(Op::ISub, end, b));
                if editor.width(result) == Some(width) {
                    editor.rewrite(inst, Op::SDiv, operands![bytes, size]);
                } else {
                    let elements = editor.at(at).binary(Op::SDiv, bytes, size);
                    editor.rewrite(inst, Op::SConvert, operands![elements]);
                }
            }
        }
    }
    Ok(())
}

/// Before 1.5 only an extension for shaders casts between a pointer and a vector, so a kernel goes through an integer.
pub(crate) fn lower_pointer_casts(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if editor.models().is_none_or(|models| models.addressing != AddressingModel::Physical64) {
        return Ok(());
    }
    for inst in editor.insts_where(|op| op == Op::Bitcast) {
        let Some(source) = editor.id_at(inst, 0) else { continue };
        let is_pointer = |value| editor.storage_class_of(value).is_some();
        let (first, second) = match (editor.kind_of(source), editor.kind_of(inst)) {
            (TypeKind::Vector { .. }, _) if is_pointer(inst) => (Op::Bitcast, Op::ConvertUToPtr),
            (_, TypeKind::Vector { .. }) if is_pointer(source) => (Op::ConvertPtrToU, Op::Bitcast),
            _ => continue,
        };
        let vector = editor.type_of(if is_pointer(inst) { source } else { inst });
        if vector.and_then(|ty| Some(editor.width(ty)? * editor.lanes(ty))) != Some(64) {
            continue;
        }
        cx.report(editor, "cast through an integer", inst);
        let int = editor.int_type(64, false);
        let address = editor.at(Position::Before(inst)).convert(first, int, source);
        editor.rewrite(inst, second, operands![address]);
    }
    Ok(())
}

/// Before 1.4 a copy has one set of memory operands, which has to be true of both sides.
pub(crate) fn merge_copy_operands(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    use MemoryAccess as Access;
    for inst in editor.insts_where(|op| matches!(op, Op::CopyMemory | Op::CopyMemorySized)) {
        let CopyAccess { target, source: Some(source) } = CopyAccess::of(editor, inst) else { continue };
        let mut both = Masked::default();
        for bit in
            [Access::Volatile, Access::NonPrivatePointer, Access::MakePointerAvailable, Access::MakePointerVisible]
        {
            for side in [&target, &source] {
                if side.has(bit) {
                    both.set(bit, side.parameter(bit));
                }
            }
        }
        if let [Some(a), Some(b)] = [&target, &source].map(|side| side.parameter(Access::Aligned)?.word()) {
            both.set(Access::Aligned, Some(a.min(b).into()));
        }
        cx.report(editor, "merged two sets of memory operands", inst);
        CopyAccess { target: both, source: None }.write_to(editor, inst);
    }
    Ok(())
}

/// Before 1.4 a shader's specialization constants have only the signed conversion. A mask undoes its sign extension.
pub(crate) fn lower_spec_conversions(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if editor.has_capability(Capability::Kernel) || editor.extensions().contains(Extension::AMD_gpu_shader_int16) {
        return Ok(());
    }
    let mut cursor = editor.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(editor) {
        let Some(SpecConstantOp { op: Op::UConvert, operands: &[Operand::Id(source)], .. }) = editor.view(inst) else {
            continue;
        };
        let Some(ty) = editor.type_of(inst) else { continue };
        let Some(from) = editor.type_of(source).and_then(|ty| editor.width(ty)) else { continue };
        cx.report(editor, "used SConvert instead", inst);
        if editor.width(ty) > Some(from) {
            let extended =
                editor.value(Position::Before(inst), Op::SpecConstantOp, ty, operands![Op::SConvert, source]);
            let mask = editor.constant(ty, u64::MAX.checked_shl(from).map_or(u64::MAX, |above| !above));
            editor.set_operands(inst, operands![Op::BitwiseAnd, extended, mask]);
        } else {
            editor.set_operand(inst, 0, Op::SConvert);
        }
    }
    Ok(())
}

/// Before 1.5 a broadcast's lane is a constant. A shuffle takes any lane; in a quad, all four are read and one is picked.
pub(crate) fn lower_dynamic_broadcasts(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| matches!(op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast)) {
        let &[scope, value, Operand::Id(lane)] = editor.operands(inst) else { continue };
        let Some(ty) = editor.type_of(inst) else { continue };
        let Some(lane_type) = editor.type_of(lane) else { continue };
        if editor.op(lane).is_constant() {
            continue;
        }
        cx.report(editor, "rewrote a broadcast from a lane that is not constant", inst);
        if editor.op(inst) == Op::GroupNonUniformBroadcast {
            editor.rewrite(inst, Op::GroupNonUniformShuffle, &[scope, value, lane.into()]);
            continue;
        }
        let bool = editor.bool_type();
        let numbers = [0, 1, 2, 3].map(|number| editor.constant(lane_type, number));
        let mut builder = editor.at(Position::Before(inst));
        let values =
            numbers.map(|number| builder.value(Op::GroupNonUniformQuadBroadcast, ty, operands![scope, value, number]));
        let mut picked = values[0];
        for (&number, &value) in numbers.iter().zip(&values).skip(1) {
            let is_it = builder.typed(bool).compare(Op::IEqual, lane, number);
            picked = builder.select(is_it, value, picked);
        }
        editor.replace(inst, picked);
    }
    Ok(())
}
