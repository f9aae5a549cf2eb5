//! What is said of one module. It is gathered, so that the output of threads never mixes.

use serde_json::json;
use spv_opt::Diagnostic;
use spv_opt::ir::escape_controls;

use crate::arguments::Format;

pub(crate) struct Messages {
    format: Format,
    file: String,
    pub text: String,
}

impl Messages {
    pub(crate) fn new(format: Format, file: String) -> Messages {
        Messages { format, file, text: String::new() }
    }

    pub(crate) fn finding(&mut self, finding: &Diagnostic) {
        self.text += &match self.format {
            Format::Text => finding.render(Some(&self.file)),
            Format::Json => json!({
                "file": self.file,
                "severity": if finding.is_error() { "error" } else { "warning" },
                "code": finding.code,
                "message": finding.message,
                "instruction": finding.instruction,
                "function": finding.function,
                "block": finding.block,
                "source": finding.source.as_ref().map(|at| json!({"file": escape_controls(&at.file), "line": at.line, "column": at.column})),
                "assembly_line": finding.assembly_line,
                "vuid": finding.vuid,
                "hint": finding.hint,
            })
            .to_string(),
        };
        self.text.push('\n');
    }

    /// Something that the user asked to be told. A table starts with a line break.
    pub(crate) fn note(&mut self, note: &str) {
        self.text += &match self.format {
            Format::Text if note.starts_with('\n') => format!("{}:{note}", self.file),
            Format::Text => format!("{}: {note}", self.file),
            Format::Json => json!({"file": self.file, "severity": "note", "message": note.trim_start()}).to_string(),
        };
        self.text.push('\n');
    }
}
