//! A mask operand with the parameters of its bits: memory operands, image operands and loop controls.

use smallvec::SmallVec;
use spv_opt_ir::grammar::{InstInfo, MemoryAccess, Op, OperandKind, set_bits};
use spv_opt_ir::view::CopyMemory;
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position};

/// A mask and its parameters, which stay in the order of their bits whatever is set or cleared.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Masked {
    mask: u32,
    /// Each parameter, after the bit that it belongs to.
    parameters: SmallVec<[(u32, Operand); 4]>,
}

fn word(bits: impl Into<Operand>) -> u32 {
    bits.into().word().unwrap_or(0)
}

impl Masked {
    /// Takes a mask and its parameters from the front of `operands`. No operands are the empty mask.
    fn take(kind: OperandKind, operands: &mut &[Operand]) -> Masked {
        let mask = operands.split_off_first().and_then(|mask| mask.word()).unwrap_or(0);
        let owners = set_bits(mask)
            .flat_map(|bit| kind.enumerant(bit).into_iter().flat_map(|each| each.parameters()).map(move |_| bit));
        Masked { mask, parameters: owners.filter_map(|bit| Some((bit, *operands.split_off_first()?))).collect() }
    }

    fn position(module: &Module, inst: Inst, kind: OperandKind) -> usize {
        let field = module.fields(inst).find(|field| field.spec.is_some_and(|spec| spec.kind == kind));
        field.map_or(module.operands(inst).len(), |field| field.index)
    }

    /// The first mask of this kind in an instruction.
    pub(crate) fn of(module: &Module, inst: Inst, kind: OperandKind) -> Masked {
        Masked::take(kind, &mut &module.operands(inst)[Masked::position(module, inst, kind)..])
    }

    /// Changes the first mask of this kind in an instruction. Returns whether that made a difference.
    pub(crate) fn edit(editor: &mut Editor, inst: Inst, kind: OperandKind, change: impl FnOnce(&mut Masked)) -> bool {
        Masked::edit_at(editor, inst, kind, Masked::position(editor, inst, kind), change)
    }

    /// The same for the mask that is the operand at `index`.
    pub(crate) fn edit_at(
        editor: &mut Editor,
        inst: Inst,
        kind: OperandKind,
        index: usize,
        change: impl FnOnce(&mut Masked),
    ) -> bool {
        let (head, mut tail) = editor.operands(inst).split_at(index);
        let old = Masked::take(kind, &mut tail);
        let mut new = old.clone();
        change(&mut new);
        if new != old {
            let operands: Operands = head.iter().copied().chain(new.operands()).chain(tail.iter().copied()).collect();
            editor.set_operands(inst, &operands);
        }
        new != old
    }

    pub(crate) fn has(&self, bits: impl Into<Operand>) -> bool {
        self.mask & word(bits) != 0
    }

    pub(crate) fn parameter(&self, bit: impl Into<Operand>) -> Option<Operand> {
        let bit = word(bit);
        self.parameters.iter().find(|&&(owner, _)| owner == bit).map(|&(_, parameter)| parameter)
    }

    /// Sets bits that have no parameter, or one bit with its parameters.
    pub(crate) fn set(&mut self, bits: impl Into<Operand>, parameters: impl IntoIterator<Item = Operand>) {
        let bits = word(bits);
        self.clear(bits);
        self.mask |= bits;
        let at = self.parameters.partition_point(|&(owner, _)| owner < bits);
        self.parameters.insert_many(at, parameters.into_iter().map(|parameter| (bits, parameter)));
    }

    pub(crate) fn clear(&mut self, bits: impl Into<Operand>) {
        let bits = word(bits);
        self.mask &= !bits;
        self.parameters.retain(|&mut (owner, _)| owner & bits == 0);
    }

    fn operands(&self) -> impl Iterator<Item = Operand> {
        [Operand::Word(self.mask)].into_iter().chain(self.parameters.iter().map(|&(_, parameter)| parameter))
    }

    /// The operands of a mask that is optional and comes last: none, if it is empty.
    fn optional_operands(&self) -> impl Iterator<Item = Operand> {
        self.operands().skip(usize::from(self.mask == 0))
    }
}

/// The memory operands of an `OpCopyMemory` or `OpCopyMemorySized`.
pub(crate) struct CopyAccess {
    pub target: Masked,
    /// None if those of the target hold for both sides.
    pub source: Option<Masked>,
}

impl CopyAccess {
    fn position(module: &Module, copy: Inst) -> usize {
        module.op(copy).info().map_or(0, InstInfo::leading_ids)
    }

    pub(crate) fn of(module: &Module, copy: Inst) -> CopyAccess {
        let mut rest = &module.operands(copy)[CopyAccess::position(module, copy)..];
        let target = Masked::take(OperandKind::MemoryAccess, &mut rest);
        CopyAccess { target, source: (!rest.is_empty()).then(|| Masked::take(OperandKind::MemoryAccess, &mut rest)) }
    }

    pub(crate) fn write_to(&self, editor: &mut Editor, copy: Inst) {
        let head = editor.operands(copy)[..CopyAccess::position(editor, copy)].iter().copied();
        let sets = self.target.operands().chain(self.source.iter().flat_map(Masked::operands));
        editor.set_operands(copy, &head.chain(sets).collect::<Operands>());
    }
}

/// Turns an `OpCopyMemory` into a load and a store, each with its side's memory operands.
pub(crate) fn split_copy(editor: &mut Editor, inst: Inst) -> Option<(Inst, Inst)> {
    let CopyMemory { target, source, .. } = editor.view(inst)?;
    let ty = editor.pointee_of(source).or(editor.pointee_of(target))?;
    let CopyAccess { target: mut writing, source: reading } = CopyAccess::of(editor, inst);
    let mut reading = reading.unwrap_or_else(|| writing.clone());
    writing.clear(MemoryAccess::MakePointerVisible);
    reading.clear(MemoryAccess::MakePointerAvailable);
    let load: Operands = [source.into()].into_iter().chain(reading.optional_operands()).collect();
    let value = editor.value(Position::Before(inst), Op::Load, ty, &load);
    let store: Operands = [target.into(), value.into()].into_iter().chain(writing.optional_operands()).collect();
    editor.rewrite(inst, Op::Store, &store);
    Some((value, inst))
}
