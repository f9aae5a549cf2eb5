//! Where pointers lead, what is done through them, and which of them may overlap.
//!
//! Each answer takes a short walk along operands or use lists, which the editor keeps current, so none can go stale.

use smallvec::SmallVec;

use crate::grammar::*;
use crate::view::{AccessChain, UntypedVariable};
use crate::{Inst, Module, Type, TypeKind, Use};

/// The literal indices that lead to a constituent of a composite.
pub type Path = SmallVec<[u32; 4]>;

/// How many derivations a walk toward the root follows. The bound keeps passes linear on long chains.
const MAX_STEPS: usize = 32;

/// The operand that holds the base, if an instruction derives one pointer from another within the same object.
#[inline]
fn base_operand(op: Op) -> Option<usize> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => Some(0),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Some(0),
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => Some(1),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some(1),
        _ => None,
    }
}

/// The pointer that another is derived from, by an access chain of any kind or by a copy.
#[inline]
pub fn base_of(module: &Module, pointer: Inst) -> Option<Inst> {
    module.id_at(pointer, base_operand(module.op(pointer))?)
}

/// The variable, parameter or other pointer that a pointer is derived from. After 32 steps the walk gives up, and
/// returns a derived pointer, which is no variable and so counts as unknown.
#[inline]
pub fn root_of(module: &Module, pointer: Inst) -> Inst {
    root_within(module, pointer, MAX_STEPS)
}

/// [`root_of`], with another bound on the walk.
#[inline]
pub fn root_within(module: &Module, mut pointer: Inst, max_steps: usize) -> Inst {
    for _ in 0..max_steps {
        let Some(base) = base_of(module, pointer) else { break };
        pointer = base;
    }
    pointer
}

/// A pointer as one access chain: what NIR calls a deref path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerPath {
    /// The first pointer that is neither a typed access chain nor a copy. Unlike [`root_of`], a path does not look
    /// through pointer arithmetic.
    pub root: Inst,
    /// The indices that lead from the root's pointee to the pointer's.
    pub indices: SmallVec<[Inst; 4]>,
}

impl PointerPath {
    /// Joins the access chains that lead to a pointer.
    pub fn of(module: &Module, pointer: Inst) -> PointerPath {
        let mut path = PointerPath { root: pointer, indices: SmallVec::new() };
        for _ in 0..MAX_STEPS {
            if let Some(AccessChain { base, indices, .. }) = module.view(path.root) {
                path.indices.extend(indices.iter().rev());
                path.root = base;
            } else if let (Op::CopyObject, Some(source)) = (module.op(path.root), module.id_at(path.root, 0)) {
                path.root = source;
            } else {
                break;
            }
        }
        path.indices.reverse();
        path
    }

    /// Each index, with the composite that it picks from. It ends early if the types do not fit the indices.
    pub fn steps(&self, module: &Module) -> impl Iterator<Item = (Type, Inst)> {
        let mut next = module.pointee_of(self.root);
        self.indices.iter().map_while(move |&index| {
            let composite = next?;
            next = module.constituent_type(composite, module.constant_u32(index).unwrap_or(0));
            Some((composite, index))
        })
    }

    /// The indices, if all are constants and in range.
    pub fn constant_indices(&self, module: &Module) -> Option<Path> {
        let indices = self.steps(module).map(|(composite, index)| index_in_range(module, composite, index));
        indices.collect::<Option<Path>>().filter(|path| path.len() == self.indices.len())
    }
}

/// The value of a constant index, unless it is negative. An index counts as signed whatever its type.
#[inline]
fn constant_index(module: &Module, index: Inst) -> Option<u32> {
    let bits = module.constant_bits(index)?;
    let TypeKind::Int { width: width @ 1..=64, .. } = module.kind_of(index) else { return None };
    bits.try_into().ok().filter(|_| bits >> (width - 1) == 0)
}

