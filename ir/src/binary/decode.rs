//! Reads words into a module in two sweeps: first the instructions and their ids, then [the operands](super::link).

use std::cell::OnceCell;

use super::ids::Ids;
use super::nesting::Nesting;
use super::{HEADER_WORDS, MAGIC};
use crate::grammar::*;
use crate::module::{Flags, Header, Record};
use crate::operands::string_bytes;
use crate::uses::NO_SLOT;
use crate::{Inst, MAX_INPUT_BYTES, Module, Place, ReadError};

impl Module {
    /// Reads a binary, in either byte order.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        if words.first() == Some(&MAGIC.swap_bytes()) {
            return Module::from_words(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
        }
        let header = read_header(words)?;
        let module = Module::with_capacity(header, words.len());
        let mut decoder = Decoder { words, module, ids: Ids::new(header.bound, words.len()), offsets: OnceCell::new() };
        decoder.read_instructions()?;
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
    /// Where each instruction starts, if a forward reference has to know.
    pub offsets: OnceCell<Vec<usize>>,
}

impl Decoder<'_> {
    /// Makes a record for each instruction, with room for its operands.
    #[inline(never)]
    fn read_instructions(&mut self) -> Result<(), ReadError> {
        let (mut nesting, mut slots) = (Nesting::new(), NO_SLOT + 1);
        let mut rest = &self.words[HEADER_WORDS..];
        while let [first, later @ ..] = rest {
            let (op, count, offset) = (Op(*first as u16), (*first >> 16) as usize, self.words.len() - rest.len());
            let fail = |why| ReadError::new(Place::Word(offset), why);
            let Some((words, later)) = later.split_at_checked(count.wrapping_sub(1)) else {
                return Err(fail(bad_count(op, count, rest.len())));
            };
            rest = later;
            if op == Op::FunctionEnd {
                if words.is_empty() { nesting.end_function(&self.module) } else { Err(too_many(op)) }.map_err(fail)?;
                continue;
            }

            let inst = Inst::from_index(self.module.records.len());
            let mut record = Record { start: slots, len: words.len() as u32, ..Record::new(op, Flags::empty()) };
            let (info, mut id) = (op.info(), 0);
            let class = info.map_or(OpClass::Reserved, InstInfo::class);
            match info {
                Some(info) if info.has_result() => {
                    let typed = u32::from(info.has_type());
                    id = self.define(op, words.get(typed as usize), inst).map_err(fail)?;
                    (record.flags, record.start, record.len) = (Flags::RESULT, slots + typed, record.len - typed - 1);
                    if op == Op::ExtInstImport {
                        record.set = Some(set_named(&words[1..]));
                    }
                }
                Some(_) => {}
                None => self.module.is_opaque = true,
            }
            slots = record.start + record.len;
            self.module.result_ids.push(id);
            let parent = nesting.place(&self.module, op, class, inst).map_err(fail)?;
            self.module.append(record, parent);
        }
        if nesting.is_in_function() {
            let why = "the input ends inside a function, before OpFunctionEnd";
            return Err(ReadError::new(Place::Word(self.words.len()), why));
        }
        self.module.make_slots(slots as usize);
        Ok(())
    }

    #[inline(always)]
    fn define(&mut self, op: Op, id: Option<&u32>, inst: Inst) -> Result<u32, String> {
        match id {
            Some(&id) if id != 0 && id < self.module.header.bound && self.ids.define(id, inst) => Ok(id),
            _ => Err(self.bad_result(op, id.copied())),
        }
    }

    #[cold]
    fn bad_result(&self, op: Op, id: Option<u32>) -> String {
        let Some(id) = id else { return format!("{op} lacks its result id") };
        match self.ids.get(id) {
            Some(first) => format!("{op} defines %{id}, which an {} has defined already", self.module.op(first)),
            None => {
                format!("{op} defines %{id}, but ids lie between 0 and the header's bound, {}", self.module.id_bound())
            }
        }
    }
}

#[inline(never)]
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
