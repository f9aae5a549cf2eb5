//! Random structured control flow, in the shapes that front ends and optimizers give it.

use super::statements::DEEPEST_NESTING;
use super::types::{Class, Ty};
use super::{Generator, Id};

/// Where a loop decides whether to go on.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    InHeader,
    AfterHeader,
    /// In a selection that breaks, somewhere in the body.
    InSelection,
    InLatch,
}

/// How a counter moves, and how it is compared with its limit.
struct Count {
    start: Id,
    step: Id,
    limit: Id,
    comparison: &'static str,
    /// Whether it stays below 3 after a test at the top.
    is_small: bool,
}

impl Generator {
    /// Starts a block whose values are out of reach afterwards.
    pub(super) fn scoped<T>(&mut self, block: &str, write: impl FnOnce(&mut Generator) -> T) -> T {
        let known = self.body.values.len();
        self.label(block);
        let result = write(self);
        self.body.values.truncate(known);
        result
    }

    /// Ends the block with a branch, and offers each target a word for a phi.
    fn branch(&mut self, instruction: &str, targets: &[&Id]) {
        let recent: Vec<_> = self.body.values.iter().rev().filter(|it| it.1 == Ty::UINT).take(4).cloned().collect();
        for &target in targets {
            let value = self.rng.choose(&recent).map_or_else(|| self.constant(Ty::UINT), |value| value.0);
            if !self.body.edges.iter().any(|[to, _, from]| to == target && *from == self.body.block) {
                self.body.edges.push([target.clone(), value, self.body.block.clone()]);
            }
        }
        self.line(instruction);
    }

    fn jump(&mut self, target: &Id) {
        self.branch(&format!("OpBranch {target}"), &[target]);
    }

    /// Now and then with the opposite condition and the targets swapped.
    fn fork(&mut self, condition: &Id, merge: &str, if_true: &Id, if_false: &Id) {
        let operands = match self.rng.one_in(5) {
            true => format!("{} {if_false} {if_true}", self.value("OpLogicalNot", Ty::BOOL, &[condition])),
            false => format!("{condition} {if_true} {if_false}"),
        };
        self.branch(&format!("{merge}OpBranchConditional {operands}"), &[if_true, if_false]);
    }

    /// Starts a block that several edges lead to, sometimes with a phi.
    fn join(&mut self, block: &Id) {
        self.label(block);
        let incoming = self.body.edges.iter().filter(|[to, ..]| to == block);
        let entries: Vec<_> = incoming.map(|[_, value, from]| format!("{value} {from}")).collect();
        if !entries.is_empty() && self.rng.one_in(3) {
            let phi = self.value("OpPhi", Ty::UINT, &[&entries.join(" ")]);
            self.observe(&phi, Ty::UINT);
        }
    }

    /// Starts a merge block, which is sometimes the header of a small loop too.
    fn merge(&mut self, block: &Id) {
        let sources: Vec<_> =
            self.body.edges.iter().filter(|[to, ..]| to == block).map(|edge| edge[2].clone()).collect();
        if sources.is_empty() || !self.rng.one_in(8) {
            return self.join(block);
        }
        let [next, after] = [(); 2].map(|()| self.id());
        let trips = self.rng.below(4) as i64;
        let latch = if self.rng.one_in(2) { block.clone() } else { self.id() };
        let uint = self.ty(Ty::UINT);
        let [zero, one, limit] = [0, 1, trips].map(|number| self.integer(Ty::UINT, number));
        self.label(block);
        let entries: String = sources.iter().map(|source| format!("{zero} {source} ")).collect();
        let counter = self.value("OpPhi", Ty::UINT, &[&entries, &next, &latch]);
        self.observe(&counter, Ty::UINT);
        self.line(format!("{next} = OpIAdd {uint} {counter} {one}"));
        let goes_on = self.value("OpULessThan", Ty::BOOL, &[&next, &limit]);
        self.line(format!("OpLoopMerge {after} {latch} None"));
        if latch != *block {
            self.line(format!("OpBranch {latch}\n{latch} = OpLabel"));
        }
        self.line(format!("OpBranchConditional {goes_on} {block} {after}"));
        self.label(&after);
    }

