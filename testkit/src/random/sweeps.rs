//! Runs of plain loops over arrays, for the passes that fuse, split, peel and unswitch loops.

use super::dialects::Dialect;
use super::types::Ty;
use super::{Generator, Id};

/// The words of a row. A counter stays below 5, so that `2 * counter + 2` is in range.
const ROW: i64 = 12;

/// An array in a local variable, or the invocation's own part of a buffer.
#[derive(Clone)]
enum Row {
    Local(Id),
    InBuffer { first: Id },
}

impl Generator {
    /// Loops that mostly have the same bounds, and then a checksum of all that they wrote.
    pub(super) fn sweeps(&mut self) {
        let rows: Vec<Row> = (0..2 + self.rng.below(3)).map(|_| self.row()).collect();
        let mut limit = self.sweep_limit();
        let mut results = Vec::new();
        for _ in 0..1 + self.rng.below(3) {
            if self.rng.one_in(6) {
                limit = self.sweep_limit();
            }
            let sum = self.sweep(&rows, &limit, &results);
            match self.rng.below(8) {
                0 => self.observe(&sum, Ty::UINT),
                1 => _ = self.row_statement(&rows, &limit, &sum),
                _ => {}
            }
            results.push(sum);
        }
        let [mut checksum, factor] = [0, 31].map(|number| self.integer(Ty::UINT, number));
        for (row, index) in rows.iter().flat_map(|row| (0..ROW).map(move |index| (row, index))) {
            let index = self.integer(Ty::UINT, index);
            let pointer = self.word_of(row, &index);
            results.push(self.word("OpLoad", &[&pointer]));
        }
        for result in results {
            let scaled = self.word("OpIMul", &[&checksum, &factor]);
            checksum = self.word("OpIAdd", &[&scaled, &result]);
        }
        self.observe(&checksum, Ty::UINT);
    }

    /// A value that no other statement takes up.
    fn word(&mut self, op: &str, operands: &[&str]) -> Id {
        let id = self.value(op, Ty::UINT, operands);
        self.body.values.pop();
        id
    }

    fn row(&mut self) -> Row {
        let length = self.integer(Ty::UINT, ROW);
        if self.rng.one_in(4) {
            if !self.declared.contains("%swept") {
                self.annotations += "OpDecorate %swept DescriptorSet 0\nOpDecorate %swept Binding 6\n";
                self.global("%swept", Ty::Block(false), "StorageBuffer", "");
            }
            let invocation = self.word("OpLoad", &["%index"]);
            return Row::InBuffer { first: self.word("OpIMul", &[&invocation, &length]) };
        }
        let uint = self.ty(Ty::UINT);
        let words: Vec<Id> = (0..ROW).map(|index| self.integer(Ty::UINT, 3 * index + 1)).collect();
        self.declare("%Swept".into(), format!("OpTypeArray {uint} {length}"));
        self.declare("%Swept_pointer".into(), "OpTypePointer Function %Swept".into());
        self.declare("%unswept".into(), format!("OpConstantComposite %Swept {}", words.join(" ")));
        let id = self.id();
        self.body.variables += &format!("{id} = OpVariable %Swept_pointer Function %unswept\n");
        Row::Local(id)
    }

    fn word_of(&mut self, row: &Row, index: &str) -> Id {
        match row {
            Row::Local(variable) => self.chain("Function", Ty::UINT, variable, index),
            Row::InBuffer { first } => {
                let zero = self.integer(Ty::UINT, 0);
                let index = self.word("OpIAdd", &[first, index]);
                self.chain("StorageBuffer", Ty::UINT, "%swept", &format!("{zero} {index}"))
            }
        }
    }

    fn sweep_limit(&mut self) -> Id {
        let trips = 2 + self.rng.below(3) as i64;
        if self.rng.one_in(4) { self.index_below(5) } else { self.integer(Ty::UINT, trips) }
    }

