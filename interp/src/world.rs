//! The inputs of one round, made up as they are read.
//!
//! The first read of some bytes decides them, in a way that suits the type that reads. Both modules run in one world,
//! so they see the same bytes in whatever order and as whatever type they load them.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use spv_opt_ir::grammar::StorageClass;

use crate::cells::Cells;
use crate::endpoint::Endpoint;
use crate::float::Float;
use crate::value::{Format, Scalar};

/// A hash that is the same on every host.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = Mixer(0);
    value.hash(&mut hasher);
    hasher.0
}

/// SplitMix64, fed one number at a time.
struct Mixer(u64);

impl Hasher for Mixer {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn write_u64(&mut self, word: u64) {
        let mut state = (self.0 ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.0 = state ^ state >> 31;
    }
}

/// A number in `0.0..1.0`.
pub(crate) fn unit(random: u64) -> f64 {
    (random >> 11) as f64 / (1u64 << 53) as f64
}

#[derive(Clone, Copy)]
enum Integers {
    Between(i64, i64),
    /// Extremes, and numbers around the width.
    Edges,
    /// The constants of the module and their neighbours, which its branches are likely to test for.
    Constants,
    /// Any bits, except in push constants, which tend to hold sizes.
    Any,
}

#[derive(Clone, Copy)]
enum Floats {
    /// Multiples of a quarter, with which most arithmetic is exact.
    Quarters,
    Between(f64, f64),
    Edges,
    Constants,
}

/// The kinds of input that the rounds take in turn.
const STYLES: [(Integers, Floats); 8] = [
    (Integers::Between(1, 4), Floats::Quarters),
    (Integers::Between(0, 8), Floats::Between(-4.0, 4.0)),
    (Integers::Between(2, 3), Floats::Between(0.0, 1.0)),
    (Integers::Constants, Floats::Constants),
    (Integers::Between(0, 1), Floats::Quarters),
    (Integers::Edges, Floats::Edges),
    (Integers::Any, Floats::Between(0.0, 2.0)),
    (Integers::Between(-6, 24), Floats::Between(-100.0, 100.0)),
];

/// The scalar constants of a module.
#[derive(Default)]
pub(crate) struct Dictionary {
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
}

pub(crate) struct World<'a> {
    seed: u64,
    round: u32,
    dictionary: &'a Dictionary,
    pub inputs: BTreeMap<Endpoint, Cells>,
}

impl<'a> World<'a> {
    pub(crate) fn new(seed: u64, round: u32, dictionary: &'a Dictionary) -> World<'a> {
        World { seed: hash((seed, round)), round, dictionary, inputs: BTreeMap::new() }
    }

    /// The same number for the same key, throughout the round.
    pub(crate) fn random(&self, key: impl Hash) -> u64 {
        hash((self.seed, key))
    }

    /// Whether all invocations get the same stage inputs, and so stay together.
    pub(crate) fn is_uniform(&self) -> bool {
        self.round % 5 == 2
    }

    /// Mostly the first one, since the others tend to fall outside of small problem sizes.
    pub(crate) fn workgroup_id(&self, axis: u32) -> u64 {
        if self.round % 3 == 1 { self.random(("workgroup", axis)) % 3 / 2 } else { 0 }
    }

    pub(crate) fn set(&mut self, place: Endpoint, offset: u64, value: Scalar) {
        self.inputs.entry(place).or_default().write(offset, value.format.size(), value.into());
    }

    pub(crate) fn read(&mut self, place: Endpoint, offset: u64, format: Format) -> Scalar {
        // An image and a buffer may share a binding, but no bytes.
        if format == Format::Handle {
            return self.generate(place, self.random((place, offset)), format);
        }
        let mut is_new = false;
        let mut generate = |offset, format| {
            is_new = true;
            self.generate(place, self.random((place, offset)), format)
        };
        let value = match self.inputs.get(&place) {
            Some(cells) => cells.read(offset, format, generate),
            None => generate(offset, format),
        };
        if is_new {
            self.set(place, offset, value);
        }
        value
    }

    /// A value for a specialization constant, unless it keeps its default in this round.
    pub(crate) fn specialization(&self, id: u32, format: Format) -> Option<Scalar> {
        let place = Endpoint::Specialization(id);
        let random = self.random(Endpoint::Specialization(id));
        let keeps_default = self.round == 0 || random >> 62 < u64::from(self.round % 4);
        (!keeps_default).then(|| match format {
            // They size arrays and workgroups.
            Format::Int(_) => {
                Scalar::new(format, [1, 2, 4, 1, 2, 3, 8, 0][(random % (7 + u64::from(self.round % 2))) as usize])
            }
            _ => self.generate(place, random, format),
        })
    }

    pub(crate) fn generate(&self, place: Endpoint, random: u64, format: Format) -> Scalar {
        let bits = match format {
            Format::Bool => random,
            Format::Int(width) => self.integer(place, random, width) as u64,
            Format::Float(float) => float.encode(self.float(random, float)),
            Format::Address(width) => (random | 1 << 63) >> (64 - width.min(48)) & !0xf_ffff,
            Format::Handle => (random >> 32) * 0x1_0000_0001,
        };
        Scalar::new(format, bits)
    }

    fn integer(&self, place: Endpoint, random: u64, width: u8) -> i64 {
        let between = |low: i64, high: i64| low + (random % (high - low + 1) as u64) as i64;
        let least = i64::MIN >> (64 - width);
        let width = i64::from(width);
        match STYLES[self.round as usize % STYLES.len()].0 {
            Integers::Between(low, high) => between(low, high),
            Integers::Edges if random >> 62 != 0 => {
                pick(random, &[0, 1, -1, least, !least, least + 1, !least - 1, width, width - 1, 255, 1 << (width / 2)])
                    .unwrap_or(0)
            }
            Integers::Constants if random >> 62 != 0 => {
                pick(random >> 8, &self.dictionary.integers).unwrap_or(0).wrapping_add(between(-3, 3) / 3)
            }
            Integers::Any if place != Endpoint::Class(StorageClass::PushConstant) => random as i64,
            _ => between(1, 6),
        }
    }

    fn float(&self, random: u64, float: Float) -> f64 {
        let sign = if random & 1 == 0 { 1.0 } else { -1.0 };
        let quarters = (random % 29) as f64 / 4.0 - 3.0;
        match STYLES[self.round as usize % STYLES.len()].1 {
            Floats::Between(low, high) => low + unit(random) * (high - low),
            Floats::Edges if random >> 62 != 0 => {
                let edges = [0.0, 0.0, 1.0, 0.5, f64::INFINITY, f64::NAN, float.largest(), float.decode(1), 1e9];
                sign * pick(random >> 8, &edges).unwrap_or(0.0)
            }
            Floats::Constants if random >> 63 != 0 => pick(random, &self.dictionary.floats).unwrap_or(quarters),
            _ => quarters,
        }
    }
}

fn pick<T: Copy>(random: u64, choices: &[T]) -> Option<T> {
    Some(choices[random.checked_rem(choices.len() as u64)? as usize])
}
