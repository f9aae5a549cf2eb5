//! Damage to shader packs.

use crate::random::Rng;

/// Where the checksum of the directory is, and after it the numbers that say how much it covers.
const CHECKSUM: usize = 8;
const HEADER_BYTES: usize = 20;

/// Changes a few bytes. Half of the time the directory then gets a checksum that fits, as a crafted file would have.
pub fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..1 + rng.below(3) {
        let at = rng.below(bytes.len());
        let piece = at..bytes.len().min(at + 1 + rng.below(16));
        match rng.below(16) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, rng.bits() as u8),
            2 => bytes[piece].fill(0),
            3 => bytes[piece].fill(0xFF),
            4..8 => bytes[piece].fill_with(|| rng.bits() as u8),
            _ => bytes[piece].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.below(8)),
        }
    }
    if rng.one_in(2) {
        seal(bytes);
    }
}

fn seal(bytes: &mut [u8]) -> Option<()> {
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let end = HEADER_BYTES + 4 * number(CHECKSUM + 4)? + number(CHECKSUM + 8)?;
    let checksum = crc32fast::hash(bytes.get(CHECKSUM + 4..end)?);
    bytes[CHECKSUM..][..4].copy_from_slice(&checksum.to_le_bytes());
    Some(())
}
