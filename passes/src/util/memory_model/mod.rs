//! Moves a shader from the GLSL memory model to the Vulkan one.
//!
//! In the GLSL model, `Coherent` and `Volatile` are properties of variables and members, and workgroup memory is always
//! coherent. In the Vulkan model each access says so itself.

mod qualifiers;

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Position, Section, Type, operands};

use self::qualifiers::{Memory, MemoryQualifiers, has_old_decorations, old_decoration};
use crate::Context;
use crate::util::declarations::Goal;
use crate::util::masked::{CopyAccess, Masked, split_copy};

pub(crate) fn memory_model(module: &Module) -> Option<MemoryModel> {
    module.models().map(|models| models.memory)
}

/// Upgrades a module that declares `VulkanMemoryModel` but is still written for the GLSL model. Where the target lacks
/// the capability, it counts as declared in vain.
pub(crate) fn follow_capability(editor: &mut Editor, cx: &mut Context) {
    let is_wanted = match memory_model(editor) {
        Some(MemoryModel::Vulkan) => has_old_decorations(editor),
        Some(MemoryModel::GLSL450 | MemoryModel::Simple) => {
            editor.has_capability(Capability::VulkanMemoryModel)
                && Goal::of(editor, cx).offers(editor, Capability::VulkanMemoryModel)
        }
        _ => false,
    };
    if is_wanted {
        cx.note(|| "upgraded to the Vulkan memory model, which the module declares".into());
        // Whoever declared the capability means `Device` as the Vulkan model does.
        upgrade(editor, Scope::Device);
    }
}

/// The functions that tessellation control shaders run.
pub(crate) fn tessellation_control_functions(editor: &Editor) -> FxHashSet<Func> {
    let stages = editor.entry_points().filter(|(_, entry)| entry.model == ExecutionModel::TessellationControl);
    editor.call_graph().reachable_from(stages.map(|(_, entry)| entry.function)).into_iter().collect()
}

/// Gives atomics and barriers the scope `device` where they had `Device`. Leaves the declarations to the caller.
pub(crate) fn upgrade(editor: &mut Editor, device: Scope) {
    let Some(model) = editor.section(Section::MemoryModel).find(|&inst| editor.op(inst) == Op::MemoryModel) else {
        return;
    };
    let is_old = match memory_model(editor) {
        Some(MemoryModel::GLSL450 | MemoryModel::Simple) => true,
        Some(MemoryModel::Vulkan) => false,
        _ => return,
    };
    if is_old {
        store_second_results(editor);
    }
    let memory = Memory::new(editor);
    let mut upgrade = Upgrade { editor, memory, is_old, device };
    for inst in upgrade.editor.all_insts().collect::<Vec<Inst>>() {
        upgrade.instruction(inst);
    }
    editor.erase_where(Section::Annotations, |module, inst| old_decoration(module, inst).is_some());
    if is_old {
        synchronize_tessellation_outputs(editor);
        editor.set_operand(model, 1, MemoryModel::Vulkan);
    }
}

/// What an access has to say of itself.
#[derive(Clone, Copy, Default, PartialEq)]
struct Needs {
    is_volatile: bool,
    /// The scope at which it is coherent.
    scope: Option<Operand>,
}

impl Needs {
    fn mark(self, access: &mut Masked, direction: MemoryAccess) {
        if self.is_volatile {
            access.set(MemoryAccess::Volatile, None);
        }
        if self.scope.is_some() {
            access.set(direction, access.parameter(direction).or(self.scope));
            access.set(MemoryAccess::NonPrivatePointer, None);
        }
    }
}

struct Upgrade<'e> {
    editor: &'e mut Editor,
    memory: Memory,
    /// Whether the module is written for the GLSL model, rather than merely left with its decorations.
    is_old: bool,
    device: Scope,
}

