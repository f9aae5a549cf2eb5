//! What a global variable requires, by its storage class.

use spv_opt_ir::grammar::*;

use super::{Query, Requirement, any_of, descriptors, interface};
use crate::check::contents;

pub(super) fn require(query: &mut Query) {
    match query.module.storage_class_of(query.inst) {
        Some(StorageClass::Input | StorageClass::Output) => interface::variable(query),
        Some(StorageClass::Workgroup) => workgroup(query),
        Some(StorageClass::PushConstant) => query.keep(&[Capability::PushConstantBanksNV]),
        Some(class) if descriptors::lie_in(class) => resource(query, class),
        _ => {}
    }
}

fn resource(query: &mut Query, class: StorageClass) {
    let module = query.module;
    let is_unsized = contents(module, query.inst).is_some_and(|held| module.op(held) == Op::TypeRuntimeArray);
    let is_checked = query.table.target.is_vulkan() && class != StorageClass::TileAttachmentQCOM;
    query.require_if(is_unsized, any_of!(RuntimeDescriptorArray).enforced_if(is_checked));
    // Each access chain may take an untyped variable for something else.
    if query.op == Op::UntypedVariableKHR {
        query.keep(&[Capability::RuntimeDescriptorArray]);
        descriptors::may_be_chosen(query, class);
    }
}

fn workgroup(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let is_block = contents(module, inst).is_some_and(|held| module.has_decoration(held, Decoration::Block));
    query.require_if(is_block, any_of!(WorkgroupMemoryExplicitLayoutKHR).overlooked());
    // Without untyped pointers, blocks overlap and no other variable may stand beside them.
    let overlaps = is_block && module.has_decoration(inst, Decoration::Aliased);
    if !overlaps && (is_block || module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)) {
        query.keep(&[Capability::UntypedPointersKHR]);
    }
}
