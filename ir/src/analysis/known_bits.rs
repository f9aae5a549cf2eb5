//! The bits and the range that an integer is sure to have, after LLVM's `computeKnownBits`.
//!
//! Each query is a walk of bounded depth along operands, so nothing is stored and nothing goes stale.

use super::Operation;
use crate::grammar::{Glsl, Op};
use crate::view::{Phi, Select};
use crate::{Inst, Module};

/// How many instructions one query looks at.
const MAX_INSTRUCTIONS: u32 = 12;

/// What is known of an integer, or of every component of a vector of them. Ranges are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// All ones at the integer's width.
    mask: u64,
    ones: u64,
    maybe_ones: u64,
    min: u64,
    max: u64,
}

impl KnownBits {
    /// None for a value that is no integer of up to 64 bits, or vector of them.
    pub fn of(module: &Module, value: Inst) -> Option<KnownBits> {
        Query { module, fuel: MAX_INSTRUCTIONS }.value(value)
    }

    /// The bits that are always set.
    pub fn known_ones(self) -> u64 {
        self.ones
    }

    /// The bits that are not always clear.
    pub fn maybe_ones(self) -> u64 {
        self.maybe_ones
    }

    /// The least value.
    pub fn unsigned_min(self) -> u64 {
        self.min
    }

    /// The greatest value.
    pub fn unsigned_max(self) -> u64 {
        self.max
    }

    fn unknown(width: u32) -> KnownBits {
        let mask = u64::MAX >> (64 - width);
        KnownBits { mask, ones: 0, maybe_ones: mask, min: 0, max: mask }
    }

    fn exactly(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The same width with these bits, and the range that they allow.
    fn with_bits(self, ones: u64, maybe_ones: u64) -> KnownBits {
        let ones = ones & self.mask;
        let maybe_ones = maybe_ones & self.mask;
        KnownBits { mask: self.mask, ones, maybe_ones, min: ones, max: maybe_ones }
    }

    /// Narrows the range, and with it the leading bits.
    fn within(self, min: u64, max: u64) -> KnownBits {
        let min = min.max(self.min);
        let max = max.min(self.max);
        let varying = u64::MAX.checked_shr((min ^ max).leading_zeros()).unwrap_or(0);
        KnownBits { ones: self.ones | min & !varying, maybe_ones: self.maybe_ones & (max | varying), min, max, ..self }
    }

    /// What holds for both.
    fn join(self, other: KnownBits) -> KnownBits {
        let bits = self.with_bits(self.ones & other.ones, self.maybe_ones | other.maybe_ones);
        bits.within(self.min.min(other.min), self.max.max(other.max))
    }

    fn trailing_zeros(self) -> u32 {
        self.maybe_ones.trailing_zeros()
    }

    /// A sum or a product, with so many zeros at its end. The bounds are those without wrapping, if there are any.
    fn arithmetic(self, trailing_zeros: u32, min: Option<u64>, max: Option<u64>) -> KnownBits {
        let bits = self.with_bits(0, u64::MAX.checked_shl(trailing_zeros).unwrap_or(0));
        match min.zip(max.filter(|&max| max <= self.mask)) {
            Some((min, max)) => bits.within(min, max),
            None => bits,
        }
    }

    /// The transfer function of an operation on two integers. `self` is unknown, at the width of the result.
    fn binary(self, operation: Operation, a: KnownBits, b: KnownBits) -> Option<KnownBits> {
        let shift = || b.exactly().filter(|&amount| amount < self.mask.count_ones().into());
        Some(match operation {
            Operation::Core(Op::BitwiseAnd) => {
                self.with_bits(a.ones & b.ones, a.maybe_ones & b.maybe_ones).within(0, a.max.min(b.max))
            }
            Operation::Core(Op::BitwiseOr) => self.with_bits(a.ones | b.ones, a.maybe_ones | b.maybe_ones),
            Operation::Core(Op::BitwiseXor) => {
                let ones = a.ones & !b.maybe_ones | b.ones & !a.maybe_ones;
                self.with_bits(ones, (a.maybe_ones | b.maybe_ones) & !(a.ones & b.ones))
            }
            Operation::Core(Op::ShiftLeftLogical) => self.with_bits(a.ones << shift()?, a.maybe_ones << shift()?),
            Operation::Core(Op::ShiftRightLogical) => {
                let shift = shift()?;
                self.with_bits(a.ones >> shift, a.maybe_ones >> shift).within(a.min >> shift, a.max >> shift)
            }
            Operation::Core(Op::IAdd) => {
                let zeros = a.trailing_zeros().min(b.trailing_zeros());
                self.arithmetic(zeros, a.min.checked_add(b.min), a.max.checked_add(b.max))
            }
            Operation::Core(Op::IMul) => {
                let zeros = a.trailing_zeros() + b.trailing_zeros();
                self.arithmetic(zeros, a.min.checked_mul(b.min), a.max.checked_mul(b.max))
            }
            // What a division by zero gives differs between devices.
            Operation::Core(Op::UDiv) if b.min > 0 => self.within(a.min / b.max, a.max / b.min),
            Operation::Core(Op::UMod) if b.min > 0 => self.within(0, a.max.min(b.max - 1)),
            Operation::Glsl(Glsl::UMin) => a.join(b).within(0, a.max.min(b.max)),
            Operation::Glsl(Glsl::UMax) => a.join(b).within(a.min.max(b.min), self.mask),
            _ => return None,
        })
    }
}

struct Query<'m> {
    module: &'m Module,
    fuel: u32,
}

