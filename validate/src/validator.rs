//! Follows a module through its edits.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::{Changes, Epoch, Inst, Module, Section};

use crate::cache::{Dialect, Entries, Types, ValidationCache};
use crate::check::Context;
use crate::driver::Driver;
use crate::incremental::Plan;
use crate::memo::Memo;
use crate::requirements::Requirements;
use crate::{Diagnostic, Options, Relax};

/// Checks a module in full. It is valid unless a finding [is an error](Diagnostic::is_error).
pub fn validate(module: &Module, options: &Options) -> Vec<Diagnostic> {
    Validator::new(*options).check_all(module, &Analyses::for_one_walk())
}

/// Some instructions that between them have each requirement of a module, apart from those of its declarations.
#[derive(Debug)]
#[doc(hidden)]
pub struct Witnesses {
    /// The moment at which that holds.
    pub at: Epoch,
    /// In no order.
    pub insts: Vec<Inst>,
}

/// Follows one module through its edits.
pub struct Validator {
    options: Options,
    cache: ValidationCache,
    /// None while the module awaits legalization, or when its types or capabilities have changed.
    requirements: Option<Requirements>,
    /// The instructions whose validity rests on declarations.
    dependents: Vec<Inst>,
    /// Whether a rule other than a requirement has let something pass that legalization has to fix.
    has_excused: bool,
    witnesses: Option<Witnesses>,
    memo: Memo,
    /// When the module was last checked, if it was valid then.
    valid_at: Option<Epoch>,
}

impl Validator {
    /// A validator that has seen no module yet.
    pub fn new(options: Options) -> Validator {
        Validator {
            options,
            cache: ValidationCache::default(),
            requirements: None,
            dependents: Vec::new(),
            has_excused: false,
            witnesses: None,
            memo: Memo::default(),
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
        let is_continuous = self.valid_at.is_some_and(|epoch| changes.since <= epoch);
        if is_continuous && changes.is_empty() {
            self.valid_at = Some(module.now());
            return Vec::new();
        }
        match is_continuous.then(|| Plan::after(module, analyses, changes, &mut self.cache)).flatten() {
            Some(plan) => self.follow(module, analyses, plan, false),
            None => self.check_everything(module, analyses, false),
        }
    }

    /// Takes the module as it is now for the one that was last checked. Opening an editor only sets markers aside.
    #[doc(hidden)]
    pub fn follow_into_editor(&mut self, module: &Module) {
        self.valid_at = self.valid_at.map(|_| module.now());
    }

    /// Holds new declarations to these instructions alone, as long as the module is not edited again.
    #[doc(hidden)]
    pub fn learn(&mut self, witnesses: Witnesses) {
        self.witnesses = Some(witnesses);
    }

    /// Checks the whole module from now on with these rules relaxed instead.
    ///
    /// If only [`Relax::BEFORE_LEGALIZATION`] changes, and the module has not since its last check, this runs just the
    /// rules that the flag concerns.
    pub fn set_relax(&mut self, relax: Relax, module: &Module, analyses: &Analyses) -> Vec<Diagnostic> {
        let changed = std::mem::replace(&mut self.options.relax, relax) ^ relax;
        if self.valid_at == Some(module.now()) && Relax::BEFORE_LEGALIZATION.contains(changed) {
            let plan = if self.has_excused { Plan::for_declarations() } else { Plan::for_requirements() };
            return self.follow(module, analyses, plan, true);
        }
        self.check_all(module, analyses)
    }

    fn check_everything(&mut self, module: &Module, analyses: &Analyses, with_warnings: bool) -> Vec<Diagnostic> {
        self.cache = ValidationCache {
            dialect: Dialect::of(module),
            entries: Entries::new(module, analyses),
            types: Types::new(module),
            ..ValidationCache::default()
        };
        self.cache.entries.find_workgroup_sizes(module);
        module.section(Section::Globals).for_each(|inst| self.cache.learn(module, inst));
        self.requirements = None;
        self.dependents.clear();
        self.has_excused = false;
        self.memo = Memo::new(module);
        self.run(module, analyses, with_warnings, |driver| driver.everything())
    }

    fn follow(&mut self, module: &Module, analyses: &Analyses, mut plan: Plan, with_warnings: bool) -> Vec<Diagnostic> {
        if plan.invalidates_requirements() {
            self.requirements = None;
        }
        if plan.invalidates_memo() {
            self.memo = Memo::new(module);
        }
        plan.take_dependents(module, &mut self.dependents);
        let witnesses = self.witnesses.take().filter(|witnesses| witnesses.at == module.now());
        let insts = witnesses.as_ref().map(|witnesses| &witnesses.insts[..]);
        let found = self.run(module, analyses, with_warnings, |driver| plan.run(driver, insts));
        self.witnesses = witnesses;
        found
    }

    fn run(
        &mut self,
        module: &Module,
        analyses: &Analyses,
        with_warnings: bool,
        work: impl FnOnce(&mut Driver),
    ) -> Vec<Diagnostic> {
        if self.options.relax.contains(Relax::BEFORE_LEGALIZATION) {
            self.requirements = None;
        } else if self.requirements.is_none() {
            self.requirements = Some(Requirements::new(module, &self.options).given(module.capabilities()));
        }
        let context = Context::new(module, analyses, &self.cache, &self.options);
        let mut driver = Driver::new(&context, self.requirements.as_ref(), &mut self.memo);
        work(&mut driver);
        let found = driver.finish(with_warnings);
        self.dependents.append(&mut context.dependents.borrow_mut());
        self.has_excused |= context.has_excused.get();
        self.valid_at = (!found.iter().any(Diagnostic::is_error)).then(|| module.now());
        found
    }
}
