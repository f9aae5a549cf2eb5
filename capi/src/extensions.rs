//! The functions that SPIRV-Tools does not have.

use std::ffi::c_char;

use spv_opt::Pass;

use crate::boundary::text;
use crate::optimizer::{register, spv_optimizer_t};

/// Adds the passes of `--legalize`, which make a module right for the optimizer's environment: its version,
/// capabilities, extensions and decorations.
#[unsafe(no_mangle)]
pub extern "C" fn spv_opt_register_legalize(optimizer: Option<&mut spv_optimizer_t>) {
    register(optimizer, |job| Ok(job.legalize()));
}

/// Adds a pass that freezes the specialization constant with this id or name, like `"3"`, at a value, like `"0.5"`.
/// The run fails if the module has no such constant or the value does not fit it. Returns false for a null argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spv_opt_register_specialize(
    optimizer: Option<&mut spv_optimizer_t>,
    constant: *const c_char,
    value: *const c_char,
) -> bool {
    let arguments = unsafe { text(constant).zip(text(value)) };
    arguments
        .is_some_and(|(constant, value)| register(optimizer, |job| Ok(job.pass(Pass::specialize(&constant, &value)))))
}
