//! `OpImageTexelPointer` takes a pointer to a descriptor. HLSL front ends give it a pointer to a local copy of the image.
//!
//! Such a use would keep the copy in memory. So it gets a variable of its own, which is stored right before it, and the
//! optimizer is free to trace the stored value back to its descriptor.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{ImageTexelPointer, Store};
use spv_opt_ir::{Editor, Inst, Module, Position};

use super::addresses::{Loaded, chosen_address, is_chosen_among_loads};
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_TEXEL_POINTERS: Pass = Pass::built_in(
    "fix-texel-pointers",
    "Makes an image atomic name the image where it named a copy",
    fix_texel_pointers,
);

const DESCRIPTORS: StorageClass = StorageClass::UniformConstant;

fn fix_texel_pointers(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for texel_pointer in editor.insts_where(|op| op == Op::ImageTexelPointer) {
        let Some(ImageTexelPointer { image: copy, .. }) = editor.view(texel_pointer) else { continue };
        let Some(function) = editor.function_of(texel_pointer) else { continue };
        let Some(ty) = editor.pointee_of(copy).filter(|_| is_local(editor, copy)) else { continue };
        let at = Position::Before(texel_pointer);
        let Some((store, image)) = own_store(editor, copy) else {
            let own = editor.add_local(function, ty);
            let image = editor.at(at).load(copy);
            editor.at(at).store(own, image);
            editor.set_operand(texel_pointer, 0, own);
            continue;
        };
        let descriptor = match Loaded::of(editor, image, DESCRIPTORS) {
            Some(loaded) => loaded.address(editor, Position::Before(store)),
            None if is_chosen_among_loads(editor, image, DESCRIPTORS) => chosen_address(editor, image, DESCRIPTORS),
            None => continue,
        };
        editor.inherit_non_uniform(image, descriptor);
        editor.set_operand(texel_pointer, 0, descriptor);
        editor.erase(store);
        editor.erase(copy);
    }
    Ok(())
}

fn is_local(module: &Module, pointer: Inst) -> bool {
    matches!(module.storage_class_of(pointer), Some(StorageClass::Function | StorageClass::Private))
}

/// The store and the image that it stores, if a variable serves only one texel pointer, which follows in the same block.
fn own_store(module: &Module, variable: Inst) -> Option<(Inst, Inst)> {
    let users: Vec<Inst> = module.users(variable).take(3).collect();
    let [first, second] = users[..] else { return None };
    let is_own = module.op(variable) == Op::Variable && module.block_of(first) == module.block_of(second);
    let earlier = if is_own && module.comes_before(first, second) { first } else { second };
    let Store { object, .. } = module.view(earlier).filter(|_| is_own)?;
    Some((earlier, object))
}
