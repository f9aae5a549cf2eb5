//! Runs the peephole rules. It sees to commutation, splats, signedness and fast-math flags, so that no rule has to.

use smallvec::SmallVec;
use spv_opt_ir::analysis::{FastMathFlags, KnownBits, ModuleInfo, Operation, Scalar, Value, evaluate};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Operand, Operands, Position, Type, TypeKind, operands};

use super::gvn::{ValueFlags, is_commutative};
use super::pattern::{Bindings, Pattern, Predicate, Rule, number};
use super::{Change, Simplifier};
use crate::util::signedness::ignores_signedness;

struct Matcher<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    root: Inst,
    rule: &'a Rule,
    bindings: Bindings,
}

impl Matcher<'_> {
    fn matches_root(&mut self) -> bool {
        let Pattern::Apply(operation, patterns) = self.rule.pattern else { return false };
        let (_, operands) = Operation::of(self.module, self.root);
        self.matches_operands(patterns, operation, operands)
            && self.info.fast_math(self.module, self.root).contains(self.rule.flags)
            && self.rule.predicate.is_none_or(|predicate| self.holds_in_each_lane(predicate))
    }

    fn holds_in_each_lane(&self, predicate: Predicate<u64>) -> bool {
        let Matcher { module, root, bindings, .. } = self;
        let holds_in = |lane| predicate(&|it| KnownBits::of_lane(module, bindings.get(it)?, lane)) == Some(true);
        module.type_of(*root).is_some_and(|ty| (0..module.lanes(ty)).all(holds_in))
    }

    fn matches_operands(&mut self, patterns: &[Pattern], operation: Operation, operands: &[Operand]) -> bool {
        let commutes = match operation {
            Operation::Core(op) => is_commutative(op),
            Operation::Glsl(op) => matches!(op, Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax),
        };
        match *operands {
            _ if patterns.len() != operands.len() => false,
            [a, b] if commutes => self.matches_in_order(patterns, operands) || self.matches_in_order(patterns, &[b, a]),
            _ => self.matches_in_order(patterns, operands),
        }
    }

    /// Leaves the bindings as they were unless all operands match. Leaves come first, since they are quick to refuse, and
    /// their variables settle the order in which an inner operation matches.
    fn matches_in_order(&mut self, patterns: &[Pattern], operands: &[Operand]) -> bool {
        let bound = self.bindings.0.len();
        let fits = self.matches_all(patterns, operands, false) && self.matches_all(patterns, operands, true);
        if !fits {
            self.bindings.0.truncate(bound);
        }
        fits
    }

    /// The operations among the patterns, or the leaves.
    fn matches_all(&mut self, mut patterns: &[Pattern], mut operands: &[Operand], operations: bool) -> bool {
        while let ([pattern, other_patterns @ ..], [Operand::Id(value), other_operands @ ..]) = (patterns, operands) {
            if matches!(pattern, Pattern::Apply(..)) == operations && !self.matches(pattern, *value) {
                return false;
            }
            (patterns, operands) = (other_patterns, other_operands);
        }
        patterns.is_empty()
    }

    #[inline]
    fn matches(&mut self, pattern: &Pattern, value: Inst) -> bool {
        let module = self.module;
        match *pattern {
            Pattern::Any(variable) => self.bindings.bind(variable, value),
            Pattern::Constant(variable) => module.is_constant(value) && self.bindings.bind(variable, value),
            Pattern::Literal(literal) => {
                module.is_constant(value)
                    && module.splat_value(value).is_some_and(|splat| Some(splat) == number(splat.scalar(), literal))
            }
            Pattern::Apply(wanted, patterns) => {
                let (operation, operands) = Operation::of(module, value);
                operation == wanted && self.matches_operands(patterns, operation, operands) && self.may_absorb(value)
            }
        }
    }

    /// Whether the root may take over the work of an inner instruction.
    fn may_absorb(&self, inner: Inst) -> bool {
        let module = self.module;
        let is_root_relaxed = module.has_decoration(self.root, Decoration::RelaxedPrecision);
        // A new constant or instruction pays only if the inner instruction goes.
        let is_computed = |operand: &Pattern| matches!(operand, Pattern::Apply(..));
        let makes_more = matches!(self.rule.result, Pattern::Apply(_, operands) if operands.iter().any(is_computed));
        // The negation of a comparison that stays is free where it is used, and the opposite comparison is not.
        let compares_again = module.op(self.root) == Op::LogicalNot && matches!(self.rule.result, Pattern::Apply(..));
        ValueFlags::of(module, inner).is_some_and(|flags| flags.is_relaxed() || !is_root_relaxed)
            && self.info.fast_math(module, inner).contains(self.rule.flags)
            && module.block_of(inner).is_some()
            && (!(makes_more || compares_again) || module.only_user(inner).is_some())
    }
}

