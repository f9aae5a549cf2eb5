//! The C library of `spv-opt`: the optimizer and validator functions of SPIRV-Tools under their names and ABI, and a
//! few more. `cargo xtask header` writes the headers in `include` from these sources.
//!
//! # Safety
//!
//! Every pointer is null or points to what its type says: to an object that this library made and has not destroyed,
//! to as many elements as the count beside it, or to a string that ends in a NUL. A null pointer is never followed.
#![allow(unsafe_code, non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::missing_safety_doc)]

mod boundary;
pub mod environment;
pub mod extensions;
pub mod optimizer;
pub mod options;
pub mod results;
pub mod validator;