impl Query<'_> {
    fn value(&mut self, value: Inst) -> Option<KnownBits> {
        let module = self.module;
        let ty = module.type_of(value).filter(|&ty| module.op(module.scalar_type(ty)) == Op::TypeInt)?;
        let unknown = KnownBits::unknown(module.width(ty).filter(|width| (1..=64).contains(width))?);
        if let Some(bits) = module.constant_bits(value) {
            return Some(unknown.with_bits(bits, bits));
        }
        if let Some(lanes) = module.constant_value(value) {
            return lanes.iter().map(|lane| unknown.with_bits(lane.bits(), lane.bits())).reduce(KnownBits::join);
        }
        // A decoration may change a result: a relaxed one may be cut to 16 bits, and a conversion may saturate.
        if self.fuel == 0 || module.block_of(value).is_none() || module.is_decorated(value) {
            return Some(unknown);
        }
        self.fuel -= 1;
        Some(self.computed(value, unknown).unwrap_or(unknown))
    }

    fn computed(&mut self, value: Inst, unknown: KnownBits) -> Option<KnownBits> {
        let module = self.module;
        if let Some(Select { if_true, if_false, .. }) = module.view(value) {
            return Some(self.value(if_true)?.join(self.value(if_false)?));
        }
        if let Some(phi) = module.view::<Phi>(value) {
            if phi.incoming().nth(MAX_INSTRUCTIONS as usize).is_some() {
                return None;
            }
            return phi.incoming().map(|(value, _)| self.value(value)).reduce(|a, b| Some(a?.join(b?)))?;
        }
        let (operation, operands) = Operation::of(module, value);
        let mut operand = |index: usize| self.value(operands.get(index)?.id()?);
        match operation {
            Operation::Core(Op::Bitcast) => operand(0).filter(|source| source.mask == unknown.mask),
            Operation::Core(Op::UConvert) => {
                let source = operand(0)?;
                let bits = unknown.with_bits(source.ones, source.maybe_ones);
                Some(if source.max <= unknown.mask { bits.within(source.min, source.max) } else { bits })
            }
            Operation::Core(Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor)
            | Operation::Core(Op::ShiftLeftLogical | Op::ShiftRightLogical)
            | Operation::Core(Op::IAdd | Op::IMul | Op::UDiv | Op::UMod)
            | Operation::Glsl(Glsl::UMin | Glsl::UMax) => unknown.binary(operation, operand(0)?, operand(1)?),
            _ => None,
        }
    }
}
