//! The arenas that hold a module, and what an instruction consists of.

use std::ops::Range;
use std::sync::Arc;

use bitflags::bitflags;
use rustc_hash::FxHashMap;

use crate::grammar::*;
use crate::opcodes::Opcodes;
use crate::order::List;
use crate::uses::{Link, NO_SLOT};
use crate::{Inst, InstMap, Location, Markers, Operand, Section, Type, decode_string};

/// A SPIR-V module. Only an [`Editor`](crate::Editor) changes it.
#[derive(Clone)]
pub struct Module {
    pub(crate) header: Header,
    pub(crate) records: Vec<Record>,
    /// The result types and operands of all instructions. An index into it is a *slot*.
    pub(crate) slots: Vec<Operand>,
    /// How many of them are taken.
    pub(crate) slot_count: u32,
    /// For each slot that holds an id, its place in a use list.
    pub(crate) links: Vec<Link>,
    /// The way back along each use list, once an editor has opened the module.
    pub(crate) prev_slots: Vec<u32>,
    /// It lies apart from the records, so that a walk need not wait for one to know where the next is.
    pub(crate) next_insts: Vec<Option<Inst>>,
    /// For each record. Zero for a new result, until the editor finishes.
    pub(crate) result_ids: Vec<u32>,
    /// For each record, once an editor has opened the module. It rises along a list, unless that is `unnumbered`.
    pub(crate) orders: Vec<u32>,
    pub(crate) first_weak_uses: InstMap<[u32; 2]>,
    pub(crate) lists: Vec<List>,
    pub(crate) location_of: InstMap<Location>,
    pub(crate) locations: Vec<Markers>,
    /// All of them, until an editor has opened the module.
    pub(crate) opcodes: Opcodes,
    pub(crate) capabilities: CapabilitySet,
    pub(crate) extensions: ExtensionSet,
    pub(crate) unknown: Vec<Inst>,
    pub(crate) is_opaque: bool,
    /// Set from when an editor opens the module until it finishes.
    pub(crate) open: Option<Numbering>,
    pub(crate) assembly: Option<Arc<AssemblyInfo>>,
    /// What it was read from, if that is kept for a snapshot, until an editor opens it.
    pub(crate) binary: Option<Arc<[u32]>>,
    pub(crate) now: Epoch,
    pub(crate) calls_edited: Epoch,
    /// When something last changed that [`ModuleInfo`](crate::analysis::ModuleInfo) reads.
    pub(crate) info_edited: Epoch,
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub version: Version,
    pub generator: u32,
    pub bound: u32,
    pub schema: u32,
}

/// The universal limit on the header's id bound.
pub const DEFAULT_MAX_ID_BOUND: u32 = 0x3f_ffff;

/// How an open module will be numbered.
#[derive(Clone, Copy)]
pub(crate) struct Numbering {
    pub compact: bool,
    pub max_bound: u32,
    /// How many records at the start have their ids.
    pub numbered: usize,
}

impl Numbering {
    pub(crate) fn after(numbered: usize) -> Numbering {
        Numbering { compact: false, max_bound: DEFAULT_MAX_ID_BOUND, numbered }
    }
}

/// What the text that a module was assembled from says beyond its words.
pub(crate) struct AssemblyInfo {
    pub names: FxHashMap<Inst, Box<str>>,
    /// The line of each instruction that was read, by handle.
    pub lines: Vec<u32>,
}

/// A moment in a module's history of edits. Later moments compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(pub(crate) u32);

bitflags! {
    #[derive(Clone, Copy, PartialEq)]
    pub(crate) struct Flags: u8 {
        const RESULT = 1;
        const ERASED = 2;
        const UNKNOWN = 4;
        /// It has, or once had, a weak use other than its name. Most have none, and need no search for decorations.
        const ANNOTATED = 8;
    }
}

