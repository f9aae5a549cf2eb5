//! What is said of one module. It is gathered, so that the output of threads never mixes.

use serde_json::json;
use spv_opt::ir::escape_controls;
use spv_opt::khronos::Message;
use spv_opt::{Diagnostic, Output, Verdict};

use crate::arguments::Format;
use crate::files::PathOrStdio;

pub(crate) struct Messages<'a> {
    format: Format,
    file: &'a PathOrStdio,
    pub text: String,
}

impl<'a> Messages<'a> {
    pub(crate) fn new(format: Format, file: &'a PathOrStdio) -> Messages<'a> {
        Messages { format, file, text: String::new() }
    }

    pub(crate) fn finding(&mut self, finding: &Diagnostic) {
        let file = finding.file.clone().unwrap_or_else(|| self.file.name());
        let severity = if finding.is_error() { "error" } else { "warning" };
        self.text += &match self.format {
            Format::Text => finding.render(Some(&file)),
            Format::Khronos => {
                let Message { position, text, .. } = finding.into();
                format!("{severity}: line {}: {text}\n  in {file}", position.index)
            }
            Format::Json => json!({
                "file": file,
                "severity": severity,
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

    /// What a job has to say beside its module.
    pub(crate) fn output(&mut self, output: &Output) {
        output.warnings.iter().for_each(|warning| self.finding(warning));
        output.notes.iter().for_each(|note| self.note(note));
        if let Some(Verdict::Same(coverage)) = &output.verdict {
            self.note(&format!("verified: {coverage}"));
        }
    }

    /// Something that the user asked to be told. A table starts with a line break.
    pub(crate) fn note(&mut self, note: &str) {
        let file = self.file.name();
        self.text += &match self.format {
            Format::Json => json!({"file": file, "severity": "note", "message": note.trim_start()}).to_string(),
            _ if note.starts_with('\n') => format!("{file}:{note}"),
            _ => format!("{file}: {note}"),
        };
        self.text.push('\n');
    }
}
