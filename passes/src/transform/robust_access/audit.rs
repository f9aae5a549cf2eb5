//! Makes sure that clamping the indices is enough: each pointer comes from a variable, and is used only for what it
//! points to.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::{AddressingModel, Capability, ExtSet, Op, OpClass, StorageClass};
use spv_opt_ir::view::{Atomic, Extract, Insert, Store, UntypedArrayLength, UntypedVariable, Words};
use spv_opt_ir::{Inst, Module, Type};

use super::chains::Chain;
use super::{MALFORMED, Reason};

pub(super) fn module(module: &Module) -> Result<(), Reason> {
    if !module.has_capability(Capability::Shader) {
        return Err("only the accesses of a shader can be kept in bounds");
    }
    if module.models().is_none_or(|models| models.addressing != AddressingModel::Logical) {
        return Err("a physical pointer has no bounds, so the addressing model must be Logical");
    }
    if module.has_capability(Capability::VariablePointersStorageBuffer) {
        return Err("a variable pointer may be null or step out of its array, so it cannot be kept in bounds");
    }
    Ok(())
}

/// A walk in the order of the module.
#[derive(Default)]
pub(super) struct Audit {
    /// What each untyped pointer is known to point to.
    pointees: FxHashMap<Inst, Type>,
}

impl Audit {
    pub(super) fn instruction(&mut self, module: &Module, inst: Inst) -> Result<(), Reason> {
        let is_pointer = |&value: &Inst| module.storage_class_of(value).is_some();
        let op = module.op(inst);
        if matches!(op, Op::ExtractSubArrayQCOM | Op::WritePackedPrimitiveIndices4x8NV) || op.class() == OpClass::Tensor
        {
            return Err("it takes an index whose bound is not known");
        }
        check_literal_indices(module, inst)?;
        if module.block_of(inst).is_some() && !module.is_non_semantic(inst) && !module.is_debug_info(inst) {
            module.ids(inst).filter(is_pointer).try_for_each(|pointer| self.check_use(module, inst, pointer))?;
        }
        if is_pointer(&inst) { self.check_origin(module, inst) } else { Ok(()) }
    }

    fn pointee(&self, module: &Module, pointer: Inst) -> Option<Type> {
        module.pointee_of(pointer).or_else(|| self.pointees.get(&pointer).copied())
    }

    fn check_origin(&mut self, module: &Module, pointer: Inst) -> Result<(), Reason> {
        let pointee = match module.op(pointer) {
            Op::Variable | Op::FunctionParameter | Op::ImageTexelPointer => module.pointee_of(pointer),
            Op::UntypedVariableKHR => module.view(pointer).and_then(|it: UntypedVariable| it.data_type),
            Op::CopyObject => module.ids(pointer).find_map(|source| self.pointee(module, source)),
            _ => {
                let chain = Chain::of(module, pointer).ok_or("it gives a pointer that no variable bounds")?;
                Some(chain.result_type(module).ok_or(MALFORMED)?)
            }
        };
        if module.pointee_of(pointer).is_none() {
            self.pointees.extend(pointee.map(|pointee| (pointer, pointee)));
        }
        Ok(())
    }

    fn check_use(&self, module: &Module, user: Inst, pointer: Inst) -> Result<(), Reason> {
        let pointee = self.pointee(module, pointer);
        let pointee = pointee.ok_or("the size behind an untyped pointer is not known; a parameter needs inlining")?;
        let op = module.op(user);
        let accessed = match op {
            Op::CopyObject | Op::FunctionCall | Op::ArrayLength | Op::ImageTexelPointer => return Ok(()),
            Op::Load => module.type_of(user),
            Op::Store => module.view(user).and_then(|store: Store| module.type_of(store.object)),
            Op::AtomicStore => module.view(user).and_then(|store: Atomic| module.type_of(store.value?)),
            Op::CopyMemory => module.ids(user).find_map(|side| module.pointee_of(side)),
            Op::UntypedArrayLengthKHR => module.view(user).map(|it: UntypedArrayLength| it.structure),
            _ if op.class() == OpClass::Atomic => module.type_of(user),
            _ => match Chain::of(module, user) {
                Some(chain) => Some(chain.base_type),
                None if uses_whole_object(module, user, pointer) => return Ok(()),
                None => return Err("it may reach beyond what its pointer points to"),
            },
        };
        match accessed.is_some_and(|accessed| fits_in(module, accessed, pointee)) {
            true => Ok(()),
            false => Err("it takes memory for another type, which may be larger"),
        }
    }
}

fn fits_in(module: &Module, accessed: Type, pointee: Type) -> bool {
    let bits = |ty| Some(u64::from(module.width(ty)?) * u64::from(module.lanes(ty)));
    accessed == pointee || bits(accessed).zip(bits(pointee)).is_some_and(|(accessed, held)| accessed <= held)
}

/// Whether a pointer stands for a handle or a payload, or goes to a function like `modf` that takes it as one value.
fn uses_whole_object(module: &Module, user: Inst, pointer: Inst) -> bool {
    use StorageClass as Class;
    let Some(pointee) = module.pointee_of(pointer) else { return false };
    let is_payload = matches!(
        module.storage_class_of(pointer),
        Some(Class::RayPayloadKHR | Class::IncomingRayPayloadKHR | Class::CallableDataKHR)
            | Some(Class::IncomingCallableDataKHR | Class::TaskPayloadWorkgroupEXT)
            | Some(Class::HitObjectAttributeNV | Class::HitObjectAttributeEXT)
    );
    let is_handle = matches!(module.op(pointee), Op::TypeRayQueryKHR | Op::TypeHitObjectNV | Op::TypeHitObjectEXT);
    let is_function = matches!(module.ext_set(user), Some(ExtSet::Glsl | ExtSet::AmdExplicitVertexParameter));
    let accesses_memory = module.op(user).class() == OpClass::Memory || module.op(user).info().is_none();
    (is_payload || is_handle || is_function) && !accesses_memory
}

/// Validation cannot hold a literal to a length that waits for specialization.
fn check_literal_indices(module: &Module, inst: Inst) -> Result<(), Reason> {
    let extraction = module.view(inst).map(|it: Extract| (it.composite, it.indices));
    let access: Option<(Inst, Words)> = extraction.or(module.view(inst).map(|it: Insert| (it.composite, it.indices)));
    let Some((composite, indices)) = access else { return Ok(()) };
    let mut ty = module.type_of(composite).ok_or(MALFORMED)?;
    for index in indices.iter() {
        if index >= module.constituent_count(ty).unwrap_or(1) {
            return Err("a literal index may exceed a length that is not constant; specialize the module first");
        }
        ty = module.constituent_type(ty, index).ok_or(MALFORMED)?;
    }
    Ok(())
}
