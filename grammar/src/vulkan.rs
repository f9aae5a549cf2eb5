//! What a Vulkan application enables so that a module may declare a capability or an extension.

use crate::generated::vulkan::ENABLERS;
use crate::{Capability, Extension};

/// One way to enable a capability or an extension, in the words of the Vulkan registry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VulkanEnabler {
    /// A version of Vulkan, like `VK_VERSION_1_2`.
    Version(&'static str),
    /// A device extension.
    Extension(&'static str),
    /// A feature to turn on.
    Feature {
        /// The structure that holds it.
        structure: &'static str,
        /// Its member, like `shaderInt8`.
        member: &'static str,
        /// The versions and device extensions, any of which provides it.
        provided_by: Vec<&'static str>,
    },
    /// A property that the device must report.
    Property {
        /// The structure that holds it.
        structure: &'static str,
        /// Its member, like `subgroupSupportedOperations`.
        member: &'static str,
        /// The value or bit that the member must have.
        value: &'static str,
        /// The versions and device extensions, any of which provides it.
        provided_by: Vec<&'static str>,
    },
}

fn enablers(is_subject: impl Fn(&str) -> bool) -> Vec<VulkanEnabler> {
    let list = |names: &'static str| names.split(',').collect();
    let parse = |line: &'static str| {
        let (_, fields) = line.split_once(' ').filter(|(subject, _)| is_subject(subject))?;
        Some(match *fields.split(' ').collect::<Vec<_>>() {
            ["version", version] => VulkanEnabler::Version(version),
            ["extension", extension] => VulkanEnabler::Extension(extension),
            ["feature", structure, member, by] => VulkanEnabler::Feature { structure, member, provided_by: list(by) },
            ["property", structure, member, value, by] => {
                VulkanEnabler::Property { structure, member, value, provided_by: list(by) }
            }
            _ => return None,
        })
    };
    ENABLERS.lines().filter_map(parse).collect()
}

impl Capability {
    /// The ways to enable it in Vulkan; none if the registry does not list it.
    pub fn vulkan_enablers(self) -> Vec<VulkanEnabler> {
        enablers(|subject| Capability::from_name(subject) == Some(self))
    }
}

impl Extension {
    /// The ways to enable it in Vulkan; none if the registry does not list it.
    pub fn vulkan_enablers(self) -> Vec<VulkanEnabler> {
        enablers(|subject| subject == self.name())
    }
}
