//! Runs the peephole rules. It sees to commutation, splats, signedness and fast-math flags, so that no rule has to.

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Operand, Operands, Type, TypeKind, operands};

use super::casts::ignores_signedness;
use super::gvn::{ValueFlags, is_commutative};
use super::rules::RULES;
use super::{Change, Simplifier};
use spv_opt_ir::analysis::FastMathFlags;
use spv_opt_ir::analysis::Number;
use spv_opt_ir::analysis::Operation;
use spv_opt_ir::analysis::Scalar;
use spv_opt_ir::analysis::Value;
use spv_opt_ir::analysis::evaluate;

#[derive(Debug)]
pub(super) enum Pattern {
    Apply(Operation, &'static [Pattern]),
    /// Any value; the same one wherever the slot is named.
    Any(usize),
    Constant(usize),
    /// A constant that is this in every lane. -1 is all ones for an integer, and 1 is true.
    Literal(f64),
}

/// In the result, whatever is applied below the top has only constants for operands, and is folded.
#[derive(Debug)]
pub(super) struct Rule {
    #[cfg_attr(not(test), expect(dead_code, reason = "it names a rule that fails its test"))]
    pub name: &'static str,
    pub pattern: Pattern,
    pub result: Pattern,
    pub flags: FastMathFlags,
}

type Bindings = [Option<Inst>; 5];

const fn key(operation: Operation) -> usize {
    match operation {
        Operation::Core(op) => op.0 as usize,
        Operation::Glsl(op) => 256 + op.0 as usize,
    }
}

/// The range of `RULES` for each operation at the top of a pattern.
static BY_OPERATION: [(u8, u8); 384] = {
    let (mut ranges, mut index) = ([(0, 0); 384], 0);
    while index < RULES.len() {
        let Pattern::Apply(operation, _) = RULES[index].pattern else { panic!("a rule starts with an operation") };
        let (start, end) = &mut ranges[key(operation)];
        assert!(*end == 0 || *end as usize == index, "the rules of one operation stand together");
        (*start, *end) = (if *end == 0 { index as u8 } else { *start }, index as u8 + 1);
        index += 1;
    }
    assert!(index < 256);
    ranges
};

/// A summary of an instruction's operands: a bit for each operation among them, some for constants, and one for a value
/// that comes twice. Comparing it with a rule's rejects nearly all the rules that do not fit.
#[derive(Clone, Copy)]
struct Outline(u64);

impl Outline {
    const CONSTANT: u64 = 1 << 63;
    const REPEAT: u64 = 1 << 62;
    /// Zero, and one, of either sign.
    const ZERO: u64 = 1 << 61;
    const UNIT: u64 = 1 << 60;

    const fn bit(operation: Operation) -> u64 {
        1 << (key(operation) % 59)
    }

    fn of_constant(module: &Module, constant: Inst) -> u64 {
        let magnitude = module.splat_value(constant).map(|it| it.float().unwrap_or(it.signed() as f64).abs());
        Outline::CONSTANT
            | (u64::from(magnitude == Some(0.0)) * Outline::ZERO)
            | (u64::from(magnitude == Some(1.0)) * Outline::UNIT)
    }

    fn of(module: &Module, operands: &[Operand]) -> Outline {
        let bit = |value| {
            if module.is_constant(value) {
                Outline::of_constant(module, value)
            } else {
                Outline::bit(Operation::of(module, value).0)
            }
        };
        let repeats = operands.len() > 2 || operands.first() == operands.get(1);
        Outline(
            operands
                .iter()
                .filter_map(|it| it.id())
                .map(bit)
                .fold(u64::from(repeats) * Outline::REPEAT, |all, it| all | it),
        )
    }

