//! Every second chance that a job gets, from the outermost to the innermost.
//!
//! | When | What is tried next |
//! |---|---|
//! | A job legalizes, and its input is invalid in the way of an HLSL front end | HLSL legalization first |
//! | A job legalizes, and the target forbids something in its input | The input without its unused globals |
//! | The input is invalid, and the user had turned validation off | The job without validation |
//! | An optimization takes the module over a limit of SPIR-V | The pipeline without that pass |
//! | The module is invalid once it is legalized | The same module without its unused globals |
//!
//! An edit cannot be undone, so all but the last start again from the input.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::{Module, ReadError, Snapshot};
use spv_opt_validate::{Diagnostic, Relax, Severity, Target};

use crate::checker::Checker;
use crate::legalize::drop_unused;
use crate::manager::{Manager, Opened, Stop, validate_only};
use crate::optimize::DEAD_GLOBALS;
use crate::{Checking, Event, Failure, Outcome, Pass, Settings, limits};

/// The rules that an HLSL front end breaks.
const HLSL_RULES: Relax = Relax::BEFORE_HLSL_LEGALIZATION.union(Relax::HLSL_TYPES).union(Relax::LOGICAL_POINTER);

/// What a job asks for, as far as it decides the retries.
pub struct Job<'a> {
    /// As the user gave them.
    pub settings: &'a Settings,
    /// Whether it has `--legalize`.
    pub legalizes: bool,
    /// Whether it has `--legalize-hlsl`.
    pub legalizes_hlsl: bool,
    /// Whether it leaves out any pass.
    pub skips_passes: bool,
}

/// The passes of a job, with those that do not run marked as skipped.
pub struct Schedule {
    /// In order.
    pub passes: Vec<Pass>,
    /// Where the limit on passes falls, if there is one.
    pub note: Option<String>,
}

