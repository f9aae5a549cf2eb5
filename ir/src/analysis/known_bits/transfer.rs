//! The transfer functions: what is known of a result, given what is known of the operands.
//!
//! Devices differ in what an undefined operation gives, so nothing is known of one that may be undefined.

use super::{Bounds, Comparison, KnownBits, Order, Word};
use crate::analysis::Operation::{self, Core, Glsl as Ext};
use crate::grammar::{Glsl, Op};

/// What an operation comes to, so that it need not be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<W = u64> {
    /// These bits in every lane; 1 for true.
    Constant(W),
    /// The bits of the operand at this index.
    Operand(usize),
}

/// The way that a step moves a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To a greater value.
    Up,
    /// To a smaller one.
    Down,
}

impl Operation {
    /// Whether [`KnownBits::after`] knows it.
    #[inline]
    pub fn has_known_bits(self) -> bool {
        matches!(
            self,
            Core(Op::Not | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::UConvert | Op::SConvert)
                | Core(Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)
                | Core(Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)
                | Ext(Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::SMin | Glsl::SMax | Glsl::SClamp)
        )
    }

    /// Whether [`Outcome::of`] knows it.
    #[inline]
    pub fn has_outcome(self) -> bool {
        match self {
            Core(Op::BitwiseAnd | Op::UMod | Op::SRem | Op::SMod) => true,
            Core(op) => Comparison::of(op).is_some(),
            Ext(op) => matches!(op, Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::SMin | Glsl::SMax | Glsl::SClamp),
        }
    }

    /// The order of a minimum, a maximum or a clamp.
    fn order(self) -> Order {
        if matches!(self, Ext(Glsl::SMin | Glsl::SMax | Glsl::SClamp)) { Order::Signed } else { Order::Unsigned }
    }
}

impl<W: Word> Outcome<W> {
    /// None unless the operands decide it.
    pub fn of(operation: Operation, operands: &[KnownBits<W>]) -> Option<Self> {
        let order = operation.order();
        let is_at_most = |a: KnownBits<W>, b: KnownBits<W>| a.bounds(order).max <= b.bounds(order).min;
        let keeps_all = |a: KnownBits<W>, mask: KnownBits<W>| a.maybe_ones & !mask.ones == W::ZERO;
        let index = match (operation, operands) {
            (Core(Op::BitwiseAnd), &[a, b]) if a.ones & b.ones == a.maybe_ones & b.maybe_ones => {
                return Some(Outcome::Constant(a.ones & b.ones));
            }
            (Core(Op::BitwiseAnd), &[a, b]) if keeps_all(a, b) => 0,
            (Core(Op::BitwiseAnd), &[a, b]) if keeps_all(b, a) => 1,
            (Core(Op::UMod), &[a, b]) if a.unsigned_max() < b.unsigned_min() => 0,
            (Core(Op::SRem | Op::SMod), &[a, b]) if a.unsigned_max() < b.unsigned_min() && b.is_never_negative() => 0,
            (Core(op), &[a, b]) => return Some(Outcome::Constant(u64::from(Comparison::of(op)?.decide(a, b)?).into())),
            (Ext(Glsl::UMin | Glsl::SMin), &[a, b]) | (Ext(Glsl::UMax | Glsl::SMax), &[b, a]) if is_at_most(a, b) => 0,
            (Ext(Glsl::UMin | Glsl::SMin), &[b, a]) | (Ext(Glsl::UMax | Glsl::SMax), &[a, b]) if is_at_most(a, b) => 1,
            (Ext(Glsl::UClamp | Glsl::SClamp), &[a, low, high]) if is_at_most(low, high) => {
                let choices = [is_at_most(low, a) && is_at_most(a, high), is_at_most(a, low), is_at_most(high, a)];
                choices.iter().position(|&is_chosen| is_chosen)?
            }
            _ => return None,
        };
        Some(Outcome::Operand(index))
    }
}