impl Upgrade<'_> {
    fn instruction(&mut self, inst: Inst) {
        use MemoryAccess as Access;
        let op = self.editor.op(inst);
        match op {
            Op::Load
            | Op::CooperativeMatrixLoadKHR
            | Op::CooperativeMatrixLoadNV
            | Op::CooperativeMatrixLoadTensorNV
            | Op::CooperativeVectorLoadNV => self.access(inst, Access::MakePointerVisible),
            Op::Store
            | Op::CooperativeMatrixStoreKHR
            | Op::CooperativeMatrixStoreNV
            | Op::CooperativeMatrixStoreTensorNV
            | Op::CooperativeVectorStoreNV => self.access(inst, Access::MakePointerAvailable),
            Op::CopyMemory | Op::CopyMemorySized => self.copy(inst),
            Op::ImageRead | Op::ImageSparseRead => self.texel(inst, ImageOperands::MakeTexelVisible),
            Op::ImageWrite => self.texel(inst, ImageOperands::MakeTexelAvailable),
            _ if matches!(op.class(), OpClass::Atomic | OpClass::Barrier) => self.synchronization(inst),
            _ => {}
        }
    }

    fn needs(&mut self, pointer: Option<Inst>) -> Needs {
        let Some(pointer) = pointer else { return Needs::default() };
        let qualifiers = self.memory.of_pointer(self.editor, pointer);
        let scope = match self.editor.storage_class_of(pointer) {
            // Loading an image from its variable does not touch its texels.
            Some(StorageClass::UniformConstant) => return Needs::default(),
            Some(StorageClass::Workgroup) if self.is_old || !qualifiers.is_empty() => Some(Scope::Workgroup),
            Some(StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer) => {
                (!qualifiers.is_empty()).then_some(Scope::QueueFamily)
            }
            _ => None,
        };
        let scope = scope.map(|scope| self.editor.u32_constant(scope.0).into());
        Needs { is_volatile: qualifiers.contains(MemoryQualifiers::VOLATILE), scope }
    }

    fn access(&mut self, inst: Inst, direction: MemoryAccess) {
        let needs = self.needs(self.editor.id_at(inst, 0));
        // The memory operands of a cooperative matrix follow its optional stride.
        let lacks_stride = match self.editor.op(inst) {
            Op::CooperativeMatrixLoadKHR => self.editor.operands(inst).len() < 3,
            op => op == Op::CooperativeMatrixStoreKHR && self.editor.operands(inst).len() < 4,
        };
        if !lacks_stride {
            Masked::edit(self.editor, inst, OperandKind::MemoryAccess, |access| needs.mark(access, direction));
        }
    }

    fn copy(&mut self, inst: Inst) {
        let [writing, reading] = [0, 1].map(|side| self.needs(self.editor.id_at(inst, side)));
        if [writing, reading] == [Needs::default(); 2] {
            return;
        }
        // spirv-val holds `NonPrivatePointer` against both pointers, whichever set of operands has it.
        if writing.scope.is_some() != reading.scope.is_some() && self.editor.op(inst) == Op::CopyMemory {
            if let Some((load, store)) = split_copy(self.editor, inst) {
                self.access(load, MemoryAccess::MakePointerVisible);
                self.access(store, MemoryAccess::MakePointerAvailable);
            }
            return;
        }
        let mut access = CopyAccess::of(self.editor, inst);
        if self.editor.version() >= Version::V1_4 {
            access.source.get_or_insert_with(|| access.target.clone());
        }
        writing.mark(&mut access.target, MemoryAccess::MakePointerAvailable);
        reading.mark(access.source.as_mut().unwrap_or(&mut access.target), MemoryAccess::MakePointerVisible);
        access.write_to(self.editor, inst);
    }

    fn texel(&mut self, inst: Inst, direction: ImageOperands) {
        let qualifiers =
            self.editor.id_at(inst, 0).map_or(MemoryQualifiers::empty(), |image| self.memory.of_value[image]);
        if qualifiers.is_empty() {
            return;
        }
        let scope = self.editor.u32_constant(Scope::QueueFamily.0);
        Masked::edit(self.editor, inst, OperandKind::ImageOperands, |operands| {
            operands.set(direction, operands.parameter(direction).or(Some(scope.into())));
            operands.set(ImageOperands::NonPrivateTexel, None);
            if qualifiers.contains(MemoryQualifiers::VOLATILE) {
                operands.set(ImageOperands::VolatileTexel, None);
            }
        });
    }

    /// What the GLSL model calls the device, the Vulkan model calls the queue family.
    fn synchronization(&mut self, inst: Inst) {
        let editor = &mut *self.editor;
        let is_volatile = editor.op(inst).class() == OpClass::Atomic
            && editor
                .id_at(inst, 0)
                .is_some_and(|pointer| self.memory.of_pointer(editor, pointer).contains(MemoryQualifiers::VOLATILE));
        let specs = editor.op(inst).info().map_or(&[][..], InstInfo::operands);
        for (index, spec) in specs.iter().enumerate() {
            let Some(old) = editor.id_at(inst, index).and_then(|id| editor.constant_u32(id)) else { continue };
            let new = match spec.kind {
                OperandKind::IdScope if self.is_old && spec.name() == "Memory" && old == Scope::Device.0 => {
                    self.device.0
                }
                OperandKind::IdMemorySemantics => {
                    let mut semantics = MemorySemantics(old);
                    if semantics.contains(MemorySemantics::SequentiallyConsistent) {
                        let order = match (editor.op(inst), spec.name()) {
                            (Op::AtomicLoad, _) | (_, "Unequal") => MemorySemantics::Acquire,
                            (Op::AtomicStore, _) => MemorySemantics::Release,
                            _ => MemorySemantics::AcquireRelease,
                        };
                        semantics = semantics.without(MemorySemantics::SequentiallyConsistent) | order;
                    }
                    let semantics = pair_order_with_memory(editor.op(inst), semantics);
                    if is_volatile { semantics | MemorySemantics::Volatile } else { semantics }.0
                }
                _ => old,
            };
            if new != old {
                let new = editor.u32_constant(new);
                editor.set_operand(inst, index, new);
            }
        }
    }
}

