//! One requirement, and the declarations that meet it.

use std::fmt;

use spv_opt_ir::Module;
use spv_opt_ir::grammar::*;

/// How much a requirement weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Strength {
    /// The module may depend on it, but that cannot be told from its code. It is kept if it is met, and never added.
    Possible,
    /// Drivers need it, but `spirv-val` overlooks it and real modules lack it. It is added, kept and warned of.
    Overlooked,
    /// The module is invalid without it.
    Enforced,
}

/// A choice: any one of the capabilities, any one of the extensions, or a version in the range will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Requirement {
    /// In order of preference.
    pub capabilities: &'static [Capability],
    /// In no order.
    pub extensions: &'static [Extension],
    /// The first and the last version that will do, if any will.
    pub versions: Option<(Version, Version)>,
    /// How much it weighs.
    pub strength: Strength,
}

/// What a module declares, or would declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared {
    /// The version in its header.
    pub version: Version,
    /// With all that they imply.
    pub capabilities: CapabilitySet,
    /// The known ones.
    pub extensions: ExtensionSet,
}

impl Declared {
    /// What a module declares now.
    pub fn of(module: &Module) -> Declared {
        Declared { version: module.version(), capabilities: *module.capabilities(), extensions: *module.extensions() }
    }
}

impl Requirement {
    /// What nothing satisfies. The other constructors add alternatives to it.
    const NEVER: Requirement =
        Requirement { capabilities: &[], extensions: &[], versions: None, strength: Strength::Enforced };

    pub(super) const fn capability(any_of: &'static [Capability]) -> Requirement {
        Requirement { capabilities: any_of, ..Requirement::NEVER }
    }

    pub(super) const fn extension(any_of: &'static [Extension]) -> Requirement {
        Requirement::NEVER.or_extension(any_of)
    }

    pub(super) const fn since(first: Version) -> Requirement {
        Requirement { versions: Some((first, Version::LATEST)), ..Requirement::NEVER }
    }

    pub(super) const fn until(last: Version) -> Requirement {
        Requirement { versions: Some((Version::V1_0, last)), ..Requirement::NEVER }
    }

    pub(super) const fn or_extension(self, any_of: &'static [Extension]) -> Requirement {
        Requirement { extensions: any_of, ..self }
    }

    pub(super) const fn overlooked(self) -> Requirement {
        self.enforced_if(false)
    }

    pub(super) const fn enforced_if(self, is_enforced: bool) -> Requirement {
        Requirement { strength: if is_enforced { Strength::Enforced } else { Strength::Overlooked }, ..self }
    }

    pub(super) const fn possible(self) -> Requirement {
        Requirement { strength: Strength::Possible, ..self }
    }

    pub(super) fn at_most(self, strength: Strength) -> Requirement {
        Requirement { strength: self.strength.min(strength), ..self }
    }

    /// Whether these declarations satisfy it.
    #[inline]
    pub fn is_met(&self, declared: &Declared) -> bool {
        declared.capabilities.contains_any(self.capabilities)
            || self.versions.is_some_and(|(first, last)| (first..=last).contains(&declared.version))
            || declared.extensions.contains_any(self.extensions)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions = self.versions.map(|range| match range {
            (first, Version::LATEST) => format!("SPIR-V {first} or later"),
            (_, last) => format!("SPIR-V {last} or earlier"),
        });
        let capabilities = self.capabilities.iter().map(|each| format!("the capability {each}"));
        let extensions = self.extensions.iter().map(|each| format!("the extension {each}"));
        let choices: Vec<String> = versions.into_iter().chain(capabilities).chain(extensions).collect();
        f.write_str(&if choices.is_empty() { "another environment".into() } else { choices.join(", or ") })
    }
}

/// `any_of!(Int8 | StoragePushConstant8)`
macro_rules! any_of {
    ($($capability:ident)|+) => {
        Requirement::capability(&[$(spv_opt_ir::grammar::Capability::$capability),+])
    };
}
pub(super) use any_of;
