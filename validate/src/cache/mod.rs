//! What is worked out once about a module, so that each rule can ask in constant time.

mod entries;
mod types;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module};

pub(crate) use self::entries::{Entries, Needs};
pub(crate) use self::types::{Forms, Holds, Scalars, Shape, Types};

/// Kept from one check to the next, and brought up to date from the journal.
#[derive(Default)]
pub(crate) struct ValidationCache {
    pub dialect: Dialect,
    pub types: Types,
    pub entries: Entries,
    /// The global variables in `PushConstant`. Some may have been erased since.
    pub push_constants: Vec<Inst>,
}

impl ValidationCache {
    /// Records a global, after those that it uses.
    #[inline]
    pub(crate) fn learn(&mut self, module: &Module, inst: Inst) {
        if module.type_of(inst).is_none() {
            self.types.learn(module, inst);
        } else if module.op(inst).is_variable() && module.storage_class_of(inst) == Some(StorageClass::PushConstant) {
            self.push_constants.push(inst);
        }
    }
}

/// The declarations that so many rules read that a change to them has the whole module checked again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub is_shader: bool,
    pub is_kernel: bool,
    pub addressing: AddressingModel,
    pub memory: MemoryModel,
}

impl Default for Dialect {
    fn default() -> Dialect {
        Dialect {
            is_shader: true,
            is_kernel: false,
            addressing: AddressingModel::Logical,
            memory: MemoryModel::GLSL450,
        }
    }
}

impl Dialect {
    pub(crate) fn of(module: &Module) -> Dialect {
        let Some(models) = module.models() else { return Dialect::default() };
        // A module that lacks its capabilities still tells by its memory model what it is.
        let is_kernel = module.has_capability(Capability::Kernel) || models.memory == MemoryModel::OpenCL;
        Dialect { is_shader: module.is_shader(), is_kernel, addressing: models.addressing, memory: models.memory }
    }
}
