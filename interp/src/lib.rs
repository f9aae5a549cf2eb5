//! A reference interpreter for SPIR-V, and a check that two modules behave alike.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.
//!
//! [`compare`] runs both modules on the same generated inputs, round after round. Every value of the first run
//! carries what a correct implementation could have made of it: the bits that are undefined, and the distance that
//! permitted float rewrites can explain. The second run has to stay within that.

mod cells;
mod compare;
mod endpoint;
mod float;
mod globals;
mod machine;
mod math;
mod ops;
mod program;
mod shape;
#[cfg(test)]
mod tests;
mod value;
mod verdict;
mod world;

pub use compare::{Options, compare, compare_stages};
pub use verdict::{Coverage, Difference, Reason, Verdict};
