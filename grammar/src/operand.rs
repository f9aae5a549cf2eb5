//! Operand kinds and their enumerants.

use std::fmt;

use crate::generated::tables::{ENUMERANTS, KINDS, OPERANDS};
use crate::table::{self, KindRow, Span, Text};
use crate::{Availability, OperandKind};

/// How an operand kind is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Category {
    /// One id.
    Id,
    /// A number or a string.
    Literal,
    /// One named value, then its parameters.
    Enumeration,
    /// Named bits, then their parameters from the lowest bit up.
    Mask,
    /// Two operands that repeat together.
    Pair,
}

/// How often an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// Exactly once.
    One,
    /// Once or not at all.
    Optional,
    /// Any number of times.
    Any,
}

/// One operand in the grammar of an instruction or enumerant.
#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    /// What it holds.
    pub kind: OperandKind,
    /// How often it occurs.
    pub quantifier: Quantifier,
    name: Text,
}

impl OperandSpec {
    pub(crate) const fn new(kind: OperandKind, quantifier: Quantifier, name: Text) -> OperandSpec {
        OperandSpec { kind, quantifier, name }
    }

    /// Its name in the specification, or else the name of its kind.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }
}

/// A named value of an enumeration, or a named bit of a mask.
#[derive(Debug)]
pub struct Enumerant {
    value: u32,
    name: Text,
    parameters: Span,
    availability: u16,
}

impl Enumerant {
    pub(crate) const fn new(value: u32, name: Text, parameters: Span, availability: u16) -> Enumerant {
        Enumerant { value, name, parameters, availability }
    }

    /// Its word.
    #[inline]
    pub fn value(&self) -> u32 {
        self.value
    }

    /// Its name in assembly.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// The operands that follow it.
    #[inline]
    pub fn parameters(&self) -> &'static [OperandSpec] {
        self.parameters.of(&OPERANDS)
    }

    /// What a module needs in order to use it.
    #[inline]
    pub fn availability(&self) -> &'static Availability {
        Availability::at(self.availability)
    }
}

impl OperandKind {
    #[inline]
    fn row(self) -> &'static KindRow {
        &KINDS[self as usize]
    }

    /// Its name in the grammar.
    pub fn name(self) -> &'static str {
        self.row().name.get()
    }

    /// How it is encoded.
    #[inline]
    pub fn category(self) -> Category {
        self.row().category
    }

    /// Whether some enumerant of it is followed by parameters.
    #[inline]
    pub fn has_parameters(self) -> bool {
        self.row().has_parameters
    }

    /// Its enumerants, by value.
    #[inline]
    pub fn enumerants(self) -> &'static [Enumerant] {
        self.row().enumerants.of(&ENUMERANTS)
    }

    /// The enumerant with this value; for a mask, a single bit or zero.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        table::find(self.enumerants(), value, Enumerant::value)
    }

    /// The value of the enumerant with this name or alias.
    pub fn value_named(self, name: &str) -> Option<u32> {
        self.row().spellings.value_named(name)
    }

    /// Writes a value as assembly has it, with numbers for what has no name.
    pub fn format(self, value: u32, out: &mut impl fmt::Write) -> fmt::Result {
        if let Some(enumerant) = self.enumerant(value) {
            return out.write_str(enumerant.name());
        }
        if self.category() != Category::Mask || value.count_ones() < 2 {
            return write!(out, "{value}");
        }
        set_bits(value).enumerate().try_for_each(|(count, bit)| {
            out.write_str(if count == 0 { "" } else { "|" })?;
            self.format(bit, out)
        })
    }
}

/// Each bit that is set in `mask`, from the lowest up.
#[inline]
pub fn set_bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}
