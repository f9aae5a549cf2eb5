//! What the format allows. It bounds the time and memory that any file can take from a reader.

use std::ops::RangeInclusive;

pub(crate) const MAX_MODULES: usize = 1 << 20;
pub(crate) const MAX_MODULE_WORDS: usize = 1 << 24;
pub(crate) const MAX_NAME_BYTES: usize = 1024;
pub(crate) const MAX_BYTES_OF_NAMES: usize = 1 << 26;
/// Of all shapes together, each counting one more than it has operands.
pub(crate) const MAX_SHAPE_WORDS: usize = 1 << 22;
/// Of the trunk, and also of the ancestors of a module after the trunk.
pub(crate) const MAX_INHERITED_WORDS: usize = 1 << 20;
/// Not counting the trunk.
pub(crate) const MAX_ANCESTORS: usize = 16;
pub(crate) const WEIGHT_BITS: RangeInclusive<u8> = 16..=22;

/// Whether `name` is a relative path that stays inside its folder on every system.
pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\\' | ':');
    // Windows drops the dots and spaces at the end of a name.
    let names_a_file = |part: &str| part.bytes().any(|byte| !matches!(byte, b'.' | b' '));
    name.len() <= MAX_NAME_BYTES && !name.contains(is_forbidden) && name.split('/').all(names_a_file)
}
