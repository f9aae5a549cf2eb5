//! What a Vulkan application enables so that a module may declare a capability or an extension.

use std::fmt;

use crate::generated::vulkan::{ENABLERS, EXTENSIONS, REQUIRED_FEATURES};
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

/// What the registry's table of SPIR-V leaves to the text of the specification, in the same form. The subject of a line
/// is the name of what is needed.
const SUPPLEMENT: &str = include_str!("vulkan_supplement.txt");

fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter_map(|line| line.split_once(' '))
}

fn parse(fields: &'static str) -> Option<VulkanEnabler> {
    let list = |names: &'static str| names.split(',').collect();
    Some(match *fields.split(' ').collect::<Vec<_>>() {
        ["version", version] => VulkanEnabler::Version(version),
        ["extension", extension] => VulkanEnabler::Extension(extension),
        ["feature", structure, member, by] => VulkanEnabler::Feature { structure, member, provided_by: list(by) },
        ["property", structure, member, value, by] => {
            VulkanEnabler::Property { structure, member, value, provided_by: list(by) }
        }
        _ => return None,
    })
}

fn enablers(table: &'static str, is_subject: impl Fn(&str) -> bool) -> Vec<VulkanEnabler> {
    rows(table).filter(|(subject, _)| is_subject(subject)).filter_map(|(_, fields)| parse(fields)).collect()
}

/// Of a version, that version. Of an extension, the lowest that can have it, and then the one that has it in its core.
fn releases(name: &str) -> [Option<u8>; 2] {
    if let Some(version) = name.strip_prefix("VK_VERSION_") {
        return [version.replace('_', "").parse().ok(); 2];
    }
    let (_, fields) = rows(EXTENSIONS).find(|&(extension, _)| extension == name).unwrap_or_default();
    let mut numbers = fields.split(' ').map(|number| number.parse().ok());
    [numbers.next().flatten(), numbers.next().flatten()]
}

/// The version of Vulkan, as 12 for 1.2, from which on a version or an extension is part of the core.
#[doc(hidden)]
pub fn promotion_of(name: &str) -> Option<u8> {
    releases(name)[1]
}

/// Whether every device of a version, like 12 for 1.2, has a feature.
#[doc(hidden)]
pub fn is_required_feature(name: &str, release: u8) -> bool {
    let mut applicable = rows(REQUIRED_FEATURES).filter(|(since, _)| since.parse().is_ok_and(|it: u8| it <= release));
    applicable.any(|(_, features)| features.split(' ').any(|feature| feature == name))
}

impl VulkanEnabler {
    /// Every row of the registry, after the name of its capability or extension.
    #[doc(hidden)]
    pub fn all() -> impl Iterator<Item = (&'static str, VulkanEnabler)> {
        rows(ENABLERS).filter_map(|(subject, fields)| Some((subject, parse(fields)?)))
    }

    /// The ways to get the feature or property of this name.
    #[doc(hidden)]
    pub fn named(name: &str) -> Vec<VulkanEnabler> {
        match enablers(SUPPLEMENT, |subject| subject == name) {
            listed if !listed.is_empty() => listed,
            _ => Self::all().map(|(_, enabler)| enabler).filter(|enabler| enabler.name() == name).take(1).collect(),
        }
    }

    /// The version, the extension, the member, or the bit that the member must have.
    pub fn name(&self) -> &'static str {
        match *self {
            Self::Version(name) | Self::Extension(name) => name,
            Self::Feature { member, .. } | Self::Property { member, value: "VK_TRUE", .. } => member,
            Self::Property { value, .. } => value,
        }
    }

    /// The lowest version of Vulkan, as 12 for 1.2, that can have it.
    #[doc(hidden)]
    pub fn lowest_release(&self) -> u8 {
        let providers = match self {
            Self::Version(name) | Self::Extension(name) => std::slice::from_ref(name),
            Self::Feature { provided_by, .. } | Self::Property { provided_by, .. } => provided_by,
        };
        providers.iter().map(|name| releases(name)[0].unwrap_or(10)).min().unwrap_or(10)
    }
}

impl fmt::Display for VulkanEnabler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(name) | Self::Extension(name) => f.write_str(name),
            Self::Feature { structure, member, provided_by } => {
                write!(f, "{structure}::{member}, from {}", provided_by.join(" or "))
            }
            Self::Property { structure, member, value, .. } => {
                write!(f, "a device with {value} in {structure}::{member}")
            }
        }
    }
}

impl Capability {
    /// The ways to enable it in Vulkan; none if the registry does not list it.
    pub fn vulkan_enablers(self) -> Vec<VulkanEnabler> {
        enablers(ENABLERS, |subject| Capability::from_name(subject) == Some(self))
    }
}

impl Extension {
    /// The ways to enable it in Vulkan; none if the registry does not list it.
    pub fn vulkan_enablers(self) -> Vec<VulkanEnabler> {
        enablers(ENABLERS, |subject| subject == self.name())
    }
}
