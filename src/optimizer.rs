//! A job: what to do to a module, and under which settings.

use std::sync::Arc;

use spv_opt_ir::Module;
use spv_opt_passes::pipelines::Repeat;
use spv_opt_passes::{Outcome, Settings};

use crate::explain::enabled_capabilities;
use crate::warnings::WarningPolicy;
use crate::{
    Checking, Declaration, Diagnostic, Error, Event, Input, Limits, Pass, Preserve, Profile, Relax, Severity, Target,
    Verdict, VerifyOptions,
};

/// A sequence of passes with its settings. Build it once and run it on any number of modules, from any thread.
///
/// Passes run in the order in which they are added. Settings hold for all of them, wherever they are given.
#[derive(Clone, Debug, Default)]
pub struct Optimizer {
    pub(crate) steps: Vec<Step>,
    pub(crate) settings: Settings,
    pub(crate) skipped: Vec<String>,
    pub(crate) verification: Option<VerifyOptions>,
    pub(crate) profile: Option<Arc<Profile>>,
    pub(crate) warning_policy: WarningPolicy,
    /// The ids and names of the constants that it specializes.
    pub(crate) specialized: Vec<String>,
}

/// Some steps become passes only once the module and all settings are known.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Pass(Pass),
    Legalize,
    LegalizeHlsl,
    ForSpeed,
    ForSize,
}

/// What a job gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module.
    pub module: Module,
    /// What the validator and the passes warned of.
    pub warnings: Vec<Diagnostic>,
    /// Each change and its reason, if the job was [verbose](Optimizer::verbose), and where a
    /// [limit on passes](Optimizer::pass_limit) stopped it.
    pub notes: Vec<String>,
    /// What the interpreter found, if the job was to [verify](Optimizer::verify). It is never `Different`.
    pub verdict: Option<Verdict>,
}

impl Output {
    /// The binary, as a driver takes it.
    pub fn words(&self) -> Vec<u32> {
        self.module.to_words()
    }

    /// The binary, as it is stored in a file.
    pub fn bytes(&self) -> Vec<u8> {
        self.module.to_bytes()
    }

    /// The module for rspirv, which does not know every instruction.
    #[cfg(feature = "rspirv")]
    pub fn to_rspirv(&self) -> Result<rspirv::dr::Module, rspirv::binary::ParseState> {
        rspirv::dr::load_words(self.words())
    }
}

impl Optimizer {
    /// A job that validates a module and gives it back word for word.
    pub fn new() -> Optimizer {
        Optimizer::default()
    }

    /// Sets the environment. Without one, the rules are those of SPIR-V 1.6 and the module keeps its version.
    pub fn target(mut self, target: Target) -> Optimizer {
        self.settings.validation.target = target;
        self.settings.has_target = true;
        self
    }

    /// Relaxes these rules of the validator, besides any relaxed before.
    pub fn relax(mut self, rules: Relax) -> Optimizer {
        self.settings.validation.relax |= rules;
        self
    }

    /// Sets the validator's limits.
    pub fn limits(mut self, limits: Limits) -> Optimizer {
        self.settings.validation.limits = limits;
        self
    }

    /// Sets when the module is validated.
    pub fn checking(mut self, checking: Checking) -> Optimizer {
        self.settings.checking = checking;
        self
    }

    /// Keeps these parts of a module even if nothing uses them, besides any kept before.
    pub fn preserve(mut self, parts: Preserve) -> Optimizer {
        self.settings.preserve |= parts;
        self
    }

    /// Fails the job if its output would declare this capability or extension. Legalization looks for an alternative.
    pub fn deny(mut self, declaration: Declaration) -> Optimizer {
        match declaration {
            Declaration::Capability(capability) => self.settings.denied_capabilities.insert(capability),
            Declaration::Extension(extension) => self.settings.denied_extensions.insert(extension),
        }
        self
    }

    /// Has the legalizer explain each change in [`Output::notes`].
    pub fn verbose(mut self) -> Optimizer {
        self.settings.verbose = true;
        self
    }

    /// Stops after this many passes of the [`pipeline`](Self::pipeline). [`Output::notes`] names the last one and the
    /// total. The job fails if it stops before legalization has made the module valid.
    pub fn pass_limit(mut self, passes: usize) -> Optimizer {
        self.settings.pass_limit = Some(passes);
        self
    }

    /// Leaves out every pass of this name, wherever it stands. The job fails if it [has no such
    /// pass](Self::check_skipped), or if its output would be invalid without it.
    pub fn skip_pass(mut self, name: impl Into<String>) -> Optimizer {
        self.skipped.push(name.into());
        self
    }

