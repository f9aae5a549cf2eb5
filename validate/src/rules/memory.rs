//! Loads, stores, copies and their memory operands, and the other instructions that take a pointer.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::view::{ArrayLength, CopyMemory, Load, Store, UntypedArrayLength};
use spv_opt_ir::{Inst, Type, TypeKind};

use super::access_chains::root;
use super::{alike, block_layout, scopes, variables};
use crate::Relax;
use crate::cache::Holds;
use crate::check::*;

pub(super) const TYPED: TypeConstraint = declared_by(Op::TypePointer);
pub(super) const UNTYPED: TypeConstraint = declared_by(Op::TypeUntypedPointerKHR);
const LENGTH: TypeConstraint = UINT.either_bits(32, 64);
pub(super) const BUFFERS: &[Class] = &[Class::StorageBuffer, Class::PhysicalStorageBuffer, Class::Uniform];

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo(can_memoize_access)] Load, then load;
    #[memo(can_memoize_access)] Store, then store;
    CopyMemory (POINTER, POINTER), then copy;
    CopyMemorySized (POINTER, POINTER, INT), then copy_sized;
    ArrayLength (TYPED) -> LENGTH, then array_length;
    UntypedArrayLengthKHR (ANY, UNTYPED) -> LENGTH, then array_length;
    PtrEqual | PtrNotEqual (POINTER, POINTER) -> BOOL, then compare;
    PtrDiff (POINTER, VALUE.type_of(0)) -> INT, then compare;
    GenericPtrMemSemantics (VALUE.behind(&[Class::Generic])) -> INT32;
    LifetimeStart | LifetimeStop (VALUE.behind(&[Class::Function]));
    BufferPointerEXT -> VALUE.behind(&[Class::StorageBuffer, Class::Uniform]), then buffer_pointer;
    PredicatedLoadINTEL (SAME.behind(&[]), BOOL, SAME) -> ANY_NUMBERS, then predicated;
    PredicatedStoreINTEL (VALUE.type_of(1).behind(&[]), ANY_NUMBERS, BOOL), then predicated;
};

/// Where a pointer operand leads.
#[derive(Clone, Copy)]
pub(super) struct PointerType {
    pub class: Class,
    /// None for an untyped pointer.
    pub pointee: Option<Type>,
}

#[inline(always)]
pub(super) fn pointer_type(c: &Check, index: usize) -> Result<PointerType> {
    type_of_pointer(c, c.id(index)?)
}

#[inline(always)]
fn type_of_pointer(c: &Check, pointer: Inst) -> Result<PointerType> {
    let ty = c.type_of_value(pointer)?;
    let Some(class) = c.storage_class(ty) else {
        fail!("not-a-pointer", "expected a pointer, but {} is {}", pointer, ty)
    };
    Ok(PointerType { class, pointee: c.pointee(ty) })
}

/// The [`pointer_type`] of a pointer that is read or written through.
#[inline(always)]
pub(super) fn accessed(c: &Check, index: usize) -> Result<PointerType> {
    let pointer = c.id(index)?;
    let memory = pointer_type(c, index)?;
    let origin = c.op(pointer);
    if !matches!(origin, Op::Variable | Op::AccessChain) && c.addressing == AddressingModel::Logical {
        let leads_somewhere = match origin {
            _ if c.relaxes(Relax::HLSL_TYPES) && !c.restricts_pointers => true,
            Op::Undef | Op::PoisonKHR | Op::CompositeExtract | Op::Bitcast | Op::ExtInst | Op::SpecConstantOp => false,
            Op::Select | Op::Phi | Op::FunctionCall | Op::Load | Op::ConstantNull if !c.restricts_pointers => {
                c.declares(Capability::VariablePointersStorageBuffer)
            }
            _ => true,
        };
        ensure!(leads_somewhere, "logical-pointer", "memory cannot be reached through {}, an {}", pointer, origin);
    }
    Ok(memory)
}

/// Not if the rules look at the stage, at the pointer's root or at the value of a scope.
fn can_memoize_access(c: &Check) -> bool {
    let Ok(PointerType { class, pointee: Some(_) }) = pointer_type(c, 0) else { return false };
    let is_store = c.op == Op::Store;
    let is_restricted =
        if is_store { matches!(class, Class::Uniform | Class::HitAttributeKHR) } else { class == Class::Output };
    let has_scope = c.module.ids(c.inst).count() > 1 + usize::from(is_store);
    !is_restricted && !has_scope
}

fn load(c: &Check) -> Result {
    let memory = accessed(c, 0)?;
    let ty = c.result()?;
    match memory.pointee {
        Some(pointee) => {
            ensure!(c.is_taken_for(pointee, ty), "load-type", "the pointer leads to {}, but {} is loaded", pointee, ty)
        }
        None => through_untyped(c, memory.class, ty)?,
    }
    let has_size = !c.holds(ty, Holds::RUNTIME_ARRAY) || c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION);
    ensure!(has_size, "runtime-array", "{} has no size, so it cannot be loaded", ty);
    if memory.class == Class::Output {
        c.only_in(!Stages::MESH_EXT, 7107, "reading an output")?;
    }
    memory_operands(c, 1, &[memory], Direction::Read).map(drop)
}

