//! Tables of rules, indexed by opcode when the crate is compiled.

use spv_opt_ir::analysis::interface::Stages;

use super::{ANY, Check, Result, TypeConstraint};

/// The rules of some operations that are alike.
pub(crate) struct Row {
    pub numbers: &'static [usize],
    /// One for each operand word, as far as the list goes.
    pub operands: &'static [TypeConstraint],
    pub result: TypeConstraint,
    pub stages: Stages,
    /// What a signature cannot say. It runs once the signature holds.
    pub more: Option<fn(&Check) -> Result>,
    /// Whether the result for an instruction rests on its opcode, literals and types alone, so that it can be
    /// [memoized](crate::memo). It does not if a rule or a requirement looks at the stage, at a value's decorations or
    /// at where an operand comes from.
    pub memo: Option<fn(&Check) -> bool>,
}

impl Row {
    pub(crate) const ANYTHING: Row =
        Row { numbers: &[], operands: &[], result: ANY, stages: Stages::all(), more: None, memo: None };

    #[inline(always)]
    pub(crate) fn apply(&self, c: &Check) -> Result {
        if !self.result.is_any() || !self.operands.is_empty() || self.stages != Stages::all() {
            self.signature(c)?;
        }
        self.more.map_or(Ok(()), |more| more(c))
    }

    #[inline(never)]
    fn signature(&self, c: &Check) -> Result {
        if !self.result.is_any() {
            c.expect_result(&self.result)?;
        }
        for (index, constraint) in self.operands.iter().enumerate().take(c.operands.len()) {
            if !constraint.is_any() {
                c.expect_inline(index, constraint)?;
            }
        }
        if !self.stages.contains(c.reach().stages) {
            return c.only_in(self.stages, 0, &c.title());
        }
        Ok(())
    }
}

/// The rows of several chapters, for the numbers below `N`.
pub(crate) struct Table<const N: usize> {
    chapters: &'static [&'static [Row]],
    /// A chapter and a row in it.
    positions: [(u8, u8); N],
    /// Whether the row opts in to the memo. It lies apart, since every instruction of a block asks.
    has_memo: [bool; N],
}

impl<const N: usize> Table<N> {
    pub(crate) const fn new(chapters: &'static [&'static [Row]]) -> Table<N> {
        let mut positions = [(u8::MAX, 0); N];
        let mut has_memo = [false; N];
        let mut chapter = 0;
        while chapter < chapters.len() {
            let mut row = 0;
            while row < chapters[chapter].len() {
                let mut numbers = chapters[chapter][row].numbers;
                while let [number, rest @ ..] = numbers {
                    assert!(positions[*number].0 == u8::MAX && row < 256, "an operation has two rows");
                    positions[*number] = (chapter as u8, row as u8);
                    has_memo[*number] = chapters[chapter][row].memo.is_some();
                    numbers = rest;
                }
                row += 1;
            }
            chapter += 1;
        }
        Table { chapters, positions, has_memo }
    }

    #[inline(always)]
    fn row(&self, number: u32) -> Option<&'static Row> {
        let &(chapter, row) = self.positions.get(number as usize)?;
        Some(&self.chapters.get(usize::from(chapter))?[usize::from(row)])
    }

    #[inline(always)]
    pub(crate) fn apply(&self, number: u32, c: &Check) -> Result {
        self.row(number).map_or(Ok(()), |row| row.apply(c))
    }

    /// Whether some instructions of an operation can be memoized.
    #[inline(always)]
    pub(crate) fn has_memo(&self, number: u32) -> bool {
        self.has_memo.get(number as usize) == Some(&true)
    }

    /// Whether this one can.
    pub(crate) fn can_memoize(&self, number: u32, c: &Check) -> bool {
        self.row(number).and_then(|row| row.memo).is_some_and(|holds| holds(c))
    }
}

/// Rows of the form `A | B (operands) -> result, in stages, then function;`, of which only the names are required.
/// `#[memo]` before a row opts it in to the memo, and `#[memo(predicate)]` does so for some of its instructions.
macro_rules! rules {
    (@predicate) => { |_| true };
    (@predicate $predicate:expr) => { $predicate };
    ($set:ident: $(
        $(#[$memo:ident $(($predicate:expr))?])?
        $($name:ident)|+ $(($($operand:expr),*))? $(-> $result:expr)? $(, in $stages:expr)? $(, then $more:expr)?;
    )*) => {
        &[$(
            #[allow(clippy::needless_update)]
            $crate::check::Row {
                numbers: &[$($set::$name.0 as usize),+],
                $(operands: &[$($operand),*],)?
                $(result: $result,)?
                $(stages: $stages,)?
                $(more: Some($more),)?
                $($memo: Some(rules!(@predicate $($predicate)?)),)?
                ..$crate::check::Row::ANYTHING
            }
        ),*]
    };
}
