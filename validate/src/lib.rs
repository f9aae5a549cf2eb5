//! The validator, and the table of what each instruction requires of its module.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.

mod diagnostic;
mod options;
pub mod requirements;
mod target;
mod validator;

pub use diagnostic::{Diagnostic, Severity};
pub use options::{Limits, Options, Relax};
pub use target::{Client, Target, UnknownTarget};
pub use validator::{Validator, validate};
