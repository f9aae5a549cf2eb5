//! Specializing many modules, of which only some have a constant.

use spv_opt_ir::{Module, escape_controls};
use spv_opt_passes::has_spec_constant;

use crate::{Diagnostic, Error, Optimizer, Pass, Severity};

impl Optimizer {
    /// Adds [`Pass::specialize`], in a way that [`for_batch`](Self::for_batch) knows of.
    pub fn specialize(mut self, constant: &str, value: &str) -> Optimizer {
        self.specialized.push(constant.into());
        self.pass(Pass::specialize(constant, value))
    }

    /// The job for each of these modules. It [specializes](Self::specialize) a constant only in those that have it, and
    /// this fails if none does. It takes no more modules than it needs to tell.
    pub fn for_batch(mut self, modules: impl IntoIterator<Item = Module>) -> Result<Optimizer, Error> {
        let mut modules = modules.into_iter();
        let mut unseen: Vec<&String> = self.specialized.iter().collect();
        while let Some(constant) = unseen.first() {
            let Some(module) = modules.next() else { return Err(in_no_module(constant)) };
            unseen.retain(|constant| !has_spec_constant(&module, constant));
        }
        self.settings.skips_missing_constants = true;
        Ok(self)
    }
}

fn in_no_module(constant: &str) -> Error {
    let message =
        format!("no module has a specialization constant with the id or name `{}`", escape_controls(constant));
    Error::Refused {
        pass: "specialize",
        diagnostics: vec![Diagnostic::new(Severity::Error, "specialization", message)],
    }
}
