//! Memory versions: whether what a pointer leads to is the same at two points of a function.
//!
//! The writes of a function are numbered along the [order of its loops](Loops::order), and listed by the root that
//! they write. A version is a place in that sequence. Between a point and one that it dominates, only the writes
//! numbered between them can run, and those of a loop that holds the second alone. So versions merge only where a path
//! or a loop writes that root, and a query is a binary search and a few questions to [`alias`].

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use bitflags::bitflags;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pointers::{AddressSpace, Alias, alias, is_identified_object, root_of};
use super::{Cfg, Dominators, Effects, LoopId, Loops, ModuleInfo, Node, NodeMap};
use crate::grammar::{Op, OpClass};
use crate::view::{Load, MemoryOperands, Store};
use crate::{Inst, Module};

bitflags! {
    /// A set of address spaces.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AddressSpaces: u8 {
        /// Those that other invocations see.
        const SHARED = 1 << AddressSpace::Output as u8 | 1 << AddressSpace::Workgroup as u8 | 1 << AddressSpace::Device as u8;
        /// The variables of the invocation.
        const INVOCATION = 1 << AddressSpace::Invocation as u8;
    }
}

impl AddressSpaces {
    /// The spaces that a pointer may lead into.
    #[inline]
    pub fn of(module: &Module, pointer: Inst) -> AddressSpaces {
        AddressSpace::of(module, pointer).map_or(AddressSpaces::all(), AddressSpaces::only)
    }

    #[inline]
    fn only(space: AddressSpace) -> AddressSpaces {
        AddressSpaces::from_bits_retain(1 << space as u8)
    }

    fn members(self) -> impl Iterator<Item = AddressSpace> {
        AddressSpace::ALL.into_iter().filter(move |&space| self.contains(AddressSpaces::only(space)))
    }
}

/// How an instruction bears on memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryEffect {
    /// Not at all.
    None,
    /// It reads through this pointer, and orders nothing.
    Load(Inst),
    /// It writes through this pointer, and orders nothing.
    Store(Inst),
    /// It may read and write anything in these spaces, or let the writes of others show there.
    Clobber(AddressSpaces),
}

impl ModuleInfo {
    /// How an instruction in a block bears on memory.
    #[inline(always)]
    pub fn memory_effect(&self, module: &Module, inst: Inst) -> MemoryEffect {
        let op = module.op(inst);
        match Effects::of(module, inst) {
            effects if !effects.intersects(Effects::READS | Effects::WRITES) => MemoryEffect::None,
            _ if op.is_terminator() || op.is_merge() => MemoryEffect::None,
            effects => self.effect_of_access(module, inst, effects),
        }
    }

    fn effect_of_access(&self, module: &Module, inst: Inst, effects: Effects) -> MemoryEffect {
        let ordered = |pointer| MemoryEffect::Clobber(AddressSpaces::SHARED | AddressSpaces::of(module, pointer));
        let is_ordinary = |pointer, operands: MemoryOperands| {
            operands.is_ordinary() && !self.is_volatile_or_coherent(module, pointer)
        };
        if let Some(Load { pointer, memory_operands, .. }) = module.view(inst) {
            return if is_ordinary(pointer, memory_operands) { MemoryEffect::Load(pointer) } else { ordered(pointer) };
        }
        if let Some(Store { pointer, memory_operands, .. }) = module.view(inst) {
            let is_modelled = is_ordinary(pointer, memory_operands) && AddressSpace::of(module, pointer).is_some();
            return if is_modelled { MemoryEffect::Store(pointer) } else { ordered(pointer) };
        }
        if module.is_debug_info(inst) {
            return MemoryEffect::None;
        }
        let spares_variables = match module.op(inst).class() {
            OpClass::Barrier | OpClass::Image | OpClass::NonUniform => true,
            // Only a kernel may have an atomic on a variable of its own.
            OpClass::Atomic => !self.may_be_kernel,
            _ => !effects.contains(Effects::WRITES),
        };
        MemoryEffect::Clobber(if spares_variables { AddressSpaces::SHARED } else { AddressSpaces::all() })
    }
}

/// A point in a function, told by the writes that come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryVersion {
    node: Node,
    writes: u32,
}

impl MemoryVersion {
    /// The block that the point lies in.
    #[inline]
    pub fn node(self) -> Node {
        self.node
    }
}