/// The value of an index, if it is a constant that names a constituent of the composite.
#[inline]
pub fn index_in_range(module: &Module, composite: Type, index: Inst) -> Option<u32> {
    constant_index(module, index).filter(|&index| Some(index) < module.constituent_count(composite))
}

/// What an instruction does with a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// It derives another pointer, whose accesses follow.
    Derive,
    /// It is an `OpLoad`.
    Load,
    /// It is an `OpStore` through the pointer.
    Store,
    /// Anything else, such as an atomic, a call, a copy of memory or an entry point's interface.
    Other,
}

/// One use of a pointer that is derived from some root.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The instruction.
    pub user: Inst,
    /// The root, or the derived pointer that it uses.
    pub pointer: Inst,
    /// What it does.
    pub kind: AccessKind,
}

/// Every use of a root and of the pointers derived from it. A derivation comes before the uses of its result.
pub fn accesses(module: &Module, root: Inst) -> impl Iterator<Item = Access> {
    let mut pointer = root;
    let mut uses = module.uses(root);
    let mut pending = SmallVec::<[Inst; 8]>::new();
    std::iter::from_fn(move || {
        loop {
            if let Some(Use { user, operand, .. }) = uses.next() {
                let kind = match (module.op(user), operand) {
                    (Op::Load, Some(0)) => AccessKind::Load,
                    (Op::Store, Some(0)) => AccessKind::Store,
                    (op, Some(_)) if base_operand(op) == operand => AccessKind::Derive,
                    _ => AccessKind::Other,
                };
                if kind == AccessKind::Derive {
                    pending.push(user);
                }
                return Some(Access { user, pointer, kind });
            }
            pointer = pending.pop()?;
            uses = module.uses(pointer);
        }
    })
}

/// A part of memory that overlaps no other part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressSpace {
    /// The `Function` and `Private` variables of the invocation.
    Invocation,
    /// The outputs of the stage.
    Output,
    /// What a workgroup shares.
    Workgroup,
    /// Buffers and images, by descriptor or by address. Any two of them may overlap.
    Device,
}

impl AddressSpace {
    /// Every space.
    pub const ALL: [AddressSpace; 4] =
        [AddressSpace::Invocation, AddressSpace::Output, AddressSpace::Workgroup, AddressSpace::Device];

    /// None if a pointer may lead into any space, as a `Generic` one may, or its storage class is not modelled.
    #[inline]
    pub fn of(module: &Module, pointer: Inst) -> Option<AddressSpace> {
        use StorageClass as Class;
        match module.storage_class_of(pointer)? {
            Class::Function | Class::Private => Some(AddressSpace::Invocation),
            Class::Output => Some(AddressSpace::Output),
            Class::Workgroup => Some(AddressSpace::Workgroup),
            Class::StorageBuffer | Class::Uniform | Class::PhysicalStorageBuffer => Some(AddressSpace::Device),
            Class::CrossWorkgroup | Class::UniformConstant => Some(AddressSpace::Device),
            _ => None,
        }
    }
}

/// Whether a root is a variable that overlaps no other: what LLVM calls an identified object.
#[inline]
pub fn is_identified_object(module: &Module, root: Inst) -> bool {
    module.op(root) == Op::Variable
        && match AddressSpace::of(module, root) {
            Some(AddressSpace::Invocation) => true,
            Some(AddressSpace::Workgroup) => !is_block(module, root) && !module.is_decorated(root),
            _ => false,
        }
}

/// Whether two pointers lead to the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    /// They never overlap.
    No,
    /// They may overlap, in whole or in part.
    May,
    /// They are the same pointer.
    Must,
}

