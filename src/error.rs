//! Why a job gives no module.

use std::fmt;

use spv_opt_ir::ReadError;
use spv_opt_passes::Failure;

use crate::{Diagnostic, Difference, Severity};

/// Why a job gives no module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The input is neither a SPIR-V binary nor assembly.
    Read(ReadError),
    /// The input breaks these rules.
    Invalid(Vec<Diagnostic>),
    /// A pass cannot do its job on this module.
    #[non_exhaustive]
    Refused {
        /// The name of the pass.
        pass: &'static str,
        /// Its reasons.
        diagnostics: Vec<Diagnostic>,
    },
    /// A pass made a valid module invalid. That is a bug in the pass.
    #[non_exhaustive]
    Broken {
        /// The name of the pass.
        pass: &'static str,
        /// Whether the pass is a part of spv-opt.
        is_built_in: bool,
        /// What it broke.
        diagnostics: Vec<Diagnostic>,
    },
    /// A pass changed what the module does, as [`Optimizer::verify`](crate::Optimizer::verify) found. That is a bug in
    /// the pass.
    #[non_exhaustive]
    Miscompiled {
        /// The name of the first pass after which the module differs.
        pass: &'static str,
        /// Whether the pass is a part of spv-opt.
        is_built_in: bool,
        /// The inputs, and both results.
        difference: Box<Difference>,
    },
}

impl Error {
    /// The error as findings, whatever its kind.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        match self {
            Error::Read(error) => vec![Diagnostic::new(Severity::Error, "unreadable", error.to_string())],
            Error::Invalid(diagnostics) | Error::Refused { diagnostics, .. } => diagnostics.clone(),
            Error::Broken { pass, is_built_in, diagnostics } => {
                let hint =
                    format!("the module was valid before pass `{pass}`; this is a bug in {}", culprit(*is_built_in));
                let mut diagnostics = diagnostics.clone();
                diagnostics.iter_mut().for_each(|each| each.hint = Some(hint.clone()));
                diagnostics
            }
            Error::Miscompiled { pass, is_built_in, difference } => {
                let message = format!("after pass `{pass}`, {difference}");
                let mut diagnostic = Diagnostic::new(Severity::Error, "miscompiled", message);
                diagnostic.hint = Some(format!("this is a bug in {}", culprit(*is_built_in)));
                vec![diagnostic]
            }
        }
    }
}

fn culprit(is_built_in: bool) -> &'static str {
    if is_built_in { "spv-opt" } else { "that pass" }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics().iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}

impl From<Error> for Vec<Diagnostic> {
    fn from(error: Error) -> Vec<Diagnostic> {
        error.diagnostics()
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Error {
        Error::Read(error)
    }
}

impl Error {
    /// Says which of several modules it is about.
    pub(crate) fn in_file(self, name: &str) -> Error {
        self.map_diagnostics(|diagnostic| if diagnostic.file.is_some() { diagnostic } else { diagnostic.in_file(name) })
    }

    /// Adds to the hint of each reason for a refusal.
    pub(crate) fn with_hint(self, hint: Option<&str>) -> Error {
        let (Error::Refused { .. }, Some(hint)) = (&self, hint) else { return self };
        self.map_diagnostics(|mut diagnostic| {
            diagnostic.hint = Some(diagnostic.hint.map_or(hint.into(), |own| format!("{own}; {hint}")));
            diagnostic
        })
    }

    fn map_diagnostics(mut self, change: impl Fn(Diagnostic) -> Diagnostic) -> Error {
        if let Error::Read(_) = self {
            self = Error::Invalid(self.diagnostics());
        }
        if let Error::Invalid(diagnostics) | Error::Refused { diagnostics, .. } | Error::Broken { diagnostics, .. } =
            &mut self
        {
            *diagnostics = diagnostics.drain(..).map(change).collect();
        }
        self
    }

    pub(crate) fn of(failure: Failure) -> Error {
        match failure {
            Failure::Invalid(diagnostics, _) => Error::Invalid(diagnostics),
            Failure::Refused(pass, diagnostics) | Failure::Unfit(pass, diagnostics, _) => {
                Error::Refused { pass, diagnostics }
            }
            Failure::Broken(pass, diagnostics) => {
                Error::Broken { pass: pass.name(), is_built_in: pass.is_built_in(), diagnostics }
            }
        }
    }
}
