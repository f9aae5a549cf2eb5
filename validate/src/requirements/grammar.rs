//! The requirements that the grammar states, and those of the declarations themselves.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Field, Operand};

use super::{Query, Requirement, any_of, operations};
use crate::Target;
use crate::target::Support;

#[inline]
pub(super) fn require(query: &mut Query) {
    let Some(info) = query.op.info() else { return };
    if !info.availability().is_universal() {
        opcode(query, info.availability());
    }
    let module = query.module;
    if matches!(query.op, Op::Capability | Op::ConditionalCapabilityINTEL) {
        let (declared, target) = (module.declared_capability(query.inst), query.facts.target);
        declared.into_iter().flat_map(|it| of_capability(it, target)).for_each(|each| query.require(each));
    } else if matches!(query.op, Op::Extension | Op::ConditionalExtensionINTEL) {
        module.declared_extension(query.inst).into_iter().flat_map(of_extension).for_each(|each| query.require(each));
    } else if has_scope(query.op) || !simple_operands(query, info) {
        module.fields(query.inst).for_each(|field| operand(query, field));
    }
}

/// Serves the usual instruction, whose words stand where the grammar lists them. Returns whether that was all.
#[inline]
fn simple_operands(query: &mut Query, info: &InstInfo) -> bool {
    let words = query.module.operands(query.inst);
    let (specs, rest) = (&info.operands()[info.leading_ids()..], words.get(info.leading_ids()..).unwrap_or_default());
    for (spec, &word) in specs.iter().zip(rest) {
        match (spec.kind, word) {
            (OperandKind::LiteralInteger, _) | (_, Operand::Id(_)) => {}
            // No opcode has an enumerant after one of these.
            (OperandKind::LiteralString | OperandKind::LiteralContextDependentNumber, _) => break,
            (OperandKind::LiteralExtInstInteger, Operand::Word(number)) => {
                extended(query, number);
                return words[2..].iter().all(|argument| argument.id().is_some());
            }
            (kind, Operand::Word(value)) if kind.category() == Category::Enumeration => {
                let parameters = enumerant(query, kind, value);
                if !parameters.is_empty() {
                    return parameters.iter().all(|parameter| parameter.kind == OperandKind::LiteralInteger);
                }
            }
            (_, Operand::Word(0)) => {}
            _ => return false,
        }
    }
    true
}

#[inline]
fn has_scope(op: Op) -> bool {
    matches!(op.class(), OpClass::Atomic | OpClass::Barrier)
}

/// The version that has a token, or else an extension that does. Without either, the token defers to its capability.
fn version_or_extension(availability: &Availability) -> Option<Requirement> {
    match (availability.since(), availability.extensions()) {
        (Some(Version::V1_0), _) | (None, []) => None,
        (Some(first), extensions) => Some(Requirement::since(first).or_extension(extensions)),
        (None, extensions) => Some(Requirement::extension(extensions)),
    }
}

fn opcode(query: &mut Query, availability: &Availability) {
    let capabilities = availability.capabilities();
    if let Some(last) = availability.until() {
        query.require(Requirement::until(last));
    }
    let is_amd_group = (Op::GroupIAddNonUniformAMD..=Op::GroupSMaxNonUniformAMD).contains(&query.op);
    let or_extension: &[_] = if is_amd_group { &[Extension::AMD_shader_ballot] } else { &[] };
    query.require_if(!capabilities.is_empty(), Requirement::capability(capabilities).or_extension(or_extension));

    let Some(provided) = version_or_extension(availability) else { return };
    let came_together = |capability: &Capability| {
        capability.info().is_some_and(|info| info.availability().since() == availability.since())
    };
    match query.op {
        _ if capabilities.is_empty() => query.require(provided),
        Op::TerminateInvocation => query.require(provided),
        // The capability sees to the version or extension, and its list is the fuller one.
        _ if capabilities.iter().any(came_together) => query.require(provided.possible()),
        _ => query.require(provided.overlooked()),
    }
}

