//! Reads the operands of the commonest instructions without a walk through the grammar, if they are well formed.

use super::unread::Unread;
use crate::grammar::*;
use crate::module::Record;
use crate::operands::ends_string;
use crate::uses::{Linker, UseKind};
use crate::{Inst, Operand, Type};

/// The instruction of each id, by its number.
type Ids = [Option<Inst>];

/// What the operands of an instruction are.
enum Form {
    /// Ids that keep their definitions alive, and literals.
    Strong(IdPattern),
    /// The id that it tells of, then literals.
    Weak(UseKind),
    /// A set of debug information, a number in it, then ids.
    DebugInfo(IdPattern),
}

/// Reads on up to an instruction that needs the slow path, and returns that. It is untouched, unless it uses an
/// undefined id.
#[inline(never)]
pub(super) fn read_run<'w>(unread: &mut Unread<'w>, mut linker: Linker, ids: &Ids) -> Option<(Inst, &'w [u32])> {
    let mut rest = *unread;
    let first_left = rest.find(|&(inst, words)| read(&mut linker, ids, inst, words).is_none());
    *unread = rest;
    first_left
}

#[inline(always)]
fn resolve(ids: &Ids, id: u32) -> Option<Inst> {
    *ids.get(id as usize)?
}

/// Returns none if the instruction is left to the slow path.
#[inline(always)]
fn read(linker: &mut Linker, ids: &Ids, inst: Inst, all: &[u32]) -> Option<()> {
    let op = Op(*all.first()? as u16);
    let Record { start, len, .. } = linker.records[inst.index()];
    let (head, words) = all.split_at(all.len() - len as usize);
    let link_type = |linker: &mut Linker| {
        if let [_, ty, _] = *head {
            let ty = resolve(ids, ty)?;
            linker.records[inst.index()].ty = Some(Type(ty));
            linker.link(start - 1, inst, ty, UseKind::Strong);
        }
        Some(())
    };
    let resolve = |id| resolve(ids, id);
    let pattern = match op.info()?.id_pattern(words.len()) {
        Some(pattern) if op != Op::GroupDecorate => pattern,
        _ => match mixed_form(linker, ids, inst, op, head, words)? {
            Form::Strong(pattern) => pattern,
            Form::Weak(kind) => return linker.fill(inst, start, words, FIRST, resolve, |_, _| kind),
            Form::DebugInfo(pattern) => {
                link_type(linker)?;
                return linker.fill(inst, start, words, pattern, resolve, UseKind::in_debug_info);
            }
        },
    };
    link_type(linker)?;
    linker.fill(inst, start, words, pattern, resolve, |_, _| UseKind::Strong)
}

const FIRST: IdPattern = IdPattern::NONE.after(true);
const FIRST_TWO: IdPattern = FIRST.after(true);
const SECOND: IdPattern = FIRST.after(false);

/// For those that have strings or enumerants.
#[inline(always)]
fn mixed_form(linker: &mut Linker, ids: &Ids, inst: Inst, op: Op, head: &[u32], words: &[u32]) -> Option<Form> {
    use Form::{Strong, Weak};
    let is_class = |class| StorageClass(class).info().is_some();
    let is_aligned = |access| access & !MemoryAccess::Volatile.0 == MemoryAccess::Aligned.0;
    let (is_well_formed, form) = match (op, words) {
        (Op::Name, [_, text @ ..]) => (is_string(text), Weak(UseKind::Name)),
        (Op::MemberName, [_, _, text @ ..]) => (is_string(text), Weak(UseKind::WeakMember)),
        (Op::Decorate, [_, rest @ ..]) => (is_literal_decoration(rest), Weak(UseKind::Weak)),
        (Op::MemberDecorate, [_, _, rest @ ..]) => (is_literal_decoration(rest), Weak(UseKind::WeakMember)),
        (Op::String | Op::SourceExtension, text) => (is_string(text), Strong(IdPattern::NONE)),
        (Op::TypePointer, &[class, _]) | (Op::Variable, &[class] | &[class, _]) => (is_class(class), Strong(SECOND)),
        (Op::Constant | Op::SpecConstant, _) => {
            let ty = resolve(ids, *head.get(1)?)?;
            (ty < inst && literal_length(linker, ty)? == words.len(), Strong(IdPattern::NONE))
        }
        (Op::Capability, &[capability]) => (Capability(capability).info().is_some(), Strong(IdPattern::NONE)),
        (Op::Function, [0..16, _]) => (true, Strong(SECOND)),
        (Op::Load, &[_, access, _]) => (is_aligned(access), Strong(FIRST)),
        (Op::Store, &[_, _, access, _]) => (is_aligned(access), Strong(FIRST_TWO)),
        (Op::Phi, _) => (words.len().is_multiple_of(2), Strong(IdPattern::ALL)),
        (Op::SelectionMerge, [_, 0..4]) => (true, Strong(FIRST)),
        (Op::LoopMerge, [_, _, 0..4]) => (true, Strong(FIRST_TWO)),
        (Op::ExtInst, [import, number, arguments @ ..]) => {
            let import = &linker.records[resolve(ids, *import)?.index()];
            let set = import.set.filter(|_| import.op == Op::ExtInstImport)?;
            let pattern = match set.is_non_semantic() {
                true => IdPattern::ALL,
                false => set.instruction(*number)?.id_pattern(arguments.len())?,
            };
            linker.records[inst.index()].set = Some(set);
            let pattern = pattern.after(false).after(true);
            (true, if set.is_debug_info() { Form::DebugInfo(pattern) } else { Strong(pattern) })
        }
        _ => return None,
    };
    is_well_formed.then_some(form)
}

/// How many words a number of a type that has been read takes.
#[inline]
fn literal_length(linker: &Linker, ty: Inst) -> Option<usize> {
    let Record { op: Op::TypeInt | Op::TypeFloat, start, .. } = linker.records[ty.index()] else { return None };
    let Operand::Word(width @ 1..) = linker.slots[start as usize] else { return None };
    Some(width.div_ceil(32) as usize)
}

#[inline]
fn is_string(words: &[u32]) -> bool {
    words.split_last().is_some_and(|(&last, rest)| ends_string(last) && !rest.iter().any(|&word| ends_string(word)))
}

#[inline]
fn is_literal_decoration(words: &[u32]) -> bool {
    let &[kind, ref arguments @ ..] = words else { return false };
    let kind = Decoration(kind);
    match (kind.info().map(Enumerant::parameters), arguments) {
        (Some([]), []) => true,
        (Some([parameter]), &[word]) => {
            parameter.kind == OperandKind::LiteralInteger
                || matches!(kind, Decoration::BuiltIn | Decoration::FuncParamAttr)
                    && parameter.kind.enumerant(word).is_some()
        }
        _ => false,
    }
}
