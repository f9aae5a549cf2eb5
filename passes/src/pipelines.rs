//! The sequences of passes behind the presets.

use crate::Pass;
use crate::optimize::*;

/// `--legalize`: the conversions for the version that the output will have.
pub fn legalize(module: &spv_opt_ir::Module, settings: &crate::Settings) -> Vec<Pass> {
    crate::legalize::pipeline(module, settings)
}

/// `-O`: the least work for the driver.
pub fn for_speed() -> Vec<Pass> {
    vec![DEAD_GLOBALS]
}

/// `-Os`: the fewest bytes.
pub fn for_size() -> Vec<Pass> {
    vec![DEAD_GLOBALS]
}
