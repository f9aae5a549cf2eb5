//! Which capabilities and extensions an output may declare, and which to prefer.

use spv_opt_ir::grammar::*;
use spv_opt_validate::Target;
use spv_opt_validate::requirements::{
    Declared, Requirement, Strength, of_capability, of_extension, of_shader_capability,
};

/// What a target offers at one version, less what the user denies.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub target: Target,
    pub version: Version,
    pub input_version: Version,
    pub denied_capabilities: CapabilitySet,
    pub denied_extensions: ExtensionSet,
    pub is_shader: bool,
    /// `Kernel` for a shader and `Shader` for a kernel, unless the input declares both. A module never gains it.
    pub foreign_kind: Option<Capability>,
}

pub(super) fn closure(capabilities: impl IntoIterator<Item = Capability>) -> CapabilitySet {
    let mut all = CapabilitySet::default();
    for capability in capabilities {
        all.enable(capability);
    }
    all
}

const ONE_VENDOR: u8 = 3;

/// Lower is better: Khronos, then several vendors, then one.
pub(super) fn rank(extension: Extension) -> u8 {
    match &extension.name()[..8] {
        "SPV_KHR_" => 1,
        "SPV_EXT_" => 2,
        _ => ONE_VENDOR,
    }
}

/// The rank of the best extension that brings a capability.
pub(super) fn capability_rank(capability: Capability) -> u8 {
    let extensions = capability.info().map_or(&[][..], |info| info.availability().extensions());
    extensions.iter().map(|&extension| rank(extension)).min().unwrap_or(0)
}

pub(super) fn bare(version: Version) -> Declared {
    Declared { version, capabilities: CapabilitySet::default(), extensions: ExtensionSet::default() }
}

impl Offer {
    pub(super) fn without_denials(self) -> Offer {
        Offer { denied_capabilities: CapabilitySet::default(), denied_extensions: ExtensionSet::default(), ..self }
    }

    pub(super) fn has_extension(&self, extension: Extension) -> bool {
        // Real modules declare some extensions below their lowest version. Those stay where they are.
        let was_ignored =
            |lowest: Requirement| lowest.strength < Strength::Enforced && !lowest.is_met(&bare(self.input_version));
        !self.denied_extensions.contains(extension)
            && of_extension(extension).is_none_or(|lowest| lowest.is_met(&bare(self.version)) || was_ignored(lowest))
    }

    pub(super) fn has_capability(&self, capability: Capability) -> bool {
        self.denied_among_implied(capability).is_none()
            && !self.is_foreign(capability)
            && self.obstacle(capability).is_none()
    }

    fn is_foreign(&self, capability: Capability) -> bool {
        self.foreign_kind.is_some_and(|kind| closure([capability]).contains(kind))
    }

    /// What declaring a capability requires in turn.
    pub(super) fn obligations(&self, capability: Capability) -> impl Iterator<Item = Requirement> + use<> {
        // A module that does without what only drivers ask for may go on so where the version cannot have it.
        let applies =
            |needed: &Requirement| needed.strength == Strength::Enforced || self.without_denials().can_meet(needed);
        let in_shader = of_shader_capability(capability).filter(|needed| self.is_shader && applies(needed));
        of_capability(capability, self.target).chain(in_shader)
    }

    /// A denied capability that declaring this one would declare.
    pub(super) fn denied_among_implied(&self, capability: Capability) -> Option<Capability> {
        if self.denied_capabilities.is_empty() {
            return None;
        }
        closure([capability]).iter().find(|&implied| self.denied_capabilities.contains(implied))
    }

    /// What declaring a capability requires and cannot have.
    pub(super) fn obstacle(&self, capability: Capability) -> Option<Requirement> {
        self.obligations(capability).find(|needed| !self.can_meet(needed))
    }

    pub(super) fn can_meet(&self, needed: &Requirement) -> bool {
        needed.is_met(&bare(self.version))
            || needed.extensions.iter().any(|&extension| self.has_extension(extension))
            || needed.capabilities.iter().any(|&capability| self.has_capability(capability))
    }

    pub(super) fn best_extension(&self, needed: &Requirement) -> Option<Extension> {
        needed.extensions.iter().copied().filter(|&each| self.has_extension(each)).min_by_key(|&each| rank(each))
    }

    /// The first alternative that brings the best extension with it, or none at all.
    pub(super) fn best_capability(&self, needed: &Requirement, declared: &Declared) -> Option<Capability> {
        let cost = |&capability: &Capability| {
            let unmet = of_capability(capability, self.target).filter(|each| !each.is_met(declared));
            let extension = unmet.filter_map(|each| self.best_extension(&each)).map(rank).max();
            (self.is_of_other_kind(capability), extension)
        };
        needed.capabilities.iter().copied().filter(|&each| self.has_capability(each)).min_by_key(cost)
    }

    /// Whether it belongs to kernels in a shader, or to shaders in a kernel.
    pub(super) fn is_of_other_kind(&self, capability: Capability) -> bool {
        closure([capability]).contains(if self.is_shader { Capability::Kernel } else { Capability::Shader })
    }

    /// Where the target lacks the capability that the input declares for a requirement, one vendor's form of it is no
    /// substitute: an application cannot mix `RayTracingNV` into a pipeline of `RayTracingKHR`.
    pub(super) fn rule_out_other_vendors(&self, needed: &mut Requirement, input: &Declared) {
        let Some(declared) = needed.capabilities.iter().position(|&each| input.capabilities.contains(each)) else {
            return;
        };
        let open = self.without_denials();
        let is_substitute = |&capability: &Capability| {
            let mut extensions = of_capability(capability, self.target).filter_map(|each| open.best_extension(&each));
            open.has_capability(capability)
                && (input.capabilities.contains(capability) || extensions.all(|each| rank(each) < ONE_VENDOR))
        };
        if !needed.capabilities.iter().any(is_substitute) {
            needed.capabilities = &needed.capabilities[declared..=declared];
        }
    }

    /// Why no alternative of a requirement will do.
    pub(super) fn why_not(&self, needed: &Requirement) -> String {
        let open = self.without_denials();
        let denied_extension = |needed: &Requirement| open.best_extension(needed).map(|each| each.to_string());
        let denied_capability =
            needed.capabilities.iter().filter(|&&each| open.has_capability(each)).find_map(|&each| {
                let implied = self.denied_among_implied(each).map(|denied| denied.to_string());
                implied.or_else(|| {
                    let obstacle = self.obstacle(each)?;
                    let denied = obstacle.capabilities.iter().find_map(|&it| self.denied_among_implied(it));
                    denied.map(|denied| denied.to_string()).or_else(|| denied_extension(&obstacle))
                })
            });
        let is_foreign =
            !needed.capabilities.is_empty() && needed.capabilities.iter().all(|&each| self.is_foreign(each));
        match denied_capability.or_else(|| denied_extension(needed)) {
            Some(denied) => format!("but {denied} is denied"),
            None if is_foreign && self.is_shader => "which only a kernel declares".into(),
            None if is_foreign => "which only a shader declares".into(),
            None if self.version == self.target.version() => format!("which {} does not offer", self.target),
            None => format!("which SPIR-V {} does not offer", self.version),
        }
    }
}
