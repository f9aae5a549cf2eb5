//! A finding, as data.

use std::fmt;

use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Inst, Module, Names, SourceLine};

/// Whether a finding makes the module invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not, though a driver may object.
    Warning,
}

/// Something wrong with a module. It needs the module no longer, and its texts hold no control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it makes the module invalid.
    pub severity: Severity,
    /// The stable name of the rule, like `store-type`.
    pub code: &'static str,
    /// What was expected and what was found.
    pub message: String,
    /// The name of the module, in a job that takes several.
    pub file: Option<String>,
    /// The instruction, as assembly.
    pub instruction: Option<String>,
    /// The name of the function around it.
    pub function: Option<String>,
    /// The name of the block around it.
    pub block: Option<String>,
    /// Where it was compiled from, if the module says.
    pub source: Option<SourceLine>,
    /// Its line, if the module was read as assembly.
    pub assembly_line: Option<usize>,
    /// The rule's identifier in the Vulkan specification.
    pub vuid: Option<String>,
    /// What would fix it.
    pub hint: Option<String>,
    /// Which instruction of the input it is, from 1, unless the module has been edited.
    #[doc(hidden)]
    pub ordinal: Option<usize>,
    /// The instruction's opcode.
    #[doc(hidden)]
    pub op: Option<Op>,
}

impl Diagnostic {
    /// A finding about the module as a whole.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity,
            code,
            message: message.into(),
            file: None,
            instruction: None,
            function: None,
            block: None,
            source: None,
            assembly_line: None,
            vuid: None,
            hint: None,
            ordinal: None,
            op: None,
        }
    }

    /// Places the finding at an instruction.
    pub fn at(self, module: &Module, names: &Names, inst: Inst) -> Diagnostic {
        Diagnostic {
            instruction: Some(shortened(names.show(inst))),
            function: module.function_of(inst).map(|function| names.get(function).into_owned()),
            block: module.block_of(inst).map(|block| names.get(block).into_owned()),
            source: module.source_line(inst),
            assembly_line: module.assembly_line(inst),
            ordinal: module.ordinal(inst),
            op: Some(module.op(inst)),
            ..self
        }
    }

    /// Says which of several modules it is about.
    pub fn in_file(self, name: &str) -> Diagnostic {
        Diagnostic { file: Some(name.into()), ..self }
    }

    /// Whether it makes the module invalid.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The text for a terminal, which names `file` as the module's unless the finding has its own.
    pub fn render(&self, file: Option<&str>) -> String {
        let file = self.file.as_deref().or(file);
        let severity = if self.is_error() { "error" } else { "warning" };
        let mut text = format!("{severity}[{}]: {}", self.code, self.message);
        let place = [
            match (file, self.assembly_line) {
                (Some(file), Some(line)) => Some(format!("{file}:{line}")),
                (None, Some(line)) => Some(format!("line {line}")),
                (file, None) => file.map(String::from),
            },
            self.function.as_ref().map(|name| format!("function %{name}")),
            self.block.as_ref().map(|name| format!("block %{name}")),
        ];
        let place = place.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let place = [Some(place).filter(|place| !place.is_empty()), self.instruction.clone()];
        let place = Some(place.into_iter().flatten().collect::<Vec<_>>().join(": ")).filter(|place| !place.is_empty());
        let source = self.source.as_ref().map(|at| format!("{}:{}", spv_opt_ir::escape_controls(&at.file), at.line));
        for (label, line) in [("-->", &place), ("source:", &source), ("rule:", &self.vuid), ("hint:", &self.hint)] {
            text.extend(line.iter().map(|line| format!("\n  {label} {line}")));
        }
        text
    }
}

/// An instruction may have thousands of operands, or hold a whole source file.
fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(240) {
        text.replace_range(end.., " ...");
    }
    text
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(None))
    }
}
