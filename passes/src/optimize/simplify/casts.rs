//! Bitcasts, and other conversions that undo each other.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Type, operands};

use super::{Change, Simplifier};
use crate::util::signedness::{ignores_signedness, takes_either_signedness};

/// The operand of an undecorated instruction with this opcode.
fn operand_of(module: &Module, inst: Inst, op: Op) -> Option<Inst> {
    if module.op(inst) == op && !module.is_decorated(inst) { module.id_at(inst, 0) } else { None }
}

/// The operand of a bitcast that changes only the signedness.
fn sign_cast_of(module: &Module, inst: Inst) -> Option<Inst> {
    let operand = operand_of(module, inst, Op::Bitcast)?;
    let from = module.type_of(operand)?;
    let to = module.type_of(inst)?;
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
        let can_be_retyped = editor.only_user(operand).is_some() && !editor.is_decorated(operand);
        if can_be_retyped && ignores_signedness(editor.op(operand)) && sign_cast_of(editor, inst).is_some() {
            editor.set_type(operand, ty);
            return Some(Change::Equals(operand));
        }
        let source = operand_of(editor, operand, Op::Bitcast)?;
        let class = editor.storage_class(ty);
        if editor.storage_class_of(operand) != class || editor.storage_class_of(source) != class {
            return None;
        }
        self.rewrite(inst, Op::Bitcast, operands![source])
    }

    pub(super) fn bypass_sign_casts(&mut self, inst: Inst) -> Option<Change> {
        let editor = &mut *self.editor;
        if editor.ids(inst).all(|operand| editor.op(operand) != Op::Bitcast) {
            return None;
        }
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
        let op = self.editor.op(inst);
        let operand = self.editor.id_at(inst, 0)?;
        let source = self.editor.id_at(operand, 0).filter(|_| self.editor.op(operand) == op)?;
        if self.editor.type_of(source) == Some(ty) {
            Some(Change::Equals(source))
        } else {
            self.rewrite(inst, op, operands![source])
        }
    }
}
