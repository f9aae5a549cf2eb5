//! A [forwarded](super::forwarding) load is repeated at each use, and coherent or volatile memory may give another value
//! each time.

use spv_opt_ir::analysis::MemoryEffect;
use spv_opt_ir::analysis::pointers::AddressSpace;
use spv_opt_ir::grammar::Capability;
use spv_opt_ir::view::Load;
use spv_opt_ir::{Editor, Func, Inst, Module};

use super::forwarding::materialize_all;
use crate::util::repair::block_of_use;

pub(super) fn read_once(editor: &mut Editor, function: Func) {
    let info = editor.info();
    if !info.has_volatile_or_coherent() && !editor.has_capability(Capability::VulkanMemoryModel) {
        return;
    }
    let is_shared =
        |it: Load| matches!(AddressSpace::of(editor, it.pointer), Some(AddressSpace::Device | AddressSpace::Workgroup));
    let is_ordered = |&inst: &Inst| {
        editor.view(inst).is_some_and(is_shared) && matches!(info.memory_effect(editor, inst), MemoryEffect::Clobber(_))
    };
    let loads = editor.descendants(function).filter(is_ordered);
    let repeated = loads.filter(|&load| !is_used_once_in_its_block(editor, load)).collect();
    materialize_all(editor, repeated);
}

/// A load without a use would not be written at all.
fn is_used_once_in_its_block(module: &Module, load: Inst) -> bool {
    let mut uses = module.uses(load);
    uses.next().is_some_and(|at| block_of_use(module, at) == module.block_of(load)) && uses.next().is_none()
}
