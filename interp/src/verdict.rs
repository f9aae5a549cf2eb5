//! What a comparison finds.

use std::fmt;

use spv_opt_ir::escape_controls;

/// The answer of [`compare`](crate::compare).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// No run showed a difference. That is evidence, not proof.
    Same(Coverage),
    /// On some input, the second module does what the first one must not.
    Different(Difference),
    /// Some entry point could not be compared on any input.
    NotVerified(Reason),
}

/// How much of the first module the runs that agreed have tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The runs that agreed, over all entry points.
    pub runs: u32,
    /// Those among them in which a difference would have counted: nothing undefined decided their course.
    pub conclusive_runs: u32,
    /// The defined scalars that were compared.
    pub values: u64,
    /// The blocks that some run reached.
    pub blocks_reached: u32,
    /// The blocks of the module.
    pub blocks: u32,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Coverage { runs, conclusive_runs, values, blocks_reached, blocks } = self;
        write!(f, "{runs} runs ({conclusive_runs} conclusive) agreed on {values} values ")?;
        write!(f, "and reached {blocks_reached} of {blocks} blocks")
    }
}

/// One observation on which two modules disagree, with the inputs that lead to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The name of the entry point or exported function.
    pub entry_point: String,
    /// The round, counted from 0.
    pub round: u32,
    /// What differs, such as `set 0 binding 1, byte 16`.
    pub subject: String,
    /// What the first module gives.
    pub before: String,
    /// What the second module gives.
    pub after: String,
    /// The place and value of each input that was read.
    pub inputs: Vec<(String, String)>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_INPUTS: usize = 24;
        let Difference { entry_point, subject, before, after, inputs, .. } = self;
        write!(f, "`{}` differs in {subject}\n  before: {before}\n  after:  {after}", escape_controls(entry_point))?;
        for (place, value) in inputs.iter().take(MAX_INPUTS) {
            write!(f, "\n  input:  {place} = {value}")?;
        }
        match inputs.len().saturating_sub(MAX_INPUTS) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more inputs"),
        }
    }
}

/// Why a module could not be run, or two could not be compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// There is nothing to start from.
    #[error("the module has neither an entry point nor an exported function")]
    NoEntryPoint,
    /// The interpreter lacks this instruction, type or feature.
    #[error("the interpreter does not support {0}")]
    Unsupported(String),
    /// See [`Options::max_steps`](crate::Options::max_steps).
    #[error("the runs exceed the step limit")]
    StepLimit,
    /// See [`Options::max_memory`](crate::Options::max_memory).
    #[error("the runs exceed the memory limit")]
    MemoryLimit,
    /// In the runs that had a result, the first module leaves open what should happen.
    #[error("on the inputs that were tried, the result depends on {0}")]
    Undefined(&'static str),
    /// No run had a defined result, but one of the blocks that none reached might have.
    #[error("no run got as far as a defined result")]
    NothingObserved,
    /// The module breaks a rule that the validator checks.
    #[error("the module is not valid")]
    Invalid,
}

pub(crate) type Run<T> = Result<T, Reason>;

/// For what every valid module provides.
pub(crate) trait Expected<T> {
    fn expected(self) -> Run<T>;
}

impl<T> Expected<T> for Option<T> {
    #[inline]
    fn expected(self) -> Run<T> {
        self.ok_or(Reason::Invalid)
    }
}
