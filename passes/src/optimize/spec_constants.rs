//! Folds the specialization constants that depend on none that is still open.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::SpecConstantOp;
use spv_opt_ir::{Editor, Inst, Operand, Operands, Section};

use super::facts::Liberties;
use super::fold::{fold, is_known, read, write};
use crate::{Context, Pass, Refusal};

pub(crate) const FOLD_SPEC_CONSTANTS: Pass = Pass::built_in(
    "fold-spec-constants",
    "Folds OpSpecConstantOp and composites of plain constants",
    fold_spec_constants,
);

pub(super) fn fold_spec_constants(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let liberties = cx.facts(editor).module_liberties();
    let mut cursor = editor.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(editor) {
        match editor.op(inst) {
            Op::SpecConstantComposite if editor.ids(inst).all(|part| is_known(editor, part)) => {
                editor.rewrite(inst, Op::ConstantComposite, &Operands::from_slice(editor.operands(inst)));
            }
            Op::SpecConstantOp
                if !editor.is_decorated(inst) || editor.has_decoration(inst, Decoration::RelaxedPrecision) =>
            {
                let Some(value) = value_of(editor, inst, liberties) else { continue };
                if editor.constant_int(value).is_some_and(|length| length < 1)
                    && editor.users(inst).any(|user| editor.op(user) == Op::TypeArray)
                {
                    return Err(
                        Refusal::new("array-length", "with these constants, an array has no elements").at(editor, inst)
                    );
                }
                editor.replace(inst, value);
            }
            _ => {}
        }
    }
    Ok(())
}

fn value_of(editor: &mut Editor, inst: Inst, liberties: Liberties) -> Option<Inst> {
    use Operand::{Id, Word};
    let (SpecConstantOp { op, operands, .. }, ty) = (editor.view(inst)?, editor.type_of(inst)?);
    let value = match (op, operands) {
        (Op::Select, &[Id(condition), Id(yes), Id(no)]) if let Some(holds) = editor.constant_bool(condition) => {
            if holds { yes } else { no }
        }
        (Op::CompositeExtract, [Id(composite), path @ ..]) => {
            path.iter().try_fold(*composite, |composite, index| {
                let has_parts = matches!(editor.op(composite), Op::ConstantComposite | Op::SpecConstantComposite);
                editor.part_count(editor.type_of(composite)?).filter(|_| has_parts)?;
                editor.id_at(composite, index.word()? as usize)
            })?
        }
        (Op::VectorShuffle, [Id(first), Id(second), picks @ ..]) => {
            let lanes = [read(editor, *first)?, read(editor, *second)?].concat();
            let picked: Vec<_> =
                picks.iter().map(|pick| lanes.get(pick.word()? as usize).copied()).collect::<Option<_>>()?;
            write(editor, ty, Some(&picked).filter(|it| it.len() == editor.lanes(ty) as usize)?)?
        }
        (Op::CompositeInsert, &[Id(object), Id(vector), Word(lane)]) if editor.op(ty) == Op::TypeVector => {
            let mut lanes = read(editor, vector).filter(|it| it.len() == editor.lanes(ty) as usize)?;
            *lanes.get_mut(lane as usize)? = read(editor, object)?[0];
            write(editor, ty, &lanes)?
        }
        _ => fold(editor, inst, liberties)?,
    };
    (editor.type_of(value) == Some(ty) && editor.op(value).is_constant()).then_some(value)
}
