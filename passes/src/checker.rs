//! Validation between passes.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::{Editor, Module};
use spv_opt_validate::{Diagnostic, Options, Relax, Validator, Witnesses};

use crate::{Pass, Settings};

/// When a module is validated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checking {
    /// The input is trusted. What no pass could work on, like a type that contains itself, is still an error; other
    /// faults may reach the output. A job that legalizes or skips a pass validates all the same, but does not insist
    /// that its input is valid.
    Off,
    /// The input in full, and after each pass what it changed.
    #[default]
    Changes,
    /// In full after each pass.
    Everything,
}

/// The validator, with the rules relaxed that passes yet to come will fix.
pub(crate) struct Checker {
    validator: Validator,
    checking: Checking,
    always_relaxed: Relax,
    pub relaxed: Relax,
}

fn fixed_by(passes: &[Pass]) -> Relax {
    passes.iter().map(|pass| pass.fixes).collect()
}

fn warnings_or_errors(mut findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    if findings.iter().any(Diagnostic::is_error) {
        findings.retain(Diagnostic::is_error);
        return Err(findings);
    }
    Ok(findings)
}

impl Checker {
    pub(crate) fn new(settings: &Settings, passes: &[Pass]) -> Checker {
        let mut options: Options = settings.validation;
        let always_relaxed = options.relax | Relax::UNKNOWN_TOKENS;
        options.relax = always_relaxed | fixed_by(passes);
        Checker {
            validator: Validator::new(options),
            checking: settings.checking,
            always_relaxed,
            relaxed: options.relax,
        }
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.relaxed == self.always_relaxed
    }

    pub(crate) fn check_input(
        &mut self,
        module: &Module,
        analyses: &Analyses,
    ) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        match self.checking {
            Checking::Off => Ok(Vec::new()),
            _ => warnings_or_errors(self.validator.check_all(module, analyses)),
        }
    }

    pub(crate) fn follow_into_editor(&mut self, editor: &Editor) {
        self.validator.follow_into_editor(editor);
    }

    pub(crate) fn learn(&mut self, witnesses: Witnesses) {
        self.validator.learn(witnesses);
    }

    pub(crate) fn check_pass(&mut self, editor: &mut Editor) -> Result<(), Vec<Diagnostic>> {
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

    /// Enforces the rules that none of the remaining passes fixes.
    pub(crate) fn enforce(&mut self, editor: &Editor, remaining: &[Pass]) -> Result<(), Vec<Diagnostic>> {
        let relaxed = self.always_relaxed | fixed_by(remaining);
        if std::mem::replace(&mut self.relaxed, relaxed) == relaxed || self.checking == Checking::Off {
            return Ok(());
        }
        warnings_or_errors(self.validator.set_relax(relaxed, editor, editor.analyses())).map(drop)
    }
}
