//! SPIRV-Cross forwards expressions: it writes a load, and the operations on it, in the place where their value is used.
//! It gives one a temporary once it notices that this would be wrong, but it does not always notice.

use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Position, Use};

use crate::util::resources::is_resource;
use crate::util::values::Insts;
use crate::util::variables::add_carrier;

/// A larger expression is taken to have whatever is looked for.
pub(super) const MAX_EXPRESSION: usize = 32;
/// A value that goes into more instructions than these is taken to reach whatever is looked for.
pub(super) const MAX_FORWARDED: usize = 256;
/// How many users of a value are looked at to find two that read it.
const MAX_USERS: usize = 8;
/// A longer array is copied as it is.
const MAX_REBUILT_ELEMENTS: u32 = 256;

/// Whether an instruction may be written into those that use it.
pub(super) fn is_forwarded(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::Phi => false,
        Op::CopyObject => module.storage_class_of(inst).is_some() || is_resource(module, inst),
        _ => !Effects::of(module, inst).contains(Effects::WRITES),
    }
}

/// A computed value gets a temporary if it is read twice. Reads in another block or by an access chain may go
/// uncounted, and extractions may be joined into one swizzle.
pub(super) fn gets_temporary(module: &Module, value: Inst) -> bool {
    let is_counted = |&user: &Inst| {
        module.op(user) != Op::Phi
            && !is_indexed_pointer(module.op(user))
            && module.block_of(user) == module.block_of(value)
    };
    let readers = || module.users(value).take(MAX_USERS).filter(is_counted);
    !is_always_forwarded(module, value)
        && readers().next().is_some_and(|first| readers().any(|other| other != first))
        && readers().any(|reader| module.op(reader) != Op::CompositeExtract)
}

/// Whether it is even forwarded to several uses, and into loops.
pub(super) fn is_always_forwarded(module: &Module, value: Inst) -> bool {
    match module.op(value) {
        Op::Load | Op::CompositeExtract | Op::VectorShuffle | Op::SampledImage | Op::Image => true,
        Op::CopyObject => is_forwarded(module, value),
        op => is_indexed_pointer(op),
    }
}

pub(super) fn is_indexed_pointer(op: Op) -> bool {
    op.is_typed_chain() || op == Op::ImageTexelPointer
}

/// Whether it may be forwarded into a loop. SPIRV-Cross compares depths, so it does not see that what one header computes
/// is used in the next loop.
pub(super) fn may_enter_a_loop(module: &Module, value: Inst) -> bool {
    is_always_forwarded(module, value)
        || is_in_header(module, value) && module.type_of(value).is_some() && is_forwarded(module, value)
}

pub(super) fn is_in_header(module: &Module, inst: Inst) -> bool {
    module.block_of(inst).is_some_and(|block| module.loop_merge(block).is_some())
}

/// Whether the expression for a value may have a part that `matches`.
pub(super) fn expression_has(module: &Module, value: Inst, matches: impl Fn(Inst) -> bool) -> bool {
    let mut pending = Insts::from_slice(&[value]);
    for _ in 0..MAX_EXPRESSION {
        match pending.pop() {
            None => return false,
            Some(part) if matches(part) => break,
            Some(part) => pending.extend(module.ids(part).filter(|&it| is_part(module, it))),
        }
    }
    true
}

/// Whether a value may be written into the expression of an instruction that `matches`.
pub(super) fn is_forwarded_into(module: &Module, value: Inst, matches: impl Fn(Inst) -> bool) -> bool {
    let mut pending: Insts = module.users(value).take(MAX_FORWARDED).collect();
    for _ in 0..MAX_FORWARDED {
        match pending.pop() {
            None => return false,
            Some(user) if matches(user) => break,
            // An insert is a statement.
            Some(user) if module.op(user) == Op::CompositeInsert || !is_part(module, user) => {}
            Some(user) => pending.extend(module.users(user).take(MAX_FORWARDED)),
        }
    }
    true
}

/// Whether an operand may be written into the expression of its user.
pub(super) fn is_part(module: &Module, operand: Inst) -> bool {
    module.block_of(operand).is_some() && is_forwarded(module, operand) && !gets_temporary(module, operand)
}

/// No variable holds a resource or a pointer to a part of something, and only a store may use a conversion with a rounding mode.
pub(super) fn can_materialize(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| !module.is_resource(ty))
        && !is_indexed_pointer(module.op(value))
        && !module.has_decoration(value, Decoration::FPRoundingMode)
}

/// Has the users of a value take it from a copy, which always gets a temporary. For a pointer that takes a variable.
pub(super) fn materialize(editor: &mut Editor, value: Inst) {
    let Some(place) = editor.next(value).filter(|_| can_materialize(editor, value)).map(Position::Before) else {
        return;
    };
    let uses: Vec<Use> = editor.uses(value).collect();
    let copy = match editor.storage_class_of(value).and_then(|_| add_carrier(editor, value)) {
        Some(variable) => {
            editor.at(place).store(variable, value);
            editor.at(place).load(variable)
        }
        None => {
            let source = rebuilt_array(editor, place, value).unwrap_or(value);
            editor.at(place).copy_object(source)
        }
    };
    editor.inherit_precision(value, copy);
    editor.inherit_non_uniform(value, copy);
    uses.into_iter().for_each(|at| editor.set_use(at, copy));
}

/// In Metal an array with a stride is one of C, which cannot be assigned. One that is made of its elements can.
fn rebuilt_array(editor: &mut Editor, place: Position, value: Inst) -> Option<Inst> {
    let ty = editor.type_of(value).filter(|&ty| editor.has_decoration(ty, Decoration::ArrayStride))?;
    let length = editor.constituent_count(ty).filter(|&length| length <= MAX_REBUILT_ELEMENTS)?;
    let elements: Insts = (0..length).map(|index| editor.at(place).extract(value, &[index])).collect();
    Some(editor.at(place).construct(ty, elements))
}

/// Each once, however often it is listed.
pub(super) fn materialize_all(editor: &mut Editor, mut values: Insts) {
    values.sort_unstable();
    values.dedup();
    values.into_iter().for_each(|value| materialize(editor, value));
}
