//! `OpSelect` on a composite, or on a vector by one condition, as selections of scalars and vectors lane by lane.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Operand, Operands, Position, Type, TypeKind, operands};

use super::{Pieces, is_aggregate, is_long_array};
use crate::legalize::report;
use crate::{Context, Refusal};

pub(crate) fn expand_select(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut pieces = Pieces::default();
    for inst in editor.insts_where(|op| matches!(op, Op::Select | Op::SpecConstantOp)) {
        let is_select = editor.op(inst) == Op::Select || editor.operands(inst)[0] == Op::Select.into();
        let (true, Some(ty), &[.., Operand::Id(condition), Operand::Id(if_true), Operand::Id(if_false)]) =
            (is_select, editor.type_of(inst), editor.operands(inst))
        else {
            continue;
        };
        let is_later_form =
            is_aggregate(editor, ty) || editor.lanes(ty) > 1 && editor.kind_of(condition) == TypeKind::Bool;
        if is_later_form && pieces.count(editor, ty, None, 0).is_some() {
            report(cx, editor, "selected part by part", inst);
            let function = editor.function_of(inst);
            let mut selection = Selection { inst, function, condition, widened: FxHashMap::default() };
            if let Some((op, operands)) = selection.between(editor, ty, if_true, if_false) {
                let (op, operands) = selection.spell(op, &operands);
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
    fn spell(&self, op: Op, operands: &[Operand]) -> (Op, Operands) {
        match (self.function, op) {
            (Some(_), _) => (op, operands.into()),
            (None, Op::CompositeConstruct) => (Op::SpecConstantComposite, operands.into()),
            (None, _) => (Op::SpecConstantOp, [op.into()].iter().chain(operands).copied().collect()),
        }
    }

    fn value(&self, editor: &mut Editor, op: Op, ty: Type, operands: &[Operand]) -> Inst {
        let (op, operands) = self.spell(op, operands);
        editor.value(Position::Before(self.inst), op, ty, &operands)
    }

    /// The instruction that yields the selected value.
    fn between(&mut self, editor: &mut Editor, ty: Type, if_true: Inst, if_false: Inst) -> Option<(Op, Operands)> {
        if !is_aggregate(editor, ty) {
            let condition = self.condition_for(editor, editor.lanes(ty));
            return Some((Op::Select, Operands::from_slice(operands![condition, if_true, if_false])));
        } else if is_long_array(editor, ty) {
            return self.through_memory(editor, ty, if_true, if_false);
        }
        let mut parts = Operands::new();
        for index in 0..editor.constituent_count(ty)? {
            let ty = editor.constituent_type(ty, index)?;
            let [if_true, if_false] =
                [if_true, if_false].map(|whole| self.value(editor, Op::CompositeExtract, ty, operands![whole, index]));
            let (op, operands) = self.between(editor, ty, if_true, if_false)?;
            parts.push(self.value(editor, op, ty, &operands).into());
        }
        Some((Op::CompositeConstruct, parts))
    }

    /// Stores both values in an array, and loads one.
    fn through_memory(&self, editor: &mut Editor, ty: Type, if_true: Inst, if_false: Inst) -> Option<(Op, Operands)> {
        let function = self.function?;
        let [zero, one, two] = [0, 1, 2].map(|value| editor.u32_constant(value));
        let pair = editor.intern_type(Op::TypeArray, operands![ty, two]);
        let (variable, pointer) = (editor.add_local(function, pair), editor.pointer_type(StorageClass::Function, ty));
        let both = self.value(editor, Op::CompositeConstruct, pair, operands![if_false, if_true]);
        editor.insert(Position::Before(self.inst), Op::Store, None, operands![variable, both]);
        let index = self.value(editor, Op::Select, editor.type_of(one)?, operands![self.condition, one, zero]);
        let chosen = self.value(editor, Op::AccessChain, pointer, operands![variable, index]);
        Some((Op::Load, operands![chosen].into()))
    }

    fn condition_for(&mut self, editor: &mut Editor, lanes: u32) -> Inst {
        if lanes == 1 {
            return self.condition;
        } else if let Some(&widened) = self.widened.get(&lanes) {
            return widened;
        }
        let bool = editor.bool_type();
        let (ty, parts) = (editor.vector_type(bool, lanes), Operands::from_elem(self.condition.into(), lanes as usize));
        let widened = self.value(editor, Op::CompositeConstruct, ty, &parts);
        self.widened.insert(lanes, widened);
        widened
    }
}
