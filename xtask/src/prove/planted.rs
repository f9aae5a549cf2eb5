//! Wrong claims, one for each way to be wrong. Each run has to refute them before its proofs count.

use spv_opt_ir::analysis::{FastMathFlags, KnownBits, Operation};
use spv_opt_ir::grammar::Op;
use spv_opt_passes::peephole::{Pattern, Rule, Variable};

use super::symbol::{Symbol, describes};
use super::transfer::Inputs;
use super::{Claim, rules};

const X: Pattern = Pattern::variable("x");
const Y: Pattern = Pattern::variable("y");
const ZERO: Pattern = Pattern::Literal(0.0);

macro_rules! apply {
    ($op:ident $(, $operand:expr)*) => { Pattern::Apply(Operation::Core(Op::$op), &[$($operand),*]) };
}

const fn rule(name: &'static str, pattern: Pattern, result: Pattern, flags: FastMathFlags) -> Rule<Symbol> {
    Rule { name, pattern, result, flags, predicate: None }
}

const EXACT: FastMathFlags = FastMathFlags::empty();

const OF_INTEGERS: &[Rule<Symbol>] = &[
    rule("forgets_wrapping", apply!(UDiv, apply!(IMul, X, Y), Y), X, EXACT),
    rule("forgets_the_minimum", apply!(SDiv, apply!(SNegate, X), X), Pattern::Literal(-1.0), EXACT),
    rule("divides_by_zero", apply!(IMul, ZERO, X), apply!(UDiv, ZERO, X), EXACT),
];

const OTHERS: &[Rule<Symbol>] = &[
    rule("forgets_poison", apply!(Select, X, Y, ZERO), apply!(LogicalAnd, X, Y), EXACT),
    rule("forgets_signed_zero", apply!(FAdd, X, ZERO), X, FastMathFlags::PLAIN_FLOATS),
    rule("forgets_nan", apply!(FMul, X, ZERO), ZERO, FastMathFlags::NOT_INF.union(FastMathFlags::NO_SIGNED_ZERO)),
    rule("forgets_flushing", apply!(FMul, X, Pattern::Literal(1.0)), X, EXACT),
    rule(
        "forgets_rounding",
        apply!(FSub, apply!(FAdd, X, Y), Y),
        X,
        FastMathFlags::all().difference(FastMathFlags::INEXACT),
    ),
    rule("is_no_identity", apply!(FSub, X, Y), apply!(FSub, Y, X), FastMathFlags::all()),
    Rule {
        predicate: Some(|known| {
            Some(known(Variable::named("x"))?.unsigned_max() <= known(Variable::named("y"))?.unsigned_min())
        }),
        ..rule("is_off_by_one", apply!(UMod, X, Y), X, EXACT)
    },
];

pub(super) fn claims() -> Vec<Claim> {
    let mistakes_a_sum = Claim::new("mistakes_a_sum", |width| {
        let inputs = Inputs::new(2, width);
        let known = || KnownBits::after(Operation::Core(Op::BitwiseOr), width, &inputs.known);
        Ok(inputs.refute(|| Some(describes(known(), inputs.values[0].with("bvadd", inputs.values[1])))))
    });
    OF_INTEGERS.iter().chain(OTHERS).map(rules::claim).chain([mistakes_a_sum]).collect()
}

/// These need no solver: they try all inputs of 8 bits.
#[cfg(test)]
mod tests {
    use super::super::enumerate;
    use super::super::solver::Answer;
    use super::*;

    fn counterexample(rule: &'static Rule<Symbol>) -> Answer {
        enumerate::solve((rules::claim(rule).refutation)(8).unwrap())
    }

    #[test]
    fn planted_rules_are_refuted() {
        let inputs = ["x: Bits(8) = 128, y: Bits(8) = 2", "x: Bits(8) = 128", "x: Bits(8) = 0"];
        for (rule, inputs) in OF_INTEGERS.iter().zip(inputs) {
            assert_eq!(counterexample(rule), Answer::For(inputs.into()), "{}", rule.name);
        }
    }

    #[test]
    fn right_rules_are_not() {
        for name in ["sub_quotient", "sdiv_self", "smod_self", "ones_signed", "not_less"] {
            let rule = Rule::ALL.iter().find(|rule| rule.name == name).unwrap();
            assert_eq!(counterexample(rule), Answer::Never, "{name}");
        }
    }
}