#[derive(Clone, Copy, Debug)]
struct Write {
    inst: Inst,
    node: Node,
    /// A store, or a clobber.
    effect: MemoryEffect,
}

/// Numbers of writes, in ascending order.
type Writes = SmallVec<[u32; 4]>;

/// How many writes one query looks at, and how far up it follows the dominator tree, before it gives up.
const MAX_WRITES_EXAMINED: usize = 32;
const MAX_DOMINATORS_CLIMBED: usize = 32;

/// The writes of a function. The answers stay true while values are replaced by equal ones and code is erased.
#[derive(Debug)]
pub struct MemoryVersions {
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    loops: Rc<Loops>,
    writes: Vec<Write>,
    /// The writes of each block.
    spans: NodeMap<Range<u32>>,
    /// Made for the first query that spans a write. Many functions have none.
    index: OnceCell<Index>,
}

/// The writes by what they may hit.
#[derive(Debug, Default)]
struct Index {
    /// The stores to each identified object.
    by_object: FxHashMap<Inst, Writes>,
    /// For each address space, the writes that may hit any of it, and all its writes.
    unplaced: [Writes; AddressSpace::ALL.len()],
    by_space: [Writes; AddressSpace::ALL.len()],
}

impl Index {
    fn of(module: &Module, writes: &[Write]) -> Index {
        let mut index = Index::default();
        for (write, number) in writes.iter().zip(0..) {
            let (spaces, root) = match write.effect {
                MemoryEffect::None | MemoryEffect::Load(_) => continue,
                MemoryEffect::Store(pointer) => (AddressSpaces::of(module, pointer), Some(root_of(module, pointer))),
                MemoryEffect::Clobber(spaces) => (spaces, None),
            };
            let object = root.filter(|&root| is_identified_object(module, root));
            if let Some(object) = object {
                index.by_object.entry(object).or_default().push(number);
            }
            for space in spaces.members() {
                index.by_space[space as usize].push(number);
                if object.is_none() {
                    index.unplaced[space as usize].push(number);
                }
            }
        }
        index
    }
}

impl MemoryVersions {
    /// Lists the writes of the function that `cfg` was made of. Linear.
    pub fn new(module: &Module, info: &ModuleInfo, cfg: Rc<Cfg>, dominators: Rc<Dominators>, loops: Rc<Loops>) -> Self {
        let mut spans = NodeMap::new(&cfg, 0..0);
        let mut writes = Vec::with_capacity(32);
        let has_ordered_loads = info.has_volatile_or_coherent();
        // Most accesses are plain loads, which one branch rules out.
        let may_write = |inst| has_ordered_loads | (module.op(inst) != Op::Load) | (module.operands(inst).len() != 1);
        for &node in loops.order() {
            let start = writes.len() as u32;
            for inst in module.insts(cfg.block(node)).filter(|&inst| may_write(inst)) {
                if let effect @ (MemoryEffect::Store(_) | MemoryEffect::Clobber(_)) = info.memory_effect(module, inst) {
                    writes.push(Write { inst, node, effect });
                }
            }
            spans[node] = start..writes.len() as u32;
        }
        MemoryVersions { cfg, dominators, loops, writes, spans, index: OnceCell::new() }
    }

    /// The version at the start of a reachable block.
    #[inline]
    pub fn at_start(&self, node: Node) -> MemoryVersion {
        MemoryVersion { node, writes: self.spans[node].start }
    }

    /// The version after an instruction, given that before it.
    #[inline]
    pub fn after(&self, module: &Module, mut version: MemoryVersion, inst: Inst) -> MemoryVersion {
        for write in &self.writes[version.writes as usize..self.spans[version.node].end as usize] {
            if write.inst != inst && !module.is_erased(write.inst) {
                break;
            }
            version.writes += 1;
        }
        version
    }

    /// Whether an ordinary load through `pointer` gives at `later` what it gives at `earlier`. `earlier` has to
    /// dominate `later`, and the pointer both.
    pub fn is_unchanged(&self, module: &Module, pointer: Inst, earlier: MemoryVersion, later: MemoryVersion) -> bool {
        !self.runs_between(earlier, later, |numbers, matters| self.writes_in(module, pointer, numbers, matters))
    }

