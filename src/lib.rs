//! A SPIR-V legalizer, optimizer and validator, and a framework for passes of your own.
//!
//! ```
//! use spv_opt::{Optimizer, Target};
//!
//! let input = std::fs::read("examples/brighten.spvasm")?;
//! let output = Optimizer::new().target(Target::Spv1_5).legalize().optimize_for_size().run(&input)?;
//! assert_eq!(output.words()[1], 0x0001_0500);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Optimizer`] takes words, bytes, assembly or a [`Module`](ir::Module): see [`Input`]. It validates the input, and
//! again after each pass. The library never prints or exits, and uses no files, clocks or threads.
//!
//! | To | Use |
//! |---|---|
//! | Validate | [`validate`], or [`Optimizer::validate`] with options |
//! | Legalize or optimize | [`Optimizer::legalize`], [`Optimizer::optimize`], [`Optimizer::flags`] |
//! | Specialize at pipeline creation | [`Optimizer::prepare`] |
//! | Link modules | [`Optimizer::link`] |
//! | Check or optimize the stages of a pipeline together | [`Optimizer::validate_stages`], [`Optimizer::run_stages`] |
//! | See what a module requires | [`Optimizer::explain`] |
//! | Check against a device | [`Optimizer::profile`] |
//! | Step around one pass | [`Optimizer::pipeline`], [`Optimizer::pass_limit`], [`Optimizer::skip_pass`] |
//! | Ship many modules in little space | `pack::Writer` and `pack::Pack`, with the feature `pack` |
//! | Write a pass | [`Pass::new`], over an [`Editor`](ir::Editor) and its [`Builder`](ir::Builder) |
//!
//! What these pages document is stable. Hidden items, and the other `spv-opt-*` crates by themselves, are not.

mod device;
mod error;
mod explain;
pub mod flags;
mod input;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod khronos;
mod link;
mod optimizer;
mod pipeline;
mod prepared;
mod size_guard;
mod sizes;
mod specialize;
mod stages;
mod summary;
mod verify;
mod warnings;

pub use device::{Profile, ProfileError};
pub use error::Error;
pub use explain::{Declaration, Explanation, FeatureNeed, LimitNeed, Need, UnknownDeclaration};
pub use input::Input;
pub use link::LinkOptions;
pub use optimizer::{Optimizer, Output};
pub use prepared::{Prepared, SpecEntry, SpecValue};
pub use sizes::CodeSizes;
pub use spv_opt_interp::{Coverage, Difference, Options as VerifyOptions, Reason as NotVerified, Verdict};
pub use spv_opt_ir as ir;
pub use spv_opt_ir::analysis::Effects;
#[cfg(feature = "pack")]
pub use spv_opt_pack as pack;
pub use spv_opt_passes::{Checking, Context, Event, Packing, Pass, Preserve, Refusal, fit_phis, prune};
pub use spv_opt_validate::{Client, Diagnostic, Limits, Relax, Severity, Target, UnknownTarget};
pub use summary::Summary;

/// Checks a module for a target, and returns the warnings. [`Optimizer::validate`] takes more options.
pub fn validate(input: impl Input, target: Target) -> Result<Vec<Diagnostic>, Error> {
    Optimizer::new().target(target).validate(input)
}

#[cfg(doctest)]
#[doc = include_str!("../docs/custom-passes.md")]
struct CustomPasses;
