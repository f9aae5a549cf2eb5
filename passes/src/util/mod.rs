//! Edits and questions that several passes share.

pub(crate) mod branches;
pub(crate) mod known_operands;
pub(crate) mod masked;
pub(crate) mod prune;
pub(crate) mod repair;
pub(crate) mod retype;
pub(crate) mod values;
