//! How much of each limit of Vulkan a module takes, and how much every device has.

use std::borrow::Cow;
use std::collections::BTreeMap;

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::analysis::interface::{Assignment, Descriptor, DescriptorType, Locations, Stages, contents};
use spv_opt_ir::analysis::layout::{LayoutRules, Layouts};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Inst, InstMap, Module, Operand, Section, Type, TypeKind};

use super::default_value;
use crate::{Checking, Optimizer, Pass};

/// Each limit, with what Vulkan 1.0 and Vulkan 1.4 guarantee to a device that has the stage at all.
const GUARANTEED: &[(&str, u64, u64)] = &[
    ("maxBoundDescriptorSets", 4, 7),
    ("maxClipDistances", 8, 8),
    ("maxComputeSharedMemorySize", 16384, 16384),
    ("maxComputeWorkGroupInvocations", 128, 256),
    ("maxComputeWorkGroupSize[0]", 128, 256),
    ("maxComputeWorkGroupSize[1]", 128, 256),
    ("maxComputeWorkGroupSize[2]", 64, 64),
    ("maxCullDistances", 8, 8),
    ("maxFragmentCombinedOutputResources", 4, 16),
    ("maxFragmentDualSrcAttachments", 1, 1),
    ("maxFragmentInputComponents", 64, 64),
    ("maxFragmentOutputAttachments", 4, 4),
    ("maxGeometryInputComponents", 64, 64),
    ("maxGeometryOutputComponents", 64, 64),
    ("maxGeometryOutputVertices", 256, 256),
    ("maxGeometryShaderInvocations", 32, 32),
    ("maxMeshOutputComponents", 128, 128),
    ("maxMeshOutputPrimitives", 256, 256),
    ("maxMeshOutputVertices", 256, 256),
    ("maxMeshSharedMemorySize", 28672, 28672),
    ("maxMeshWorkGroupInvocations", 128, 128),
    ("maxMeshWorkGroupSize[0]", 128, 128),
    ("maxMeshWorkGroupSize[1]", 128, 128),
    ("maxMeshWorkGroupSize[2]", 128, 128),
    ("maxPerStageDescriptorAccelerationStructures", 16, 16),
    ("maxPerStageDescriptorInputAttachments", 4, 4),
    ("maxPerStageDescriptorSampledImages", 16, 16),
    ("maxPerStageDescriptorSamplers", 16, 16),
    ("maxPerStageDescriptorStorageBuffers", 4, 4),
    ("maxPerStageDescriptorStorageImages", 4, 4),
    ("maxPerStageDescriptorUniformBuffers", 12, 15),
    ("maxPerStageResources", 128, 200),
    ("maxPushConstantsSize", 128, 256),
    ("maxTaskPayloadSize", 16384, 16384),
    ("maxTaskSharedMemorySize", 32768, 32768),
    ("maxTaskWorkGroupInvocations", 128, 128),
    ("maxTaskWorkGroupSize[0]", 128, 128),
    ("maxTaskWorkGroupSize[1]", 128, 128),
    ("maxTaskWorkGroupSize[2]", 128, 128),
    ("maxTessellationControlPerPatchOutputComponents", 120, 120),
    ("maxTessellationControlPerVertexInputComponents", 64, 64),
    ("maxTessellationControlPerVertexOutputComponents", 64, 64),
    ("maxTessellationEvaluationInputComponents", 64, 64),
    ("maxTessellationEvaluationOutputComponents", 64, 64),
    ("maxTessellationPatchSize", 32, 32),
    ("maxUniformBufferRange", 16384, 65536),
    ("maxVertexInputAttributes", 16, 16),
    ("maxVertexOutputComponents", 64, 64),
];

/// What the names of a stage's limits on locations start with, for its inputs and outputs alike.
const INTERFACES: [(Stages, &str); 6] = [
    (Stages::VERTEX, "maxVertex"),
    (Stages::CONTROL, "maxTessellationControlPerVertex"),
    (Stages::EVALUATION, "maxTessellationEvaluation"),
    (Stages::GEOMETRY, "maxGeometry"),
    (Stages::MESH_EXT, "maxMesh"),
    (Stages::FRAGMENT, "maxFragment"),
];

/// The same for the limits on its workgroups.
const WORKGROUPS: [(Stages, &str); 3] =
    [(Stages::COMPUTE, "maxCompute"), (Stages::TASK_EXT, "maxTask"), (Stages::MESH_EXT, "maxMesh")];

