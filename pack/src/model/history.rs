//! The instructions so far, and the search among them for a guide.

use crate::hash::{hash, place};
use crate::reuse::clone_by_field;

const FOLLOWER_BITS: u32 = 13;
/// How many instructions of the guide's sequence may have been left out.
const MAX_SKIPPED: usize = 4;

pub(super) struct History {
    /// The first stands for none.
    records: Vec<Record>,
    /// Of all instructions, in the order in which they were coded.
    pub operands: Vec<Kept>,
    /// The instruction that last came in a context with this hash.
    followers: Vec<Follower>,
    last_module: usize,
}

clone_by_field!(History { records, operands, followers, last_module });

#[derive(Clone, Copy)]
struct Record {
    shape: u32,
    operands: u32,
}

#[derive(Clone, Copy, Default)]
struct Follower {
    context: u32,
    record: u32,
}

/// An operand of an earlier instruction.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    /// A literal, an id, or where a string starts.
    pub value: u32,
    /// How far an id was below the next new one. It is zero if it was new.
    pub age: u32,
}

/// How a guide was found.
#[derive(Clone, Copy, Default)]
pub(super) enum Origin {
    #[default]
    Sequence,
    ThreePrints,
    OnePrint,
}

/// The guide of the next instruction, and what is remembered of the last ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Guide {
    record: usize,
    pub origin: Origin,
    /// A bit for each of the last instructions, set if a first guess was wrong.
    pub misses: u32,
    /// The latest first.
    pub prints: [u32; 3],
    pub shape: u32,
}

impl History {
    pub(super) fn new() -> History {
        History {
            records: vec![Record { shape: u32::MAX, operands: 0 }],
            operands: Vec::new(),
            followers: vec![Follower::default(); 1 << FOLLOWER_BITS],
            last_module: 0,
        }
    }

    /// A module is first guided by the start of the one before it.
    pub(super) fn start_module(&mut self) -> Guide {
        let record = std::mem::replace(&mut self.last_module, self.records.len());
        Guide { record, ..Guide::default() }
    }

    #[inline(always)]
    pub(super) fn shape(&self, guide: &Guide) -> Option<u32> {
        self.records.get(guide.record).filter(|_| guide.record != 0).map(|record| record.shape)
    }

    /// Adds an instruction, and returns where the operands are of an earlier one with its shape.
    #[inline(always)]
    pub(super) fn begin(&mut self, guide: &mut Guide, shape: u32) -> Option<usize> {
        let own = self.records.len();
        let after_print = self.replace_follower(hash!(2, shape, guide.prints[0]), own);
        let latest = self.replace_follower(hash!(0, shape), own);
        let has_shape = |record: &usize| self.records.get(*record).is_some_and(|record| record.shape == shape);
        let is_on_track = guide.misses & 6 != 6;
        let reach = if is_on_track { MAX_SKIPPED } else { 0 };
        let ahead = (guide.record..=guide.record + reach).find(has_shape);
        let found = ahead.or(after_print.filter(has_shape)).or(latest.filter(has_shape));
        // An instruction that was inserted leaves the guide where it is.
        if let Some(found) = found.filter(|_| ahead.is_some() || !is_on_track) {
            guide.record = found + 1;
        }
        self.records.push(Record { shape, operands: self.operands.len() as u32 });
        found.map(|found| self.records[found].operands as usize)
    }

    /// Looks for a better guide if this one has missed.
    #[inline(always)]
    pub(super) fn end(&mut self, guide: &mut Guide, shape: u32, print: u32, has_missed: bool) {
        guide.misses = guide.misses << 1 | u32::from(has_missed);
        guide.prints = [print, guide.prints[0], guide.prints[1]];
        guide.shape = shape;
        let next = self.records.len();
        let after_three = self.replace_follower(hash!(3, print, guide.prints[1], guide.prints[2]), next);
        let after_one = self.replace_follower(hash!(1, print), next);
        (guide.record, guide.origin) = match (after_three, after_one) {
            (Some(record), _) if has_missed && guide.misses & 14 != 0 => (record, Origin::ThreePrints),
            (_, Some(record)) if guide.misses & 3 == 3 => (record, Origin::OnePrint),
            _ => (guide.record, Origin::Sequence),
        };
    }

    #[inline(always)]
    fn replace_follower(&mut self, context: u32, record: usize) -> Option<usize> {
        let new = Follower { context, record: record as u32 };
        let old = std::mem::replace(&mut self.followers[place(context, FOLLOWER_BITS)], new);
        (old.context == context && old.record != 0).then_some(old.record as usize)
    }
}
