//! The Vulkan memory model and its capability go together.

use spv_opt_ir::analysis::pointers::base_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{ImageTexelPointer, Load, UntypedAccessChain, UntypedPtrAccessChain};
use spv_opt_ir::{Editor, Field, Inst, Module, Section};

use crate::util::declarations::Goal;
use crate::util::masked::Masked;
use crate::util::memory_model::{follow_capability, memory_model, tessellation_control_functions};
use crate::{Context, Refusal};

pub(crate) fn follow_memory_model(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    follow_capability(editor, cx);
    Ok(())
}

/// Where the Vulkan model is denied, says with `Coherent` and `Volatile` what the accesses said. That takes knowing the
/// variable behind each of them; otherwise the module is left to be refused. The GLSL model has no formal definition
/// to prove the two equal by, so a target that merely lacks the Vulkan model does not bring this about.
pub(crate) fn downgrade_memory_model(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let Some(model) = editor.section(Section::MemoryModel).next() else { return Ok(()) };
    let goal = Goal::of(editor, cx);
    let is_denied = goal.denied_capabilities.contains(Capability::VulkanMemoryModel)
        || goal.denied_extensions.contains(Extension::KHR_vulkan_memory_model);
    if memory_model(editor) != Some(MemoryModel::Vulkan)
        || !is_denied
        || goal.offers(editor, Capability::VulkanMemoryModel)
    {
        return Ok(());
    }
    let code: Vec<Inst> = editor.functions().flat_map(|function| editor.descendants(function)).collect();
    let Some(decorations) = old_decorations(editor, &code) else { return Ok(()) };
    cx.report(editor, "went back to the GLSL memory model", model);
    editor.set_operand(model, 1, MemoryModel::GLSL450);
    for (variable, kind) in decorations {
        editor.decorate(variable, kind, &[]);
    }
    let control_functions = tessellation_control_functions(editor);
    for inst in code {
        let is_in_patch = editor.function_of(inst).is_some_and(|function| control_functions.contains(&function));
        if is_in_patch {
            leave_patch_scope(editor, inst);
        }
        for (index, kind, old) in words_of_interest(editor, inst).into_iter().rev() {
            let new = match kind {
                OperandKind::IdScope if old == Scope::QueueFamily.0 => Scope::Device.0,
                OperandKind::IdScope => old,
                OperandKind::IdMemorySemantics => glsl_semantics(MemorySemantics(old)).0,
                _ => {
                    let (coherent, volatile) = vulkan_bits(kind);
                    Masked::edit_at(editor, inst, kind, index, |mask| mask.clear(coherent | volatile));
                    continue;
                }
            };
            if new != old {
                let new = editor.u32_constant(new);
                editor.set_operand(inst, index, new);
            }
        }
    }
    Ok(())
}

const VULKAN_SEMANTICS: MemorySemantics = MemorySemantics::OutputMemory
    .with(MemorySemantics::MakeAvailable)
    .with(MemorySemantics::MakeVisible)
    .with(MemorySemantics::Volatile);

/// The kinds of memory that both models can name.
const COMMON_MEMORY: MemorySemantics =
    MemorySemantics::UniformMemory.with(MemorySemantics::WorkgroupMemory).with(MemorySemantics::ImageMemory);

/// An order needs some kind of memory, and in the GLSL model a barrier for the workgroup also serves the outputs.
fn glsl_semantics(semantics: MemorySemantics) -> MemorySemantics {
    let common = semantics.without(VULKAN_SEMANTICS);
    if orders_only_outputs(semantics) { common | MemorySemantics::WorkgroupMemory } else { common }
}

fn orders_only_outputs(semantics: MemorySemantics) -> bool {
    semantics.contains(MemorySemantics::OutputMemory) && !semantics.intersects(COMMON_MEMORY)
}

/// In the GLSL model a patch is no scope of memory. A control barrier orders the outputs by itself, and for other memory
/// the next wider scope stands in.
fn leave_patch_scope(editor: &mut Editor, inst: Inst) {
    let position = |wanted: fn(OperandSpec) -> bool| {
        editor.fields(inst).find(|field| field.spec.is_some_and(wanted)).map(|field| field.index)
    };
    let Some(scope) = position(|spec| spec.kind == OperandKind::IdScope && spec.name() == "Memory") else { return };
    let Some(semantics) = position(|spec| spec.kind == OperandKind::IdMemorySemantics) else { return };
    let value_at = |index| editor.constant_u32(editor.id_at(inst, index)?);
    let is_for_outputs = value_at(semantics).map(MemorySemantics).is_some_and(orders_only_outputs);
    if editor.op(inst) == Op::ControlBarrier && is_for_outputs {
        let invocation = editor.u32_constant(Scope::Invocation.0);
        editor.set_operand(inst, scope, invocation);
        let relaxed = editor.u32_constant(MemorySemantics::Relaxed.0);
        editor.set_operand(inst, semantics, relaxed);
    } else if value_at(scope) == Some(Scope::Workgroup.0) {
        let device = editor.u32_constant(Scope::Device.0);
        editor.set_operand(inst, scope, device);
    }
}

