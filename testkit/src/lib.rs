//! Generated SPIR-V programs for tests and benchmarks.

pub mod fixture;
pub mod random;
pub mod shapes;
