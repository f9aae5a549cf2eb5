//! HLSL front ends leave the storage classes of pointers to be put right once calls are inlined.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Module, Section, Type};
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

/// Whether an HLSL front end has left pointers to buffers in variables. A capability would make those valid, but the
/// source never asked for it.
pub(crate) fn aliases_hlsl_buffers(module: &Module) -> bool {
    let is_hlsl = |inst| module.op(inst) == Op::Source && module.word_at(inst, 0) == Some(SourceLanguage::HLSL.0);
    let holds_pointer = |inst| {
        let held = module.pointee(Type(inst));
        held.is_some_and(|held| module.storage_class(held) == Some(StorageClass::StorageBuffer)) && module.is_used(inst)
    };
    module.section(Section::Sources).any(is_hlsl)
        && !module.has_capability(Capability::VariablePointersStorageBuffer)
        && module.section(Section::Globals).any(holds_pointer)
}
