//! The validator, and the table of what each instruction requires of its module.
//!
//! This crate is a part of `spv-opt`. Depend on that crate, which re-exports what is stable.
//!
//! `rules` has one file for each chapter of the specifications, written in the terms of `check`. `cache` holds what
//! is worked out once, `driver` runs the rules, `memo` skips them for an instruction like an earlier one, and
//! `incremental` tells which of them an edit concerns.

#[macro_use]
mod check;

mod cache;
mod diagnostic;
mod driver;
mod incremental;
mod memo;
mod options;
pub mod requirements;
mod rules;
mod target;
mod validator;

pub use diagnostic::{Diagnostic, Severity};
pub use options::{Limits, Options, Relax};
#[doc(hidden)]
pub use rules::scopes::has_forbidden_scope_or_semantics;
#[doc(hidden)]
pub use rules::stages::excess_of_mesh_outputs;
pub use spv_opt_ir::analysis::layout::{DescriptorLayout, Descriptors};
pub use target::{Client, Target, UnknownTarget};
#[doc(hidden)]
pub use validator::Witnesses;
pub use validator::{Validator, validate};
