//! What a peephole rule consists of, and the notation for it.

use spv_opt_ir::analysis::{FastMathFlags, KnownBits, Number, Operation, Scalar};
use spv_opt_ir::{Inst, Module};

/// A variable of a pattern, told by the bytes of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable(u64);

impl Variable {
    pub(super) const fn named(name: &str) -> Variable {
        let name = name.as_bytes();
        let mut bytes = [0; 8];
        bytes.split_at_mut(name.len()).0.copy_from_slice(name);
        Variable(u64::from_le_bytes(bytes))
    }

    /// `==`, at compile time.
    pub(super) const fn is(self, other: Variable) -> bool {
        self.0 == other.0
    }
}

#[derive(Debug)]
pub(super) enum Pattern {
    Apply(Operation, &'static [Pattern]),
    /// Any value; the same one wherever the variable is named.
    Any(Variable),
    Constant(Variable),
    /// A constant that is this in every lane. -1 is all ones for an integer, and 1 is true.
    Literal(f64),
}

impl Pattern {
    pub(super) const fn variable(name: &str) -> Pattern {
        let variable = Variable::named(name);
        if matches!(name.as_bytes()[0], b'c' | b'd') { Pattern::Constant(variable) } else { Pattern::Any(variable) }
    }
}

/// A literal of a pattern, at some type.
pub(super) fn number(scalar: Scalar, literal: f64) -> Option<Number> {
    if scalar.is_float() { scalar.rounded(literal) } else { Some(scalar.with_bits(literal as i64 as u64)) }
}

/// The values that the variables of a pattern have matched.
#[derive(Default)]
pub(super) struct Bindings(pub smallvec::SmallVec<[(Variable, Inst); 4]>);

impl Bindings {
    pub(super) fn get(&self, variable: Variable) -> Option<Inst> {
        self.0.iter().find(|&&(bound, _)| bound == variable).map(|&(_, value)| value)
    }

    /// Returns false if the variable has matched another value.
    pub(super) fn bind(&mut self, variable: Variable, value: Inst) -> bool {
        let earlier = self.get(variable);
        if earlier.is_none() {
            self.0.push((variable, value));
        }
        earlier.is_none_or(|earlier| earlier == value)
    }

    pub(super) fn known_bits(&self, module: &Module, name: &str) -> Option<KnownBits> {
        KnownBits::of(module, self.get(Variable::named(name))?)
    }
}

/// None if it cannot be told.
pub(super) type Predicate = fn(&Module, &Bindings) -> Option<bool>;

/// In the result, whatever is applied below the top has only constants for operands, and is folded.
#[derive(Debug)]
pub(super) struct Rule {
    #[cfg_attr(not(test), expect(dead_code, reason = "it names a rule that fails its test"))]
    pub name: &'static str,
    pub pattern: Pattern,
    pub result: Pattern,
    pub flags: FastMathFlags,
    pub predicate: Option<Predicate>,
}

#[rustfmt::skip]
macro_rules! pattern {
    (true) => { Pattern::Literal(1.0) };
    (false) => { Pattern::Literal(0.0) };
    ($variable:ident) => { Pattern::variable(stringify!($variable)) };
    ({ $value:expr }) => { Pattern::Literal($value as f64) };
    ($value:literal) => { Pattern::Literal($value as f64) };
    (($op:ident $($part:tt)*)) => { Pattern::Apply(Operation::Core(Op::$op), &[$(pattern!($part)),*]) };
    ([$op:ident $($part:tt)*]) => { Pattern::Apply(Operation::Glsl(Glsl::$op), &[$(pattern!($part)),*]) };
}

/// Turns each `query(x)` of a `where` clause into that method of the known bits of `x`.
macro_rules! predicate {
    () => { None };
    ($($clause:tt)+) => { Some(|module, bindings| Some(predicate_terms!(module bindings [] $($clause)+))) };
}

macro_rules! predicate_terms {
    ($module:ident $bindings:ident [$($done:tt)*]) => { $($done)* };
    ($module:ident $bindings:ident [$($done:tt)*] $query:ident($variable:ident) $($rest:tt)*) => {
        predicate_terms!($module $bindings [$($done)* $bindings.known_bits($module, stringify!($variable))?.$query()] $($rest)*)
    };
    ($module:ident $bindings:ident [$($done:tt)*] $token:tt $($rest:tt)*) => {
        predicate_terms!($module $bindings [$($done)* $token] $($rest)*)
    };
}

macro_rules! rules {
    ($($name:ident: $pattern:tt => $result:tt $(if $($flag:ident)|+)? $(where ($($clause:tt)+))?;)*) => {
        pub(super) const RULES: &[Rule] = &[$(Rule {
            name: stringify!($name),
            pattern: pattern!($pattern),
            result: pattern!($result),
            flags: FastMathFlags::empty()$($(.union(FastMathFlags::$flag))+)?,
            predicate: predicate!($($($clause)+)?),
        }),*];
    };
}

pub(super) use pattern;
pub(super) use predicate;
pub(super) use predicate_terms;
pub(super) use rules;
