//! Runs passes over one editor, and validates between them.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::{Capability, Op};
use spv_opt_ir::{Editor, Epoch, Inst, Module, Names, Section, Snapshot, Type};
use spv_opt_validate::{Diagnostic, Relax, Severity};

use crate::checker::Checker;
use crate::util::known_operands;
use crate::{Checking, Context, Pass, Refusal, Settings, limits, optimize, preconditions};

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
    Broken(&'static str, Vec<Diagnostic>),
}

/// Runs the passes in order. With none, the module is only validated, and stays as it is word for word.
///
/// An edit cannot be undone. So if an optimization takes the module over a limit of SPIR-V, the run starts again
/// without it.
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
    let mut manager = Manager {
        passes: passes.into(),
        settings,
        observe,
        input,
        observed: 0,
        holds_to_limits: true,
        warnings: Vec::new(),
    };
    loop {
        match manager.attempt_guarded(module) {
            Ok(mut outcome) => {
                outcome.warnings.append(&mut manager.warnings);
                return Ok(outcome);
            }
            Err(Stop::Failed(failure)) => return Err(failure),
            Err(Stop::OverLimit(index, error)) => {
                module = manager.restore_input()?;
                manager.give_way(index, *error, &module)?;
            }
        }
    }
}

/// Every pass is skipped.
fn validate_only(module: Module, passes: &[Pass], settings: &Settings) -> Result<Outcome, Failure> {
    let check = |passes| Checker::new(settings, passes).check_input(&module, &Analyses::default());
    match (check(&[]), passes.iter().rfind(|pass| !pass.fixes.is_empty())) {
        (Ok(warnings), _) => Ok(Outcome { module, warnings, notes: Vec::new() }),
        (Err(errors), Some(mender)) if check(passes).is_ok() => Err(needed_after_all(mender, errors)),
        (Err(errors), _) => Err(Failure::Invalid(errors, Box::new(module))),
    }
}

/// Why an attempt ends early.
enum Stop {
    Failed(Failure),
    /// The pass at this index took the module over a limit.
    OverLimit(usize, Box<Diagnostic>),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Failed(failure)
    }
}

/// What lasts from one attempt to the next.
struct Manager<'a> {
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

