//! Resources and texel offsets, which have to end up as constants.

use spv_opt_ir::analysis::pointers::root_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Store};
use spv_opt_ir::{Editor, Inst, Module, Names, Section, Type, escape_controls};
use spv_opt_validate::Relax;

use crate::util::descriptors::{leads_to_struct, split_descriptors};
use crate::util::masked::Masked;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_OFFSETS: Pass =
    Pass::built_in("fix-offsets", "Turns the image operand Offset into ConstOffset where it is constant", fix_offsets);

pub(crate) const SPLIT_RESOURCE_STRUCTS: Pass = Pass::built_in(
    "split-resource-structs",
    "Splits global structs of resources, which Vulkan forbids",
    |editor, cx| {
        if cx.target().is_vulkan() { split_descriptors(editor, cx, leads_to_struct) } else { Ok(()) }
    },
);

pub(crate) const CHECK_RESOURCES: Pass =
    Pass::built_in("check-resources", "Refuses a module that still chooses a resource at run time", check_resources)
        .fixing(Relax::BEFORE_HLSL_LEGALIZATION.union(Relax::HLSL_TYPES));

/// Whether an HLSL front end has left pointers to buffers in variables. A capability would make those valid, but the
/// source never asked for it.
pub(crate) fn aliases_hlsl_buffers(module: &Module) -> bool {
    let is_hlsl = |inst| module.op(inst) == Op::Source && module.word_at(inst, 0) == Some(SourceLanguage::HLSL.0);
    let holds_pointer = |inst| {
        let held = module.pointee(Type(inst));
        held.is_some_and(|held| module.storage_class(held) == Some(StorageClass::StorageBuffer)) && module.is_used(inst)
    };
    module.section(Section::Sources).any(is_hlsl)
        && !module.has_capability(Capability::VariablePointersStorageBuffer)
        && module.section(Section::Globals).any(holds_pointer)
}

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

/// Whether values of a type cannot be chosen at run time. Structs are searched to this depth.
fn holds_resource(module: &Module, ty: Type, depth: u32) -> bool {
    let ty = module.without_arrays(ty);
    match module.storage_class(ty) {
        Some(_) => !module.is_physical_pointer(ty) && !module.has_capability(Capability::VariablePointersStorageBuffer),
        None if is_descriptor(module.op(ty)) => true,
        None => depth > 0 && module.members(ty).any(|member| holds_resource(module, member, depth - 1)),
    }
}

fn is_descriptor(op: Op) -> bool {
    matches!(op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR)
}

/// How deep in structs a resource is looked for.
const MAX_DEPTH: u32 = 4;

fn has_resource_type(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| holds_resource(module, ty, MAX_DEPTH))
}

/// Says what went wrong in the user's terms, before some rule of the validator does in its own.
fn check_resources(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    cx.note(|| "inlined and optimized, so that each resource is named where it is used".into());
    if editor.has_capability(Capability::BindlessTextureNV) || !editor.has_capability(Capability::Shader) {
        return Ok(());
    }
    let is_stuck = |&inst: &Inst| match editor.op(inst) {
        Op::Phi | Op::Select => has_resource_type(editor, inst),
        Op::Store => editor.view(inst).is_some_and(|store: Store| has_resource_type(editor, store.object)),
        _ => false,
    };
    match editor.functions().flat_map(|function| editor.descendants(function)).find(is_stuck) {
        Some(stuck) => Err(chosen_at_run_time(editor, stuck)),
        None => Ok(()),
    }
}

fn chosen_at_run_time(module: &Module, stuck: Inst) -> Refusal {
    let holder = module.view(stuck).map(|store: Store| root_of(module, store.pointer));
    let assignments = holder.into_iter().flat_map(|holder| module.users(holder)).flat_map(|user| module.users(user));
    let starts = std::iter::once(stuck).chain(assignments.filter(|&it| module.op(it) == Op::Store));
    let mut sources = variables_behind(module, starts.take(MAX_TRACED).collect());
    sources.retain(|&source| Some(source) != holder);
    sources.sort_unstable();

    let names = Names::new(module);
    let name = |inst| module.name(inst).map_or_else(|| format!("%{}", names.get(inst)), |name| format!("`{name}`"));
    let subject = holder.or(module.name(stuck).map(|_| stuck)).map_or("a resource".into(), name);
    let sources: Vec<String> = sources.into_iter().map(name).collect();
    let message =
        format!("{subject} is chosen at run time, from {}; the choice has to be a constant", sources.join(" and "));

    let is_open = |&user: &Inst| {
        module
            .view(user)
            .is_some_and(|it: AccessChain| it.indices.iter().any(|index| module.constant_u32(index).is_none()))
    };
    let choice = holder.and_then(|holder| module.users(holder).find(is_open)).unwrap_or(stuck);
    let has_line = |&inst: &Inst| module.source_line(inst).is_some();
    let shown = std::iter::once(choice).chain(module.users(choice)).find(has_line).unwrap_or(choice);
    Refusal::new("resource-chosen-at-run-time", escape_controls(&message)).at(module, shown)
}

/// How many instructions a message looks into.
const MAX_TRACED: usize = 64;

fn variables_behind(module: &Module, mut values: Vec<Inst>) -> Vec<Inst> {
    for next in 0..MAX_TRACED {
        let Some(&value) = values.get(next) else { break };
        for operand in module.ids(value) {
            if (has_resource_type(module, operand) || module.storage_class_of(operand).is_some())
                && !values.contains(&operand)
            {
                values.push(operand);
            }
        }
    }
    values.retain(|&value| module.op(value) == Op::Variable);
    values
}
