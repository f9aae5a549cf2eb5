//! Finds the few rules that may fit an instruction, in tables that are built at compile time.

use spv_opt_ir::analysis::Operation;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Inst, Module, Operand};

use super::pattern::{Pattern, Rule};

const RULES: &[Rule] = Rule::ALL;

/// The rules that may fit, in their order.
#[inline]
pub(super) fn candidates(operation: Operation, found: Outline) -> impl Iterator<Item = &'static Rule> {
    let (start, end) = BY_OPERATION.get(key(operation)).copied().unwrap_or_default();
    let mut next = start as usize;
    std::iter::from_fn(move || {
        while next < end as usize {
            next += 1;
            if OUTLINES[next - 1].0 & !found.0 == 0 {
                return Some(&RULES[next - 1]);
            }
        }
        None
    })
}

const fn key(operation: Operation) -> usize {
    match operation {
        Operation::Core(op) => 2 * op.0 as usize,
        Operation::Glsl(op) => 2 * op.0 as usize + 1,
    }
}

const fn key_of_rule(index: usize) -> usize {
    let Pattern::Apply(operation, _) = RULES[index].pattern else { panic!("a rule starts with an operation") };
    key(operation)
}

const KEYS: usize = {
    let mut keys = 0;
    let mut index = 0;
    while index < RULES.len() {
        if key_of_rule(index) >= keys {
            keys = key_of_rule(index) + 1;
        }
        index += 1;
    }
    keys
};

/// The range of `RULES` for each operation at the top of a pattern.
static BY_OPERATION: [(u32, u32); KEYS] = {
    let mut ranges = [(0, 0); KEYS];
    let mut index = 0;
    while index < RULES.len() {
        let (start, end) = &mut ranges[key_of_rule(index)];
        if *end == 0 {
            *start = index as u32;
        }
        assert!(*end == 0 || *end as usize == index, "the rules of one operation stand together");
        *end = index as u32 + 1;
        index += 1;
    }
    ranges
};

/// A summary of an instruction's operands: a bit for each operation among them, some for constants, and one each for a
/// value and an operation that come twice. Comparing it with a rule's rejects nearly all the rules that do not fit.
#[derive(Clone, Copy)]
pub(super) struct Outline(u64);

impl Outline {
    const CONSTANT: u64 = 1 << 63;
    const REPEAT: u64 = 1 << 62;
    /// Zero, and one, of either sign.
    const ZERO: u64 = 1 << 61;
    const UNIT: u64 = 1 << 60;
    const TWINS: u64 = 1 << 59;

    const fn bit(operation: Operation) -> u64 {
        1 << (key(operation) % 57)
    }

    fn of_constant(module: &Module, constant: Inst) -> u64 {
        let magnitude = module.splat_value(constant).map(|it| it.float().unwrap_or(it.signed() as f64).abs());
        Outline::CONSTANT
            | (u64::from(magnitude == Some(0.0)) * Outline::ZERO)
            | (u64::from(magnitude == Some(1.0)) * Outline::UNIT)
    }

    /// `visit_variable` gets each operand that is no constant.
    #[inline]
    pub(super) fn of(module: &Module, operands: &[Operand], mut visit_variable: impl FnMut(Operand)) -> Outline {
        let repeats = operands.len() > 2 || operands.first() == operands.get(1);
        let mut all = if repeats { Outline::REPEAT } else { 0 };
        for &operand in operands {
            let bit = match operand {
                Operand::Id(value) if module.is_constant(value) => Outline::of_constant(module, value),
                _ => {
                    visit_variable(operand);
                    operand.id().map_or(0, |value| Outline::bit(Operation::of(module, value).0))
                }
            };
            all |= if all & bit == 0 { bit } else { bit | Outline::TWINS };
        }
        Outline(all)
    }

    pub(super) fn may_hold(self, op: Op) -> bool {
        self.0 & Outline::bit(Operation::Core(op)) != 0
    }

    const fn wanted_by(parts: &[Pattern]) -> Outline {
        match parts {
            [] => Outline(0),
            [Pattern::Any(a), Pattern::Any(b)] if a.is(*b) => Outline(Outline::REPEAT),
            [Pattern::Apply(a, _), Pattern::Apply(b, _)] if key(*a) == key(*b) => {
                Outline(Outline::TWINS | Outline::bit(*a))
            }
            [Pattern::Any(_), rest @ ..] => Outline::wanted_by(rest),
            [Pattern::Apply(operation, _), rest @ ..] => Outline(Outline::bit(*operation) | Outline::wanted_by(rest).0),
            [Pattern::Literal(0.0), rest @ ..] => Outline(Outline::ZERO | Outline::wanted_by(rest).0),
            [Pattern::Literal(1.0 | -1.0), rest @ ..] => Outline(Outline::UNIT | Outline::wanted_by(rest).0),
            [_, rest @ ..] => Outline(Outline::CONSTANT | Outline::wanted_by(rest).0),
        }
    }
}

/// What each of `RULES` wants of the operands at its top.
static OUTLINES: [Outline; RULES.len()] = {
    let mut outlines = [Outline(0); RULES.len()];
    let mut index = 0;
    while index < RULES.len() {
        if let Pattern::Apply(_, parts) = RULES[index].pattern {
            outlines[index] = Outline::wanted_by(parts);
        }
        index += 1;
    }
    outlines
};
