//! What a module asks of a Vulkan device besides its capabilities, and whether a device has all of it.

mod check;
mod features;
mod json;
mod limits;
mod profile;

use spv_opt_ir::grammar::VulkanEnabler;
use spv_opt_ir::{Inst, Module};

pub(crate) use self::features::{FeatureUse, used_features};
pub use self::json::ProfileError;
pub(crate) use self::limits::{guaranteed_limit, used_limits, with_default_constants};
pub use self::profile::Profile;
use crate::explain::enabled_capabilities;
use crate::{Declaration, Relax};

/// The rules of the validator that a feature lifts. [`used_features`] names that feature instead.
pub(crate) const LIFTED_BY_FEATURES: Relax = Relax::SCALAR_BLOCK_LAYOUT
    .union(Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT)
    .union(Relax::OFFSET_TEXTURE_OPERAND)
    .union(Relax::VULKAN_32_BIT_BITWISE);

/// A module's capabilities and extensions.
pub(crate) fn declarations(module: &Module) -> impl Iterator<Item = Declaration> + use<> {
    let capabilities = enabled_capabilities(module).iter().map(Declaration::Capability);
    capabilities.chain(module.extensions().iter().map(Declaration::Extension))
}

/// Whether the code decides which of a declaration's alternatives it needs, as with atomics.
pub(crate) fn is_decided_by(enablers: &[VulkanEnabler], features: &[VulkanEnabler]) -> bool {
    enablers.len() > 1 && enablers.iter().any(|enabler| features.contains(enabler))
}

/// The lowest version of Vulkan, as 12 for 1.2, in which everything that a module needs can be enabled.
pub(crate) fn lowest_release(module: &Module) -> u8 {
    let of_declarations = declarations(module).map(Declaration::vulkan_enablers);
    let choices = of_declarations.chain(used_features(module).into_iter().map(|feature| feature.any_of));
    choices.filter_map(|choice| choice.iter().map(VulkanEnabler::lowest_release).min()).max().unwrap_or(0)
}

/// The number that a constant has unless it is specialized.
fn default_value(module: &Module, constant: Inst) -> Option<u64> {
    module.constant_bits(constant).or_else(|| module.default_bits(constant))
}
