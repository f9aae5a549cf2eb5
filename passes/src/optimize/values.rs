//! What may be done with a value: the questions and small edits that several passes share.

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Block, Editor, Inst, Module, Operand, Type, TypeKind};

use super::facts::{Facts, root_of};
use crate::Effects;

pub(crate) type Insts = SmallVec<[Inst; 8]>;

/// The instructions of a block without its debug information, which must never decide anything.
pub(crate) fn code(module: &Module, block: Block) -> impl Iterator<Item = Inst> + Clone {
    module.insts(block).filter(|&inst| !module.is_debug_info(inst))
}

/// Whether a type is an image or sampler, whose values have to be used in the block that makes them.
#[inline]
pub(crate) fn is_handle(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
}

/// Whether values of a type stand for something else: a handle or a pointer.
pub(crate) fn is_reference(module: &Module, ty: Type) -> bool {
    is_handle(module, ty) || module.storage_class(ty).is_some()
}

/// Whether a pointer type is an address, and so a value like any other.
pub(crate) fn is_physical(module: &Module, ty: Type) -> bool {
    module.storage_class(ty).is_some_and(|class| match module.models().map(|models| models.addressing) {
        Some(AddressingModel::Physical32 | AddressingModel::Physical64) => true,
        Some(AddressingModel::PhysicalStorageBuffer64) => class == StorageClass::PhysicalStorageBuffer,
        _ => false,
    })
}

/// Whether values of a type can be constants, undefined, chosen by a phi and kept in a local variable. Handles, logical
/// pointers and the small types of a module that may only store them cannot.
pub(crate) fn is_plain(module: &Module, ty: Type) -> bool {
    // Types share their parts, so an unbounded walk could be exponential.
    is_plain_within(module, ty, &mut 4096)
}

fn is_plain_within(module: &Module, ty: Type, fuel: &mut usize) -> bool {
    let has = |capability| module.has_capability(capability);
    match module.kind(ty) {
        TypeKind::Int { width: 8, .. } => has(Capability::Int8),
        TypeKind::Int { width: 16, .. } => has(Capability::Int16),
        TypeKind::Float { width: 16, encoding: None } => has(Capability::Float16),
        TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. } => true,
        TypeKind::Vector { element, .. } | TypeKind::Matrix { column: element, .. } => {
            is_plain_within(module, element, fuel)
        }
        TypeKind::Array { .. } | TypeKind::Struct if *fuel < 16 + module.operands(ty).len() => false,
        TypeKind::Array { element, .. } => {
            *fuel -= 16;
            is_plain_within(module, element, fuel)
        }
        TypeKind::Struct => {
            *fuel -= 16 + module.operands(ty).len();
            module.members(ty).all(|member| is_plain_within(module, member, fuel))
        }
        TypeKind::Pointer { .. } => is_physical(module, ty),
        _ => matches!(module.op(ty), Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV),
    }
}

/// [`is_plain`] for the type of a value.
pub(crate) fn has_plain_type(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| is_plain(module, ty))
}

/// Whether a choice between a value and an undefined one is best made for the value. An integer may be an index, and
/// shaders that leave one unset count on the driver's zero to keep their stores in place.
pub(crate) fn may_choose_for_undefined(module: &Module, ty: Type) -> bool {
    module.op(module.scalar_type(ty)) != Op::TypeInt
}

/// Whether an instruction makes a composite of the parts of its operands, and computes nothing.
#[inline]
pub(crate) fn moves_parts(op: Op) -> bool {
    matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle)
}

/// Whether memory operands ask for nothing but alignment or caching.
#[inline]
pub(crate) fn is_ordinary_access(access: &[Operand]) -> bool {
    let mask = access.first().and_then(|mask| mask.word()).map(MemoryAccess);
    mask.is_none_or(|mask| (MemoryAccess::Aligned | MemoryAccess::Nontemporal).contains(mask))
}

