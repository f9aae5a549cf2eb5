//! Random statements and structured control flow.

use super::types::{Class, Ty};
use super::{Generator, Id, OUTPUTS};

const DEEPEST_NESTING: usize = 3;

impl Generator {
    pub(super) fn statement(&mut self, depth: usize) {
        self.fuel = self.fuel.saturating_sub(1);
        match self.rng.below(if depth < DEEPEST_NESTING { 16 } else { 9 }) {
            0..=4 => self.assignment(),
            5 | 6 => {
                let ty = self.any_type();
                let value = self.expression(ty, 4);
                self.observe(&value, ty);
            }
            7 => _ = self.call(None),
            8 if self.rng.one_in(2) => self.atomic(),
            8 if depth == 0 && !self.is_fragment => self.exchange(),
            8 => self.assignment(),
            9..=12 => self.selection(depth + 1),
            13 => self.switch(depth + 1),
            _ => self.repetition(depth + 1),
        }
    }

    fn assignment(&mut self) {
        let mut ty = self.pick(&self.body.writable.clone()).ty;
        while self.rng.one_in(2) {
            ty = self.rng.choose(&ty.parts()).unwrap_or(ty);
        }
        let value = self.expression(ty, 3);
        let [target, source] = [(); 2].map(|()| self.place(ty).expect("the type is that of a place"));
        let is_copy = self.rng.one_in(10) && target != source;
        self.line(if is_copy {
            format!("OpCopyMemory {target} {source}")
        } else {
            format!("OpStore {target} {value}")
        });
    }

    /// Writes every scalar of a value to an output buffer.
    pub(super) fn observe(&mut self, value: &str, ty: Ty) {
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
        let (operand, pointer) = (self.expression(Ty::UINT, 1), self.output(Ty::UINT));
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
        let (value, invocation) = (self.expression(Ty::UINT, 1), self.value("OpLoad", Ty::UINT, &["%index"]));
        let (is_first, write, merge) = (self.value("OpIEqual", Ty::BOOL, &[&invocation, &zero]), self.id(), self.id());
        let barrier = format!("OpControlBarrier {workgroup} {workgroup} {semantics}");
        self.line(format!("OpSelectionMerge {merge} None\nOpBranchConditional {is_first} {write} {merge}"));
        self.line(format!("{write} = OpLabel\nOpStore %shared {value}\nOpBranch {merge}"));
        self.label(&merge);
        self.line(&barrier);
        let received = self.value("OpLoad", Ty::UINT, &["%shared"]);
        self.line(&barrier);
        self.observe(&received, Ty::UINT);
    }

    /// Starts a block whose values are out of reach afterwards.
    pub(super) fn scoped<T>(&mut self, block: &str, write: impl FnOnce(&mut Generator) -> T) -> T {
        let known = self.body.values.len();
        self.label(block);
        let result = write(self);
        self.body.values.truncate(known);
        result
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.below(4).min(self.fuel) {
            self.statement(depth);
        }
    }

    /// Statements that go on to `next`, or leave early.
    fn arm(&mut self, block: &str, next: &str, depth: usize) {
        self.scoped(block, |this| {
            this.statements(depth);
            let target = match if this.body.is_sealed { usize::MAX } else { this.rng.below(12) } {
                0 => return this.leave_function(),
                1 if this.is_fragment => return this.line("OpKill"),
                2 | 3 => this.body.break_target.clone(),
                4 | 5 => this.body.continue_target.clone(),
                _ => None,
            };
            this.line(format!("OpBranch {}", target.as_deref().unwrap_or(next)));
        });
    }

    pub(super) fn leave_function(&mut self) {
        let value = self.body.returns.map(|ty| self.expression(ty, 2));
        self.line(value.map_or("OpReturn".into(), |value| format!("OpReturnValue {value}")));
    }

    fn selection(&mut self, depth: usize) {
        let (condition, merge, then) = (self.expression(Ty::BOOL, 2), self.id(), self.id());
        let otherwise = self.rng.one_in(2).then(|| self.id());
        self.line(format!("OpSelectionMerge {merge} None"));
        self.line(format!("OpBranchConditional {condition} {then} {}", otherwise.as_ref().unwrap_or(&merge)));
        [then].iter().chain(&otherwise).for_each(|block| self.arm(block, &merge, depth));
        self.label(&merge);
    }

