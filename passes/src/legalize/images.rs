//! Sampled images and image operands.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Type, TypeKind, Use, operands};

use crate::util::masked::Masked;
use crate::util::retype::{erase_if_unused, replace_type, values_of_type};
use crate::{Context, Refusal};

fn sampled_image_types(editor: &Editor) -> Vec<Type> {
    editor.globals_with(Op::TypeSampledImage).map(Type).collect()
}

/// The result of `OpSampledImage` may be used only in its own block, so each other block gets a copy.
pub(crate) fn rebuild_sampled_images(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let values = sampled_image_types(editor).into_iter().flat_map(|ty| editor.users(ty));
    for original in values.filter(|&inst| editor.op(inst) == Op::SampledImage).collect::<Vec<Inst>>() {
        let is_elsewhere =
            |at: &Use| editor.block_of(at.user) != editor.block_of(original) && editor.op(at.user) != Op::Phi;
        let mut copies = FxHashMap::default();
        for at in editor.uses(original).filter(is_elsewhere).collect::<Vec<Use>>() {
            let Some(block) = editor.block_of(at.user) else { continue };
            let copy =
                *copies.entry(block).or_insert_with(|| editor.copy(original, editor.start_of_code(block), |id| id));
            editor.set_use(at, copy);
        }
        if !copies.is_empty() {
            cx.report(editor, "rebuilt a sampled image in each block that uses it", original);
            erase_if_unused(editor, original);
        }
    }
    Ok(())
}

/// From 1.6 a texel buffer is an image without a sampler. It never had a use for one.
pub(crate) fn unwrap_texel_buffers(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for ty in sampled_image_types(editor) {
        let TypeKind::SampledImage { image } = editor.kind(ty) else { continue };
        if editor.image_type(image).is_none_or(|image| image.dim != Dim::Buffer) {
            continue;
        }
        cx.report(editor, "replaced the sampled image type of a texel buffer", ty.0);
        let values: Vec<Inst> = values_of_type(editor, ty).collect();
        let unwrappings =
            values.iter().flat_map(|&value| editor.users(value)).filter(|&user| editor.op(user) == Op::Image);
        let wrappings = values.iter().copied().filter(|&value| editor.op(value) == Op::SampledImage);
        let conversions: Vec<Inst> = unwrappings.chain(wrappings).collect();
        replace_type(editor, ty, image);
        for conversion in conversions {
            let Some(source) = editor.id_at(conversion, 0) else { continue };
            // A copy keeps `NonUniform` where it was.
            match editor.is_decorated(conversion) {
                true => editor.rewrite(conversion, Op::CopyObject, operands![source]),
                false => editor.replace(conversion, source),
            }
        }
    }
    Ok(())
}

/// Drops from each image instruction the operands that `redundant` names for it.
fn drop_image_operands(editor: &mut Editor, cx: &mut Context, redundant: impl Fn(&Editor, Inst) -> ImageOperands) {
    if !editor.may_hold(Op::TypeImage) {
        return;
    }
    for inst in editor.insts_where(|op| op.class() == OpClass::Image) {
        // The mask is the only literal.
        if editor.ids(inst).count() == editor.operands(inst).len() {
            continue;
        }
        let bits = redundant(editor, inst);
        if Masked::edit(editor, inst, OperandKind::ImageOperands, |operands| operands.clear(bits)) {
            cx.report(editor, format_args!("dropped {bits}"), inst);
        }
    }
}

/// Below 1.4 the image's sampled type alone says how a texel is extended.
pub(crate) fn drop_texel_extension(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    drop_image_operands(editor, cx, |module, inst| {
        let image = module.id_at(inst, 0).and_then(|image| module.image_type(module.type_of(image)?));
        match image.map(|image| module.kind(image.sampled_type)) {
            Some(TypeKind::Int { signed: true, .. }) => ImageOperands::SignExtend,
            Some(TypeKind::Int { signed: false, .. }) => ImageOperands::ZeroExtend,
            _ => ImageOperands::None,
        }
    });
    Ok(())
}

/// `Nontemporal` is a hint from 1.6.
pub(crate) fn drop_nontemporal_texels(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    drop_image_operands(editor, cx, |_, _| ImageOperands::Nontemporal);
    Ok(())
}