fn through_untyped(c: &Check, class: Class, ty: Type) -> Result {
    let heap = match c.op(ty) {
        Op::TypeSampler => Some((BuiltIn::SamplerHeapEXT, 11336)),
        Op::TypeImage => Some((BuiltIn::ResourceHeapEXT, 11337)),
        Op::TypeAccelerationStructureKHR => Some((BuiltIn::ResourceHeapEXT, 11339)),
        _ => None,
    };
    if c.is_vulkan
        && let Some((heap, vuid)) = heap
    {
        let Load { pointer, .. } = c.view()?;
        let base = root(c, pointer);
        let fits = !variables::is_heap(c, base) || c.built_in(base) == Some(heap);
        ensure!(fits, ("descriptor-heap", vuid), "{} comes from {}, which {} is not", ty, heap, base);
    }
    block_layout::untyped_access(c, class, ty)
}

fn store(c: &Check) -> Result {
    let memory = accessed(c, 0)?;
    let Store { pointer, object, .. } = c.view()?;
    let ty = c.type_of_value(object)?;
    ensure!(c.op(ty) != Op::TypeVoid, "store-type", "{} is void, so there is nothing to store", object);
    match memory.pointee {
        Some(pointee) => ensure!(
            c.is_taken_for(ty, pointee) || c.relaxes(Relax::STRUCT_STORE) && alike::are_laid_out_alike(c, pointee, ty),
            "store-type",
            "{} points to {}, but the stored value {} is {}",
            pointer,
            pointee,
            object,
            ty
        ),
        None => block_layout::untyped_access(c, memory.class, ty)?,
    }
    match memory.class {
        Class::UniformConstant | Class::Input | Class::PushConstant | Class::ShaderRecordBufferKHR => {
            fail!("read-only", "{} points into {}, which is read-only", pointer, memory.class)
        }
        Class::HitAttributeKHR => c.only_in(!Stages::HIT, 4703, "writing a hit attribute")?,
        Class::Uniform if c.is_vulkan => {
            let variable = Some(root(c, pointer)).filter(|&base| c.op(base) == Op::Variable);
            let block = variable.and_then(|variable| c.pointee_of(variable)).map(|ty| c.without_array(ty));
            let is_uniform = block.is_some_and(|block| c.has_decoration(block, Decoration::Block));
            ensure!(!is_uniform, ("read-only", 6925), "{} points into a uniform block, which is read-only", pointer);
        }
        _ => {}
    }
    let is_opaque = c.holds(ty, Holds::IMAGE_OR_SAMPLER | Holds::SAMPLED_IMAGE | Holds::ACCELERATION_STRUCTURE);
    if is_opaque && c.is_vulkan && !c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) {
        return Err(problem!(("store-handle", 6924), "in Vulkan a value of {} cannot be stored", ty)
            .hint("for the raw output of an HLSL compiler, use `--legalize-hlsl`"));
    }
    memory_operands(c, 2, &[memory], Direction::Write).map(drop)
}

fn copy(c: &Check) -> Result {
    let CopyMemory { target, source, .. } = c.view()?;
    let target = type_of_pointer(c, target)?;
    let source = type_of_pointer(c, source)?;
    let Some(copied) = target.pointee.or(source.pointee) else { fail!("copy-type", "neither pointer is typed") };
    ensure!(c.op(copied) != Op::TypeVoid, "copy-type", "void cannot be copied");
    let from = source.pointee.unwrap_or(copied);
    ensure!(c.is_taken_for(from, copied), "copy-type", "the target is {}, but the source is {}", copied, from);
    copy_operands(c, 2, [target, source])
}

fn copy_sized(c: &Check) -> Result {
    if let Some(size) = c.constant_int(c.id(2)?) {
        ensure!(size > 0, "copy-size", "a copy takes at least one byte, not {}", size);
    }
    copy_operands(c, 3, [pointer_type(c, 0)?, pointer_type(c, 1)?])
}

/// One set of operands serves both pointers. Of two, the first is the target's.
fn copy_operands(c: &Check, index: usize, pointers: [PointerType; 2]) -> Result {
    let second = memory_operands(c, index, &pointers, Direction::Both)?;
    if second < c.operands.len() {
        memory_operands(c, index, &pointers, Direction::Write)?;
        memory_operands(c, second, &pointers, Direction::Read)?;
    }
    Ok(())
}

fn predicated(c: &Check) -> Result {
    let is_volatile = c.optional_word(3).is_some_and(|mask| MemoryAccess(mask).contains(MemoryAccess::Volatile));
    ensure!(!is_volatile, "memory-operand", "a predicated access cannot be Volatile");
    memory_operands(c, 3, &[accessed(c, 0)?], Direction::of(c)).map(drop)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Read,
    Write,
    Both,
}

impl Direction {
    /// An access with a result reads.
    pub(super) fn of(c: &Check) -> Direction {
        if c.ty.is_some() { Direction::Read } else { Direction::Write }
    }
}

