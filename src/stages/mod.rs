//! Jobs on the stages of one graphics pipeline.

mod bindings;
mod matching;
mod order;

use spv_opt_ir::analysis::interface::LiveInputs;
use spv_opt_ir::{Editor, Module};
use spv_opt_passes::stages::Plan;

use self::matching::Leniency;
use self::order::Member;
use crate::input::Unit;
use crate::optimizer::Step;
use crate::{Diagnostic, Error, Input, Optimizer, Output, Preserve, Severity, Verdict};

impl Optimizer {
    /// Checks the modules of a graphics pipeline, and that each stage matches the next. They may come in any order, and
    /// one may hold several stages. Each has a name for messages. Returns the warnings.
    pub fn validate_stages(
        &self,
        modules: impl IntoIterator<Item = (impl Into<String>, impl Input)>,
    ) -> Result<Vec<Diagnostic>, Error> {
        let units = self.read_all(modules)?;
        let mut findings = Vec::new();
        for Unit { name, module } in &units {
            let own = self.validate(module).unwrap_or_else(|error| error.diagnostics());
            findings.extend(own.into_iter().map(|finding| finding.in_file(name)));
        }
        let mut warnings = warnings_or_error(findings)?;
        warnings.extend(self.check_stages(&units, &order::of(&units)?, false)?);
        self.warning_policy.apply(&mut warnings)?;
        Ok(warnings)
    }

    /// Runs the job on the modules of a graphics pipeline, and gives an output for each, in their order.
    ///
    /// Its last [`optimize`](Self::optimize) or [`optimize_for_size`](Self::optimize_for_size) also shrinks what the
    /// stages hand to each other, so the outputs fit only each other. A verdict is that on the pipeline as a whole.
    pub fn run_stages(
        &self,
        modules: impl IntoIterator<Item = (impl Into<String>, impl Input)>,
    ) -> Result<Vec<Output>, Error> {
        self.check_skipped()?;
        let mut units = self.read_all(modules)?;
        let mut outputs = Vec::new();
        let (before, preset, after) = self.split_at_last_preset();
        before.run_on_each(&mut units, &mut outputs)?;
        let members = order::of(&units)?;
        let warnings = self.check_stages(&units, &members, preset.is_some())?;

        let mut verdict = None;
        if let Some(preset) = preset {
            let originals = self.verifies().then(|| units.clone());
            preset.optimize_together(&mut units, &members, &mut outputs)?;
            verdict = originals.map(|originals| self.compare_stages(&originals, &units, &members)).transpose()?;
        }
        after.run_on_each(&mut units, &mut outputs)?;

        let names: Vec<String> = units.iter().map(|unit| unit.name.clone()).collect();
        for (output, unit) in outputs.iter_mut().zip(units) {
            output.module = unit.module;
            output.verdict = worse(output.verdict.take(), verdict.clone());
        }
        outputs[0].warnings.extend(warnings);
        if let Some(Verdict::NotVerified(reason)) = verdict {
            let message = format!("the pipeline is not verified: {reason}");
            outputs[0].warnings.push(Diagnostic::new(Severity::Warning, "not-verified", message));
        }
        for (output, name) in outputs.iter_mut().zip(&names) {
            self.warning_policy.apply(&mut output.warnings).map_err(|error| error.in_file(name))?;
        }
        Ok(outputs)
    }

    /// Three jobs that together do what this one does. Only the last is held to what the output may need.
    fn split_at_last_preset(&self) -> (Optimizer, Option<Optimizer>, Optimizer) {
        let legalizes = |steps: &[Step]| steps.iter().any(|step| matches!(step, Step::Legalize | Step::LegalizeHlsl));
        let part = |steps: &[Step], is_last: bool| {
            let mut job = Optimizer { steps: steps.to_vec(), ..self.clone() }.preserve(Preserve::VERTEX_INPUTS);
            job.verification = job.verification.filter(|_| !steps.is_empty());
            if !is_last && !legalizes(steps) {
                job.profile = None;
                job.settings.denied_capabilities = Default::default();
                job.settings.denied_extensions = Default::default();
            }
            job
        };
        let Some(at) = self.steps.iter().rposition(|step| matches!(step, Step::ForSpeed | Step::ForSize)) else {
            return (part(&self.steps, false), None, part(&[], true));
        };
        let after = &self.steps[at + 1..];
        // The stages are compared only once they are valid.
        let before = if legalizes(after) { &self.steps[..] } else { &self.steps[..at] };
        let preset = Optimizer { verification: None, ..part(&self.steps[at..=at], false) };
        (part(before, false), Some(preset), part(after, true))
    }

