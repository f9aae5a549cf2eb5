//! The pass manager, and the passes that legalize, optimize and transform a module.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.

mod checker;
mod context;
mod effects;
mod known_operands;
mod legalize;
mod limits;
mod manager;
mod masked;
mod optimize;
mod pass;
pub mod pipelines;
mod preconditions;
mod registry;
mod retype;
mod strip;
mod transform;

pub use checker::Checking;
pub use context::{Context, Preserve, Refusal, Settings};
pub use effects::Effects;
pub use manager::{Event, Failure, Outcome, run};
pub use pass::Pass;