/// What every device of a version, like 12 for 1.2, has of a limit. None if no module is measured by it.
pub(crate) fn guaranteed_limit(name: &str, release: u8) -> Option<u64> {
    let &(_, early, late) = GUARANTEED.iter().find(|&&(each, ..)| each == name)?;
    Some(if release >= 14 { late } else { early })
}

/// How much of a limit is taken, and the instruction that adds most to it.
#[derive(Clone, Copy)]
pub(crate) struct Amount {
    pub value: u64,
    pub cause: Inst,
    share: u64,
}

#[derive(Default)]
struct Tally(BTreeMap<&'static str, Amount>);

impl Tally {
    fn combine(&mut self, name: &str, share: u64, cause: Inst, operation: fn(u64, u64) -> u64) {
        let Some(&(name, ..)) = GUARANTEED.iter().find(|&&(each, ..)| each == name && share > 0) else { return };
        let amount = self.0.entry(name).or_insert(Amount { value: 0, cause, share });
        amount.value = operation(amount.value, share);
        if share > amount.share {
            *amount = Amount { cause, share, ..*amount };
        }
    }

    fn add(&mut self, name: &str, share: u64, cause: Inst) {
        self.combine(name, share, cause, u64::saturating_add);
    }

    fn reach(&mut self, name: &str, value: u64, cause: Inst) {
        self.combine(name, value, cause, u64::max);
    }
}

/// A valid module in which the lengths and sizes that are computed from specialization constants are known.
pub(crate) fn with_default_constants(module: &Module) -> Cow<'_, Module> {
    if module.section(Section::Globals).all(|inst| module.op(inst) != Op::SpecConstantOp) {
        return Cow::Borrowed(module);
    }
    let passes = ["freeze-spec-constants", "fold-spec-constants"].into_iter().filter_map(Pass::named);
    let job = passes.fold(Optimizer::new().checking(Checking::Off), Optimizer::pass);
    job.run(module).map_or(Cow::Borrowed(module), |output| Cow::Owned(output.module))
}

/// The most that any entry point takes of each limit.
pub(crate) fn used_limits(module: &Module) -> BTreeMap<&'static str, Amount> {
    let used = Analyses::default().used_globals(module);
    let is_size = |&inst: &Inst| module.op(inst).is_constant() && module.built_in(inst) == Some(BuiltIn::WorkgroupSize);
    let meter = Meter {
        module,
        layouts: Layouts::default(),
        locations: Locations::default(),
        extents: std430_extents(module),
        workgroup_size: module.section(Section::Globals).find(is_size),
    };
    let mut most = Tally::default();
    for (_, entry) in module.entry_points() {
        let variables = used.of_call_tree(entry.function);
        let mut tally = Tally::default();
        meter.modes(&mut tally, entry);
        meter.interface(&mut tally, entry);
        meter.memory(&mut tally, entry.model.into(), &variables);
        meter.descriptors(&mut tally, entry.model.into(), &variables);
        tally.0.into_iter().for_each(|(name, amount)| most.reach(name, amount.value, amount.cause));
    }
    most.0
}

struct Meter<'m> {
    module: &'m Module,
    layouts: Layouts,
    locations: Locations,
    extents: InstMap<Extent>,
    /// The constant that overrides the execution modes.
    workgroup_size: Option<Inst>,
}

