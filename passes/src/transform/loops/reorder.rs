//! What fusion and fission share: both run the parts of a loop's trips in another order.

use spv_opt_ir::analysis::{Dependences, Effects, MemoryEffect, Reference};
use spv_opt_ir::{Inst, Module};

use super::is_structure;
use crate::util::flow::Flow;

/// Each access is compared with each other.
const MAX_ACCESSES: usize = 128;

/// The loads and stores among some instructions. None if any does more than those and arithmetic, as a barrier, an
/// atomic, a call, a volatile access or a derivative does.
pub(super) fn references(
    module: &Module,
    flow: &Flow,
    dependences: &mut Dependences,
    insts: impl Iterator<Item = Inst>,
) -> Option<Vec<(Inst, Reference)>> {
    let mut found = Vec::new();
    for inst in insts.filter(|&inst| !is_structure(module, inst)) {
        match flow.info.memory_effect(module, inst) {
            MemoryEffect::None if Effects::NOT_SPECULATABLE.contains(Effects::of(module, inst)) => {}
            _ if found.len() == MAX_ACCESSES => return None,
            _ => found.push((inst, dependences.reference(inst)?)),
        }
    }
    Some(found)
}
