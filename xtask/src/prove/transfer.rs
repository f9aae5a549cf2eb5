//! What the functions of known bits claim: given known bits that are true of the operands, their answer is true.

use anyhow::Result;
use spv_opt_ir::analysis::{Comparison, Direction, KnownBits, Operation, Order, Outcome};
use spv_opt_ir::grammar::{Glsl, Op};

use super::semantics::{Value, discrete, name_of};
use super::symbol::{Symbol, any_known_bits, describes, on_any_path};
use super::term::{Sort, Term};
use super::{Claim, WIDTHS};

/// Any integers, and any known bits of them.
pub(super) struct Inputs {
    pub values: Vec<Term>,
    pub known: Vec<KnownBits<Symbol>>,
}

impl Inputs {
    pub(super) fn new(count: usize, width: u32) -> Inputs {
        let names = &["a", "b", "c"][..count];
        Inputs {
            values: names.iter().map(|name| Term::input(format!("{name}{width}"), Sort::Bits(width))).collect(),
            known: names.iter().map(|name| any_known_bits(&format!("{name}{width}"), width)).collect(),
        }
    }

    /// `claim` runs the code that is proved, and says what its answer promises, if anything.
    pub(super) fn refute(&self, claim: impl Fn() -> Option<Term>) -> Term {
        let are_true = self.known.iter().zip(&self.values).map(|(&known, &value)| describes(known, value));
        Term::all(are_true) & on_any_path(|| claim().map(|promise| !promise))
    }
}

pub(super) fn claims() -> Vec<Claim> {
    let ops = (0..=u16::MAX).map(|code| Op::from(u32::from(code)));
    let operations = ops.clone().map(Operation::Core).chain((0..=255).map(|code| Operation::Glsl(Glsl::from(code))));
    let mut claims = vec![
        Claim::new("known bits of a constant", constant),
        Claim::new("known bits joined", join),
        Claim::new("known bits within a range", within),
        Claim::new("known bits sharpened by the unsigned range", |width| sharpened(Order::Unsigned, width)),
        Claim::new("known bits sharpened by the signed range", |width| sharpened(Order::Signed, width)),
    ];
    for operation in operations {
        if operation.has_known_bits() {
            claims.push(Claim::new(format!("known bits after {}", name_of(operation)), move |width| {
                after(operation, width)
            }));
        }
        if operation.has_outcome() {
            claims
                .push(Claim::new(format!("outcome of {}", name_of(operation)), move |width| outcome(operation, width)));
        }
    }
    let comparisons: Vec<_> = ops.filter_map(|op| Some((op, Comparison::of(op)?))).collect();
    for &(op, comparison) in &comparisons {
        let all = comparisons.clone();
        claims.push(Claim::new(format!("known bits under {op}"), move |width| refine(op, comparison, width)));
        claims
            .push(Claim::new(format!("comparisons under {op}"), move |width| implication(op, comparison, &all, width)));
    }
    for op in [Op::IAdd, Op::ISub, Op::ShiftRightLogical] {
        claims.push(Claim::new(format!("direction of {op}"), move |width| direction(op, width)));
    }
    claims
}

fn arity(operation: Operation) -> usize {
    match operation {
        Operation::Core(Op::Not) => 1,
        Operation::Glsl(Glsl::UClamp | Glsl::SClamp) => 3,
        _ => 2,
    }
}

fn constant(width: u32) -> Result<Term> {
    let bits = Term::input("bits", Sort::Bits(64));
    let is_true = || describes(KnownBits::unknown(width).with_value(Symbol(bits)), bits.resized(width, false));
    Ok(on_any_path(|| Some(!is_true())))
}

fn join(width: u32) -> Result<Term> {
    let inputs = Inputs::new(1, width);
    let other = any_known_bits("other", width);
    let joins = || [inputs.known[0].join(other), other.join(inputs.known[0])];
    Ok(inputs.refute(|| Some(Term::all(joins().map(|joined| describes(joined, inputs.values[0]))))))
}

