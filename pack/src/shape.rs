//! What a pack says of its instructions, in place of the grammar.

/// An opcode, and what each of its operands is in some instruction.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Shape {
    pub opcode: u16,
    pub has_type: bool,
    pub result: Option<Definition>,
    pub operands: Vec<Operand>,
}

/// What a result is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Definition {
    /// A function, or anything outside of one.
    Global,
    Value,
    Label,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operand {
    Id,
    /// One word.
    Literal,
    /// A string, with NULs up to the end of a word.
    Text,
}

impl Shape {
    /// The type of a global says what its literals mean, while that of a value mostly follows from its operands.
    pub(crate) fn codes_type_first(&self) -> bool {
        self.has_type && self.result == Some(Definition::Global)
    }

    pub(crate) fn codes_type_last(&self) -> bool {
        self.has_type && !self.codes_type_first()
    }

    /// How many words come before the operands.
    pub(crate) fn head_words(&self) -> usize {
        1 + usize::from(self.has_type) + usize::from(self.result.is_some())
    }
}
