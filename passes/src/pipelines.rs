//! The sequences of passes behind the presets.

use crate::Pass;
use crate::optimize::*;

/// `-O`: the least work for the driver.
pub fn for_speed() -> Vec<Pass> {
    vec![DEAD_GLOBALS]
}

/// `-Os`: the fewest bytes.
pub fn for_size() -> Vec<Pass> {
    vec![DEAD_GLOBALS]
}
