//! What a device is sure to have.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::{VulkanEnabler, is_required_feature, promotion_of};

use super::guaranteed_limit;
use crate::Target;

/// A device, or a class of devices, as a file in the Vulkan Profiles format describes it. What the file does not state is
/// the least that Vulkan guarantees.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(super) name: String,
    /// The version of Vulkan, as 12 for 1.2.
    pub(super) release: u8,
    pub(super) facts: Facts,
}

/// Extensions, features and properties by name, as numbers of which more is better. An element of a list of numbers is
/// `name[0]`, and a flag is `name/FLAG`.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts(pub BTreeMap<String, u64>);

impl Facts {
    pub(super) fn state(&mut self, name: String, value: u64) {
        let known = self.0.entry(name).or_default();
        *known = value.max(*known);
    }

    /// What holds if both do.
    pub(super) fn and(mut self, other: Facts) -> Facts {
        other.0.into_iter().for_each(|(name, value)| self.state(name, value));
        self
    }

    /// What holds whichever of them does.
    pub(super) fn or(self, other: Facts) -> Facts {
        let common = self.0.into_iter().filter_map(|(name, value)| Some((value.min(*other.0.get(&name)?), name)));
        Facts(common.map(|(value, name)| (name, value)).collect())
    }
}

/// What every device of a version has of a feature, a property or a limit.
pub(super) fn guaranteed(name: &str, release: u8) -> u64 {
    let since = match name {
        "subgroupSupportedOperations/VK_SUBGROUP_FEATURE_BASIC_BIT" => 11,
        "subgroupSupportedStages/VK_SHADER_STAGE_COMPUTE_BIT" => 11,
        "shaderSignedZeroInfNanPreserveFloat16" | "shaderSignedZeroInfNanPreserveFloat32" => 14,
        _ => return guaranteed_limit(name, release).unwrap_or_else(|| is_required_feature(name, release).into()),
    };
    (release >= since).into()
}

impl Profile {
    /// Its name in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The highest environment that it offers.
    pub fn target(&self) -> Target {
        match self.release {
            ..=10 => Target::Vulkan1_0,
            11 if self.value("VK_KHR_spirv_1_4") > 0 => Target::Vulkan1_1Spv1_4,
            11 => Target::Vulkan1_1,
            12 => Target::Vulkan1_2,
            13 => Target::Vulkan1_3,
            _ => Target::Vulkan1_4,
        }
    }

    pub(crate) fn value(&self, name: &str) -> u64 {
        self.facts.0.get(name).copied().unwrap_or_else(|| guaranteed(name, self.release))
    }

    pub(crate) fn has_feature(&self, name: &str) -> bool {
        VulkanEnabler::named(name).iter().any(|enabler| self.offers(enabler))
    }

    /// Whether an application can use this way to enable something.
    pub fn offers(&self, enabler: &VulkanEnabler) -> bool {
        let is_provided = |by: &[&str]| {
            by.iter().any(|name| self.value(name) > 0 || promotion_of(name).is_some_and(|core| core <= self.release))
        };
        match enabler {
            VulkanEnabler::Version(name) => is_provided(&[name]),
            VulkanEnabler::Extension(name) => self.value(name) > 0,
            VulkanEnabler::Feature { member, provided_by, .. }
            | VulkanEnabler::Property { member, value: "VK_TRUE", provided_by, .. } => {
                self.value(member) > 0 && is_provided(provided_by)
            }
            VulkanEnabler::Property { member, value, provided_by, .. } => {
                self.value(&format!("{member}/{value}")) > 0 && is_provided(provided_by)
            }
            _ => false,
        }
    }
}
