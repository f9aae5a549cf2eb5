//! The record of what was touched, which drives both the analyses and validation.

use bitflags::bitflags;

use super::Editor;
use crate::analysis::ModuleInfo;
use crate::grammar::{Op, Version};
use crate::{Epoch, Inst, InstMap, Module, Section};

bitflags! {
    /// What happened to an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Change: u8 {
        /// It is new.
        const INSERTED = 1;
        /// Its operands changed.
        const EDITED = 2;
        /// Its opcode or result type changed, which concerns its users too.
        const REDEFINED = 4;
        /// It moved. The contents of a block or function move with it, and are not listed.
        const MOVED = 8;
        /// It is gone. Its opcode, operands and last place can still be read.
        const ERASED = 16;
        /// Its move took it out of a function or into one.
        const TRANSFERRED = 32;
    }
}

/// What was edited between two calls of [`Editor::take_changes`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Changes {
    /// The moment of the earlier call. Compare it with [`Module::body_edited`] and the other stamps.
    pub since: Epoch,
    /// Each instruction that was touched, once. It may leave out code that was erased with no user left.
    pub insts: Vec<(Inst, Change)>,
    /// Whether the header's version changed.
    pub version: bool,
    is_edited: bool,
}

impl Changes {
    /// Whether nothing was edited.
    pub fn is_empty(&self) -> bool {
        !self.is_edited && !self.version
    }
}

pub(super) struct Journal {
    since: Epoch,
    version: Version,
    touched: Vec<Inst>,
    changes: InstMap<Change>,
    /// The lists whose order numbers have gone stale.
    pub unnumbered: Vec<Inst>,
    /// The globals that may now stand before something that they use, and the decorations whose targets may.
    pub displaced: Vec<Inst>,
    pub declarations_changed: bool,
    /// The most operands that an instruction has been given.
    pub most_operands: usize,
    pub ill_typed: Option<Inst>,
}

impl Journal {
    pub(super) fn new(module: &Module) -> Journal {
        Journal {
            since: module.now(),
            version: module.version(),
            touched: Vec::with_capacity(module.handle_bound()),
            changes: InstMap::with_capacity(module.handle_room()),
            unnumbered: Vec::with_capacity(32),
            displaced: Vec::with_capacity(32),
            declarations_changed: false,
            most_operands: 0,
            ill_typed: None,
        }
    }
}

impl Editor {
    /// Enters a change in the journal, and stamps the function or section around the instruction.
    #[inline(always)]
    pub(super) fn record_change(&mut self, inst: Inst, change: Change) {
        self.record_change_with_edges(inst, change, shapes_graph(self.op(inst)));
    }

    #[inline(always)]
    pub(super) fn record_change_with_edges(&mut self, inst: Inst, change: Change, changes_edges: bool) {
        self.enter(inst, change);
        self.stamp(inst, change, changes_edges);
    }

    /// Most of what passes erase is unused code, which no later check needs to look at.
    #[inline(always)]
    pub(super) fn record_erasure(&mut self, inst: Inst) {
        if self.is_used(inst) || self.block_of(inst).is_none() || !self.journal.changes[inst].is_empty() {
            self.enter(inst, Change::ERASED);
        }
        self.stamp(inst, Change::ERASED, shapes_graph(self.op(inst)));
    }

    #[inline]
    pub(super) fn enter(&mut self, inst: Inst, change: Change) {
        let known = &mut self.journal.changes[inst];
        if known.is_empty() {
            self.journal.touched.push(inst);
        }
        *known |= change;
    }

    #[inline(always)]
    fn stamp(&mut self, inst: Inst, change: Change, changes_edges: bool) {
        let op = self.op(inst);
        let function = self.function_of(inst);
        let now = self.tick();
        if let Some(function) = function {
            let list = self.module.list_mut(function);
            list.edited = now;
            if changes_edges {
                list.cfg_edited = now;
            }
            if may_refer_to_function(op) || op == Op::Label && change.contains(Change::TRANSFERRED) {
                self.module.calls_edited = now;
            }
        } else {
            self.record_in_section(inst, change, now);
        }
    }

