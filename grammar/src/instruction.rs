//! Opcodes, and what the grammar says of an instruction.

use std::fmt;

use crate::generated::tables::{CORE, INSTRUCTIONS, OP_ROWS, OPERANDS};
use crate::id_pattern::FixedLayout;
use crate::table::{Span, Text};
use crate::{Availability, IdPattern, OpClass, OperandSpec};

/// An opcode. The constants leave `Op` off its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub u16);

/// The rows of the opcodes that nearly all instructions have, one step nearer.
static COMMON: [Option<&InstInfo>; 256] = {
    let mut rows = [None; 256];
    let mut op = 0;
    while op < rows.len() {
        if (OP_ROWS[op] as usize) < INSTRUCTIONS.len() {
            rows[op] = Some(&INSTRUCTIONS[OP_ROWS[op] as usize]);
        }
        op += 1;
    }
    rows
};

/// Nearly every walk asks for these.
static CLASSES: [OpClass; OP_ROWS.len()] = {
    let mut classes = [OpClass::Reserved; OP_ROWS.len()];
    let mut op = 0;
    while op < classes.len() {
        if (OP_ROWS[op] as usize) < INSTRUCTIONS.len() {
            classes[op] = INSTRUCTIONS[OP_ROWS[op] as usize].class;
        }
        op += 1;
    }
    classes
};

impl Op {
    /// Every known opcode, in order.
    pub fn all() -> impl Iterator<Item = Op> {
        CORE.instructions.of(&INSTRUCTIONS).iter().map(|info| Op(info.number))
    }

    /// The opcode with a name or alias like `OpLoad`.
    pub fn from_name(name: &str) -> Option<Op> {
        CORE.spellings.value_named(name).map(|number| Op(number as u16))
    }

    /// What the grammar says of this opcode, if it knows it.
    #[inline]
    pub fn info(self) -> Option<&'static InstInfo> {
        match COMMON.get(usize::from(self.0)) {
            Some(&info) => info,
            None => INSTRUCTIONS.get(usize::from(*OP_ROWS.get(usize::from(self.0))?)),
        }
    }

    /// Its chapter of the specification; `Reserved` for most vendor opcodes and all unknown ones.
    #[inline]
    pub const fn class(self) -> OpClass {
        if (self.0 as usize) < CLASSES.len() { CLASSES[self.0 as usize] } else { OpClass::Reserved }
    }
}

impl From<u32> for Op {
    #[inline]
    fn from(word: u32) -> Op {
        Op(u16::try_from(word).unwrap_or(u16::MAX))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => f.pad(info.name()),
            None => write!(f, "opcode {}", self.0),
        }
    }
}

debug_as_display!(Op);

/// The grammar of a core or extended instruction.
#[derive(Debug)]
pub struct InstInfo {
    number: u16,
    name: Text,
    class: OpClass,
    has_type: bool,
    has_result: bool,
    leading_ids: u8,
    operands: Span,
    availability: u16,
    fixed_layout: FixedLayout,
}

impl InstInfo {
    #[allow(clippy::too_many_arguments, reason = "one for each column of the generated table")]
    pub(crate) const fn new(
        number: u16,
        name: Text,
        class: OpClass,
        has_type: bool,
        has_result: bool,
        leading_ids: u8,
        operands: Span,
        availability: u16,
    ) -> InstInfo {
        let fixed_layout = FixedLayout::of(operands);
        InstInfo { number, name, class, has_type, has_result, leading_ids, operands, availability, fixed_layout }
    }

    /// Its opcode, or its number in its set.
    #[inline]
    pub fn number(&self) -> u32 {
        self.number.into()
    }

    /// Its name in assembly.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// Whether its first word is a result type.
    #[inline]
    pub fn has_type(&self) -> bool {
        self.has_type
    }

    /// Whether it defines an id.
    #[inline]
    pub fn has_result(&self) -> bool {
        self.has_result
    }

    /// How many of its first operands are ids that cannot be left out.
    #[inline]
    pub fn leading_ids(&self) -> usize {
        self.leading_ids.into()
    }

    /// Its chapter of the specification.
    #[inline]
    #[doc(hidden)]
    pub fn class(&self) -> OpClass {
        self.class
    }

    /// Which of `count` operands are ids, if it may have that many and they are all ids or literal integers.
    #[inline]
    #[doc(hidden)]
    pub fn id_pattern(&self, count: usize) -> Option<IdPattern> {
        self.fixed_layout.ids(count)
    }

    /// Its operands after the result type and the result.
    #[inline]
    pub fn operands(&self) -> &'static [OperandSpec] {
        self.operands.of(&OPERANDS)
    }

    /// What a module needs in order to use it.
    #[inline]
    pub fn availability(&self) -> &'static Availability {
        Availability::at(self.availability)
    }
}
