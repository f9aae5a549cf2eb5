//! The one way to change a module.
//!
//! Every edit keeps the use lists current, stamps the function or section that it touches, and enters the journal.
//! So a pass never reports what it changed or preserved, and cannot forget to.

mod annotate;
mod blocks;
mod builder;
mod declare;
mod finish;
mod fold;
mod globals;
mod intern;
mod journal;
mod markers;

use std::iter::successors;
use std::ops::Deref;
use std::rc::Rc;

pub use builder::Builder;
pub use journal::{Change, Changes};

use self::journal::shapes_graph;
use crate::analysis::{Analyses, CallGraph, Cfg, Constructs, Dominators, Loops, MemoryVersions, ModuleInfo};
use crate::grammar::*;
use crate::module::{Flags, Numbering, Record};
use crate::opcodes::Opcodes;
use crate::uses::{NO_SLOT, UseKind};
use crate::{Block, Func, Inst, Location, Module, Operand, Operands, Section, Type, Use};

/// Where an instruction goes. Before or after an erased instruction means before the next one that is not erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// Right before an instruction, block or function.
    Before(Inst),
    /// Right after an instruction, block or function.
    After(Inst),
    /// First in a block.
    Start(Block),
    /// Last in a block.
    End(Block),
    /// Last among the parameters and blocks of a function.
    EndOfFunction(Func),
    /// Last in a section.
    EndOfSection(Section),
}

/// Owns a module while it is being changed, and derefs to it for reading.
///
/// Opening a module flattens its decoration groups and lifts its line markers (see [`Location`]).
///
/// # Panics
///
/// A handle means something only to the module that it came from. Any method may panic on one from another module.
pub struct Editor {
    module: Module,
    journal: journal::Journal,
    analyses: Analyses,
    interned: intern::Interned,
}

impl Deref for Editor {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Editor {
    /// Opens a module. It must not be [opaque](Module::is_opaque).
    pub fn new(module: Module) -> Editor {
        Editor::with_analyses(module, Analyses::default())
    }

    /// Opens a module, and keeps the analyses that were made of it.
    #[doc(hidden)]
    pub fn with_analyses(module: Module, analyses: Analyses) -> Editor {
        let journal = journal::Journal::new(&module);
        let mut editor = Editor { module, journal, analyses, interned: intern::Interned::default() };
        editor.module.binary = None;
        if editor.module.open.is_some() {
            editor.resume();
        } else {
            editor.module.open = Some(Numbering::after(editor.handle_bound()));
            editor.module.opcodes = Opcodes::of(&editor);
            if editor.is_as_read() {
                editor.module.orders = Vec::with_capacity(editor.handle_room());
                editor.module.orders.extend(0..editor.module.records.len() as u32);
            }
            if editor.prev_slots.is_empty() {
                editor.module.link_backwards();
            }
            editor.flatten_groups();
            editor.lift_markers();
        }
        editor
    }

    /// The cache behind [`cfg`](Self::cfg) and the other analyses.
    #[doc(hidden)]
    pub fn analyses(&self) -> &Analyses {
        &self.analyses
    }

    /// The control flow graph of a function as it is now. The snapshot can be read while editing.
    pub fn cfg(&self, function: Func) -> Rc<Cfg> {
        self.analyses.cfg(self, function)
    }

    /// The dominator tree over [`cfg`](Self::cfg).
    pub fn dominators(&self, function: Func) -> Rc<Dominators> {
        self.analyses.dominators(self, function)
    }

    /// The structured constructs over [`cfg`](Self::cfg).
    pub fn constructs(&self, function: Func) -> Rc<Constructs> {
        self.analyses.constructs(self, function)
    }

    /// The natural loops over [`cfg`](Self::cfg).
    pub fn loops(&self, function: Func) -> Rc<Loops> {
        self.analyses.loops(self, function)
    }

    /// The versions of memory in a function.
    pub fn memory_versions(&self, function: Func) -> Rc<MemoryVersions> {
        self.analyses.memory_versions(self, function)
    }

    /// What the decorations and execution modes say about all code.
    pub fn info(&self) -> Rc<ModuleInfo> {
        self.analyses.info(self)
    }

    /// Whether an instruction in a block can be erased if nothing uses its result. A volatile load cannot.
    pub fn is_removable(&self, inst: Inst) -> bool {
        self.info().is_removable(self, inst)
    }