impl Job<'_> {
    /// Runs the passes that `schedule` gives for a module. It is also told whether to legalize HLSL first.
    pub fn run(
        &self,
        module: Module,
        schedule: impl Fn(&Module, bool) -> Schedule,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Outcome, Failure> {
        let mut attempt = |module: Module, adds_hlsl: bool, settings: &Settings| {
            let Schedule { passes, note } = schedule(&module, adds_hlsl);
            let mut outcome = run(module, &passes, settings, observe)?;
            outcome.notes.extend(note);
            Ok(outcome)
        };
        let settings = self.effective_settings();
        let mut adds_hlsl = false;
        let result = match attempt(module, adds_hlsl, &settings) {
            Err(Failure::Invalid(_, module)) if self.needs_hlsl_legalization(&module) => {
                adds_hlsl = true;
                attempt(*module, adds_hlsl, &settings)
            }
            result => result,
        };

        if let Err(Failure::Invalid(_, module)) = &result
            && self.legalizes
            && settings.has_target
            && let Some(used) = without_unused(module, &settings)
        {
            let retry = attempt(used, adds_hlsl, &settings);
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
                attempt(*module, adds_hlsl, &unchecked)
            }
            result => result,
        }
    }

    /// The validator tells the legalizer what there is to do, and whether the passes that were not skipped have done
    /// it. So such a job validates even if it was told not to, and the flags that excuse HLSL do not excuse its output.
    fn effective_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        if settings.checking == Checking::Off && (self.legalizes || self.skips_passes) {
            settings.checking = Checking::Changes;
        }
        if self.legalizes {
            settings.validation.relax -= HLSL_RULES;
        }
        settings
    }

    /// Whether the job legalizes, and the module breaks a rule in the way of an HLSL front end. It may break others too.
    pub fn needs_hlsl_legalization(&self, module: &Module) -> bool {
        if !self.legalizes || self.legalizes_hlsl {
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
    let outcome = run(module.clone(), &[DEAD_GLOBALS], &settings, &mut |_| {});
    Some(outcome.ok()?.module)
}

/// Runs the passes in order. With none, the module is only validated, and stays as it is word for word.
pub fn run(
    mut module: Module,
    passes: &[Pass],
    settings: &Settings,
    observe: &mut dyn FnMut(Event),
) -> Result<Outcome, Failure> {
    if passes.iter().all(Pass::is_skipped) {
        return validate_only(module, passes, settings);
    }
    let input = match Snapshot::of(&module) {
        Ok(input) => input,
        Err(error) => return Err(Failure::Invalid(vec![limits::error(error.to_string())], Box::new(module))),
    };
    let mut attempts = Attempts {
        passes: passes.into(),
        settings,
        observe,
        input,
        observed: 0,
        holds_to_limits: true,
        warnings: Vec::new(),
    };
    loop {
        match attempts.attempt_guarded(module)? {
            Attempt::Done(mut outcome) => {
                outcome.warnings.append(&mut attempts.warnings);
                return Ok(outcome);
            }
            Attempt::OverLimit(index, error) => {
                module = attempts.restore_input()?;
                attempts.give_way(index, *error, &module)?;
            }
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
enum Attempt {
    Done(Outcome),
    /// The pass at this index took the module over a limit.
    OverLimit(usize, Box<Diagnostic>),
}

/// What lasts from one attempt to the next.
struct Attempts<'a> {
    passes: Cow<'a, [Pass]>,
    settings: &'a Settings,
    observe: &'a mut dyn FnMut(Event),
    input: Snapshot,
    /// How many passes the observer has seen. It does not see them again.
    observed: usize,
    /// False if unchecked input exceeds the limits by itself.
    holds_to_limits: bool,
    /// One for each pass that is left out.
    warnings: Vec<Diagnostic>,
}

impl Attempts<'_> {
    fn restore_input(&self) -> Result<Module, Failure> {
        let malformed = |error: ReadError| Diagnostic::new(Severity::Error, "unreadable", error.to_string());
        self.input.restore().map_err(|error| Failure::Refused(self.passes[0].name(), vec![malformed(error)]))
    }

    /// Passes rely on more rules than the preconditions state. If one panics on unchecked input, the validator tells
    /// whether the input is to blame.
    fn attempt_guarded(&mut self, module: Module) -> Result<Attempt, Failure> {
        if self.settings.checking != Checking::Off {
            return self.attempt(module);
        }
        catch_unwind(AssertUnwindSafe(|| self.attempt(module))).unwrap_or_else(|panic| {
            let input = self.restore_input()?;
            let checked = Settings { checking: Checking::Changes, ..self.settings.clone() };
            match Checker::new(&checked, &self.passes).check_input(&input, &Analyses::default()) {
                Ok(_) => resume_unwind(panic),
                Err(errors) => Err(Failure::Invalid(errors, Box::new(input))),
            }
        })
    }

    fn attempt(&mut self, module: Module) -> Result<Attempt, Failure> {
        let passes = &*self.passes;
        let mut manager = match Manager::open(module, passes, self.settings)? {
            Opened::Running(manager) => manager,
            Opened::PassedThrough(outcome) => return Ok(Attempt::Done(outcome)),
        };
        manager.holds_to_limits = self.holds_to_limits;
        // How many instructions each pass has made.
        let mut growth = Vec::with_capacity(passes.len());
        for (index, pass) in passes.iter().enumerate() {
            let handles = manager.editor.handle_bound();
            let observe: &mut dyn FnMut(Event) = if index < self.observed { &mut |_| {} } else { self.observe };
            self.observed = self.observed.max(index + 1);
            match manager.step(index, observe) {
                Ok(()) => {}
                Err(Stop::Unfixed(_)) if pass.legalizes() && is_valid_without_dead_code(&mut manager) => {}
                Err(Stop::Refused(errors) | Stop::Unfixed(errors)) => return Err(manager.refuse(pass, errors)),
                Err(Stop::OverLimit(error)) => return Ok(Attempt::OverLimit(index, error)),
                Err(Stop::Failed(failure)) => return Err(failure),
            }
            growth.push(manager.editor.handle_bound() - handles);
        }

        // Temporary values take no ids, so only the end counts. The pass that made the most is taken to be the cause.
        let outcome = manager.finish();
        if let Err(error) = limits::check_id_bound(&outcome.module, &self.settings.validation.limits) {
            let weight = |&index: &usize| (growth[index] > 0 && self.is_optional(index), growth[index]);
            let ran = (0..passes.len()).filter(|&index| !passes[index].is_skipped());
            return Ok(Attempt::OverLimit(ran.max_by_key(weight).unwrap_or_default(), error));
        }
        Ok(Attempt::Done(outcome))
    }

    /// Whether the job is still done without a pass. HLSL legalization relies on optimizations, and without validation
    /// nothing would tell that it has failed.
    fn is_optional(&self, index: usize) -> bool {
        let pass = &self.passes[index];
        let legalizes_hlsl = |later: &Pass| later.fixes.contains(Relax::BEFORE_HLSL_LEGALIZATION);
        let is_relied_on = self.settings.checking == Checking::Off && self.passes[index..].iter().any(legalizes_hlsl);
        pass.optimizes() && pass.fixes.is_empty() && !pass.is_skipped() && !is_relied_on
    }

    /// Changes the next attempt, so that the pass at `index` does not run into the same limit.
    fn give_way(&mut self, index: usize, mut error: Diagnostic, input: &Module) -> Result<(), Failure> {
        if self.holds_to_limits && limits::check_all(input, &self.settings.validation.limits).is_err() {
            self.holds_to_limits = false;
            return Ok(());
        }
        let name = self.passes[index].name();
        if !self.is_optional(index) {
            error.hint = Some(format!("this would be the result of pass `{name}`"));
            return Err(Failure::Refused(name, vec![error]));
        }
        let culprit = self.passes[index].clone();
        for pass in self.passes.to_mut()[index..].iter_mut().filter(|pass| pass.is_same_as(&culprit)) {
            pass.skip();
        }
        let message = format!("pass `{name}` was left out, since after it {}", error.message);
        self.warnings.push(Diagnostic::new(Severity::Warning, limits::CODE, message));
        Ok(())
    }
}

/// What nothing uses is no reason to refuse a module, so it goes and the rest is checked again.
fn is_valid_without_dead_code(Manager { editor, cx, checker, .. }: &mut Manager) -> bool {
    if drop_unused(editor, cx).is_err() {
        return false;
    }
    editor.forget_changes();
    checker.check_input(editor, editor.analyses()).is_ok()
}
