//! Codes a module, one instruction at a time, with all that the modules before it have taught.
//!
//! Each instruction has a *guide*: an earlier one, in this module or an ancestor, that it probably resembles. Its shape
//! and each operand are first guessed from the guide.

mod history;
mod ids;
mod references;

use history::{Guide, History, Kept};
use ids::{Id, Ids, Kind, Scope};
use references::Role;

use crate::coder::Coder;
use crate::hash::{hash, mix, place};
use crate::predictor::{Predictor, Topic};
use crate::reuse::clone_by_field;
use crate::shape::{Operand, Shape};
use crate::text::Text;

pub(crate) const HEADER_WORDS: usize = 5;
const MAGIC: u32 = 0x0723_0203;
pub(crate) const BOUND: usize = 3;
const MAX_INSTRUCTION_WORDS: usize = u16::MAX as usize;
const PROGRESSION_BITS: u32 = 10;

/// All that is carried from a module to those that build on it.
pub(crate) struct Model {
    predictor: Predictor,
    text: Text,
    history: History,
    ids: Ids,
}

clone_by_field!(Model { predictor, text, history, ids });

/// The module that is to be written, with its ids numbered as they are coded. It is empty when reading.
#[derive(Clone, Copy, Default)]
pub(crate) struct Source<'a> {
    pub words: &'a [u32],
    /// Of each instruction.
    pub shapes: &'a [u32],
}

impl Model {
    pub(crate) fn new(weight_bits: u8) -> Model {
        Model { predictor: Predictor::new(weight_bits), text: Text::new(), history: History::new(), ids: Ids::new() }
    }

    /// Codes a module of `length` words. None if the stream holds no such module.
    pub(crate) fn code(
        &mut self,
        coder: &mut impl Coder,
        shapes: &[Shape],
        source: Source,
        length: usize,
    ) -> Option<Vec<u32>> {
        let coding = Coding {
            scope: Scope::new(&self.ids, length),
            guide: self.history.start_module(),
            progressions: vec![Progression::default(); 1 << PROGRESSION_BITS],
            inst: Instruction::default(),
            words: Vec::with_capacity(length.min(1 << 20)),
            model: self,
            coder,
            shapes,
            source,
            length,
        };
        coding.module()
    }
}

/// The work on one module.
struct Coding<'a, C> {
    model: &'a mut Model,
    coder: &'a mut C,
    shapes: &'a [Shape],
    source: Source<'a>,
    length: usize,
    words: Vec<u32>,
    scope: Scope,
    guide: Guide,
    progressions: Vec<Progression>,
    inst: Instruction,
}

/// The last literal at some site, and how much it exceeded the one before.
#[derive(Clone, Copy, Default)]
struct Progression {
    last: u32,
    step: u32,
}

/// What is known of the instruction that is being coded.
#[derive(Default)]
struct Instruction {
    opcode: u32,
    /// Where the guide's next operand is kept, if it has the same shape.
    guide: Option<usize>,
    /// Whether the first guess has been wrong, for the shape or for an operand.
    has_missed: bool,
    /// A hash of the opcode and the operands so far, which does not depend on the numbering of ids.
    print: u32,
    /// A hash of the opcode and the position of the operand.
    slot: u32,
    /// A hash of the slot and the last literal.
    site: u32,
    /// The last literal, or the key of the result type.
    literal: u32,
    /// The key of the type of the last id, and after the operands that of the subject's.
    last_type: u32,
    /// The first id among the operands.
    subject: Option<Id>,
}

impl Instruction {
    fn enter(&mut self, position: usize) {
        self.slot = hash!(self.opcode, position);
        self.site = mix(self.slot, self.literal);
    }
}

/// The positions of the type and the result. Those of the operands are lower.
const TYPE_POSITION: usize = 8;
const RESULT_POSITION: usize = 9;

