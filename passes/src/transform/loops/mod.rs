//! Transforms that give loops another shape.

mod fission;
mod fusion;
mod peel;
mod pressure;
mod reorder;
mod unroll;
mod unswitch;

use spv_opt_ir::{Inst, Module};

pub(super) use self::peel::PEEL;
pub(super) use self::unswitch::UNSWITCH;

fn is_structure(module: &Module, inst: Inst) -> bool {
    module.op(inst).is_terminator() || module.op(inst).is_merge()
}
