//! Generated SPIR-V programs for tests and benchmarks.

pub mod decoding;
pub mod files;
pub mod fixture;
pub mod glsl;
pub mod packs;
pub mod random;
pub mod shapes;
