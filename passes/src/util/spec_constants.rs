//! Folds the specialization constants that depend on none that is still open.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::SpecConstantOp;
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Section};

use super::merge::{is_shaped_by_constants, merge_shaped_types};
use crate::Refusal;

pub(crate) fn fold_spec_constants(editor: &mut Editor) -> Result<(), Refusal> {
    if !editor.may_hold(Op::SpecConstantComposite) && !editor.may_hold(Op::SpecConstantOp) {
        return Ok(());
    }
    let mut cursor = editor.section_cursor(Section::Globals);
    let mut has_reshaped_types = false;
    while let Some(inst) = cursor.next(editor) {
        match editor.op(inst) {
            Op::SpecConstantComposite if editor.ids(inst).all(|constituent| editor.is_constant(constituent)) => {
                editor.rewrite(inst, Op::ConstantComposite, &Operands::from_slice(editor.operands(inst)));
            }
            Op::SpecConstantOp
                if !editor.is_decorated(inst) || editor.has_decoration(inst, Decoration::RelaxedPrecision) =>
            {
                let Some(value) = value_of(editor, inst) else { continue };
                if editor.constant_int(value).is_some_and(|length| length < 1)
                    && editor.users(inst).any(|user| editor.op(user) == Op::TypeArray)
                {
                    return Err(
                        Refusal::new("array-length", "with these constants, an array has no elements").at(editor, inst)
                    );
                }
                has_reshaped_types |= editor.users(inst).any(|user| is_shaped_by_constants(editor, user));
                editor.replace(inst, value);
            }
            _ => {}
        }
    }
    if has_reshaped_types {
        merge_shaped_types(editor);
    }
    Ok(())
}

/// The evaluator knows only scalars, vectors and matrices whose value is known. Constituents of any other composite
/// can still be picked and replaced.
fn value_of(editor: &mut Editor, inst: Inst) -> Option<Inst> {
    use Operand::Id;
    let SpecConstantOp { op, operands, .. } = editor.view(inst)?;
    let value = match (op, operands) {
        (Op::Select, &[Id(condition), Id(yes), Id(no)]) if let Some(holds) = editor.constant_bool(condition) => {
            if holds { yes } else { no }
        }
        // SPIRV-Cross declares no name for the constants of a workgroup size that can be specialized.
        (Op::CompositeExtract, &[Id(size), Operand::Word(lane)]) if editor.is_open_workgroup_size(size) => {
            editor.id_at(size, lane as usize).filter(|&extent| editor.is_constant(extent))?
        }
        (Op::CompositeExtract, [Id(composite), path @ ..]) => {
            let path: Operands = path.into();
            path.iter().try_fold(*composite, |whole, index| constituent_of(editor, whole, index.word()?))?
        }
        (Op::CompositeInsert, &[Id(object), Id(whole), ref path @ ..])
            if editor.is_constant(object) && editor.is_constant(whole) =>
        {
            with_constituent(editor, whole, &Operands::from(path), object)?
        }
        (_, &[Id(a), Id(b)]) if let Some(operand) = surviving_operand(editor, op, a, b) => operand,
        _ => editor.fold(inst)?,
    };
    (editor.type_of(value) == editor.type_of(inst) && editor.op(value).is_constant()).then_some(value)
}

/// The operand that an operation gives because the other is its identity, or because that one absorbs all. None if both
/// are known, since the evaluator then has the result at the right type.
fn surviving_operand(module: &Module, op: Op, a: Inst, b: Inst) -> Option<Inst> {
    const ONES: i64 = -1;
    let (identity, absorbing, commutes) = match op {
        Op::IAdd | Op::BitwiseXor | Op::LogicalNotEqual => (0, None, true),
        Op::IMul => (1, Some(0), true),
        Op::BitwiseAnd | Op::LogicalAnd => (ONES, Some(0), true),
        Op::BitwiseOr | Op::LogicalOr => (0, Some(ONES), true),
        Op::LogicalEqual => (ONES, None, true),
        Op::ISub | Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => (0, None, false),
        Op::UDiv | Op::SDiv => (1, None, false),
        _ => return None,
    };
    let (open, known) = if commutes && module.is_constant(a) { (b, a) } else { (a, b) };
    let value = module.splat_value(known).filter(|_| !module.is_constant(open))?.signed();
    if value == identity { Some(open) } else { (Some(value) == absorbing).then_some(known) }
}

fn constituent_of(editor: &mut Editor, whole: Inst, index: u32) -> Option<Inst> {
    let ty = editor.type_of(whole).filter(|&ty| editor.constituent_count(ty).is_some_and(|count| index < count))?;
    match editor.op(whole) {
        Op::ConstantComposite | Op::SpecConstantComposite => editor.id_at(whole, index as usize),
        Op::ConstantNull => Some(editor.intern(Op::ConstantNull, Some(editor.constituent_type(ty, index)?), &[])),
        _ => None,
    }
}

/// A null constant with more constituents is not written out.
const MAX_CONSTITUENTS: u32 = 1024;

/// A constant with the constituent at `path` replaced. The validator bounds the length of a path.
fn with_constituent(editor: &mut Editor, whole: Inst, path: &[Operand], constituent: Inst) -> Option<Inst> {
    let [index, rest @ ..] = path else { return Some(constituent) };
    let ty = editor.type_of(whole)?;
    let index = index.word()? as usize;
    let count = editor.constituent_count(ty).filter(|&count| count <= MAX_CONSTITUENTS)?;
    let mut constituents: Operands =
        (0..count).map(|index| constituent_of(editor, whole, index).map(Operand::Id)).collect::<Option<_>>()?;
    constituents[index] = with_constituent(editor, constituents.get(index)?.id()?, rest, constituent)?.into();
    Some(editor.intern(Op::ConstantComposite, Some(ty), &constituents))
}
