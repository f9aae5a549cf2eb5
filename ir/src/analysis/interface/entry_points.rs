//! Which entry points reach each function and list each variable, and the execution modes of each.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::stages::Stages;
use crate::analysis::CallGraph;
use crate::grammar::{ExecutionMode, Op};
use crate::view::{EntryPoint, Mode, View};
use crate::{Func, Inst, Module, Section};

/// A set of entry points, by their index in [`EntryPoints::all`]. It is a sparse bit set.
#[derive(Clone, Debug, Default)]
pub struct EntrySet(SmallVec<[Word; 1]>);

/// The members from `64 * index` on.
#[derive(Clone, Copy, Debug)]
struct Word {
    index: u32,
    bits: u64,
}

impl Word {
    fn lowest(self) -> Option<usize> {
        (self.bits != 0).then(|| self.index as usize * 64 + self.bits.trailing_zeros() as usize)
    }
}

impl EntrySet {
    /// Returns whether it is new.
    pub fn insert(&mut self, entry: usize) -> bool {
        self.add(Word { index: (entry / 64) as u32, bits: 1 << (entry % 64) })
    }

    /// Returns whether the set grew.
    fn add(&mut self, word: Word) -> bool {
        match self.0.binary_search_by_key(&word.index, |own| own.index) {
            Ok(position) => {
                let grows = word.bits & !self.0[position].bits != 0;
                self.0[position].bits |= word.bits;
                grows
            }
            Err(position) => {
                self.0.insert(position, word);
                true
            }
        }
    }

    /// Returns whether the set grew.
    pub(super) fn absorb(&mut self, other: &EntrySet) -> bool {
        other.0.iter().fold(false, |grew, &word| self.add(word) | grew)
    }

    fn bits_at(&self, index: u32) -> u64 {
        self.0.binary_search_by_key(&index, |word| word.index).map_or(0, |position| self.0[position].bits)
    }

    /// Whether the sets share a member.
    #[inline]
    pub fn intersects(&self, other: &EntrySet) -> bool {
        self.0.iter().any(|word| word.bits & other.bits_at(word.index) != 0)
    }

    /// The first member that `other` lacks.
    pub fn first_outside(&self, other: &EntrySet) -> Option<usize> {
        self.0.iter().find_map(|&word| Word { bits: word.bits & !other.bits_at(word.index), ..word }.lowest())
    }

    /// The members, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().copied().flat_map(|mut word| {
            std::iter::from_fn(move || {
                let lowest = word.lowest()?;
                word.bits &= word.bits - 1;
                Some(lowest)
            })
        })
    }
}

/// The entry points that reach a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reach {
    /// Their execution models.
    pub stages: Stages,
    /// Which they are.
    pub entries: EntrySet,
}

impl Reach {
    /// Returns whether it grew.
    fn absorb(&mut self, other: &Reach) -> bool {
        self.stages |= other.stages;
        self.entries.absorb(&other.entries)
    }
}

/// A function that is an entry point.
#[derive(Debug, Default)]
struct Root {
    stages: Stages,
    modes: SmallVec<[(ExecutionMode, Inst); 4]>,
}

/// A module's entry points, and what follows from them.
#[derive(Debug, Default)]
pub struct EntryPoints {
    all: SmallVec<[Inst; 2]>,
    roots: FxHashMap<Func, Root>,
    reaches: FxHashMap<Func, Reach>,
    listings: FxHashMap<Inst, EntrySet>,
    unreached: Reach,
}

/// The operands of an `OpEntryPoint` or an `OpConditionalEntryPointINTEL`.
fn entry_point(module: &Module, inst: Inst) -> Option<EntryPoint<'_>> {
    if module.is_unknown(inst) {
        return None;
    }
    let conditions = usize::from(module.op(inst) == Op::ConditionalEntryPointINTEL);
    EntryPoint::of(Op::EntryPoint, module.operands(inst).get(conditions..)?)
}

impl EntryPoints {
    /// Asks for the call graph only if the module has calls.
    pub fn new(module: &Module, call_graph: impl FnOnce() -> Rc<CallGraph>) -> EntryPoints {
        let mut entries = EntryPoints::default();
        for inst in module.section(Section::EntryPoints) {
            if let Some(entry) = entry_point(module, inst) {
                entries.add(inst, entry);
            }
        }
        for inst in module.section(Section::ExecutionModes) {
            if let Some(Mode { function, mode, .. }) = module.view(inst)
                && let Some(root) = entries.roots.get_mut(&function)
                && mode.info().is_some()
                && root.modes.iter().all(|&(earlier, _)| earlier != mode)
            {
                root.modes.push((mode, inst));
            }
        }
        if module.functions().any(|function| module.is_called(function)) {
            entries.follow_calls(&call_graph());
        }
        entries
    }

    fn add(&mut self, inst: Inst, EntryPoint { model, function, interface, .. }: EntryPoint) {
        let index = self.all.len();
        self.all.push(inst);
        self.roots.entry(function).or_default().stages |= model.into();
        let reach = self.reaches.entry(function).or_default();
        reach.stages |= model.into();
        reach.entries.insert(index);
        self.listings.reserve(interface.len());
        for variable in interface.iter() {
            self.listings.entry(variable).or_default().insert(index);
        }
    }

    /// Callers come first, so without recursion each function is visited once.
    fn follow_calls(&mut self, graph: &CallGraph) {
        let mut pending = graph.bottom_up().to_vec();
        while let Some(caller) = pending.pop() {
            let Some(reach) = self.reaches.get(&caller).cloned() else { continue };
            for callee in graph.callees(caller) {
                let grew = self.reaches.entry(callee).or_default().absorb(&reach);
                if grew && graph.is_recursive(callee) {
                    pending.push(callee);
                }
            }
        }
    }

    /// The instructions that declare entry points, in order.
    #[inline]
    pub fn all(&self) -> &[Inst] {
        &self.all
    }

    /// The operands of the entry point at an index.
    pub fn get<'m>(&self, module: &'m Module, index: usize) -> Option<EntryPoint<'m>> {
        entry_point(module, *self.all.get(index)?)
    }

    /// The entry points whose call tree holds a function.
    #[inline]
    pub fn reach(&self, function: Func) -> &Reach {
        self.reaches.get(&function).unwrap_or(&self.unreached)
    }

    /// The reach of what no entry point reaches.
    #[inline]
    pub fn unreached(&self) -> &Reach {
        &self.unreached
    }

    /// The functions that some entry point reaches, in no particular order.
    pub fn reached(&self) -> impl Iterator<Item = (Func, &Reach)> {
        self.reaches.iter().map(|(&function, reach)| (function, reach))
    }

    /// The entry points that list a variable.
    pub fn listing(&self, variable: Inst) -> &EntrySet {
        self.listings.get(&variable).unwrap_or(&self.unreached.entries)
    }

    /// The stages that a function is itself the entry point of.
    pub fn own_stages(&self, function: Func) -> Option<Stages> {
        self.roots.get(&function).map(|root| root.stages)
    }

    /// The execution modes of an entry point's function, each with its first instruction.
    pub fn modes(&self, function: Func) -> &[(ExecutionMode, Inst)] {
        self.roots.get(&function).map_or(&[], |root| &root.modes)
    }

    /// The instruction that gives a function this mode.
    pub fn mode(&self, function: Func, mode: ExecutionMode) -> Option<Inst> {
        self.modes(function).iter().find(|&&(each, _)| each == mode).map(|&(_, inst)| inst)
    }
}
