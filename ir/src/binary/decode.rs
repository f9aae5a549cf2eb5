//! Reads words into a module in three sweeps: the instructions and their ids, [their lists](super::nesting), and
//! [their operands](super::link).

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use super::ids::Ids;
use super::link::{FastPath, read_operands, too_many};
use super::nesting::nest;
use super::unread::Unread;
use super::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::module::{Flags, Header, Purpose, Record};
use crate::operands::string_bytes;
use crate::order::FIRST_RECORD;
use crate::uses::NO_SLOT;
use crate::{Inst, MAX_INPUT_BYTES, Module, Place, ReadError, Section};

impl Module {
    /// Reads a binary, in either byte order.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        Module::decode(words, FastPath::On, Purpose::Inspection)
    }

    /// [`from_words`](Self::from_words) for a module that passes will run on. Its tables get room to grow, and it keeps
    /// the words, so that a [`Snapshot`](super::Snapshot) costs nothing.
    #[doc(hidden)]
    pub fn from_words_to_edit(words: &[u32]) -> Result<Module, ReadError> {
        let mut module = Module::decode(words, FastPath::On, Purpose::Editing)?;
        module.binary = Some(words.into());
        Ok(module)
    }

    /// [`from_words`](Self::from_words) with every operand read by the grammar, for tests to compare the two.
    #[doc(hidden)]
    pub fn from_words_without_fast_path(words: &[u32]) -> Result<Module, ReadError> {
        Module::decode(words, FastPath::Off, Purpose::Inspection)
    }

    fn decode(words: &[u32], fast_path: FastPath, purpose: Purpose) -> Result<Module, ReadError> {
        if words.first() == Some(&MAGIC.swap_bytes()) {
            let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
            return Module::decode(&swapped, fast_path, purpose);
        }
        let header = read_header(words)?;
        let module = Module::with_capacity(header, words.len(), purpose);
        let mut decoder = Decoder { words, module, purpose, ids: Ids::new(header.bound, words.len()) };
        let mut function_ends = SmallVec::new();
        let read = decoder.read_instructions(&mut function_ends);
        // What has been read may have an earlier fault than the one at which reading stopped.
        let count = decoder.module.handle_bound() - FIRST_RECORD + function_ends.len();
        match nest(&mut decoder.module, &function_ends) {
            Err((passed, why)) if passed < count || read.is_ok() => return Err(fault_after(words, passed, why)),
            _ => read?,
        }
        decoder.name_sets();
        read_operands(words, &mut decoder.module, decoder.ids, fast_path)?;
        decoder.module.gather_declarations();
        Ok(decoder.module)
    }
}

fn read_header(words: &[u32]) -> Result<Header, ReadError> {
    let fail = |offset, message: String| Err(ReadError::new(Place::Word(offset), message));
    match *words {
        _ if words.len() > MAX_INPUT_BYTES / 4 => fail(0, format!("the input exceeds {} MiB", MAX_INPUT_BYTES >> 20)),
        [first, ..] if first != MAGIC => fail(0, format!("{first:#010x} is not the magic number of SPIR-V")),
        [_, word, generator, bound, schema, ..] => match Version::from_word(word) {
            Some(version) => Ok(Header { version, generator, bound, schema }),
            None => {
                let [_, minor, major, _] = word.to_le_bytes();
                fail(1, format!("unknown version {major}.{minor} ({word:#010x}); 1.0 to {} are known", Version::LATEST))
            }
        },
        _ => fail(words.len(), "the input is cut short inside its header".into()),
    }
}

struct Decoder<'w> {
    words: &'w [u32],
    module: Module,
    purpose: Purpose,
    ids: Ids,
}

