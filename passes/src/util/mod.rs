//! Edits and questions that several passes share.

pub(crate) mod aggregates;
pub(crate) mod bindings;
pub(crate) mod branches;
pub(crate) mod copy_logical;
pub(crate) mod dead_globals;
pub(crate) mod declarations;
pub(crate) mod descriptors;
pub(crate) mod flow;
pub(crate) mod forward_references;
pub(crate) mod known_operands;
pub(crate) mod loops;
pub(crate) mod masked;
pub(crate) mod memory_model;
pub(crate) mod merge;
pub(crate) mod phis;
pub(crate) mod pointer_types;
pub(crate) mod prune;
pub(crate) mod repair;
pub(crate) mod retype;
pub(crate) mod signedness;
pub(crate) mod spec_constants;
pub(crate) mod values;
pub(crate) mod variables;
pub(crate) mod varyings;
pub(crate) mod volatile;