/// What every walk reads, in half a cache line. The rest is in the module's side tables.
#[derive(Clone)]
#[repr(align(32))]
pub(crate) struct Record {
    pub op: Op,
    /// The set of an `OpExtInst` or `OpExtInstImport`.
    pub set: Option<ExtSet>,
    pub flags: Flags,
    /// A copy of the slot before `start`.
    pub ty: Option<Type>,
    pub start: u32,
    pub len: u32,
    pub prev: Option<Inst>,
    pub parent: Option<Inst>,
    /// The children of a section, function or block; else the empty list 0.
    pub list: u32,
    /// The first slot that keeps it alive.
    pub first_use: u32,
}

const _: () = assert!(size_of::<Record>() == 32);

impl Record {
    #[inline]
    pub(crate) fn new(op: Op, flags: Flags) -> Record {
        Record {
            op,
            set: None,
            flags,
            ty: None,
            start: 0,
            len: 0,
            prev: None,
            parent: None,
            list: 0,
            first_use: NO_SLOT,
        }
    }

    #[inline]
    pub(crate) fn operand_slots(&self) -> Range<u32> {
        self.start..self.start + self.len
    }

    /// Those of the result type and the operands.
    #[inline]
    pub(crate) fn slots(&self) -> Range<u32> {
        self.start - u32::from(self.ty.is_some())..self.start + self.len
    }

    #[inline]
    pub(crate) fn section(&self) -> Option<Section> {
        // Unlike indexing, this compiles to a comparison.
        Section::ALL.iter().copied().find(|section| self.parent == Some(section.container()))
    }
}

impl Module {
    pub(crate) fn with_capacity(header: Header, words: usize, purpose: Purpose) -> Module {
        // Few modules average less than three and a half words to an instruction.
        let handles = purpose.room_for(words * 2 / 7) + 64;
        let mut module = Module {
            header,
            records: Vec::with_capacity(handles.max(purpose.ample_records(words))),
            slots: Vec::new(),
            slot_count: 0,
            links: Vec::new(),
            prev_slots: Vec::new(),
            next_insts: Vec::new(),
            result_ids: Vec::with_capacity(handles),
            orders: Vec::new(),
            first_weak_uses: InstMap::default(),
            lists: Vec::with_capacity(words / 16 + 32),
            location_of: InstMap::default(),
            locations: vec![Markers::default()],
            opcodes: Opcodes::ALL,
            capabilities: CapabilitySet::default(),
            extensions: ExtensionSet::default(),
            unknown: Vec::new(),
            is_opaque: false,
            open: None,
            assembly: None,
            binary: None,
            now: Epoch::default(),
            calls_edited: Epoch::default(),
            info_edited: Epoch::default(),
        };
        module.add_sections();
        module
    }

    #[inline]
    pub(crate) fn record(&self, inst: impl Into<Inst>) -> &Record {
        &self.records[inst.into().index()]
    }

    #[inline]
    pub(crate) fn record_mut(&mut self, inst: impl Into<Inst>) -> &mut Record {
        &mut self.records[inst.into().index()]
    }

    #[inline(always)]
    pub(crate) fn add_record(&mut self, record: Record) -> Inst {
        let inst = Inst::from_index(self.records.len());
        let list = if matches!(record.op, Op::Function | Op::Label) { self.new_list() } else { 0 };
        self.opcodes.insert(record.op);
        self.records.push(Record { list, ..record });
        self.next_insts.push(None);
        self.result_ids.push(0);
        inst
    }

    /// The version in the header.
    #[inline]
    pub fn version(&self) -> Version {
        self.header.version
    }

    /// The header's word that names the producer.
    pub fn generator(&self) -> u32 {
        self.header.generator
    }

    /// The header's bound on ids.
    pub fn id_bound(&self) -> u32 {
        self.header.bound
    }

    /// How many entries a side table needs to serve through a typical job.
    pub(crate) fn handle_room(&self) -> usize {
        self.result_ids.capacity()
    }

    /// A bound on [`Inst::index`].
    #[inline]
    pub fn handle_bound(&self) -> usize {
        self.records.len()
    }

    /// The opcode.
    #[inline]
    pub fn op(&self, inst: impl Into<Inst>) -> Op {
        self.record(inst).op
    }

