//! Replaces what a stage cannot run by a conspicuous constant.
//!
//! Shared source code may sample a texture in a branch that only the fragment shader takes. A front end emits it for
//! every stage all the same.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::interface::{EntryPoints, Stages};
use spv_opt_ir::grammar::{ExecutionMode, ExecutionModel, Op, OpClass, Version};
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Editor, Inst, Module, Names, Operand, Operands, Type};
use spv_opt_validate::Relax;

use crate::pass::Flags;
use crate::util::gradients::is_implicit_sample;
use crate::{Context, Pass, Refusal};

pub(super) const REPLACE_INVALID_OPCODES: Pass = Pass::built_in(
    "replace-invalid-opcodes",
    "Removes the derivatives and barriers of stages that have none",
    replace_invalid_opcodes,
)
.with(Flags::ALTERS_BEHAVIOUR)
.fixing(Relax::STAGES);

const CONSPICUOUS_BITS: u64 = 0xDEAD_BEEF_DEAD_BEEF;

fn replace_invalid_opcodes(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let entry_points = editor.entry_point_info();
    let is_suspect = |op| op == Op::ControlBarrier || takes_derivative(op);
    let mut invalid = editor.insts_where(is_suspect);
    invalid.retain(|&inst| runs_nowhere(editor, &entry_points, inst));

    let mut reported = FxHashSet::default();
    for &inst in invalid.iter().filter(|&&inst| reported.insert(editor.op(inst))) {
        let place = Names::around(editor, inst).locate(inst);
        cx.warn("invalid-opcode", format!("removed each {} that its stage cannot run, first {place}", editor.op(inst)));
    }
    for inst in invalid {
        match editor.type_of(inst) {
            Some(ty) => {
                let bits = if is_zero_by_definition(editor, &entry_points, inst) { 0 } else { CONSPICUOUS_BITS };
                let constant = filled_constant(editor, ty, bits);
                editor.replace(inst, constant);
            }
            None => editor.erase(inst),
        }
    }
    Ok(())
}

fn takes_derivative(op: Op) -> bool {
    op.class() == OpClass::Derivative || op == Op::ImageQueryLod || is_implicit_sample(op)
}

/// Whether entry points reach an instruction, and none of them can run it.
fn runs_nowhere(module: &Module, entry_points: &EntryPoints, inst: Inst) -> bool {
    let Some(function) = module.function_of(inst) else { return false };
    let reach = entry_points.reach(function);
    if reach.stages.is_empty() || module.linkage(function).is_some() {
        return false;
    }
    if module.op(inst) == Op::ControlBarrier {
        let has_barriers = reach.stages.intersects(Stages::CONTROL | Stages::WORKGROUPS | Stages::KERNEL);
        return !has_barriers && module.version() < Version::V1_3;
    }
    let has_derivatives = |entry: EntryPoint| {
        let groups = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        entry.model == ExecutionModel::Fragment
            || groups.iter().any(|&mode| entry_points.mode(entry.function, mode).is_some())
    };
    !reach.entries.iter().filter_map(|index| entry_points.get(module, index)).any(has_derivatives)
}

/// NVIDIA's extension defines the derivatives of a compute shader whose invocations are not grouped.
fn is_zero_by_definition(module: &Module, entry_points: &EntryPoints, inst: Inst) -> bool {
    let in_workgroup = |function| entry_points.reach(function).stages.intersects(Stages::WORKGROUPS);
    module.op(inst).class() == OpClass::Derivative && module.function_of(inst).is_some_and(in_workgroup)
}

/// A sparse sample gives a struct of a code and a texel.
fn filled_constant(editor: &mut Editor, ty: Type, bits: u64) -> Inst {
    if editor.op(ty) != Op::TypeStruct {
        return editor.constant(ty, bits);
    }
    let types: Vec<Type> = editor.members(ty).collect();
    let members: Operands = types.into_iter().map(|ty| Operand::Id(editor.constant(ty, bits))).collect();
    editor.intern(Op::ConstantComposite, Some(ty), &members)
}
