//! The arithmetic that known bits are computed with.

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// An unsigned integer of 64 bits, or a symbol for one. No operation fails.
pub trait Word:
    Copy
    + Ord
    + From<u64>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + 'static
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;

    /// The wrapping sum.
    fn plus(self, other: Self) -> Self;
    /// The wrapping difference.
    fn minus(self, other: Self) -> Self;
    /// The wrapping product.
    fn times(self, other: Self) -> Self;
    /// The quotient, or all ones for a divisor of zero.
    fn over(self, other: Self) -> Self;
    /// Zero for an amount of 64 or more.
    fn shifted_left(self, amount: Self) -> Self;
    /// Zero for an amount of 64 or more.
    fn shifted_right(self, amount: Self) -> Self;
    /// With all bits set below the highest one.
    fn smeared(self) -> Self;
}

impl Word for u64 {
    const ZERO: u64 = 0;
    const ONE: u64 = 1;

    #[inline]
    fn plus(self, other: u64) -> u64 {
        self.wrapping_add(other)
    }

    #[inline]
    fn minus(self, other: u64) -> u64 {
        self.wrapping_sub(other)
    }

    #[inline]
    fn times(self, other: u64) -> u64 {
        self.wrapping_mul(other)
    }

    #[inline]
    fn over(self, other: u64) -> u64 {
        self.checked_div(other).unwrap_or(u64::MAX)
    }

    #[inline]
    fn shifted_left(self, amount: u64) -> u64 {
        if amount < 64 { self << amount } else { 0 }
    }

    #[inline]
    fn shifted_right(self, amount: u64) -> u64 {
        if amount < 64 { self >> amount } else { 0 }
    }

    #[inline]
    fn smeared(self) -> u64 {
        u64::MAX.unbounded_shr(self.leading_zeros())
    }
}
