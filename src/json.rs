//! The JSON forms of what a job says, which the command and the bindings share.

use serde_json::{Value, json};
use spv_opt_ir::{SourceLine, escape_controls};

use crate::{Diagnostic, Error, Input, Optimizer, Severity, Summary};

/// The object that `--message-format json` prints.
pub fn finding(finding: &Diagnostic) -> Value {
    let source = |at: &SourceLine| json!({"file": escape_controls(&at.file), "line": at.line, "column": at.column});
    json!({
        "file": finding.file,
        "severity": if finding.is_error() { "error" } else { "warning" },
        "code": finding.code,
        "message": finding.message,
        "instruction": finding.instruction,
        "function": finding.function,
        "block": finding.block,
        "source": finding.source.as_ref().map(source),
        "assembly_line": finding.assembly_line,
        "vuid": finding.vuid,
        "hint": finding.hint,
    })
}

/// A list of such objects.
pub fn findings(findings: &[Diagnostic]) -> String {
    Value::from_iter(findings.iter().map(finding)).to_string()
}

/// The same list for a failure that concerns no module.
pub fn failure(code: &'static str, cause: impl ToString) -> String {
    findings(&[Diagnostic::new(Severity::Error, code, cause.to_string())])
}

/// The object that `--explain` prints.
pub fn explanation(job: &Optimizer, input: impl Input) -> Result<String, Error> {
    Ok(Summary::new(&[("<module>".into(), job.explain(input)?)]).to_json())
}