    /// Replaces each module, and gathers what the job says of it in its output.
    fn run_on_each(&self, units: &mut [Unit], outputs: &mut Vec<Output>) -> Result<(), Error> {
        (0..units.len()).try_for_each(|index| self.run_on(units, index, outputs))
    }

    fn run_on(&self, units: &mut [Unit], index: usize, outputs: &mut Vec<Output>) -> Result<(), Error> {
        let Unit { name, module } = &mut units[index];
        let output = self.run_to_fit(module.clone(), &mut |_| {}).map_err(|error| error.in_file(name))?;
        let Some(so_far) = outputs.get_mut(index) else {
            *module = output.module.clone();
            outputs.push(output);
            return Ok(());
        };
        *module = output.module;
        let is_new =
            |new: &Diagnostic| so_far.warnings.iter().all(|old| (old.code, &old.message) != (new.code, &new.message));
        let warnings: Vec<Diagnostic> = output.warnings.into_iter().filter(is_new).collect();
        so_far.warnings.extend(warnings);
        so_far.notes.extend(output.notes);
        so_far.verdict = worse(so_far.verdict.take(), output.verdict);
        Ok(())
    }

    fn check_stages(&self, units: &[Unit], members: &[Member], optimizes: bool) -> Result<Vec<Diagnostic>, Error> {
        let target = self.settings.validation.target;
        let takes_longer_vectors = match &self.profile {
            Some(profile) => profile.has_feature("maintenance4"),
            None => !target.is_vulkan() || target.release() >= 13,
        };
        let leniency = Leniency { takes_longer_vectors, takes_unread_inputs: optimizes };
        let mut findings = bindings::check(units, members);
        findings.extend(members.windows(2).flat_map(|pair| matching::check(units, pair[0], pair[1], leniency)));
        warnings_or_error(findings)
    }

    /// What a stage no longer writes it may no longer read either, and a constant may travel on, so this repeats.
    fn optimize_together(
        &self,
        units: &mut [Unit],
        members: &[Member],
        outputs: &mut Vec<Output>,
    ) -> Result<(), Error> {
        // The optimizer may forward a store to the load that reads it back.
        let pinned: Vec<LiveInputs> = members.iter().map(|member| member.stage(units).read_back()).collect();
        self.run_on_each(units, outputs)?;
        let mut has_changed = !self.settings.preserve.contains(Preserve::INTERFACE);
        while std::mem::take(&mut has_changed) {
            for (pair, pinned) in members.windows(2).zip(&pinned).rev() {
                let [producer, consumer] = [pair[0], pair[1]];
                let Some(plan) = Plan::new(producer.stage(units), consumer.stage(units), pinned) else { continue };
                let mut edited = vec![producer.unit, consumer.unit];
                edited.dedup();
                for index in edited {
                    let mut editor = Editor::new(units[index].module.clone());
                    if index == producer.unit {
                        plan.apply_to_producer(&mut editor);
                    }
                    if index == consumer.unit {
                        plan.apply_to_consumer(&mut editor);
                    }
                    units[index].module = editor.finish();
                    self.run_on(units, index, outputs).map_err(blame_on_stages)?;
                }
                has_changed = true;
            }
        }
        Ok(())
    }

    fn compare_stages(&self, before: &[Unit], after: &[Unit], members: &[Member]) -> Result<Verdict, Error> {
        let modules = |member: &Member| -> [&Module; 2] { [before, after].map(|units| &units[member.unit].module) };
        let stages: Vec<_> = members.iter().map(|member| (member.model, modules(member))).collect();
        match spv_opt_interp::compare_stages(&stages, &self.verification.clone().unwrap_or_default()) {
            Verdict::Different(difference) => {
                Err(Error::Miscompiled { pass: STAGES, is_built_in: true, difference: difference.into() })
            }
            verdict => Ok(verdict),
        }
    }
}

/// What stands for the name of a pass.
const STAGES: &str = "pipeline";

fn blame_on_stages(error: Error) -> Error {
    match error {
        Error::Invalid(diagnostics) => Error::Broken { pass: STAGES, is_built_in: true, diagnostics },
        other => other,
    }
}

fn worse(earlier: Option<Verdict>, later: Option<Verdict>) -> Option<Verdict> {
    if matches!(earlier, Some(Verdict::NotVerified(_))) { earlier } else { later.or(earlier) }
}

fn warnings_or_error(findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
    if findings.iter().any(Diagnostic::is_error) { Err(Error::Invalid(findings)) } else { Ok(findings) }
}