/// Checks the memory operands at `index`, which may be absent. Returns the index after them.
#[inline(always)]
pub(super) fn memory_operands(
    c: &Check,
    index: usize,
    pointers: &[PointerType],
    direction: Direction,
) -> Result<usize> {
    let mask = c.optional_word(index).map_or(MemoryAccess::None, MemoryAccess);
    if !mask.contains(MemoryAccess::Aligned)
        && pointers.iter().any(|memory| memory.class == Class::PhysicalStorageBuffer)
    {
        c.legalizable(problem!(("aligned", 4708), "an access to PhysicalStorageBuffer needs the operand Aligned"))?;
    }
    if mask == MemoryAccess::None { Ok(index + 1) } else { memory_parameters(c, mask, index + 1, pointers, direction) }
}

fn memory_parameters(
    c: &Check,
    mask: MemoryAccess,
    mut next: usize,
    pointers: &[PointerType],
    direction: Direction,
) -> Result<usize> {
    if mask.contains(MemoryAccess::Aligned) {
        let alignment = c.word(next)?;
        next += 1;
        ensure!(alignment.is_power_of_two(), "aligned", "an alignment is a power of two, not {}", alignment);
        let physical = pointers.iter().filter(|memory| memory.class == Class::PhysicalStorageBuffer);
        for ty in physical.filter_map(|memory| memory.pointee.or(c.ty)) {
            let least = c.layouts().largest_scalar(c, ty);
            ensure!(alignment >= least, ("aligned", 6314), "{} needs an alignment of {}, not {}", ty, least, alignment);
        }
    }
    let is_shared = mask.contains(MemoryAccess::NonPrivatePointer);
    for (bit, opposite) in
        [(MemoryAccess::MakePointerAvailable, Direction::Read), (MemoryAccess::MakePointerVisible, Direction::Write)]
    {
        if mask.contains(bit) {
            let access = if direction == Direction::Read { "a read" } else { "a write" };
            ensure!(direction != opposite, "memory-operand", "{} does not go with {}", bit, access);
            ensure!(is_shared, "memory-operand", "{} needs NonPrivatePointer", bit);
            scopes::memory(c, c.id(next)?)?;
            next += 1;
        }
    }
    for &PointerType { class, .. } in pointers.iter().filter(|_| is_shared) {
        let is_visible = BUFFERS.contains(&class)
            || matches!(class, Class::Workgroup | Class::CrossWorkgroup | Class::Generic | Class::Image);
        ensure!(is_visible, "memory-operand", "NonPrivatePointer does not go with memory in {}", class);
    }
    Ok(next + (mask & (MemoryAccess::AliasScopeINTELMask | MemoryAccess::NoAliasINTELMask)).0.count_ones() as usize)
}

fn array_length(c: &Check) -> Result {
    let (pointer, member) = match c.op {
        Op::ArrayLength => c.view().map(|ArrayLength { structure, member, .. }| (structure, member))?,
        _ => c.view().map(|UntypedArrayLength { pointer, member, .. }| (pointer, member))?,
    };
    let PointerType { class, pointee } = type_of_pointer(c, pointer)?;
    let ty = pointee.map_or_else(|| c.type_operand(0), Ok)?;
    let is_unsized = c.members(ty).next_back().is_some_and(|last| c.op(last) == Op::TypeRuntimeArray);
    ensure!(is_unsized, "array-length", "{} is no struct that ends in a runtime array", ty);
    ensure!(
        c.constituent_count(ty) == member.checked_add(1),
        "array-length",
        "member {} is not the last of {}",
        member,
        ty
    );
    let is_uniform = c.is_vulkan && class == Class::Uniform && c.has_decoration(ty, Decoration::Block);
    ensure!(!is_uniform, ("array-length", 11805), "an array in a uniform block has no length to ask for");
    if pointee.is_none() { block_layout::untyped_access(c, class, ty) } else { Ok(()) }
}

fn compare(c: &Check) -> Result {
    let first = pointer_type(c, 0)?;
    let second = pointer_type(c, 1)?;
    if first.pointee.is_some() && second.pointee.is_some() || first.class != second.class {
        c.expect(1, &VALUE.type_of(0))?;
    }
    let is_comparable = match c.addressing {
        AddressingModel::Logical => matches!(first.class, Class::Workgroup | Class::StorageBuffer),
        _ => first.class != Class::PhysicalStorageBuffer,
    };
    ensure!(is_comparable, "storage-class", "pointers into {} cannot be compared", first.class);
    Ok(())
}

fn buffer_pointer(c: &Check) -> Result {
    let base = root(c, c.id(0)?);
    let is_in_heap = c.built_in(base) == Some(BuiltIn::ResourceHeapEXT);
    ensure!(is_in_heap, "descriptor-heap", "a buffer comes from ResourceHeapEXT, which {} is not", base);
    match c.kind(c.result()?) {
        TypeKind::Pointer { class, pointee } => block_layout::untyped_access(c, class, pointee),
        _ => Ok(()),
    }
}
