//! Vulkan forbids offsets and strides in memory whose layout is the driver's business.
//!
//! Every pointer type of such a storage class is pointed at an undecorated *twin* of its pointee. Variables, access
//! chains, parameters and phis then agree by themselves, and only whole values that enter or leave need converting.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{CopyMemory, Load, Store};
use spv_opt_ir::{Editor, Inst, InstMap, Module, Operand, Operands, Position, Section, Type, operands};

use super::aliasing::is_workgroup_block;
use super::{Goal, report};
use crate::util::masked::split_copy;
use crate::util::retype::{erase_if_unused, values_of_type};
use crate::{Context, Refusal};

fn is_layout(kind: Decoration) -> bool {
    use Decoration as D;
    matches!(kind, D::Block | D::BufferBlock | D::Offset | D::ArrayStride | D::MatrixStride | D::RowMajor | D::ColMajor)
}

/// Marks the aggregate types with a layout somewhere in them, and the constants of those types.
fn find_laid_out(module: &Module) -> InstMap<bool> {
    let mut laid_out = InstMap::new(module);
    for inst in module.section(Section::Globals) {
        laid_out[inst] = match module.op(inst) {
            Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => {
                module.ids(inst).any(|part| laid_out[part])
                    || module
                        .decorations(inst)
                        .chain(module.member_decorations(Type(inst)))
                        .any(|each| is_layout(each.kind))
            }
            _ => module.type_of(inst).is_some_and(|ty| laid_out[ty]),
        };
    }
    laid_out
}

pub(crate) fn strip_forbidden_layouts(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let goal = Goal::of(editor, cx);
    if !goal.target.is_vulkan() {
        return Ok(());
    }
    let has_workgroup_blocks = editor.section(Section::Globals).any(|inst| is_workgroup_block(editor, inst));
    let laid_out = find_laid_out(editor);
    let is_forbidden = |&ty: &Type| {
        editor.pointee(ty).is_some_and(|pointee| laid_out[pointee])
            && editor.is_used(ty)
            && match editor.storage_class(ty) {
                Some(StorageClass::Function | StorageClass::Private) => goal.version >= Version::V1_5,
                Some(StorageClass::Workgroup) => !has_workgroup_blocks,
                Some(StorageClass::UniformConstant) => !editor.has_capability(Capability::DescriptorHeapEXT),
                _ => false,
            }
    };
    let pointer_types: Vec<Type> = editor.section(Section::Globals).map(Type).filter(is_forbidden).collect();
    if pointer_types.is_empty() {
        return Ok(());
    }
    let pointers: Vec<Inst> = pointer_types.iter().flat_map(|&ty| values_of_type(editor, ty)).collect();
    let variables: Vec<Inst> = pointers.iter().copied().filter(|&inst| editor.op(inst) == Op::Variable).collect();
    variables.iter().for_each(|&inst| report(cx, editor, "removed the explicit layout from a variable's type", inst));

    // The pointee of a pointer type and the initializer of a variable are both the second operand.
    let holders = || pointer_types.iter().map(|ty| ty.0).chain(variables.iter().copied());
    let originals: Vec<Inst> = holders().filter_map(|holder| editor.id_at(holder, 1)).collect();
    let twins = make_twins(editor, &laid_out, originals);
    for holder in holders() {
        if let Some(twin) = editor.id_at(holder, 1).and_then(|original| twins[original]) {
            editor.set_operand(holder, 1, twin);
        }
    }
    convert_accesses(editor, &pointers);
    Ok(())
}

/// Converts the whole values that move through these pointers, which now lead to twins.
pub(super) fn convert_accesses(editor: &mut Editor, pointers: &[Inst]) {
    let mut accesses: Vec<Inst> = pointers.iter().flat_map(|&pointer| editor.users(pointer)).collect();
    accesses.sort_unstable_by_key(|&inst| (editor.op(inst) != Op::Load, inst));
    accesses.dedup();
    accesses.into_iter().for_each(|access| convert_access(editor, access));
}

/// Makes a twin of each original, and of each laid-out type and constant that it is made of.
fn make_twins(editor: &mut Editor, laid_out: &InstMap<bool>, mut pending: Vec<Inst>) -> InstMap<Option<Inst>> {
    let mut is_wanted = InstMap::<bool>::new(editor);
    while let Some(inst) = pending.pop() {
        if laid_out[inst] && !std::mem::replace(&mut is_wanted[inst], true) {
            pending.extend(editor.ids(inst).chain(editor.type_of(inst).map(Inst::from)));
        }
    }
    let mut twins = InstMap::<Option<Inst>>::new(editor);
    for original in editor.section(Section::Globals).filter(|&inst| is_wanted[inst]).collect::<Vec<_>>() {
        let twin_of = |operand: &Operand| operand.id().and_then(|id| twins[id]).map_or(*operand, Operand::Id);
        let parts: Operands = editor.operands(original).iter().map(twin_of).collect();
        let ty = editor.type_of(original).and_then(|ty| twins[ty]).map(Type);
        twins[original] = Some(match editor.op(original) {
            Op::TypeStruct => {
                let twin = editor.insert(Position::After(original), Op::TypeStruct, None, &parts);
                editor.copy_names(original, twin);
                let relaxed =
                    editor.member_decorations(Type(original)).filter(|each| each.kind == Decoration::RelaxedPrecision);
                for member in relaxed.filter_map(|each| each.member).collect::<Vec<u32>>() {
                    editor.decorate_member(Type(twin), member, Decoration::RelaxedPrecision, &[]);
                }
                twin
            }
            op => editor.intern(op, ty, &parts),
        });
    }
    twins
}

/// Converts the value that a load, store or copy moves, now that a pointer of it leads to a twin.
fn convert_access(editor: &mut Editor, inst: Inst) {
    if let Some(Load { pointer, .. }) = editor.view(inst)
        && let Some(pointee) = editor.pointee_of(pointer)
    {
        let load = editor.copy(inst, Position::Before(inst), |id| id);
        editor.set_type(load, pointee);
        editor.rewrite(inst, Op::CopyLogical, operands![load]);
    } else if let Some(Store { pointer, object, .. }) = editor.view(inst)
        && let Some(pointee) = editor.pointee_of(pointer)
    {
        let converted = convert(editor, object, pointee, inst);
        editor.set_operand(inst, 1, converted);
        if editor.op(object) == Op::CopyLogical {
            erase_if_unused(editor, object);
        }
    } else if let Some(CopyMemory { target, source, .. }) = editor.view(inst)
        && editor.pointee_of(target).is_some_and(|pointee| editor.pointee_of(source) != Some(pointee))
    {
        split_copy(editor, inst).into_iter().for_each(|(_, store)| convert_access(editor, store));
    }
}

fn convert(editor: &mut Editor, value: Inst, ty: Type, before: Inst) -> Inst {
    let source = editor.id_at(value, 0).filter(|_| editor.op(value) == Op::CopyLogical);
    let same = [value].into_iter().chain(source).find(|&each| editor.type_of(each) == Some(ty));
    same.unwrap_or_else(|| editor.value(Position::Before(before), Op::CopyLogical, ty, operands![value]))
}