/// Compares two pointers by their address spaces, their roots and their paths.
pub fn alias(module: &Module, a: Inst, b: Inst) -> Alias {
    if a == b {
        return Alias::Must;
    }
    if let Some((ours, theirs)) = AddressSpace::of(module, a).zip(AddressSpace::of(module, b))
        && ours != theirs
    {
        return Alias::No;
    }
    let our_root = root_of(module, a);
    let their_root = root_of(module, b);
    if our_root != their_root {
        let are_distinct = is_identified_object(module, our_root) && is_identified_object(module, their_root);
        return if are_distinct { Alias::No } else { Alias::May };
    }
    let ours = PointerPath::of(module, a);
    let theirs = PointerPath::of(module, b);
    if ours.root == theirs.root && diverge(module, &ours, &theirs) { Alias::No } else { Alias::May }
}

/// Whether two paths from one root pick different constituents somewhere, and stay within them.
fn diverge(module: &Module, a: &PointerPath, b: &PointerPath) -> bool {
    for ((composite, ours), &theirs) in a.steps(module).zip(&b.indices) {
        if ours == theirs {
            continue;
        }
        if holds_descriptors(module, composite) {
            return false;
        }
        if let Some((ours, theirs)) = constant_index(module, ours).zip(constant_index(module, theirs))
            && ours != theirs
        {
            return stays_in_range(module, a) && stays_in_range(module, b);
        }
    }
    false
}

/// Two elements of such an array may be bound to the same buffer.
pub(super) fn holds_descriptors(module: &Module, composite: Type) -> bool {
    let element = module.without_arrays(composite);
    element != composite
        && (module.has_decoration(element, Decoration::Block)
            || module.has_decoration(element, Decoration::BufferBlock))
}

/// An index may run on into the next constituent if it is a constant past the end, or any index with addresses.
fn stays_in_range(module: &Module, path: &PointerPath) -> bool {
    path.steps(module).all(|(composite, index)| match module.constant_bits(index) {
        Some(_) if module.op(composite) == Op::TypeRuntimeArray => constant_index(module, index).is_some(),
        Some(_) => index_in_range(module, composite, index).is_some(),
        None => !has_pointer_arithmetic(module),
    })
}

/// Whether a variable, typed or not, holds a `Block` or an array of them.
pub fn is_block(module: &Module, variable: Inst) -> bool {
    let held = module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type);
    held.is_some_and(|ty| module.has_decoration(module.without_arrays(ty), Decoration::Block))
}

/// Whether memory never changes during an invocation.
pub fn is_read_only(module: &Module, variable: Inst) -> bool {
    match module.storage_class_of(variable) {
        Some(StorageClass::UniformConstant | StorageClass::PushConstant) => true,
        Some(StorageClass::Uniform) => is_block(module, variable),
        Some(StorageClass::Input) => module.built_in(variable).is_none_or(|built_in| !may_change(module, built_in)),
        _ => false,
    }
}

/// An invocation may be demoted, a hit may shorten a ray, and a ray may go on in another subgroup.
fn may_change(module: &Module, built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    let describes_ray = matches!(
        built_in,
        B::LaunchIdKHR
            | B::LaunchSizeKHR
            | B::PrimitiveId
            | B::InstanceId
            | B::InstanceCustomIndexKHR
            | B::RayGeometryIndexKHR
            | B::WorldRayOriginKHR
            | B::WorldRayDirectionKHR
            | B::ObjectRayOriginKHR
            | B::ObjectRayDirectionKHR
            | B::ObjectToWorldKHR
            | B::WorldToObjectKHR
            | B::RayTminKHR
            | B::IncomingRayFlagsKHR
            | B::CullMaskKHR
    );
    let traces_rays = || module.capabilities().contains_any(&[Capability::RayTracingKHR, Capability::RayTracingNV]);
    built_in == B::HelperInvocation || !describes_ray && traces_rays()
}

/// Whether a pointer to one part of a variable can reach the next, by arithmetic, by a cast or by an index that runs on.
pub fn has_pointer_arithmetic(module: &Module) -> bool {
    module.capabilities().contains_any(&[Capability::Addresses, Capability::Kernel, Capability::UntypedPointersKHR])
}