    /// The result type.
    #[inline]
    pub fn type_of(&self, inst: impl Into<Inst>) -> Option<Type> {
        self.record(inst).ty
    }

    /// Whether the instruction defines an id.
    #[inline]
    pub fn has_result(&self, inst: impl Into<Inst>) -> bool {
        self.record(inst).flags.contains(Flags::RESULT)
    }

    /// The number of its result. A new result has none until the editor finishes.
    #[inline]
    pub fn result_id(&self, inst: impl Into<Inst>) -> Option<u32> {
        Some(self.result_ids[inst.into().index()]).filter(|&id| id != 0)
    }

    /// The words after the result type and the result.
    #[inline]
    pub fn operands(&self, inst: impl Into<Inst>) -> &[Operand] {
        let record = self.record(inst);
        &self.slots[record.start as usize..record.start as usize + record.len as usize]
    }

    #[inline(always)]
    fn operand(&self, inst: impl Into<Inst>, index: usize) -> Option<Operand> {
        let record = self.record(inst);
        (index < record.len as usize).then(|| self.slots[record.start as usize + index])
    }

    /// The instructions that the operands refer to, without the result type.
    #[inline]
    pub fn ids(&self, inst: impl Into<Inst>) -> impl DoubleEndedIterator<Item = Inst> + Clone {
        self.operands(inst).iter().filter_map(|operand| operand.id())
    }

    /// The operand at `index`, if it is there and an id.
    #[inline]
    pub fn id_at(&self, inst: impl Into<Inst>, index: usize) -> Option<Inst> {
        self.operand(inst, index)?.id()
    }

    /// The operand at `index`, if it is there and a literal.
    #[inline]
    pub fn word_at(&self, inst: impl Into<Inst>, index: usize) -> Option<u32> {
        self.operand(inst, index)?.word()
    }

    /// The text of an `OpString`, `OpExtension` or `OpExtInstImport`.
    pub fn string(&self, inst: Inst) -> Option<String> {
        matches!(self.op(inst), Op::String | Op::Extension | Op::ExtInstImport)
            .then(|| decode_string(self.operands(inst)))
    }

    /// How many words the instruction takes in a binary; for a block or function, only its first instruction.
    #[inline]
    pub fn word_count(&self, inst: impl Into<Inst>) -> usize {
        let record = self.record(inst);
        1 + usize::from(record.ty.is_some()) + usize::from(record.flags.contains(Flags::RESULT)) + record.len as usize
    }

    /// Whether an editor has erased the instruction.
    #[inline]
    pub fn is_erased(&self, inst: impl Into<Inst>) -> bool {
        self.record(inst).flags.contains(Flags::ERASED)
    }

    /// The set that an `OpExtInstImport` names, or that an extended instruction belongs to.
    #[inline]
    pub fn ext_set(&self, inst: Inst) -> Option<ExtSet> {
        self.record(inst).set
    }

    /// The set, the number and the arguments of an extended instruction.
    #[inline]
    pub fn ext_inst(&self, inst: Inst) -> Option<(ExtSet, u32, &[Operand])> {
        match (self.record(inst).set?, self.operands(inst)) {
            (set, [Operand::Id(_), Operand::Word(number), arguments @ ..]) => Some((set, *number, arguments)),
            _ => None,
        }
    }

    /// An instruction of `GLSL.std.450`, with its arguments.
    #[inline]
    pub fn glsl(&self, inst: Inst) -> Option<(Glsl, &[Operand])> {
        self.ext_inst(inst).filter(|found| found.0 == ExtSet::Glsl).map(|(_, number, rest)| (Glsl(number), rest))
    }

    /// An instruction of one of the debug information sets, with its arguments.
    #[inline]
    pub fn debug_op(&self, inst: Inst) -> Option<(DebugOp, &[Operand])> {
        self.ext_inst(inst).filter(|found| found.0.is_debug_info()).map(|(_, number, rest)| (DebugOp(number), rest))
    }

    /// Whether it is an instruction of one of the debug information sets.
    #[inline]
    pub fn is_debug_info(&self, inst: Inst) -> bool {
        let record = self.record(inst);
        record.set.is_some_and(ExtSet::is_debug_info) && record.op != Op::ExtInstImport
    }