/// The bits of an operand that only the Vulkan model has: those that make an access coherent, and volatile.
fn vulkan_bits(kind: OperandKind) -> (u32, u32) {
    use ImageOperands as Texel;
    use MemoryAccess as Access;
    match kind {
        OperandKind::MemoryAccess => {
            ((Access::MakePointerAvailable | Access::MakePointerVisible | Access::NonPrivatePointer).0, 0)
        }
        OperandKind::ImageOperands => {
            ((Texel::MakeTexelAvailable | Texel::MakeTexelVisible | Texel::NonPrivateTexel).0, Texel::VolatileTexel.0)
        }
        OperandKind::IdMemorySemantics => (0, MemorySemantics::Volatile.0),
        _ => (0, 0),
    }
}

/// The position, kind and value of each mask and constant scope that the memory model bears on.
fn words_of_interest(module: &Module, inst: Inst) -> Vec<(usize, OperandKind, u32)> {
    let of_field = |field: Field| {
        let spec = field.spec?;
        let value = match spec.kind {
            OperandKind::MemoryAccess | OperandKind::ImageOperands => field.words[0].word(),
            OperandKind::IdScope | OperandKind::IdMemorySemantics => module.constant_u32(field.words[0].id()?),
            _ => None,
        };
        Some((field.index, spec.kind, value?))
    };
    module.fields(inst).filter_map(of_field).collect()
}

/// The decorations that say what the accesses do, or none if the variable behind one of them is unknown.
fn old_decorations(module: &Module, code: &[Inst]) -> Option<Vec<(Inst, Decoration)>> {
    let mut decorations = Vec::new();
    for &inst in code {
        for (_, kind, word) in words_of_interest(module, inst) {
            let (coherent, volatile) = vulkan_bits(kind);
            let is_copy = matches!(module.op(inst), Op::CopyMemory | Op::CopyMemorySized);
            let accessed = module.ids(inst).take(if is_copy { 2 } else { 1 });
            // Workgroup memory is coherent by itself.
            let is_outside_workgroup =
                |&object: &Inst| module.storage_class_of(object) != Some(StorageClass::Workgroup);
            for object in accessed.clone().filter(|_| word & coherent != 0).filter(is_outside_workgroup) {
                decorations.push((variable_behind(module, object)?, Decoration::Coherent));
            }
            // Both models have volatile accesses, but in the GLSL one a built-in that can change is decorated.
            let is_volatile_access = kind == OperandKind::MemoryAccess && word & MemoryAccess::Volatile.0 != 0;
            let is_input = |object| module.storage_class_of(object) == Some(StorageClass::Input);
            for object in accessed.filter(|&object| word & volatile != 0 || is_volatile_access && is_input(object)) {
                decorations.push((variable_behind(module, object)?, Decoration::Volatile));
            }
        }
    }
    Some(decorations)
}

/// The one variable that a pointer or an image comes from. Unlike `root_of`, this follows images too.
fn variable_behind(module: &Module, mut value: Inst) -> Option<Inst> {
    let is_descriptor = |pointer| module.storage_class_of(pointer) == Some(StorageClass::UniformConstant);
    while !module.op(value).is_variable() {
        let is_untyped =
            module.view::<UntypedAccessChain>(value).is_some() || module.view::<UntypedPtrAccessChain>(value).is_some();
        let source = match module.op(value) {
            // A descriptor heap stands for every resource at once.
            _ if is_untyped && is_descriptor(value) => return None,
            Op::Load => Some(module.view::<Load>(value)?.pointer).filter(|&pointer| is_descriptor(pointer))?,
            Op::ImageTexelPointer => module.view::<ImageTexelPointer>(value)?.image,
            Op::Image => module.ids(value).next()?,
            _ => base_of(module, value)?,
        };
        if !module.comes_before(source, value) {
            return None;
        }
        value = source;
    }
    Some(value)
}
