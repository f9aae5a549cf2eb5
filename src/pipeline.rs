//! Which passes a job runs on a module.

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Module, escape_controls};
use spv_opt_passes::{Failure, Job, Outcome, Schedule, pipelines};

use crate::optimizer::Step;
use crate::{Diagnostic, Error, Event, Optimizer, Pass, Severity};

impl Optimizer {
    /// The passes that the job runs, in order, without the [skipped](Self::skip_pass) ones.
    ///
    /// Those of [`legalize`](Self::legalize) depend on the module. Without one, they are the conversions to the target's
    /// version. [Repeated](Self::repeat) passes are listed for every round that they may need.
    pub fn pipeline(&self, module: Option<&Module>) -> Vec<Pass> {
        let legalizes_hlsl = module.is_some_and(|module| self.job().needs_hlsl_legalization(module));
        let mut passes = self.schedule(module, legalizes_hlsl).passes;
        passes.retain(|pass| !pass.is_skipped());
        passes
    }

    /// Fails if a [skipped](Self::skip_pass) pass is one that the job would run on no module. Each run checks this too.
    pub fn check_skipped(&self) -> Result<(), Error> {
        if self.skipped.is_empty() {
            return Ok(());
        }
        let possible = self.possible_passes();
        let Some(name) = self.skipped.iter().find(|&name| possible.iter().all(|pass| pass.name() != name)) else {
            return Ok(());
        };
        let problem = if Pass::is_built_in_name(name) { "the job does not run it" } else { "no pass has that name" };
        let message = format!("cannot skip `{}`: {problem}", escape_controls(name));
        let mut error = Diagnostic::new(Severity::Error, "skip-pass", message);
        error.hint = Some("`--print-pipeline` lists the passes of a job".into());
        Err(Error::Refused { pass: "skip-pass", diagnostics: vec![error] })
    }

    fn possible_passes(&self) -> Vec<Pass> {
        let mut passes = self.expand(None, self.legalizes());
        // The conversions that the latest version needs are those from some version on, and the rest are below one.
        if self.legalizes() && !self.settings.has_target {
            passes.extend(pipelines::conversions(Version::V1_0));
        }
        passes
    }

    fn job(&self) -> Job<'_> {
        Job {
            settings: &self.settings,
            legalizes: self.legalizes(),
            legalizes_hlsl: self.steps.iter().any(|step| matches!(step, Step::LegalizeHlsl)),
            skips_passes: !self.skipped.is_empty() || self.settings.pass_limit.is_some(),
        }
    }

    pub(crate) fn run_passes(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Outcome, Failure> {
        self.job().run(module, |module, adds_hlsl| self.schedule(Some(module), adds_hlsl), observe)
    }

    fn schedule(&self, module: Option<&Module>, legalizes_hlsl: bool) -> Schedule {
        let mut passes = self.expand(module, legalizes_hlsl);
        for pass in passes.iter_mut().filter(|pass| self.skipped.iter().any(|name| name == pass.name())) {
            pass.skip();
        }
        let note = self.settings.pass_limit.map(|limit| stop_after(&mut passes, limit));
        Schedule { passes, note }
    }

    /// Whether the limit on passes keeps any from running.
    pub(crate) fn stops_early(&self, module: &Module) -> bool {
        let Some(limit) = self.settings.pass_limit else { return false };
        let mut unlimited = self.clone();
        unlimited.settings.pass_limit = None;
        limit < unlimited.pipeline(Some(module)).len()
    }

    fn expand(&self, module: Option<&Module>, legalizes_hlsl: bool) -> Vec<Pass> {
        let mut passes = if legalizes_hlsl { pipelines::legalize_hlsl() } else { Vec::new() };
        for (index, step) in self.steps.iter().enumerate() {
            match (step, module) {
                (Step::Pass(pass), _) => passes.push(pass.clone()),
                (Step::Legalize, Some(module)) => passes.extend(pipelines::legalize(module, &self.settings)),
                (Step::Legalize, None) => {
                    passes.extend(pipelines::conversions(self.settings.validation.target.version()))
                }
                (Step::LegalizeHlsl, _) => passes.extend(pipelines::legalize_hlsl()),
                (Step::ForSpeed, _) => passes.extend_from_slice(&pipelines::FOR_SPEED),
                (Step::ForSize, _) => {
                    passes.extend(strips_at_start(&self.steps[index + 1..]));
                    passes.extend_from_slice(&pipelines::FOR_SIZE);
                }
            }
        }
        pipelines::keep_portable(&mut passes);
        passes
    }
}

/// Skips the passes beyond `limit`, and says where that is.
fn stop_after(passes: &mut [Pass], limit: usize) -> String {
    let mut running: Vec<&mut Pass> = passes.iter_mut().filter(|pass| !pass.is_skipped()).collect();
    let total = running.len();
    let count = limit.min(total);
    let note = match running[..count].last() {
        Some(last) => format!("ran {count} of {total} passes; the last was `{}`", last.name()),
        None => format!("ran 0 of {total} passes"),
    };
    running[count..].iter_mut().for_each(|pass| pass.skip());
    note
}

/// Names keep types apart, and lines keep code from being shared. So what is stripped right after `-Os` is stripped
/// before it as well.
fn strips_at_start(steps: &[Step]) -> impl Iterator<Item = Pass> {
    steps.iter().map_while(|step| match step {
        Step::Pass(pass) if pass.strips() => Some(pass.clone()),
        _ => None,
    })
}
