//! Moves a shader from the GLSL memory model to the Vulkan one.
//!
//! In the GLSL model, `Coherent` and `Volatile` are properties of variables and members, and workgroup memory is always
//! coherent. In the Vulkan model each access says so itself. The properties flow forward from where they are declared
//! to every pointer and image that may derive from there; treating too many accesses as coherent is safe.

use bitflags::bitflags;
use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, InstMap, Module, Operand, Operands, Position, Section, Type, Use, operands};

use crate::masked::Masked;
use crate::{Context, Pass, Refusal};

pub(super) const UPGRADE_MEMORY_MODEL: Pass =
    Pass::built_in("upgrade-memory-model", "Moves a shader to the Vulkan memory model", upgrade_memory_model)
        .driven_by_user();

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Traits: u8 {
        const COHERENT = 1;
        const VOLATILE = 2;
    }
}

fn old_decoration(module: &Module, inst: Inst) -> Option<(Inst, Option<u32>, Traits)> {
    let decorated = module.as_decoration(inst)?;
    let traits = match decorated.kind {
        Decoration::Coherent => Traits::COHERENT,
        Decoration::Volatile => Traits::VOLATILE,
        _ => return None,
    };
    Some((module.id_at(inst, 0)?, decorated.member, traits))
}

/// Whether a module has decorations that the Vulkan model forbids.
pub(crate) fn has_old_decorations(module: &Module) -> bool {
    module.section(Section::Annotations).any(|inst| old_decoration(module, inst).is_some())
}

/// Which pointers and images lead to coherent or volatile memory.
struct Memory {
    of_value: InstMap<Traits>,
    of_member: FxHashMap<(Type, u32), Traits>,
    /// Of any member in a type, however deep.
    within: InstMap<Traits>,
}

impl Memory {
    fn new(module: &Module) -> Memory {
        let mut memory =
            Memory { of_value: InstMap::new(module), of_member: FxHashMap::default(), within: InstMap::new(module) };
        let mut pending = Vec::new();
        for (target, member, traits) in
            module.section(Section::Annotations).filter_map(|inst| old_decoration(module, inst))
        {
            match member {
                Some(member) => {
                    *memory.of_member.entry((Type(target), member)).or_default() |= traits;
                    memory.within[target] |= traits;
                }
                None => pending.push((target, traits)),
            }
        }
        for ty in module
            .section(Section::Globals)
            .filter(|&ty| matches!(module.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray))
        {
            memory.within[ty] = module.ids(ty).fold(memory.within[ty], |sum, part| sum | memory.within[part]);
        }
        if !memory.of_member.is_empty() {
            let chains = module.insts_where(|op| first_index(op).is_some());
            pending.extend(chains.into_iter().map(|chain| (chain, memory.along(module, chain))));
        }
        while let Some((value, traits)) = pending.pop() {
            if !memory.of_value[value].contains(traits) {
                memory.of_value[value] |= traits;
                module.uses(value).for_each(|at| derive(module, at, |derived| pending.push((derived, traits))));
            }
        }
        memory
    }

    /// The traits of the members that an access chain steps into.
    fn along(&self, module: &Module, chain: Inst) -> Traits {
        let base = module.id_at(chain, 0);
        let mut ty =
            base.and_then(|base| if module.op(base).is_type() { Some(Type(base)) } else { module.pointee_of(base) });
        let mut traits = Traits::empty();
        for index in module.ids(chain).skip(first_index(module.op(chain)).unwrap_or(0)) {
            let (Some(outer), index) = (ty, module.constant_u32(index).unwrap_or(0)) else { break };
            traits |= self.of_member.get(&(outer, index)).copied().unwrap_or_default();
            ty = module.part_type(outer, index);
        }
        traits
    }

    fn of_pointer(&self, module: &Module, pointer: Inst) -> Traits {
        self.of_value[pointer] | module.pointee_of(pointer).map_or(Traits::empty(), |pointee| self.within[pointee])
    }
}

fn first_index(op: Op) -> Option<usize> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => Some(1),
        Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR => Some(2),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some(3),
        _ => None,
    }
}

