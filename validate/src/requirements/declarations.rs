//! What declaring a capability or an extension requires in turn, and which declarations may be trimmed.

use spv_opt_ir::grammar::*;

use super::grammar::version_or_extension;
use super::{Requirement, any_of};
use crate::Target;
use crate::target::Support;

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

/// What declaring a capability requires of a shader, besides [`of_capability`].
pub fn of_shader_capability(capability: Capability) -> Option<Requirement> {
    let mut declared = CapabilitySet::default();
    declared.declare(capability);
    let cooperative =
        [Capability::CooperativeMatrixKHR, Capability::CooperativeMatrixNV, Capability::CooperativeVectorNV];
    let requirement = any_of!(VulkanMemoryModel).enforced_if(capability == Capability::CooperativeMatrixKHR);
    declared.contains_any(&cooperative).then_some(requirement)
}

/// The extensions on which the specification of another builds. A module need not declare them, but may rely on it.
pub fn prerequisites(extension: Extension) -> &'static [Extension] {
    use Extension as E;
    match extension {
        E::ARM_cooperative_matrix_layouts | E::NV_cooperative_matrix2 | E::QCOM_cooperative_matrix_conversion => {
            &[E::KHR_cooperative_matrix]
        }
        E::NV_cooperative_matrix_decode_vector => &[E::NV_cooperative_matrix2],
        E::ARM_graph => &[E::ARM_tensors],
        E::EXT_descriptor_heap => &[E::KHR_untyped_pointers],
        E::EXT_ocp_microscaling_types => &[E::EXT_float8],
        E::KHR_abort => &[E::KHR_constant_data],
        E::KHR_quad_control => &[E::KHR_maximal_reconvergence],
        E::EXT_shader_invocation_reorder | E::NV_shader_invocation_reorder => &[E::KHR_ray_tracing],
        E::KHR_ray_cull_mask | E::NV_ray_tracing_motion_blur => &[E::KHR_ray_tracing],
        _ => &[],
    }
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
    const MEANINGFUL_ALONE: [Capability; 13] = [
        Capability::DebugInfoModuleINTEL,
        Capability::Shader,
        Capability::Kernel,
        Capability::TileShadingQCOM,
        Capability::MultipleWaitQueuesQCOM,
        Capability::RayQueryProvisionalKHR,
        Capability::RayTracingProvisionalKHR,
        Capability::FloatingPointModeINTEL,
        // Declaring one of these turns off coarse shading rates.
        Capability::TileImageColorReadAccessEXT,
        Capability::TileImageDepthReadAccessEXT,
        Capability::TileImageStencilReadAccessEXT,
        // No specification tells all that these allow.
        Capability::VectorAnyINTEL,
        Capability::VectorComputeINTEL,
    ];
    capability.info().is_some() && !MEANINGFUL_ALONE.contains(&capability)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rules written by hand, which name a capability or extension by its constant.
    const RULES: [&str; 8] = [
        include_str!("descriptors.rs"),
        include_str!("images.rs"),
        include_str!("interface.rs"),
        include_str!("operations.rs"),
        include_str!("pointers.rs"),
        include_str!("rays.rs"),
        include_str!("small_types.rs"),
        include_str!("variables.rs"),
    ];

    fn has_rule(name: &str) -> bool {
        RULES
            .iter()
            .flat_map(|text| text.split(|each: char| !each.is_alphanumeric() && each != '_'))
            .any(|word| word == name)
    }

    /// What the grammar asks of each instruction, and of each enumerant that an instruction can name.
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
