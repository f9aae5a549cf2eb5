//! Checking a job's output against its input, in the interpreter.

use spv_opt_interp::compare;
use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Epoch, Module, Section};

use crate::{
    Checking, Diagnostic, Error, Event, NotVerified, Optimizer, Output, Pass, Relax, Severity, Verdict, VerifyOptions,
};

impl Optimizer {
    /// Runs the input and the output on generated inputs, and fails with [`Error::Miscompiled`] if they differ. Any
    /// other verdict is in [`Output::verdict`].
    pub fn verify(self) -> Optimizer {
        self.verify_with(default_options())
    }

    /// The same as [`verify`](Self::verify), with another seed or other limits.
    pub fn verify_with(mut self, options: VerifyOptions) -> Optimizer {
        self.verification = Some(options);
        self
    }

    pub(crate) fn run_verified(
        &self,
        input: Module,
        options: &VerifyOptions,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Output, Error> {
        let watch = |checks_each_pass, observe: &mut dyn FnMut(Event)| {
            let mut verifier = Verifier::new(&input, options, checks_each_pass);
            let output = self.run_module(input.clone(), &mut |event| {
                observe(event);
                verifier.observe(event);
            })?;
            verifier.check(&output.module);
            Ok::<_, Error>((verifier.last_to_change, Output { verdict: verifier.verdict, ..output }))
        };
        let (mut pass, mut output) = if self.is_fit_to_interpret(&input) {
            watch(false, observe)?
        } else {
            let verdict = Some(Verdict::NotVerified(NotVerified::Invalid));
            (None, Output { verdict, ..self.run_module(input.clone(), observe)? })
        };
        if let Some(Verdict::Different(_)) = output.verdict {
            (pass, output) = watch(true, &mut |_| {})?;
        }
        match output.verdict {
            Some(Verdict::Different(difference)) => {
                let is_built_in = pass.as_ref().is_none_or(Pass::is_built_in);
                let pass = pass.as_ref().map_or("", Pass::name);
                return Err(Error::Miscompiled { pass, is_built_in, difference: difference.into() });
            }
            Some(Verdict::NotVerified(ref reason)) => {
                output.warnings.push(Diagnostic::new(
                    Severity::Warning,
                    "not-verified",
                    format!("not verified: {reason}"),
                ));
            }
            _ => {}
        }
        Ok(output)
    }

    /// The interpreter takes only what is valid, or valid but for legalization. A job that validates refuses the rest.
    fn is_fit_to_interpret(&self, input: &Module) -> bool {
        let relaxed = Relax::BEFORE_LEGALIZATION | Relax::BEFORE_HLSL_LEGALIZATION | Relax::HLSL_TYPES;
        let mut options = self.settings.validation;
        options.relax |= relaxed | Relax::UNKNOWN_TOKENS;
        self.settings.checking != Checking::Off
            || !spv_opt_validate::validate(input, &options).iter().any(Diagnostic::is_error)
    }
}

/// A job knows which constants it freezes, so all the others can be varied.
pub(crate) fn default_options() -> VerifyOptions {
    let mut options = VerifyOptions::default();
    options.may_freeze = false;
    options
}

/// Whether what comes before a pass and what comes after it have to be compared apart. The input cannot be given a value
/// for a constant that is specialized by its name and has no id.
fn is_incomparable(pass: &Pass, input: &Module) -> bool {
    let lacks_id = |inst| input.default_bits(inst).is_some() && !input.has_decoration(inst, Decoration::SpecId);
    pass.rebinds()
        || pass.alters_behaviour()
        || pass.specializes_by_name()
            && input.section(Section::Globals).any(|it| lacks_id(it) && input.name(it).is_some())
}

/// Follows a run until it finds a difference.
struct Verifier {
    reference: Module,
    options: VerifyOptions,
    checks_each_pass: bool,
    /// The last pass that changed the module.
    last_to_change: Option<Pass>,
    before_pass: Epoch,
    /// What the current pass was given, if its effect is not compared. That is checked once the pass has had one.
    before_incomparable: Option<Module>,
    /// The worst so far.
    verdict: Option<Verdict>,
}

impl Verifier {
    fn new(input: &Module, options: &VerifyOptions, checks_each_pass: bool) -> Verifier {
        Verifier {
            reference: input.clone(),
            options: options.clone(),
            checks_each_pass,
            last_to_change: None,
            before_pass: input.now(),
            before_incomparable: None,
            verdict: None,
        }
    }

    fn observe(&mut self, event: Event) {
        match event {
            _ if matches!(self.verdict, Some(Verdict::Different(_))) => {}
            Event::Before(pass, module) => {
                self.before_pass = module.now();
                self.before_incomparable = is_incomparable(pass, &self.reference).then(|| module.clone());
            }
            Event::After(pass, module) if module.now() != self.before_pass => {
                if let Some(before) = self.before_incomparable.take() {
                    self.check(&before);
                    if matches!(self.verdict, Some(Verdict::Different(_))) {
                        return;
                    }
                }
                self.last_to_change = Some(pass.clone());
                // The input then runs with the same values.
                if pass.specializes() {
                    self.record_specialization(module);
                }
                if is_incomparable(pass, &self.reference) {
                    self.reference = module.clone();
                } else if self.checks_each_pass {
                    self.check(module);
                }
            }
            _ => {}
        }
    }

    fn record_specialization(&mut self, module: &Module) {
        let reference = &self.reference;
        self.options.specialized.extend(reference.section(Section::Globals).filter_map(|constant| {
            let id = reference.decoration_word(constant, Decoration::SpecId)?;
            let frozen = module.constant_bits(constant);
            let old = reference.default_bits(constant);
            let new = frozen.or(module.default_bits(constant)).filter(|&bits| Some(bits) != old);
            frozen.or(new).map(|_| (id, new))
        }));
    }

    fn check(&mut self, module: &Module) {
        if matches!(self.verdict, Some(Verdict::Different(_))) {
            return;
        }
        let verdict = compare(&self.reference, module, &self.options);
        if !matches!((&self.verdict, &verdict), (Some(Verdict::NotVerified(_)), Verdict::Same(_))) {
            self.verdict = Some(verdict);
        }
    }
}
