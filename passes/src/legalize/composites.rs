//! What 1.4 does to a whole composite, done part by part.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Select;
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, Type, TypeKind, operands};

use super::report;
use crate::{Context, Refusal};

/// Beyond these a composite is left whole, and so refused: the code for it would be enormous.
const MAX_DEPTH: u32 = 255;
const MAX_PIECES: u64 = 1 << 20;
/// What one instruction has room for.
const MAX_PARTS: u32 = 0xffff - 3;

/// Counts the instructions that taking apart a type costs.
#[derive(Default)]
struct Pieces(FxHashMap<(Type, Option<Type>), Option<u64>>);

impl Pieces {
    /// None if it is too large, or has a length that is not known yet. Parts that equal those of `other` stay whole.
    fn count(&mut self, module: &Module, ty: Type, other: Option<Type>, depth: u32) -> Option<u64> {
        if !is_aggregate(module, ty) || other == Some(ty) {
            return Some(1);
        }
        if let Some(&known) = self.0.get(&(ty, other)) {
            return known;
        }
        let parts = module.part_count(ty).filter(|&parts| parts <= MAX_PARTS && depth < MAX_DEPTH)?;
        let sum = (0..parts).try_fold(1, |sum, index| {
            let other = other.and_then(|other| module.part_type(other, index));
            Some(sum + self.count(module, module.part_type(ty, index)?, other, depth + 1)?)
                .filter(|&sum| sum <= MAX_PIECES)
        });
        self.0.insert((ty, other), sum);
        sum
    }
}

fn is_aggregate(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix)
}

fn extract(editor: &mut Editor, at: Position, composite: Inst, index: u32) -> Option<Inst> {
    let ty = editor.part_type(editor.type_of(composite)?, index)?;
    Some(editor.value(at, Op::CompositeExtract, ty, operands![composite, index]))
}

pub(crate) fn expand_copy_logical(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pieces = Pieces::default();
    for inst in editor.insts_where(|op| op == Op::CopyLogical) {
        let (Some(ty), Some(source)) = (editor.type_of(inst), editor.id_at(inst, 0)) else { continue };
        if pieces.count(editor, ty, editor.type_of(source), 0).is_some() {
            report(cx, editor, "copied part by part", inst);
            if let Some(parts) = copy_parts(editor, Position::Before(inst), source, ty) {
                editor.rewrite(inst, Op::CompositeConstruct, &parts);
            }
        }
    }
    Ok(())
}

fn copy_parts(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<Operands> {
    let count = editor.part_count(ty)?;
    let copy = |index| {
        let (part, wanted) = (extract(editor, at, source, index)?, editor.part_type(ty, index)?);
        if editor.type_of(part) == Some(wanted) {
            return Some(part.into());
        }
        let parts = copy_parts(editor, at, part, wanted)?;
        Some(editor.value(at, Op::CompositeConstruct, wanted, &parts).into())
    };
    (0..count).map(copy).collect()
}

pub(crate) fn expand_select(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pieces = Pieces::default();
    for inst in editor.insts_where(|op| op == Op::Select) {
        let (Some(ty), Some(Select { condition, if_true, if_false, .. })) = (editor.type_of(inst), editor.view(inst))
        else {
            continue;
        };
        let is_later_form =
            is_aggregate(editor, ty) || editor.lanes(ty) > 1 && editor.kind_of(condition) == TypeKind::Bool;
        if is_later_form && pieces.count(editor, ty, None, 0).is_some() {
            report(cx, editor, "selected part by part", inst);
            let mut selection = Selection { at: Position::Before(inst), condition, widened: FxHashMap::default() };
            if let Some((op, operands)) = selection.between(editor, ty, if_true, if_false) {
                editor.rewrite(inst, op, &operands);
            }
        }
    }
    Ok(())
}

struct Selection {
    at: Position,
    condition: Inst,
    /// The condition as a vector, by its number of lanes.
    widened: FxHashMap<u32, Inst>,
}

impl Selection {
    /// The instruction that yields the selected value.
    fn between(&mut self, editor: &mut Editor, ty: Type, if_true: Inst, if_false: Inst) -> Option<(Op, Operands)> {
        if !is_aggregate(editor, ty) {
            let condition = self.condition_for(editor, editor.lanes(ty));
            return Some((Op::Select, Operands::from_slice(operands![condition, if_true, if_false])));
        }
        let mut parts = Operands::new();
        for index in 0..editor.part_count(ty)? {
            let (if_true, if_false) =
                (extract(editor, self.at, if_true, index)?, extract(editor, self.at, if_false, index)?);
            let ty = editor.type_of(if_true)?;
            let (op, operands) = self.between(editor, ty, if_true, if_false)?;
            parts.push(editor.value(self.at, op, ty, &operands).into());
        }
        Some((Op::CompositeConstruct, parts))
    }

    fn condition_for(&mut self, editor: &mut Editor, lanes: u32) -> Inst {
        if lanes == 1 {
            return self.condition;
        }
        *self.widened.entry(lanes).or_insert_with(|| {
            let bool = editor.bool_type();
            let ty = editor.vector_type(bool, lanes);
            editor.value(
                self.at,
                Op::CompositeConstruct,
                ty,
                &Operands::from_elem(self.condition.into(), lanes as usize),
            )
        })
    }
}
