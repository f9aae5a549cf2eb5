//! Follows a module through its edits.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::{Changes, Epoch, Inst, Module, Section};

use crate::check::Context;
use crate::facts::{Dialect, Entries, Facts, Types};
use crate::incremental::Plan;
use crate::memo::Precedents;
use crate::requirements::Requirements;
use crate::sweep::Sweep;
use crate::{Diagnostic, Options, Relax};

/// Checks a module in full. It is valid unless a finding [is an error](Diagnostic::is_error).
pub fn validate(module: &Module, options: &Options) -> Vec<Diagnostic> {
    Validator::new(*options).check_all(module, &Analyses::for_one_walk())
}

/// Follows one module through its edits.
pub struct Validator {
    options: Options,
    facts: Facts,
    /// None while the module awaits legalization, or when its types have changed.
    requirements: Option<Requirements>,
    /// The instructions whose verdict rests on declarations.
    watchers: Vec<Inst>,
    precedents: Precedents,
    /// When the module was last checked, if it was valid then.
    valid_at: Option<Epoch>,
}

impl Validator {
    /// A validator that has seen no module yet.
    pub fn new(options: Options) -> Validator {
        Validator {
            options,
            facts: Facts::default(),
            requirements: None,
            watchers: Vec::new(),
            precedents: Precedents::default(),
            valid_at: None,
        }
    }

    /// Checks the whole module, which may be open in an editor.
    pub fn check_all(&mut self, module: &Module, analyses: &Analyses) -> Vec<Diagnostic> {
        self.check_everything(module, analyses, true)
    }

    /// Checks what has changed since the last check, in time that follows the edits. Reports no warnings.
    ///
    /// Checks the whole module instead if the last check found an error, or after a rare edit that reaches far.
    pub fn check_changes(&mut self, module: &Module, analyses: &Analyses, changes: &Changes) -> Vec<Diagnostic> {
        let is_continuous = self.valid_at.is_some_and(|stamp| changes.since <= stamp);
        if is_continuous && changes.is_empty() {
            self.valid_at = Some(module.now());
            return Vec::new();
        }
        match is_continuous.then(|| Plan::after(module, analyses, changes, &mut self.facts)).flatten() {
            Some(plan) => self.follow(module, analyses, plan, false),
            None => self.check_everything(module, analyses, false),
        }
    }

    /// Checks the whole module from now on with these rules eased instead.
    ///
    /// If only [`Relax::BEFORE_LEGALIZATION`] changes, and the module has not since its last check, this runs just the
    /// rules that the flag concerns.
    pub fn set_relax(&mut self, relax: Relax, module: &Module, analyses: &Analyses) -> Vec<Diagnostic> {
        let changed = std::mem::replace(&mut self.options.relax, relax) ^ relax;
        if self.valid_at == Some(module.now()) && Relax::BEFORE_LEGALIZATION.contains(changed) {
            return self.follow(module, analyses, Plan::for_declarations(), true);
        }
        self.check_all(module, analyses)
    }

    fn check_everything(&mut self, module: &Module, analyses: &Analyses, with_warnings: bool) -> Vec<Diagnostic> {
        self.facts = Facts {
            dialect: Dialect::of(module),
            entries: Entries::new(module, analyses),
            types: Types::new(module),
            ..Facts::default()
        };
        self.facts.entries.find_workgroup_sizes(module);
        module.section(Section::Globals).for_each(|inst| self.facts.learn(module, inst));
        self.requirements = None;
        self.watchers.clear();
        self.precedents = Precedents::new(module);
        self.run(module, analyses, with_warnings, |sweep| sweep.everything())
    }

    fn follow(&mut self, module: &Module, analyses: &Analyses, mut plan: Plan, with_warnings: bool) -> Vec<Diagnostic> {
        if plan.has_new_types() {
            self.requirements = None;
        }
        if plan.voids_precedents() {
            self.precedents = Precedents::new(module);
        }
        plan.wake(module, &mut self.watchers);
        self.run(module, analyses, with_warnings, |sweep| plan.run(sweep))
    }

    fn run(
        &mut self,
        module: &Module,
        analyses: &Analyses,
        with_warnings: bool,
        work: impl FnOnce(&mut Sweep),
    ) -> Vec<Diagnostic> {
        if self.options.relax.contains(Relax::BEFORE_LEGALIZATION) {
            self.requirements = None;
        } else if self.requirements.is_none() {
            self.requirements = Some(Requirements::new(module, &self.options));
        }
        let context = Context::new(module, analyses, &self.facts, &self.options);
        let mut sweep = Sweep::new(&context, self.requirements.as_ref(), &mut self.precedents);
        work(&mut sweep);
        let found = sweep.finish(with_warnings);
        self.watchers.append(&mut context.watchers.borrow_mut());
        self.valid_at = (!found.iter().any(Diagnostic::is_error)).then(|| module.now());
        found
    }
}