impl Manager<'_> {
    fn restore_input(&self) -> Result<Module, Failure> {
        let malformed =
            |error: spv_opt_ir::ReadError| Diagnostic::new(Severity::Error, "unreadable", error.to_string());
        self.input.restore().map_err(|error| Failure::Refused(self.passes[0].name(), vec![malformed(error)]))
    }

    /// Passes rely on more rules than the preconditions state. If one panics on unchecked input, the validator tells
    /// whether the input is to blame.
    fn attempt_guarded(&mut self, module: Module) -> Result<Outcome, Stop> {
        if self.settings.checking != Checking::Off {
            return self.attempt(module);
        }
        catch_unwind(AssertUnwindSafe(|| self.attempt(module))).unwrap_or_else(|panic| {
            let input = self.restore_input()?;
            let checked = Settings { checking: Checking::Changes, ..self.settings.clone() };
            match Checker::new(&checked, &self.passes).check_input(&input, &Analyses::default()) {
                Ok(_) => resume_unwind(panic),
                Err(errors) => Err(Failure::Invalid(errors, Box::new(input)).into()),
            }
        })
    }

    fn attempt(&mut self, module: Module) -> Result<Outcome, Stop> {
        let settings = self.settings;
        let mut cx = Context::new(settings);
        let analyses = Analyses::default();
        let mut checker = Checker::new(settings, &self.passes);
        let checked = match settings.checking {
            Checking::Off if !settings.trusts_input && !module.is_opaque() => preconditions::check(&module),
            _ => checker.check_input(&module, &analyses),
        };
        match checked {
            Ok(warnings) => cx.warnings = warnings,
            Err(errors) => return Err(Failure::Invalid(errors, Box::new(module)).into()),
        }
        if module.is_opaque() {
            cx.warnings.push(decline(&module, &self.passes)?);
            return Ok(Outcome { module, warnings: cx.warnings, notes: cx.notes });
        }

        let first = self.passes[0].name();
        check_vector_lengths(&module).map_err(|refusal| Failure::Refused(first, vec![refusal.into()]))?;
        if let Some(optimizer) = self.passes.iter().find(|pass| optimizes(pass) && !pass.is_skipped()) {
            check_long_composites(&module)
                .map_err(|refusal| Failure::Refused(optimizer.name(), vec![refusal.into()]))?;
        }
        let has_groups = module.section(Section::Annotations).any(|inst| module.op(inst) == Op::DecorationGroup);
        let mut editor = Editor::with_analyses(module, analyses);
        editor.limit_id_bound(settings.validation.limits.id_bound);
        editor.forget_changes();
        if has_groups {
            checker.check_input(&editor, editor.analyses()).map_err(contradictory_groups)?;
        }
        self.run_passes(editor, cx, checker)
    }

    fn run_passes(&mut self, mut editor: Editor, mut cx: Context, mut checker: Checker) -> Result<Outcome, Stop> {
        let passes = &*self.passes;
        let limits = &self.settings.validation.limits;
        let mut history = History(Vec::with_capacity(passes.len()));
        let last_legalizer = passes.iter().rposition(|pass| pass.legalizes() && !pass.is_skipped());
        // How many instructions each pass has made.
        let mut growth = vec![0; passes.len()];
        for (index, pass) in passes.iter().enumerate() {
            let remaining = &passes[index + 1..];
            if pass.is_skipped() {
                checker.enforce(&editor, remaining).map_err(|errors| needed_after_all(pass, errors))?;
                continue;
            }
            let before = editor.now();
            let handles = editor.handle_bound();
            cx.last_run = history.last_run(pass);
            cx.relaxed = checker.relaxed;
            cx.will_legalize = last_legalizer.is_some_and(|last| index < last);
            cx.is_in_preset = pass.is_in_preset();

            let is_observed = index >= self.observed;
            self.observed = self.observed.max(index + 1);
            if is_observed {
                (self.observe)(Event::Before(pass, &editor));
            }
            if let Err(refusal) = run_pass(pass, &mut editor, &mut cx, &mut history) {
                return Err(refused(pass, vec![refusal.into()], editor).into());
            }
            if is_observed {
                (self.observe)(Event::After(pass, &editor));
            }
            growth[index] = editor.handle_bound() - handles;

            if editor.now() != before {
                let limits = Some(limits).filter(|_| self.holds_to_limits);
                limits::check_changes(&editor, before, limits).map_err(|error| Stop::OverLimit(index, error))?;
            }
            match checker.check_pass(&mut editor) {
                Ok(()) => {}
                Err(mut errors) if errors[0].code == limits::CODE => {
                    return Err(Stop::OverLimit(index, errors.swap_remove(0).into()));
                }
                Err(errors) => return Err(blame(pass, errors, checker.is_strict()).into()),
            }
            if !pass.fixes.is_empty()
                && let Err(errors) = checker.enforce(&editor, remaining)
                && !(pass.legalizes() && is_valid_without_dead_code(&mut editor, &mut cx, &mut checker))
            {
                return Err(refused(pass, errors, editor).into());
            }
        }

        // Temporary values take no ids, so only the end counts. The pass that made the most is taken to be the cause.
        let module = editor.finish();
        if let Err(error) = limits::check_id_bound(&module, limits) {
            let weight = |&index: &usize| (growth[index] > 0 && self.is_optional(index), growth[index]);
            let ran = (0..passes.len()).filter(|&index| !passes[index].is_skipped());
            return Err(Stop::OverLimit(ran.max_by_key(weight).unwrap_or_default(), error));
        }
        Ok(Outcome { module, warnings: cx.warnings, notes: cx.notes })
    }

    /// Whether the job is still done without a pass. HLSL legalization relies on optimizations, and without validation
    /// nothing would tell that it has failed.
    fn is_optional(&self, index: usize) -> bool {
        let pass = &self.passes[index];
        let legalizes_hlsl = |later: &Pass| later.fixes.contains(Relax::BEFORE_HLSL_LEGALIZATION);
        let is_relied_on = self.settings.checking == Checking::Off && self.passes[index..].iter().any(legalizes_hlsl);
        optimizes(pass) && pass.fixes.is_empty() && !pass.is_skipped() && !is_relied_on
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
        for pass in self.passes.to_mut()[index..].iter_mut().filter(|pass| pass.name() == name) {
            pass.skip();
        }
        let message = format!("pass `{name}` was left out, since after it {}", error.message);
        self.warnings.push(Diagnostic::new(Severity::Warning, limits::CODE, message));
        Ok(())
    }
}