    /// A loop that counts up to `limit`. Returns a sum that it keeps in a phi.
    fn sweep(&mut self, rows: &[Row], limit: &Id, earlier: &[Id]) -> Id {
        let [header, body, latch, merge, next, next_sum] = [(); 6].map(|()| self.id());
        let [zero, one] = [0, 1].map(|number| self.integer(Ty::UINT, number));
        let uint = self.ty(Ty::UINT);
        let known = self.body.values.len();
        let seed = self.rng.choose(earlier).filter(|_| self.rng.one_in(6)).unwrap_or(one.clone());
        let entry = self.body.block.clone();
        self.line(format!("OpBranch {header}"));
        self.label(&header);
        let counter = self.word("OpPhi", &[&zero, &entry, &next, &latch]);
        let sum = self.word("OpPhi", &[&seed, &entry, &next_sum, &latch]);
        if self.rng.one_in(8) {
            self.row_statement(rows, &counter, &counter);
        }
        let control = self.pick(&["None", "Unroll"]);
        let tests_last = self.rng.one_in(5);
        let goes_on = self.value("OpULessThan", Ty::BOOL, &[&counter, limit]);
        self.line(format!("OpLoopMerge {merge} {latch} {control}"));
        self.line(match tests_last {
            true => format!("OpBranch {body}"),
            false => format!("OpBranchConditional {goes_on} {body} {merge}"),
        });
        self.label(&body);
        let mut term = counter.clone();
        for _ in 0..1 + self.rng.below(3) {
            let addend = if self.rng.one_in(5) { &sum } else { &counter };
            if self.rng.one_in(3) {
                self.guarded_row_statement(rows, &counter, addend);
            } else {
                term = self.row_statement(rows, &counter, addend);
            }
        }
        self.line(format!("OpBranch {latch}"));
        self.label(&latch);
        self.line(format!("{next_sum} = OpIAdd {uint} {sum} {term}\n{next} = OpIAdd {uint} {counter} {one}"));
        self.line(match tests_last {
            true => format!("OpBranchConditional {goes_on} {header} {merge}"),
            false => format!("OpBranch {header}"),
        });
        self.label(&merge);
        self.body.values.truncate(known);
        if tests_last { next_sum } else { sum }
    }

    /// A statement for some trips only, or for some values of a push constant.
    fn guarded_row_statement(&mut self, rows: &[Row], counter: &Id, addend: &Id) {
        let [then, merge] = [(); 2].map(|()| self.id());
        let number = self.rng.below(4) as i64;
        let [zero, three, bound] = [0, 3, number].map(|number| self.integer(Ty::UINT, number));
        let subject = if self.rng.one_in(2) || self.dialect == Dialect::Kernel {
            counter.clone()
        } else {
            self.global("%table", Ty::Table, "PushConstant", "");
            let index = self.integer(Ty::UINT, number % 3);
            let pointer = self.chain("PushConstant", Ty::UINT, "%table", &format!("{zero} {index}"));
            let word = self.word("OpLoad", &[&pointer]);
            self.word("OpBitwiseAnd", &[&word, &three])
        };
        let comparison = self.pick(&["OpIEqual", "OpULessThan", "OpUGreaterThanEqual"]);
        let condition = self.value(comparison, Ty::BOOL, &[&subject, &bound]);
        self.line(format!("OpSelectionMerge {merge} None"));
        let branch = match self.rng.one_in(4) {
            true => format!("OpSwitch {subject} {merge} {number} {then}"),
            false => format!("OpBranchConditional {condition} {then} {merge}"),
        };
        self.line(branch);
        self.label(&then);
        self.row_statement(rows, counter, addend);
        self.line(format!("OpBranch {merge}"));
        self.label(&merge);
    }

    /// `a[f(counter)] = 3 * b[g(counter)] + addend`. Returns the word that it read.
    fn row_statement(&mut self, rows: &[Row], counter: &Id, addend: &Id) -> Id {
        let three = self.integer(Ty::UINT, 3);
        let source = self.swept_word(rows, counter);
        let word = self.word("OpLoad", &[&source]);
        let scaled = self.word("OpIMul", &[&word, &three]);
        let value = self.word("OpIAdd", &[&scaled, addend]);
        let target = self.swept_word(rows, counter);
        self.line(format!("OpStore {target} {value}"));
        word
    }

    fn swept_word(&mut self, rows: &[Row], counter: &Id) -> Id {
        let (stride, offset) =
            self.pick(&[(1, 0), (1, 0), (1, 0), (1, 1), (1, 2), (1, 5), (2, 0), (2, 1), (0, 3), (-1, 4)]);
        let [stride, offset] = [stride, offset].map(|number| self.integer(Ty::UINT, number));
        let scaled = self.word("OpIMul", &[counter, &stride]);
        let index = self.word("OpIAdd", &[&scaled, &offset]);
        let row = self.pick(rows);
        self.word_of(&row, &index)
    }
}
