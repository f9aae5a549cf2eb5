//! What it takes to treat a logical pointer as a value.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Load, ReturnValue, Store};
use spv_opt_ir::{Func, Inst, Module, Section, Type, TypeKind};

use super::{Query, Requirement, any_of, descriptors};
use crate::check::contents;

/// For each aggregate that holds pointers which may vary, the storage class that asks for most.
pub(super) struct HeldPointers(FxHashMap<Type, StorageClass>);

impl HeldPointers {
    pub(super) fn new(module: &Module) -> HeldPointers {
        let mut table = HeldPointers(FxHashMap::default());
        let is_aggregate = |&inst: &Inst| matches!(module.op(inst), Op::TypeStruct | Op::TypeArray);
        for ty in module.section(Section::Globals).filter(is_aggregate) {
            let classes = module.ids(ty).filter_map(|constituent| table.class_in(module, Type(constituent)));
            let varying =
                classes.filter(|class| matches!(*class, StorageClass::Workgroup | StorageClass::StorageBuffer));
            if let Some(class) = varying.max_by_key(|&class| class == StorageClass::Workgroup) {
                table.0.insert(Type(ty), class);
            }
        }
        table
    }

    #[inline]
    pub(super) fn class_in(&self, module: &Module, ty: Type) -> Option<StorageClass> {
        module.storage_class(ty).or_else(|| self.0.get(&ty).copied())
    }
}

#[inline]
pub(super) fn require(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let class = match query.op {
        Op::Variable | Op::UntypedVariableKHR => {
            contents(module, inst).and_then(|held| query.table.held_pointers.class_in(module, held))
        }
        Op::Store => module.view(inst).and_then(|store: Store| module.storage_class_of(store.object)),
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            module.id_at(inst, 0).and_then(|first| module.storage_class_of(first))
        }
        _ => module.storage_class_of(inst),
    };
    if let Some(class) = class {
        variable_pointer(query, class);
        if matches!(query.op, Op::Select | Op::Phi | Op::Load | Op::FunctionCall) {
            choice(query, class);
        }
    }
    if let Some(Call { arguments, .. }) = module.view(inst) {
        arguments.iter().for_each(|argument| self::argument(query, argument));
    }
    if query.table.has_logical_addressing && accesses_variable_address(module, inst) {
        query.require(any_of!(VariablePointersStorageBuffer));
    }
}

/// Whether an instruction loads or stores through a physical pointer that under `Logical` addressing is a variable
/// pointer.
#[inline]
pub fn accesses_variable_address(module: &Module, inst: Inst) -> bool {
    let pointer = module.id_at(inst, 0).filter(|_| matches!(module.op(inst), Op::Load | Op::Store));
    pointer.is_some_and(|pointer| {
        matches!(module.op(pointer), Op::Select | Op::Phi | Op::FunctionCall | Op::Load | Op::ConstantNull)
            && module.storage_class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer)
    })
}

/// The result is a pointer that may be one of several.
fn choice(query: &mut Query, class: StorageClass) {
    if class == StorageClass::StorageBuffer {
        let is_checked = query.table.restricts_pointers && matches!(query.op, Op::Select | Op::Phi);
        match spans_buffers(query.module, query.inst) {
            Some(false) => return,
            Some(true) if is_checked => query.require(any_of!(VariablePointers)),
            _ => query.keep(&[Capability::VariablePointers]),
        }
    }
    descriptors::may_be_chosen(query, class);
}

/// Callers in another module may pass any pointer.
pub(super) fn linked_function(query: &mut Query, function: Func) {
    let module = query.module;
    for parameter in module.parameters(function) {
        match module.storage_class_of(parameter) {
            Some(StorageClass::StorageBuffer) => query.keep(&[Capability::VariablePointersStorageBuffer]),
            Some(StorageClass::Workgroup) => query.keep(&[Capability::VariablePointers]),
            _ => {}
        }
    }
}

/// Whether a pointer may lead into more than one buffer; none if a short search cannot tell.
fn spans_buffers(module: &Module, pointer: Inst) -> Option<bool> {
    const MAX_STEPS: usize = 128;
    let mut found = vec![pointer];
    let mut buffer = None;
    let mut is_sure = true;
    for next in 0..MAX_STEPS {
        let Some(&value) = found.get(next) else { return is_sure.then_some(false) };
        let users = |def: Inst, op: Op| module.users(def).take(MAX_STEPS).filter(move |&user| module.op(user) == op);
        let sources: Vec<Inst> = match module.op(value) {
            op if op.is_variable() && module.storage_class_of(value) == Some(StorageClass::StorageBuffer) => {
                let first = *buffer.get_or_insert(value);
                if first != value {
                    return module.op(first).is_variable().then_some(true);
                }
                // Each element of an array of descriptors is a buffer of its own.
                is_sure &= module.pointee_of(value).is_some_and(|held| module.op(held) == Op::TypeStruct);
                continue;
            }
            // Two of these may well name one descriptor.
            Op::BufferPointerEXT => {
                is_sure &= *buffer.get_or_insert(value) == value;
                continue;
            }
            Op::FunctionParameter => {
                let function = module.function_of(value)?;
                let index = module.parameters(function).position(|each| each == value)?;
                let calls = users(function.0, Op::FunctionCall);
                calls.filter_map(|call| module.view::<Call>(call)?.arguments.get(index)).collect()
            }
            Op::FunctionCall => {
                let blocks = module.blocks(module.view::<Call>(value)?.callee).take(MAX_STEPS);
                blocks.filter_map(|block| Some(module.view::<ReturnValue>(module.last(block)?)?.value)).collect()
            }
            Op::Load => {
                let stores = users(module.view::<Load>(value)?.pointer, Op::Store);
                stores.filter_map(|store| Some(module.view::<Store>(store)?.object)).collect()
            }
            _ => module.ids(value).filter(|&operand| module.storage_class_of(operand).is_some()).collect(),
        };
        is_sure &= !matches!(module.op(value), Op::FunctionParameter | Op::FunctionCall | Op::Load);
        for source in sources {
            if found.len() <= MAX_STEPS && !found.contains(&source) {
                found.push(source);
            }
        }
    }
    None
}

/// No capability allows a variable pointer into any other storage class, which the validator refuses by itself.
fn variable_pointer(query: &mut Query, class: StorageClass) {
    let requirement = match class {
        StorageClass::StorageBuffer => any_of!(VariablePointersStorageBuffer),
        StorageClass::Workgroup => any_of!(VariablePointers),
        _ => return,
    };
    query.require(if query.table.restricts_pointers { requirement } else { requirement.possible() });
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
