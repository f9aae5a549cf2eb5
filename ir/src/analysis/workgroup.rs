//! The size of a module's workgroups, which bounds the local ids of invocations.

use crate::grammar::{BuiltIn, Capability, ExecutionMode};
use crate::view::{AccessChain, Load, Mode};
use crate::{Inst, Module, Operand, Section};

/// The greatest extent of any entry point's workgroup, in each dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkgroupBounds([u32; 3]);

impl WorkgroupBounds {
    /// None if a size is left to specialization or to the host, or if other modules may call into this one.
    pub fn of(module: &Module) -> Option<WorkgroupBounds> {
        if module.has_capability(Capability::Linkage) {
            return None;
        }
        let is_size = |mode: &Mode| matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
        let modes: Vec<Mode> =
            module.section(Section::ExecutionModes).filter_map(|inst| module.view(inst)).filter(is_size).collect();
        let mut sized: Vec<Inst> = modes.iter().map(|mode| mode.function.into()).collect();
        sized.sort_unstable();
        if module.entry_points().any(|(_, entry)| sized.binary_search(&entry.function.into()).is_err()) {
            return None;
        }
        // A constant that is the built-in overrides the modes. In a kernel the built-in is a variable.
        let built_ins = module.section(Section::Globals).filter(|&global| {
            module.op(global).is_constant() && module.built_in(global) == Some(BuiltIn::WorkgroupSize)
        });
        let mut sizes = modes.iter().map(|mode| mode.arguments).chain(built_ins.map(|size| module.operands(size)));
        sizes.try_fold(WorkgroupBounds([0; 3]), |bounds, size| bounds.including(module, size))
    }

    fn including(mut self, module: &Module, size: &[Operand]) -> Option<WorkgroupBounds> {
        for (dimension, bound) in self.0.iter_mut().enumerate() {
            let extent = match *size.get(dimension)? {
                Operand::Word(extent) => extent,
                Operand::Id(extent) => module.constant_u32(extent).filter(|_| module.is_constant(extent))?,
            };
            *bound = extent.max(*bound);
        }
        Some(self)
    }

    /// What a load of a local id or index stays below, in one lane or in all.
    pub(super) fn limit_of(self, module: &Module, load: Inst, lane: Option<u32>) -> Option<u64> {
        let Load { pointer, .. } = module.view(load)?;
        let (variable, lane) = match module.view(pointer) {
            Some(AccessChain { base, indices, .. }) => {
                (base, indices.get(0).filter(|&index| module.is_constant(index)).and_then(|it| module.constant_u32(it)))
            }
            None => (pointer, lane),
        };
        let extents = self.0.map(u64::from);
        match (module.built_in(variable)?, lane) {
            (BuiltIn::LocalInvocationIndex, _) => extents.into_iter().try_fold(1, u64::checked_mul),
            (BuiltIn::LocalInvocationId, Some(lane)) => extents.get(lane as usize).copied(),
            (BuiltIn::LocalInvocationId, None) => extents.into_iter().max(),
            _ => None,
        }
    }
}
