//! Symbolic execution: runs Rust code that is generic over a `Word` on terms, once for each way through its comparisons.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use spv_opt_ir::analysis::{Bounds, KnownBits, Order, Word};

use super::term::{Sort, Term};

/// A word whose low bits are a term. The rest are zero, and the solver is spared them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Symbol(pub Term);

impl Symbol {
    /// All 64 bits.
    pub(super) fn word(self) -> Term {
        self.0.resized(64, false)
    }

    /// `width` has to hold the result.
    fn apply(self, function: &str, other: Symbol, width: u32) -> Symbol {
        let width = width.min(64);
        Symbol(self.0.resized(width, false).with(function, other.0.resized(width, false)))
    }

    fn common_width(self, other: Symbol) -> u32 {
        self.0.width().max(other.0.width())
    }

    fn aligned(self, other: Symbol) -> [Term; 2] {
        [self, other].map(|it| it.0.resized(self.common_width(other), false))
    }

    fn is(self, relation: &str, other: Symbol) -> Term {
        let [a, b] = self.aligned(other);
        a.is(relation, b)
    }
}

/// The way that the current run takes.
#[derive(Default)]
struct Path {
    /// The answers to its first questions. Any later one is answered with no.
    plan: Vec<bool>,
    taken: Vec<(Term, bool)>,
}

thread_local!(static PATH: RefCell<Path> = RefCell::default());

fn decide(condition: Term) -> bool {
    PATH.with_borrow_mut(|path| {
        if let Some(&(_, holds)) = path.taken.iter().find(|(earlier, _)| *earlier == condition) {
            return holds;
        }
        let holds = path.plan.get(path.taken.len()).copied().unwrap_or(false);
        path.taken.push((condition, holds));
        holds
    })
}

/// The inputs for which the formula that `run` gives, on their way through it, is true. None stands for false.
pub(super) fn on_any_path(run: impl Fn() -> Option<Term>) -> Term {
    let mut cases = Vec::new();
    let mut plan = Vec::new();
    loop {
        PATH.set(Path { plan, taken: Vec::new() });
        let formula = run();
        let taken = PATH.take().taken;
        let conditions = taken.iter().map(|&(condition, holds)| if holds { condition } else { !condition });
        cases.extend(formula.map(|formula| Term::all(conditions) & formula));
        let Some(last_no) = taken.iter().rposition(|&(_, holds)| !holds) else { return Term::any(cases) };
        plan = taken[..last_no].iter().map(|&(_, holds)| holds).chain([true]).collect();
    }
}

/// Any known bits at all, of a width.
pub(super) fn any_known_bits(name: &str, width: u32) -> KnownBits<Symbol> {
    let part = |part: &str| Symbol(Term::input(format!("{name}.{part}"), Sort::Bits(width)));
    let bounds =
        Order::ALL.map(|order| Bounds { min: part(&format!("{order:?}.min")), max: part(&format!("{order:?}.max")) });
    KnownBits::from_parts(width, part("ones"), part("maybe_ones"), bounds)
}

/// What known bits mean: that they hold of this value, and have no part that is wider than it.
pub(super) fn describes(known: KnownBits<Symbol>, value: Term) -> Term {
    let width = value.width();
    let has_all = |bits: Symbol, of: Symbol| (of & !bits).is("=", Symbol::ZERO);
    let fits = |part: Symbol| part.is("=", Symbol(part.0.resized(width, false)));
    let in_order = |order| {
        let Bounds { min, max } = known.bounds(order);
        let sign = Term::bits(width, u64::from(order == Order::Signed) << (width - 1));
        let rank = Symbol(value.with("bvxor", sign));
        !rank.is("bvult", min) & !max.is("bvult", rank) & fits(max)
    };
    let bits = has_all(Symbol(value), known.known_ones()) & has_all(known.maybe_ones(), Symbol(value));
    bits & fits(known.maybe_ones()) & Term::all(Order::ALL.map(in_order))
}

impl Word for Symbol {
    const ZERO: Symbol = Symbol(Term::ZERO);
    const ONE: Symbol = Symbol(Term::ONE);

    fn plus(self, other: Symbol) -> Symbol {
        self.apply("bvadd", other, self.common_width(other) + 1)
    }

    fn minus(self, other: Symbol) -> Symbol {
        let difference = self.apply("bvsub", other, self.common_width(other) + 1);
        Symbol(difference.0.resized(64, true))
    }

    fn times(self, other: Symbol) -> Symbol {
        self.apply("bvmul", other, self.0.width() + other.0.width())
    }

    fn over(self, other: Symbol) -> Symbol {
        let quotient = self.apply("bvudiv", other, self.common_width(other));
        Symbol(other.is("=", Symbol::ZERO).choose(Term::bits(64, u64::MAX), quotient.word()))
    }

    fn shifted_left(self, amount: Symbol) -> Symbol {
        self.apply("bvshl", amount, 64)
    }

    fn shifted_right(self, amount: Symbol) -> Symbol {
        self.apply("bvlshr", amount, self.common_width(amount))
    }

    fn smeared(self) -> Symbol {
        let amounts = [1, 2, 4, 8, 16, 32].into_iter().filter(|&amount| amount < self.0.width().into());
        amounts.fold(self, |bits, amount: u64| bits | bits.shifted_right(amount.into()))
    }
}

impl From<u64> for Symbol {
    fn from(value: u64) -> Symbol {
        Symbol(Term::bits(value.checked_ilog2().unwrap_or(0) + 1, value))
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Symbol) -> bool {
        decide(self.is("=", *other))
    }
}

impl Eq for Symbol {}

/// Each operator asks one question, where `cmp` would ask two.
impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Symbol) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    fn lt(&self, other: &Symbol) -> bool {
        decide(self.is("bvult", *other))
    }

    fn gt(&self, other: &Symbol) -> bool {
        other.lt(self)
    }

    fn le(&self, other: &Symbol) -> bool {
        !other.lt(self)
    }

    fn ge(&self, other: &Symbol) -> bool {
        !self.lt(other)
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Symbol) -> Ordering {
        self.gt(other).cmp(&self.lt(other))
    }

    fn min(self, other: Symbol) -> Symbol {
        let [a, b] = self.aligned(other);
        Symbol(a.is("bvult", b).choose(a, b).resized(self.0.width().min(other.0.width()), false))
    }

    fn max(self, other: Symbol) -> Symbol {
        let [a, b] = self.aligned(other);
        Symbol(a.is("bvult", b).choose(b, a))
    }
}

impl Not for Symbol {
    type Output = Symbol;

    fn not(self) -> Symbol {
        Symbol(!self.word())
    }
}

impl BitAnd for Symbol {
    type Output = Symbol;

    fn bitand(self, other: Symbol) -> Symbol {
        self.apply("bvand", other, self.0.width().min(other.0.width()))
    }
}

impl BitOr for Symbol {
    type Output = Symbol;

    fn bitor(self, other: Symbol) -> Symbol {
        self.apply("bvor", other, self.common_width(other))
    }
}

impl BitXor for Symbol {
    type Output = Symbol;

    fn bitxor(self, other: Symbol) -> Symbol {
        self.apply("bvxor", other, self.common_width(other))
    }
}
