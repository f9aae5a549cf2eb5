//! Comparisons of integers: what known bits say about them, and what they say about their operands.

use super::{KnownBits, Order, Word};
use crate::grammar::Op;

/// A comparison of two integers, told by the relations for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    order: Order,
    relations: u8,
}

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNEQUAL: u8 = LESS | GREATER;

impl Comparison {
    /// None for an opcode that does not compare integers.
    #[inline]
    pub fn of(op: Op) -> Option<Comparison> {
        let (order, relations) = match op {
            Op::IEqual => (Order::Unsigned, EQUAL),
            Op::INotEqual => (Order::Unsigned, UNEQUAL),
            Op::ULessThan => (Order::Unsigned, LESS),
            Op::SLessThan => (Order::Signed, LESS),
            Op::ULessThanEqual => (Order::Unsigned, LESS | EQUAL),
            Op::SLessThanEqual => (Order::Signed, LESS | EQUAL),
            Op::UGreaterThan => (Order::Unsigned, GREATER),
            Op::SGreaterThan => (Order::Signed, GREATER),
            Op::UGreaterThanEqual => (Order::Unsigned, GREATER | EQUAL),
            Op::SGreaterThanEqual => (Order::Signed, GREATER | EQUAL),
            _ => return None,
        };
        Some(Comparison { order, relations })
    }

    /// The one that holds where this does not.
    pub fn negated(self) -> Comparison {
        Comparison { relations: self.relations ^ (LESS | EQUAL | GREATER), ..self }
    }

    /// The same for exchanged operands.
    pub fn swapped(self) -> Comparison {
        let is_symmetric = self.allows(LESS) == self.allows(GREATER);
        if is_symmetric { self } else { Comparison { relations: self.relations ^ UNEQUAL, ..self } }
    }

    /// The result for two operands of which `known` holds.
    pub fn given(self, known: Comparison) -> Option<bool> {
        let needs_order = |it: Comparison| it != it.swapped();
        if self.order != known.order && needs_order(self) && needs_order(known) {
            return None;
        }
        self.among(known.relations)
    }

    /// The result for all operands with these bits.
    pub fn decide<W: Word>(self, a: KnownBits<W>, b: KnownBits<W>) -> Option<bool> {
        let may_be_less = a.bounds(self.order).min < b.bounds(self.order).max;
        let may_be_greater = a.bounds(self.order).max > b.bounds(self.order).min;
        let overlap =
            |order| a.bounds(order).min.max(b.bounds(order).min) <= a.bounds(order).max.min(b.bounds(order).max);
        let clashes = a.ones & !b.maybe_ones | b.ones & !a.maybe_ones;
        let may_be_equal = clashes == W::ZERO && overlap(Order::Unsigned) && overlap(Order::Signed);
        self.among(
            (u8::from(may_be_less) * LESS) | (u8::from(may_be_equal) * EQUAL) | (u8::from(may_be_greater) * GREATER),
        )
    }

    /// What is known of the first operand where the comparison holds.
    pub fn refine<W: Word>(self, a: KnownBits<W>, b: KnownBits<W>) -> KnownBits<W> {
        let limit = b.bounds(self.order);
        let gap = W::from(u64::from(!self.allows(EQUAL)));
        match self.relations {
            EQUAL => a.within(self.order, limit.min, limit.max),
            UNEQUAL if limit.max == W::ZERO => a.within(self.order, W::ONE, a.mask),
            UNEQUAL => a,
            _ if self.allows(LESS) => a.within(self.order, W::ZERO, limit.max.minus(gap)),
            _ => a.within(self.order, limit.min.plus(gap), a.mask),
        }
    }

    fn allows(self, relation: u8) -> bool {
        self.relations & relation != 0
    }

    /// The result, if it is the same for all the relations that are possible.
    fn among(self, possible: u8) -> Option<bool> {
        let may_hold = self.allows(possible);
        (may_hold != self.negated().allows(possible)).then_some(may_hold)
    }
}
