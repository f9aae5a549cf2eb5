//! `OpSelect` on a composite, or on a vector by one condition, as selections of scalars and vectors lane by lane.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Select, SpecConstantOp, View};
use spv_opt_ir::{Editor, Func, Inst, Operand, Operands, Position, Type, TypeKind, operands};

use crate::util::aggregates::{Pieces, has_pieces, is_long_array};
use crate::{Context, Refusal};

pub(crate) fn expand_select(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pieces = Pieces::default();
    for inst in editor.insts_where(|op| matches!(op, Op::Select | Op::SpecConstantOp)) {
        let select = match editor.view(inst) {
            Some(SpecConstantOp { op, operands, .. }) => Select::of(op, operands),
            None => editor.view(inst),
        };
        let Some(Select { condition, if_true, if_false, .. }) = select else { continue };
        let Some(ty) = editor.type_of(inst) else { continue };
        let is_later_form =
            has_pieces(editor, ty) || editor.lanes(ty) > 1 && editor.kind_of(condition) == TypeKind::Bool;
        if is_later_form && pieces.count(editor, ty, None, 0).is_some() {
            cx.report(editor, "selected part by part", inst);
            let function = editor.function_of(inst);
            let mut selection = Selection { inst, function, condition, widened: FxHashMap::default() };
            if let Some((op, operands)) = selection.between(editor, ty, if_true, if_false) {
                let (op, operands) = selection.in_context(op, &operands);
                editor.rewrite(inst, op, &operands);
            }
        }
    }
    Ok(())
}

struct Selection {
    inst: Inst,
    /// None for a specialization constant.
    function: Option<Func>,
    condition: Inst,
    /// The condition as a vector, by its number of lanes.
    widened: FxHashMap<u32, Inst>,
}

impl Selection {
    /// An instruction in the form that it has where the selection stands.
    fn in_context(&self, op: Op, operands: &[Operand]) -> (Op, Operands) {
        match (self.function, op) {
            (Some(_), _) => (op, operands.into()),
            (None, Op::CompositeConstruct) => (Op::SpecConstantComposite, operands.into()),
            (None, _) => (Op::SpecConstantOp, [op.into()].iter().chain(operands).copied().collect()),
        }
    }

    fn value(&self, editor: &mut Editor, op: Op, ty: Type, operands: &[Operand]) -> Inst {
        let (op, operands) = self.in_context(op, operands);
        editor.value(Position::Before(self.inst), op, ty, &operands)
    }

    /// The instruction that yields the selected value.
    fn between(&mut self, editor: &mut Editor, ty: Type, if_true: Inst, if_false: Inst) -> Option<(Op, Operands)> {
        if !has_pieces(editor, ty) {
            let condition = self.condition_for(editor, editor.lanes(ty));
            return Some((Op::Select, Operands::from_slice(operands![condition, if_true, if_false])));
        } else if is_long_array(editor, ty) {
            return self.through_memory(editor, ty, if_true, if_false);
        }
        let mut constituents = Operands::new();
        for index in 0..editor.constituent_count(ty)? {
            let ty = editor.constituent_type(ty, index)?;
            let [if_true, if_false] =
                [if_true, if_false].map(|whole| self.value(editor, Op::CompositeExtract, ty, operands![whole, index]));
            let (op, operands) = self.between(editor, ty, if_true, if_false)?;
            constituents.push(self.value(editor, op, ty, &operands).into());
        }
        Some((Op::CompositeConstruct, constituents))
    }

    /// Stores both values in an array, and loads one.
    fn through_memory(&self, editor: &mut Editor, ty: Type, if_true: Inst, if_false: Inst) -> Option<(Op, Operands)> {
        let function = self.function?;
        let [zero, one, two] = [0, 1, 2].map(|value| editor.u32_constant(value));
        let pair = editor.intern_type(Op::TypeArray, operands![ty, two]);
        let variable = editor.add_local(function, pair);
        let pointer_type = editor.pointer_type(StorageClass::Function, ty);
        let mut builder = editor.at(Position::Before(self.inst));
        let both = builder.construct(pair, [if_false, if_true]);
        builder.store(variable, both);
        let index = builder.select(self.condition, one, zero);
        let chosen = builder.typed(pointer_type).access_chain(variable, &[index]);
        Some((Op::Load, operands![chosen].into()))
    }

    fn condition_for(&mut self, editor: &mut Editor, lanes: u32) -> Inst {
        if lanes == 1 {
            return self.condition;
        } else if let Some(&widened) = self.widened.get(&lanes) {
            return widened;
        }
        let bool = editor.bool_type();
        let ty = editor.vector_type(bool, lanes);
        let constituents = Operands::from_elem(self.condition.into(), lanes as usize);
        let widened = self.value(editor, Op::CompositeConstruct, ty, &constituents);
        self.widened.insert(lanes, widened);
        widened
    }
}
