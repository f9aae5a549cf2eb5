//! Runs passes over one editor, and validates between them. What happens after a failure is in `retries.rs`.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Epoch, Module, Names};
use spv_opt_validate::{Diagnostic, Severity};

use crate::checker::Checker;
use crate::pass::Flags;
use crate::transform::SpecConstant;
use crate::util::known_operands::{self, FIX_KNOWN_OPERANDS};
use crate::{Checking, Context, Pass, Refusal, Settings, limits, preconditions};

/// A moment in a run, for reports.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A pass is about to run on this module.
    Before(&'a Pass, &'a Module),
    /// A pass has left this module, which is yet to be validated.
    After(&'a Pass, &'a Module),
}

/// What a run gives.
#[derive(Debug)]
pub struct Outcome {
    /// The module after the last pass.
    pub module: Module,
    /// What the validator and the passes warned of.
    pub warnings: Vec<Diagnostic>,
    /// The changes that the passes explained.
    pub notes: Vec<String>,
}

/// Why a run gives nothing.
#[derive(Debug)]
pub enum Failure {
    /// The input, which is handed back, is invalid.
    Invalid(Vec<Diagnostic>, Box<Module>),
    /// This pass cannot do its job.
    Refused(&'static str, Vec<Diagnostic>),
    /// This pass cannot make the module right for the target. The module is as far as it got, and means the same.
    Unfit(&'static str, Vec<Diagnostic>, Box<Module>),
    /// This pass made a valid module invalid.
    Broken(Box<Pass>, Vec<Diagnostic>),
}

/// Why a pass ends a run.
pub(crate) enum Stop {
    /// The pass cannot do its job.
    Refused(Vec<Diagnostic>),
    /// The rules that the pass is to fix still fail.
    Unfixed(Vec<Diagnostic>),
    /// The pass took the module over a limit.
    OverLimit(Box<Diagnostic>),
    /// The pass is to blame for invalid output, by running or by being skipped.
    Failed(Failure),
}

/// What becomes of an input that passes its checks.
#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub(crate) enum Opened<'a> {
    Running(Manager<'a>),
    /// It cannot be edited, and need not be.
    PassedThrough(Outcome),
}

/// One run of a pipeline over one module.
pub(crate) struct Manager<'a> {
    passes: &'a [Pass],
    pub editor: Editor,
    pub cx: Context<'a>,
    pub checker: Checker,
    /// False if unchecked input exceeds the limits by itself.
    pub holds_to_limits: bool,
    /// The moment before the first pass.
    opened: Epoch,
    /// When each incremental pass last finished.
    history: Vec<(&'a Pass, Epoch)>,
    last_legalizer: Option<usize>,
    /// How many passes in a row have left the module as it was.
    idle_passes: usize,
}

/// What is left of a run in which every pass is skipped.
pub(crate) fn validate_only(module: Module, passes: &[Pass], settings: &Settings) -> Result<Outcome, Failure> {
    let check = |passes| Checker::new(settings, passes).check_input(&module, &Analyses::default());
    match (check(&[]), passes.iter().rfind(|pass| !pass.fixes.is_empty())) {
        (Ok(warnings), _) => Ok(Outcome { module, warnings, notes: Vec::new() }),
        (Err(errors), Some(fixer)) if check(passes).is_ok() => Err(needed_after_all(fixer, errors)),
        (Err(errors), _) => Err(Failure::Invalid(errors, Box::new(module))),
    }
}

impl<'a> Manager<'a> {
    /// Checks the input, and opens an editor on it. There is at least one pass.
    pub(crate) fn open(module: Module, passes: &'a [Pass], settings: &'a Settings) -> Result<Opened<'a>, Failure> {
        let mut cx = Context::new(settings);
        let analyses = Analyses::default();
        let mut checker = Checker::new(settings, passes);
        let checked = match settings.checking {
            Checking::Off if !settings.trusts_input && !module.is_opaque() => preconditions::check(&module, &analyses),
            _ => checker.check_input(&module, &analyses),
        };
        match checked {
            Ok(warnings) => cx.warnings = warnings,
            Err(errors) => return Err(Failure::Invalid(errors, Box::new(module))),
        }
        if module.is_opaque() {
            cx.warnings.push(decline(&module, passes)?);
            return Ok(Opened::PassedThrough(Outcome { module, warnings: cx.warnings, notes: cx.notes }));
        }
        debug_assert!(
            settings.checking == Checking::Off || preconditions::check(&module, &analyses).is_ok(),
            "this valid module would be refused with validation off"
        );

        let refused_by = |pass: &Pass, refusal: Refusal| Failure::Refused(pass.name(), vec![refusal.into()]);
        preconditions::check_vector_lengths(&module).map_err(|refusal| refused_by(&passes[0], refusal))?;
        if let Some(optimizer) = passes.iter().find(|pass| pass.optimizes() && !pass.is_skipped()) {
            preconditions::check_long_composites(&module).map_err(|refusal| refused_by(optimizer, refusal))?;
        }
        let mut editor = Editor::with_analyses(module, analyses);
        editor.limit_id_bound(settings.validation.limits.id_bound);
        editor.forget_changes();
        if editor.may_hold(Op::DecorationGroup) {
            checker.check_input(&editor, editor.analyses()).map_err(contradictory_groups)?;
        }
        checker.follow_into_editor(&editor);
        if passes.iter().any(Pass::specializes_by_name) {
            cx.spec_constants_of_input = SpecConstant::all(&editor);
        }
        Ok(Opened::Running(Manager {
            passes,
            opened: editor.now(),
            editor,
            cx,
            checker,
            holds_to_limits: true,
            history: Vec::with_capacity(passes.len()),
            last_legalizer: passes.iter().rposition(|pass| pass.legalizes() && !pass.is_skipped()),
            idle_passes: 0,
        }))
    }

    /// Gives the pass at `index` its turn, and validates what it changed.
    pub(crate) fn step(&mut self, index: usize, observe: &mut dyn FnMut(Event)) -> Result<(), Stop> {
        let pass = &self.passes[index];
        let has_converged = pass.period.is_some_and(|period| self.idle_passes >= period);
        let before = self.editor.now();
        if !pass.is_skipped() && !has_converged {
            self.cx.relaxed = self.checker.relaxed;
            self.cx.will_legalize = self.last_legalizer.is_some_and(|last| index < last);
            self.cx.is_in_preset = pass.is_in_preset();
            self.run(pass, observe).map_err(|refusal| Stop::Refused(vec![refusal.into()]))?;
            if let Some(witnesses) = self.cx.witnesses.take() {
                self.checker.learn(witnesses);
            }
            if self.editor.now() != before {
                self.check(pass, before)?;
            }
        }
        self.idle_passes = if self.editor.now() == before { self.idle_passes + 1 } else { 0 };

        if pass.fixes.is_empty() {
            return Ok(());
        }
        self.checker.enforce(&self.editor, &self.passes[index + 1..]).map_err(|errors| match pass.is_skipped() {
            true => Stop::Failed(needed_after_all(pass, errors)),
            false => Stop::Unfixed(errors),
        })
    }

    /// Runs a pass, unless it is incremental and the module is as it left it.
    fn run(&mut self, pass: &'a Pass, observe: &mut dyn FnMut(Event)) -> Result<(), Refusal> {
        let Manager { editor, cx, opened, history, .. } = self;
        let is_incremental = pass.has(Flags::INCREMENTAL);
        let last_run = history.iter().rfind(|(earlier, _)| is_incremental && earlier.is_same_as(pass));
        cx.last_run = last_run.map(|&(_, then)| then).or(pass.has(Flags::FOLLOWS_EDITS).then_some(*opened));
        let before = editor.now();

        observe(Event::Before(pass, editor));
        if cx.last_run != Some(before) {
            pass.run(editor, cx)?;
        }
        let has_changed = editor.now() != before;
        if has_changed {
            editor.order_journal();
            known_operands::drop_orphans(editor);
            editor.flush();
        }
        observe(Event::After(pass, editor));

        if has_changed && known_operands::need_fixing(editor) {
            let fix = if pass.is_in_preset() { FIX_KNOWN_OPERANDS.with(Flags::IN_PRESET) } else { FIX_KNOWN_OPERANDS };
            observe(Event::Before(&fix, editor));
            fix.run(editor, cx)?;
            editor.flush();
            observe(Event::After(&fix, editor));
        }

        if is_incremental {
            history.push((pass, if pass.has(Flags::CONVERGES) { before } else { editor.now() }));
        } else if has_changed {
            // It may have changed what a function means without touching it, as freezing a constant does.
            history.clear();
        }
        Ok(())
    }

    /// Holds what a pass has changed since `before` to the limits and the rules.
    fn check(&mut self, pass: &Pass, before: Epoch) -> Result<(), Stop> {
        if let Some(inst) = self.editor.ill_typed() {
            let message = format!("the operands of a new {} do not determine its result type", self.editor.op(inst));
            let error = Refusal::new("ill-typed", message).at(&self.editor, inst).into();
            let was_valid = self.checker.is_strict() && self.cx.settings.checking != Checking::Off;
            return Err(Stop::Failed(blame(pass, vec![error], was_valid)));
        }
        let limits = Some(&self.cx.settings.validation.limits).filter(|_| self.holds_to_limits);
        limits::check_changes(&self.editor, before, limits).map_err(Stop::OverLimit)?;
        match self.checker.check_pass(&mut self.editor) {
            Ok(()) => Ok(()),
            Err(mut errors) if errors[0].code == limits::CODE => Err(Stop::OverLimit(errors.swap_remove(0).into())),
            Err(errors) => Err(Stop::Failed(blame(pass, errors, self.checker.is_strict()))),
        }
    }

    /// Closes the editor.
    pub(crate) fn finish(self) -> Outcome {
        Outcome { module: self.editor.finish(), warnings: self.cx.warnings, notes: self.cx.notes }
    }

    /// Ends the run with the refusal of a pass.
    pub(crate) fn refuse(self, pass: &Pass, errors: Vec<Diagnostic>) -> Failure {
        match pass.legalizes() {
            true => Failure::Unfit(pass.name(), errors, Box::new(self.editor.finish())),
            false => Failure::Refused(pass.name(), errors),
        }
    }
}

/// The module is still invalid where a skipped pass would have ended legalization.
fn needed_after_all(pass: &Pass, mut errors: Vec<Diagnostic>) -> Failure {
    let name = pass.name();
    for error in &mut errors {
        error.hint = Some(format!("pass `{name}` did not run, and the output would not be valid"));
    }
    Failure::Refused(name, errors)
}

/// While rules are relaxed, a pass may only have laid bare what was wrong with the input.
fn blame(pass: &Pass, mut errors: Vec<Diagnostic>, was_valid: bool) -> Failure {
    if !pass.has(Flags::DRIVEN_BY_USER) {
        if was_valid {
            return Failure::Broken(Box::new(pass.clone()), errors);
        }
        let hint = format!("this came to light in pass `{}`; if the input is valid, it is a bug there", pass.name());
        errors.iter_mut().for_each(|error| error.hint = Some(hint.clone()));
    }
    Failure::Refused(pass.name(), errors)
}

/// A group may contradict what its target has besides. That becomes invalid once the editor has flattened it.
fn contradictory_groups(mut errors: Vec<Diagnostic>) -> Failure {
    let hint = "a decoration group says so, and no pass can run until groups are replaced by plain decorations";
    errors.iter_mut().for_each(|error| error.hint = Some(hint.into()));
    Failure::Refused("flatten-decorations", errors)
}

/// An unknown instruction may hold ids, so nothing can be edited. `-O` and `-Os` promise no particular change, so they
/// pass the module through with a warning. Any other job would be left undone.
fn decline(module: &Module, passes: &[Pass]) -> Result<Diagnostic, Failure> {
    let finding = |severity, consequence: &str| {
        let message = format!("the module has opcodes or operands that are unknown to this release, so {consequence}");
        let finding = Diagnostic::new(severity, "unknown-instruction", message);
        match module.unknown().first() {
            Some(&inst) => finding.at(module, &Names::new(module), inst),
            None => finding,
        }
    };
    let Some(pass) = passes.iter().find(|pass| !pass.is_in_preset() && !pass.is_skipped()) else {
        return Ok(finding(Severity::Warning, "no pass was run"));
    };
    let consequence = match pass.legalizes() {
        true => "it cannot be legalized".into(),
        false => format!("pass `{}` cannot run", pass.name()),
    };
    Err(Failure::Refused(pass.name(), vec![finding(Severity::Error, &consequence)]))
}
