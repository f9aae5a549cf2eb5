//! Gives each pointer the type that follows from its variable.
//!
//! HLSL has no storage classes, layouts or image formats in its types. So its front ends pass a pointer into a buffer
//! where one to a local is declared, and leave the types to be put right once the call is inlined.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Construct, CopyMemory, Extract, Ids, Load, PtrAccessChain, SampledImage, Store};
use spv_opt_ir::{Editor, Func, Inst, InstMap, Module, Position, Type, TypeKind, operands};

use super::copy_logical::copy_logically;
use super::masked::split_copy;

/// One walk in reverse postorder, in which an instruction meets its operands already fixed.
pub(crate) fn fix_pointer_types(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let unreachable = cfg.nodes().filter(|&node| !cfg.is_reachable(node));
    let nodes = cfg.reverse_postorder().iter().copied().chain(unreachable);
    let code: Vec<Inst> = nodes.flat_map(|node| editor.insts(cfg.block(node))).collect();
    let mut is_fixed = InstMap::<bool>::default();
    for inst in code {
        match editor.op(inst) {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                fix_chain(editor, inst)
            }
            Op::CopyObject | Op::Select | Op::Phi => fix_choice(editor, inst, &is_fixed),
            Op::CompositeExtract => fix_extraction(editor, inst),
            Op::SampledImage => fix_sampled_image(editor, inst),
            Op::Load => fix_load(editor, inst),
            Op::Store => fix_store(editor, inst),
            Op::CopyMemory => fix_copy(editor, inst),
            _ => {}
        }
        is_fixed[inst] = true;
    }
}

fn fix_chain(editor: &mut Editor, chain: Inst) {
    let (base, indices) = match (editor.view(chain), editor.view(chain)) {
        (Some(AccessChain { base, indices, .. }), _) | (_, Some(PtrAccessChain { base, indices, .. })) => {
            (base, indices)
        }
        _ => return,
    };
    let TypeKind::Pointer { class, pointee } = editor.kind_of(base) else { return };
    if let Some(pointee) = indexed_type(editor, pointee, indices)
        && editor.kind_of(chain) != (TypeKind::Pointer { class, pointee })
    {
        let ty = editor.pointer_type(class, pointee);
        editor.set_type(chain, ty);
    }
}

fn indexed_type(module: &Module, composite: Type, indices: Ids) -> Option<Type> {
    indices.iter().try_fold(composite, |ty, index| module.constituent_type(ty, module.constant_u32(index).unwrap_or(0)))
}

/// The type of a value, if it is a pointer or opaque.
fn reference_type(module: &Module, value: Inst) -> Option<Type> {
    module.type_of(value).filter(|&ty| module.is_reference(ty))
}

/// Follows the first operand that leads somewhere. If another disagrees, the choice has to fold away or be refused.
fn fix_choice(editor: &mut Editor, inst: Inst, is_fixed: &InstMap<bool>) {
    let Some(old) = reference_type(editor, inst) else { return };
    let leads_somewhere = |&value: &Inst| {
        !matches!(editor.op(value), Op::Undef | Op::ConstantNull)
            && (is_fixed[value] || editor.block_of(value).is_none())
    };
    let new = editor.ids(inst).filter(leads_somewhere).find_map(|value| reference_type(editor, value));
    let Some(new) = new.filter(|&new| new != old) else { return };
    editor.set_type(inst, new);
    let first_value = usize::from(editor.op(inst) == Op::Select);
    for index in first_value..editor.operands(inst).len() {
        if editor.id_at(inst, index).is_some_and(|value| editor.op(value) == Op::Undef) {
            let undefined = editor.undef(new);
            editor.set_operand(inst, index, undefined);
        }
    }
}

/// A pointer or an opaque value keeps its own type on its way through a struct.
fn fix_extraction(editor: &mut Editor, inst: Inst) {
    let Some(ty) = reference_type(editor, inst) else { return };
    let Some(Extract { composite, indices, .. }) = editor.view(inst) else { return };
    let step = |whole, index| editor.view::<Construct>(whole)?.constituents.get(index as usize);
    let constituent = indices.iter().try_fold(composite, step);
    if let Some(constituent) = constituent
        && editor.type_of(constituent) != Some(ty)
    {
        editor.replace(inst, constituent);
    }
}

/// It keeps its own word on depth, which need not be that of the image.
fn fix_sampled_image(editor: &mut Editor, inst: Inst) {
    let Some(image) = editor.view(inst).and_then(|it: SampledImage| editor.type_of(it.image)) else { return };
    let format = |ty| editor.image_type(ty).map(|it| it.format);
    if editor.type_of(inst).is_some_and(|old| format(old) != format(image)) && editor.op(image) == Op::TypeImage {
        let ty = editor.intern_type(Op::TypeSampledImage, operands![image]);
        editor.set_type(inst, ty);
    }
}

fn fix_load(editor: &mut Editor, inst: Inst) {
    let Some(Load { pointer, .. }) = editor.view(inst) else { return };
    let Some(old) = editor.type_of(inst) else { return };
    let Some(held) = editor.pointee_of(pointer).filter(|&held| held != old) else { return };
    if editor.is_reference(held) {
        return editor.set_type(inst, held);
    }
    let load = editor.copy(inst, Position::Before(inst), |id| id);
    editor.set_type(load, held);
    if let Some(converted) = copy_logically(editor, Position::Before(inst), load, old) {
        editor.replace(inst, converted);
    }
}

fn fix_store(editor: &mut Editor, inst: Inst) {
    if let Some(Store { pointer, object, .. }) = editor.view(inst)
        && let Some(held) = editor.pointee_of(pointer)
        && editor.type_of(object) != Some(held)
        && let Some(converted) = copy_logically(editor, Position::Before(inst), object, held)
    {
        editor.set_operand(inst, 1, converted);
    }
}

fn fix_copy(editor: &mut Editor, inst: Inst) {
    if let Some(CopyMemory { target, source, .. }) = editor.view(inst)
        && editor.pointee_of(target).zip(editor.pointee_of(source)).is_some_and(|(to, from)| to != from)
        && let Some((_, store)) = split_copy(editor, inst)
    {
        fix_store(editor, store);
    }
}