    fn switch(&mut self, depth: usize) {
        let ty = Ty::scalar(Class::Unsigned, self.pick(&[32, 32, 32, 64]));
        let (selector, merge) = (self.expression(ty, 1), self.id());
        let default = if self.rng.one_in(2) { self.id() } else { merge.clone() };
        let cases: Vec<_> = (0..self.rng.below(4)).map(|_| self.id()).collect();
        let high = if ty == Ty::UINT { 8 } else { 1u64 << 32 };
        let targets =
            cases.iter().zip(1..).map(|(case, literal)| format!(" {literal} {case} {} {case}", high + literal - 1));
        self.line(format!(
            "OpSelectionMerge {merge} None\nOpSwitch {selector} {default}{}",
            targets.collect::<String>()
        ));
        let outer = self.body.break_target.replace(merge.clone());
        for (index, case) in cases.iter().enumerate() {
            let falls_into = cases.get(index + 1).filter(|_| self.rng.one_in(3));
            self.arm(case, falls_into.unwrap_or(&merge), depth);
        }
        if default != merge {
            self.arm(&default, &merge, depth);
        }
        self.body.break_target = outer;
        self.label(&merge);
    }

    /// A counted loop with the test at the top or the bottom. Its counter is a variable or a phi, and in the second
    /// case two more phis swap their values.
    fn repetition(&mut self, depth: usize) {
        let [header, test, body, latch, merge, next, counter, left, right] = [(); 9].map(|()| self.id());
        let (uint, (start, step), trips) =
            (self.ty(Ty::UINT), self.pick(&[(0, 1), (0, 1), (1, 2), (-2, 1), (4, -1)]), self.rng.below(5));
        let limit = if start == 0 && self.rng.one_in(2) {
            self.index_below(4)
        } else {
            self.integer(Ty::UINT, start + step * trips as i64)
        };
        let comparisons = if step < 0 {
            ["OpSGreaterThan"; 2]
        } else {
            ["OpSLessThan", if start < 0 { "OpSLessThanEqual" } else { "OpULessThan" }]
        };
        let (comparison, [start, step]) =
            (self.pick(&comparisons), [start, step].map(|number| self.integer(Ty::UINT, number)));
        let (tests_first, control) = (!self.rng.one_in(3), self.pick(&["None", "None", "Unroll", "DontUnroll"]));
        let variable = self.rng.one_in(2).then(|| self.local(Ty::UINT).id);
        let seeds = [(); 2].map(|()| self.expression(Ty::UINT, 0));
        variable.iter().for_each(|variable| self.line(format!("OpStore {variable} {start}")));
        self.line(format!("OpBranch {header}"));
        let entry = self.body.block.clone();
        self.label(&header);
        // The block with the back edge is known only once the continue construct is written.
        let back = format!("{header}_back");
        match &variable {
            Some(variable) => self.line(format!("{counter} = OpLoad {uint} {variable}")),
            None => {
                for (phi, first, again) in
                    [(&counter, &start, &next), (&left, &seeds[0], &right), (&right, &seeds[1], &left)]
                {
                    self.line(format!("{phi} = OpPhi {uint} {first} {entry} {again} {back}"));
                }
                self.body.values.extend([(left, Ty::UINT), (right, Ty::UINT)]);
            }
        }
        self.body.values.push((counter.clone(), Ty::UINT));
        self.line(format!(
            "OpLoopMerge {merge} {latch} {control}\nOpBranch {}",
            if tests_first { &test } else { &body }
        ));
        if tests_first {
            let goes_on = self.scoped(&test, |this| this.value(comparison, Ty::BOOL, &[&counter, &limit]));
            self.line(format!("OpBranchConditional {goes_on} {body} {merge}"));
        }

        let outer = (self.body.break_target.replace(merge.clone()), self.body.continue_target.replace(latch.clone()));
        self.arm(&body, &latch, depth);
        let was_sealed = std::mem::replace(&mut self.body.is_sealed, true);
        self.scoped(&latch, |this| {
            if this.rng.one_in(4) {
                this.statement(DEEPEST_NESTING);
            }
            this.line(format!("{next} = OpIAdd {uint} {counter} {step}"));
            variable.iter().for_each(|variable| this.line(format!("OpStore {variable} {next}")));
            let goes_on = (!tests_first).then(|| this.value(comparison, Ty::BOOL, &[&next, &limit]));
            this.line(goes_on.map_or(format!("OpBranch {header}"), |goes_on| {
                format!("OpBranchConditional {goes_on} {header} {merge}")
            }));
        });
        self.body.code = self.body.code.replace(&back, &self.body.block);
        (self.body.is_sealed, (self.body.break_target, self.body.continue_target)) = (was_sealed, outer);
        self.label(&merge);
    }
}
