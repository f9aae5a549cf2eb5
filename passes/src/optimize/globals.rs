//! The passes whose work other passes do too, and which therefore lives in `util`.

use crate::Pass;
use crate::util::dead_globals::{remove_dead_functions, remove_dead_globals};
use crate::util::spec_constants::fold_spec_constants;

pub(crate) const FOLD_SPEC_CONSTANTS: Pass = Pass::built_in(
    "fold-spec-constants",
    "Folds the specialization constants that depend on none that is open",
    |editor, _| fold_spec_constants(editor),
);

pub(crate) const DEAD_FUNCTIONS: Pass =
    Pass::built_in("dead-functions", "Removes functions that nothing calls", |editor, _| {
        remove_dead_functions(editor);
        Ok(())
    })
    .incremental();

pub(crate) const DEAD_GLOBALS: Pass =
    Pass::built_in("dead-globals", "Removes unused functions, variables, constants and types", |editor, cx| {
        remove_dead_globals(editor, cx.preserve());
        Ok(())
    })
    .incremental();
