//! Which writes SPIRV-Cross fails to notice between a [forwarded](super::forwarding) read and its use.

use spv_opt_ir::analysis::pointers::{AddressSpace, is_block, root_of};
use spv_opt_ir::analysis::{AddressSpaces, Effects};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Load;
use spv_opt_ir::{Inst, Module};

use super::purity::reads_what_changes;

/// What can change the value of an expression unnoticed. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exposure {
    /// What it reads can change, but SPIRV-Cross would notice.
    Nothing,
    /// What it writes out without a thought for memory, such as tracing a ray or emitting a vertex.
    Commands,
    Calls,
    /// Atomics, barriers outside the entry point, and those of a subgroup, which HLSL leaves out.
    Synchronization,
    AllButStores,
    SharedMemory,
    /// Any memory, and the phis of a loop.
    Everything,
}

impl Exposure {
    /// Where the writes that matter show. A call counts as one to every space.
    pub(super) fn spaces(self) -> AddressSpaces {
        if self == Exposure::Everything { AddressSpaces::all() } else { AddressSpaces::SHARED }
    }

    /// The lowest exposure at which a write goes unnoticed. None if the instruction is no write.
    #[inline]
    pub(super) fn of_write(module: &Module, inst: Inst, is_called: bool) -> Option<Exposure> {
        let op = module.op(inst);
        (Effects::of(module, inst).contains(Effects::WRITES) && !op.is_terminator() && !op.is_merge()).then(|| match op
        {
            Op::FunctionCall => Exposure::Calls,
            Op::Store | Op::CopyMemory | Op::ImageWrite | Op::ExtInst => Exposure::SharedMemory,
            Op::ControlBarrier | Op::MemoryBarrier if !is_called && !is_for_subgroup(module, inst) => {
                Exposure::AllButStores
            }
            _ if matches!(op.class(), OpClass::Atomic | OpClass::Barrier) => Exposure::Synchronization,
            _ => Exposure::Commands,
        })
    }

    /// None if the instruction reads nothing that can change.
    pub(super) fn of_read(module: &Module, inst: Inst) -> Option<Exposure> {
        use StorageClass as Class;
        let Some(Load { pointer, .. }) = module.view(inst) else {
            return (module.op(inst) == Op::ImageRead).then_some(Exposure::SharedMemory);
        };
        let root = root_of(module, pointer);
        reads_what_changes(module, inst).then(|| match module.storage_class_of(pointer) {
            Some(Class::Function) => Exposure::Nothing,
            // For Metal it makes these locals of the entry point, which other functions take by reference.
            Some(Class::Private) => Exposure::Calls,
            Some(Class::Output) => Exposure::AllButStores,
            // It goes by the variable, which a physical or variable pointer does not tell.
            Some(Class::PhysicalStorageBuffer) => Exposure::SharedMemory,
            _ if !module.op(root).is_variable() => Exposure::SharedMemory,
            // Blocks overlap.
            Some(Class::Workgroup) if is_block(module, root) => Exposure::SharedMemory,
            Some(Class::Workgroup) => Exposure::Synchronization,
            _ if AddressSpace::of(module, pointer).is_none() => Exposure::SharedMemory,
            // Atomics, barriers and calls reach only its list of the buffers that may overlap.
            _ if is_restrict(module, root) => Exposure::AllButStores,
            _ => Exposure::Commands,
        })
    }
}

/// Whether some load may be exposed even to plain stores.
pub(super) fn may_miss_stores(module: &Module) -> bool {
    use Capability as C;
    let causes =
        [C::PhysicalStorageBufferAddresses, C::VariablePointersStorageBuffer, C::WorkgroupMemoryExplicitLayoutKHR];
    module.capabilities().contains_any(&causes)
}

fn is_for_subgroup(module: &Module, barrier: Inst) -> bool {
    module.ids(barrier).next().and_then(|scope| module.constant_u32(scope)).map(Scope) == Some(Scope::Subgroup)
}

/// The members of a block may say so too, if all of them do.
fn is_restrict(module: &Module, variable: Inst) -> bool {
    let first_member_is =
        |held| module.member_decoration(module.without_arrays(held), 0, Decoration::Restrict).is_some();
    module.has_decoration(variable, Decoration::Restrict) || module.pointee_of(variable).is_some_and(first_member_is)
}
