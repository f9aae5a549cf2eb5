//! The hash from which every context is made. Its upper bits are the good ones.

#[inline(always)]
pub(crate) fn mix(hash: u32, value: u32) -> u32 {
    (hash.rotate_left(15) ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B1)
}

/// Mixes the later values into the first, from left to right.
macro_rules! hash {
    ($first:expr $(, $value:expr)+) => {{
        let hash = $crate::hash::mix(0, $first as u32);
        $(let hash = $crate::hash::mix(hash, $value as u32);)+
        hash
    }};
}
pub(crate) use hash;

/// The place of `hash` in a table of `1 << bits` entries.
#[inline(always)]
pub(crate) fn place(hash: u32, bits: u32) -> usize {
    (hash >> (u32::BITS - bits)) as usize
}