/// Reports the values that lead to the same memory as the one that is used `at`.
fn derive(module: &Module, Use { user, operand, .. }: Use, mut found: impl FnMut(Inst)) {
    let is_reference = |value| {
        let ty = module.type_of(value).map(|ty| module.without_arrays(ty));
        ty.is_some_and(|ty| module.storage_class(ty).is_some() || module.image_type(ty).is_some())
    };
    match (module.op(user), operand) {
        (Op::FunctionCall, Some(index @ 1..)) => {
            module
                .id_at(user, 0)
                .and_then(|callee| module.parameters(Func(callee)).nth(index - 1))
                .into_iter()
                .for_each(found);
        }
        (Op::ReturnValue, _) => {
            let calls = module.function_of(user).into_iter().flat_map(|function| module.users(function));
            calls.filter(|&call| module.op(call) == Op::FunctionCall).for_each(found);
        }
        (Op::Store, Some(1)) => {
            let mut place = module.id_at(user, 0);
            while let Some(pointer) = place {
                found(pointer);
                place = module
                    .id_at(pointer, 0)
                    .filter(|&base| first_index(module.op(pointer)).is_some() && module.comes_before(base, pointer));
            }
        }
        _ if is_reference(user) => found(user),
        _ => {}
    }
}

fn upgrade_memory_model(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_glsl =
        editor.models().is_some_and(|models| matches!(models.memory, MemoryModel::GLSL450 | MemoryModel::Simple));
    if is_glsl && editor.version() < Version::V1_3 && !cx.will_legalize {
        let message = format!(
            "the Vulkan memory model needs SPIR-V 1.3, and the module is {}; legalize it for a later target",
            editor.version()
        );
        return Err(Refusal::new("unavailable", message));
    }
    upgrade(editor, Scope::QueueFamily);
    crate::legalize::add_requirements(editor, cx)
}

