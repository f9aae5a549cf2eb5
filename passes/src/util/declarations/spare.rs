//! Whether a module may declare more than it needs. Most show in their globals that they do not, so trimming need not
//! read their code.

use spv_opt_ir::grammar::{CapabilitySet, ExtensionSet};
use spv_opt_validate::requirements::{Declared, Requirement};

use super::offer::bare;

/// The declarations that no requirement has yet been seen to depend on.
pub(super) struct MaybeSpare {
    pub capabilities: CapabilitySet,
    pub extensions: ExtensionSet,
    /// Whether the module declares something twice, or something unknown. No requirement settles that.
    pub has_repeats: bool,
}

impl MaybeSpare {
    pub(super) fn is_empty(&self) -> bool {
        self.capabilities.is_empty() && self.extensions.is_empty() && !self.has_repeats
    }

    /// Takes out the declaration without which `input` would not meet a requirement. An extension stands in for no
    /// capability.
    pub(super) fn learn(&mut self, needed: &Requirement, input: &Declared) {
        if needed.is_met(&bare(input.version)) {
            return;
        }
        let mut capabilities = needed.capabilities.iter().filter(|&&each| input.capabilities.contains(each));
        let mut extensions = needed.extensions.iter().filter(|&&each| input.extensions.contains(each));
        match ([capabilities.next(), capabilities.next()], [extensions.next(), extensions.next()]) {
            ([Some(&only), None], _) => self.capabilities.remove(only),
            ([None, _], [Some(&only), None]) => self.extensions.remove(only),
            _ => {}
        }
    }
}
