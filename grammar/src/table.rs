//! How the generated tables refer to each other.

use crate::Category;
use crate::generated::tables::{SPELLINGS, TEXT};

/// Where a name starts in `TEXT`, and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Text(pub u16, pub u8);

impl Text {
    pub(crate) fn get(self) -> &'static str {
        &TEXT[usize::from(self.0)..][..usize::from(self.1)]
    }
}

/// Where a run of rows starts in a table, and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span(pub u16, pub u16);

impl Span {
    #[inline]
    pub(crate) fn of<T>(self, table: &'static [T]) -> &'static [T] {
        &table[usize::from(self.0)..][..usize::from(self.1)]
    }

    /// Looks a name up in this run of `SPELLINGS`.
    pub(crate) fn value_named(self, name: &str) -> Option<u32> {
        let spellings = self.of(&SPELLINGS);
        spellings.binary_search_by_key(&name, |each| each.0.get()).ok().map(|at| spellings[at].1)
    }
}

pub(crate) struct Spelling(pub Text, pub u32);

#[derive(Clone, Copy)]
pub(crate) struct SetRow {
    pub instructions: Span,
    pub spellings: Span,
}

pub(crate) struct KindRow {
    pub name: Text,
    pub category: Category,
    pub has_parameters: bool,
    pub enumerants: Span,
    pub spellings: Span,
}

/// Inverts a list of numbers. A number that is not listed gets a row past the end of any table.
pub(crate) const fn rows_by_number<const SIZE: usize>(numbers: &[u16]) -> [u16; SIZE] {
    let mut rows = [u16::MAX; SIZE];
    let mut row = 0;
    while row < numbers.len() {
        rows[numbers[row] as usize] = row as u16;
        row += 1;
    }
    rows
}

/// Finds a row among rows sorted by number. Low numbers are dense but for a few gaps, so two guesses usually do.
#[inline]
pub(crate) fn find<T>(rows: &'static [T], number: u32, number_of: impl Fn(&T) -> u32) -> Option<&'static T> {
    let gaps = rows.get(number as usize).map_or(0, |row| number_of(row).wrapping_sub(number));
    match rows.get(number.wrapping_sub(gaps) as usize) {
        Some(row) if number_of(row) == number => Some(row),
        _ => rows.binary_search_by_key(&number, number_of).ok().map(|at| &rows[at]),
    }
}