/// Gives atomics and barriers the scope `device` where they had `Device`. Leaves the declarations to the caller.
pub(crate) fn upgrade(editor: &mut Editor, device: Scope) {
    let Some(model) = editor.section(Section::MemoryModel).find(|&inst| editor.op(inst) == Op::MemoryModel) else {
        return;
    };
    let is_old = match editor.word_at(model, 1).map(MemoryModel) {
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
            Op::Load | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                self.access(inst, Access::MakePointerVisible)
            }
            Op::Store | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => {
                self.access(inst, Access::MakePointerAvailable)
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy(inst),
            Op::ImageRead | Op::ImageSparseRead => self.texel(inst, ImageOperands::MakeTexelVisible),
            Op::ImageWrite => self.texel(inst, ImageOperands::MakeTexelAvailable),
            _ if matches!(op.class(), OpClass::Atomic | OpClass::Barrier) => self.synchronization(inst),
            _ => {}
        }
    }

    /// Whether an access through the pointer is volatile, and the scope at which it is coherent.
    fn needs(&mut self, pointer: Option<Inst>) -> (bool, Option<Operand>) {
        let Some(pointer) = pointer else { return (false, None) };
        let traits = self.memory.of_pointer(self.editor, pointer);
        let scope = match self.editor.storage_class_of(pointer) {
            // Loading a handle does not touch the image.
            Some(StorageClass::UniformConstant) => return (false, None),
            Some(StorageClass::Workgroup) if self.is_old || !traits.is_empty() => Some(Scope::Workgroup),
            Some(StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer) => {
                (!traits.is_empty()).then_some(Scope::QueueFamily)
            }
            _ => None,
        };
        (traits.contains(Traits::VOLATILE), scope.map(|scope| self.editor.u32_constant(scope.0).into()))
    }

    fn access(&mut self, inst: Inst, direction: MemoryAccess) {
        let needs = self.needs(self.editor.id_at(inst, 0));
        // The memory operands of a cooperative matrix follow its optional stride.
        let lacks_stride = match self.editor.op(inst) {
            Op::CooperativeMatrixLoadKHR => self.editor.operands(inst).len() < 3,
            op => op == Op::CooperativeMatrixStoreKHR && self.editor.operands(inst).len() < 4,
        };
        if !lacks_stride {
            Masked::edit(self.editor, inst, OperandKind::MemoryAccess, |access| mark(access, direction, needs));
        }
    }

    fn copy(&mut self, inst: Inst) {
        let [writing, reading] = [0, 1].map(|side| self.needs(self.editor.id_at(inst, side)));
        if [writing, reading] == [(false, None); 2] {
            return;
        }
        let (head, mut rest) =
            self.editor.operands(inst).split_at(self.editor.op(inst).info().map_or(0, InstInfo::leading_ids));
        let mut target = Masked::take(OperandKind::MemoryAccess, &mut rest);
        let mut source = match rest {
            [] => (self.editor.version() >= Version::V1_4).then(|| target.clone()),
            _ => Some(Masked::take(OperandKind::MemoryAccess, &mut rest)),
        };
        // spirv-val holds `NonPrivatePointer` against both pointers, whichever set of operands has it.
        if writing.1.is_some() != reading.1.is_some() && self.editor.op(inst) == Op::CopyMemory {
            if let Some((load, store)) = crate::masked::split_copy(self.editor, inst) {
                self.access(load, MemoryAccess::MakePointerVisible);
                self.access(store, MemoryAccess::MakePointerAvailable);
            }
            return;
        }
        mark(&mut target, MemoryAccess::MakePointerAvailable, writing);
        mark(source.as_mut().unwrap_or(&mut target), MemoryAccess::MakePointerVisible, reading);
        let sets = target.operands().chain(source.iter().flat_map(Masked::operands));
        let operands: Operands = head.iter().copied().chain(sets).collect();
        self.editor.set_operands(inst, &operands);
    }

    fn texel(&mut self, inst: Inst, direction: ImageOperands) {
        let traits = self.editor.id_at(inst, 0).map_or(Traits::empty(), |image| self.memory.of_value[image]);
        if traits.is_empty() {
            return;
        }
        let scope = self.editor.u32_constant(Scope::QueueFamily.0);
        Masked::edit(self.editor, inst, OperandKind::ImageOperands, |operands| {
            operands.set(direction, operands.parameter(direction).or(Some(scope.into())));
            operands.set(ImageOperands::NonPrivateTexel, None);
            if traits.contains(Traits::VOLATILE) {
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
                .is_some_and(|pointer| self.memory.of_pointer(editor, pointer).contains(Traits::VOLATILE));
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
    let usual = M::UniformMemory | M::WorkgroupMemory | M::ImageMemory;
    let has_order = semantics.intersects(M::Acquire | M::Release | M::AcquireRelease);
    let memory = if semantics.intersects(usual | M::OutputMemory) { semantics } else { semantics | usual };
    match op {
        _ if has_order => memory,
        Op::MemoryBarrier => memory | M::AcquireRelease,
        _ => semantics.without(usual | M::OutputMemory),
    }
}

fn mark(access: &mut Masked, direction: MemoryAccess, (is_volatile, scope): (bool, Option<Operand>)) {
    if is_volatile {
        access.set(MemoryAccess::Volatile, None);
    }
    if scope.is_some() {
        access.set(direction, access.parameter(direction).or(scope));
        access.set(MemoryAccess::NonPrivatePointer, None);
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
        let (Some(first), Some(second)) = (editor.type_of(inst), editor.pointee_of(pointer)) else { continue };
        if matches!(editor.storage_class_of(pointer), Some(StorageClass::Function | StorageClass::Private)) {
            continue;
        }
        let (at, set) = (Position::Before(inst), editor.operands(inst)[0]);
        let ty = Type(editor.insert(
            Position::EndOfSection(Section::Globals),
            Op::TypeStruct,
            None,
            operands![first, second],
        ));
        let pair = editor.value(at, Op::ExtInst, ty, operands![set, struct_form, value]);
        let stored = editor.value(at, Op::CompositeExtract, second, operands![pair, 1]);
        editor.insert(at, Op::Store, None, operands![pointer, stored]);
        editor.rewrite(inst, Op::CompositeExtract, operands![pair, 0]);
    }
}

/// In the GLSL model a tessellation control barrier also orders the outputs. In the Vulkan model it has to say so.
fn synchronize_tessellation_outputs(editor: &mut Editor) {
    let stages = editor.entry_points().filter(|(_, entry)| entry.model == ExecutionModel::TessellationControl);
    let roots: Vec<Func> = stages.map(|(_, entry)| entry.function).collect();
    if roots.is_empty() {
        return;
    }
    let functions: FxHashSet<Func> = editor.call_graph().reachable_from(roots).into_iter().collect();
    for barrier in editor.insts_where(|op| op == Op::ControlBarrier) {
        let [scope, semantics] = [1, 2].map(|index| editor.constant_u32(editor.id_at(barrier, index)?));
        if let Some(old) = semantics.map(MemorySemantics)
            && editor.function_of(barrier).is_some_and(|function| functions.contains(&function))
        {
            let unordered = old.without(MemorySemantics::Acquire | MemorySemantics::Release);
            let new =
                editor.u32_constant((unordered | MemorySemantics::AcquireRelease | MemorySemantics::OutputMemory).0);
            editor.set_operand(barrier, 2, new);
            if scope != Some(Scope::Workgroup.0) {
                let workgroup = editor.u32_constant(Scope::Workgroup.0);
                editor.set_operand(barrier, 1, workgroup);
            }
        }
    }
}
