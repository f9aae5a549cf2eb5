//! Where pointers lead.

use smallvec::SmallVec;

use crate::grammar::*;
use crate::view::{AccessChain, UntypedVariable};
use crate::{Inst, Module};

/// The literal indices that lead to a constituent of a composite.
pub type Path = SmallVec<[u32; 4]>;

/// The variable, parameter or other pointer that access chains lead from.
#[inline]
pub fn root_of(module: &Module, mut pointer: Inst) -> Inst {
    // The bound keeps the passes linear on long chains. What is returned then is no variable, and so unknown.
    for _ in 0..32 {
        match (module.op(pointer), module.id_at(pointer, 0)) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(base)) => pointer = base,
            _ => break,
        }
    }
    pointer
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
        // A ray may go on in another subgroup, and an invocation may be demoted.
        Some(StorageClass::Input) => module.built_in(variable).is_none_or(|built_in| {
            built_in != BuiltIn::HelperInvocation
                && !module.has_capability(Capability::RayTracingKHR)
                && !module.has_capability(Capability::RayTracingNV)
        }),
        _ => false,
    }
}

/// Whether a pointer to one part of a variable can reach the next, by arithmetic, by a cast or by an index that runs on.
pub fn has_pointer_arithmetic(module: &Module) -> bool {
    module.has_capability(Capability::Addresses) || module.has_capability(Capability::UntypedPointersKHR)
}

/// The indices of an access chain, if all are constants and in range.
pub fn constant_path(module: &Module, chain: Inst) -> Option<Path> {
    let AccessChain { base, indices, .. } = module.view(chain)?;
    let mut ty = module.pointee_of(base)?;
    let step = |index| {
        let index = module.constant_u32(index).filter(|&index| Some(index) < module.constituent_count(ty))?;
        ty = module.constituent_type(ty, index)?;
        Some(index)
    };
    indices.iter().map(step).collect()
}
