//! Replaces decoration groups.

use crate::Pass;

/// Opening an editor does the work, since no pass could edit one target of a group otherwise.
pub(super) const FLATTEN_DECORATIONS: Pass = Pass::built_in(
    "flatten-decorations",
    "Replaces decoration groups by a decoration on each target, as every pass does",
    |_, _| Ok(()),
);
