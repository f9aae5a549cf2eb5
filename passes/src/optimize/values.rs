//! What may be done with a value: the questions and small edits that several passes share.

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, UntypedVariable};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operand, Section, Type, TypeKind};

use super::facts::{Facts, root_of};
use super::fold::read;
use crate::Effects;

pub(crate) type Insts = SmallVec<[Inst; 8]>;

/// The instructions of a block without its debug information, which must never decide anything.
pub(crate) fn code(module: &Module, block: Block) -> impl Iterator<Item = Inst> + Clone {
    module.insts(block).filter(|&inst| !module.is_debug_info(inst))
}

/// Whether a type is opaque, like an image or an acceleration structure. Its values have to be used in the block that
/// makes them. Every type counts as that unless it is known to be data or a pointer.
#[inline]
pub(crate) fn is_handle(module: &Module, ty: Type) -> bool {
    match module.op(ty) {
        Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeFunction => false,
        Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => false,
        Op::TypeVectorIdEXT | Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => false,
        Op::TypePointer | Op::TypeUntypedPointerKHR => false,
        _ => true,
    }
}

/// Whether values of a type stand for something else: a handle or a pointer.
pub(crate) fn is_reference(module: &Module, ty: Type) -> bool {
    is_handle(module, ty) || module.storage_class(ty).is_some()
}

/// Whether values of a type name a resource or a variable, and so have no zero: handles and logical pointers.
pub(crate) fn is_resource(module: &Module, ty: Type) -> bool {
    is_reference(module, ty) && !is_physical(module, ty)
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

/// Whether a value is a constant that is zero or false throughout. Only that may stand in for an undefined value:
/// shaders that leave a variable unset count on the zero that drivers give it.
pub(crate) fn is_zero(module: &Module, value: Inst) -> bool {
    module.op(value) == Op::ConstantNull
        || read(module, value).is_some_and(|lanes| lanes.iter().all(|lane| lane.bits() == 0))
}

/// The components of a vector, or 1 for a scalar. None for any other value, such as a vector whose length is an id.
#[inline]
pub(crate) fn lane_count(module: &Module, value: Inst) -> Option<u32> {
    let ty = module.type_of(value)?;
    matches!(module.op(ty), Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector).then(|| module.lanes(ty))
}

/// Whether an instruction makes a composite of the parts of its operands, and computes nothing.
#[inline]
pub(crate) fn moves_parts(op: Op) -> bool {
    matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle)
}

/// Whether a value is the `WorkgroupSize` built-in, and waits for specialization.
#[inline]
pub(crate) fn is_open_workgroup_size(module: &Module, value: Inst) -> bool {
    module.op(value) == Op::SpecConstantComposite && module.built_in(value) == Some(BuiltIn::WorkgroupSize)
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
        (Op::ImageRead | Op::ImageSparseRead, _) if facts.has_volatile() => false,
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

/// Whether a variable, typed or not, holds a `Block` or an array of them.
pub(crate) fn is_block(module: &Module, variable: Inst) -> bool {
    let held = module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type);
    held.is_some_and(|ty| module.has_decoration(module.without_arrays(ty), Decoration::Block))
}

/// Whether memory never changes during an invocation.
pub(crate) fn is_read_only(module: &Module, variable: Inst) -> bool {
    match module.storage_class_of(variable) {
        Some(StorageClass::UniformConstant | StorageClass::PushConstant) => true,
        Some(StorageClass::Uniform) => is_block(module, variable),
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

/// Whether a pointer to one part of a variable can reach the next, by arithmetic, by a cast or by an index that runs on.
pub(crate) fn has_pointer_arithmetic(module: &Module) -> bool {
    module.has_capability(Capability::Addresses) || module.has_capability(Capability::UntypedPointersKHR)
}

/// Whether a function is an entry point that nothing calls or takes the address of, so that it runs once.
pub(crate) fn is_only_entry_point(module: &Module, function: Func) -> bool {
    let is_declaration = |user| match module.section_of(user) {
        Some(Section::EntryPoints | Section::ExecutionModes) => true,
        _ => module.is_non_semantic(user),
    };
    module.users(function).all(is_declaration) && module.linkage(function).is_none()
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

/// Gives a new value or variable the precision of the one that it stands for. Without `RelaxedPrecision` it would
/// pull the arithmetic around it up to full precision.
#[inline]
pub(crate) fn inherit_precision(editor: &mut Editor, from: Inst, to: Inst) {
    if editor.has_decoration(from, Decoration::RelaxedPrecision) {
        editor.decorate(to, Decoration::RelaxedPrecision, &[]);
    }
}

#[inline]
pub(crate) fn inherit_non_uniform(editor: &mut Editor, from: Inst, to: Inst) {
    if editor.has_decoration(from, Decoration::NonUniform) && editor.function_of(to).is_some() {
        editor.decorate(to, Decoration::NonUniform, &[]);
    }
}
