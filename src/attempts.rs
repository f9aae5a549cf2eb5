//! The further chances that a job gives to input that the validator refuses.

use spv_opt_ir::Module;
use spv_opt_passes::{Failure, Outcome, Settings};

use crate::optimizer::Step;
use crate::{Checking, Diagnostic, Event, Optimizer, Pass, Relax, Target};

/// What an HLSL front end takes the liberty of.
const HLSL_RULES: Relax = Relax::BEFORE_HLSL_LEGALIZATION.union(Relax::HLSL_TYPES).union(Relax::LOGICAL_POINTER);

impl Optimizer {
    pub(crate) fn run_passes(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Outcome, Failure> {
        let settings = self.effective_settings();
        let mut legalizes_hlsl = false;
        let mut result = self.attempt(module, legalizes_hlsl, &settings, observe);

        result = match result {
            Err(Failure::Invalid(_, module)) if self.needs_hlsl_legalization(&module) => {
                legalizes_hlsl = true;
                self.attempt(*module, legalizes_hlsl, &settings, observe)
            }
            result => result,
        };

        if let Err(Failure::Invalid(_, module)) = &result
            && self.legalizes()
            && settings.has_target
            && let Some(used) = without_unused(module, &settings)
        {
            let retry = self.attempt(used, legalizes_hlsl, &settings, observe);
            // Input that is taken although it is invalid keeps its unused parts.
            if self.settings.checking != Checking::Off || !matches!(retry, Err(Failure::Invalid(..))) {
                let mut outcome = retry?;
                if settings.verbose {
                    let note = "removed unused functions and globals, since the target forbids some";
                    outcome.notes.insert(0, note.into());
                }
                return Ok(outcome);
            }
        }

        match result {
            Err(Failure::Invalid(_, module)) if settings.checking != self.settings.checking => {
                let mut unchecked = settings;
                unchecked.checking = Checking::Off;
                self.attempt(*module, legalizes_hlsl, &unchecked, observe)
            }
            result => result,
        }
    }

    fn attempt(
        &self,
        module: Module,
        legalizes_hlsl: bool,
        settings: &Settings,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Outcome, Failure> {
        let schedule = self.schedule(Some(&module), legalizes_hlsl);
        let mut outcome = spv_opt_passes::run(module, &schedule.passes, settings, observe)?;
        outcome.notes.extend(schedule.note);
        Ok(outcome)
    }

    /// The validator tells the legalizer what there is to do, and whether the passes that were not skipped have done
    /// it. So such a job validates even if it was told not to, and the flags that excuse HLSL do not excuse its output.
    fn effective_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        let skips = !self.skipped.is_empty() || settings.pass_limit.is_some();
        if settings.checking == Checking::Off && (self.legalizes() || skips) {
            settings.checking = Checking::Changes;
        }
        if self.legalizes() {
            settings.validation.relax -= HLSL_RULES;
        }
        settings
    }

    /// Whether the job legalizes, and the module breaks a rule in the way of an HLSL front end. It may break others too.
    pub(crate) fn needs_hlsl_legalization(&self, module: &Module) -> bool {
        let is_explicit = self.steps.iter().any(|step| matches!(step, Step::LegalizeHlsl));
        if !self.legalizes() || is_explicit {
            return false;
        }
        let errors = |relaxed: Relax| {
            let mut options = self.effective_settings().validation;
            options.relax |= relaxed | Relax::BEFORE_LEGALIZATION | Relax::UNKNOWN_TOKENS;
            let mut findings = spv_opt_validate::validate(module, &options);
            findings.retain(Diagnostic::is_error);
            findings
        };
        let other_errors = errors(HLSL_RULES);
        errors(Relax::empty()).iter().any(|error| !other_errors.contains(error))
    }
}

/// A module that breaks only rules of the target may do so in declarations that nothing uses.
fn without_unused(module: &Module, settings: &Settings) -> Option<Module> {
    let mut settings = settings.clone();
    settings.validation.target = Target::default();
    settings.validation.relax |= Relax::BEFORE_LEGALIZATION;
    let outcome = spv_opt_passes::run(module.clone(), &[Pass::named("dead-globals")?], &settings, &mut |_| {});
    Some(outcome.ok()?.module)
}
