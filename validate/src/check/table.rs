//! Tables of rules, indexed by opcode when the crate is compiled.

use super::{ANY, Check, Verdict, Want};
use crate::facts::Stages;

/// The rules of some operations that are alike.
pub(crate) struct Row {
    pub numbers: &'static [usize],
    /// One for each operand word, as far as the list goes.
    pub operands: &'static [Want],
    pub result: Want,
    pub stages: Stages,
    /// What a signature cannot say. It runs once the signature holds.
    pub more: Option<fn(&Check) -> Verdict>,
}

impl Row {
    pub(crate) const ANYTHING: Row =
        Row { numbers: &[], operands: &[], result: ANY, stages: Stages::all(), more: None };

    #[inline(always)]
    pub(crate) fn apply(&self, c: &Check) -> Verdict {
        if !self.result.is_any() || !self.operands.is_empty() || self.stages != Stages::all() {
            self.signature(c)?;
        }
        self.more.map_or(Ok(()), |more| more(c))
    }

    #[inline(never)]
    fn signature(&self, c: &Check) -> Verdict {
        if !self.result.is_any() {
            c.want_result(&self.result)?;
        }
        for (index, want) in self.operands.iter().enumerate().take(c.operands.len()) {
            if !want.is_any() {
                c.want_inline(index, want)?;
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
    places: [(u8, u8); N],
}

impl<const N: usize> Table<N> {
    pub(crate) const fn new(chapters: &'static [&'static [Row]]) -> Table<N> {
        let mut places = [(u8::MAX, 0); N];
        let mut chapter = 0;
        while chapter < chapters.len() {
            let mut row = 0;
            while row < chapters[chapter].len() {
                let mut numbers = chapters[chapter][row].numbers;
                while let [number, rest @ ..] = numbers {
                    assert!(places[*number].0 == u8::MAX && row < 256, "an operation has two rows");
                    (places[*number], numbers) = ((chapter as u8, row as u8), rest);
                }
                row += 1;
            }
            chapter += 1;
        }
        Table { chapters, places }
    }

    #[inline(always)]
    pub(crate) fn apply(&self, number: u32, c: &Check) -> Verdict {
        let Some(&(chapter, row)) = self.places.get(number as usize) else { return Ok(()) };
        self.chapters.get(usize::from(chapter)).map_or(Ok(()), |rows| rows[usize::from(row)].apply(c))
    }
}

/// Rows of the form `A | B (operands) -> result, in stages, then function;`, of which only the names are required.
macro_rules! rules {
    ($set:ident: $(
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
                ..$crate::check::Row::ANYTHING
            }
        ),*]
    };
}
