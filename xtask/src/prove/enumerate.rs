//! Decides a formula over a few narrow integers without a solver, by trying all of its inputs.

use super::solver::Answer;
use super::term::{Head, Sort, Term};

/// How many bits all inputs may have together.
const MAX_INPUT_BITS: u32 = 24;

/// The value of a part, given all inputs as one number and the values of the earlier parts.
type Step = Box<dyn Fn(u64, &[u64]) -> u64>;

pub(super) fn solve(formula: Term) -> Answer {
    let parts = formula.parts();
    let mut input_bits = 0;
    let steps: Option<Vec<Step>> = parts.iter().map(|&part| step(part, &parts, &mut input_bits)).collect();
    let Some(steps) = steps.filter(|_| input_bits <= MAX_INPUT_BITS) else { return Answer::Unknown };
    let masks: Vec<u64> = parts.iter().map(|part| u64::MAX >> (64 - part.width())).collect();
    let mut values = vec![0; parts.len()];
    for inputs in 0..1 << input_bits {
        for (index, step) in steps.iter().enumerate() {
            values[index] = step(inputs, &values) & masks[index];
        }
        if values.last() == Some(&1) {
            let shown = parts.iter().zip(values).filter_map(|(part, value)| match part.node().head {
                Head::Input(name) => Some(format!("{name} = {value}")),
                _ => None,
            });
            return Answer::For(shown.collect::<Vec<_>>().join(", "));
        }
    }
    Answer::Never
}

fn step(part: Term, parts: &[Term], input_bits: &mut u32) -> Option<Step> {
    let node = Some(part.node()).filter(|node| matches!(node.sort, Sort::Bool | Sort::Bits(_)))?;
    let arguments: Vec<usize> = node.arguments.iter().map(|it| parts.binary_search(it).ok()).collect::<Option<_>>()?;
    let unused = node.arguments.first().map_or(0, |first| 64 - first.width());
    let signed = move |bits: u64| (bits << unused) as i64 >> unused;
    Some(match (node.head, &arguments[..]) {
        (Head::Input(_), _) => {
            let offset = *input_bits;
            *input_bits += part.width();
            Box::new(move |inputs, _| inputs >> offset)
        }
        (Head::Constant(value), _) => Box::new(move |_, _| value),
        (Head::Resize { is_signed: true }, &[a]) => Box::new(move |_, values| signed(values[a]) as u64),
        (Head::Resize { is_signed: false }, &[a]) => Box::new(move |_, values| values[a]),
        (Head::Function(name), &[condition, a, b]) if name == "ite" => {
            Box::new(move |_, values| values[if values[condition] == 1 { a } else { b }])
        }
        (Head::Function(name), &[a, ..]) => {
            let b = *arguments.last()?;
            if let Some(function) = signed_function(&name) {
                Box::new(move |_, values| function(signed(values[a]), signed(values[b])) as u64)
            } else {
                let function = unsigned_function(&name)?;
                Box::new(move |_, values| function(values[a], values[b]))
            }
        }
        _ => return None,
    })
}

/// As SMT-LIB defines them. One with one argument gets it twice.
fn unsigned_function(name: &str) -> Option<fn(u64, u64) -> u64> {
    Some(match name {
        "not" | "bvnot" => |a, _| !a,
        "and" | "bvand" => |a, b| a & b,
        "or" | "bvor" => |a, b| a | b,
        "bvxor" => |a, b| a ^ b,
        "bvneg" => |a, _| a.wrapping_neg(),
        "bvadd" => u64::wrapping_add,
        "bvsub" => u64::wrapping_sub,
        "bvmul" => u64::wrapping_mul,
        "bvudiv" => |a, b| a.checked_div(b).unwrap_or(u64::MAX),
        "bvurem" => |a, b| a.checked_rem(b).unwrap_or(a),
        "bvshl" => |a, b| a.unbounded_shl(b.min(64) as u32),
        "bvlshr" => |a, b| a.unbounded_shr(b.min(64) as u32),
        "=" => |a, b| (a == b).into(),
        "bvult" => |a, b| (a < b).into(),
        "bvule" => |a, b| (a <= b).into(),
        _ => return None,
    })
}

fn signed_function(name: &str) -> Option<fn(i64, i64) -> i64> {
    fn remainder(a: i64, b: i64) -> i64 {
        if b == 0 { a } else { a.wrapping_rem(b) }
    }
    Some(match name {
        "bvsdiv" => |a, b| if b != 0 { a.wrapping_div(b) } else { -(a.signum() | 1) },
        "bvsrem" => remainder,
        "bvsmod" => |a, b| remainder(a, b) + if remainder(a, b).signum() * b.signum() < 0 { b } else { 0 },
        "bvashr" => |a, b| a >> (b as u64).min(63),
        "bvslt" => |a, b| (a < b).into(),
        "bvsle" => |a, b| (a <= b).into(),
        _ => return None,
    })
}
