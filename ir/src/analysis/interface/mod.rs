//! What a module shows to the pipeline: its entry points, the globals that each uses, and the locations of its inputs
//! and outputs.

mod descriptors;
mod entry_points;
mod live_inputs;
mod locations;
mod stages;
mod used_globals;
mod varyings;

pub use descriptors::{Descriptor, DescriptorType, contents};
pub use entry_points::{EntryPoints, EntrySet, Reach};
pub use live_inputs::{LiveInputs, live_inputs};
pub use locations::{Assignment, LocationRange, LocationSpace, Locations};
pub use stages::Stages;
pub use used_globals::UsedGlobals;
pub use varyings::{MAX_LOCATIONS, Slot, Varying, has_open_length};
