//! Some built-ins can change while an invocation runs, and Vulkan wants them read as volatile.

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::*;

use crate::util::volatile::make_volatile;
use crate::{Context, Pass, Refusal};

pub(super) const SPREAD_VOLATILE: Pass =
    Pass::built_in("spread-volatile", "Makes reads of the built-ins that can change volatile", spread_volatile);

fn can_change(built_in: BuiltIn, stage: ExecutionModel, version: Version) -> bool {
    use BuiltIn as B;
    use ExecutionModel as Stage;
    match built_in {
        B::HelperInvocation => stage == Stage::Fragment && version >= Version::V1_6,
        B::RayTmaxKHR => stage == Stage::IntersectionKHR,
        // These stages may be resumed in another subgroup.
        B::SMIDNV | B::WarpIDNV | B::SubgroupSize | B::SubgroupLocalInvocationId => is_resumable(stage),
        _ => (B::SubgroupEqMask..=B::SubgroupLtMask).contains(&built_in) && is_resumable(stage),
    }
}

fn is_resumable(stage: ExecutionModel) -> bool {
    (ExecutionModel::RayGenerationKHR..=ExecutionModel::CallableKHR).contains(&stage)
        && stage != ExecutionModel::AnyHitKHR
}

fn spread_volatile(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let version = editor.version();
    make_volatile(editor, |built_in, stage| can_change(built_in, stage, version));
    Ok(())
}