fn within(width: u32) -> Result<Term> {
    let inputs = Inputs::new(1, width);
    let value = inputs.values[0];
    let [min, max] = ["min", "max"].map(|name| Term::input(name, Sort::Bits(64)));
    Ok(Term::any(Order::ALL.map(|order| {
        let sign = Term::bits(width, u64::from(order == Order::Signed) << (width - 1));
        let rank = value.with("bvxor", sign).resized(64, false);
        let narrowed = || inputs.known[0].within(order, Symbol(min), Symbol(max));
        min.is("bvule", rank) & rank.is("bvule", max) & inputs.refute(|| Some(describes(narrowed(), value)))
    })))
}

fn sharpened(order: Order, width: u32) -> Result<Term> {
    let inputs = Inputs::new(1, width);
    Ok(inputs.refute(|| Some(describes(inputs.known[0].sharpened(order), inputs.values[0]))))
}

/// An undefined result may be any value.
fn after(operation: Operation, width: u32) -> Result<Term> {
    if let Operation::Core(op @ (Op::UConvert | Op::SConvert)) = operation {
        return Ok(Term::any(WIDTHS.map(|from| {
            let inputs = Inputs::new(1, from);
            let result = inputs.values[0].resized(width, op == Op::SConvert);
            inputs.refute(|| Some(describes(KnownBits::after(operation, width, &inputs.known), result)))
        })));
    }
    let inputs = Inputs::new(arity(operation), width);
    let Value { term, is_defined } = discrete(operation, &inputs.values)?;
    let result = is_defined.choose(term, Term::input("undefined", term.sort()));
    Ok(inputs.refute(|| Some(describes(KnownBits::after(operation, width, &inputs.known), result))))
}

fn outcome(operation: Operation, width: u32) -> Result<Term> {
    let inputs = Inputs::new(arity(operation), width);
    let Value { term, is_defined } = discrete(operation, &inputs.values)?;
    let result = if term.sort() == Sort::Bool { term.choose(Term::ONE, Term::ZERO) } else { term };
    Ok(inputs.refute(|| {
        let expected = match Outcome::of(operation, &inputs.known)? {
            Outcome::Constant(bits) => bits.word(),
            Outcome::Operand(index) => inputs.values[index].resized(64, false),
        };
        Some(is_defined & Symbol(result).word().is("=", expected))
    }))
}

/// On both edges of a branch, and for both operands.
fn refine(op: Op, comparison: Comparison, width: u32) -> Result<Term> {
    let inputs = Inputs::new(2, width);
    let holds = discrete(Operation::Core(op), &inputs.values)?.term;
    let (a, b) = (inputs.known[0], inputs.known[1]);
    Ok(Term::any([(comparison, holds), (comparison.negated(), !holds)].map(|(comparison, holds)| {
        let first = inputs.refute(|| Some(describes(comparison.refine(a, b), inputs.values[0])));
        let second = inputs.refute(|| Some(describes(comparison.swapped().refine(b, a), inputs.values[1])));
        holds & (first | second)
    })))
}

fn implication(op: Op, comparison: Comparison, all: &[(Op, Comparison)], width: u32) -> Result<Term> {
    let values = Inputs::new(2, width).values;
    let holds = discrete(Operation::Core(op), &values)?.term;
    let mut refutations = Vec::new();
    for &(other_op, other) in all {
        let result = discrete(Operation::Core(other_op), &values)?.term;
        for (known, holds) in [(comparison, holds), (comparison.negated(), !holds)] {
            refutations.extend(other.given(known).map(|claimed| holds & !result.is("=", Term::truth(claimed))));
        }
    }
    Ok(Term::any(refutations))
}

fn direction(op: Op, width: u32) -> Result<Term> {
    let inputs = Inputs::new(2, width);
    let before = inputs.values[0];
    let after = discrete(Operation::Core(op), &inputs.values)?;
    Ok(Term::any([(Order::Unsigned, "bvult"), (Order::Signed, "bvslt")].map(|(order, less)| {
        inputs.refute(|| {
            let moves = match inputs.known[0].direction(op, inputs.known[1], order)? {
                Direction::Up => before.is(less, after.term),
                Direction::Down => after.term.is(less, before),
            };
            Some(after.is_defined & moves)
        })
    })))
}
