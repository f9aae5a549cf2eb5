//! Runs the rules over a whole module, or over what an editor's journal names.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::{Changes, Inst, Module, Names};

use crate::requirements::{Declared, Requirements, Strength};
use crate::{Diagnostic, Options, Relax, Severity};

/// Checks a module in full. It is valid unless a finding [is an error](Diagnostic::is_error).
pub fn validate(module: &Module, options: &Options) -> Vec<Diagnostic> {
    Validator::new(*options).check_all(module, &Analyses::default())
}

/// Follows one module through its edits.
pub struct Validator {
    options: Options,
}

impl Validator {
    /// A validator that has seen no module yet.
    pub fn new(options: Options) -> Validator {
        Validator { options }
    }

    /// Checks the whole module, which may be open in an editor.
    pub fn check_all(&mut self, module: &Module, _: &Analyses) -> Vec<Diagnostic> {
        self.check(module, module.all_insts())
    }

    /// Checks what has changed since the last check, which must have found no error. Reports no warnings.
    pub fn check_changes(&mut self, module: &Module, _: &Analyses, changes: &Changes) -> Vec<Diagnostic> {
        self.check(module, changes.insts.iter().map(|&(inst, _)| inst).filter(|&inst| !module.is_erased(inst)))
    }

    /// Checks the whole module from now on with these rules eased instead.
    pub fn set_relax(&mut self, relax: Relax, module: &Module, analyses: &Analyses) -> Vec<Diagnostic> {
        self.options.relax = relax;
        self.check_all(module, analyses)
    }

    fn check(&self, module: &Module, insts: impl Iterator<Item = Inst>) -> Vec<Diagnostic> {
        if self.options.relax.contains(Relax::BEFORE_LEGALIZATION) {
            return Vec::new();
        }
        let (requirements, declared) = (Requirements::new(module, &self.options), Declared::of(module));
        let mut unmet = Vec::new();
        for inst in insts {
            requirements.of(module, inst, &mut |needed| {
                if needed.strength == Strength::Enforced && !needed.is_met(&declared) && unmet.len() < 20 {
                    unmet.push((inst, needed));
                }
            });
        }
        let describe = |(inst, needed)| {
            let message = format!("{} needs {needed}", module.op(inst));
            Diagnostic::new(Severity::Error, "requirement", message).at(module, &Names::new(module), inst)
        };
        unmet.into_iter().map(describe).collect()
    }
}