/// The new model takes no order without a kind of memory, and no kind of memory without an order.
fn pair_order_with_memory(op: Op, semantics: MemorySemantics) -> MemorySemantics {
    use MemorySemantics as M;
    let common = M::UniformMemory | M::WorkgroupMemory | M::ImageMemory;
    let has_order = semantics.intersects(M::Acquire | M::Release | M::AcquireRelease);
    let memory = if semantics.intersects(common | M::OutputMemory) { semantics } else { semantics | common };
    match op {
        _ if has_order => memory,
        Op::MemoryBarrier => memory | M::AcquireRelease,
        _ => semantics.without(common | M::OutputMemory),
    }
}

/// `Modf` and `Frexp` store without memory operands, so they become their struct forms and an `OpStore`.
fn store_second_results(editor: &mut Editor) {
    for inst in editor.insts_where(|op| op == Op::ExtInst) {
        let (struct_form, value, pointer) = match editor.glsl(inst) {
            Some((Glsl::Modf, &[value, Operand::Id(pointer)])) => (Glsl::ModfStruct, value, pointer),
            Some((Glsl::Frexp, &[value, Operand::Id(pointer)])) => (Glsl::FrexpStruct, value, pointer),
            _ => continue,
        };
        let Some(first) = editor.type_of(inst) else { continue };
        let Some(second) = editor.pointee_of(pointer) else { continue };
        if matches!(editor.storage_class_of(pointer), Some(StorageClass::Function | StorageClass::Private)) {
            continue;
        }
        let set = editor.operands(inst)[0];
        let globals = Position::EndOfSection(Section::Globals);
        let ty = Type(editor.insert(globals, Op::TypeStruct, None, operands![first, second]));
        let mut builder = editor.at(Position::Before(inst));
        let pair = builder.value(Op::ExtInst, ty, operands![set, struct_form, value]);
        let stored = builder.extract(pair, &[1]);
        builder.store(pointer, stored);
        editor.rewrite(inst, Op::CompositeExtract, operands![pair, 0]);
    }
}

/// In the GLSL model a tessellation control barrier also orders the outputs. In the Vulkan model it has to say so.
fn synchronize_tessellation_outputs(editor: &mut Editor) {
    const MEMORY_SCOPE: usize = 1;
    const SEMANTICS: usize = 2;
    let functions = tessellation_control_functions(editor);
    if functions.is_empty() {
        return;
    }
    for barrier in editor.insts_where(|op| op == Op::ControlBarrier) {
        let [scope, semantics] =
            [MEMORY_SCOPE, SEMANTICS].map(|index| editor.constant_u32(editor.id_at(barrier, index)?));
        if let Some(old) = semantics.map(MemorySemantics)
            && editor.function_of(barrier).is_some_and(|function| functions.contains(&function))
        {
            let unordered = old.without(MemorySemantics::Acquire | MemorySemantics::Release);
            let new =
                editor.u32_constant((unordered | MemorySemantics::AcquireRelease | MemorySemantics::OutputMemory).0);
            editor.set_operand(barrier, SEMANTICS, new);
            if matches!(scope.map(Scope), Some(Scope::Invocation | Scope::Subgroup)) {
                let workgroup = editor.u32_constant(Scope::Workgroup.0);
                editor.set_operand(barrier, MEMORY_SCOPE, workgroup);
            }
        }
    }
}
