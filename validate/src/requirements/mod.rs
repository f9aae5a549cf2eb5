//! The one table of what an instruction requires of its module: capabilities, extensions and versions.
//!
//! The validator checks each [`Requirement`]; inference adds what is unmet; trimming drops a declaration if all still
//! hold without it; retargeting changes the version and does both. So every rule that a declaration can satisfy
//! belongs here and in no chapter of the validator, or trimming would not know of it.

mod grammar;
mod images;
mod interface;
mod operations;
mod pointers;
mod resources;
mod small_types;

use std::fmt;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module};

pub use self::grammar::{is_trimmable, of_capability, of_extension};
use self::pointers::HeldPointers;
use self::small_types::SmallTypes;
use crate::{Options, Relax, Target};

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

    const fn capability(any_of: &'static [Capability]) -> Requirement {
        Requirement { capabilities: any_of, ..Requirement::NEVER }
    }

    const fn extension(any_of: &'static [Extension]) -> Requirement {
        Requirement::NEVER.or_extension(any_of)
    }

    const fn since(first: Version) -> Requirement {
        Requirement { versions: Some((first, Version::LATEST)), ..Requirement::NEVER }
    }

    const fn until(last: Version) -> Requirement {
        Requirement { versions: Some((Version::V1_0, last)), ..Requirement::NEVER }
    }

    const fn or_extension(self, any_of: &'static [Extension]) -> Requirement {
        Requirement { extensions: any_of, ..self }
    }

    const fn overlooked(self) -> Requirement {
        self.enforced_if(false)
    }

    const fn enforced_if(self, is_enforced: bool) -> Requirement {
        Requirement { strength: if is_enforced { Strength::Enforced } else { Strength::Overlooked }, ..self }
    }

    const fn possible(self) -> Requirement {
        Requirement { strength: Strength::Possible, ..self }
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
use any_of;

/// What the rules need to know of a module as a whole. It holds until the module's types or models change.
pub struct Requirements {
    target: Target,
    is_shader: bool,
    is_kernel: bool,
    has_vulkan_model: bool,
    restricts_pointers: bool,
    small_types: SmallTypes,
    held_pointers: HeldPointers,
}

/// One instruction being asked what it requires.
struct Query<'a> {
    module: &'a Module,
    facts: &'a Requirements,
    inst: Inst,
    op: Op,
    report: &'a mut dyn FnMut(Requirement),
}

impl Query<'_> {
    #[inline]
    fn require(&mut self, requirement: Requirement) {
        (self.report)(requirement);
    }

    #[inline]
    fn require_if(&mut self, condition: bool, requirement: Requirement) {
        if condition {
            self.require(requirement);
        }
    }

    /// The instruction may depend on each of these capabilities.
    fn keep(&mut self, capabilities: &'static [Capability]) {
        capabilities.chunks(1).for_each(|each| self.require(Requirement::capability(each).possible()));
    }
}

impl Requirements {
    /// Prepares to ask about a module. Linear in its globals.
    pub fn new(module: &Module, options: &Options) -> Requirements {
        let models = module.models();
        let is_physical = models.is_some_and(|models| {
            matches!(models.addressing, AddressingModel::Physical32 | AddressingModel::Physical64)
        });
        // A module that lacks its declarations still tells by its memory model what it is.
        let has_opencl_model = models.is_some_and(|models| models.memory == MemoryModel::OpenCL);
        Requirements {
            target: options.target,
            is_shader: module.has_capability(Capability::Shader)
                || !has_opencl_model && !module.has_capability(Capability::Kernel),
            is_kernel: module.has_capability(Capability::Kernel) || has_opencl_model,
            has_vulkan_model: models.is_some_and(|models| models.memory == MemoryModel::Vulkan),
            restricts_pointers: !is_physical
                && !options.relax.intersects(Relax::LOGICAL_POINTER | Relax::BEFORE_HLSL_LEGALIZATION),
            small_types: SmallTypes::new(module),
            held_pointers: HeldPointers::new(module),
        }
    }

    /// Reports what an instruction requires, possibly with repeats.
    pub fn of(&self, module: &Module, inst: Inst, report: &mut dyn FnMut(Requirement)) {
        let query = &mut Query { module, facts: self, inst, op: module.op(inst), report };
        grammar::require(query);
        operations::require(query);
        if self.small_types.exist() {
            small_types::require(query);
        }
    }
}
