//! What a peephole rule claims: where its flags and predicate hold and its pattern is defined, its result is defined and
//! the same.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use spv_opt_ir::analysis::{FastMathFlags, Operation};
use spv_opt_ir::grammar::Op;
use spv_opt_passes::peephole::{Pattern, Rule, Variable};

use super::Claim;
use super::semantics::{self, Value, name_of};
use super::symbol::{Symbol, any_known_bits, describes, on_any_path};
use super::term::{Sort, Term};

pub(super) fn claim(rule: &'static Rule<Symbol>) -> Claim {
    Claim::new(rule.name, move |width| {
        let float = if rule.flags.contains(FastMathFlags::INEXACT) { Sort::Real } else { Sort::Float(width) };
        // The matcher applies a rule wherever the types fit, and a select has any type.
        let mut refutations = Vec::new();
        for sort in [Sort::Bool, Sort::Bits(width), float] {
            let mut translation = Translation {
                flags: rule.flags,
                width,
                float,
                has_poison: !rule.flags.contains(FastMathFlags::NO_POISON) && has_select(&rule.pattern),
                sorts: HashMap::new(),
                floats: Vec::new(),
            };
            refutations.extend(translation.refutation(rule, sort)?);
        }
        ensure!(!refutations.is_empty(), "its two sides fit no type");
        Ok(Term::any(refutations))
    })
}

/// One question may hold a variable at several sorts.
fn input(name: &str, sort: Sort) -> Term {
    Term::input(format!("{name}: {sort:?}"), sort)
}

fn has_select(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Apply(op, parts) if *op == Operation::Core(Op::Select) || parts.iter().any(has_select))
}

struct Translation {
    flags: FastMathFlags,
    width: u32,
    float: Sort,
    /// Whether a variable may be undefined. Only a select can keep that from spoiling the pattern.
    has_poison: bool,
    sorts: HashMap<Variable, Sort>,
    /// The float operands and results so far.
    floats: Vec<Term>,
}

impl Translation {
    /// None if the rule cannot give this sort.
    fn refutation(&mut self, rule: &Rule<Symbol>, sort: Sort) -> Result<Option<Term>> {
        let Some(before) = self.value(&rule.pattern, sort, 0)? else { return Ok(None) };
        let excluded = [(FastMathFlags::NOT_NAN, "fp.isNaN"), (FastMathFlags::NOT_INF, "fp.isInfinite")];
        let excluded = excluded.into_iter().filter(|&(flag, _)| self.flags.contains(flag));
        let is_allowed = Term::all(excluded.flat_map(|(_, class)| self.floats.iter().map(|it| !it.has(class))));
        let applies = is_allowed & before.is_defined & self.predicate(rule);

        let Some(after) = self.value(&rule.result, sort, 0)? else { return Ok(None) };
        let mut is_same = before.term.is("=", after.term);
        if matches!(sort, Sort::Float(_)) && self.flags.contains(FastMathFlags::NO_SIGNED_ZERO) {
            is_same = is_same | before.term.is("fp.eq", after.term);
        }
        Ok(Some(applies & !(after.is_defined & is_same)))
    }

    /// Holds if some known bits that are true of the variables satisfy the rule's predicate.
    fn predicate(&self, rule: &Rule<Symbol>) -> Term {
        let Some(predicate) = rule.predicate else { return Term::truth(true) };
        let integer = Sort::Bits(self.width);
        let mut integers: Vec<String> =
            self.sorts.iter().filter(|(_, sort)| **sort == integer).map(|(variable, _)| variable.to_string()).collect();
        integers.sort();
        let known =
            |it: Variable| (self.sorts.get(&it) == Some(&integer)).then(|| any_known_bits(&it.to_string(), self.width));
        let are_true = integers.iter().map(|name| describes(any_known_bits(name, self.width), input(name, integer)));
        Term::all(are_true) & on_any_path(|| predicate(&known)?.then(|| Term::truth(true)))
    }

    /// The sorts of an operation's operands and result.
    fn signature(&self, operation: Operation) -> (Sort, Sort) {
        let name = name_of(operation);
        let name = name.trim_start_matches("Op");
        let operand = match name {
            _ if name.starts_with("Logical") => Sort::Bool,
            _ if name.starts_with('F') => self.float,
            "Dot" | "VectorTimesScalar" => self.float,
            _ => Sort::Bits(self.width),
        };
        (operand, if name.ends_with("Equal") || name.ends_with("Than") { Sort::Bool } else { operand })
    }

    /// None if the pattern cannot have this sort.
    fn value(&mut self, pattern: &Pattern, sort: Sort, lane: usize) -> Result<Option<Value>> {
        let value = match *pattern {
            Pattern::Literal(literal) => Some(semantics::literal(sort, literal).into()),
            Pattern::Any(variable) | Pattern::Constant(variable) => {
                let name = format!("{variable}{}", "'".repeat(lane));
                let term = input(&name, sort);
                let is_defined = if self.has_poison {
                    Term::input(format!("{name} is defined"), Sort::Bool)
                } else {
                    Term::truth(true)
                };
                (*self.sorts.entry(variable).or_insert(sort) == sort).then_some(Value { term, is_defined })
            }
            Pattern::Apply(Operation::Core(Op::Select), [condition, if_true, if_false]) => {
                let condition = self.value(condition, Sort::Bool, lane)?;
                let arms = self.value(if_true, sort, lane)?.zip(self.value(if_false, sort, lane)?);
                condition.zip(arms).map(|(condition, (a, b))| Value {
                    term: condition.term.choose(a.term, b.term),
                    is_defined: condition.is_defined & condition.term.choose(a.is_defined, b.is_defined),
                })
            }
            // Two lanes stand for any number.
            Pattern::Apply(Operation::Core(Op::Dot), parts) => {
                let mut product = |lane| self.value(&Pattern::Apply(Operation::Core(Op::FMul), parts), sort, lane);
                let products = product(0)?.zip(product(1)?);
                products.map(|(a, b)| self.apply(Operation::Core(Op::FAdd), &[a, b])).transpose()?
            }
            Pattern::Apply(operation, parts) => {
                let (operand, result) = self.signature(operation);
                if result != sort {
                    return Ok(None);
                }
                let operands: Option<Vec<Value>> =
                    parts.iter().map(|it| self.value(it, operand, lane)).collect::<Result<_>>()?;
                operands.map(|operands| self.apply(operation, &operands)).transpose()?
            }
        };
        self.floats.extend(value.filter(|_| matches!(sort, Sort::Float(_))).map(|value| value.term));
        Ok(value)
    }

    fn apply(&self, operation: Operation, operands: &[Value]) -> Result<Value> {
        let terms: Vec<Term> = operands.iter().map(|operand| operand.term).collect();
        let result = match terms[0].sort() {
            Sort::Float(_) => semantics::float(operation, &terms, self.flags)?,
            Sort::Real => semantics::real(operation, &terms)?,
            _ => semantics::discrete(operation, &terms)?,
        };
        let is_defined = Term::all(operands.iter().map(|operand| operand.is_defined)) & result.is_defined;
        Ok(Value { is_defined, ..result })
    }
}