    /// Whether the module imports one of the debug information sets.
    pub fn has_debug_info(&self) -> bool {
        self.section(Section::Imports).any(|import| self.ext_set(import).is_some_and(ExtSet::is_debug_info))
    }

    /// Whether it is an instruction of a `NonSemantic` set.
    #[inline]
    pub fn is_non_semantic(&self, inst: Inst) -> bool {
        let record = self.record(inst);
        record.set.is_some_and(ExtSet::is_non_semantic) && record.op != Op::ExtInstImport
    }

    /// The known capabilities that are declared, with all that they imply.
    #[inline]
    pub fn capabilities(&self) -> &CapabilitySet {
        &self.capabilities
    }

    /// Whether a capability is declared or implied.
    #[inline]
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(capability)
    }

    /// The known extensions that are declared.
    #[inline]
    pub fn extensions(&self) -> &ExtensionSet {
        &self.extensions
    }

    /// The capability that an instruction declares.
    pub fn declared_capability(&self, inst: Inst) -> Option<Capability> {
        match self.op(inst) {
            Op::Capability => self.word_at(inst, 0).map(Capability),
            Op::ConditionalCapabilityINTEL => self.word_at(inst, 1).map(Capability),
            _ => None,
        }
    }

    /// The name of the extension that an instruction declares.
    pub fn declared_extension_name(&self, inst: Inst) -> Option<String> {
        match self.op(inst) {
            Op::Extension => Some(decode_string(self.operands(inst))),
            Op::ConditionalExtensionINTEL => Some(decode_string(self.operands(inst).get(1..)?)),
            _ => None,
        }
    }

    /// The extension that an instruction declares, if this release knows it.
    pub fn declared_extension(&self, inst: Inst) -> Option<Extension> {
        Extension::from_name(&self.declared_extension_name(inst)?)
    }

    pub(crate) fn gather_declarations(&mut self) {
        let mut capabilities = CapabilitySet::default();
        let declared = self.section(Section::Capabilities).filter_map(|inst| self.declared_capability(inst));
        declared.for_each(|capability| capabilities.declare(capability));
        self.capabilities = capabilities;
        self.extensions = self.section(Section::Extensions).filter_map(|inst| self.declared_extension(inst)).collect();
    }

    /// The instructions that were read with an opcode, enumerant or extended set from a newer grammar.
    pub fn unknown(&self) -> &[Inst] {
        &self.unknown
    }

    /// Whether the instruction is one of [`unknown`](Self::unknown).
    #[inline]
    pub fn is_unknown(&self, inst: Inst) -> bool {
        self.record(inst).flags.contains(Flags::UNKNOWN)
    }

    /// Whether some unknown words may be ids. Use lists are then incomplete, and no edit is safe.
    pub fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    /// The moment of the latest edit.
    #[inline]
    pub fn now(&self) -> Epoch {
        self.now
    }
}

/// A table with fewer entries is cheap to move, and unused room in it would scatter the next module over fresh pages.
const SMALL_TABLE: usize = 1 << 11;

/// What a module is read for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Inspection,
    Editing,
}

impl Purpose {
    /// How many entries to allocate for a table that is read with `count`. A large one gets room for what passes add.
    pub(crate) fn room_for(self, count: usize) -> usize {
        const AMPLE: usize = 1 << 18;
        match self {
            Purpose::Editing if count >= SMALL_TABLE => count + AMPLE.min(3 * count).max(count / 2),
            _ => count,
        }
    }

    /// A record for each word makes that table outweigh the others together, and its untouched pages cost nothing. glibc
    /// returns memory to the system once twice its largest block lies free, so each module would fault it all in again.
    fn ample_records(self, words: usize) -> usize {
        // It does not count a block above 32 MiB.
        const MOST: usize = 1_000_000;
        if words < SMALL_TABLE { 0 } else { MOST.min(self.room_for(words)) }
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Module").field("version", &self.version()).finish_non_exhaustive()
    }
}
