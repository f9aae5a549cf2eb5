//! Mends the opcodes of debug information, for front ends that do not track the order in which they emit it.

use spv_opt_validate::Relax;

use crate::Pass;
use crate::util::forward_references::mark_forward_references;

pub(crate) const MARK_FORWARD_REFERENCES: Pass = Pass::built_in(
    "mark-forward-references",
    "Uses OpExtInstWithForwardRefsKHR exactly where a non-semantic instruction refers forward",
    |editor, _| {
        mark_forward_references(editor);
        Ok(())
    },
)
.fixing(Relax::FORWARD_REFERENCES);
