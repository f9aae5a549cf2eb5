//! Execution modes and decorations that take ids, from 1.2, as their forms with literals.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Mode;
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Section, operands};
use spv_opt_validate::Relax;

use crate::util::declarations::Goal;
use crate::{Context, Refusal};

fn literals(module: &Module, ids: &[Operand]) -> Option<Operands> {
    ids.iter().map(|id| module.constant_u32(id.id()?).map(Operand::Word)).collect()
}

/// The mode or decoration `kind` of the same target as `inst`. A target may have both forms, but neither twice.
fn stated(module: &Module, inst: Inst, op: Op, kind: Operand) -> Option<Inst> {
    let target = module.id_at(inst, 0)?;
    let mut statements = module.users(target).chain(module.weak_uses(target).map(|weak| weak.user));
    statements.find(|&other| module.op(other) == op && module.operands(other).starts_with(&[target.into(), kind]))
}

/// Rewrites `inst` as `op` with the literal form `kind`, if its arguments need no specialization and the target has no such
/// form that says otherwise.
fn use_literals(editor: &mut Editor, cx: &mut Context, inst: Inst, op: Op, kind: Operand) -> bool {
    let &[target, _, ref arguments @ ..] = editor.operands(inst) else { return false };
    let Some(mut operands) = literals(editor, arguments) else { return false };
    operands.insert_from_slice(0, &[target, kind]);
    let literal_form = stated(editor, inst, op, kind);
    if literal_form.is_some_and(|literal_form| editor.operands(literal_form) != &operands[..]) {
        return false;
    }
    cx.report(editor, "used literals instead of ids", inst);
    match literal_form {
        Some(_) => editor.erase(inst),
        None => editor.rewrite(inst, op, &operands),
    }
    true
}

pub(crate) fn lower_id_operands(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for inst in editor.section(Section::ExecutionModes).collect::<Vec<Inst>>() {
        match editor.view(inst).map(|mode: Mode| mode.mode) {
            Some(ExecutionMode::SubgroupsPerWorkgroupId) => {
                use_literals(editor, cx, inst, Op::ExecutionMode, ExecutionMode::SubgroupsPerWorkgroup.into());
            }
            Some(ExecutionMode::LocalSizeHintId)
                if !use_literals(editor, cx, inst, Op::ExecutionMode, ExecutionMode::LocalSizeHint.into()) =>
            {
                cx.report(editor, "dropped a hint", inst);
                editor.erase(inst);
            }
            _ => {}
        }
    }
    for inst in
        editor.section(Section::Annotations).filter(|&inst| editor.op(inst) == Op::DecorateId).collect::<Vec<_>>()
    {
        let literal_form = match editor.as_decoration(inst).map(|each| each.kind) {
            Some(Decoration::AlignmentId) => Decoration::Alignment,
            Some(Decoration::MaxByteOffsetId) => Decoration::MaxByteOffset,
            _ => continue,
        };
        use_literals(editor, cx, inst, Op::Decorate, literal_form.into());
    }
    Ok(())
}

/// `LocalSizeId` needs 1.2, and in Vulkan also a feature of 1.3. Specialization constants move to the `WorkgroupSize`
/// built-in, which overrides the size of every entry point, and so only if all have the same one.
pub(crate) fn lower_local_size_id(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let goal = Goal::of(editor, cx);
    let is_allowed = goal.target.allows_local_size_id() || cx.settings.validation.relax.contains(Relax::LOCAL_SIZE_ID);
    if is_allowed && goal.version >= Version::V1_2 {
        return Ok(());
    }
    let is_size = |&inst: &Inst| {
        editor
            .view(inst)
            .is_some_and(|mode: Mode| matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId))
    };
    let sizes: Vec<Inst> = editor.section(Section::ExecutionModes).filter(is_size).collect();
    let all_agree = sizes.windows(2).all(|pair| editor.operands(pair[0])[1..] == editor.operands(pair[1])[1..]);
    let literal_form = ExecutionMode::LocalSize.into();
    let mut has_built_in = None;
    for inst in sizes {
        if editor.op(inst) != Op::ExecutionModeId
            || use_literals(editor, cx, inst, Op::ExecutionMode, literal_form)
            || stated(editor, inst, Op::ExecutionMode, literal_form).is_some()
        {
            continue;
        }
        let Some(Mode { function, arguments, .. }) = editor.view(inst) else { continue };
        let extents: Vec<Inst> = arguments.iter().filter_map(|each| each.id()).collect();
        let has_built_in = has_built_in.get_or_insert_with(|| {
            editor.section(Section::Globals).any(|each| editor.built_in(each) == Some(BuiltIn::WorkgroupSize))
        });
        if editor.has_capability(Capability::Kernel) || !*has_built_in && !all_agree {
            continue;
        }
        cx.report(editor, "used the WorkgroupSize built-in instead", inst);
        if !std::mem::replace(has_built_in, true) {
            add_workgroup_size(editor, &extents);
        }
        let default =
            |&extent: &Inst| editor.default_bits(extent).or(editor.constant_bits(extent)).unwrap_or(1).max(1) as u32;
        let head = [function.into(), literal_form];
        let operands: Operands = head.into_iter().chain(extents.iter().map(default).map(Operand::Word)).collect();
        editor.rewrite(inst, Op::ExecutionMode, &operands);
    }
    Ok(())
}

fn add_workgroup_size(editor: &mut Editor, extents: &[Inst]) {
    let uint = editor.int_type(32, false);
    let mut as_uint = |&extent: &Inst| match (editor.type_of(extent), editor.constant_bits(extent)) {
        (Some(ty), _) if ty == uint => extent,
        (_, Some(bits)) => editor.constant(uint, bits),
        _ => {
            let zero = editor.constant(uint, 0);
            editor.intern(Op::SpecConstantOp, Some(uint), operands![Op::IAdd, extent, zero])
        }
    };
    let lanes: Operands = extents.iter().map(|extent| Operand::Id(as_uint(extent))).collect();
    let ty = editor.vector_type(uint, 3);
    let size = editor.value(Position::EndOfSection(Section::Globals), Op::SpecConstantComposite, ty, &lanes);
    editor.decorate(size, Decoration::BuiltIn, operands![BuiltIn::WorkgroupSize]);
}
