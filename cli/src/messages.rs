//! What is said of one module. It is gathered, so that the output of threads never mixes.

use serde_json::json;
use spv_opt::khronos::Message;
use spv_opt::{Diagnostic, Output, Verdict};

use crate::arguments::Format;
use crate::files::PathOrStdio;
use crate::say;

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
            Format::Json => spv_opt::json::finding(&finding.clone().in_file(&file)).to_string(),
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

/// Prints errors at once.
pub(crate) fn report(errors: &[Diagnostic], file: &PathOrStdio, format: Format) {
    let mut messages = Messages::new(format, file);
    errors.iter().for_each(|error| messages.finding(error));
    say(&messages.text);
}
