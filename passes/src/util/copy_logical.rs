//! Converts a struct or array to another type with the same constituents.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{CopyMemory, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Operand, Operands, Position, Section, Type, TypeKind, operands};

use super::aggregates::{Pieces, has_pieces, is_long_array};
use super::masked::split_copy;
use super::retype::erase_if_unused;

/// A struct or array as a value of a type with the same constituents, in the way that the module's version allows.
pub(crate) fn copy_logically(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<Inst> {
    if !has_pieces(editor, ty) {
        return None;
    }
    if editor.version() >= Version::V1_4 {
        return Some(editor.at(at).convert(Op::CopyLogical, ty, source));
    }
    Pieces::default().count(editor, ty, editor.type_of(source), 0)?;
    copy(editor, at, source, ty)
}

fn copy(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<Inst> {
    if editor.type_of(source) == Some(ty) {
        return Some(source);
    }
    let (op, operands) = copy_constituents(editor, at, source, ty)?;
    Some(editor.value(at, op, ty, &operands))
}

/// The instruction that yields the copy without `OpCopyLogical`. What it needs is added at `at`.
pub(crate) fn copy_constituents(editor: &mut Editor, at: Position, source: Inst, ty: Type) -> Option<(Op, Operands)> {
    if is_long_array(editor, ty) {
        let function = copying_loop(editor, editor.type_of(source)?, ty)?;
        return Some((Op::FunctionCall, operands![function, source].into()));
    }
    let count = editor.constituent_count(ty)?;
    let source_type = editor.type_of(source)?;
    let copy_constituent = |index| {
        let given = editor.constituent_type(source_type, index)?;
        let wanted = editor.constituent_type(ty, index)?;
        let constituent = editor.at(at).typed(given).extract(source, &[index]);
        copy(editor, at, constituent, wanted).map(Operand::Id)
    };
    Some((Op::CompositeConstruct, (0..count).map(copy_constituent).collect::<Option<_>>()?))
}

/// A function that converts an array element by element. The call, unlike a loop, can stand in any block.
fn copying_loop(editor: &mut Editor, from: Type, to: Type) -> Option<Func> {
    let TypeKind::Array { element, length } = editor.kind(to) else { return None };
    let old_element = editor.element_type(from)?;
    let int = editor.type_of(length)?;
    let bool = editor.bool_type();

    let signature = editor.intern_type(Op::TypeFunction, operands![to, from]);
    let at = Position::EndOfSection(Section::Functions);
    let function = Func(editor.value(at, Op::Function, to, operands![FunctionControl::None, signature]));
    let source = editor.value(Position::EndOfFunction(function), Op::FunctionParameter, from, &[]);
    let [entry, header, body, exit] = [(); 4].map(|()| editor.add_block(Position::EndOfFunction(function)));
    let [old, new] = [from, to].map(|ty| editor.add_local(function, ty));
    let [zero, one] = [0, 1].map(|value| editor.constant(int, value));
    editor.at(Position::End(entry)).store(old, source);
    editor.branch(entry, header);

    let mut builder = editor.at(Position::End(header));
    let index = builder.phi(int, []);
    let goes_on = builder.typed(bool).compare(Op::ULessThan, index, length);
    builder.loop_merge(exit, body);
    builder.branch_conditional(goes_on, body, exit);

    let mut builder = editor.at(Position::End(body));
    let read = builder.access_chain(old, &[index]);
    let written = builder.access_chain(new, &[index]);
    let value = builder.typed(old_element).load(read);
    let value = copy(builder.editor(), Position::End(body), value, element)?;
    builder.store(written, value);
    let next = builder.binary(Op::IAdd, index, one);
    builder.branch(header);
    editor.set_operands(index, operands![zero, entry, next, body]);

    let mut builder = editor.at(Position::End(exit));
    let result = builder.load(new);
    builder.return_value(result);
    Some(function)
}

/// Converts the whole values that move through these pointers, whose pointees have been replaced by types with the
/// same constituents.
pub(crate) fn convert_accesses(editor: &mut Editor, pointers: &[Inst]) {
    let mut accesses: Vec<Inst> = pointers.iter().flat_map(|&pointer| editor.users(pointer)).collect();
    accesses.sort_unstable_by_key(|&inst| (editor.op(inst) != Op::Load, inst));
    accesses.dedup();
    for access in accesses {
        convert_access(editor, access);
    }
}

/// Converts the value that a load, store or copy moves, now that a pointer of it leads to another type.
fn convert_access(editor: &mut Editor, inst: Inst) {
    if let Some(Load { pointer, .. }) = editor.view(inst)
        && let Some(pointee) = editor.pointee_of(pointer)
    {
        let load = editor.copy(inst, Position::Before(inst), |id| id);
        editor.set_type(load, pointee);
        editor.rewrite(inst, Op::CopyLogical, operands![load]);
    } else if let Some(Store { pointer, object, .. }) = editor.view(inst)
        && let Some(pointee) = editor.pointee_of(pointer)
    {
        let converted = convert(editor, object, pointee, inst);
        editor.set_operand(inst, 1, converted);
        if editor.op(object) == Op::CopyLogical {
            erase_if_unused(editor, object);
        }
    } else if let Some(CopyMemory { target, source, .. }) = editor.view(inst)
        && editor.pointee_of(target).is_some_and(|pointee| editor.pointee_of(source) != Some(pointee))
        && let Some((_, store)) = split_copy(editor, inst)
    {
        convert_access(editor, store);
    }
}

fn convert(editor: &mut Editor, value: Inst, ty: Type, before: Inst) -> Inst {
    let source = editor.id_at(value, 0).filter(|_| editor.op(value) == Op::CopyLogical);
    let same = [value].into_iter().chain(source).find(|&each| editor.type_of(each) == Some(ty));
    same.unwrap_or_else(|| editor.at(Position::Before(before)).convert(Op::CopyLogical, ty, value))
}