impl<C: Coder> Coding<'_, C> {
    fn module(mut self) -> Option<Vec<u32>> {
        self.words.extend([MAGIC, 0, 0, 0, 0]);
        for index in [1, 2, 4] {
            self.words[index] = self.header_word(index, 0);
        }
        let mut wanted_shapes = self.source.shapes.iter().copied();
        while self.words.len() < self.length {
            self.instruction(wanted_shapes.next().unwrap_or(0))?;
        }
        self.words[BOUND] = self.header_word(BOUND, self.scope.number(self.model.ids.next()));
        Some(self.words)
    }

    fn header_word(&mut self, index: usize, expected: u32) -> u32 {
        let excess = self.wanted(index).wrapping_sub(expected);
        let contexts = [index as u32];
        self.model.predictor.number(self.coder, Topic::Header, contexts, excess).wrapping_add(expected)
    }

    /// The word that is to be written.
    #[inline(always)]
    fn wanted(&self, index: usize) -> u32 {
        if C::WRITES { self.source.words[index] } else { 0 }
    }

    fn instruction(&mut self, wanted_shape: u32) -> Option<()> {
        let (number, is_guessed) = self.shape(wanted_shape);
        let shape = self.shapes.get(number as usize)?;
        let opcode = u32::from(shape.opcode);
        let guide = self.model.history.begin(&mut self.guide, number);
        self.inst = Instruction { opcode, guide, has_missed: !is_guessed, print: mix(0, opcode), ..Default::default() };

        let start = self.words.len();
        let operands_start = start + shape.head_words();
        let end = self.length.min(start + MAX_INSTRUCTION_WORDS);
        self.words.resize(operands_start, 0);
        let mut ty = None;
        if shape.codes_type_first() {
            ty = Some(self.result_type(start + 1)?);
        }
        for (index, operand) in shape.operands.iter().enumerate() {
            let room = end.checked_sub(self.words.len()).filter(|&room| room > 0)?;
            self.inst.enter(if index < TYPE_POSITION { index } else { 6 + index % 2 });
            match operand {
                Operand::Id => self.id_operand()?,
                Operand::Literal => self.literal(),
                Operand::Text => self.text(room)?,
            }
        }
        if let Some(subject) = self.inst.subject {
            let subject = &mut self.model.ids[subject];
            self.inst.last_type = subject.ty;
            // An id that is yet to be defined is known by its name or decoration.
            if subject.kind == Kind::Early {
                subject.class = self.inst.site;
            }
        }
        if shape.codes_type_last() {
            ty = Some(self.result_type(start + 1)?);
        }
        if let Some(definition) = shape.result {
            self.inst.enter(RESULT_POSITION);
            let id = self.reference(Role::Result, operands_start - 1)?;
            self.scope.define(&mut self.model.ids, id, definition, opcode, ty, self.inst.print);
        }
        self.words[start] = ((self.words.len() - start) as u32) << 16 | opcode;
        self.model.history.end(&mut self.guide, number, self.inst.print, self.inst.has_missed);
        (self.words.len() <= end).then_some(())
    }

    /// The number of the shape, and whether the guide had it.
    fn shape(&mut self, wanted: u32) -> (u32, bool) {
        let Guide { misses, prints, shape, origin, .. } = self.guide;
        let guess = self.model.history.shape(&self.guide);
        if let Some(guess) = guess {
            let contexts = [hash!(misses & 0xFF, origin), hash!(prints[0], guess)];
            if self.model.predictor.bit(self.coder, Topic::GuidedShape, contexts, wanted == guess) {
                return (guess, true);
            }
        }
        let contexts = [shape, prints[0]];
        (self.model.predictor.number(self.coder, Topic::Shape, contexts, wanted), false)
    }

    /// What the guide has for the operand that is being coded.
    #[inline(always)]
    fn guided(&mut self) -> Option<Kept> {
        let place = self.inst.guide.as_mut()?;
        *place += 1;
        Some(self.model.history.operands[*place - 1])
    }

    /// How well the guide has done of late.
    #[inline(always)]
    fn record(&self) -> u32 {
        self.guide.misses << 1 | u32::from(self.inst.has_missed)
    }

    fn result_type(&mut self, index: usize) -> Option<Id> {
        self.inst.enter(TYPE_POSITION);
        let id = self.reference(Role::Type, index)?;
        self.inst.last_type = self.model.ids[id].key;
        self.inst.literal = self.inst.last_type;
        Some(id)
    }

    fn id_operand(&mut self) -> Option<()> {
        self.words.push(0);
        let id = self.reference(Role::Operand, self.words.len() - 1)?;
        self.inst.last_type = self.model.ids[id].ty;
        self.inst.subject.get_or_insert(id);
        Some(())
    }

    fn literal(&mut self) {
        let wanted = self.wanted(self.words.len());
        let guided = self.guided().map(|kept| kept.value);
        let record = self.record();
        let Instruction { slot, site, print, .. } = self.inst;
        let progression = &mut self.progressions[place(site, PROGRESSION_BITS)];
        let Progression { last, step } = *progression;
        let stepped = last.wrapping_add(step);
        let predictor = &mut self.model.predictor;
        let mut ask = |topic: Topic, guess: u32| {
            let contexts = [hash!(slot, record & 7, guess == stepped), hash!(site, guess)];
            predictor.bit(self.coder, topic, contexts, wanted == guess)
        };
        let value = match guided {
            Some(guess) if ask(Topic::GuidedLiteral, guess) => guess,
            _ if guided != Some(stepped) && ask(Topic::SteppedLiteral, stepped) => stepped,
            _ => predictor.number(self.coder, Topic::Literal, [slot, site], wanted),
        };
        *progression = Progression { last: value, step: value.wrapping_sub(last) };
        self.inst.has_missed |= guided != Some(value);
        self.inst.literal = value;
        self.inst.print = mix(print, value);
        self.model.history.operands.push(Kept { value, age: 0 });
        self.words.push(value);
    }

    fn text(&mut self, room: usize) -> Option<()> {
        let guide = self.guided().map_or(0, |kept| kept.value as usize);
        let wanted = self.source.words.iter().skip(self.words.len()).flat_map(|word| word.to_le_bytes());
        let Model { predictor, text, history, .. } = &mut *self.model;
        history.operands.push(Kept { value: text.end(), age: 0 });
        for bytes in text.code(predictor, self.coder, guide, wanted, 4 * room)?.chunks(4) {
            let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            self.inst.print = mix(self.inst.print, word);
            self.words.push(word);
        }
        Some(())
    }
}