    /// Whether an instruction in a block may also run where it did not before, given its operands.
    pub fn can_speculate(&self, inst: Inst) -> bool {
        self.info().can_speculate(self, inst)
    }

    /// Which functions refer to which.
    pub fn call_graph(&self) -> Rc<CallGraph> {
        self.analyses.call_graph(self)
    }

    /// The list that a position lies in, and the instruction after it.
    #[inline(always)]
    fn resolve(&mut self, at: Position) -> (Inst, Option<Inst>) {
        match at {
            Position::Before(inst) | Position::After(inst) if self.is_erased(inst) => self.gap_of(inst),
            Position::Before(inst) => (self.list_of(inst), Some(inst)),
            Position::After(inst) => (self.list_of(inst), self.next(inst)),
            Position::Start(block) | Position::End(block) if self.op(block) != Op::Label => {
                panic!("a position in something that is no block")
            }
            Position::Start(block) => (block.0, self.first(block)),
            Position::End(block) => (block.0, None),
            Position::EndOfFunction(function) => (function.0, None),
            Position::EndOfSection(section) => (section.container(), None),
        }
    }

    #[inline]
    fn list_of(&self, inst: Inst) -> Inst {
        self.record(inst).parent.expect("a position next to an instruction that is in no list")
    }

    /// Where an erased instruction stood. It keeps its links, which lead to neighbours that may since have been erased
    /// or moved to another list.
    #[cold]
    fn gap_of(&mut self, erased: Inst) -> (Inst, Option<Inst>) {
        let parent = self.list_of(erased);
        assert!(!self.is_erased(parent), "a position in an erased block or function");
        let is_live = |&inst: &Inst| !self.is_erased(inst);
        let is_sibling = |&inst: &Inst| self.record(inst).parent == Some(parent);
        let mut next = successors(self.next(erased), |&inst| self.next(inst)).find(is_live);
        if next.is_some_and(|next| !is_sibling(&next)) {
            let prev = successors(self.prev(erased), |&inst| self.prev(inst)).find(is_live);
            next = prev.filter(is_sibling).map_or(self.list(parent).first, |prev| self.next(prev));
        }
        // Instructions that are put here one after the other then keep their order.
        self.module.next_insts[erased.index()] = next;
        (parent, next)
    }

    #[inline(always)]
    fn attach(&mut self, inst: Inst, at: Position) {
        let (parent, next) = self.resolve(at);
        if self.module.attach(inst, parent, next) {
            self.journal.unnumbered.push(parent);
        }
    }

    /// Adds an instruction, at the source location of its neighbour.
    ///
    /// # Panics
    ///
    /// If `at` is next to an instruction whose block or function has been erased, or in a [`Block`] that is none.
    pub fn insert(&mut self, at: Position, op: Op, ty: Option<Type>, operands: &[Operand]) -> Inst {
        let has_result = op.info().is_some_and(InstInfo::has_result);
        let inst = self.module.add_record(Record::new(op, if has_result { Flags::RESULT } else { Flags::empty() }));
        self.module.orders.push(0);
        self.attach(inst, at);
        if self.module.locations.len() > 1 {
            let prev = self.prev(inst);
            let next = self.next(inst);
            let neighbour = if matches!(at, Position::After(_)) { prev } else { next.or(prev) };
            self.set_location(inst, neighbour.map_or(Location::NONE, |other| self.location(other)));
        }
        self.fill(inst, ty, operands);
        self.record_change(inst, Change::INSERTED);
        inst
    }

    /// Adds an instruction that has a result type.
    ///
    /// # Panics
    ///
    /// Where [`insert`](Self::insert) does.
    #[inline]
    pub fn value(&mut self, at: Position, op: Op, ty: Type, operands: &[Operand]) -> Inst {
        self.insert(at, op, Some(ty), operands)
    }

