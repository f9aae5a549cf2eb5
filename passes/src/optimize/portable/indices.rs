//! SPIRV-Cross forgets what some [forwarded](super::forwarding) indices read: those of images and samplers, the coordinates
//! of a texel pointer, and for HLSL those into a storage buffer, which become the text of a byte offset.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::{Func, Inst, Module};

use super::forwarding::{is_indexed_pointer, is_part};
use super::purity::reads_what_changes;
use crate::util::values::Insts;

/// The phis and the reads of memory that are written into such indices.
#[derive(Default)]
pub(super) struct Forgotten {
    pub phis: FxHashSet<Inst>,
    pub reads: FxHashSet<Inst>,
}

impl Forgotten {
    pub(super) fn of(module: &Module, function: Func) -> Forgotten {
        let mut forgotten = Forgotten::default();
        let mut seen = FxHashSet::default();
        let mut pending = Insts::new();
        for pointer in module.descendants(function).filter(|&inst| forgets_indices(module, inst)) {
            pending.extend(module.ids(pointer).skip(1));
            while let Some(value) = pending.pop() {
                if module.op(value) == Op::Phi {
                    forgotten.phis.insert(value);
                } else if is_part(module, value) && seen.insert(value) {
                    forgotten.reads.extend(reads_what_changes(module, value).then_some(value));
                    pending.extend(module.ids(value));
                }
            }
        }
        forgotten
    }
}

pub(super) fn forgets_indices(module: &Module, inst: Inst) -> bool {
    is_indexed_pointer(module.op(inst))
        && match module.storage_class_of(inst) {
            Some(StorageClass::UniformConstant | StorageClass::Image | StorageClass::StorageBuffer) => true,
            Some(StorageClass::Uniform) => !is_read_only(module, root_of(module, inst)),
            _ => false,
        }
}
