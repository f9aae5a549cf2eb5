//! The bits and the ranges that an integer is sure to have, after LLVM's `KnownBits` and `ConstantRange`.
//!
//! All but `query` is generic over a [`Word`], so that `cargo xtask prove` can run the same code on a solver's terms.

mod comparison;
mod query;
mod transfer;
mod word;

pub use comparison::Comparison;
pub(super) use query::{Query, is_plain};
pub use transfer::{Direction, Outcome};
pub use word::Word;

/// The two orders of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// From zero to all ones.
    Unsigned,
    /// That of two's complement.
    Signed,
}

impl Order {
    /// Both.
    pub const ALL: [Order; 2] = [Order::Unsigned, Order::Signed];
}

/// The least and the greatest rank of an integer in an [`Order`]. An unsigned rank is the value itself, and a signed one
/// is the value with its sign bit flipped. So both orders take the same arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds<W = u64> {
    /// The least rank.
    pub min: W,
    /// The greatest rank.
    pub max: W,
}

/// What is known of an integer, or of every component of a vector of them. In code that cannot be reached, the parts may
/// contradict each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits<W = u64> {
    width: u32,
    /// All ones at the integer's width.
    mask: W,
    ones: W,
    maybe_ones: W,
    bounds: [Bounds<W>; 2],
}

impl KnownBits {
    /// With all that its parts say about each other.
    pub(super) fn normalized(self) -> KnownBits {
        self.sharpened(Order::Signed).sharpened(Order::Unsigned)
    }

    /// Whether the integer may have any value.
    pub fn is_unknown(self) -> bool {
        let [unsigned, signed] = self.bounds;
        (self.ones | unsigned.min | signed.min) == 0 && (self.maybe_ones & unsigned.max & signed.max) == self.mask
    }
}

impl<W: Word> KnownBits<W> {
    /// Any integer of 1 to 64 bits.
    pub fn unknown(width: u32) -> Self {
        let mask = W::from(u64::MAX >> (64 - width));
        let all = Bounds { min: W::ZERO, max: mask };
        KnownBits { width, mask, ones: W::ZERO, maybe_ones: mask, bounds: [all, all] }
    }

    /// An integer with these bits, and these bounds for each of [`Order::ALL`].
    pub fn from_parts(width: u32, ones: W, maybe_ones: W, bounds: [Bounds<W>; 2]) -> Self {
        KnownBits { ones, maybe_ones, bounds, ..KnownBits::unknown(width) }
    }

    /// The bits that are always set.
    pub fn known_ones(self) -> W {
        self.ones
    }

    /// The bits that are not always clear.
    pub fn maybe_ones(self) -> W {
        self.maybe_ones
    }

    /// The highest bit that is not always clear, and all below it.
    pub fn significant_bits(self) -> W {
        self.maybe_ones.smeared()
    }

    /// The least value.
    pub fn unsigned_min(self) -> W {
        self.bounds[0].min
    }

    /// The greatest value.
    pub fn unsigned_max(self) -> W {
        self.bounds[0].max
    }

    /// The range in one order.
    pub fn bounds(self, order: Order) -> Bounds<W> {
        self.bounds[order as usize]
    }

    /// The highest bit of the integer's width.
    pub fn sign_bit(self) -> W {
        W::from(1 << (self.width - 1))
    }

    /// What holds for both.
    pub fn join(self, other: Self) -> Self {
        let hull = |a: Bounds<W>, b: Bounds<W>| Bounds { min: a.min.min(b.min), max: a.max.max(b.max) };
        let bounds = [hull(self.bounds[0], other.bounds[0]), hull(self.bounds[1], other.bounds[1])];
        KnownBits { ones: self.ones & other.ones, maybe_ones: self.maybe_ones | other.maybe_ones, bounds, ..self }
    }

    /// Narrows the range in one order.
    pub fn within(mut self, order: Order, min: W, max: W) -> Self {
        let old = self.bounds(order);
        self.bounds[order as usize] = Bounds { min: min.max(old.min), max: max.min(old.max) };
        self
    }

    /// Adds what the range in one order says about the leading bits and the other range. It is a step of its own, since a
    /// solver proves small steps much sooner.
    pub fn sharpened(mut self, order: Order) -> Self {
        let Bounds { min, max } = self.bounds(order);
        let varying = (min ^ max).smeared();
        let leading = min ^ self.bias(order);
        self.ones = self.ones | leading & !varying;
        self.maybe_ones = self.maybe_ones & (leading | varying);
        let sign = self.sign_bit();
        if varying < sign { self.within(Order::ALL[1 - order as usize], min ^ sign, max ^ sign) } else { self }
    }

    /// What turns a value into its rank, and back.
    fn bias(self, order: Order) -> W {
        match order {
            Order::Unsigned => W::ZERO,
            Order::Signed => self.sign_bit(),
        }
    }

    fn exactly(self) -> Option<W> {
        (self.unsigned_min() == self.unsigned_max()).then_some(self.unsigned_min())
    }

    fn is_never_negative(self) -> bool {
        self.unsigned_max() < self.sign_bit()
    }

    /// The same width with these bits, and the ranges that they allow.
    fn with_bits(self, ones: W, maybe_ones: W) -> Self {
        let ones = ones & self.mask;
        let maybe_ones = maybe_ones & self.mask;
        let known_sign = self.sign_bit() & !(ones ^ maybe_ones);
        let signed = Bounds { min: ones ^ known_sign, max: maybe_ones ^ known_sign };
        KnownBits { ones, maybe_ones, bounds: [Bounds { min: ones, max: maybe_ones }, signed], ..self }
    }

    /// The same width with the low bits of `bits`.
    pub fn with_value(self, bits: W) -> Self {
        self.with_bits(bits, bits)
    }
}
