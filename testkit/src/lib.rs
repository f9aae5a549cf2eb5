//! Generated SPIR-V programs for tests and benchmarks.
