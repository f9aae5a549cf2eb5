//! What a peephole rule consists of, and the notation for it.

use spv_opt_ir::Inst;
use spv_opt_ir::analysis::{FastMathFlags, KnownBits, Number, Operation, Scalar, Word};

/// A variable of a pattern, told by the bytes of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(u64);

impl Variable {
    /// The name has at most eight bytes.
    pub const fn named(name: &str) -> Variable {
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

impl std::fmt::Display for Variable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0.to_le_bytes()).trim_end_matches('\0'))
    }
}

/// An expression: one side of a rule.
#[derive(Debug)]
pub enum Pattern {
    /// An operation on what the patterns match.
    Apply(Operation, &'static [Pattern]),
    /// Any value; the same one wherever the variable is named.
    Any(Variable),
    /// Any constant.
    Constant(Variable),
    /// A constant that is this in every lane. -1 is all ones for an integer, and 1 is true.
    Literal(f64),
}

impl Pattern {
    /// A constant if the name starts with `c` or `d`, and otherwise any value.
    pub const fn variable(name: &str) -> Pattern {
        let variable = Variable::named(name);
        if matches!(name.as_bytes()[0], b'c' | b'd') { Pattern::Constant(variable) } else { Pattern::Any(variable) }
    }

    /// Whether it names only constants.
    pub(super) fn is_constant(&self) -> bool {
        match self {
            Pattern::Apply(_, operands) => operands.iter().all(Pattern::is_constant),
            Pattern::Any(_) => false,
            Pattern::Constant(_) | Pattern::Literal(_) => true,
        }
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
}

/// A question about the known bits of variables. None if it cannot be told.
pub type Predicate<W> = fn(&dyn Fn(Variable) -> Option<KnownBits<W>>) -> Option<bool>;

/// A rewrite. Its predicate computes with `W`, which is a symbol while the rule is proved.
#[derive(Debug)]
pub struct Rule<W: Word = u64> {
    /// What reports call it.
    pub name: &'static str,
    /// What it looks for.
    pub pattern: Pattern,
    /// What it makes of that. An operation on constants alone is folded.
    pub result: Pattern,
    /// What each instruction of the pattern has to allow.
    pub flags: FastMathFlags,
    /// What has to hold besides.
    pub predicate: Option<Predicate<W>>,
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
    ($($clause:tt)+) => { Some(|known| Some(predicate_terms!(known [] $($clause)+))) };
}

macro_rules! predicate_terms {
    ($known:ident [$($done:tt)*]) => { $($done)* };
    ($known:ident [$($done:tt)*] $query:ident($variable:ident) $($rest:tt)*) => {
        predicate_terms!($known [$($done)* $known(const { Variable::named(stringify!($variable)) })?.$query()] $($rest)*)
    };
    ($known:ident [$($done:tt)*] $number:literal $($rest:tt)*) => {
        predicate_terms!($known [$($done)* W::from($number)] $($rest)*)
    };
    ($known:ident [$($done:tt)*] $token:tt $($rest:tt)*) => {
        predicate_terms!($known [$($done)* $token] $($rest)*)
    };
}

macro_rules! rules {
    ($($name:ident: $pattern:tt => $result:tt $(if $($flag:ident)|+)? $(where ($($clause:tt)+))?;)*) => {
        impl<W: Word> Rule<W> {
            /// Every rule of the simplifier.
            pub const ALL: &[Rule<W>] = &[$(Rule {
                name: stringify!($name),
                pattern: pattern!($pattern),
                result: pattern!($result),
                flags: FastMathFlags::empty()$($(.union(FastMathFlags::$flag))+)?,
                predicate: predicate!($($($clause)+)?),
            }),*];
        }
    };
}

pub(super) use pattern;
pub(super) use predicate;
pub(super) use predicate_terms;
pub(super) use rules;
