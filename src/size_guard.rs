//! `-Os` never makes the output of a job larger.
//!
//! Its passes can: a folded constant may take more words than the instruction that it replaces, and phis more than the
//! variables. What they save may be names that a later flag strips anyway. So the job is compared with itself without
//! `-Os`, and the smaller output wins.

use spv_opt_ir::{Module, Snapshot};

use crate::optimizer::Step;
use crate::{Checking, Error, Event, Optimizer, Output};

impl Optimizer {
    pub(crate) fn run_without_growth(&self, module: Module, observe: &mut dyn FnMut(Event)) -> Result<Output, Error> {
        let last = self.steps.iter().rposition(|step| matches!(step, Step::ForSize));
        // Whoever bisects wants to see what the passes did.
        let Some(last) = last.filter(|_| !self.stops_early(&module)) else { return self.run_once(module, observe) };
        let Ok(input) = Snapshot::of(&module) else { return self.run_once(module, observe) };

        // A pass of the user's may do more than edit, so it is run again only after a sign of growth.
        let mut growth = self.has_custom_passes().then(PresetGrowth::default);
        let output = self.run_once(module, &mut |event| {
            if let Some(growth) = &mut growth {
                growth.observe(event);
            }
            observe(event);
        })?;
        if growth.is_some_and(|growth| !growth.has_grown(&output.module)) {
            return Ok(output);
        }

        let mut rival = self.clone();
        rival.steps.remove(last);
        rival.settings.pass_limit = None;
        if rival.output_size(&input).is_some_and(|size| size < words_in(&output.module))
            && let Ok(mut smaller) = rival.run_without_growth(input.restore()?, &mut |_| {})
        {
            if self.settings.verbose {
                smaller.notes.push("left out -Os, since the output is smaller without it".into());
            }
            return Ok(smaller);
        }
        Ok(output)
    }

    fn has_custom_passes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Pass(pass) if !pass.is_built_in()))
    }

    /// The words that the job would write, found without its checks.
    fn output_size(&self, input: &Snapshot) -> Option<usize> {
        if !self.has_passes() {
            return Some(input.word_count());
        }
        let mut trial = self.clone().checking(Checking::Off);
        trial.verification = None;
        let output = trial.run_without_growth(input.restore().ok()?, &mut |_| {});
        Some(words_in(&output.ok()?.module))
    }
}

fn words_in(module: &Module) -> usize {
    module.to_words().len()
}

/// Measures each run of the passes of presets.
#[derive(Default)]
struct PresetGrowth {
    /// The size at the start of the current run.
    given: Option<usize>,
    has_grown: bool,
}

impl PresetGrowth {
    fn observe(&mut self, event: Event) {
        let Event::Before(pass, module) = event else { return };
        if pass.is_in_preset() {
            self.given.get_or_insert_with(|| words_in(module));
        } else {
            self.has_grown = self.has_grown(module);
            self.given = None;
        }
    }

    fn has_grown(&self, module: &Module) -> bool {
        self.has_grown || self.given.is_some_and(|given| words_in(module) > given)
    }
}
