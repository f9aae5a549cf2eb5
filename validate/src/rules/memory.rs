//! Loads, stores, copies, access chains and their memory operands.

use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::{Inst, Type, TypeKind};

use super::{block_layout, composites, scopes, types, variables};
use crate::Relax;
use crate::check::*;
use crate::facts::{Holds, Scalars, Stages};

const TYPED: Want = declared_by(Op::TypePointer);
const UNTYPED: Want = declared_by(Op::TypeUntypedPointerKHR);
const LENGTH: Want = UINT.either_bits(32, 64);
const BUFFERS: &[Class] = &[Class::StorageBuffer, Class::PhysicalStorageBuffer, Class::Uniform];

pub(super) const RULES: &[Row] = rules! { Op:
    Load, then load;
    Store, then store;
    CopyMemory (POINTER, POINTER), then copy;
    CopyMemorySized (POINTER, POINTER, INT), then copy_sized;
    AccessChain | InBoundsAccessChain, then access_chain;
    PtrAccessChain | InBoundsPtrAccessChain (TYPED, INT), then access_chain;
    UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR (ANY, POINTER) -> UNTYPED, then untyped_access_chain;
    UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR (ANY, POINTER, INT) -> UNTYPED, then untyped_access_chain;
    RawAccessChainNV (POINTER, INT.constant(), INT32, INT32) -> SCALAR.or_vector().behind(BUFFERS), then raw_access_chain;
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

pub(super) fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
        || is_untyped_chain(op)
}

pub(super) fn is_untyped_chain(op: Op) -> bool {
    matches!(op, Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR)
        || matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}

/// Whether an access chain starts by stepping from its base to a neighbour.
pub(super) fn has_element(op: Op) -> bool {
    matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
        || matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}

/// Where a pointer operand leads.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub class: Class,
    /// None for an untyped pointer.
    pub pointee: Option<Type>,
}

#[inline(always)]
pub(super) fn place(c: &Check, index: usize) -> Verdict<Place> {
    let (pointer, ty) = (c.id(index)?, c.type_at(index)?);
    let Some(class) = c.storage_class(ty) else {
        fail!("not-a-pointer", "expected a pointer, but {} is {}", pointer, ty)
    };
    Ok(Place { class, pointee: c.pointee(ty) })
}

/// The [`place`] of a pointer that is read or written through.
#[inline(always)]
pub(super) fn accessed(c: &Check, index: usize) -> Verdict<Place> {
    let (pointer, place) = (c.id(index)?, place(c, index)?);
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
    Ok(place)
}

fn load(c: &Check) -> Verdict {
    let (place, ty) = (accessed(c, 0)?, c.result()?);
    match place.pointee {
        Some(pointee) => {
            ensure!(c.is_taken_for(pointee, ty), "load-type", "the pointer leads to {}, but {} is loaded", pointee, ty)
        }
        None => through_untyped(c, place.class, ty)?,
    }
    let has_size = !c.holds(ty, Holds::RUNTIME_ARRAY) || c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION);
    ensure!(has_size, "runtime-array", "{} has no size, so it cannot be loaded", ty);
    if place.class == Class::Output {
        c.only_in(!Stages::MESH_EXT, 7107, "reading an output")?;
    }
    memory_operands(c, 1, &[place], Direction::Read).map(drop)
}

fn through_untyped(c: &Check, class: Class, ty: Type) -> Verdict {
    let heap = match c.op(ty) {
        Op::TypeSampler => Some((BuiltIn::SamplerHeapEXT, 11336)),
        Op::TypeImage => Some((BuiltIn::ResourceHeapEXT, 11337)),
        Op::TypeAccelerationStructureKHR => Some((BuiltIn::ResourceHeapEXT, 11339)),
        _ => None,
    };
    if let (Some((heap, vuid)), base) = (heap.filter(|_| c.is_vulkan), root(c, c.id(0)?)) {
        let fits = !variables::is_heap(c, base) || c.built_in(base) == Some(heap);
        ensure!(fits, ("descriptor-heap", vuid), "{} comes from {}, which {} is not", ty, heap, base);
    }
    block_layout::untyped_access(c, class, ty)
}

/// The pointer that another is derived from by access chains and copies.
///
/// It gives up after a number of steps that no compiler's output comes near, so that checking stays linear.
pub(super) fn root(context: &Context, pointer: Inst) -> Inst {
    let base = |&pointer: &Inst| match context.op(pointer) {
        op if is_access_chain(op) || op == Op::CopyObject => context.id_at(pointer, is_untyped_chain(op).into()),
        _ => None,
    };
    std::iter::successors(Some(pointer), base).take(256).last().unwrap_or(pointer)
}

