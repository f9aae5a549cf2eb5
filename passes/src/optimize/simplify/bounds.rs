//! Operations whose operands can take only some values: those of a select of constants, a clamp, or known bits.

use spv_opt_ir::analysis::{
    Comparison, FastMathFlags, KnownBits, Operation, Outcome, Value, evaluate_inst, is_lanewise,
};
use spv_opt_ir::grammar::{Decoration, Glsl, Op};
use spv_opt_ir::view::Select;
use spv_opt_ir::{Inst, Operand, Type, operands};

use super::matcher::types_fit;
use super::{Change, Simplifier};

impl Simplifier<'_> {
    /// `variable` is the one operand that is no constant.
    pub(super) fn bounded_operand(&mut self, inst: Inst, ty: Type, variable: Inst) -> Option<Change> {
        match Operation::of(self.editor, variable).0 {
            Operation::Core(Op::Select) => self.fold_into_select(inst, ty, variable),
            Operation::Glsl(Glsl::FClamp | Glsl::NClamp) => self.compare_clamped(inst, ty, variable),
            _ => None,
        }
    }

    /// A comparison, a mask or a clamp that the known bits of its operands decide.
    pub(super) fn known_outcome(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        // A comparison of a sum or a phi takes a long walk, and seldom ends well without `propagate-ranges`.
        let is_comparison = Comparison::of(self.editor.op(inst)).is_some();
        let is_far =
            |operand| is_comparison && matches!(self.editor.op(operand), Op::Phi | Op::IAdd | Op::ISub | Op::IMul);
        let in_lane = |lane| {
            let known = |operand| if is_far(operand) { None } else { KnownBits::of_lane(self.editor, operand, lane) };
            Outcome::of_inst(self.editor, inst, known)
        };
        let outcome = in_lane(0).filter(|&first| (1..self.editor.lanes(ty)).all(|lane| in_lane(lane) == Some(first)));
        let value = match outcome? {
            Outcome::Constant(bits) => self.editor.is_first_class(ty).then(|| self.editor.constant(ty, bits))?,
            Outcome::Operand(index) => Operation::of(self.editor, inst).1.get(index)?.id()?,
        };
        self.become_value(inst, ty, value)
    }

    /// The result of an instruction, with a constant in the place of one operand.
    fn evaluate_with(&self, inst: Inst, operand: Inst, constant: Inst) -> Option<Value> {
        let value_of = |each| self.editor.constant_value(if each == operand { constant } else { each });
        evaluate_inst(self.editor, inst, self.info.fast_math(self.editor, inst), value_of)
    }

    /// `f(x ? c : d)` is `x ? f(c) : f(d)`.
    fn fold_into_select(&mut self, inst: Inst, ty: Type, select: Inst) -> Option<Change> {
        let editor = &*self.editor;
        let Select { condition, if_true, if_false, .. } = editor.view(select)?;
        // A select of truth values is no more than its condition. Any other has to take the place of the first.
        let is_smaller = editor.op(ty) == Op::TypeBool || editor.only_user(select).is_some();
        if !editor.is_constant(if_true) || !editor.is_constant(if_false) || !is_smaller {
            return None;
        }
        let condition_type = editor.type_of(condition)?;
        let can_become_select = editor.op(ty) != Op::TypeMatrix
            && (editor.lanes(condition_type) == 1 || is_lanewise(editor, inst))
            && types_fit(editor, Operation::Core(Op::Select), ty, &[condition_type, ty, ty])
            && editor.decorations(inst).all(|each| each.kind == Decoration::RelaxedPrecision);
        if !can_become_select {
            return None;
        }
        let if_true = self.evaluate_with(inst, select, if_true)?;
        let if_false = self.evaluate_with(inst, select, if_false)?;
        let if_true = self.editor.constant_of(ty, &if_true)?;
        let if_false = self.editor.constant_of(ty, &if_false)?;
        self.rewrite(inst, Op::Select, operands![condition, if_true, if_false])
    }

    /// A comparison by size that comes out alike at both ends of a clamp does so between them too.
    fn compare_clamped(&mut self, inst: Inst, ty: Type, clamp: Inst) -> Option<Change> {
        let editor = &*self.editor;
        let for_nan = match editor.op(inst) {
            Op::FOrdLessThan | Op::FOrdLessThanEqual | Op::FOrdGreaterThan | Op::FOrdGreaterThanEqual => false,
            Op::FUnordLessThan | Op::FUnordLessThanEqual | Op::FUnordGreaterThan | Op::FUnordGreaterThanEqual => true,
            _ => return None,
        };
        let (operation, &[_, Operand::Id(low), Operand::Id(high)]) = Operation::of(editor, clamp) else { return None };
        let result = self.evaluate_with(inst, clamp, low)?;
        let has_no_nan = operation == Operation::Glsl(Glsl::NClamp)
            || [inst, clamp].iter().all(|&it| self.info.fast_math(editor, it).contains(FastMathFlags::NOT_NAN));
        let is_decided = self.evaluate_with(inst, clamp, high)? == result
            && (has_no_nan || result.iter().all(|lane| lane.bits() == u64::from(for_nan)));
        is_decided.then(|| self.editor.constant_of(ty, &result))?.map(Change::Equals)
    }
}
