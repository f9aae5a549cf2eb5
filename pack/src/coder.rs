//! Bits to bytes and back, by rANS.
//!
//! The model is written once for both directions. It hands a [`Coder`] the value that is to be written, which means
//! nothing when reading, and goes on with the value that the coder returns.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::num::NonZeroU16;

use constriction::backends::ReadWords;
use constriction::stream::Decode;
use constriction::stream::model::{DecoderModel, EncoderModel, EntropyModel};
use constriction::stream::stack::AnsCoder;
use constriction::{Stack, UnwrapInfallible};

const PRECISION: usize = 16;

pub(crate) trait Coder {
    const WRITES: bool;

    fn code(&mut self, chance: Chance, bit: bool) -> bool;
}

/// How likely a set bit is, in 65536ths. It is never zero.
#[derive(Clone, Copy)]
pub(crate) struct Chance(pub u16);

impl Chance {
    #[inline(always)]
    fn interval(self, bit: bool) -> (u16, NonZeroU16) {
        let (start, width) = if bit { (0, self.0) } else { (self.0, self.0.wrapping_neg()) };
        (start, NonZeroU16::new(width).unwrap_or(NonZeroU16::MIN))
    }
}

impl EntropyModel<PRECISION> for Chance {
    type Symbol = bool;
    type Probability = u16;
}

impl EncoderModel<PRECISION> for Chance {
    fn left_cumulative_and_probability(&self, bit: impl Borrow<bool>) -> Option<(u16, NonZeroU16)> {
        Some(self.interval(*bit.borrow()))
    }
}

impl DecoderModel<PRECISION> for Chance {
    #[inline(always)]
    fn quantile_function(&self, quantile: u16) -> (bool, u16, NonZeroU16) {
        let bit = quantile < self.0;
        let (start, width) = self.interval(bit);
        (bit, start, width)
    }
}

/// The part of a stream that is yet to be read.
struct Unread<'a>(&'a [[u8; 2]]);

impl ReadWords<u16, Stack> for Unread<'_> {
    type ReadError = Infallible;

    #[inline(always)]
    fn read(&mut self) -> Result<Option<u16>, Infallible> {
        Ok(self.0.split_off_first().map(|&pair| u16::from_le_bytes(pair)))
    }
}

pub(crate) struct Decoder<'a>(AnsCoder<u16, u64, Unread<'a>>);

impl<'a> Decoder<'a> {
    pub(crate) fn new(stream: &'a [u8]) -> Option<Decoder<'a>> {
        let (pairs, []) = stream.as_chunks() else { return None };
        AnsCoder::from_compressed(Unread(pairs)).ok().map(Decoder)
    }

    pub(crate) fn is_used_up(&self) -> bool {
        self.0.is_empty()
    }
}

impl Coder for Decoder<'_> {
    const WRITES: bool = false;

    #[inline(always)]
    fn code(&mut self, chance: Chance, _: bool) -> bool {
        self.0.decode_symbol(chance).unwrap_infallible()
    }
}

/// Gathers the bits, since rANS takes them from last to first.
#[cfg(feature = "write")]
#[derive(Default)]
pub(crate) struct Encoder(Vec<(bool, Chance)>);

#[cfg(feature = "write")]
impl Encoder {
    pub(crate) fn finish(self) -> Vec<u8> {
        let mut coder = AnsCoder::<u16, u64>::new();
        coder.encode_symbols_reverse(self.0).expect("both values of a bit are possible");
        let stack = coder.into_compressed().unwrap_infallible();
        stack.into_iter().rev().flat_map(u16::to_le_bytes).collect()
    }
}

#[cfg(feature = "write")]
impl Coder for Encoder {
    const WRITES: bool = true;

    #[inline(always)]
    fn code(&mut self, chance: Chance, bit: bool) -> bool {
        self.0.push((bit, chance));
        bit
    }
}
