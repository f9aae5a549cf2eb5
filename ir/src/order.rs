//! The order of instructions: a linked list for each section, function and block.
//!
//! A section lists instructions, and the last one lists the `OpFunction`s. A function lists its parameters and
//! `OpLabel`s, and a label the instructions of its block. `OpFunctionEnd` is implied.

use std::iter::successors;

use crate::grammar::Op;
use crate::module::{Flags, Record};
use crate::{Block, Epoch, Func, Inst, Module};

/// A part of a module's logical layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Section {
    /// `OpCapability`
    Capabilities,
    /// `OpExtension`
    Extensions,
    /// `OpExtInstImport`
    Imports,
    /// `OpMemoryModel`, and `OpSamplerImageAddressingModeNV`
    MemoryModel,
    /// `OpEntryPoint`
    EntryPoints,
    /// `OpExecutionMode` and `OpExecutionModeId`
    ExecutionModes,
    /// `OpString`, `OpSource` and their kin
    Sources,
    /// `OpName` and `OpMemberName`
    Names,
    /// `OpModuleProcessed`
    Processes,
    /// Decorations
    Annotations,
    /// Types, constants, global variables and module-level extended instructions
    Globals,
    /// Functions, and what stands between and after them
    Functions,
    /// The line and scope markers that an editor has lifted out of the code. Empty in a finished module.
    Markers,
}

impl Section {
    /// Every section, in the order of a binary.
    pub const ALL: &[Section] = &[
        Section::Capabilities,
        Section::Extensions,
        Section::Imports,
        Section::MemoryModel,
        Section::EntryPoints,
        Section::ExecutionModes,
        Section::Sources,
        Section::Names,
        Section::Processes,
        Section::Annotations,
        Section::Globals,
        Section::Functions,
        Section::Markers,
    ];

    /// The one section that may hold this opcode, if it may not stand in a block.
    #[inline(always)]
    pub fn of(op: Op) -> Option<Section> {
        Some(match op {
            Op::Capability | Op::ConditionalCapabilityINTEL => Section::Capabilities,
            Op::Extension | Op::ConditionalExtensionINTEL => Section::Extensions,
            Op::ExtInstImport => Section::Imports,
            Op::MemoryModel | Op::SamplerImageAddressingModeNV => Section::MemoryModel,
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => Section::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
            Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
            Op::Name | Op::MemberName => Section::Names,
            Op::ModuleProcessed => Section::Processes,
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => Section::Annotations,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => Section::Annotations,
            Op::TypeForwardPointer => Section::Globals,
            Op::Function | Op::GraphARM | Op::GraphEntryPointARM | Op::GraphEndARM => Section::Functions,
            Op::GraphInputARM | Op::GraphSetOutputARM => Section::Functions,
            _ if op.is_decorate() || op.is_member_decorate() => Section::Annotations,
            _ if op.is_type() || op.is_constant() => Section::Globals,
            _ => return None,
        })
    }

    /// The record that heads the section's list.
    #[inline]
    pub(crate) fn container(self) -> Inst {
        Inst::from_index(self as usize + 1)
    }
}

/// The records before this one head the sections.
pub(crate) const FIRST_RECORD: usize = Section::ALL.len() + 1;

#[derive(Clone, Default)]
pub(crate) struct List {
    pub first: Option<Inst>,
    pub last: Option<Inst>,
    /// Set when the children's orders have gone stale.
    pub unnumbered: bool,
    /// For a block, its number in its function. For a function, how many it has handed out.
    pub block_number: u32,
    pub edited: Epoch,
    pub cfg_edited: Epoch,
}

/// A walk along a list that lets the list be edited. It skips what is erased before it gets there, and misses what
/// is inserted right after the instruction that it yielded last.
#[derive(Clone, Debug)]
pub struct Cursor(Option<Inst>);

impl Cursor {
    /// The next instruction.
    #[inline]
    pub fn next(&mut self, module: &Module) -> Option<Inst> {
        loop {
            let inst = self.0?;
            self.0 = module.next(inst);
            if !module.is_erased(inst) {
                return Some(inst);
            }
        }
    }
}

/// A walk in preorder through what a section, function or block holds.
#[derive(Clone)]
struct Descendants<'m> {
    module: &'m Module,
    container: Inst,
    next: Option<Inst>,
}

