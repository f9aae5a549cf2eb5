//! The pass manager, and the passes that legalize, optimize and transform a module.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.

mod context;
mod manager;
mod optimize;
mod pass;
pub mod pipelines;
mod registry;
mod strip;

pub use context::{Context, Preserve, Refusal, Settings};
pub use manager::{Checking, Event, Failure, Outcome, run};
pub use pass::Pass;
