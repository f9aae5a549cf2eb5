//! `OpCopyLogical`, as extractions and constructions.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Operand, Operands, Position, Section, Type, TypeKind, operands};

use super::{Pieces, is_aggregate, is_long_array};
use crate::legalize::report;
use crate::{Context, Refusal};

fn extract(editor: &mut Editor, at: Position, composite: Inst, index: u32) -> Option<Inst> {
    let ty = editor.constituent_type(editor.type_of(composite)?, index)?;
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
    let count = editor.constituent_count(ty)?;
    let copy_part = |index| {
        let (part, wanted) = (extract(editor, at, source, index)?, editor.constituent_type(ty, index)?);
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