    /// Adds a copy of an instruction, with its decorations and source location, and with `map` applied to its ids.
    /// The copy of a block or function is empty.
    ///
    /// # Panics
    ///
    /// Where [`insert`](Self::insert) does.
    pub fn copy(&mut self, inst: Inst, at: Position, mut map: impl FnMut(Inst) -> Inst) -> Inst {
        let mut operands = Operands::from_slice(self.operands(inst));
        for operand in &mut operands {
            if let Operand::Id(def) = operand {
                *def = map(*def);
            }
        }
        let copy = self.insert(at, self.op(inst), self.type_of(inst), &operands);
        if self.module.locations.len() > 1 {
            self.set_location(copy, self.location(inst));
        }
        let unknown = self.record(inst).flags & Flags::UNKNOWN;
        self.module.record_mut(copy).flags |= unknown;
        self.copy_decorations(inst, copy);
        copy
    }

    /// Gives an instruction fresh slots at the end of the pool.
    #[inline(always)]
    fn fill(&mut self, inst: Inst, ty: Option<Type>, operands: &[Operand]) {
        let start = self.module.add_slots(u32::from(ty.is_some()) + operands.len() as u32) + u32::from(ty.is_some());
        self.describe(inst, ty, start, operands);
        let mut relinker = self.module.relinker();
        if let Some(ty) = ty {
            relinker.link(start - 1, inst, ty.0, UseKind::Strong);
        }
        for (index, &operand) in operands.iter().enumerate() {
            relinker.write(inst, index, operand);
        }
    }

    #[inline(always)]
    fn describe(&mut self, inst: Inst, ty: Option<Type>, start: u32, operands: &[Operand]) {
        let set = match (self.op(inst), operands) {
            (Op::ExtInstImport, _) => Some(ExtSet::from_name(&crate::decode_string(operands))),
            (op, &[Operand::Id(import), ..]) if op.is_ext_inst() => self.ext_set(import),
            _ => None,
        };
        self.journal.most_operands = self.journal.most_operands.max(operands.len());
        let record = self.module.record_mut(inst);
        record.ty = ty;
        record.start = start;
        record.len = operands.len() as u32;
        record.set = set;
    }

    /// Changes one operand.
    ///
    /// # Panics
    ///
    /// If the instruction has no operand at `index`.
    pub fn set_operand(&mut self, inst: Inst, index: usize, operand: impl Into<Operand>) {
        let operand = operand.into();
        if self.operands(inst)[index] != operand {
            // A new condition, selector or return value leaves the graph as it is, and its analyses with it.
            let changes_edges = match self.op(inst) {
                Op::BranchConditional | Op::Switch => index > 0,
                op => op == Op::Branch || op.is_merge(),
            };
            let slot = self.record(inst).start + index as u32;
            let mut relinker = self.module.relinker();
            relinker.unlink(slot..slot + 1);
            relinker.write(inst, index, operand);
            self.record_change_with_edges(inst, Change::EDITED, changes_edges);
        }
    }

    /// Drops the operands from `len` on, in time that follows their number.
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        let slots = self.record(inst).operand_slots();
        if len < slots.len() {
            self.module.relinker().unlink(slots.start + len as u32..slots.end);
            self.module.record_mut(inst).len = len as u32;
            self.record_change(inst, Change::EDITED);
        }
    }

    /// Changes all operands.
    pub fn set_operands(&mut self, inst: Inst, operands: &[Operand]) {
        self.rewrite(inst, self.op(inst), operands);
    }

    /// Changes the opcode and the operands. The result, its type, its uses and its decorations stay.
    pub fn rewrite(&mut self, inst: Inst, op: Op, operands: &[Operand]) {
        let old = self.record(inst).clone();
        if op == old.op && self.operands(inst) == operands {
            return;
        }
        if op != old.op {
            self.record_change(inst, Change::REDEFINED);
            self.module.opcodes.insert(op);
        }
        self.module.record_mut(inst).op = op;
        if operands.len() <= old.len as usize {
            self.describe(inst, old.ty, old.start, operands);
            let mut relinker = self.module.relinker();
            relinker.unlink(old.operand_slots());
            operands.iter().enumerate().for_each(|(index, &operand)| relinker.write(inst, index, operand));
        } else {
            self.module.relinker().unlink(old.slots());
            self.fill(inst, old.ty, operands);
        }
        self.record_change(inst, Change::EDITED);
    }