impl<W: Word> KnownBits<W> {
    /// What is known of a result of so many bits.
    pub fn after(operation: Operation, width: u32, operands: &[Self]) -> Self {
        let unknown = Self::unknown(width);
        let known = match (operation, operands) {
            (Core(Op::Not), &[a]) => Some(unknown.with_bits(!a.maybe_ones, !a.ones)),
            (Core(Op::UConvert), &[a]) => Some(unknown.converted(Order::Unsigned, a)),
            (Core(Op::SConvert), &[a]) => Some(unknown.converted(Order::Signed, a)),
            (Core(op @ (Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor)), &[a, b]) => Some(a.bitwise(op, b)),
            (Core(op @ (Op::IAdd | Op::ISub)), &[a, b]) => Some(a.sum(op, b)),
            (Core(Op::IMul), &[a, b]) => Some(a.product(b)),
            (Core(op @ (Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)), &[a, b]) => a.divided(op, b),
            (Core(op @ (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)), &[a, b]) => {
                (b.unsigned_max() < u64::from(width).into()).then(|| a.shifted(op, b))
            }
            (Ext(Glsl::UMin | Glsl::SMin), &[a, b]) => Some(a.picked(operation.order(), W::min, b)),
            (Ext(Glsl::UMax | Glsl::SMax), &[a, b]) => Some(a.picked(operation.order(), W::max, b)),
            (Ext(Glsl::UClamp | Glsl::SClamp), &[a, low, high]) => {
                let order = operation.order();
                let is_defined = low.bounds(order).max <= high.bounds(order).min;
                is_defined.then(|| a.picked(order, W::max, low).picked(order, W::min, high))
            }
            _ => None,
        };
        known.unwrap_or(unknown)
    }

    /// The way that `op` with `step` is sure to move this value, without wrapping or leaving it as it is.
    pub fn direction(self, op: Op, step: Self, order: Order) -> Option<Direction> {
        let Bounds { min, max } = self.bounds(order);
        if step.unsigned_min() == W::ZERO {
            return None;
        }
        // A step is up by its value, or down by the negation of that.
        let (furthest_up, furthest_down) = match op {
            Op::IAdd => (step.unsigned_max(), self.mask.minus(step.unsigned_min()).plus(W::ONE)),
            Op::ISub => (self.mask.minus(step.unsigned_min()).plus(W::ONE), step.unsigned_max()),
            Op::ShiftRightLogical if order == Order::Unsigned && step.unsigned_max() < u64::from(self.width).into() => {
                return (min > W::ZERO).then_some(Direction::Down);
            }
            _ => return None,
        };
        if furthest_up <= self.mask.minus(max) {
            Some(Direction::Up)
        } else {
            (furthest_down <= min).then_some(Direction::Down)
        }
    }

    /// `self` is unknown, at the width of the result.
    fn converted(self, order: Order, source: Self) -> Self {
        let bits = if order == Order::Unsigned { self.with_bits(source.ones, source.maybe_ones) } else { self };
        let rank = |rank: W| rank.minus(source.bias(order)).plus(self.bias(order));
        let min = rank(source.bounds(order).min);
        let max = rank(source.bounds(order).max);
        if min <= max && max <= self.mask { bits.within(order, min, max) } else { bits }
    }

    fn bitwise(self, op: Op, other: Self) -> Self {
        let both = self.ones & other.ones;
        let either = self.maybe_ones | other.maybe_ones;
        match op {
            Op::BitwiseAnd => {
                let max = self.unsigned_max().min(other.unsigned_max());
                self.with_bits(both, self.maybe_ones & other.maybe_ones).within(Order::Unsigned, W::ZERO, max)
            }
            Op::BitwiseOr => self.with_bits(self.ones | other.ones, either),
            _ => self.with_bits(self.ones & !other.maybe_ones | other.ones & !self.maybe_ones, either & !both),
        }
    }

