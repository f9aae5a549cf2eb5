//! HLSL front ends leave the storage classes of pointers to be put right once calls are inlined.

use spv_opt_validate::Relax;

use crate::Pass;
use crate::util::pointer_types::fix_pointer_types;

pub(crate) const FIX_STORAGE_CLASSES: Pass = Pass::built_in(
    "fix-storage-classes",
    "Gives each pointer the storage class and layout of its variable",
    |editor, cx| {
        for function in cx.edited_functions(editor) {
            fix_pointer_types(editor, function);
        }
        Ok(())
    },
)
.incremental()
.fixing(Relax::HLSL_TYPES);
