//! Learns how likely each bit is, by logistic regression: each context of a bit has a weight, and their sum is the logit.

use crate::coder::{Chance, Coder};
use crate::hash::{mix, place};
use crate::reuse::clone_by_field;

/// What a bit or a number says. It keeps equal contexts apart. The order is a part of the format.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Header,
    GuidedShape,
    Shape,
    GuidedLiteral,
    SteppedLiteral,
    Literal,
    GuidedNew,
    GuidedId,
    Kind,
    Global,
    Value,
    Label,
    Late,
    Early,
    Distance,
    GuidedByte,
    Byte,
}

/// The logistic function in 65536ths, at each half from -8 to 8.
const LOGISTIC: [u16; 33] = [
    22, 36, 60, 98, 162, 267, 439, 720, 1179, 1921, 3108, 4971, 7812, 11955, 17625, 24743, 32768, 40793, 47911, 53581,
    57724, 60565, 62428, 63615, 64357, 64816, 65097, 65269, 65374, 65438, 65476, 65500, 65514,
];

/// The same at each 32nd.
static CHANCES: [u16; 512] = {
    let mut chances = [0; 512];
    let mut index = 0;
    while index < chances.len() {
        let (below, above) = (LOGISTIC[index / 16] as usize, LOGISTIC[index / 16 + 1] as usize);
        chances[index] = (below + (above - below) * (index % 16) / 16) as u16;
        index += 1;
    }
    chances
};

/// How far a logit moves after a complete surprise, in 256ths. The contexts of the bit share it.
const RATE: i32 = 512;

pub(crate) struct Predictor {
    /// In 1024ths.
    weights: Vec<i16>,
    weight_bits: u32,
}

clone_by_field!(Predictor { weights, weight_bits });

impl Predictor {
    pub(crate) fn new(weight_bits: u8) -> Predictor {
        Predictor { weights: vec![0; 1 << weight_bits], weight_bits: weight_bits.into() }
    }

    #[inline(always)]
    pub(crate) fn bit<const N: usize>(
        &mut self,
        coder: &mut impl Coder,
        topic: Topic,
        contexts: [u32; N],
        bit: bool,
    ) -> bool {
        let places = self.places(topic, 0, contexts);
        self.decide(coder, places, 0, bit)
    }

    /// Codes how many binary digits the number has, and then those after the first.
    #[inline(never)]
    pub(crate) fn number<const N: usize>(
        &mut self,
        coder: &mut impl Coder,
        topic: Topic,
        contexts: [u32; N],
        number: u32,
    ) -> u32 {
        let wanted = u32::BITS - number.leading_zeros();
        let places = self.places(topic, 0, contexts);
        let length = if self.decide(coder, places, 0, wanted >= 8) {
            8 + self.digits(coder, topic, contexts, 1, 5, wanted.wrapping_sub(8)).min(24)
        } else {
            self.tree(coder, places, 3, wanted)
        };
        match length.checked_sub(1) {
            Some(count) => 1 << count | self.digits(coder, topic, contexts, 2 + count, count, number),
            None => 0,
        }
    }

    /// Codes a number that is near zero on either side, as two's complement.
    pub(crate) fn signed<const N: usize>(
        &mut self,
        coder: &mut impl Coder,
        topic: Topic,
        contexts: [u32; N],
        number: u32,
    ) -> u32 {
        let zigzag = number << 1 ^ (number >> 31).wrapping_neg();
        let zigzag = self.number(coder, topic, contexts, zigzag);
        zigzag >> 1 ^ (zigzag & 1).wrapping_neg()
    }

    #[inline(never)]
    pub(crate) fn byte(&mut self, coder: &mut impl Coder, contexts: [u32; 3], byte: u8) -> u8 {
        self.digits(coder, Topic::Byte, contexts, 0, 8, byte.into()) as u8
    }

    /// Codes the last `count` binary digits of `wanted`, four at a time.
    #[inline(always)]
    fn digits<const N: usize>(
        &mut self,
        coder: &mut impl Coder,
        topic: Topic,
        contexts: [u32; N],
        mut path: u32,
        mut count: u32,
        wanted: u32,
    ) -> u32 {
        let mut digits = 0;
        while count > 0 {
            let taken = count.min(4);
            count -= taken;
            let group = self.tree(coder, self.places(topic, path, contexts), taken, wanted >> count);
            digits = digits << taken | group;
            path = mix(path, group);
        }
        digits
    }

    /// Codes the last `count` binary digits of `wanted`, which are four at most.
    #[inline(always)]
    fn tree<const N: usize>(&mut self, coder: &mut impl Coder, places: [usize; N], count: u32, wanted: u32) -> u32 {
        let mut node = 1;
        for position in (0..count).rev() {
            node = node << 1 | usize::from(self.decide(coder, places, node, wanted >> position & 1 != 0));
        }
        node as u32 - (1 << count)
    }

    #[inline(always)]
    fn places<const N: usize>(&self, topic: Topic, path: u32, contexts: [u32; N]) -> [usize; N] {
        std::array::from_fn(|input| {
            let salt = mix(0, 4 * topic as u32 + input as u32).wrapping_add(path.rotate_left(20));
            place((contexts[input] ^ salt).wrapping_mul(0x2C1B_3C6D), self.weight_bits)
        })
    }

    /// `node` tells the bits apart that share `places`. It is below 16, so their weights are near each other in memory.
    #[inline(always)]
    fn decide<const N: usize>(&mut self, coder: &mut impl Coder, places: [usize; N], node: usize, bit: bool) -> bool {
        let weights = &mut self.weights[..];
        let logit: i32 = places.iter().map(|&place| i32::from(weights[place ^ node])).sum();
        let chance = CHANCES[((logit >> 5).clamp(-256, 255) + 256) as usize];
        let bit = coder.code(Chance(chance), bit);
        let error = (i32::from(bit) << 16) - i32::from(chance);
        let step = ((error * (RATE / N as i32) + (1 << 13)) >> 14) as i16;
        for place in places {
            weights[place ^ node] = weights[place ^ node].saturating_add(step);
        }
        bit
    }
}
