//! Runs passes over one editor, and validates between them.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Module, Names, Section, Stamp, Type};
use spv_opt_validate::{Diagnostic, Options, Relax, Severity, Validator};

use crate::{Context, Pass, Refusal, Settings, known_operands};

/// When a module is validated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checking {
    /// Never. The input has to be valid.
    Off,
    /// The input in full, and after each pass what it changed.
    #[default]
    Changes,
    /// In full after each pass.
    Everything,
}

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
pub fn run(
    module: Module,
    passes: &[Pass],
    settings: &Settings,
    observe: &mut dyn FnMut(Event),
) -> Result<Outcome, Failure> {
    let mut cx = Context::new(settings);
    let analyses = Analyses::default();
    let mut checker = Checker::new(settings, passes);
    match checker.check_input(&module, &analyses) {
        Ok(warnings) => cx.warnings = warnings,
        Err(errors) => return Err(Failure::Invalid(errors, Box::new(module))),
    }

    let count = settings.pass_limit.map_or(passes.len(), |limit| limit.min(passes.len()));
    if count > 0 && module.is_opaque() {
        decline(&module, passes, &mut cx)?;
    }
    if count == 0 || module.is_opaque() {
        return Ok(Outcome { module, warnings: cx.warnings, notes: cx.notes });
    }

    check_vector_lengths(&module).map_err(|refusal| Failure::Refused(passes[0].name(), vec![refusal.into()]))?;
    let has_groups = module.section(Section::Annotations).any(|inst| module.op(inst) == Op::DecorationGroup);
    let mut editor = Editor::with_analyses(module, analyses);
    editor.limit_id_bound(settings.validation.limits.id_bound);
    editor.forget_changes();
    if has_groups {
        checker.check_input(&editor, editor.analyses()).map_err(contradictory_groups)?;
    }
    let mut history = History(Vec::with_capacity(count));
    let last_legalizer = passes.iter().rposition(Pass::legalizes);
    for (index, pass) in passes[..count].iter().enumerate() {
        let before = editor.now();
        (cx.last_run, cx.eased) = (history.last_run(pass), checker.eased);
        cx.will_legalize = last_legalizer.is_some_and(|last| index < last);
        observe(Event::Before(pass, &editor));
        if cx.last_run != Some(before) {
            if let Err(refusal) = pass.run(&mut editor, &mut cx) {
                return Err(refused(pass, vec![*refusal.0], editor));
            }
            if editor.now() != before {
                editor.order_journal();
                known_operands::mend(&mut editor);
                editor.settle();
            }
        }
        if pass.is_incremental {
            history.0.push((pass.name(), editor.now()));
        } else if editor.now() != before {
            // It may have changed what a function means without touching it, as freezing a constant does.
            (history, cx.facts) = (History::default(), None);
        }
        observe(Event::After(pass, &editor));
        checker.check_pass(&mut editor).map_err(|errors| blame(pass, errors, checker.is_strict()))?;
        if !pass.mends.is_empty()
            && let Err(errors) = checker.tighten(&editor, &passes[index + 1..])
            && !(pass.legalizes() && is_valid_without_dead_code(&mut editor, &mut cx, &mut checker))
        {
            return Err(refused(pass, errors, editor));
        }
    }
    Ok(Outcome { module: editor.finish(), warnings: cx.warnings, notes: cx.notes })
}

/// While rules are eased, a pass may only have laid bare what was wrong with the input.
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
    const MOST_LANES: u32 = 1 << 14;
    module.section(Section::Globals).find(|&inst| module.lanes(Type(inst)) > MOST_LANES).map_or(Ok(()), |ty| {
        let message = format!("no pass can run on a module with a vector of more than {MOST_LANES} components");
        Err(Refusal::new("vector-too-long", message).at(module, ty))
    })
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

/// An unknown instruction may hold ids, so nothing can be edited. That is an error only if the version has to change.
fn decline(module: &Module, passes: &[Pass], cx: &mut Context) -> Result<(), Failure> {
    let changes_version = cx.settings.has_target && cx.target().version() != module.version();
    let legalizer = passes.iter().find(|pass| changes_version && pass.legalizes());
    let (severity, consequence) = match legalizer {
        Some(_) => (Severity::Error, "its version cannot be changed"),
        None => (Severity::Warning, "no pass was run"),
    };
    let message = format!("the module has operands that this release does not know, so {consequence}");
    let mut finding = Diagnostic::new(severity, "unknown-instruction", message);
    if let Some(&inst) = module.unknown().first() {
        finding = finding.at(module, &Names::new(module), inst);
    }
    match legalizer {
        Some(pass) => return Err(Failure::Refused(pass.name(), vec![finding])),
        None => cx.warnings.push(finding),
    }
    Ok(())
}

/// When each incremental pass last finished.
#[derive(Default)]
struct History(Vec<(&'static str, Stamp)>);

impl History {
    fn last_run(&self, pass: &Pass) -> Option<Stamp> {
        self.0.iter().rfind(|(name, _)| pass.is_incremental && *name == pass.name()).map(|&(_, then)| then)
    }
}

/// The validator, with the rules eased that passes yet to come will mend.
struct Checker {
    validator: Validator,
    checking: Checking,
    always_eased: Relax,
    eased: Relax,
}

fn mended_by(passes: &[Pass]) -> Relax {
    passes.iter().map(|pass| pass.mends).collect()
}

fn warnings_or_errors(mut findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    if findings.iter().any(Diagnostic::is_error) {
        findings.retain(Diagnostic::is_error);
        return Err(findings);
    }
    Ok(findings)
}

impl Checker {
    fn new(settings: &Settings, passes: &[Pass]) -> Checker {
        let mut options: Options = settings.validation;
        let always_eased = options.relax | Relax::UNKNOWN_TOKENS;
        options.relax = always_eased | mended_by(passes);
        Checker { validator: Validator::new(options), checking: settings.checking, always_eased, eased: options.relax }
    }

    fn is_strict(&self) -> bool {
        self.eased == self.always_eased
    }

    fn check_input(&mut self, module: &Module, analyses: &Analyses) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        match self.checking {
            Checking::Off => Ok(Vec::new()),
            _ => warnings_or_errors(self.validator.check_all(module, analyses)),
        }
    }

    fn check_pass(&mut self, editor: &mut Editor) -> Result<(), Vec<Diagnostic>> {
        if self.checking == Checking::Off {
            editor.forget_changes();
            return Ok(());
        }
        let changes = editor.take_changes();
        let findings = match self.checking {
            _ if changes.is_empty() => Vec::new(),
            Checking::Everything => self.validator.check_all(editor, editor.analyses()),
            _ => self.validator.check_changes(editor, editor.analyses(), &changes),
        };
        warnings_or_errors(findings).map(drop)
    }

    /// Enforces the rules that none of the remaining passes mends.
    fn tighten(&mut self, editor: &Editor, remaining: &[Pass]) -> Result<(), Vec<Diagnostic>> {
        let eased = self.always_eased | mended_by(remaining);
        if std::mem::replace(&mut self.eased, eased) == eased || self.checking == Checking::Off {
            return Ok(());
        }
        warnings_or_errors(self.validator.set_relax(eased, editor, editor.analyses())).map(drop)
    }
}
