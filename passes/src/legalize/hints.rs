//! Hints that an earlier version cannot hold. Dropping one never changes what a module computes.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::LoopMerge;
use spv_opt_ir::{Editor, Inst, Module, Section, operands};

use crate::util::declarations::Goal;
use crate::util::masked::Masked;
use crate::{Context, Refusal};

/// Drops the `OpModuleProcessed`s, decorations and loop controls that came after the output's version.
pub(crate) fn drop_later_hints(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let goal = Goal::of(editor, cx);
    for section in [Section::Processes, Section::Annotations] {
        let mut cursor = editor.section_cursor(section);
        while let Some(inst) = cursor.next(editor) {
            if is_uniform_in_subgroup(editor, inst) && goal.version < Version::V1_4 {
                cx.report(editor, "used Uniform instead", inst);
                match editor.id_at(inst, 0).filter(|&target| !editor.has_decoration(target, Decoration::Uniform)) {
                    Some(target) => editor.rewrite(inst, Op::Decorate, operands![target, Decoration::Uniform]),
                    None => editor.erase(inst),
                }
            } else if first_version(editor, &goal, inst) > goal.version {
                cx.report(editor, "dropped a hint", inst);
                editor.erase(inst);
            }
        }
    }
    let is_later = |bit: &&Enumerant| bit.availability().since().is_some_and(|since| since > goal.version);
    let later =
        || OperandKind::LoopControl.enumerants().iter().filter(is_later).fold(0, |bits, bit| bits | bit.value());
    for inst in editor.insts_where(|op| op == Op::LoopMerge) {
        let has_hints = editor.view(inst).is_some_and(|it: LoopMerge| it.control.0 > LoopControl::DontUnroll.0);
        if has_hints && Masked::edit(editor, inst, OperandKind::LoopControl, |control| control.clear(later())) {
            cx.report(editor, "dropped loop hints", inst);
        }
    }
    Ok(())
}

fn is_uniform_in_subgroup(module: &Module, inst: Inst) -> bool {
    module.as_decoration(inst).is_some_and(|each| each.kind == Decoration::UniformId)
        && module.has_capability(Capability::Shader)
        && module.id_at(inst, 2).and_then(|scope| module.constant_u32(scope)) == Some(Scope::Subgroup.0)
}

/// The first version that takes an instruction, if it is a hint.
fn first_version(module: &Module, goal: &Goal, inst: Inst) -> Version {
    let Some(decorated) = module.as_decoration(inst) else {
        return if module.op(inst) == Op::ModuleProcessed { Version::V1_1 } else { Version::V1_0 };
    };
    let is_local_variable = |target| {
        module.op(target).is_variable()
            && matches!(module.storage_class_of(target), Some(StorageClass::Function | StorageClass::Private))
    };
    let keeps = |extension| module.extensions().contains(extension) && !goal.denied_extensions.contains(extension);
    match decorated.kind {
        Decoration::MaxByteOffset => Version::V1_1,
        Decoration::MaxByteOffsetId => Version::V1_2,
        Decoration::Uniform | Decoration::UniformId
            if module.has_capability(Capability::Kernel) && !module.has_capability(Capability::Shader) =>
        {
            Version::V1_6
        }
        Decoration::UniformId => Version::V1_4,
        Decoration::NonWritable if module.id_at(inst, 0).is_some_and(is_local_variable) => Version::V1_4,
        Decoration::NoSignedWrap | Decoration::NoUnsignedWrap if !keeps(Extension::KHR_no_integer_wrap_decoration) => {
            Version::V1_4
        }
        _ => Version::V1_0,
    }
}
