//! Folds the specialization constants that depend on none that is still open.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::SpecConstantOp;
use spv_opt_ir::{Editor, Inst, Operand, Operands, Section};

use super::duplicates::{is_shaped_by_constants, merge_shaped_types};
use crate::{Context, Pass, Refusal};
use spv_opt_ir::analysis::FastMathFlags;

pub(crate) const FOLD_SPEC_CONSTANTS: Pass = Pass::built_in(
    "fold-spec-constants",
    "Folds OpSpecConstantOp and composites of plain constants",
    fold_spec_constants,
);

pub(super) fn fold_spec_constants(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let flags = editor.info().default_fast_math();
    let (mut cursor, mut has_reshaped_types) = (editor.section_cursor(Section::Globals), false);
    while let Some(inst) = cursor.next(editor) {
        match editor.op(inst) {
            Op::SpecConstantComposite if editor.ids(inst).all(|part| editor.is_constant(part)) => {
                editor.rewrite(inst, Op::ConstantComposite, &Operands::from_slice(editor.operands(inst)));
            }
            Op::SpecConstantOp
                if !editor.is_decorated(inst) || editor.has_decoration(inst, Decoration::RelaxedPrecision) =>
            {
                let Some(value) = value_of(editor, inst, flags) else { continue };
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

fn value_of(editor: &mut Editor, inst: Inst, flags: FastMathFlags) -> Option<Inst> {
    use Operand::Id;
    let (SpecConstantOp { op, operands, .. }, ty) = (editor.view(inst)?, editor.type_of(inst)?);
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
            path.iter().try_fold(*composite, |whole, index| part_of(editor, whole, index.word()?))?
        }
        (Op::VectorShuffle, [Id(first), Id(second), picks @ ..]) => {
            let lanes = [editor.constant_value(*first)?, editor.constant_value(*second)?].concat();
            let picked: Vec<_> =
                picks.iter().map(|pick| lanes.get(pick.word()? as usize).copied()).collect::<Option<_>>()?;
            editor.constant_of(ty, Some(&picked).filter(|it| it.len() == editor.lanes(ty) as usize)?)?
        }
        (Op::CompositeInsert, &[Id(object), Id(whole), ref path @ ..])
            if editor.is_constant(object) && editor.is_constant(whole) =>
        {
            with_part(editor, whole, &Operands::from(path), object)?
        }
        _ => editor.fold(inst, flags)?,
    };
    (editor.type_of(value) == Some(ty) && editor.op(value).is_constant()).then_some(value)
}

fn part_of(editor: &mut Editor, whole: Inst, index: u32) -> Option<Inst> {
    let ty = editor.type_of(whole).filter(|&ty| editor.constituent_count(ty).is_some_and(|count| index < count))?;
    match editor.op(whole) {
        Op::ConstantComposite | Op::SpecConstantComposite => editor.id_at(whole, index as usize),
        Op::ConstantNull => Some(editor.intern(Op::ConstantNull, Some(editor.constituent_type(ty, index)?), &[])),
        _ => None,
    }
}

/// A null constant with more parts is not spelled out.
const MAX_PARTS: u32 = 1024;

/// A plain constant with the part at `path` replaced. The validator bounds the length of a path.
fn with_part(editor: &mut Editor, whole: Inst, path: &[Operand], part: Inst) -> Option<Inst> {
    let [index, rest @ ..] = path else { return Some(part) };
    let (ty, index) = (editor.type_of(whole)?, index.word()? as usize);
    let count = editor.constituent_count(ty).filter(|&count| count <= MAX_PARTS)?;
    let mut parts: Operands =
        (0..count).map(|index| part_of(editor, whole, index).map(Operand::Id)).collect::<Option<_>>()?;
    parts[index] = with_part(editor, parts.get(index)?.id()?, rest, part)?.into();
    Some(editor.intern(Op::ConstantComposite, Some(ty), &parts))
}