    fn early_exit(&mut self) -> Option<Id> {
        let target = if self.rng.one_in(2) { &self.body.break_target } else { &self.body.continue_target };
        target.clone().filter(|_| !self.body.is_sealed)
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.below(4).min(self.fuel) {
            self.statement(depth);
            if let Some(exit) = self.early_exit().filter(|_| self.rng.one_in(6)) {
                let condition = self.expression(Ty::BOOL, 1);
                let rest = self.id();
                self.fork(&condition, "", &exit, &rest);
                self.label(&rest);
            }
        }
    }

    /// Statements that go on to `next`, or leave early.
    fn arm(&mut self, block: &str, next: &Id, depth: usize) {
        self.scoped(block, |this| this.rest_of_arm(next, depth));
    }

    fn rest_of_arm(&mut self, next: &Id, depth: usize) {
        self.statements(depth);
        let target = match if self.body.is_sealed { usize::MAX } else { self.rng.below(14) } {
            0 | 1 => return self.leave_function(),
            2 if self.is_fragment && self.rng.one_in(2) => return self.line("OpKill"),
            3..=5 => self.early_exit(),
            _ => None,
        };
        self.jump(target.as_ref().unwrap_or(next));
    }

    pub(super) fn leave_function(&mut self) {
        let value = self.body.returns.map(|ty| self.expression(ty, 2));
        self.line(value.map_or("OpReturn".into(), |value| format!("OpReturnValue {value}")));
    }

    pub(super) fn selection(&mut self, depth: usize) {
        let size = self.rng.below(3);
        let merge = self.id();
        let then = self.id();
        let condition = self.expression(Ty::BOOL, size);
        let otherwise = self.rng.one_in(2).then(|| self.id());
        self.fork(&condition, &format!("OpSelectionMerge {merge} None\n"), &then, otherwise.as_ref().unwrap_or(&merge));
        [then].iter().chain(&otherwise).for_each(|block| self.arm(block, &merge, depth));
        self.merge(&merge);
    }

    pub(super) fn switch(&mut self, depth: usize) {
        let ty = Ty::scalar(Class::Unsigned, self.pick(&[32, 32, 32, 32, 64]));
        let selector = if ty == Ty::UINT && self.rng.one_in(2) { self.index_below(4) } else { self.expression(ty, 1) };
        let merge = self.id();
        let cases = (0..self.rng.below(5)).map(|_| self.id()).collect::<Vec<_>>();
        let default = self.rng.choose(&cases).filter(|_| !self.rng.one_in(3)).unwrap_or(merge.clone());
        let high = if ty == Ty::UINT { 8 } else { 1u64 << 32 };
        let mut text = format!("OpSelectionMerge {merge} None\nOpSwitch {selector} {default}");
        let mut targets = vec![&default];
        let last = self.rng.one_in(6).then_some(&merge);
        for (case, literal) in cases.iter().chain(last).zip(1..) {
            if *case != default || self.rng.one_in(3) {
                text += &format!(" {literal} {case} {} {case}", high + literal - 1);
                targets.push(case);
            }
        }
        self.branch(&text, &targets);
        let outer = self.body.break_target.replace(merge.clone());
        for (index, case) in cases.iter().enumerate() {
            let falls_into = cases.get(index + 1).filter(|_| self.rng.one_in(3));
            self.arm(case, falls_into.unwrap_or(&merge), depth);
        }
        self.body.break_target = outer;
        self.merge(&merge);
    }

    /// The body of a loop, and the start of its continue construct.
    fn loop_body(&mut self, [merge, latch]: [&Id; 2], depth: usize) {
        let outer = (self.body.break_target.replace(merge.clone()), self.body.continue_target.replace(latch.clone()));
        let known = self.body.values.len();
        self.rest_of_arm(latch, depth);
        self.body.values.truncate(known);
        (self.body.break_target, self.body.continue_target) = outer;
        self.join(latch);
    }

    /// `do { ... } while (false)`.
    pub(super) fn once(&mut self, depth: usize) {
        let [header, body, latch, merge] = [(); 4].map(|()| self.id());
        let known = self.body.values.len();
        self.line(format!("OpBranch {header}\n{header} = OpLabel\nOpLoopMerge {merge} {latch} None\nOpBranch {body}"));
        self.label(&body);
        self.loop_body([&merge, &latch], depth);
        let never = self.ty(Ty::BOOL);
        let never = self.declare("%never".into(), format!("OpConstantFalse {never}"));
        self.fork(&never, "", &header, &merge);
        self.body.values.truncate(known);
        self.merge(&merge);
    }

