//! Sets of capabilities and of extensions, as bits.

use std::fmt;

use crate::generated::tables::{CAPABILITY_COUNT, CAPABILITY_ROWS, EXTENSION_NAMES};
use crate::{Capability, Extension, OperandKind};

impl Capability {
    /// Every known capability, in order.
    pub fn all() -> impl Iterator<Item = Capability> {
        (0..CAPABILITY_COUNT).map(Capability::in_row)
    }

    /// The capabilities that declaring this one also declares, not counting what those imply in turn.
    pub fn implies(self) -> &'static [Capability] {
        self.row().map_or(&[], |row| OperandKind::Capability.enumerants()[row].availability().capabilities())
    }

    #[inline]
    fn row(self) -> Option<usize> {
        CAPABILITY_ROWS.get(self.0 as usize).map(|&row| usize::from(row)).filter(|&row| row < CAPABILITY_COUNT)
    }

    fn in_row(row: usize) -> Capability {
        Capability(OperandKind::Capability.enumerants()[row].value())
    }
}

impl Extension {
    #[inline]
    fn row(self) -> Option<usize> {
        Some(self.0.into())
    }

    fn in_row(row: usize) -> Extension {
        Extension(row as u16)
    }
}

macro_rules! bit_set {
    ($(#[$doc:meta])* $set:ident of $item:ident, $count:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $set([u64; $count.div_ceil(64)]);

        impl $set {
            /// Whether `item` is in the set.
            #[inline]
            pub fn contains(&self, item: $item) -> bool {
                item.row().is_some_and(|row| self.0[row / 64] >> (row % 64) & 1 != 0)
            }

            /// Whether one of `items` is in the set.
            #[inline]
            pub fn contains_any(&self, items: &[$item]) -> bool {
                items.iter().any(|&item| self.contains(item))
            }

            /// Adds `item`.
            #[inline]
            pub fn insert(&mut self, item: $item) {
                if let Some(row) = item.row() {
                    self.0[row / 64] |= 1 << (row % 64);
                }
            }

            /// Takes `item` out.
            pub fn remove(&mut self, item: $item) {
                if let Some(row) = item.row() {
                    self.0[row / 64] &= !(1 << (row % 64));
                }
            }

            /// Whether the set has no member.
            pub fn is_empty(&self) -> bool {
                *self == $set::default()
            }

            /// The members that are not in `other`.
            pub fn without(&self, other: &$set) -> $set {
                $set(std::array::from_fn(|word| self.0[word] & !other.0[word]))
            }

            /// The members, in order.
            pub fn iter(&self) -> impl Iterator<Item = $item> + use<> {
let mut words = self.0;
let mut word = 0;
                std::iter::from_fn(move || {
                    while *words.get(word)? == 0 {
                        word += 1;
                    }
                    let bit = words[word].trailing_zeros() as usize;
                    words[word] &= words[word] - 1;
                    Some($item::in_row(word * 64 + bit))
                })
            }
        }

        impl FromIterator<$item> for $set {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> $set {
                let mut set = $set::default();
                for item in items {
                    set.insert(item);
                }
                set
            }
        }

        impl fmt::Debug for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_set().entries(self.iter()).finish()
            }
        }
    };
}

bit_set! {
    /// A set of known capabilities. It ignores unknown ones.
    CapabilitySet of Capability, CAPABILITY_COUNT
}

bit_set! {
    /// A set of known extensions.
    ExtensionSet of Extension, EXTENSION_NAMES.len()
}

impl CapabilitySet {
    /// Adds `capability` and all that it implies.
    pub fn declare(&mut self, capability: Capability) {
        self.insert(capability);
        capability.implies().iter().for_each(|&implied| self.declare(implied));
    }

    /// Adds `capability` and all that a device must support with it.
    ///
    /// That is less than it implies in one case: primitive culling serves ray queries or ray tracing pipelines, and the
    /// grammar lists both for want of a way to say "either".
    pub fn enable(&mut self, capability: Capability) {
        self.insert(capability);
        let needed = match capability {
            Capability::RayTraversalPrimitiveCullingKHR => &[Capability::Shader],
            _ => capability.implies(),
        };
        for &implied in needed {
            self.enable(implied);
        }
    }
}