    /// Changes the result type of an instruction that has one.
    pub fn set_type(&mut self, inst: Inst, ty: Type) {
        if self.type_of(inst).is_some_and(|old| old != ty) {
            let slot = self.record(inst).start - 1;
            let mut relinker = self.module.relinker();
            relinker.unlink(slot..slot + 1);
            relinker.link(slot, inst, ty.0, UseKind::Strong);
            self.module.record_mut(inst).ty = Some(ty);
            self.record_change(inst, Change::REDEFINED);
        }
    }

    /// Points one use at another definition.
    ///
    /// # Panics
    ///
    /// If the user has lost that operand since `at` was found.
    #[inline]
    pub fn set_use(&mut self, at: Use, def: Inst) {
        match at.operand {
            Some(index) => self.set_operand(at.user, index, def),
            None => self.set_type(at.user, Type(def)),
        }
    }

    /// Moves an instruction, block or function. It keeps its source location. An erased one stays erased.
    ///
    /// # Panics
    ///
    /// Where [`insert`](Self::insert) does.
    pub fn move_to(&mut self, inst: impl Into<Inst>, at: Position) {
        let inst = inst.into();
        if self.is_erased(inst) {
            return;
        }
        let (parent, next) = self.resolve(at);
        if next == Some(inst) || (self.record(inst).parent, self.next(inst)) == (Some(parent), next) {
            return;
        }
        let mut change = Change::MOVED;
        if self.function_of(inst) != self.as_function(parent).or_else(|| self.function_of(parent)) {
            change |= Change::TRANSFERRED;
        }
        if change != Change::MOVED || self.section_of(inst).is_some() {
            self.record_change(inst, change);
        }
        self.module.detach(inst);
        self.attach(inst, at);
        self.record_change(inst, change);
    }

    /// Makes everything that uses `old` use `new`, debug information included. Names and decorations stay on `old`.
    pub fn replace_uses(&mut self, old: impl Into<Inst>, new: impl Into<Inst>) {
        let old = old.into();
        let new = new.into();
        if old == new {
            return;
        }
        // An operand with a type is a value, so changing it leaves the edges as they are.
        let is_value = self.type_of(old).is_some();
        let mut slot = std::mem::replace(&mut self.module.record_mut(old).first_use, NO_SLOT);
        while slot != NO_SLOT {
            let Use { user, operand } = self.use_at(slot);
            let next = self.links[slot as usize].next;
            if let Some(index) = operand {
                self.module.relinker().write(user, index, new.into());
                self.record_change_with_edges(user, Change::EDITED, !is_value && shapes_graph(self.op(user)));
            } else {
                self.module.relinker().link(slot, user, new, UseKind::Strong);
                self.module.record_mut(user).ty = Some(Type(new));
                self.record_change(user, Change::REDEFINED);
            }
            slot = next;
        }
        if self.has_weak_uses(old) {
            self.redirect_debug_info(old, new);
        }
    }

    /// [`replace_uses`](Self::replace_uses), and then erases `old`. `new` takes over its `NonUniform`. Replacing
    /// something by itself does nothing.
    pub fn replace(&mut self, old: impl Into<Inst>, new: impl Into<Inst>) {
        let old = old.into();
        let new = new.into();
        if old != new {
            self.inherit_non_uniform(old, new);
            self.replace_uses(old, new);
            self.erase(old);
        }
    }

    /// Erases an instruction with its names and decorations, or a block or function with all that it holds. Whatever
    /// still uses it has to be erased or changed before the pass ends.
    pub fn erase(&mut self, inst: impl Into<Inst>) {
        let inst = inst.into();
        if self.is_erased(inst) {
            return;
        }
        while self.record(inst).list != 0
            && let Some(child) = self.list(inst).last
        {
            self.erase(child);
        }
        self.record_erasure(inst);
        self.module.detach(inst);
        let record = self.module.record_mut(inst);
        record.flags |= Flags::ERASED;
        let slots = record.slots();
        self.module.relinker().unlink(slots);
        while let Some(weak_use) = self.first_weak_use(inst) {
            self.drop_weak_use(weak_use);
        }
    }

    /// Erases each instruction of a section that `is_unwanted` picks.
    pub fn erase_where(&mut self, section: Section, mut is_unwanted: impl FnMut(&Module, Inst) -> bool) {
        let mut cursor = self.section_cursor(section);
        while let Some(inst) = cursor.next(self) {
            if is_unwanted(self, inst) {
                self.erase(inst);
            }
        }
    }
}
