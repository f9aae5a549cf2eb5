//! Moves a shader to the Vulkan memory model on request.

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::*;

use crate::pass::Flags;
use crate::util::declarations::add_requirements;
use crate::util::memory_model::{memory_model, upgrade};
use crate::{Context, Pass, Refusal};

pub(super) const UPGRADE_MEMORY_MODEL: Pass =
    Pass::built_in("upgrade-memory-model", "Moves a shader to the Vulkan memory model", upgrade_memory_model)
        .with(Flags::DRIVEN_BY_USER);

fn upgrade_memory_model(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_glsl = matches!(memory_model(editor), Some(MemoryModel::GLSL450 | MemoryModel::Simple));
    if is_glsl && editor.version() < Version::V1_3 && !cx.will_legalize {
        let message = format!(
            "the Vulkan memory model needs SPIR-V 1.3, and the module is {}; legalize it for a later target",
            editor.version()
        );
        return Err(Refusal::new("unavailable", message));
    }
    upgrade(editor, Scope::QueueFamily);
    add_requirements(editor, cx)
}