    const fn wanted_by(parts: &[Pattern]) -> Outline {
        match parts {
            [] => Outline(0),
            [Pattern::Any(a), Pattern::Any(b)] if *a == *b => Outline(Outline::REPEAT),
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
    let (mut outlines, mut index) = ([Outline(0); RULES.len()], 0);
    while index < RULES.len() {
        if let Pattern::Apply(_, parts) = RULES[index].pattern {
            outlines[index] = Outline::wanted_by(parts);
        }
        index += 1;
    }
    outlines
};

pub(super) fn number(scalar: Scalar, literal: f64) -> Option<Number> {
    if scalar.is_float() { scalar.rounded(literal) } else { Some(scalar.with_bits(literal as i64 as u64)) }
}

struct Matcher<'a, 'b> {
    simplifier: &'a Simplifier<'b>,
    root: Inst,
    rule: &'a Rule,
    /// Whether the result needs a new constant, which pays only if the inner instructions go.
    needs_sole_use: bool,
}

impl Matcher<'_, '_> {
    fn arguments(
        &self,
        patterns: &[Pattern],
        operation: Operation,
        operands: &[Operand],
        bound: &mut Bindings,
    ) -> bool {
        let all = |operands: &[Operand], bound: &mut Bindings| {
            let before = *bound;
            let fits = patterns
                .iter()
                .zip(operands)
                .all(|(pattern, it)| it.id().is_some_and(|it| self.value(pattern, it, bound)));
            if !fits {
                *bound = before;
            }
            fits
        };
        let commutes = match operation {
            Operation::Core(op) => is_commutative(op),
            Operation::Glsl(op) => matches!(op, Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax),
        };
        patterns.len() == operands.len()
            && (all(operands, bound) || matches!(*operands, [a, b] if commutes && all(&[b, a], bound)))
    }

    #[inline]
    fn value(&self, pattern: &Pattern, value: Inst, bound: &mut Bindings) -> bool {
        let module: &Module = self.simplifier.editor;
        match *pattern {
            Pattern::Any(slot) => *bound[slot].get_or_insert(value) == value,
            Pattern::Constant(slot) => module.is_constant(value) && *bound[slot].get_or_insert(value) == value,
            Pattern::Literal(literal) => {
                module.is_constant(value)
                    && module.splat_value(value).is_some_and(|it| Some(it) == number(it.scalar(), literal))
            }
            Pattern::Apply(wanted, patterns) => {
                let (operation, operands) = Operation::of(module, value);
                operation == wanted && self.arguments(patterns, operation, operands, bound) && self.may_absorb(value)
            }
        }
    }

    /// Whether the root may take over the work of an inner instruction.
    fn may_absorb(&self, inner: Inst) -> bool {
        let module: &Module = self.simplifier.editor;
        let is_root_relaxed = module.has_decoration(self.root, Decoration::RelaxedPrecision);
        ValueFlags::of(module, inner).is_some_and(|traits| traits.is_relaxed() || !is_root_relaxed)
            && self.simplifier.info.fast_math(module, inner).contains(self.rule.flags)
            && module.block_of(inner).is_some()
            && (!self.needs_sole_use || module.only_user(inner).is_some())
    }
}

impl Simplifier<'_> {
    pub(super) fn apply_rules(&mut self, root: Inst, ty: Type) -> Option<Change> {
        let (operation, operands) = Operation::of(self.editor, root);
        let &(start, end) = BY_OPERATION.get(key(operation)).filter(|it| it.1 > 0 && self.editor.op(root).0 < 256)?;
        let found = Outline::of(self.editor, operands);
        let mut candidates = (start.into()..end.into()).filter(|&index: &usize| OUTLINES[index].0 & !found.0 == 0);
        candidates.find_map(|index| self.apply_rule(root, ty, &RULES[index]))
    }

    fn apply_rule(&mut self, root: Inst, ty: Type, rule: &Rule) -> Option<Change> {
        let Pattern::Apply(_, patterns) = rule.pattern else { return None };
        let (operation, operands) = Operation::of(self.editor, root);
        let is_computed = |part: &Pattern| matches!(part, Pattern::Apply(..));
        let needs_sole_use = matches!(rule.result, Pattern::Apply(_, parts) if parts.iter().any(is_computed));
        let (matcher, mut bound) = (Matcher { simplifier: self, root, rule, needs_sole_use }, Bindings::default());
        let fits = matcher.arguments(patterns, operation, operands, &mut bound);
        (fits && self.info.fast_math(self.editor, root).contains(rule.flags)).then_some(())?;
        self.build(root, ty, &rule.result, &bound)
    }

    fn build(&mut self, root: Inst, ty: Type, result: &Pattern, bound: &Bindings) -> Option<Change> {
        let Pattern::Apply(operation, patterns) = *result else {
            let value = self.operand(root, ty, result, bound)?;
            let its_type = self.editor.type_of(value)?;
            let differs_in_sign =
                self.editor.op(self.editor.scalar_type(ty)) == Op::TypeInt && has_same_shape(self.editor, ty, its_type);
            return match its_type == ty {
                true => Some(Change::Equals(value)),
                false => differs_in_sign.then(|| self.replace_operation(root, Op::Bitcast, operands![value]))?,
            };
        };
        let arguments: SmallVec<[Inst; 3]> =
            patterns.iter().map(|it| self.operand(root, ty, it, bound)).collect::<Option<_>>()?;
        let types: SmallVec<[Type; 3]> = arguments.iter().map(|&it| self.editor.type_of(it)).collect::<Option<_>>()?;
        types_fit(self.editor, operation, ty, &types).then_some(())?;
        let (op, head) = match operation {
            Operation::Core(op) => (op, Operands::new()),
            Operation::Glsl(op) => (Op::ExtInst, operands![self.editor.import("GLSL.std.450"), op].into()),
        };
        self.replace_operation(
            root,
            op,
            &head.into_iter().chain(arguments.into_iter().map(Operand::Id)).collect::<Operands>(),
        )
    }

    /// The promises that the old operation made about overflow do not carry over.
    fn replace_operation(&mut self, root: Inst, op: Op, operands: &[Operand]) -> Option<Change> {
        self.editor.undecorate(root, Decoration::NoSignedWrap);
        self.editor.undecorate(root, Decoration::NoUnsignedWrap);
        self.rewrite(root, op, operands)
    }

    fn operand(&mut self, root: Inst, ty: Type, pattern: &Pattern, bound: &Bindings) -> Option<Inst> {
        match *pattern {
            Pattern::Any(slot) | Pattern::Constant(slot) => bound[slot],
            Pattern::Literal(literal) => {
                let bits = number(Scalar::of(self.editor, self.editor.scalar_type(ty))?, literal)?.bits();
                self.editor.is_first_class(ty).then(|| self.editor.constant(ty, bits))
            }
            Pattern::Apply(..) => {
                let (ty, value) = self.compute(pattern, bound, self.info.fast_math(self.editor, root))?;
                self.editor.constant_of(ty, &value)
            }
        }
    }

    /// A computed constant has the type of its first operand.
    fn compute(&self, pattern: &Pattern, bound: &Bindings, flags: FastMathFlags) -> Option<(Type, Value)> {
        match *pattern {
            Pattern::Constant(slot) => self.editor.type_of(bound[slot]?).zip(self.editor.constant_value(bound[slot]?)),
            Pattern::Apply(operation, patterns) => {
                let (types, values): (Vec<Type>, Vec<Value>) =
                    patterns.iter().map(|it| self.compute(it, bound, flags)).collect::<Option<_>>()?;
                Some((types[0], evaluate(self.editor, operation, types[0], &values, flags)?))
            }
            _ => None,
        }
    }
}

fn has_same_shape(module: &Module, a: Type, b: Type) -> bool {
    let class = |ty| module.op(module.scalar_type(ty));
    (module.lanes(a), module.width(a), class(a)) == (module.lanes(b), module.width(b), class(b))
}

/// Whether an operation takes operands of these types and gives `ty`.
fn types_fit(module: &Module, operation: Operation, ty: Type, operands: &[Type]) -> bool {
    match (operation, operands) {
        (Operation::Core(Op::Select), &[condition, yes, no]) => {
            (yes, no) == (ty, ty) && (module.lanes(condition) == module.lanes(ty) || module.version() >= Version::V1_4)
        }
        (Operation::Core(Op::VectorTimesScalar), &[vector, scalar]) => vector == ty && scalar == module.scalar_type(ty),
        (Operation::Core(op), &[a, b]) if (Op::IEqual..=Op::FUnordGreaterThanEqual).contains(&op) => {
            has_same_shape(module, a, b) && module.lanes(a) == module.lanes(ty)
        }
        // WGSL has no negation of an unsigned integer.
        (Operation::Core(Op::SNegate), &[operand]) => {
            operand == ty && matches!(module.kind(module.scalar_type(ty)), TypeKind::Int { signed: true, .. })
        }
        (Operation::Core(op), _) if ignores_signedness(op) => {
            operands.iter().all(|&operand| has_same_shape(module, operand, ty))
        }
        _ => operands.iter().all(|&operand| operand == ty) && Scalar::of(module, module.scalar_type(ty)).is_some(),
    }
}
