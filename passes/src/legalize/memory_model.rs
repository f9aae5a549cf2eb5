//! The Vulkan memory model and its capability go together.

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::*;

use super::Goal;
use crate::transform::memory_model::{has_old_decorations, upgrade};
use crate::{Context, Refusal};

/// Upgrades a module that declares `VulkanMemoryModel` but is still written for the GLSL model. Where the target lacks
/// the capability, it counts as declared in vain.
pub(crate) fn follow_capability(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_wanted = match editor.models().map(|models| models.memory) {
        Some(MemoryModel::Vulkan) => has_old_decorations(editor),
        Some(MemoryModel::GLSL450 | MemoryModel::Simple) => {
            editor.has_capability(Capability::VulkanMemoryModel)
                && Goal::of(editor, cx).offers(editor, Capability::VulkanMemoryModel)
        }
        _ => false,
    };
    if is_wanted {
        cx.note(|| "upgraded to the Vulkan memory model, which the module declares".into());
        // Whoever declared the capability means `Device` as the Vulkan model does.
        upgrade(editor, Scope::Device);
    }
    Ok(())
}
