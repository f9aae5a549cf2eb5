//! The features and properties that no capability stands for, or among which a capability leaves the choice.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::analysis::interface::{Descriptor, DescriptorType, EntryPoints, Stages, contents};
use spv_opt_ir::analysis::layout::{LayoutRules, Layouts};
use spv_opt_ir::analysis::pointers::{AccessKind, accesses};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{EntryPoint, Mode};
use spv_opt_ir::{Inst, Module, Type, TypeKind};

/// The stages before the rasterizer that `vertexPipelineStoresAndAtomics` is about.
const VERTEX_PIPELINE: Stages = Stages::VERTEX.union(Stages::TESSELLATION).union(Stages::GEOMETRY);

const STAGE_BITS: [(Stages, &str); 14] = [
    (Stages::VERTEX, "VK_SHADER_STAGE_VERTEX_BIT"),
    (Stages::CONTROL, "VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT"),
    (Stages::EVALUATION, "VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT"),
    (Stages::GEOMETRY, "VK_SHADER_STAGE_GEOMETRY_BIT"),
    (Stages::FRAGMENT, "VK_SHADER_STAGE_FRAGMENT_BIT"),
    (Stages::COMPUTE, "VK_SHADER_STAGE_COMPUTE_BIT"),
    (Stages::TASK, "VK_SHADER_STAGE_TASK_BIT_EXT"),
    (Stages::MESH, "VK_SHADER_STAGE_MESH_BIT_EXT"),
    (Stages::RAY_GENERATION, "VK_SHADER_STAGE_RAYGEN_BIT_KHR"),
    (Stages::INTERSECTION, "VK_SHADER_STAGE_INTERSECTION_BIT_KHR"),
    (Stages::ANY_HIT, "VK_SHADER_STAGE_ANY_HIT_BIT_KHR"),
    (Stages::CLOSEST_HIT, "VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR"),
    (Stages::MISS, "VK_SHADER_STAGE_MISS_BIT_KHR"),
    (Stages::CALLABLE, "VK_SHADER_STAGE_CALLABLE_BIT_KHR"),
];

/// Something to enable, and the first instruction that needs it.
pub(crate) struct FeatureUse {
    /// The first is the one to prefer.
    pub any_of: Vec<VulkanEnabler>,
    pub cause: Inst,
}

struct Finder<'m> {
    module: &'m Module,
    entries: Rc<EntryPoints>,
    layouts: Layouts,
    seen: FxHashSet<String>,
    found: Vec<FeatureUse>,
}

/// The module has to be valid.
pub(crate) fn used_features(module: &Module) -> Vec<FeatureUse> {
    let entries = Analyses::default().entry_point_info(module);
    let mut finder = Finder { module, entries, layouts: Layouts::default(), seen: FxHashSet::default(), found: vec![] };
    module.all_insts().for_each(|inst| finder.instruction(inst));
    finder.found
}

