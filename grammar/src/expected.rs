//! The state machine that says which operand comes next.

use crate::{Category, OperandKind, OperandSpec, Quantifier, set_bits};

/// The operands that an instruction may still have. The decoder, the assembler and the printer all follow it.
///
/// It never yields a pair, but the pair's two halves. After an enumeration or a mask, call [`found`](Self::found).
#[derive(Clone, Debug)]
pub struct Expected {
    operands: &'static [OperandSpec],
    parameters: &'static [OperandSpec],
    /// The bits whose parameters are still to come.
    mask: (OperandKind, u32),
    second_half: Option<OperandSpec>,
}

impl Expected {
    /// Expects `operands` from their start.
    #[inline]
    pub fn new(operands: &'static [OperandSpec]) -> Expected {
        Expected { operands, parameters: &[], mask: (OperandKind::ImageOperands, 0), second_half: None }
    }

    /// Records the value of the operand just yielded, so that its parameters come next.
    /// Returns whether the grammar knows the value.
    #[inline]
    pub fn found(&mut self, kind: OperandKind, value: u32) -> bool {
        if kind.category() == Category::Mask {
            if kind.has_parameters() {
                self.mask = (kind, value);
            }
            return set_bits(value).all(|bit| kind.enumerant(bit).is_some());
        }
        let Some(enumerant) = kind.enumerant(value) else { return false };
        if kind.has_parameters() {
            self.parameters = enumerant.parameters();
        }
        true
    }

    /// The operand that has to follow, if the instruction cannot end here.
    #[inline]
    pub fn missing(mut self) -> Option<OperandSpec> {
        self.next().filter(|spec| spec.quantifier == Quantifier::One)
    }

    #[inline(never)]
    fn enter_next_bit(&mut self) {
        let (kind, bits) = &mut self.mask;
        let lowest = *bits & bits.wrapping_neg();
        *bits ^= lowest;
        self.parameters = kind.enumerant(lowest).map_or(&[], |bit| bit.parameters());
    }
}

impl Iterator for Expected {
    type Item = OperandSpec;

    #[inline(always)]
    fn next(&mut self) -> Option<OperandSpec> {
        if let Some(half) = self.second_half.take() {
            return Some(half);
        }
        while self.parameters.is_empty() && self.mask.1 != 0 {
            self.enter_next_bit();
        }
        let list = if self.parameters.is_empty() { &mut self.operands } else { &mut self.parameters };
        let (&(mut spec), rest) = list.split_first()?;
        if spec.quantifier != Quantifier::Any {
            *list = rest;
        }
        let (first, second) = match spec.kind {
            // Only OpSwitch has this pair, and its literal is as wide as the selector.
            OperandKind::PairLiteralIntegerIdRef => (OperandKind::LiteralContextDependentNumber, OperandKind::IdRef),
            OperandKind::PairIdRefLiteralInteger => (OperandKind::IdRef, OperandKind::LiteralInteger),
            OperandKind::PairIdRefIdRef => (OperandKind::IdRef, OperandKind::IdRef),
            _ => return Some(spec),
        };
        let mut half = spec;
        spec.kind = first;
        half.kind = second;
        half.quantifier = Quantifier::One;
        self.second_half = Some(half);
        Some(spec)
    }
}
