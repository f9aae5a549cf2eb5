//! Reads words into a module in two sweeps: first the instructions and their ids, then [the operands](super::link).

use std::cell::OnceCell;
use std::hint::select_unpredictable;

use super::ids::Ids;
use super::link::Unread;
use super::nesting::Nesting;
use super::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::module::{Flags, Header, Record};
use crate::operands::string_bytes;
use crate::uses::NO_SLOT;
use crate::{Inst, MAX_INPUT_BYTES, Module, Place, ReadError, Section};

impl Module {
    /// Reads a binary, in either byte order.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        if words.first() == Some(&MAGIC.swap_bytes()) {
            return Module::from_words(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
        }
        let header = read_header(words)?;
        let module = Module::with_capacity(header, words.len());
        let mut decoder =
            Decoder { words, module, ids: Ids::new(header.bound, words.len()), instructions: OnceCell::new() };
        decoder.read_instructions()?;
        decoder.name_sets();
        decoder.read_operands()?;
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

pub(super) struct Decoder<'w> {
    pub words: &'w [u32],
    pub module: Module,
    pub ids: Ids,
    /// The words of each instruction after its first, if a forward reference has to know.
    pub instructions: OnceCell<Vec<&'w [u32]>>,
}

impl Decoder<'_> {
    /// Makes a record for each instruction, with room for its operands.
    #[inline(never)]
    fn read_instructions(&mut self) -> Result<(), ReadError> {
        let (mut nesting, mut slots) = (Nesting::new(), NO_SLOT + 1);
        let mut rest = &self.words[HEADER_WORDS..];
        while let Some(&first) = rest.first() {
            let (op, count, left) = (Op(first as u16), (first >> 16) as usize, rest.len());
            let fail = |why| ReadError::new(Place::Word(self.words.len() - left), why);
            let Some((words @ [_, ..], later)) = rest.split_at_checked(count) else {
                return Err(fail(bad_count(op, count, left)));
            };
            rest = later;
            if op == Op::FunctionEnd {
                if count == 1 { nesting.end_function(&self.module) } else { Err(too_many(op)) }.map_err(fail)?;
                continue;
            }

            let (has_type, has_result) = match op.info() {
                Some(info) => (info.has_type(), info.has_result()),
                None => {
                    self.module.is_opaque = true;
                    (false, false)
                }
            };
            // A branch on the opcode is hard to predict.
            let head = usize::from(has_type) + usize::from(has_result);
            let id = words.get(head).map(|&word| select_unpredictable(has_result, word, 0));
            let result = select_unpredictable(has_result, Inst::new(self.module.handle_bound() as u32), None);
            let Some(id) = id.filter(|&id| self.ids.define(id, result)) else {
                return Err(fail(self.bad_result(op, id)));
            };
            let (start, len) = (slots + u32::from(has_type), (count - 1 - head) as u32);
            let flags = select_unpredictable(has_result, Flags::RESULT, Flags::empty());
            nesting.append(&mut self.module, Record { start, len, ..Record::new(op, flags) }).map_err(fail)?;
            slots = start + len;
            self.module.result_ids.push(id);
        }
        nesting.finish(&mut self.module).map_err(|why| ReadError::new(Place::Word(self.words.len()), why))?;
        self.module.make_slots(slots as usize);
        Ok(())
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

fn set_named(words: &[u32]) -> ExtSet {
    ExtSet::from_name(&String::from_utf8_lossy(&string_bytes(words.iter().copied())))
}

#[cold]
fn bad_count(op: Op, count: usize, left: usize) -> String {
    match count {
        0 => "an instruction has a word count of 0".into(),
        _ => format!("the input is cut short: {op} has {count} words, but {left} are left"),
    }
}

#[cold]
pub(super) fn too_many(op: Op) -> String {
    format!("{op} has too many operands")
}
