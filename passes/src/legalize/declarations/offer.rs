//! Which capabilities and extensions an output may declare, and which to prefer.

use spv_opt_ir::grammar::*;
use spv_opt_validate::Target;
use spv_opt_validate::requirements::{Declared, Requirement, Strength, of_capability, of_extension};

/// What a target offers at one version, less what the user denies.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub target: Target,
    pub version: Version,
    pub input_version: Version,
    pub denied_capabilities: CapabilitySet,
    pub denied_extensions: ExtensionSet,
}

pub(super) fn closure(capabilities: impl IntoIterator<Item = Capability>) -> CapabilitySet {
    let mut all = CapabilitySet::default();
    capabilities.into_iter().for_each(|capability| all.declare(capability));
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

fn bare(version: Version) -> Declared {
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
        self.denied_among_implied(capability).is_none() && self.obstacle(capability).is_none()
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
        of_capability(capability, self.target).find(|needed| !self.can_meet(needed))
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
    pub(super) fn best_capability(
        &self,
        needed: &Requirement,
        declared: &Declared,
        unwanted: Capability,
    ) -> Option<Capability> {
        let cost = |&capability: &Capability| {
            let unmet = of_capability(capability, self.target).filter(|each| !each.is_met(declared));
            let extension = unmet.filter_map(|each| self.best_extension(&each)).map(rank).max();
            (closure([capability]).contains(unwanted), extension)
        };
        needed.capabilities.iter().copied().filter(|&each| self.has_capability(each)).min_by_key(cost)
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
                implied.or_else(|| denied_extension(&self.obstacle(each)?))
            });
        match denied_capability.or_else(|| denied_extension(needed)) {
            Some(denied) => format!("but {denied} is denied"),
            None if self.version == self.target.version() => format!("which {} does not offer", self.target),
            None => format!("which SPIR-V {} does not offer", self.version),
        }
    }
}