impl Descendants<'_> {
    /// What follows the last instruction of a list.
    fn after_list_of(&self, last: Inst) -> Option<Inst> {
        let ancestors = successors(self.module.record(last).parent, |&inst| self.module.record(inst).parent);
        ancestors.take_while(|&inst| inst != self.container).find_map(|inst| self.module.next(inst))
    }
}

impl Iterator for Descendants<'_> {
    type Item = Inst;

    #[inline(always)]
    fn next(&mut self) -> Option<Inst> {
        let inst = self.next?;
        let first_child = if self.module.record(inst).list == 0 { None } else { self.module.list(inst).first };
        self.next = first_child.or_else(|| self.module.next(inst)).or_else(|| self.after_list_of(inst));
        Some(inst)
    }
}

impl Module {
    /// The instructions of a block without its debug information, which must never decide anything.
    pub fn code(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).filter(|&inst| !self.is_debug_info(inst))
    }

    pub(crate) fn add_sections(&mut self) {
        self.lists.push(List::default());
        self.records.resize(FIRST_RECORD, Record::new(Op::Nop, Flags::empty()));
        self.result_ids.resize(self.records.len(), 0);
        Section::ALL.iter().for_each(|section| self.record_mut(section.container()).list = self.new_list());
    }

    #[inline]
    pub(crate) fn new_list(&mut self) -> u32 {
        self.lists.push(List::default());
        self.lists.len() as u32 - 1
    }

    #[inline]
    fn new_block_number(&mut self, function: Inst) -> u32 {
        let count = &mut self.list_mut(function).block_number;
        std::mem::replace(count, *count + 1)
    }

    /// Has each record that was read lead to the one after it.
    pub(crate) fn link_in_order(&mut self) {
        self.next_insts = Vec::with_capacity(self.handle_room());
        self.next_insts.resize(FIRST_RECORD, None);
        self.next_insts.extend((FIRST_RECORD as u32 + 1..self.records.len() as u32 + 1).map(Inst::new));
    }

    /// Ends `parent`'s list with records that are linked among themselves.
    #[inline(always)]
    pub(crate) fn append_run(&mut self, parent: Inst, first: Inst, last: Inst) {
        let prev = self.list_mut(parent).last.replace(last);
        self.set_next(parent, prev, Some(first));
        self.record_mut(first).prev = prev;
        self.next_insts[last.index()] = None;
    }

    /// Gives a label of `function` its list, of records that are linked among themselves.
    #[inline(always)]
    pub(crate) fn add_block(&mut self, function: Inst, label: Inst, first: Inst, last: Inst) {
        let block_number = self.new_block_number(function);
        self.record_mut(label).list = self.lists.len() as u32;
        self.lists.push(List { first: Some(first), last: Some(last), block_number, ..List::default() });
        self.record_mut(first).prev = None;
        self.next_insts[last.index()] = None;
    }

    /// Sets what comes after `prev` in `parent`'s list, or first.
    #[inline]
    fn set_next(&mut self, parent: Inst, prev: Option<Inst>, next: Option<Inst>) {
        match prev {
            Some(prev) => self.next_insts[prev.index()] = next,
            None => self.list_mut(parent).first = next,
        }
    }

    #[inline]
    pub(crate) fn list(&self, container: impl Into<Inst>) -> &List {
        &self.lists[self.record(container).list as usize]
    }

    #[inline]
    pub(crate) fn list_mut(&mut self, container: impl Into<Inst>) -> &mut List {
        let list = self.record(container).list;
        &mut self.lists[list as usize]
    }

    /// Links `inst` into `parent`'s list before `next`, or at the end. Returns whether the list lost its numbering.
    #[inline(always)]
    pub(crate) fn attach(&mut self, inst: Inst, parent: Inst, next: Option<Inst>) -> bool {
        let prev = match next {
            Some(next) => self.record_mut(next).prev.replace(inst),
            None => self.list_mut(parent).last.replace(inst),
        };
        self.set_next(parent, prev, Some(inst));
        // Anywhere but at the end, the list has to be numbered again.
        if next.is_none() {
            self.orders[inst.index()] = prev.map_or(0, |prev| self.orders[prev.index()] + 1);
        }
        self.next_insts[inst.index()] = next;
        let record = self.record_mut(inst);
        let old_parent = record.parent.replace(parent);
        record.prev = prev;
        if record.op == Op::Label && old_parent != Some(parent) {
            self.list_mut(inst).block_number = self.new_block_number(parent);
        }
        next.is_some() && !std::mem::replace(&mut self.list_mut(parent).unnumbered, true)
    }

    /// Takes `inst` out of its list. It keeps its own links, which is what lets a [`Cursor`] go on.
    #[inline(always)]
    pub(crate) fn detach(&mut self, inst: Inst) {
        let &Record { prev, parent: Some(parent), .. } = self.record(inst) else { return };
        let next = self.next(inst);
        self.set_next(parent, prev, next);
        match next {
            Some(next) => self.record_mut(next).prev = prev,
            None => self.list_mut(parent).last = prev,
        }
    }

    pub(crate) fn number_children(&mut self, container: Inst) {
        self.list_mut(container).unnumbered = false;
        let mut next = self.list(container).first;
        let mut order = 0;
        while let Some(inst) = next {
            self.orders[inst.index()] = order;
            next = self.next(inst);
            order += 1;
        }
    }

    /// What a function or block lists directly. Any other instruction has no children.
    #[inline]
    pub fn children(&self, container: impl Into<Inst>) -> impl Iterator<Item = Inst> + Clone {
        let mut next = self.list(container).first;
        std::iter::from_fn(move || {
            let inst = next?;
            next = self.next(inst);
            Some(inst)
        })
    }

    /// The instructions of a section.
    #[inline]
    pub fn section(&self, section: Section) -> impl Iterator<Item = Inst> + Clone {
        self.children(section.container())
    }

    /// Every instruction in the order of a binary, without the `OpFunctionEnd`s.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        Section::ALL.iter().flat_map(|section| self.descendants(section.container()))
    }

    /// The instructions with an opcode that `is_wanted` picks: those that were read in their order, then newer ones.
    /// Much quicker than a walk over [`all_insts`](Self::all_insts).
    pub fn insts_where(&self, is_wanted: impl Fn(Op) -> bool) -> Vec<Inst> {
        if !self.opcodes.may_hold_any(&is_wanted) {
            return Vec::new();
        }
        let records = self.records.iter().enumerate().filter(|(_, record)| is_wanted(record.op));
        let live = records.filter(|(_, record)| record.parent.is_some() && !record.flags.contains(Flags::ERASED));
        live.map(|(index, _)| Inst::from_index(index)).collect()
    }

    /// The globals with an opcode. An editor knows without a walk if there are none.
    #[inline]
    pub fn globals_with(&self, op: Op) -> impl Iterator<Item = Inst> + Clone {
        let first = self.list(Section::Globals.container()).first.filter(|_| self.may_hold(op));
        successors(first, |&inst| self.next(inst)).filter(move |&inst| self.op(inst) == op)
    }

    /// Everything inside a function or block, in order: parameters, labels and instructions.
    #[inline]
    pub fn descendants(&self, container: impl Into<Inst>) -> impl Iterator<Item = Inst> + Clone {
        let container = container.into();
        Descendants { module: self, container, next: self.list(container).first }
    }

    /// The functions, declarations included.
    #[inline]
    pub fn functions(&self) -> impl Iterator<Item = Func> + Clone {
        self.section(Section::Functions).filter_map(|inst| self.as_function(inst))
    }

    /// The parameters of a function.
    pub fn parameters(&self, function: Func) -> impl Iterator<Item = Inst> + Clone {
        let before_blocks = self.children(function).take_while(|&inst| self.op(inst) != Op::Label);
        before_blocks.filter(|&inst| self.op(inst) == Op::FunctionParameter)
    }

    /// The blocks of a function, in order.
    #[inline]
    pub fn blocks(&self, function: Func) -> impl Iterator<Item = Block> + Clone {
        self.children(function).filter_map(|inst| self.as_block(inst))
    }

    /// A bound on the number of blocks.
    #[doc(hidden)]
    pub fn block_bound(&self) -> usize {
        self.lists.len()
    }

    /// The first block, unless the function is only declared.
    #[inline]
    pub fn entry_block(&self, function: Func) -> Option<Block> {
        self.blocks(function).next()
    }

    /// The instructions of a block, after its label.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.children(block)
    }

    /// A walk over the children of a function or block that survives edits.
    #[inline]
    pub fn cursor(&self, container: impl Into<Inst>) -> Cursor {
        Cursor(self.list(container).first)
    }

    /// A walk over a section that survives edits.
    #[inline]
    pub fn section_cursor(&self, section: Section) -> Cursor {
        self.cursor(section.container())
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.list(block).first
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.list(block).last
    }

    /// The last instruction of a section.
    #[inline]
    pub fn last_in(&self, section: Section) -> Option<Inst> {
        self.list(section.container()).last
    }

    /// The next instruction in the same list.
    #[inline]
    pub fn next(&self, inst: impl Into<Inst>) -> Option<Inst> {
        self.next_insts[inst.into().index()]
    }

    /// The previous instruction in the same list.
    #[inline]
    pub fn prev(&self, inst: impl Into<Inst>) -> Option<Inst> {
        self.record(inst).prev
    }

    /// The block, if the instruction is an `OpLabel`.
    #[inline]
    pub fn as_block(&self, inst: Inst) -> Option<Block> {
        (self.op(inst) == Op::Label).then_some(Block(inst))
    }

    /// The function, if the instruction is an `OpFunction`.
    #[inline]
    pub fn as_function(&self, inst: Inst) -> Option<Func> {
        (self.op(inst) == Op::Function).then_some(Func(inst))
    }

    /// The block that lists an instruction. A label is not in its own block.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.as_block(self.record(inst).parent?)
    }

    /// Whether `block` is the [`block_of`](Self::block_of) an instruction.
    #[inline]
    #[doc(hidden)]
    pub fn lies_in(&self, inst: Inst, block: Block) -> bool {
        self.record(inst).parent == Some(block.0)
    }

    /// The function that holds a parameter, block or instruction. A function is not in itself.
    #[inline]
    pub fn function_of(&self, inst: impl Into<Inst>) -> Option<Func> {
        let parent = self.record(inst).parent?;
        match self.record(parent) {
            Record { op: Op::Label, parent, .. } => parent.map(Func),
            Record { op: Op::Function, .. } => Some(Func(parent)),
            _ => None,
        }
    }

    /// The section that lists an instruction directly; none inside a function.
    #[inline]
    pub fn section_of(&self, inst: impl Into<Inst>) -> Option<Section> {
        self.record(inst).section()
    }

    /// Whether `a` stands before `b` in the binary. Constant time, unless the current pass has inserted into the
    /// middle of the list that decides.
    #[inline]
    pub fn comes_before(&self, a: impl Into<Inst>, b: impl Into<Inst>) -> bool {
        let a = a.into();
        let b = b.into();
        if self.is_as_read() { a < b } else { self.comes_before_after_edits(a, b) }
    }

    /// Whether the module has never been edited. Its handles then rise in the order of the binary.
    #[inline]
    #[doc(hidden)]
    pub fn is_as_read(&self) -> bool {
        self.now == Epoch::default()
    }

    #[inline]
    fn comes_before_after_edits(&self, a: Inst, b: Inst) -> bool {
        match (self.record(a), self.record(b)) {
            (first, second) if first.parent != second.parent => self.comes_before_across_lists(a, b),
            (Record { parent: None, .. }, _) => a < b,
            (Record { parent: Some(parent), .. }, _) if self.list(*parent).unnumbered => {
                successors(self.next(a), |&inst| self.next(inst)).any(|inst| inst == b)
            }
            _ => self.orders[a.index()] < self.orders[b.index()],
        }
    }

    fn comes_before_across_lists(&self, a: Inst, b: Inst) -> bool {
        let ancestors = |inst| successors(Some(inst), |&inst| self.record(inst).parent);
        let depth_a = ancestors(a).count();
        let depth_b = ancestors(b).count();
        let depth = depth_a.min(depth_b);
        let mut pairs = ancestors(a).skip(depth_a - depth).zip(ancestors(b).skip(depth_b - depth));
        match pairs.find(|&(a, b)| self.record(a).parent == self.record(b).parent) {
            Some((a, b)) if a != b => self.comes_before(a, b),
            _ => depth_a < depth_b,
        }
    }

    /// When a section's own list or one of its instructions was last edited.
    #[doc(hidden)]
    pub fn section_edited(&self, section: Section) -> Epoch {
        self.list(section.container()).edited
    }

    /// When anything in a function was last edited.
    #[inline]
    pub fn body_edited(&self, function: Func) -> Epoch {
        self.list(function).edited
    }

    /// When a function's blocks, their order, a terminator or a merge instruction was last edited.
    #[inline]
    pub fn cfg_edited(&self, function: Func) -> Epoch {
        self.list(function).cfg_edited
    }

    /// When a function, or a reference to one, was last added, moved or removed.
    #[doc(hidden)]
    pub fn calls_edited(&self) -> Epoch {
        self.calls_edited
    }
}
