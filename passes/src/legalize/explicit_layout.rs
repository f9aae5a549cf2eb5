//! Vulkan forbids offsets and strides in memory whose layout is the driver's business.
//!
//! Every pointer type of such a storage class is pointed at an undecorated clone of its pointee. Variables, access
//! chains, parameters and phis then agree by themselves, and only whole values that enter or leave need converting.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, InstMap, Module, Operand, Operands, Position, Section, Type, TypeKind};

use super::has_workgroup_blocks;
use crate::util::copy_logical::convert_accesses;
use crate::util::declarations::Goal;
use crate::util::retype::values_of_type;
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
                module.ids(inst).any(|inner| laid_out[inner])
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
    let may_forbid = |class| match class {
        StorageClass::Function | StorageClass::Private => goal.version >= Version::V1_5,
        StorageClass::Workgroup => true,
        StorageClass::UniformConstant => !editor.has_capability(Capability::DescriptorHeapEXT),
        _ => false,
    };
    let is_suspect = |&ty: &Type| match editor.kind(ty) {
        TypeKind::Pointer { class, pointee } => {
            may_forbid(class) && editor.op(pointee).is_aggregate() && editor.is_used(ty)
        }
        _ => false,
    };
    let mut pointer_types: Vec<Type> = editor.globals_with(Op::TypePointer).map(Type).filter(is_suspect).collect();
    if pointer_types.is_empty() {
        return Ok(());
    }
    let laid_out = find_laid_out(editor);
    pointer_types.retain(|&ty| editor.pointee(ty).is_some_and(|pointee| laid_out[pointee]));
    if has_workgroup_blocks(editor) {
        pointer_types.retain(|&ty| editor.storage_class(ty) != Some(StorageClass::Workgroup));
    }
    if pointer_types.is_empty() {
        return Ok(());
    }
    let pointers: Vec<Inst> = pointer_types.iter().flat_map(|&ty| values_of_type(editor, ty)).collect();
    let variables: Vec<Inst> = pointers.iter().copied().filter(|&inst| editor.op(inst) == Op::Variable).collect();
    variables.iter().for_each(|&inst| cx.report(editor, "removed the explicit layout from a variable's type", inst));

    // The pointee of a pointer type and the initializer of a variable are both the second operand.
    let holders = || pointer_types.iter().map(|ty| ty.0).chain(variables.iter().copied());
    let originals: Vec<Inst> = holders().filter_map(|holder| editor.id_at(holder, 1)).collect();
    let clones = make_clones(editor, &laid_out, originals);
    for holder in holders() {
        if let Some(clone) = editor.id_at(holder, 1).and_then(|original| clones[original]) {
            editor.set_operand(holder, 1, clone);
        }
    }
    convert_accesses(editor, &pointers);
    Ok(())
}

/// Makes a clone of each original, and of each laid-out type and constant that it is made of.
fn make_clones(editor: &mut Editor, laid_out: &InstMap<bool>, mut pending: Vec<Inst>) -> InstMap<Option<Inst>> {
    let mut is_wanted = InstMap::<bool>::new(editor);
    while let Some(inst) = pending.pop() {
        if laid_out[inst] && !std::mem::replace(&mut is_wanted[inst], true) {
            pending.extend(editor.ids(inst).chain(editor.type_of(inst).map(Inst::from)));
        }
    }
    let mut clones = InstMap::<Option<Inst>>::new(editor);
    for original in editor.section(Section::Globals).filter(|&inst| is_wanted[inst]).collect::<Vec<_>>() {
        let clone_of = |operand: &Operand| operand.id().and_then(|id| clones[id]).map_or(*operand, Operand::Id);
        let operands: Operands = editor.operands(original).iter().map(clone_of).collect();
        let ty = editor.type_of(original).and_then(|ty| clones[ty]).map(Type);
        clones[original] = Some(match editor.op(original) {
            Op::TypeStruct => {
                let clone = editor.insert(Position::After(original), Op::TypeStruct, None, &operands);
                editor.copy_names(original, clone);
                let relaxed =
                    editor.member_decorations(Type(original)).filter(|each| each.kind == Decoration::RelaxedPrecision);
                for member in relaxed.filter_map(|each| each.member).collect::<Vec<u32>>() {
                    editor.decorate_member(Type(clone), member, Decoration::RelaxedPrecision, &[]);
                }
                clone
            }
            op => editor.intern(op, ty, &operands),
        });
    }
    clones
}
