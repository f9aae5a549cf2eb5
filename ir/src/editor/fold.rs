//! Turns what the evaluator computes into constants.

use smallvec::SmallVec;

use super::Editor;
use crate::analysis::{FastMathFlags, Number, Operation, Value, evaluate};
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

    /// The constant that an instruction gives, if all of its operands are constants.
    pub fn fold(&mut self, inst: Inst, flags: FastMathFlags) -> Option<Inst> {
        let (operation, operands) = Operation::of(self, inst);
        let ty = self.type_of(inst)?;
        let arguments: SmallVec<[Value; 3]> =
            operands.iter().map(|it| self.constant_value(it.id()?)).collect::<Option<_>>()?;
        let value = evaluate(self, operation, ty, Some(&arguments).filter(|it| !it.is_empty())?, flags)?;
        self.constant_of(ty, &value)
    }
}
