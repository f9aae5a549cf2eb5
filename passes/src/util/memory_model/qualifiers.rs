//! Which memory is coherent or volatile.
//!
//! The qualifiers flow forward from where they are declared to every pointer and image that may derive from there; treating
//! too many accesses as coherent is safe.

use std::iter::successors;

use bitflags::bitflags;
use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::base_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Store;
use spv_opt_ir::{Inst, InstMap, Module, Section, Type, Use};

use crate::util::retype::parameter_for;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(super) struct MemoryQualifiers: u8 {
        const COHERENT = 1;
        const VOLATILE = 2;
    }
}

/// The target, the member and the qualifier of a `Coherent` or `Volatile` decoration.
pub(super) fn old_decoration(module: &Module, inst: Inst) -> Option<(Inst, Option<u32>, MemoryQualifiers)> {
    let decorated = module.as_decoration(inst)?;
    let qualifiers = match decorated.kind {
        Decoration::Coherent => MemoryQualifiers::COHERENT,
        Decoration::Volatile => MemoryQualifiers::VOLATILE,
        _ => return None,
    };
    Some((module.id_at(inst, 0)?, decorated.member, qualifiers))
}

/// Whether a module has decorations that the Vulkan model forbids.
pub(super) fn has_old_decorations(module: &Module) -> bool {
    module.section(Section::Annotations).any(|inst| old_decoration(module, inst).is_some())
}

/// Which pointers and images lead to coherent or volatile memory.
pub(super) struct Memory {
    pub of_value: InstMap<MemoryQualifiers>,
    of_member: FxHashMap<(Type, u32), MemoryQualifiers>,
    /// Of any member in a type, however deep.
    within: InstMap<MemoryQualifiers>,
}

impl Memory {
    pub(super) fn new(module: &Module) -> Memory {
        let mut memory =
            Memory { of_value: InstMap::new(module), of_member: FxHashMap::default(), within: InstMap::new(module) };
        let mut pending = Vec::new();
        for (target, member, qualifiers) in
            module.section(Section::Annotations).filter_map(|inst| old_decoration(module, inst))
        {
            match member {
                Some(member) => {
                    *memory.of_member.entry((Type(target), member)).or_default() |= qualifiers;
                    memory.within[target] |= qualifiers;
                }
                None => pending.push((target, qualifiers)),
            }
        }
        for ty in module.section(Section::Globals).filter(|&ty| module.op(ty).is_aggregate()) {
            memory.within[ty] = module.ids(ty).fold(memory.within[ty], |sum, part| sum | memory.within[part]);
        }
        if !memory.of_member.is_empty() {
            let chains = module.insts_where(|op| first_index(op).is_some());
            pending.extend(chains.into_iter().map(|chain| (chain, memory.along(module, chain))));
        }
        while let Some((value, qualifiers)) = pending.pop() {
            if !memory.of_value[value].contains(qualifiers) {
                memory.of_value[value] |= qualifiers;
                module.uses(value).for_each(|at| derive(module, at, |derived| pending.push((derived, qualifiers))));
            }
        }
        memory
    }

    /// The qualifiers of the members that an access chain steps into.
    fn along(&self, module: &Module, chain: Inst) -> MemoryQualifiers {
        let base = module.id_at(chain, 0);
        let mut ty =
            base.and_then(|base| if module.op(base).is_type() { Some(Type(base)) } else { module.pointee_of(base) });
        let mut qualifiers = MemoryQualifiers::empty();
        for index in module.ids(chain).skip(first_index(module.op(chain)).unwrap_or(0)) {
            let Some(outer) = ty else { break };
            let index = module.constant_u32(index).unwrap_or(0);
            qualifiers |= self.of_member.get(&(outer, index)).copied().unwrap_or_default();
            ty = module.constituent_type(outer, index);
        }
        qualifiers
    }

    pub(super) fn of_pointer(&self, module: &Module, pointer: Inst) -> MemoryQualifiers {
        self.of_value[pointer]
            | module.pointee_of(pointer).map_or(MemoryQualifiers::empty(), |pointee| self.within[pointee])
    }
}

/// Where the indices of an access chain start among its operands.
fn first_index(op: Op) -> Option<usize> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => Some(1),
        Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR => Some(2),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some(3),
        _ => None,
    }
}

/// Reports the values that lead to the same memory as the one that is used `at`.
fn derive(module: &Module, at @ Use { user, operand, .. }: Use, mut found: impl FnMut(Inst)) {
    let is_reference = |value| {
        let ty = module.type_of(value).map(|ty| module.without_arrays(ty));
        ty.is_some_and(|ty| module.storage_class(ty).is_some() || module.image_type(ty).is_some())
    };
    match (module.op(user), operand) {
        (Op::FunctionCall, _) => {
            if let Some(parameter) = parameter_for(module, at) {
                found(parameter);
            }
        }
        (Op::ReturnValue, _) => {
            let calls = module.function_of(user).into_iter().flat_map(|function| module.users(function));
            calls.filter(|&call| module.op(call) == Op::FunctionCall).for_each(found);
        }
        (Op::Store, Some(1)) => {
            let base = |&pointer: &Inst| base_of(module, pointer).filter(|&base| module.comes_before(base, pointer));
            successors(module.view(user).map(|store: Store| store.pointer), base).for_each(found);
        }
        _ if is_reference(user) => found(user),
        _ => {}
    }
}
