//! Most instructions have only ids and literal integers, so their length alone tells which operand is which.

use crate::generated::tables::{KINDS, OPERANDS};
use crate::table::Span;
use crate::{Category, OperandKind, Quantifier};

/// Which operands are ids: a bit for each from the lowest up. The top bit stands for all the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct IdPattern(i32);

impl IdPattern {
    /// No operand is an id.
    pub const NONE: IdPattern = IdPattern(0);
    /// Every operand is.
    pub const ALL: IdPattern = IdPattern(-1);

    /// The same after one more operand.
    #[inline]
    pub const fn after(self, is_id: bool) -> IdPattern {
        IdPattern(self.0 << 1 | is_id as i32)
    }

    /// Whether the first operand is an id. The pattern is then that of the others.
    #[inline]
    pub fn take(&mut self) -> bool {
        let is_id = self.0 & 1 != 0;
        self.0 >>= 1;
        is_id
    }
}

/// The lengths at which an instruction has only ids and literal integers.
#[derive(Debug)]
pub(crate) struct FixedLayout {
    ids: i16,
    fewest: u8,
    most: u8,
}

const UNLIMITED: u8 = u8::MAX;

impl FixedLayout {
    pub(crate) const fn of(Span(first, count): Span) -> FixedLayout {
        let mut layout = FixedLayout { ids: 0, fewest: 0, most: 0 };
        let mut index = 0;
        while index < count as u8 {
            let spec = OPERANDS[first as usize + index as usize];
            let is_id = matches!(KINDS[spec.kind as usize].category, Category::Id);
            let is_one_word = is_id || matches!(spec.kind, OperandKind::LiteralInteger);
            if matches!(spec.quantifier, Quantifier::One) {
                layout.fewest = index + 1;
            }
            if is_one_word && layout.most == index && (index as u32) < i16::BITS - 1 {
                let (most, bits) =
                    if matches!(spec.quantifier, Quantifier::Any) { (UNLIMITED, -1) } else { (index + 1, 1) };
                layout.most = most;
                layout.ids |= if is_id { bits << index } else { 0 };
            }
            index += 1;
        }
        layout
    }

    #[inline]
    pub(crate) fn ids(&self, count: usize) -> Option<IdPattern> {
        let count = count.min(UNLIMITED.into()) as u8;
        (self.fewest <= count && count <= self.most).then_some(IdPattern(self.ids.into()))
    }
}