    /// Whether an instruction that `counts` may write in these spaces between `earlier` and `later`, which it dominates.
    pub fn is_written_between(
        &self,
        module: &Module,
        spaces: AddressSpaces,
        earlier: MemoryVersion,
        later: MemoryVersion,
        counts: impl Fn(Inst) -> bool,
    ) -> bool {
        let index = self.index.get_or_init(|| Index::of(module, &self.writes));
        self.runs_between(earlier, later, |numbers, matters| {
            let hits = |write: Write| counts(write.inst) && matters(write.node);
            spaces.members().any(|space| self.any_of(&index.by_space[space as usize], numbers.clone(), hits))
        })
    }

    /// Whether some write may run between two points. `finds` looks among those with some numbers, in the blocks that matter.
    #[inline]
    fn runs_between(
        &self,
        earlier: MemoryVersion,
        later: MemoryVersion,
        finds: impl Fn(Range<u32>, &dyn Fn(Node) -> bool) -> bool,
    ) -> bool {
        if earlier.node == later.node {
            return finds(earlier.writes..later.writes, &|_| true);
        }
        !self.loops.is_reducible()
            || self.loops.entered(earlier.node, later.node).is_some_and(|id| finds(self.writes_of(id), &|_| true))
            || finds(earlier.writes..later.writes, &|from| self.may_reach(from, later.node, earlier.node))
    }

    /// Whether a loop may write what a pointer leads to.
    pub fn is_written_in(&self, module: &Module, pointer: Inst, id: LoopId) -> bool {
        self.writes_in(module, pointer, self.writes_of(id), |_| true)
    }

    fn writes_of(&self, id: LoopId) -> Range<u32> {
        let blocks = self.loops.blocks(id);
        self.spans[blocks[0]].start..self.spans[blocks[blocks.len() - 1]].end
    }

    /// Whether one of the writes with these numbers may hit a pointer, in a block that `matters`.
    fn writes_in(&self, module: &Module, pointer: Inst, numbers: Range<u32>, matters: impl Fn(Node) -> bool) -> bool {
        let Some(space) = AddressSpace::of(module, pointer) else { return true };
        if numbers.is_empty() {
            return false;
        }
        let root = root_of(module, pointer);
        let index = self.index.get_or_init(|| Index::of(module, &self.writes));
        let lists: [&[u32]; 2] = match is_identified_object(module, root) {
            true => [index.by_object.get(&root).map_or(&[], |stores| stores), &index.unplaced[space as usize]],
            false => [&index.by_space[space as usize], &[]],
        };
        let hits = |Write { inst, node, effect }| {
            let is_store = matches!(effect, MemoryEffect::Store(_));
            let target = module.view(inst).filter(|_| is_store).map(|store: Store| store.pointer);
            let overlaps = target.is_none_or(|target| alias(module, target, pointer) != Alias::No);
            !module.is_erased(inst) && overlaps && matters(node)
        };
        lists.into_iter().any(|list| self.any_of(list, numbers.clone(), hits))
    }

    /// Whether `hits` holds for a listed write with one of these numbers, or there are too many to ask.
    fn any_of(&self, list: &[u32], numbers: Range<u32>, hits: impl Fn(Write) -> bool) -> bool {
        let later = &list[list.partition_point(|&number| number < numbers.start)..];
        let among = &later[..later.partition_point(|&number| number < numbers.end)];
        among.len() > MAX_WRITES_EXAMINED || among.iter().rev().any(|&number| hits(self.writes[number as usize]))
    }

    /// Whether a path may lead from one block to a later one without passing `barrier`, which dominates the later.
    /// From another arm of a branch none does, except around a loop.
    fn may_reach(&self, from: Node, to: Node, barrier: Node) -> bool {
        if !self.dominators.dominates(barrier, from) {
            return false;
        }
        let mut node = to;
        for _ in 0..MAX_DOMINATORS_CLIMBED {
            let Some(idom) = self.dominators.idom(node).filter(|_| !self.dominators.dominates(node, from)) else {
                break;
            };
            if idom != from && self.dominators.dominates(idom, from) {
                let mut entries = self.cfg.predecessors(node).iter().filter(|&&p| !self.dominators.dominates(node, p));
                let is_arm = entries.all(|&entry| entry == idom);
                let comes_round = self.loops.innermost(idom).is_some_and(|id| !self.loops.contains(id, barrier));
                return !is_arm || comes_round;
            }
            node = idom;
        }
        true
    }
}