impl Simplifier<'_> {
    pub(super) fn apply_rule(&mut self, root: Inst, ty: Type, rule: &Rule) -> Option<Change> {
        let mut matcher = Matcher { module: self.editor, info: self.info, root, rule, bindings: Bindings::default() };
        if !matcher.matches_root() {
            return None;
        }
        let bindings = matcher.bindings;
        match rule.result {
            Pattern::Apply(operation, patterns) => self.become_operation(root, ty, operation, patterns, &bindings),
            _ => {
                let value = self.operand(root, ty, &rule.result, &bindings)?;
                self.become_value(root, ty, value)
            }
        }
    }

    pub(super) fn become_value(&mut self, root: Inst, ty: Type, value: Inst) -> Option<Change> {
        let its_type = self.editor.type_of(value)?;
        if its_type == ty {
            return Some(Change::Equals(value));
        }
        let is_integer = self.editor.op(self.editor.scalar_type(ty)) == Op::TypeInt;
        if !is_integer || !has_same_shape(self.editor, ty, its_type) {
            return None;
        }
        self.replace_operation(root, Op::Bitcast, operands![value])
    }

    fn become_operation(
        &mut self,
        root: Inst,
        ty: Type,
        operation: Operation,
        patterns: &[Pattern],
        bindings: &Bindings,
    ) -> Option<Change> {
        let arguments: SmallVec<[Inst; 3]> =
            patterns.iter().map(|pattern| self.operand(root, ty, pattern, bindings)).collect::<Option<_>>()?;
        let types: SmallVec<[Type; 3]> = arguments.iter().map(|&it| self.editor.type_of(it)).collect::<Option<_>>()?;
        if !types_fit(self.editor, operation, ty, &types) {
            return None;
        }
        let (op, mut operands) = match operation {
            Operation::Core(op) => (op, Operands::new()),
            Operation::Glsl(op) => (Op::ExtInst, operands![self.editor.import("GLSL.std.450"), op].into()),
        };
        operands.extend(arguments.into_iter().map(Operand::Id));
        self.replace_operation(root, op, &operands)
    }

    /// The promises that the old operation made about overflow do not carry over.
    fn replace_operation(&mut self, root: Inst, op: Op, operands: &[Operand]) -> Option<Change> {
        self.editor.undecorate(root, Decoration::NoSignedWrap);
        self.editor.undecorate(root, Decoration::NoUnsignedWrap);
        self.rewrite(root, op, operands)
    }

    fn operand(&mut self, root: Inst, ty: Type, pattern: &Pattern, bindings: &Bindings) -> Option<Inst> {
        match *pattern {
            Pattern::Any(variable) | Pattern::Constant(variable) => bindings.get(variable),
            Pattern::Literal(literal) => {
                let scalar = Scalar::of(self.editor, self.editor.scalar_type(ty))?;
                let bits = number(scalar, literal)?.bits();
                self.editor.is_first_class(ty).then(|| self.editor.constant(ty, bits))
            }
            // Such a result only regroups integers, which all have the root's shape. The next round simplifies it.
            Pattern::Apply(Operation::Core(op), [a, b]) if !pattern.is_constant() => {
                let a = self.operand(root, ty, a, bindings)?;
                let b = self.operand(root, ty, b, bindings)?;
                Some(self.editor.at(Position::Before(root)).value(op, ty, operands![a, b]))
            }
            Pattern::Apply(..) => {
                let flags = self.info.fast_math(self.editor, root);
                let (ty, value) = compute(self.editor, pattern, bindings, flags)?;
                self.editor.constant_of(ty, &value)
            }
        }
    }
}

/// A computed constant has the type of its first operand.
fn compute(module: &Module, pattern: &Pattern, bindings: &Bindings, flags: FastMathFlags) -> Option<(Type, Value)> {
    match *pattern {
        Pattern::Constant(variable) => {
            let constant = bindings.get(variable)?;
            module.type_of(constant).zip(module.constant_value(constant))
        }
        Pattern::Apply(operation, patterns) => {
            let (types, values): (Vec<Type>, Vec<Value>) =
                patterns.iter().map(|operand| compute(module, operand, bindings, flags)).collect::<Option<_>>()?;
            Some((types[0], evaluate(module, operation, types[0], &values, flags)?))
        }
        _ => None,
    }
}

fn has_same_shape(module: &Module, a: Type, b: Type) -> bool {
    let class = |ty| module.op(module.scalar_type(ty));
    (module.lanes(a), module.width(a), class(a)) == (module.lanes(b), module.width(b), class(b))
}

/// Whether an operation takes operands of these types and gives `ty`.
pub(super) fn types_fit(module: &Module, operation: Operation, ty: Type, operands: &[Type]) -> bool {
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
        // WGSL has `&&` and `||` only for scalars.
        (Operation::Core(Op::LogicalAnd | Op::LogicalOr), _) if module.lanes(ty) > 1 => false,
        (Operation::Core(op), _) if ignores_signedness(op) => {
            operands.iter().all(|&operand| has_same_shape(module, operand, ty))
        }
        _ => operands.iter().all(|&operand| operand == ty) && Scalar::of(module, module.scalar_type(ty)).is_some(),
    }
}
