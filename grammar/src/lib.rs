//! The SPIR-V grammar as static tables: opcodes, operands, enumerants, extended sets, and what each requires.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.
//!
//! [`Op`], [`Capability`] and the other numbers are open: a value from a newer grammar is kept, and merely has no
//! name. `cargo xtask generate` writes the tables; `supplement` adds what the Khronos JSON leaves out.

#[macro_use]
mod newtypes;

mod availability;
mod expected;
mod ext_set;
mod id_pattern;
mod instruction;
mod operand;
mod sets;
mod supplement;
mod table;
mod version;
mod vulkan;

#[rustfmt::skip]
mod generated {
    pub(crate) mod constants;
    pub(crate) mod generators;
    pub(crate) mod tables;
    pub(crate) mod vulkan;
}

pub use availability::{Availability, Extension};
#[doc(hidden)]
pub use expected::Expected;
pub use ext_set::ExtSet;
pub use generated::constants::*;
#[doc(hidden)]
pub use id_pattern::IdPattern;
pub use instruction::{InstInfo, Op};
pub use operand::{Category, Enumerant, OperandSpec, Quantifier, set_bits};
pub use sets::{CapabilitySet, ExtensionSet};
pub use version::Version;
pub use vulkan::{VulkanEnabler, is_required_feature, promotion_of};

/// The vendor and the name of the tool with this number, which is the upper half of a header's generator word.
pub fn generator_name(number: u16) -> Option<&'static str> {
    generated::generators::GENERATORS.lines().nth(number.into())
}
