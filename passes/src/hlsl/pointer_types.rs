//! Gives each pointer the type that follows from its variable.
//!
//! HLSL has no storage classes, layouts or image formats in its types. So its front ends pass a pointer into a buffer
//! where one to a local is declared, and leave the types to be put right once the call is inlined.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Construct, CopyMemory, Extract, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, InstMap, Position, TypeKind};
use spv_opt_validate::Relax;

use crate::Pass;
use crate::legalize::copy_logically;
use crate::util::masked::split_copy;

pub(crate) const FIX_STORAGE_CLASSES: Pass = Pass::built_in(
    "fix-storage-classes",
    "Gives each pointer the storage class and layout of its variable",
    |editor, cx| {
        cx.edited_functions(editor).into_iter().for_each(|function| fix_pointer_types(editor, function));
        Ok(())
    },
)
.incremental()
.fixing(Relax::HLSL_TYPES);

/// How far back in its block the store to a variable is looked for.
const MAX_SEARCHED: usize = 256;

/// One walk in reverse postorder, in which an instruction meets its operands already mended.
pub(crate) fn fix_pointer_types(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let unreachable = cfg.nodes().filter(|&node| !cfg.is_reachable(node));
    let nodes = cfg.reverse_postorder().iter().copied().chain(unreachable);
    let code: Vec<Inst> = nodes.flat_map(|node| editor.insts(cfg.block(node))).collect();
    let mut is_mended = InstMap::<bool>::default();
    for inst in code {
        match editor.op(inst) {
            Op::AccessChain | Op::InBoundsAccessChain => _ = fix_chain(editor, inst, 1),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => _ = fix_chain(editor, inst, 2),
            Op::CopyObject | Op::Select | Op::Phi => _ = fix_choice(editor, inst, &is_mended),
            Op::CompositeExtract => _ = fix_extraction(editor, inst),
            Op::ImageTexelPointer => _ = fix_texel_pointer(editor, function, inst),
            Op::Load => _ = fix_load(editor, inst),
            Op::Store => _ = fix_store(editor, inst),
            Op::CopyMemory => _ = fix_copy(editor, inst),
            _ => {}
        }
        is_mended[inst] = true;
    }
}

fn fix_chain(editor: &mut Editor, chain: Inst, first_index: usize) -> Option<()> {
    let TypeKind::Pointer { class, pointee } = editor.kind_of(editor.id_at(chain, 0)?) else { return None };
    let step = |ty, index| editor.constituent_type(ty, editor.constant_u32(index).unwrap_or(0));
    let pointee = editor.ids(chain).skip(first_index).try_fold(pointee, step)?;
    if editor.kind_of(chain) != (TypeKind::Pointer { class, pointee }) {
        let ty = editor.pointer_type(class, pointee);
        editor.set_type(chain, ty);
    }
    Some(())
}

/// Follows the first operand that leads somewhere. If another disagrees, the choice has to fold away or be refused.
fn fix_choice(editor: &mut Editor, inst: Inst, is_mended: &InstMap<bool>) -> Option<()> {
    let old = editor.type_of(inst).filter(|&ty| editor.is_reference(ty))?;
    let is_known = |&value: &Inst| {
        editor.type_of(value).is_some_and(|ty| editor.is_reference(ty))
            && !matches!(editor.op(value), Op::Undef | Op::ConstantNull)
            && (is_mended[value] || editor.block_of(value).is_none())
    };
    let new = editor.type_of(editor.ids(inst).find(is_known)?).filter(|&new| new != old)?;
    editor.set_type(inst, new);
    let is_undefined = |&index: &usize| editor.id_at(inst, index).is_some_and(|value| editor.op(value) == Op::Undef);
    for index in (0..editor.operands(inst).len()).filter(is_undefined).collect::<Vec<usize>>() {
        if editor.op(inst) != Op::Select || index > 0 {
            let undefined = editor.undef(new);
            editor.set_operand(inst, index, undefined);
        }
    }
    Some(())
}

/// A handle keeps its own type on its way through a struct.
fn fix_extraction(editor: &mut Editor, inst: Inst) -> Option<()> {
    let Extract { composite, indices, .. } = editor.view(inst)?;
    let ty = editor.type_of(inst).filter(|&ty| editor.is_reference(ty))?;
    let step = |whole, index| editor.view::<Construct>(whole)?.constituents.get(index as usize);
    let part = indices.iter().try_fold(composite, step).filter(|&part| editor.type_of(part) != Some(ty))?;
    editor.replace(inst, part);
    Some(())
}

/// An atomic on a local copy of an image has to name the image that was copied.
fn fix_texel_pointer(editor: &mut Editor, function: Func, inst: Inst) -> Option<()> {
    let copy = editor.id_at(inst, 0).filter(|&it| editor.op(it) == Op::Variable && editor.block_of(it).is_some())?;
    let is_plain_use = |user| matches!(editor.op(user), Op::Load | Op::Store | Op::ImageTexelPointer);
    editor.users(copy).all(is_plain_use).then_some(())?;
    let is_store = |&it: &Inst| editor.view(it).is_some_and(|store: Store| store.pointer == copy);
    let source = |store| Some(editor.view::<Load>(editor.id_at(store, 1)?)?.pointer);
    let earlier = std::iter::successors(editor.prev(inst), |&it| editor.prev(it));
    let image = match earlier.take(MAX_SEARCHED).find(is_store) {
        Some(store) => source(store)?,
        None => {
            let mut sources = editor.users(copy).filter(is_store).map(source);
            sources.next()?.filter(|&first| sources.all(|other| other == Some(first)))?
        }
    };
    let (cfg, dominators) = (editor.cfg(function), editor.dominators(function));
    let node = |inst| cfg.node(editor, editor.block_of(inst)?);
    let is_in_reach = node(image).zip(node(inst)).is_none_or(|(home, here)| {
        if home == here { editor.comes_before(image, inst) } else { dominators.dominates(home, here) }
    });
    (is_in_reach && editor.storage_class_of(image) == Some(StorageClass::UniformConstant)).then_some(())?;
    editor.set_operand(inst, 0, image);
    Some(())
}

fn fix_load(editor: &mut Editor, inst: Inst) -> Option<()> {
    let (Load { pointer, .. }, old) = (editor.view(inst)?, editor.type_of(inst)?);
    let held = editor.pointee_of(pointer).filter(|&held| held != old)?;
    if editor.is_reference(held) {
        editor.set_type(inst, held);
        return Some(());
    }
    let load = editor.copy(inst, Position::Before(inst), |id| id);
    editor.set_type(load, held);
    let converted = copy_logically(editor, Position::Before(inst), load, old)?;
    editor.replace(inst, converted);
    Some(())
}

fn fix_store(editor: &mut Editor, inst: Inst) -> Option<()> {
    let Store { pointer, object, .. } = editor.view(inst)?;
    let held = editor.pointee_of(pointer).filter(|&held| Some(held) != editor.type_of(object))?;
    let converted = copy_logically(editor, Position::Before(inst), object, held)?;
    editor.set_operand(inst, 1, converted);
    Some(())
}

fn fix_copy(editor: &mut Editor, inst: Inst) -> Option<()> {
    let CopyMemory { target, source, .. } = editor.view(inst)?;
    (editor.pointee_of(target)? != editor.pointee_of(source)?).then_some(())?;
    let (_, store) = split_copy(editor, inst)?;
    fix_store(editor, store)
}
