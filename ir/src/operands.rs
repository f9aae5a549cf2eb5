//! Operands with their place in the grammar, and literal strings.

use smallvec::SmallVec;

use crate::grammar::*;
use crate::{Inst, Module, Operand};

/// A list of operands being built. Short ones need no allocation.
pub type Operands = SmallVec<[Operand; 8]>;

/// One operand as the grammar sees it. A string or a wide number is one field of several words.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field<'m> {
    /// Its name and kind; none for words that the grammar does not explain.
    pub spec: Option<OperandSpec>,
    /// Where it starts among the operands.
    pub index: usize,
    /// Its words; at least one.
    pub words: &'m [Operand],
}

impl Module {
    /// The operands of an instruction as the grammar sees them, with the parameters of enumerants and the arguments
    /// of extended instructions.
    #[inline]
    pub fn fields(&self, inst: Inst) -> impl Iterator<Item = Field<'_>> {
        let operands = self.operands(inst);
        let mut expected = Expected::new(self.op(inst).info().map_or(&[], |info| info.operands()));
        let mut index = 0;
        std::iter::from_fn(move || {
            let rest = operands.get(index..).filter(|rest| !rest.is_empty())?;
            let spec = expected.next();
            let length = match (spec.map(|spec| spec.kind), rest[0]) {
                (None, _) | (_, Operand::Id(_)) => 1,
                (Some(OperandKind::LiteralString), _) => string_length(rest),
                (Some(OperandKind::LiteralContextDependentNumber), _) => {
                    rest.iter().take_while(|operand| operand.word().is_some()).count()
                }
                (Some(kind), Operand::Word(word)) => {
                    follow(&mut expected, kind, word, self.ext_set(inst));
                    1
                }
            };
            index += length;
            Some(Field { spec, index: index - length, words: &rest[..length] })
        })
    }

    /// Whether the operands are what the grammar asks for: ids where it wants ids, and none too many or too few.
    /// This always holds after reading, but an edit may break it.
    #[inline]
    #[doc(hidden)]
    pub fn follows_grammar(&self, inst: Inst) -> bool {
        let Some(info) = self.op(inst).info().filter(|_| !self.is_unknown(inst)) else { return self.is_unknown(inst) };
        if info.has_type() != self.type_of(inst).is_some() || info.has_result() != self.has_result(inst) {
            return false;
        }
        let operands = self.operands(inst);
        let mut ids = match (self.op(inst), operands) {
            (Op::Phi, _) if operands.len().is_multiple_of(2) => IdPattern::ALL,
            (Op::Variable, &[Operand::Word(class)]) if class == StorageClass::Function.0 => return true,
            (Op::SelectionMerge, [Operand::Id(_), Operand::Word(0..4)]) => return true,
            (Op::LoopMerge, [Operand::Id(_), Operand::Id(_), Operand::Word(0..4)]) => return true,
            _ => match info.id_pattern(operands.len()) {
                Some(ids) => ids,
                None => return self.follows_fields(inst, info),
            },
        };
        operands.iter().all(|operand| operand.id().is_some() == ids.take())
    }

    #[inline(never)]
    fn follows_fields(&self, inst: Inst, info: &InstInfo) -> bool {
        let mut expected = Expected::new(info.operands());
        self.fields(inst).all(|field| {
            let Some(spec) = expected.next() else { return false };
            match field.words[0] {
                Operand::Id(_) => spec.kind.category() == Category::Id,
                Operand::Word(_) if spec.kind.category() == Category::Id => false,
                Operand::Word(word) => follow(&mut expected, spec.kind, word, self.ext_set(inst)),
            }
        }) && expected.missing().is_none()
    }
}

/// Lets a literal decide which operands come next. Returns whether the grammar knows its value.
#[inline(always)]
pub(crate) fn follow(expected: &mut Expected, kind: OperandKind, word: u32, set: Option<ExtSet>) -> bool {
    let info = match kind {
        OperandKind::LiteralSpecConstantOpInteger => Op::from(word).info(),
        // Whatever the version of a non-semantic set, its arguments are ids, as the core grammar says.
        OperandKind::LiteralExtInstInteger if set.is_some_and(ExtSet::is_non_semantic) => return true,
        OperandKind::LiteralExtInstInteger => set.and_then(|set| set.instruction(word)),
        _ => return kind.category() == Category::Literal || expected.found(kind, word),
    };
    info.inspect(|info| *expected = Expected::new(info.operands())).is_some()
}

#[inline]
pub(crate) fn ends_string(word: u32) -> bool {
    // Only a zero byte gains its top bit when one is taken from it.
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0
}

/// How many of the first operands belong to a string.
pub(crate) fn string_length(operands: &[Operand]) -> usize {
    operands.iter().position(|operand| operand.word().is_none_or(ends_string)).map_or(operands.len(), |last| last + 1)
}

pub(crate) fn string_bytes(words: impl Iterator<Item = u32>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(64);
    for word in words {
        bytes.extend(word.to_le_bytes());
        if ends_string(word) {
            break;
        }
    }
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    bytes
}

/// The string that starts at the first operand. Bytes that are not UTF-8 become U+FFFD.
pub fn decode_string(operands: &[Operand]) -> String {
    let bytes = string_bytes(operands.iter().map_while(|operand| operand.word()));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub(crate) fn string_words(text: &[u8]) -> impl Iterator<Item = u32> {
    (0..=text.len() / 4).map(|word| {
        let byte = |at| text.get(word * 4 + at).copied().unwrap_or(0);
        u32::from_le_bytes(std::array::from_fn(byte))
    })
}

/// The operands of a literal string.
pub fn encode_string(text: &str) -> Operands {
    string_words(text.as_bytes()).map(Operand::Word).collect()
}
