//! Assembly as a list of lines, which may be edited into anything, valid or not.

use std::fmt;

use spv_opt::ir::Module;

#[derive(Clone, PartialEq)]
pub(crate) struct Line {
    pub result: Option<String>,
    pub op: String,
    /// The result type, if there is one, comes first.
    pub operands: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Listing {
    pub minor_version: u8,
    pub lines: Vec<Line>,
}

pub(crate) fn is_id(token: &str) -> bool {
    token.starts_with('%')
}

impl Line {
    pub(crate) fn new(result: Option<&str>, op: &str, operands: &[&str]) -> Line {
        Line {
            result: result.map(String::from),
            op: op.into(),
            operands: operands.iter().map(|&it| it.into()).collect(),
        }
    }

    fn parse(text: &str) -> Option<Line> {
        match split(text, ' ')[..] {
            [result, "=", op, ref operands @ ..] => Some(Line::new(Some(result), op, operands)),
            [op, ref operands @ ..] => Some(Line::new(None, op, operands)),
            [] => None,
        }
    }

    /// The type of the value that it defines.
    pub(crate) fn ty(&self) -> Option<&str> {
        let has_type = self.result.is_some() && !self.op.starts_with("OpType");
        self.operands.first().map(String::as_str).filter(|first| has_type && is_id(first))
    }

    pub(crate) fn mentions(&self, id: &str) -> bool {
        self.operands.iter().any(|operand| operand == id)
    }
}

/// Splits outside quotes.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let separates = |character: char| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        character == separator && !is_quoted
    };
    text.split(separates).filter(|token| !token.is_empty()).collect()
}

impl Listing {
    pub(crate) fn of(module: &Module) -> Listing {
        let text = module.disassemble();
        let lines = split(&text, '\n').into_iter().filter(|line| !line.starts_with(';')).filter_map(Line::parse);
        Listing { minor_version: (module.to_words()[1] >> 8) as u8, lines: lines.collect() }
    }

    /// Where the functions start.
    pub(crate) fn code_start(&self) -> usize {
        self.lines.iter().position(|line| line.op == "OpFunction").unwrap_or(self.lines.len())
    }

    /// Where the types start.
    pub(crate) fn globals_start(&self) -> usize {
        self.lines.iter().position(|line| line.op.starts_with("OpType")).unwrap_or(0)
    }

    pub(crate) fn definition(&self, id: &str) -> Option<&Line> {
        self.lines.iter().find(|line| line.result.as_deref() == Some(id))
    }

    pub(crate) fn rename_uses(&mut self, old: &str, new: &str) {
        let operands = self.lines.iter_mut().flat_map(|line| &mut line.operands);
        operands.filter(|operand| *operand == old).for_each(|operand| *operand = new.into());
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "; Version: 1.{}", self.minor_version)?;
        for Line { result, op, operands } in &self.lines {
            result.iter().try_for_each(|result| write!(f, "{result} = "))?;
            f.write_str(op)?;
            operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
