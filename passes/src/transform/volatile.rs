//! Some built-ins can change while an invocation runs, and Vulkan wants them read as volatile.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst};

use crate::util::masked::Masked;
use crate::{Context, Pass, Refusal};

pub(super) const SPREAD_VOLATILE: Pass =
    Pass::built_in("spread-volatile", "Makes reads of the built-ins that can change volatile", spread_volatile);

fn can_change(built_in: BuiltIn, stage: ExecutionModel, version: Version) -> bool {
    use {BuiltIn as B, ExecutionModel as Stage};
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

/// Decorates the built-ins that `is_wanted` picks, or under the Vulkan memory model marks their loads. Returns those
/// that changed.
pub(crate) fn make_volatile(editor: &mut Editor, is_wanted: impl Fn(BuiltIn, ExecutionModel) -> bool) -> Vec<Inst> {
    let listed = editor
        .entry_points()
        .flat_map(|(_, entry)| entry.interface.iter().map(move |variable| (variable, entry.model)));
    let wanted =
        listed.filter(|&(variable, stage)| editor.built_in(variable).is_some_and(|each| is_wanted(each, stage)));
    let mut variables: Vec<Inst> = wanted.map(|(variable, _)| variable).collect();
    let has_vulkan_model = editor.models().is_some_and(|models| models.memory == MemoryModel::Vulkan);
    variables.retain(|&variable| {
        let before = editor.now();
        match has_vulkan_model {
            true => mark_loads(editor, variable),
            false => editor.decorate(variable, Decoration::Volatile, &[]),
        }
        editor.now() != before
    });
    variables
}

fn mark_loads(editor: &mut Editor, variable: Inst) {
    let mut pointers = vec![variable];
    while let Some(pointer) = pointers.pop() {
        for user in editor.users(pointer).collect::<Vec<Inst>>() {
            match editor.op(user) {
                Op::Load => {
                    Masked::edit(editor, user, OperandKind::MemoryAccess, |access| {
                        access.set(MemoryAccess::Volatile, None)
                    });
                }
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => pointers.push(user),
                _ => {}
            }
        }
    }
}