/// Runs a pass, unless the module is as that pass left it.
fn run_pass(pass: &Pass, editor: &mut Editor, cx: &mut Context, history: &mut History) -> Result<(), Refusal> {
    let before = editor.now();
    if cx.last_run != Some(before) {
        pass.run(editor, cx)?;
        if editor.now() != before {
            editor.order_journal();
            known_operands::mend(editor);
            editor.flush();
        }
    }
    if pass.is_incremental {
        history.0.push((pass.name(), editor.now()));
    } else if editor.now() != before {
        // It may have changed what a function means without touching it, as freezing a constant does.
        *history = History::default();
    }
    Ok(())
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
    if was_valid && !pass.is_driven_by_user {
        return Failure::Broken(pass.name(), errors);
    }
    if !pass.is_driven_by_user {
        let hint = format!("this came to light in pass `{}`; if the input is valid, it is a bug there", pass.name());
        errors.iter_mut().for_each(|error| error.hint = Some(hint.clone()));
    }
    Failure::Refused(pass.name(), errors)
}

/// `LongVectorEXT` allows any length, but passes write out an operand for each lane.
fn check_vector_lengths(module: &Module) -> Result<(), Refusal> {
    const MAX_LANES: u32 = 1 << 14;
    module.section(Section::Globals).find(|&inst| module.lanes(Type(inst)) > MAX_LANES).map_or(Ok(()), |ty| {
        let message = format!("no pass can run on a module with a vector of more than {MAX_LANES} components");
        Err(Refusal::new("vector-too-long", message).at(module, ty))
    })
}

fn optimizes(pass: &Pass) -> bool {
    optimize::PASSES.iter().any(|known| known.name() == pass.name())
}

/// The optimizer would take the first instruction of a composite for the whole.
fn check_long_composites(module: &Module) -> Result<(), Refusal> {
    if !module.has_capability(Capability::LongCompositesINTEL) {
        return Ok(());
    }
    let continues = |&inst: &Inst| {
        matches!(
            module.op(inst),
            Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::CompositeConstructContinuedINTEL
        )
    };
    let Some(inst) = module.all_insts().find(continues) else { return Ok(()) };
    let message = "a composite that is continued over several instructions cannot be optimized";
    Err(Refusal::new("continued-composite", message).at(module, inst))
}

/// A group may contradict what its target has besides. That becomes invalid once the editor has flattened it.
fn contradictory_groups(mut errors: Vec<Diagnostic>) -> Failure {
    let hint = "a decoration group says so, and no pass can run until groups are replaced by plain decorations";
    errors.iter_mut().for_each(|error| error.hint = Some(hint.into()));
    Failure::Refused("flatten-decorations", errors)
}

/// What nothing uses is no reason to refuse a module, so it goes and the rest is checked again.
fn is_valid_without_dead_code(editor: &mut Editor, cx: &mut Context, checker: &mut Checker) -> bool {
    crate::legalize::drop_unused(editor, cx).is_ok() && {
        editor.forget_changes();
        checker.check_input(editor, editor.analyses()).is_ok()
    }
}

fn refused(pass: &Pass, errors: Vec<Diagnostic>, editor: Editor) -> Failure {
    match pass.legalizes() {
        true => Failure::Unfit(pass.name(), errors, Box::new(editor.finish())),
        false => Failure::Refused(pass.name(), errors),
    }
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

/// When each incremental pass last finished.
#[derive(Default)]
struct History(Vec<(&'static str, Epoch)>);

impl History {
    fn last_run(&self, pass: &Pass) -> Option<Epoch> {
        self.0.iter().rfind(|(name, _)| pass.is_incremental && *name == pass.name()).map(|&(_, then)| then)
    }
}