/// Whether an instruction can go if nothing uses its result.
#[inline]
pub(crate) fn is_removable(module: &Module, facts: &Facts, inst: Inst) -> bool {
    match (module.op(inst), module.operands(inst)) {
        (Op::Load, &[Operand::Id(pointer), ref access @ ..]) => {
            is_ordinary_access(access) && !facts.is_volatile(module, pointer)
        }
        (Op::ImageRead | Op::ImageSparseRead, operands) => {
            let mask = operands.get(2).and_then(|mask| mask.word()).map(ImageOperands);
            !facts.has_volatile() && !mask.is_some_and(|mask| mask.contains(ImageOperands::VolatileTexel))
        }
        _ => !Effects::of(module, inst).contains(Effects::WRITES),
    }
}

/// Whether an instruction may run where it did not before, given its operands.
pub(crate) fn can_speculate(module: &Module, facts: &Facts, inst: Inst) -> bool {
    let Some(ty) = module.type_of(inst) else { return false };
    match module.op(inst) {
        Op::Phi => false,
        Op::Load => {
            module.operands(inst).len() == 1
                && module.id_at(inst, 0).is_some_and(|pointer| is_always_readable(module, facts, pointer))
        }
        // A driver fetches a descriptor where it is indexed.
        Op::AccessChain => module.view(inst).is_some_and(|chain: AccessChain| {
            let is_array = |ty| matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
            !(module.pointee_of(chain.base).is_some_and(is_array)
                && module.has_decoration(chain.base, Decoration::Binding))
        }),
        _ => {
            Effects::of(module, inst).is_empty()
                && !is_handle(module, ty)
                && !matches!(module.op(ty), Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV)
                && !module.has_decoration(inst, Decoration::NoSignedWrap)
                && !module.has_decoration(inst, Decoration::NoUnsignedWrap)
        }
    }
}

/// Whether memory never changes during an invocation.
pub(crate) fn is_read_only(module: &Module, variable: Inst) -> bool {
    let block = || module.pointee_of(variable).map(|ty| module.without_arrays(ty));
    match module.storage_class_of(variable) {
        Some(StorageClass::UniformConstant | StorageClass::PushConstant) => true,
        Some(StorageClass::Uniform) => block().is_some_and(|block| module.has_decoration(block, Decoration::Block)),
        // A ray may go on in another subgroup, and an invocation may be demoted.
        Some(StorageClass::Input) => module.built_in(variable).is_none_or(|built_in| {
            built_in != BuiltIn::HelperInvocation
                && !module.has_capability(Capability::RayTracingKHR)
                && !module.has_capability(Capability::RayTracingNV)
        }),
        _ => false,
    }
}

/// Whether a pointer leads, by constant indices in range, into an input or a push constant. Unlike a descriptor, those
/// are always there.
pub(crate) fn is_always_readable(module: &Module, facts: &Facts, pointer: Inst) -> bool {
    let root = root_of(module, pointer);
    matches!(module.storage_class_of(root), Some(StorageClass::Input | StorageClass::PushConstant))
        && module.op(root) == Op::Variable
        && (pointer == root || module.id_at(pointer, 0) == Some(root) && constant_path(module, pointer).is_some())
        && is_read_only(module, root)
        && !facts.is_watched(module, pointer)
}

/// The longest path that is made by joining others. It is well below the limit of 255, and keeps a long chain linear.
pub(crate) const MOST_INDICES: usize = 16;

pub(crate) type Path = SmallVec<[u32; 4]>;

/// The indices of an access chain, if all are constants and in range.
pub(crate) fn constant_path(module: &Module, chain: Inst) -> Option<Path> {
    let AccessChain { base, indices, .. } = module.view(chain)?;
    let mut ty = module.pointee_of(base)?;
    let step = |index| {
        let index = module.constant_u32(index).filter(|&index| Some(index) < module.part_count(ty))?;
        ty = module.part_type(ty, index)?;
        Some(index)
    };
    indices.iter().map(step).collect()
}

/// Replaces a value by an equal one, which takes over `NonUniform`: only some hardware would show its loss.
#[inline]
pub(crate) fn replace_value(editor: &mut Editor, old: Inst, new: Inst) {
    inherit_non_uniform(editor, old, new);
    editor.replace(old, new);
}

#[inline]
pub(crate) fn inherit_non_uniform(editor: &mut Editor, from: Inst, to: Inst) {
    if editor.has_decoration(from, Decoration::NonUniform) && editor.function_of(to).is_some() {
        editor.decorate(to, Decoration::NonUniform, &[]);
    }
}
