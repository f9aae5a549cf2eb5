//! Random statements.

use super::dialects::Dialect;
use super::types::{Class, Ty};
use super::{Generator, Id, OUTPUTS};

pub(super) const DEEPEST_NESTING: usize = 3;

impl Generator {
    pub(super) fn statement(&mut self, depth: usize) {
        self.fuel = self.fuel.saturating_sub(1);
        match self.rng.below(if depth < DEEPEST_NESTING { 20 } else { 9 }) {
            0 if depth == 0 && matches!(self.dialect, Dialect::CoherentBuffers | Dialect::MemoryOperands) => {
                self.coherent_exchange()
            }
            0..=4 => self.assignment(),
            5 | 6 => {
                let ty = self.any_type();
                let value = self.expression(ty, 3);
                self.observe(&value, ty);
            }
            7 => _ = self.call(None),
            8 if self.rng.one_in(2) => self.atomic(),
            8 if depth == 0 && !self.is_fragment => self.exchange(),
            8 if self.can_demote() && self.rng.one_in(4) => self.line("OpDemoteToHelperInvocation"),
            8 => self.guarded_access(),
            9..=12 => self.selection(depth + 1),
            13 | 14 => self.switch(depth + 1),
            15 => self.once(depth + 1),
            16 => self.sweeps(),
            _ => self.repetition(depth + 1),
        }
    }

    fn assignment(&mut self) {
        let mut ty = self.pick(&self.body.writable.clone()).ty;
        while self.rng.one_in(2) {
            ty = self.rng.choose(&ty.parts()).unwrap_or(ty);
        }
        let depth = 1 + self.rng.below(3);
        let value = self.expression(ty, depth);
        let [target, source] = [(); 2].map(|()| self.place(ty).expect("the type is that of a place"));
        // A copy needs one typed pointer.
        let is_copy = self.rng.one_in(10) && target != source && self.dialect != Dialect::UntypedPointers;
        self.line(if is_copy {
            format!("OpCopyMemory {target} {source}")
        } else {
            format!("OpStore {target} {value}")
        });
    }

    /// Writes every scalar of a value to an output buffer.
    pub(super) fn observe(&mut self, value: &str, ty: Ty) {
        if let Ty::Tile { .. } = ty {
            return self.observe_tile(value);
        }
        let Ty::Lanes { class, width, lanes: 1 } = ty else {
            for (index, part) in ty.parts().into_iter().enumerate() {
                let value = self.value("OpCompositeExtract", part, &[value, &index.to_string()]);
                self.observe(&value, part);
            }
            return;
        };
        let stored = if class == Class::Float { Ty::FLOAT } else { Ty::UINT };
        let value = match (class, width) {
            (Class::Bool, _) => {
                let [one, zero] = [1, 0].map(|number| self.integer(stored, number));
                self.value("OpSelect", stored, &[value, &one, &zero])
            }
            (Class::Unsigned | Class::Float, 32) => value.into(),
            (Class::Float, _) => self.value("OpFConvert", stored, &[value]),
            (_, 32) => self.value("OpBitcast", stored, &[value]),
            (_, 64) => {
                let halves = self.value("OpBitcast", stored.with_lanes(2), &[value]);
                return self.observe(&halves, stored.with_lanes(2));
            }
            _ => self.value("OpUConvert", stored, &[value]),
        };
        let pointer = self.output(stored);
        self.line(format!("OpStore {pointer} {value}"));
    }

    fn output(&mut self, ty: Ty) -> Id {
        self.next_output = (self.next_output + 1) % OUTPUTS;
        let [count, offset] = [OUTPUTS, self.next_output].map(|number| self.integer(Ty::UINT, number as i64));
        let known = self.body.values.len();
        let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
        let first = self.value("OpIMul", Ty::UINT, &[&invocation, &count]);
        let index = self.value("OpIAdd", Ty::UINT, &[&first, &offset]);
        self.body.values.truncate(known);
        self.element(true, ty, &index)
    }

    /// A store, an atomic and a load of one word.
    fn atomic(&mut self) {
        let operand = self.expression(Ty::UINT, 1);
        let pointer = self.output(Ty::UINT);
        let [device, relaxed] = [1, 0].map(|number| self.integer(Ty::UINT, number));
        self.line(format!("OpStore {pointer} {device}"));
        let op = self.pick(&["OpAtomicIAdd", "OpAtomicXor", "OpAtomicExchange"]);
        self.value(op, Ty::UINT, &[&pointer, &device, &relaxed, &operand]);
        self.value("OpLoad", Ty::UINT, &[&pointer]);
    }

    /// The first invocation passes a word to the others, between barriers.
    fn exchange(&mut self) {
        self.global("%shared", Ty::UINT, "Workgroup", "");
        let [zero, workgroup, semantics] = [0, 2, 0x108].map(|number| self.integer(Ty::UINT, number));
        let value = self.expression(Ty::UINT, 1);
        let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
        let is_first = self.value("OpIEqual", Ty::BOOL, &[&invocation, &zero]);
        let write = self.id();
        let merge = self.id();
        let barrier = format!("OpControlBarrier {workgroup} {workgroup} {semantics}");
        self.line(format!("OpSelectionMerge {merge} None\nOpBranchConditional {is_first} {write} {merge}"));
        self.line(format!("{write} = OpLabel\nOpStore %shared {value}\nOpBranch {merge}"));
        self.label(&merge);
        self.line(&barrier);
        let received = self.value("OpLoad", Ty::UINT, &["%shared"]);
        self.line(&barrier);
        self.observe(&received, Ty::UINT);
    }
}
