//! Terms of SMT-LIB. Each thread has its own, and equal ones are shared.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Bool,
    Bits(u32),
    Float(u32),
    Real,
    Rounding,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Input(String),
    /// Bits, or a truth value.
    Constant(u64),
    /// A function or a constant, by its name in SMT-LIB.
    Function(String),
    /// The one argument, cut or extended to the width of the result.
    Resize {
        is_signed: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub head: Head,
    pub sort: Sort,
    pub arguments: Vec<Term>,
}

/// A term comes after its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(usize);

struct Arena {
    nodes: Vec<Node>,
    terms: HashMap<Node, Term>,
}

impl Arena {
    fn new() -> Arena {
        let mut arena = Arena { nodes: Vec::new(), terms: HashMap::new() };
        for value in [0, 1] {
            arena.intern(Node { head: Head::Constant(value), sort: Sort::Bits(1), arguments: Vec::new() });
        }
        arena
    }

    fn intern(&mut self, node: Node) -> Term {
        *self.terms.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Term(self.nodes.len() - 1)
        })
    }
}

thread_local!(static ARENA: RefCell<Arena> = RefCell::new(Arena::new()));

impl Term {
    /// 0 and 1, of one bit.
    pub(super) const ZERO: Term = Term(0);
    pub(super) const ONE: Term = Term(1);

    fn new(head: Head, sort: Sort, arguments: &[Term]) -> Term {
        ARENA.with_borrow_mut(|arena| arena.intern(Node { head, sort, arguments: arguments.to_vec() }))
    }

    pub(super) fn input(name: impl ToString, sort: Sort) -> Term {
        Term::new(Head::Input(name.to_string()), sort, &[])
    }

    pub(super) fn bits(width: u32, value: u64) -> Term {
        Term::new(Head::Constant(value & u64::MAX >> (64 - width)), Sort::Bits(width), &[])
    }

    pub(super) fn truth(holds: bool) -> Term {
        Term::new(Head::Constant(holds.into()), Sort::Bool, &[])
    }

    pub(super) fn call(function: &str, sort: Sort, arguments: &[Term]) -> Term {
        Term::new(Head::Function(function.into()), sort, arguments)
    }

    pub(super) fn all(terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().reduce(Term::bitand).unwrap_or_else(|| Term::truth(true))
    }

    pub(super) fn any(terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().reduce(Term::bitor).unwrap_or_else(|| Term::truth(false))
    }

    pub(super) fn node(self) -> Node {
        ARENA.with_borrow(|arena| arena.nodes[self.0].clone())
    }

    pub(super) fn sort(self) -> Sort {
        ARENA.with_borrow(|arena| arena.nodes[self.0].sort)
    }

    /// 1 for anything but bits.
    pub(super) fn width(self) -> u32 {
        if let Sort::Bits(width) = self.sort() { width } else { 1 }
    }

    pub(super) fn name(self) -> String {
        format!("t{}", self.0)
    }

    /// A function that gives the sort of its first argument.
    pub(super) fn with(self, function: &str, other: Term) -> Term {
        Term::call(function, self.sort(), &[self, other])
    }

    pub(super) fn unary(self, function: &str) -> Term {
        Term::call(function, self.sort(), &[self])
    }

    pub(super) fn is(self, relation: &str, other: Term) -> Term {
        Term::call(relation, Sort::Bool, &[self, other])
    }

    pub(super) fn has(self, property: &str) -> Term {
        Term::call(property, Sort::Bool, &[self])
    }

    pub(super) fn choose(self, if_true: Term, if_false: Term) -> Term {
        Term::call("ite", if_true.sort(), &[self, if_true, if_false])
    }

    pub(super) fn resized(self, width: u32, is_signed: bool) -> Term {
        if self.width() == width { self } else { Term::new(Head::Resize { is_signed }, Sort::Bits(width), &[self]) }
    }

    /// The term and all that it is made of, arguments first.
    pub(super) fn parts(self) -> Vec<Term> {
        let mut parts = BTreeSet::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            if parts.insert(part) {
                pending.extend(part.node().arguments);
            }
        }
        parts.into_iter().collect()
    }
}

impl BitAnd for Term {
    type Output = Term;

    fn bitand(self, other: Term) -> Term {
        self.with(if self.sort() == Sort::Bool { "and" } else { "bvand" }, other)
    }
}

impl BitOr for Term {
    type Output = Term;

    fn bitor(self, other: Term) -> Term {
        self.with(if self.sort() == Sort::Bool { "or" } else { "bvor" }, other)
    }
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        self.unary(if self.sort() == Sort::Bool { "not" } else { "bvnot" })
    }
}
