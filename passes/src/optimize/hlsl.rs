//! What HLSL legalization needs besides the optimizer's passes.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Names, Section, Type};
use spv_opt_validate::Relax;

use super::privates::move_to_class;
use super::values::{Insts, is_handle};
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_STORAGE_CLASSES: Pass =
    Pass::built_in("fix-storage-classes", "Gives each pointer the storage class of its variable", fix_storage_classes)
        .incremental();

pub(crate) const CHECK_RESOURCES: Pass =
    Pass::built_in("check-resources", "Refuses a module that still chooses a resource at run time", check_resources)
        .mending(Relax::BEFORE_HLSL_LEGALIZATION);

fn fix_storage_classes(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let locals = editor.functions().flat_map(|function| editor.local_variables(function));
    let mut pending: Vec<Inst> =
        editor.section(Section::Globals).filter(|&it| editor.op(it) == Op::Variable).chain(locals).collect();
    let mut is_seen = spv_opt_ir::InstMap::<bool>::new(editor);
    while let Some(pointer) = pending.pop() {
        let Some(class) = editor.storage_class_of(pointer) else { continue };
        let derives = |&user: &Inst| {
            matches!(
                editor.op(user),
                Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject | Op::Phi | Op::Select
            )
        };
        for derived in editor.users(pointer).filter(derives).collect::<Insts>() {
            if !std::mem::replace(&mut is_seen[derived], true) {
                if editor.storage_class_of(derived) != Some(class) {
                    move_to_class(editor, [derived], class);
                }
                pending.push(derived);
            }
        }
    }
    Ok(())
}

fn holds_handle(module: &Module, ty: Type, depth: u32) -> bool {
    let ty = module.without_arrays(ty);
    is_handle(module, ty) || depth > 0 && module.members(ty).any(|member| holds_handle(module, member, depth - 1))
}

/// Says what went wrong in the user's terms, before some rule of the validator does in its own.
fn check_resources(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if editor.has_capability(Capability::BindlessTextureNV) || !editor.has_capability(Capability::Shader) {
        return Ok(());
    }
    let chooses_pointers = editor.has_capability(Capability::VariablePointersStorageBuffer);
    let is_resource = |ty| {
        holds_handle(editor, ty, 4)
            || !chooses_pointers && editor.storage_class(ty).is_some_and(|it| it != StorageClass::PhysicalStorageBuffer)
    };
    let is_stuck = |&inst: &Inst| match editor.op(inst) {
        Op::Phi | Op::Select => editor.type_of(inst).is_some_and(is_resource),
        Op::Store => {
            cx.target().is_vulkan()
                && editor.id_at(inst, 1).and_then(|object| editor.type_of(object)).is_some_and(is_resource)
        }
        _ => false,
    };
    let Some(stuck) = editor.functions().flat_map(|function| editor.descendants(function)).find(is_stuck) else {
        return Ok(());
    };

    let (mut behind, mut next) = (vec![stuck], 0);
    while let Some(&inst) = behind.get(next).filter(|_| next < 64) {
        let is_candidate =
            |&it: &Inst| editor.type_of(it).is_some_and(|ty| is_resource(ty) || editor.storage_class(ty).is_some());
        let operands: Insts = editor.ids(inst).filter(is_candidate).filter(|it| !behind.contains(it)).collect();
        behind.extend(operands);
        next += 1;
    }
    let names = Names::new(editor);
    let variables: Vec<String> =
        behind.iter().filter(|&&it| editor.op(it) == Op::Variable).map(|&it| format!("%{}", names.get(it))).collect();
    let subject = editor.name(stuck).map_or("a resource".into(), |_| format!("%{}", names.get(stuck)));
    let message =
        format!("{subject} is chosen at run time, from {}; the choice has to be a constant", variables.join(" and "));
    let is_placed = |&inst: &Inst| editor.source_line(inst).is_some();
    let place = std::iter::once(stuck).chain(editor.users(stuck)).find(is_placed).unwrap_or(stuck);
    Err(Refusal::new("resource-chosen-at-run-time", message).at(editor, place))
}
