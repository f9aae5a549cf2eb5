//! What it takes to treat a logical pointer as a value.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Call;
use spv_opt_ir::{Inst, TypeKind};

use super::{Query, Requirement, any_of};

#[inline]
pub(super) fn require(query: &mut Query) {
    let (module, inst) = (query.module, query.inst);
    let class = match query.op {
        Op::Variable | Op::UntypedVariableKHR => module.pointee_of(inst).and_then(|held| module.storage_class(held)),
        Op::Store => module.id_at(inst, 1).and_then(|object| module.storage_class_of(object)),
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            module.id_at(inst, 0).and_then(|first| module.storage_class_of(first))
        }
        _ => module.storage_class_of(inst),
    };
    if let Some(class) = class {
        variable_pointer(query, class);
    }
    if let Some(Call { arguments, .. }) = module.view(inst) {
        arguments.iter().for_each(|argument| self::argument(query, argument));
    }
}

/// No capability allows a variable pointer into any other storage class, which the validator refuses by itself.
fn variable_pointer(query: &mut Query, class: StorageClass) {
    let requirement = match class {
        StorageClass::StorageBuffer => any_of!(VariablePointersStorageBuffer),
        StorageClass::Workgroup => any_of!(VariablePointers),
        _ => return,
    };
    query.require(if query.facts.restricts_pointers { requirement } else { requirement.possible() });
}

fn argument(query: &mut Query, argument: Inst) {
    let is_whole_object = query.module.op(argument).is_variable() || query.module.op(argument) == Op::FunctionParameter;
    match query.module.storage_class_of(argument) {
        Some(StorageClass::Workgroup) if is_whole_object => {}
        Some(class) => variable_pointer(query, class),
        None => {}
    }
}

#[inline]
pub(super) fn bitcast(query: &mut Query) {
    let module = query.module;
    let Some(operand) = module.id_at(query.inst, 0) else { return };
    let converts = |pointer, vector| {
        module.storage_class_of(pointer).is_some() && matches!(module.kind_of(vector), TypeKind::Vector { .. })
    };
    let allowed = Requirement::since(Version::V1_5).or_extension(&[Extension::KHR_physical_storage_buffer]);
    query.require_if(converts(operand, query.inst) || converts(query.inst, operand), allowed);
}