    /// The results make an arc on the circle of integers. That is a range in an order whose ends it does not cross.
    fn sum(self, op: Op, other: Self) -> Self {
        let either = self.maybe_ones | other.maybe_ones;
        let mut known = self.with_bits(W::ZERO, either | W::ZERO.minus(either));
        let with_carry = |a: W, b: W| match op {
            Op::IAdd => (a.plus(b) & self.mask, b > a ^ self.mask),
            _ => (a.minus(b) & self.mask, b > a),
        };
        for order in Order::ALL {
            let a = self.bounds(order);
            let b = other.bounds(order);
            let (start, start_wraps) = with_carry(a.min, if op == Op::IAdd { b.min } else { b.max });
            let (end, end_wraps) = with_carry(a.max, if op == Op::IAdd { b.max } else { b.min });
            let is_whole_circle = start_wraps != end_wraps && start <= end;
            let bias = self.bias(order);
            if !is_whole_circle && start ^ bias <= end ^ bias {
                known = known.within(order, start ^ bias, end ^ bias);
            }
        }
        known
    }

    fn product(self, other: Self) -> Self {
        let lowest_bit = |it: Self| it.maybe_ones & W::ZERO.minus(it.maybe_ones);
        let bits = self.with_bits(W::ZERO, W::ZERO.minus(lowest_bit(self).times(lowest_bit(other))));
        let max = self.unsigned_max().times(other.unsigned_max());
        let is_exact = self.unsigned_max() | other.unsigned_max() <= u64::from(u32::MAX).into();
        if is_exact && max <= self.mask {
            bits.within(Order::Unsigned, self.unsigned_min().times(other.unsigned_min()), max)
        } else {
            bits
        }
    }

    fn divided(self, op: Op, divisor: Self) -> Option<Self> {
        let is_unsigned = matches!(op, Op::UDiv | Op::UMod) || self.is_never_negative() && divisor.is_never_negative();
        if !is_unsigned || divisor.unsigned_min() == W::ZERO {
            return None;
        }
        let a = self.bounds(Order::Unsigned);
        let b = divisor.bounds(Order::Unsigned);
        let unknown = Self::unknown(self.width);
        Some(match op {
            Op::UDiv | Op::SDiv => unknown.within(Order::Unsigned, a.min.over(b.max), a.max.over(b.min)),
            _ => unknown.within(Order::Unsigned, W::ZERO, a.max.min(b.max.minus(W::ONE))),
        })
    }

    /// The amount is below the width.
    fn shifted(self, op: Op, amount: Self) -> Self {
        let Bounds { min, max } = self.bounds(Order::Unsigned);
        let Bounds { min: least, max: most } = amount.bounds(Order::Unsigned);
        let unknown = Self::unknown(self.width);
        let bits = |shift: fn(W, W) -> W| {
            amount.exactly().map_or(unknown, |by| self.with_bits(shift(self.ones, by), shift(self.maybe_ones, by)))
        };
        match op {
            Op::ShiftLeftLogical if max > self.mask.shifted_right(most) => bits(W::shifted_left),
            Op::ShiftLeftLogical => {
                bits(W::shifted_left).within(Order::Unsigned, min.shifted_left(least), max.shifted_left(most))
            }
            Op::ShiftRightArithmetic if !self.is_never_negative() => {
                let half = self.sign_bit().shifted_right(least);
                unknown.within(Order::Signed, self.sign_bit().minus(half), self.sign_bit().plus(half).minus(W::ONE))
            }
            _ => bits(W::shifted_right).within(Order::Unsigned, min.shifted_right(most), max.shifted_right(least)),
        }
    }

    /// A minimum or a maximum.
    fn picked(self, order: Order, pick: fn(W, W) -> W, other: Self) -> Self {
        let a = self.bounds(order);
        let b = other.bounds(order);
        self.join(other).within(order, pick(a.min, b.min), pick(a.max, b.max))
    }
}
