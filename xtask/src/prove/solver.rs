//! Asks z3 whether a formula can be true.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::term::{Head, Node, Sort, Term};

/// On these questions, z3 is several times faster with the step `aig` than by its own choice. `som` multiplies
/// sums out, which decides the distributive law.
const CHECK_BITS: &str = "(check-sat-using (then simplify propagate-values solve-eqs (using-params simplify :som true) simplify bit-blast aig sat))";

/// When a formula is true.
#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Never,
    /// For these inputs.
    For(String),
    Unknown,
}

/// The bits of the exponent and of the significand. The narrowest format is made up, and follows IEEE 754.
pub(super) fn float_format(width: u32) -> String {
    let exponent = match width {
        8 => 3,
        16 => 5,
        32 => 8,
        _ => 11,
    };
    format!("{exponent} {}", width - exponent)
}

pub(super) fn solve(formula: Term, effort: u32) -> Result<Answer> {
    let mut command = Command::new("z3");
    command.args(["-in", &format!("rlimit={effort}")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut solver = command.spawn().context("cannot run z3; on Debian, its package is z3")?;
    solver.stdin.take().context("z3 takes no input")?.write_all(script(formula).as_bytes())?;
    let output = String::from_utf8(solver.wait_with_output()?.stdout)?;
    Ok(match output.split_once('\n') {
        Some(("unsat", _)) => Answer::Never,
        Some(("sat", inputs)) => Answer::For(inputs.split_whitespace().collect::<Vec<_>>().join(" ")),
        Some((first, _)) if first == "unknown" || first.contains("resource limit") => Answer::Unknown,
        _ => bail!("z3 says: {output}"),
    })
}

fn script(formula: Term) -> String {
    let parts = formula.parts();
    let is_discrete = parts.iter().all(|part| matches!(part.sort(), Sort::Bool | Sort::Bits(_)));
    let check = if is_discrete { CHECK_BITS } else { "(check-sat)" };
    let mut declarations = String::new();
    let mut inputs = String::new();
    let mut bindings = String::new();
    for part in &parts {
        let node = part.node();
        if let Head::Input(name) = &node.head {
            declarations += &format!("(declare-const |{name}| {})\n", sort(node.sort));
            inputs += &format!(" |{name}|");
        }
        bindings += &format!("(let (({} {}))\n", part.name(), expression(&node));
    }
    let assertion = format!("(assert {bindings}{}{})", formula.name(), ")".repeat(parts.len()));
    format!("{declarations}{assertion}\n{check}\n(get-value ({inputs}))\n")
}

fn sort(sort: Sort) -> String {
    match sort {
        Sort::Bool => "Bool".into(),
        Sort::Bits(width) => format!("(_ BitVec {width})"),
        Sort::Float(width) => format!("(_ FloatingPoint {})", float_format(width)),
        Sort::Real => "Real".into(),
        Sort::Rounding => "RoundingMode".into(),
    }
}

fn expression(node: &Node) -> String {
    let arguments = node.arguments.iter().map(|argument| argument.name()).collect::<Vec<_>>().join(" ");
    let width = if let Sort::Bits(width) = node.sort { width } else { 1 };
    match &node.head {
        Head::Input(name) => format!("|{name}|"),
        Head::Constant(value) if node.sort == Sort::Bool => (*value != 0).to_string(),
        Head::Constant(value) => format!("(_ bv{value} {width})"),
        Head::Function(name) if arguments.is_empty() => name.clone(),
        Head::Function(name) => format!("({name} {arguments})"),
        Head::Resize { is_signed } => match width.checked_sub(node.arguments[0].width()) {
            Some(more) => format!("((_ {}_extend {more}) {arguments})", if *is_signed { "sign" } else { "zero" }),
            None => format!("((_ extract {} 0) {arguments})", width - 1),
        },
    }
}
