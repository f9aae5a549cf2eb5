//! Bitcasts. In SPIR-V signedness belongs to the opcode, but naga takes it from the types of shifts, divisions and
//! conversions. So a cast between signed and unsigned goes only where either type gives the same bits in every language.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Type, operands};

use super::{Change, Simplifier};

/// Whether the result and the operands may each have either signedness.
pub(super) fn ignores_signedness(op: Op) -> bool {
    matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not)
}

/// Whether the operand at `index` may have either signedness.
pub(crate) fn takes_either_signedness(op: Op, index: usize) -> bool {
    const SHIFT_AMOUNT: usize = 1;
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => true,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => index == SHIFT_AMOUNT,
        _ => ignores_signedness(op) || (Op::IEqual..=Op::SLessThanEqual).contains(&op),
    }
}

/// The operand of a bitcast that changes only the signedness.
fn sign_cast_of(module: &Module, inst: Inst) -> Option<Inst> {
    (module.op(inst) == Op::Bitcast && !module.is_decorated(inst)).then_some(())?;
    let operand = module.id_at(inst, 0)?;
    let (from, to) = (module.type_of(operand)?, module.type_of(inst)?);
    let is_integer = |ty| module.op(module.scalar_type(ty)) == Op::TypeInt;
    (is_integer(from) && is_integer(to) && module.lanes(from) == module.lanes(to)).then_some(operand)
}

impl Simplifier<'_> {
    pub(super) fn bitcast(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let editor = &mut *self.editor;
        let operand = editor.id_at(inst, 0)?;
        if editor.type_of(operand) == Some(ty) {
            return Some(Change::Equals(operand));
        }
        let is_plain_result = editor.only_user(operand).is_some() && !editor.is_decorated(operand);
        if is_plain_result && ignores_signedness(editor.op(operand)) && sign_cast_of(editor, inst).is_some() {
            editor.set_type(operand, ty);
            return Some(Change::Equals(operand));
        }
        let source =
            editor.id_at(operand, 0).filter(|_| editor.op(operand) == Op::Bitcast && !editor.is_decorated(operand))?;
        let class = editor.storage_class(ty);
        (editor.storage_class_of(operand) == class && editor.storage_class_of(source) == class).then_some(())?;
        self.rewrite(inst, Op::Bitcast, operands![source])
    }

    pub(super) fn bypass_sign_casts(&mut self, inst: Inst) -> Option<Change> {
        let editor = &mut *self.editor;
        editor.ids(inst).find(|&operand| editor.op(operand) == Op::Bitcast)?;
        let mut flexible = (0..editor.operands(inst).len()).filter(|&at| takes_either_signedness(editor.op(inst), at));
        let (index, source) = flexible.find_map(|at| Some((at, sign_cast_of(editor, editor.id_at(inst, at)?)?)))?;
        // A narrow index is extended by its type, and relaxed precision truncates by it.
        let is_narrow = editor.type_of(source).and_then(|ty| editor.width(ty)) < Some(32);
        if is_narrow && editor.storage_class_of(inst).is_some()
            || editor.has_decoration(inst, Decoration::RelaxedPrecision)
        {
            return None;
        }
        self.tables.released.extend(editor.id_at(inst, index));
        editor.set_operand(inst, index, source);
        Some(Change::Rewritten)
    }

    /// A transpose of a transpose, or a logical copy of a logical copy.
    pub(super) fn double_conversion(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let (op, operand) = (self.editor.op(inst), self.editor.id_at(inst, 0)?);
        let source = self.editor.id_at(operand, 0).filter(|_| self.editor.op(operand) == op)?;
        if self.editor.type_of(source) == Some(ty) {
            Some(Change::Equals(source))
        } else {
            self.rewrite(inst, op, operands![source])
        }
    }
}
