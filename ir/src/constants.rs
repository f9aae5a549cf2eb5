//! Which values are constants, and the bits of scalar ones.

use crate::grammar::{BuiltIn, Op};
use crate::{Inst, Module, Operand, TypeKind};

impl Module {
    /// The bits of a boolean, integer or float constant, with zeros above its width. A specialization constant has
    /// no known value.
    #[inline]
    pub fn constant_bits(&self, inst: Inst) -> Option<u64> {
        match self.op(inst) {
            Op::Constant => self.literal_bits(inst),
            Op::ConstantTrue => Some(1),
            Op::ConstantFalse => Some(0),
            Op::ConstantNull => {
                matches!(self.op(self.type_of(inst)?), Op::TypeBool | Op::TypeInt | Op::TypeFloat).then_some(0)
            }
            _ => None,
        }
    }

    /// The bits that a scalar specialization constant has unless it is specialized.
    pub fn default_bits(&self, inst: Inst) -> Option<u64> {
        match self.op(inst) {
            Op::SpecConstant => self.literal_bits(inst),
            Op::SpecConstantTrue => Some(1),
            Op::SpecConstantFalse => Some(0),
            _ => None,
        }
    }

    /// The words of a number of up to 64 bits. A narrow one may be sign-extended.
    #[inline]
    pub(crate) fn raw_bits(&self, inst: Inst) -> Option<u64> {
        match *self.operands(inst) {
            [Operand::Word(low)] => Some(low.into()),
            [Operand::Word(low), Operand::Word(high)] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }

    #[inline]
    fn literal_bits(&self, inst: Inst) -> Option<u64> {
        let bits = self.raw_bits(inst)?;
        let width = self.word_at(self.type_of(inst)?, 0)?;
        Some(if width < 64 { bits & !(u64::MAX << width) } else { bits })
    }

    /// The value of an integer constant, read by the signedness of its type.
    #[inline]
    pub fn constant_int(&self, inst: Inst) -> Option<i128> {
        let bits = self.constant_bits(inst)?;
        match self.kind_of(inst) {
            TypeKind::Int { width: width @ 1..=64, signed: true } => {
                Some(((bits as i64) << (64 - width) >> (64 - width)).into())
            }
            TypeKind::Int { .. } => Some(bits.into()),
            _ => None,
        }
    }

    /// The value of an integer constant, if it lies in the range of a `u32`.
    #[inline]
    pub fn constant_u32(&self, inst: Inst) -> Option<u32> {
        self.constant_int(inst)?.try_into().ok()
    }

    /// The value of a boolean constant.
    #[inline]
    pub fn constant_bool(&self, inst: Inst) -> Option<bool> {
        let bits = self.constant_bits(inst)?;
        (self.kind_of(inst) == TypeKind::Bool).then_some(bits != 0)
    }

    /// Whether an instruction is a constant whose value does not wait for specialization.
    #[inline]
    pub fn is_constant(&self, inst: Inst) -> bool {
        matches!(
            self.op(inst),
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull
        )
    }

    /// Whether a value is a constant that is zero or false throughout. Only that may stand in for an undefined value:
    /// shaders that leave a variable unset count on the zero that drivers give it.
    pub fn is_zero(&self, value: Inst) -> bool {
        self.op(value) == Op::ConstantNull
            || self.constant_value(value).is_some_and(|lanes| lanes.iter().all(|lane| lane.bits() == 0))
    }

    /// Whether a value is the `WorkgroupSize` built-in, and waits for specialization.
    #[inline]
    pub fn is_open_workgroup_size(&self, value: Inst) -> bool {
        self.op(value) == Op::SpecConstantComposite && self.built_in(value) == Some(BuiltIn::WorkgroupSize)
    }
}
