//! What 1.4 does to a whole composite, done part by part.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Position, Section, Type, TypeKind, operands};

use super::report;
use crate::{Context, Refusal};

/// Beyond these a composite is left whole, and so refused: the code for it would be enormous.
const MAX_DEPTH: u32 = 255;
const MAX_PIECES: u64 = 1 << 20;
/// A longer array goes through memory instead, like one whose length is not known yet.
const MAX_ELEMENTS: u32 = 1024;

/// Counts the instructions that taking apart a type costs.
#[derive(Default)]
struct Pieces(FxHashMap<(Type, Option<Type>), Option<u64>>);

impl Pieces {
    /// None if it is too large. Parts that equal those of `other` stay whole.
    fn count(&mut self, module: &Module, ty: Type, other: Option<Type>, depth: u32) -> Option<u64> {
        if !is_aggregate(module, ty) || other == Some(ty) {
            return Some(1);
        }
        if let Some(&known) = self.0.get(&(ty, other)) {
            return known;
        }
        let parts =
            if is_long_array(module, ty) { Some(1) } else { module.part_count(ty) }.filter(|_| depth < MAX_DEPTH)?;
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

fn is_long_array(module: &Module, ty: Type) -> bool {
    module.op(ty) == Op::TypeArray && module.part_count(ty).is_none_or(|length| length > MAX_ELEMENTS)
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
            if let Some((op, operands)) = copy_parts(editor, Position::Before(inst), source, ty) {
                editor.rewrite(inst, op, &operands);
            }
        }
    }
    Ok(())
}

/// A struct or array as a value of a type with the same parts, in the way that the module's version allows.
pub(crate) fn copy_logically(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<Inst> {
    is_aggregate(editor, ty).then_some(())?;
    if editor.version() >= Version::V1_4 {
        return Some(editor.value(at, Op::CopyLogical, ty, operands![source]));
    }
    Pieces::default().count(editor, ty, editor.type_of(source), 0)?;
    copy(editor, at, source, ty)
}

fn copy(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<Inst> {
    if editor.type_of(source) == Some(ty) {
        return Some(source);
    }
    let (op, operands) = copy_parts(editor, at, source, ty)?;
    Some(editor.value(at, op, ty, &operands))
}

/// The instruction that yields the copy.
fn copy_parts(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<(Op, Operands)> {
    if is_long_array(editor, ty) {
        let function = copying_loop(editor, editor.type_of(source)?, ty)?;
        return Some((Op::FunctionCall, operands![function, source].into()));
    }
    let count = editor.part_count(ty)?;
    let copy_part = |index| {
        let (part, wanted) = (extract(editor, at, source, index)?, editor.part_type(ty, index)?);
        copy(editor, at, part, wanted).map(Operand::Id)
    };
    Some((Op::CompositeConstruct, (0..count).map(copy_part).collect::<Option<_>>()?))
}

/// A function that converts an array element by element. The call, unlike a loop, can stand in any block.
fn copying_loop(editor: &mut Editor, from: Type, to: Type) -> Option<Func> {
    let TypeKind::Array { element, length } = editor.kind(to) else { return None };
    let (old_element, int, bool) = (editor.element_type(from)?, editor.type_of(length)?, editor.bool_type());
    let signature = editor.intern_type(Op::TypeFunction, operands![to, from]);
    let at = Position::EndOfSection(Section::Functions);
    let function = Func(editor.value(at, Op::Function, to, operands![FunctionControl::None, signature]));
    let source = editor.value(Position::EndOfFunction(function), Op::FunctionParameter, from, &[]);
    let [entry, header, body, exit] = [(); 4].map(|()| editor.add_block(Position::EndOfFunction(function)));
    let [old, new] = [from, to].map(|ty| editor.add_local(function, ty));
    let [zero, one] = [0, 1].map(|value| editor.constant(int, value));
    editor.insert(Position::End(entry), Op::Store, None, operands![old, source]);
    editor.branch(entry, header);

    let at = Position::End(header);
    let index = editor.value(at, Op::Phi, int, &[]);
    let goes_on = editor.value(at, Op::ULessThan, bool, operands![index, length]);
    editor.insert(at, Op::LoopMerge, None, operands![exit, body, LoopControl::None]);
    editor.insert(at, Op::BranchConditional, None, operands![goes_on, body, exit]);

    let at = Position::End(body);
    let [read, written] = [(old, old_element), (new, element)].map(|(array, element)| {
        let ty = editor.pointer_type(StorageClass::Function, element);
        editor.value(at, Op::AccessChain, ty, operands![array, index])
    });
    let value = editor.value(at, Op::Load, old_element, operands![read]);
    let value = copy(editor, at, value, element)?;
    editor.insert(at, Op::Store, None, operands![written, value]);
    let next = editor.value(at, Op::IAdd, int, operands![index, one]);
    editor.branch(body, header);
    editor.set_operands(index, operands![zero, entry, next, body]);

    let result = editor.value(Position::End(exit), Op::Load, to, operands![new]);
    editor.insert(Position::End(exit), Op::ReturnValue, None, operands![result]);
    Some(function)
}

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
        for index in 0..editor.part_count(ty)? {
            let ty = editor.part_type(ty, index)?;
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