    fn count(&mut self) -> Count {
        let (start, step) = self.pick(&[(0, 1), (0, 1), (0, 1), (1, 2), (-2, 1), (4, -1)]);
        let trips = self.rng.below(5);
        let is_dynamic = start == 0 && self.rng.one_in(3);
        let limit = if is_dynamic { self.index_below(4) } else { self.integer(Ty::UINT, start + step * trips as i64) };
        let comparison = match (start, step) {
            (_, -1) => self.pick(&["OpSGreaterThan", "OpSGreaterThanEqual"]),
            (..0, _) => self.pick(&["OpSLessThan", "OpSLessThanEqual"]),
            _ => self.pick(&["OpSLessThan", "OpULessThan"]),
        };
        let is_small = start == 0 && (is_dynamic || trips <= 3);
        let [start, step] = [start, step].map(|number| self.integer(Ty::UINT, number));
        Count { start, step, limit, comparison, is_small }
    }

    /// A counted loop. Its counter is a variable or a phi, and in the second case two more phis swap their values.
    pub(super) fn repetition(&mut self, depth: usize) {
        let [header, body, latch, merge, next, counter, left, right] = [(); 8].map(|()| self.id());
        let uint = self.ty(Ty::UINT);
        let Count { start, step, limit, comparison, is_small } = self.count();
        let test = self.pick(&[Test::InHeader, Test::AfterHeader, Test::AfterHeader, Test::InSelection, Test::InLatch]);
        let control = self.pick(&["None", "None", "Unroll", "Unroll", "DontUnroll"]);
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
        if let Some(callee) = self.nullary_callee().filter(|_| self.rng.one_in(4)) {
            self.call_nullary(&callee);
        }

        let declaration = format!("OpLoopMerge {merge} {latch} {control}\n");
        if test != Test::InHeader {
            let block = self.id();
            self.line(format!("{declaration}OpBranch {block}"));
            self.label(&block);
        }
        if test != Test::InHeader && self.rng.one_in(3) {
            self.statement(DEEPEST_NESTING);
        }
        // What has been computed so far dominates the merge block.
        let known = self.body.values.len();
        let counters = self.body.small_counters.len();
        let mut goes_on = self.value(comparison, Ty::BOOL, &[&counter, &limit]);
        if self.rng.one_in(6) {
            let is_wanted = self.input(Ty::BOOL);
            goes_on = self.value("OpLogicalAnd", Ty::BOOL, &[&is_wanted, &goes_on]);
        }
        match test {
            Test::InHeader => self.fork(&goes_on, &declaration, &body, &merge),
            Test::AfterHeader => self.fork(&goes_on, "", &body, &merge),
            Test::InSelection => {
                let exit = self.id();
                self.fork(&goes_on, &format!("OpSelectionMerge {body} None\n"), &body, &exit);
                self.label(&exit);
                self.jump(&merge);
            }
            Test::InLatch => self.jump(&body),
        }
        self.label(&body);
        self.body.small_counters.extend((is_small && test != Test::InLatch).then(|| counter.clone()));
        self.loop_body([&merge, &latch], depth);

        let was_sealed = std::mem::replace(&mut self.body.is_sealed, true);
        if self.rng.one_in(4) {
            self.statement(DEEPEST_NESTING - 1);
        }
        self.line(format!("{next} = OpIAdd {uint} {counter} {step}"));
        variable.iter().for_each(|variable| self.line(format!("OpStore {variable} {next}")));
        if test == Test::InLatch {
            let goes_on = self.value(comparison, Ty::BOOL, &[&next, &limit]);
            self.fork(&goes_on, "", &header, &merge);
        } else {
            self.jump(&header);
        }
        self.body.code = self.body.code.replace(&back, &self.body.block);
        self.body.is_sealed = was_sealed;
        self.body.values.truncate(known);
        self.body.small_counters.truncate(counters);
        self.merge(&merge);
    }
}