impl Finder<'_> {
    fn need(&mut self, name: &str, cause: Inst) {
        if self.seen.insert(name.into()) {
            let any_of = VulkanEnabler::named(name);
            self.found.extend((!any_of.is_empty()).then_some(FeatureUse { any_of, cause }));
        }
    }

    fn stages_of(&self, inst: Inst) -> Stages {
        self.module.function_of(inst).map_or(Stages::empty(), |function| self.entries.reach(function).stages)
    }

    fn instruction(&mut self, inst: Inst) {
        let module = self.module;
        let width = |value| module.width(module.scalar_type(module.type_of(value)?));
        match module.op(inst) {
            Op::EntryPoint => match module.view(inst).map(|entry: EntryPoint| entry.model) {
                Some(ExecutionModel::MeshEXT) => self.need("meshShader", inst),
                Some(ExecutionModel::TaskEXT) => self.need("taskShader", inst),
                _ => {}
            },
            Op::ExecutionMode | Op::ExecutionModeId => self.mode(inst),
            Op::Variable | Op::UntypedVariableKHR => self.variable(inst),
            Op::TypePointer if module.storage_class(Type(inst)) == Some(StorageClass::PhysicalStorageBuffer) => {
                self.layout(inst, StorageClass::PhysicalStorageBuffer, module.pointee(Type(inst)));
            }
            Op::ReadClockKHR => match module.id_at(inst, 0).and_then(|scope| module.constant_u32(scope)).map(Scope) {
                Some(Scope::Subgroup) => self.need("shaderSubgroupClock", inst),
                _ => self.need("shaderDeviceClock", inst),
            },
            Op::FmaKHR => self.need(&format!("shaderFmaFloat{}", width(inst).unwrap_or(32)), inst),
            Op::ExtInstWithForwardRefsKHR => self.need("shaderRelaxedExtendedInstruction", inst),
            Op::BitCount | Op::BitReverse | Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract
                if module.id_at(inst, 0).and_then(width) != Some(32) =>
            {
                self.need("maintenance9", inst);
            }
            op if op.is_gather() => {}
            Op::GroupNonUniformRotateKHR => self.subgroup(inst),
            op if op.class() == OpClass::Image => self.image(inst),
            op if op.class() == OpClass::Atomic => _ = self.atomic(inst),
            op if op.class() == OpClass::NonUniform => self.subgroup(inst),
            _ => {}
        }
    }

    fn mode(&mut self, inst: Inst) {
        use ExecutionMode as M;
        let Some(Mode { mode, arguments, .. }) = self.module.view(inst) else { return };
        match mode {
            M::LocalSizeId => self.need("maintenance4", inst),
            M::SubgroupUniformControlFlowKHR => self.need("shaderSubgroupUniformControlFlow", inst),
            M::MaximallyReconvergesKHR => self.need("shaderMaximalReconvergence", inst),
            M::EarlyAndLateFragmentTestsAMD => self.need("shaderEarlyAndLateFragmentTests", inst),
            M::DenormPreserve
            | M::DenormFlushToZero
            | M::SignedZeroInfNanPreserve
            | M::RoundingModeRTE
            | M::RoundingModeRTZ => {
                let width = arguments.first().and_then(|width| width.word()).unwrap_or(32);
                self.need(&format!("shader{mode}Float{width}"), inst);
            }
            _ => {}
        }
    }

    fn variable(&mut self, variable: Inst) {
        use StorageClass as Class;
        let module = self.module;
        let Some(class) = module.storage_class_of(variable) else { return };
        let held = contents(module, variable).map(|ty| module.without_arrays(ty));
        let is_block = held.is_some_and(|ty| module.has_decoration(ty, Decoration::Block));
        match class {
            Class::Output if module.decoration_word(variable, Decoration::Index) == Some(1) => {
                self.need("dualSrcBlend", variable);
            }
            Class::Uniform | Class::StorageBuffer | Class::PushConstant => self.layout(variable, class, held),
            Class::Workgroup if is_block => self.layout(variable, class, held),
            _ => {}
        }
        if class == Class::Workgroup && module.ids(variable).any(|operand| module.op(operand).is_constant()) {
            self.need("shaderZeroInitializeWorkgroupMemory", variable);
        }
        if let Some(descriptor) = Descriptor::of(module, variable) {
            self.writable(descriptor, held);
        }
    }

    /// Vulkan goes by `NonWritable`, and not by whether anything is written.
    fn writable(&mut self, Descriptor { variable, ty, .. }: Descriptor, held: Option<Type>) {
        use DescriptorType::{StorageBuffer, StorageImage, StorageTexelBuffer};
        let module = self.module;
        let has_read_only_members = held.filter(|_| ty == StorageBuffer).is_some_and(|block| {
            let read_only = module.member_decorations(block).filter(|each| each.kind == Decoration::NonWritable);
            read_only.map(|each| each.member).collect::<FxHashSet<_>>().len() == module.members(block).count()
        });
        if !matches!(ty, StorageBuffer | StorageImage | StorageTexelBuffer)
            || has_read_only_members
            || module.has_decoration(variable, Decoration::NonWritable)
        {
            return;
        }
        let features =
            [(Stages::FRAGMENT, "fragmentStoresAndAtomics"), (VERTEX_PIPELINE, "vertexPipelineStoresAndAtomics")];
        for (stages, feature) in features {
            let in_stages = accesses(module, variable).filter(|access| self.stages_of(access.user).intersects(stages));
            let telling = in_stages.max_by_key(|access| matches!(access.kind, AccessKind::Store | AccessKind::Other));
            match telling {
                Some(access) if matches!(access.kind, AccessKind::Store | AccessKind::Other) => {
                    self.need(feature, access.user);
                }
                Some(_) => self.need(feature, variable),
                None => {}
            }
        }
    }

    /// Names the least that allows the offsets and strides of a block.
    fn layout(&mut self, cause: Inst, class: StorageClass, block: Option<Type>) {
        use LayoutRules::*;
        let module = self.module;
        let Some(block) = block else { return };
        let follows = |rules| self.layouts.of(module, block, rules).is_ok_and(|it| it.straddling_member().is_none());
        let is_uniform = class == StorageClass::Uniform && !module.has_decoration(block, Decoration::BufferBlock);
        let (strict, relaxed) = if is_uniform { (Std140, RelaxedStd140) } else { (Std430, RelaxedStd430) };
        let feature = match class {
            _ if follows(strict) => return,
            _ if follows(relaxed) => "relaxedBlockLayout",
            _ if follows(RelaxedStd430) => "uniformBufferStandardLayout",
            _ if self.layouts.of(module, block, Scalar).is_err() => return,
            StorageClass::Workgroup => "workgroupMemoryExplicitLayoutScalarBlockLayout",
            _ => "scalarBlockLayout",
        };
        self.need(feature, cause);
    }

    fn image(&mut self, inst: Inst) {
        let is_mask = |field: &spv_opt_ir::Field| field.spec.is_some_and(|it| it.kind == OperandKind::ImageOperands);
        let mask = self.module.fields(inst).find(is_mask).and_then(|field| field.words[0].word());
        if mask.is_some_and(|mask| ImageOperands(mask).contains(ImageOperands::Offset)) {
            self.need("maintenance8", inst);
        }
    }

    fn atomic(&mut self, inst: Inst) -> Option<()> {
        let module = self.module;
        let pointer = module.id_at(inst, 0)?;
        let memory = match module.storage_class_of(pointer)? {
            StorageClass::Image => "Image",
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => "Shared",
            _ => "Buffer",
        };
        let operation = match module.op(inst) {
            Op::AtomicFAddEXT => "AtomicAdd",
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        let value = if module.op(inst) == Op::AtomicStore { module.ids(inst).next_back()? } else { inst };
        match module.kind_of(value) {
            TypeKind::Int { width: 64, .. } => self.need(&format!("shader{memory}Int64Atomics"), inst),
            TypeKind::Float { width, .. } => self.need(&format!("shader{memory}Float{width}{operation}"), inst),
            _ => {}
        }
        Some(())
    }

    fn subgroup(&mut self, inst: Inst) {
        let module = self.module;
        let op = module.op(inst);
        let is_extended = |value| match module.type_of(value).map(|ty| module.kind(module.scalar_type(ty))) {
            Some(TypeKind::Int { width, .. }) => width != 32,
            Some(TypeKind::Float { width, .. }) => width == 16,
            _ => false,
        };
        if is_extended(inst) || module.id_at(inst, 1).is_some_and(is_extended) {
            self.need("shaderSubgroupExtendedTypes", inst);
        }
        let is_broadcast = matches!(op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast);
        if is_broadcast && module.id_at(inst, 2).is_some_and(|lane| !module.op(lane).is_constant()) {
            self.need("subgroupBroadcastDynamicId", inst);
        }
        if op == Op::GroupNonUniformRotateKHR && module.id_at(inst, 3).is_some() {
            self.need("shaderSubgroupRotateClustered", inst);
        }

        let stages = self.stages_of(inst);
        let is_quad = matches!(op, Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap);
        if is_quad && !(Stages::FRAGMENT | Stages::COMPUTE).contains(stages) {
            self.need("subgroupQuadOperationsInAllStages", inst);
        }
        for (_, value) in STAGE_BITS.into_iter().filter(|&(stage, _)| stages.intersects(stage)) {
            if self.seen.insert(value.into()) {
                let structure = "VkPhysicalDeviceVulkan11Properties";
                let provided_by = vec!["VK_VERSION_1_1"];
                let stage =
                    VulkanEnabler::Property { structure, member: "subgroupSupportedStages", value, provided_by };
                self.found.push(FeatureUse { any_of: vec![stage], cause: inst });
            }
        }
    }
}