#[inline]
fn operand(query: &mut Query, field: Field) {
    let Some(spec) = field.spec else { return };
    match (field.words[0], spec.kind.category()) {
        (Operand::Id(id), _) => operations::scope_or_semantics(query, spec, id),
        (Operand::Word(value), Category::Enumeration) => _ = enumerant(query, spec.kind, value),
        (Operand::Word(bits), Category::Mask) => set_bits(bits).for_each(|bit| _ = enumerant(query, spec.kind, bit)),
        (Operand::Word(number), _) if spec.kind == OperandKind::LiteralExtInstInteger => extended(query, number),
        _ => {}
    }
}

/// Returns its parameters.
#[inline]
fn enumerant(query: &mut Query, kind: OperandKind, value: u32) -> &'static [OperandSpec] {
    let Some(info) = kind.enumerant(value) else { return &[] };
    if !info.availability().is_universal() {
        restricted_enumerant(query, kind, value, info.availability());
    }
    info.parameters()
}

fn restricted_enumerant(query: &mut Query, kind: OperandKind, value: u32, availability: &Availability) {
    let mut enabled = Requirement::capability(availability.capabilities());
    match kind {
        // Only using these needs their capability; `interface` sees to that.
        OperandKind::BuiltIn
            if matches!(BuiltIn(value), BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) =>
        {
            return;
        }
        OperandKind::GroupOperation if value <= GroupOperation::ExclusiveScan.0 => {
            enabled = enabled.or_extension(&[Extension::AMD_shader_ballot]);
        }
        OperandKind::TensorAddressingOperands if value != TensorAddressingOperands::DecodeVectorFunc.0 => {
            enabled = enabled.overlooked()
        }
        _ => {}
    }
    query.require_if(!enabled.capabilities.is_empty(), enabled);
    availability.until().map(Requirement::until).into_iter().for_each(|until| query.require(until));
    version_or_extension(availability).into_iter().for_each(|provided| query.require(provided));
}

fn extended(query: &mut Query, number: u32) {
    let Some(info) = query.module.ext_set(query.inst).and_then(|set| set.instruction(number)) else { return };
    let (capabilities, extensions) = (info.availability().capabilities(), info.availability().extensions());
    let is_interpolation = capabilities == any_of!(InterpolationFunction).capabilities;
    query.require_if(!capabilities.is_empty(), Requirement::capability(capabilities).enforced_if(is_interpolation));
    query.require_if(!extensions.is_empty(), Requirement::extension(extensions).overlooked());
}

/// What declaring a capability requires under a target.
pub fn of_capability(capability: Capability, target: Target) -> impl Iterator<Item = Requirement> {
    let availability = capability.info().map(Enumerant::availability);
    let allowed = availability.and_then(|availability| match target.support(capability) {
        Support::Core => None,
        Support::WithImageBasic => Some(any_of!(ImageBasic)),
        // spirv-val has no table for this target, but its drivers are those of Vulkan 1.1.
        Support::ByExtension => {
            Some(Requirement::extension(availability.extensions()).enforced_if(target != Target::Vulkan1_1Spv1_4))
        }
    });
    availability.and_then(version_or_extension).into_iter().chain(allowed)
}

/// What declaring an extension requires.
pub fn of_extension(extension: Extension) -> Option<Requirement> {
    use Extension as E;
    // These are from each extension's specification. The grammar has those that spirv-val enforces.
    let overlooked = match extension {
        E::KHR_float_controls2 => Version::V1_2,
        E::KHR_cooperative_matrix | E::KHR_quad_control | E::KHR_subgroup_rotate => Version::V1_3,
        E::KHR_subgroup_uniform_control_flow | E::EXT_long_vector | E::EXT_shader_subgroup_partitioned => Version::V1_3,
        E::NV_cooperative_matrix | E::NV_shader_sm_builtins | E::NV_shader_subgroup_partitioned => Version::V1_3,
        E::KHR_ray_tracing | E::KHR_ray_cull_mask | E::KHR_ray_tracing_position_fetch => Version::V1_4,
        E::EXT_opacity_micromap | E::NV_displacement_micromap | E::NV_ray_tracing_motion_blur => Version::V1_4,
        E::AMDX_shader_enqueue | E::QCOM_image_processing3 => Version::V1_4,
        E::NV_cooperative_matrix2 | E::NV_cooperative_matrix_decode_vector | E::NV_tensor_addressing => Version::V1_6,
        E::NV_cooperative_vector | E::ARM_cooperative_matrix_layouts => Version::V1_6,
        _ => return Some(extension.lowest_version()).filter(|&lowest| lowest > Version::V1_0).map(Requirement::since),
    };
    Some(Requirement::since(overlooked).overlooked())
}