impl Decoder<'_> {
    /// Makes a record for each instruction, with room for its operands. Records how many records stand before each
    /// `OpFunctionEnd`, which gets none.
    fn read_instructions(&mut self, function_ends: &mut SmallVec<[usize; 16]>) -> Result<(), ReadError> {
        let mut rest = &self.words[HEADER_WORDS..];
        let mut slots = NO_SLOT + 1;
        loop {
            (rest, slots) = read_known_instructions(rest, slots, &mut self.module, self.ids.near_mut());
            let Some(&first) = rest.first() else { break };
            let op = Op(first as u16);
            let count = (first >> 16) as usize;
            let left = rest.len();
            let fail = |why| ReadError::new(Place::Word(self.words.len() - left), why);
            let Some(words @ [_, ..]) = rest.split_off(..count) else { return Err(fail(bad_count(op, count, left))) };
            match op {
                Op::FunctionEnd if count > 1 => return Err(fail(too_many(op))),
                Op::FunctionEnd => function_ends.push(self.module.handle_bound()),
                _ => slots = self.read_rare(op, words, slots).map_err(fail)?,
            }
        }
        self.module.make_slots(slots as usize, self.purpose.room_for(slots as usize));
        Ok(())
    }

    /// An instruction with an unknown opcode, or with an id that is large or wrong.
    #[cold]
    fn read_rare(&mut self, op: Op, words: &[u32], slots: u32) -> Result<u32, String> {
        self.module.is_opaque |= op.info().is_none();
        let head = op.info().map_or(Head::NONE, Head::of);
        let id = head.id(words);
        let inst = Inst::from_index(self.module.handle_bound());
        match id.filter(|&id| !head.has_result || self.ids.define(id, inst)) {
            Some(id) => Ok(add(&mut self.module, words, head, id, slots)),
            None => Err(self.bad_result(op, id)),
        }
    }

    /// Tells each import which set it names.
    fn name_sets(&mut self) {
        let Some(last) = self.module.list(Section::Imports.container()).last else { return };
        for (inst, words) in Unread::all(self.words).take_while(|&(inst, _)| inst <= last) {
            if self.module.op(inst) == Op::ExtInstImport {
                self.module.record_mut(inst).set = Some(set_named(&words[2..]));
            }
        }
    }

    #[cold]
    fn bad_result(&self, op: Op, id: Option<u32>) -> String {
        let Some(id) = id else { return format!("{op} lacks its result id") };
        match self.ids.get(id).filter(|_| id != 0) {
            Some(first) => format!("{op} defines %{id}, which an {} has defined already", self.module.op(first)),
            None => {
                format!("{op} defines %{id}, but ids lie between 0 and the header's bound, {}", self.module.id_bound())
            }
        }
    }
}

/// What stands between an opcode and the operands.
#[derive(Clone, Copy)]
struct Head {
    has_type: bool,
    has_result: bool,
}

impl Head {
    const NONE: Head = Head { has_type: false, has_result: false };

    #[inline(always)]
    fn of(info: &InstInfo) -> Head {
        Head { has_type: info.has_type(), has_result: info.has_result() }
    }

    #[inline(always)]
    fn len(self) -> usize {
        usize::from(self.has_type) + usize::from(self.has_result)
    }

    /// Zero if it has no result, and none if it is cut short. A branch on the opcode would be hard to predict.
    #[inline(always)]
    fn id(self, words: &[u32]) -> Option<u32> {
        words.get(self.len()).map(|&word| select_unpredictable(self.has_result, word, 0))
    }
}

/// Reads on while each opcode is known and each id is new and in the table. Returns what is left, and the next slot.
#[inline(never)]
fn read_known_instructions<'w>(
    mut rest: &'w [u32],
    mut slots: u32,
    module: &mut Module,
    ids: &mut [Option<Inst>],
) -> (&'w [u32], u32) {
    while let Some(&first) = rest.first()
        && let Some((words, later)) = rest.split_at_checked((first >> 16) as usize)
        && Op(first as u16) != Op::FunctionEnd
        && let Some(head) = Op(first as u16).info().map(Head::of)
        && let Some(id) = head.id(words)
        && select_unpredictable(head.has_result, id, 1) != 0
        && let Some(entry @ None) = ids.get_mut(id as usize)
    {
        *entry = select_unpredictable(head.has_result, Inst::new(module.records.len() as u32), None);
        rest = later;
        slots = add(module, words, head, id, slots);
    }
    (rest, slots)
}

/// Adds a record whose slots start at `slots`, and returns where they end.
#[inline(always)]
fn add(module: &mut Module, words: &[u32], head: Head, id: u32, slots: u32) -> u32 {
    let start = slots + u32::from(head.has_type);
    let len = (words.len() - 1 - head.len()) as u32;
    let flags = select_unpredictable(head.has_result, Flags::RESULT, Flags::empty());
    let prev = Inst::new(module.records.len() as u32 - 1);
    module.records.push(Record { start, len, prev, ..Record::new(Op(words[0] as u16), flags) });
    module.result_ids.push(id);
    start + len
}

/// A fault of the instruction that comes after `passed` others, whose word counts have been checked.
#[cold]
fn fault_after(words: &[u32], passed: usize, why: String) -> ReadError {
    ReadError::new(Place::Word((0..passed).fold(HEADER_WORDS, |at, _| at + (words[at] >> 16) as usize)), why)
}

fn set_named(words: &[u32]) -> ExtSet {
    ExtSet::from_name(&String::from_utf8_lossy(&string_bytes(words.iter().copied())))
}

#[cold]
pub(super) fn bad_count(op: Op, count: usize, left: usize) -> String {
    match count {
        0 => "an instruction has a word count of 0".into(),
        _ => format!("the input is cut short: {op} has {count} words, but {left} are left"),
    }
}