fn store(c: &Check) -> Verdict {
    let (place, pointer, object, ty) = (accessed(c, 0)?, c.id(0)?, c.id(1)?, c.type_at(1)?);
    ensure!(c.op(ty) != Op::TypeVoid, "store-type", "{} is void, so there is nothing to store", object);
    match place.pointee {
        Some(pointee) => ensure!(
            c.is_taken_for(ty, pointee) || c.relaxes(Relax::STRUCT_STORE) && are_laid_out_alike(c, pointee, ty),
            "store-type",
            "{} points to {}, but the stored value {} is {}",
            pointer,
            pointee,
            object,
            ty
        ),
        None => block_layout::untyped_access(c, place.class, ty)?,
    }
    match place.class {
        Class::UniformConstant | Class::Input | Class::PushConstant | Class::ShaderRecordBufferKHR => {
            fail!("read-only", "{} points into {}, which is read-only", pointer, place.class)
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
    let is_handle = c.holds(ty, Holds::IMAGE_OR_SAMPLER | Holds::SAMPLED_IMAGE | Holds::ACCELERATION_STRUCTURE);
    if is_handle && c.is_vulkan && !c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) {
        return Err(problem!(("store-handle", 6924), "in Vulkan a value of {} cannot be stored", ty)
            .hint("for the raw output of an HLSL compiler, use `--legalize-hlsl`"));
    }
    memory_operands(c, 2, &[place], Direction::Write).map(drop)
}

fn are_laid_out_alike(context: &Context, a: Type, b: Type) -> bool {
    composites::match_and_agree(context, a, b, |a, b| {
        let offsets = |ty| context.member_decorations(ty).filter(|each| each.kind == Decoration::Offset);
        let known: rustc_hash::FxHashMap<_, _> = offsets(a).map(|each| (each.member, each.word())).collect();
        context.op(a) == Op::TypeStruct
            && offsets(b).all(|each| known.get(&each.member).is_none_or(|&offset| offset == each.word()))
    })
}

fn copy(c: &Check) -> Verdict {
    let (target, source) = (place(c, 0)?, place(c, 1)?);
    let Some(copied) = target.pointee.or(source.pointee) else { fail!("copy-type", "neither pointer is typed") };
    ensure!(c.op(copied) != Op::TypeVoid, "copy-type", "void cannot be copied");
    let from = source.pointee.unwrap_or(copied);
    ensure!(c.is_taken_for(from, copied), "copy-type", "the target is {}, but the source is {}", copied, from);
    copy_operands(c, 2, [target, source])
}

fn copy_sized(c: &Check) -> Verdict {
    if let Some(size) = c.constant_int(c.id(2)?) {
        ensure!(size > 0, "copy-size", "a copy takes at least one byte, not {}", size);
    }
    copy_operands(c, 3, [place(c, 0)?, place(c, 1)?])
}

/// One set of operands serves both pointers. Of two, the first is the target's.
fn copy_operands(c: &Check, index: usize, places: [Place; 2]) -> Verdict {
    let second = memory_operands(c, index, &places, Direction::Both)?;
    if second < c.operands.len() {
        memory_operands(c, index, &places, Direction::Write)?;
        memory_operands(c, second, &places, Direction::Read)?;
    }
    Ok(())
}

fn predicated(c: &Check) -> Verdict {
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
pub(super) fn memory_operands(c: &Check, index: usize, places: &[Place], direction: Direction) -> Verdict<usize> {
    let mask = c.optional_word(index).map_or(MemoryAccess::None, MemoryAccess);
    if !mask.contains(MemoryAccess::Aligned) && places.iter().any(|place| place.class == Class::PhysicalStorageBuffer) {
        c.mendable(problem!(("aligned", 4708), "an access to PhysicalStorageBuffer needs the operand Aligned"))?;
    }
    if mask == MemoryAccess::None { Ok(index + 1) } else { memory_parameters(c, mask, index + 1, places, direction) }
}

fn memory_parameters(
    c: &Check,
    mask: MemoryAccess,
    mut next: usize,
    places: &[Place],
    way: Direction,
) -> Verdict<usize> {
    if mask.contains(MemoryAccess::Aligned) {
        let alignment = c.word(next)?;
        next += 1;
        ensure!(alignment.is_power_of_two(), "aligned", "an alignment is a power of two, not {}", alignment);
        let physical = places.iter().filter(|place| place.class == Class::PhysicalStorageBuffer);
        for ty in physical.filter_map(|place| place.pointee.or(c.ty)) {
            let least = u32::from(c.shape(ty).largest_scalar);
            ensure!(alignment >= least, ("aligned", 6314), "{} needs an alignment of {}, not {}", ty, least, alignment);
        }
    }
    let is_shared = mask.contains(MemoryAccess::NonPrivatePointer);
    for (bit, wrong_way) in
        [(MemoryAccess::MakePointerAvailable, Direction::Read), (MemoryAccess::MakePointerVisible, Direction::Write)]
    {
        if mask.contains(bit) {
            let access = if way == Direction::Read { "a read" } else { "a write" };
            ensure!(way != wrong_way, "memory-operand", "{} does not go with {}", bit, access);
            ensure!(is_shared, "memory-operand", "{} needs NonPrivatePointer", bit);
            scopes::memory(c, c.id(next)?)?;
            next += 1;
        }
    }
    for &Place { class, .. } in places.iter().filter(|_| is_shared) {
        let is_visible = BUFFERS.contains(&class)
            || matches!(class, Class::Workgroup | Class::CrossWorkgroup | Class::Generic | Class::Image);
        ensure!(is_visible, "memory-operand", "NonPrivatePointer does not go with memory in {}", class);
    }
    Ok(next + (mask & (MemoryAccess::AliasScopeINTELMask | MemoryAccess::NoAliasINTELMask)).0.count_ones() as usize)
}

fn access_chain(c: &Check) -> Verdict {
    let (Place { class, pointee: Some(base) }, result) = (place(c, 0)?, c.result()?) else { return c.want(0, &TYPED) };
    let part = indices(c, class, base, 1)?;
    let fits = c.pointee(result) == Some(part) && c.storage_class(result) == Some(class)
        || c.relaxes(Relax::HLSL_TYPES) && c.pointee(result).is_some_and(|pointee| c.is_taken_for(pointee, part));
    ensure!(fits, "result-type", "the indices lead to {} in {}, but the result is {}", part, class, result);
    Ok(())
}

fn untyped_access_chain(c: &Check) -> Verdict {
    let (base, class, result) = (c.type_operand(0)?, place(c, 1)?.class, c.result()?);
    ensure!(c.storage_class(base).is_none(), "not-a-composite", "the base type cannot be a pointer like {}", base);
    ensure!(c.storage_class(result) == Some(class), "result-type", "the base lies in {}, unlike {}", class, result);
    let copied = |&pointer: &Inst| c.id_at(pointer, 0).filter(|_| c.op(pointer) == Op::CopyObject);
    let origin =
        std::iter::successors(Some(c.id(1)?), copied).take(256).last().filter(|&last| c.op(last).is_variable());
    if let Some(held) = origin.and_then(|variable| c.contents(variable)) {
        let is_block_array = |ty| c.op(ty) == Op::TypeArray && c.holds(ty, Holds::BLOCK);
        let fits = held == base || !is_block_array(held) && !is_block_array(base);
        ensure!(fits, "array-of-blocks", "an array of blocks cannot be reinterpreted: {} as {}", held, base);
    }
    indices(c, class, base, 2)?;
    block_layout::untyped_access(c, class, base)
}

/// Follows the operands from `first` on into `ty`, and returns where they lead.
#[inline]
fn indices(c: &Check, class: Class, mut ty: Type, mut first: usize) -> Verdict<Type> {
    if has_element(c.op) {
        element(c, class, ty, first)?;
        first += 1;
    }
    let (count, limit) = (c.operands.len().saturating_sub(first), c.limits.access_chain_indexes);
    ensure!(count <= limit as usize, "limit", "{} indices exceed the limit of {}", count, limit);
    for position in first..c.operands.len() {
        c.want_inline(position, &INT)?;
        let (index, is_struct) = (c.id(position)?, c.op(ty) == Op::TypeStruct);
        let may_be_negative = c.shape(c.type_at(position)?).scalars == Scalars::SIGNED;
        let value = if is_struct || may_be_negative { c.constant_int(index) } else { None };
        if let Some(value @ ..0) = value.filter(|_| c.restricts_pointers && class != Class::PhysicalStorageBuffer) {
            fail!("index-range", "an index of a logical pointer cannot be negative, but {} is {}", index, value);
        }
        ty = match (is_struct, value) {
            (true, None) => {
                fail!("not-a-constant", "an index into {} must be an OpConstant, which {} is not", ty, index)
            }
            (true, Some(value)) => {
                let member = u32::try_from(value).ok().and_then(|member| c.part_type(ty, member));
                member.ok_or_else(|| problem!("index-range", "{} has no member at {}", ty, value))?
            }
            (false, _) => c.element_type(ty).ok_or_else(|| problem!("not-a-composite", "{} has no parts", ty))?,
        };
    }
    Ok(ty)
}

fn element(c: &Check, class: Class, base: Type, index: usize) -> Verdict {
    if c.op == Op::InBoundsPtrAccessChain {
        return Ok(());
    }
    let steps = c.constant_bits(c.id(index)?).is_some_and(|element| element != 0);
    ensure!(!(steps && c.is_block(base)), "array-of-blocks", "a pointer cannot step from one block to the next");
    let is_laid_out = BUFFERS.contains(&class)
        || class == Class::PushConstant
        || class == Class::Workgroup && c.declares(Capability::WorkgroupMemoryExplicitLayoutKHR);
    let pointer = c.type_at(index - 1)?;
    let lacks_stride = c.is_shader && is_laid_out && !types::has_stride(c, pointer);
    ensure!(!lacks_stride, "array-stride", "the type of the base, {}, needs an ArrayStride", pointer);
    let can_step = matches!(class, Class::Workgroup | Class::StorageBuffer | Class::PhysicalStorageBuffer);
    let is_allowed = !c.is_vulkan || can_step || is_untyped_chain(c.op);
    ensure!(is_allowed, ("storage-class", 7650), "in Vulkan a pointer into {} cannot step", class);
    Ok(())
}

fn raw_access_chain(c: &Check) -> Verdict {
    use RawAccessChainOperands as Robustness;
    let robustness = Robustness(c.optional_word(4).unwrap_or(0));
    ensure!(c.op(c.id(1)?) == Op::Constant, "not-a-constant", "the stride must be an OpConstant");
    ensure!(robustness.0.count_ones() <= 1, "robustness", "robustness is per component or per element, not both");
    let has_stride = robustness != Robustness::RobustnessPerElementNV || c.known(1) != Some(0);
    ensure!(has_stride, "robustness", "robustness per element needs a stride above zero");
    let is_physical = c.storage_class(c.result()?) == Some(Class::PhysicalStorageBuffer);
    ensure!(robustness.0 == 0 || !is_physical, "robustness", "a physical pointer has no bounds to be robust against");
    Ok(())
}

fn array_length(c: &Check) -> Verdict {
    let pointer = usize::from(c.op == Op::UntypedArrayLengthKHR);
    let (Place { class, pointee }, member) = (place(c, pointer)?, c.word(pointer + 1)?);
    let ty = pointee.map_or_else(|| c.type_operand(0), Ok)?;
    let is_unsized = c.members(ty).next_back().is_some_and(|last| c.op(last) == Op::TypeRuntimeArray);
    ensure!(is_unsized, "array-length", "{} is no struct that ends in a runtime array", ty);
    ensure!(c.part_count(ty) == member.checked_add(1), "array-length", "member {} is not the last of {}", member, ty);
    let is_uniform = c.is_vulkan && class == Class::Uniform && c.has_decoration(ty, Decoration::Block);
    ensure!(!is_uniform, ("array-length", 11805), "an array in a uniform block has no length to ask for");
    if pointee.is_none() { block_layout::untyped_access(c, class, ty) } else { Ok(()) }
}

fn compare(c: &Check) -> Verdict {
    let (first, second) = (place(c, 0)?, place(c, 1)?);
    if first.pointee.is_some() && second.pointee.is_some() || first.class != second.class {
        c.want(1, &VALUE.type_of(0))?;
    }
    let is_comparable = match c.addressing {
        AddressingModel::Logical => matches!(first.class, Class::Workgroup | Class::StorageBuffer),
        _ => first.class != Class::PhysicalStorageBuffer,
    };
    ensure!(is_comparable, "storage-class", "pointers into {} cannot be compared", first.class);
    Ok(())
}

fn buffer_pointer(c: &Check) -> Verdict {
    let base = root(c, c.id(0)?);
    let is_in_heap = c.built_in(base) == Some(BuiltIn::ResourceHeapEXT);
    ensure!(is_in_heap, "descriptor-heap", "a buffer comes from ResourceHeapEXT, which {} is not", base);
    match c.kind(c.result()?) {
        TypeKind::Pointer { class, pointee } => block_layout::untyped_access(c, class, pointee),
        _ => Ok(()),
    }
}
