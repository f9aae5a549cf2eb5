//! What the output of legalization has to be right for.

use spv_opt_ir::Module;
use spv_opt_ir::grammar::*;
use spv_opt_validate::Target;

use super::offer::Offer;
use crate::Context;

/// The target and the version of the output, and what the user denies it.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub target: Target,
    pub version: Version,
    pub denied_capabilities: CapabilitySet,
    pub denied_extensions: ExtensionSet,
}

impl Goal {
    pub(crate) fn of(module: &Module, Context { settings, .. }: &Context) -> Goal {
        let target = settings.validation.target;
        Goal {
            target,
            version: if settings.has_target { target.version() } else { module.version() },
            denied_capabilities: settings.denied_capabilities,
            denied_extensions: settings.denied_extensions,
        }
    }

    pub(crate) fn offer(&self, module: &Module) -> Offer {
        let Goal { target, version, denied_capabilities, denied_extensions } = *self;
        let is_shader = module.models().is_none_or(|models| models.memory != MemoryModel::OpenCL);
        let other_kind = if is_shader { Capability::Kernel } else { Capability::Shader };
        let foreign_kind = Some(other_kind).filter(|&kind| !module.has_capability(kind));
        let input_version = module.version();
        Offer { target, version, input_version, denied_capabilities, denied_extensions, is_shader, foreign_kind }
    }

    /// Whether the output may declare a capability.
    pub(crate) fn offers(&self, module: &Module, capability: Capability) -> bool {
        self.offer(module).has_capability(capability)
    }
}
