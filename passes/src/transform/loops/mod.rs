//! Transforms that give loops another shape.

mod fission;
mod fusion;
mod peel;
mod pressure;
mod reorder;
mod unroll;
mod unswitch;

pub(super) use peel::PEEL;
pub(super) use unswitch::UNSWITCH;
