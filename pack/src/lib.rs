//! Shader packs: many SPIR-V modules in little space, with any one at hand. `spv-opt --pack` makes them.
//!
//! ```no_run
//! let bytes = std::fs::read("shaders.spvpack")?;
//! let pack = spv_opt_pack::Pack::open(&bytes)?;
//! let words: Vec<u32> = pack.read("sky/clouds.frag.spv")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The reader knows nothing of the SPIR-V grammar: a pack describes its own instructions. The format is specified in
//! `docs/pack-format.md`, and every number in the model is a part of it. Only the writer's choices may change.
#![forbid(unsafe_code)]

mod coder;
mod directory;
mod error;
mod hash;
mod limits;
mod model;
mod predictor;
mod read;
mod reuse;
mod shape;
mod text;
mod walk;
#[cfg(feature = "write")]
mod write;

pub use error::ReadError;
pub use read::{Entry, Pack};
#[cfg(feature = "write")]
pub use write::{WriteError, Writer};
