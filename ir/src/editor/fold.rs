//! Turns what the evaluator computes into constants.

use super::Editor;
use crate::analysis::{Number, evaluate_inst};
use crate::grammar::Op;
use crate::{Inst, Operand, Operands, Type};

impl Editor {
    /// The constant with this value, unless the module may not have constants of the type.
    pub fn constant_of(&mut self, ty: Type, value: &[Number]) -> Option<Inst> {
        if !self.is_first_class(ty) {
            return None;
        }
        let Some((part, count)) = self.element_type(ty).zip(self.constituent_count(ty)) else {
            return Some(self.constant(ty, value.first()?.bits()));
        };
        let parts =
            value.chunks(value.len() / count as usize).map(|value| self.constant_of(part, value).map(Operand::Id));
        let parts: Operands = parts.collect::<Option<_>>()?;
        Some(self.intern(Op::ConstantComposite, Some(ty), &parts))
    }

    /// The constant that an instruction or an `OpSpecConstantOp` gives, if all of its operands are constants.
    pub fn fold(&mut self, inst: Inst) -> Option<Inst> {
        self.fold_copy(inst, |id| id)
    }

    /// The constant that a [copy](Self::copy) of an instruction would give, if all of its operands would be constants.
    #[doc(hidden)]
    pub fn fold_copy(&mut self, inst: Inst, map: impl Fn(Inst) -> Inst) -> Option<Inst> {
        let flags = self.info().fast_math(self, inst);
        let value = evaluate_inst(self, inst, flags, |operand| self.constant_value(map(operand)))?;
        self.constant_of(self.type_of(inst)?, &value)
    }
}