fn prefix(table: &[(Stages, &'static str)], stage: Stages) -> Option<&'static str> {
    table.iter().find(|&&(each, _)| each == stage).map(|&(_, prefix)| prefix)
}

impl Meter<'_> {
    fn modes(&self, tally: &mut Tally, entry: EntryPoint) {
        use ExecutionMode as M;
        let stage = Stages::from(entry.model);
        let mut size = self.workgroup_size.map(|constant| (constant, self.module.operands(constant)));
        for (inst, mode) in self.module.modes(entry.function) {
            let limit = match (mode.mode, stage) {
                (M::LocalSize | M::LocalSizeId, _) => {
                    size = size.or(Some((inst, mode.arguments)));
                    continue;
                }
                (M::OutputVertices, Stages::CONTROL | Stages::EVALUATION) => "maxTessellationPatchSize",
                (M::OutputVertices, Stages::GEOMETRY) => "maxGeometryOutputVertices",
                (M::OutputVertices, Stages::MESH_EXT) => "maxMeshOutputVertices",
                (M::OutputPrimitivesEXT, Stages::MESH_EXT) => "maxMeshOutputPrimitives",
                (M::Invocations, _) => "maxGeometryShaderInvocations",
                _ => continue,
            };
            tally.reach(limit, mode.arguments.first().map_or(0, |&count| self.number(count)), inst);
        }

        let Some(((cause, extents), prefix)) = size.zip(prefix(&WORKGROUPS, stage)) else { return };
        let extents = extents.iter().map(|&extent| self.number(extent));
        tally.reach(&format!("{prefix}WorkGroupInvocations"), extents.clone().fold(1, u64::saturating_mul), cause);
        for (axis, extent) in extents.enumerate().filter(|&(_, extent)| extent > 1) {
            tally.reach(&format!("{prefix}WorkGroupSize[{axis}]"), extent, cause);
        }
    }

    fn number(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Word(word) => word.into(),
            Operand::Id(constant) => default_value(self.module, constant).unwrap_or(1),
        }
    }

    /// A stage may use the locations below a quarter of its limit on components.
    fn interface(&self, tally: &mut Tally, entry: EntryPoint) {
        let module = self.module;
        let stage = Stages::from(entry.model);
        let Some(prefix) = prefix(&INTERFACES, stage) else { return };
        for variable in entry.interface.iter() {
            let Some(class @ (StorageClass::Input | StorageClass::Output)) = module.storage_class_of(variable) else {
                continue;
            };
            let Some(assignment) = Assignment::of(module, stage, variable) else {
                self.distances(tally, variable);
                continue;
            };
            let ends = assignment.ranges.iter().filter_map(|range| {
                Some(u64::from(range.location?) + u64::from(self.locations.count(module, range.ty)))
            });
            let end = ends.max().unwrap_or(0);
            match (stage, class) {
                (Stages::VERTEX, StorageClass::Input) => tally.reach("maxVertexInputAttributes", end, variable),
                (Stages::FRAGMENT, StorageClass::Output) if assignment.space.is_second_source => {
                    tally.reach("maxFragmentDualSrcAttachments", end, variable);
                }
                (Stages::FRAGMENT, StorageClass::Output) => tally.reach("maxFragmentOutputAttachments", end, variable),
                (Stages::CONTROL, StorageClass::Output) if assignment.space.is_patch => {
                    let taken = u64::from(self.locations.count(module, assignment.ty));
                    tally.add("maxTessellationControlPerPatchOutputComponents", 4 * taken, variable);
                }
                _ => tally.reach(&format!("{prefix}{class}Components"), 4 * end, variable),
            }
        }
    }

    /// Front ends declare both arrays with one element in every shader, so that much does not count.
    fn distances(&self, tally: &mut Tally, variable: Inst) {
        let module = self.module;
        let Some(held) = contents(module, variable) else { return };
        let block = module.without_arrays(held);
        let members = module.member_decorations(block).filter(|each| each.kind == Decoration::BuiltIn);
        let members = members.filter_map(|it| Some((BuiltIn(it.word()?), module.constituent_type(block, it.member?)?)));
        for (built_in, ty) in members.chain(module.built_in(variable).map(|built_in| (built_in, held))) {
            let limit = match built_in {
                BuiltIn::ClipDistance => "maxClipDistances",
                BuiltIn::CullDistance => "maxCullDistances",
                _ => continue,
            };
            let of_one_vertex = module.element_type(ty).and_then(|inner| module.constituent_count(inner));
            let count = of_one_vertex.or(module.constituent_count(ty)).filter(|&count| count > 1);
            tally.reach(limit, count.unwrap_or(0).into(), variable);
        }
    }

    fn memory(&self, tally: &mut Tally, stage: Stages, variables: &[Inst]) {
        let module = self.module;
        let shared = format!("{}SharedMemorySize", prefix(&WORKGROUPS, stage).unwrap_or_default());
        for &variable in variables {
            let Some((class, held)) = module.storage_class_of(variable).zip(contents(module, variable)) else {
                continue;
            };
            let block = module.without_arrays(held);
            let is_block = module.has_decoration(block, Decoration::Block);
            let laid_out = || self.layouts.of(module, block, LayoutRules::Scalar).map_or(0, |layout| layout.size);
            match class {
                StorageClass::PushConstant => tally.reach("maxPushConstantsSize", laid_out(), variable),
                StorageClass::Uniform if is_block => tally.reach("maxUniformBufferRange", laid_out(), variable),
                // The blocks all start at one address.
                StorageClass::Workgroup if is_block => tally.reach(&shared, laid_out(), variable),
                StorageClass::Workgroup => tally.add(&shared, self.extents[held].size, variable),
                StorageClass::TaskPayloadWorkgroupEXT => {
                    tally.reach("maxTaskPayloadSize", self.extents[held].size, variable);
                }
                _ => {}
            }
        }
    }

    fn descriptors(&self, tally: &mut Tally, stage: Stages, variables: &[Inst]) {
        use DescriptorType as D;
        let mut descriptors: Vec<_> = variables.iter().filter_map(|&each| Descriptor::of(self.module, each)).collect();
        descriptors.sort_by_key(|each| (each.set, each.binding, std::cmp::Reverse(each.count)));
        descriptors.dedup_by_key(|each| (each.set, each.binding, each.ty));

        let attachments = tally.0.get("maxFragmentOutputAttachments").copied();
        for Amount { value, cause, .. } in attachments.into_iter() {
            tally.add("maxFragmentCombinedOutputResources", value, cause);
            tally.add("maxPerStageResources", value, cause);
        }
        for Descriptor { variable, set, ty, count, .. } in descriptors {
            tally.reach("maxBoundDescriptorSets", u64::from(set) + 1, variable);
            let kinds: &[&str] = match ty {
                D::Sampler => &["Samplers"],
                D::CombinedImageSampler => &["Samplers", "SampledImages"],
                D::SampledImage | D::UniformTexelBuffer => &["SampledImages"],
                D::StorageImage | D::StorageTexelBuffer => &["StorageImages"],
                D::UniformBuffer => &["UniformBuffers"],
                D::StorageBuffer => &["StorageBuffers"],
                D::InputAttachment => &["InputAttachments"],
                _ => &["AccelerationStructures"],
            };
            kinds.iter().for_each(|kind| tally.add(&format!("maxPerStageDescriptor{kind}"), count, variable));
            if !matches!(ty, D::Sampler | D::AccelerationStructure) {
                tally.add("maxPerStageResources", count, variable);
            }
            if stage == Stages::FRAGMENT && matches!(ty, D::StorageBuffer | D::StorageImage | D::StorageTexelBuffer) {
                tally.add("maxFragmentCombinedOutputResources", count, variable);
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Extent {
    size: u64,
    alignment: u64,
}

impl Extent {
    fn repeated(self, count: u64) -> Extent {
        Extent { size: aligned(self.size, self.alignment).saturating_mul(count), ..self }
    }

    fn followed_by(self, member: Extent) -> Extent {
        let size = aligned(self.size, member.alignment).saturating_add(member.size);
        Extent { size, alignment: self.alignment.max(member.alignment) }
    }
}

fn aligned(offset: u64, alignment: u64) -> u64 {
    offset.checked_next_multiple_of(alignment.max(1)).unwrap_or(u64::MAX)
}

/// Vulkan counts memory without an explicit layout as if it followed std430, with a boolean in four bytes.
fn std430_extents(module: &Module) -> InstMap<Extent> {
    let mut extents = InstMap::<Extent>::new(module);
    let scalar = |size: u64| Extent { size, alignment: size };
    for ty in module.section(Section::Globals).filter(|&inst| module.op(inst).is_type()).map(Type) {
        extents[ty] = match module.kind(ty) {
            TypeKind::Int { width, .. } | TypeKind::Float { width, .. } => scalar(width.div_ceil(8).into()),
            TypeKind::Pointer { .. } => scalar(8),
            TypeKind::Vector { element, count } => {
                let lane = extents[element];
                Extent { alignment: lane.size * if count == 2 { 2 } else { 4 }, ..lane.repeated(count.into()) }
            }
            TypeKind::Matrix { column, count } => extents[column].repeated(count.into()),
            TypeKind::Array { element, length } => {
                extents[element].repeated(default_value(module, length).unwrap_or(1))
            }
            TypeKind::Struct => module
                .members(ty)
                .map(|member| extents[member])
                .fold(Extent::default(), Extent::followed_by)
                .repeated(1),
            _ => scalar(4),
        };
    }
    extents
}
