//! Which warnings a job reports, and whether they fail it.

use crate::{Diagnostic, Error, Optimizer, Severity};

#[derive(Clone, Debug, Default)]
pub(crate) struct WarningPolicy {
    allowed: Vec<String>,
    is_strict: bool,
}

impl Optimizer {
    /// Leaves out the warnings with this [code](Diagnostic::code). An error of that code stays.
    pub fn allow(mut self, code: impl Into<String>) -> Optimizer {
        self.warning_policy.allowed.push(code.into());
        self
    }

    /// Fails the job on any warning that is not [allowed](Self::allow).
    pub fn deny_warnings(mut self) -> Optimizer {
        self.warning_policy.is_strict = true;
        self
    }
}

impl WarningPolicy {
    pub(crate) fn apply(&self, warnings: &mut Vec<Diagnostic>) -> Result<(), Error> {
        warnings.retain(|warning| self.allowed.iter().all(|code| code != warning.code));
        if self.is_strict && !warnings.is_empty() {
            return Err(Error::Refused {
                pass: "deny-warnings",
                diagnostics: warnings.drain(..).map(denied).collect(),
            });
        }
        Ok(())
    }
}

fn denied(mut warning: Diagnostic) -> Diagnostic {
    let advice = format!("warnings are denied; `--allow {}` lets this one pass", warning.code);
    warning.hint = Some(warning.hint.map_or(advice.clone(), |own| format!("{own}; {advice}")));
    warning.severity = Severity::Error;
    warning
}