    /// Adds a pass.
    pub fn pass(self, pass: Pass) -> Optimizer {
        self.step(Step::Pass(pass))
    }

    /// Adds passes that run in rounds, until they change nothing or have had `max` rounds.
    pub fn repeat(self, passes: &[Pass], max: u8) -> Optimizer {
        Repeat { passes, max }.unrolled().into_iter().fold(self, Optimizer::pass)
    }

    /// Adds the passes that make a module right for the target.
    pub fn legalize(self) -> Optimizer {
        self.step(Step::Legalize)
    }

    /// Adds the passes that make the output of an HLSL front end valid. [`legalize`](Self::legalize) runs them by itself
    /// on a module that needs them.
    pub fn legalize_hlsl(self) -> Optimizer {
        self.step(Step::LegalizeHlsl)
    }

    /// Adds the passes of `-O`, which leave the least work for the driver.
    pub fn optimize(self) -> Optimizer {
        self.step(Step::ForSpeed)
    }

    /// Adds the passes of `-Os`, which leave the fewest bytes. The output is never larger than without them.
    pub fn optimize_for_size(self) -> Optimizer {
        self.step(Step::ForSize)
    }

    fn step(mut self, step: Step) -> Optimizer {
        self.steps.push(step);
        self
    }

    /// Whether the job has any pass.
    pub fn has_passes(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether the job [verifies](Self::verify) its output.
    pub fn verifies(&self) -> bool {
        self.verification.is_some()
    }

    /// Reads a module without validating it. Assembly that states no version gets the target's.
    pub fn read(&self, input: impl Input) -> Result<Module, Error> {
        let version = self.settings.validation.target.version();
        Ok(if self.has_passes() { input.read_to_edit(version)? } else { input.read(version)? })
    }

    /// Checks a module against the target, runs no pass, and returns the warnings.
    pub fn validate(&self, input: impl Input) -> Result<Vec<Diagnostic>, Error> {
        let module = self.read(input)?;
        let mut findings = spv_opt_validate::validate(&module, &self.settings.validation);
        self.check_device(&module, &mut findings);
        findings.extend(self.denied_in(&module));
        if findings.iter().any(Diagnostic::is_error) {
            return Err(Error::Invalid(findings));
        }
        self.warning_policy.apply(&mut findings)?;
        Ok(findings)
    }

    /// Runs the job on a module.
    pub fn run(&self, input: impl Input) -> Result<Output, Error> {
        self.run_observed(input, |_| {})
    }

    /// Runs the job, and shows `observe` the module before and after each pass.
    pub fn run_observed(&self, input: impl Input, mut observe: impl FnMut(Event)) -> Result<Output, Error> {
        self.check_skipped()?;
        let mut output = self.run_to_fit(self.read(input)?, &mut observe)?;
        self.warning_policy.apply(&mut output.warnings)?;
        Ok(output)
    }

    /// Runs the job, and holds its output to the profile if there is one.
    pub(crate) fn run_to_fit(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Output, Error> {
        match &self.profile {
            Some(profile) => self.run_for_device(profile, module, observe),
            None => self.run_without_growth(module, observe),
        }
    }

    /// Runs the job as it stands.
    pub(crate) fn run_once(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Output, Error> {
        match &self.verification {
            Some(options) => self.run_verified(module, options, observe),
            None => self.run_module(module, observe),
        }
    }

    pub(crate) fn run_module(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Output, Error> {
        let result = self.run_passes(module, observe);
        let Outcome { module, warnings, notes } = result.map_err(|failure| Error::of(self.with_advice(failure)))?;
        match self.denied_in(&module) {
            Some(finding) => Err(Error::Refused { pass: "deny", diagnostics: vec![finding] }),
            None => Ok(Output { module, warnings, notes, verdict: None }),
        }
    }

    fn denied_in(&self, module: &Module) -> Option<Diagnostic> {
        let capability =
            self.settings.denied_capabilities.iter().find(|&each| enabled_capabilities(module).contains(each));
        let extension = self.settings.denied_extensions.iter().find(|&each| module.extensions().contains(each));
        let denied = capability.map(Declaration::Capability).or(extension.map(Declaration::Extension))?;
        let mut finding =
            Diagnostic::new(Severity::Error, "denied", format!("the module declares {denied}, which is denied"));
        finding.hint = Some("`--legalize` removes it or names what needs it".into());
        Some(finding)
    }

    pub(crate) fn legalizes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Legalize))
    }
}
