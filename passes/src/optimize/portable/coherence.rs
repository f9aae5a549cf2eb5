//! A [forwarded](super::forwarding) load is repeated at each use, and coherent or volatile memory may give another value
//! each time.

use spv_opt_ir::analysis::MemoryEffect;
use spv_opt_ir::analysis::pointers::AddressSpace;
use spv_opt_ir::grammar::Capability;
use spv_opt_ir::view::Load;
use spv_opt_ir::{Editor, Func, Inst, Module};

use super::forwarding::{MAX_EXPRESSION, materialize_all, may_enter_a_loop};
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
    let repeated = loads.filter(|&load| !is_read_once(editor, load)).collect();
    materialize_all(editor, repeated);
}

/// Whether the text has a load just once, in its own block. One without a use would not be written at all.
fn is_read_once(module: &Module, load: Inst) -> bool {
    let next_reader = |&value: &Inst| only_user_in_block(module, value);
    let mut readers = std::iter::successors(Some(load), next_reader).take(MAX_EXPRESSION);
    readers.any(|reader| !may_enter_a_loop(module, reader))
}

fn only_user_in_block(module: &Module, value: Inst) -> Option<Inst> {
    let mut uses = module.uses(value);
    let only = uses.next().filter(|_| uses.next().is_none())?;
    (block_of_use(module, only) == module.block_of(value)).then_some(only.user)
}
