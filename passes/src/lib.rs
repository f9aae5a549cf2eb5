//! The pass manager, and the passes that legalize, optimize and transform a module.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.

mod checker;
mod context;
mod hlsl;
mod legalize;
mod limits;
mod manager;
mod optimize;
mod pass;
pub mod pipelines;
mod preconditions;
mod registry;
mod retries;
pub mod stages;
mod strip;
mod transform;
mod util;

pub use checker::Checking;
pub use context::{Context, Preserve, Refusal, Settings};
pub use manager::{Event, Failure, Outcome};
#[doc(hidden)]
pub use optimize::simplify::pattern as peephole;
pub use pass::Pass;
pub use retries::{Job, Schedule, run};
pub use transform::{Packing, has_spec_constant};
pub use util::phis::fit_phis;
pub use util::prune::prune;