    #[inline(never)]
    fn record_in_section(&mut self, inst: Inst, change: Change, now: Epoch) {
        let Some(section) = self.section_of(inst) else { return };
        self.module.list_mut(section.container()).edited = now;
        if ModuleInfo::reads(self, inst) {
            self.module.info_edited = now;
        }
        match section {
            Section::Capabilities | Section::Extensions => self.journal.declarations_changed = true,
            Section::Annotations if matches!(self.op(inst), Op::DecorateId | Op::MemberDecorateIdEXT) => {
                self.journal.displaced.push(inst);
            }
            Section::Globals if change != Change::ERASED => {
                self.journal.displaced.push(inst);
                self.interned.remember(&self.module, inst);
            }
            Section::Functions if self.op(inst) == Op::Function => {
                self.module.list_mut(inst).edited = now;
                self.module.calls_edited = now;
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn tick(&mut self) -> Epoch {
        self.module.now.0 += 1;
        self.module.now
    }

    /// Brings up to date what edits leave for later: the order of globals, order numbers, and the sets of declared
    /// capabilities and extensions. Costs no more than a walk over the lists that were edited.
    pub fn flush(&mut self) {
        self.number_lists();
        if self.has_displaced_globals() {
            self.sort_globals();
            self.number_lists();
        }
        self.journal.displaced.clear();
        if std::mem::take(&mut self.journal.declarations_changed) {
            self.module.gather_declarations();
            self.module.info_edited = self.now();
        }
    }

    /// Takes over a copy of an open module, whose journal stayed with the other editor.
    pub(super) fn resume(&mut self) {
        let all = (1..self.handle_bound()).map(Inst::from_index);
        self.journal.unnumbered = all.filter(|&inst| self.list(inst).unnumbered).collect();
        self.journal.displaced = self.section(Section::Globals).collect();
        self.journal.declarations_changed = true;
    }

    fn number_lists(&mut self) {
        while let Some(container) = self.journal.unnumbered.pop() {
            self.module.number_children(container);
        }
    }

    /// Puts a long journal in the order of the records, so that those who read it do not jump about in memory.
    #[doc(hidden)]
    pub fn order_journal(&mut self) {
        let bound = self.module.handle_bound();
        let Journal { touched, changes, .. } = &mut self.journal;
        if touched.len() > (bound / 16).max(1 << 14) {
            touched.clear();
            touched.extend((1..bound).map(Inst::from_index).filter(|&inst| !changes[inst].is_empty()));
        }
    }

    /// The instructions that the journal holds, without those that are erased or have only moved.
    #[doc(hidden)]
    pub fn written(&self) -> impl Iterator<Item = Inst> {
        let is_written = |change: Change| {
            !(Change::MOVED | Change::TRANSFERRED).contains(change) && !change.contains(Change::ERASED)
        };
        self.journal.touched.iter().copied().filter(move |&inst| is_written(self.journal.changes[inst]))
    }

    /// The instructions that the journal holds and that have more than so many words, if an edit may have made them so.
    #[doc(hidden)]
    pub fn lengthened_past(&self, words: usize) -> impl Iterator<Item = Inst> {
        // An opcode, a type and a result come before the operands.
        let all = (self.journal.most_operands + 3 > words).then(|| self.written());
        all.into_iter().flatten().filter(move |&inst| self.word_count(inst) > words)
    }

    /// The first instruction whose result type a [`Builder`](super::Builder) could not infer, and has made void.
    pub fn ill_typed(&self) -> Option<Inst> {
        self.journal.ill_typed
    }

    /// [`take_changes`](Self::take_changes), for when nobody reads them.
    #[doc(hidden)]
    pub fn forget_changes(&mut self) {
        self.flush();
        let Editor { module, journal, .. } = self;
        journal.touched.drain(..).for_each(|inst| journal.changes[inst] = Change::empty());
        journal.since = module.now();
        journal.version = module.version();
    }

    /// [Flushes](Self::flush) the module, and empties the journal.
    #[doc(hidden)]
    pub fn take_changes(&mut self) -> Changes {
        self.flush();
        let Editor { module, journal, .. } = self;
        let insts = journal.touched.drain(..).map(|inst| (inst, std::mem::take(&mut journal.changes[inst]))).collect();
        let version = std::mem::replace(&mut journal.version, module.version()) != module.version();
        let since = std::mem::replace(&mut journal.since, module.now());
        Changes { since, insts, version, is_edited: since != module.now() }
    }
}

/// Whether it is a merge instruction, a label or a terminator.
#[inline]
pub(super) fn shapes_graph(op: Op) -> bool {
    op >= Op::LoopMerge && (op <= Op::Unreachable || op.ends_invocation())
}

/// Besides calls, device-side enqueues and some vendor instructions take a function.
#[inline]
fn may_refer_to_function(op: Op) -> bool {
    op == Op::FunctionCall || op >= Op::EnqueueKernel
}