/// Whether this table knows every way in which a module can depend on a capability, so that it may go when no
/// requirement names it.
pub fn is_trimmable(capability: Capability) -> bool {
    const MEANINGFUL_ALONE: [Capability; 8] = [
        Capability::DebugInfoModuleINTEL,
        Capability::Shader,
        Capability::Kernel,
        Capability::TileShadingQCOM,
        Capability::MultipleWaitQueuesQCOM,
        Capability::RayQueryProvisionalKHR,
        Capability::RayTracingProvisionalKHR,
        Capability::FloatingPointModeINTEL,
    ];
    capability.info().is_some() && !MEANINGFUL_ALONE.contains(&capability)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rules written by hand, which name a capability or extension by its constant.
    const RULES: [&str; 6] = [
        include_str!("images.rs"),
        include_str!("interface.rs"),
        include_str!("operations.rs"),
        include_str!("pointers.rs"),
        include_str!("resources.rs"),
        include_str!("small_types.rs"),
    ];

    fn has_rule(name: &str) -> bool {
        RULES
            .iter()
            .flat_map(|text| text.split(|each: char| !each.is_alphanumeric() && each != '_'))
            .any(|word| word == name)
    }

    /// What the grammar asks of each instruction, and of each enumerant that an instruction can spell out.
    fn rows() -> Vec<&'static Availability> {
        let sets = [
            ExtSet::Glsl,
            ExtSet::AmdGcnShader,
            ExtSet::AmdShaderBallot,
            ExtSet::AmdExplicitVertexParameter,
            ExtSet::AmdTrinaryMinMax,
        ];
        let instructions: Vec<&InstInfo> =
            Op::all().filter_map(Op::info).chain(sets.iter().flat_map(|set| set.instructions())).collect();
        let mut rows: Vec<_> = instructions.iter().map(|info| info.availability()).collect();
        let mut pending: Vec<&OperandSpec> = instructions.iter().flat_map(|info| info.operands()).collect();
        let mut seen = vec![OperandKind::Capability];
        while let Some(&OperandSpec { kind, .. }) = pending.pop() {
            if !seen.contains(&kind) {
                seen.push(kind);
                rows.extend(kind.enumerants().iter().map(Enumerant::availability));
                pending.extend(kind.enumerants().iter().flat_map(Enumerant::parameters));
            }
        }
        rows
    }

    /// Fails when a newer grammar brings a capability that trimming would always drop.
    #[test]
    fn every_capability_is_required_by_something_or_never_trimmed() {
        let named: CapabilitySet = rows().into_iter().flat_map(Availability::capabilities).copied().collect();
        let is_classified =
            |&each: &Capability| named.contains(each) || has_rule(&each.to_string()) || !is_trimmable(each);
        assert_eq!(Capability::all().filter(|each| !is_classified(each)).collect::<Vec<_>>(), []);
    }

    #[test]
    fn every_extension_is_required_by_something() {
        let of_capabilities = Capability::all().filter_map(Capability::info).map(Enumerant::availability);
        let named: ExtensionSet =
            rows().into_iter().chain(of_capabilities).flat_map(Availability::extensions).copied().collect();
        let is_classified = |&each: &Extension| named.contains(each) || has_rule(&each.name()["SPV_".len()..]);
        assert_eq!(Extension::all().filter(|each| !is_classified(each)).collect::<Vec<_>>(), []);
    }
}
