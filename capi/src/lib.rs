//! The C library of `spv-opt`: the C interface of SPIRV-Tools under its names and ABI, and some functions of our own.
//! The headers in `include` declare and describe them.
//!
//! # Safety
//!
//! A handle may be anything: one that this library did not make, or has destroyed, is never followed. Every other
//! pointer is null or points to what its type says: to as many elements as the count beside it, or to a string that
//! ends in a NUL. No thread uses an object while another changes or destroys it, and no callback unwinds.
#![allow(unsafe_code, non_camel_case_types, non_snake_case)]

#[macro_use]
mod beside;

mod boundary;
mod callbacks;
mod context;
mod environment;
mod extensions;
mod handle;
mod operand_types;
mod optimizer;
mod options;
mod other_tools;
mod pack;
mod parser;
mod prepared;
mod programs;
mod reports;
mod results;
mod stages;
