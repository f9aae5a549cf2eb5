//! Where a variable needs phis: at the iterated dominance frontier of its stores.

use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, Dominators, Node, NodeMap};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Inst, Module};

/// The phis of a variable may have this many entries for each access to it. Beyond that they draw on a reserve that the
/// function's variables share, and once that is spent the variable stays in memory. Otherwise a switch whose every case
/// sets another variable would grow with its square.
const ENTRIES_PER_ACCESS: usize = 8;
const RESERVE: usize = 4096;
const RESERVE_PER_BLOCK: usize = 8;

/// The most entries of a phi that fit in one instruction, beside its opcode, type and result.
const MAX_PHI_ENTRIES: usize = (u16::MAX as usize - 3) / 2;

/// How far above its first access the block that dominates all accesses of a variable is sought.
const MAX_CLIMB: usize = 4;

type Nodes = SmallVec<[Node; 32]>;

/// Finds the blocks where different values of a variable meet.
pub(super) struct Placer<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: NodeMap<SmallVec<[Node; 2]>>,
    /// The last variable that has a phi in each block.
    marks: NodeMap<Option<Inst>>,
    has_joins: bool,
    may_repeat: NodeMap<bool>,
    /// How many entries of phis are left for the variables that exceed their own share.
    reserve: usize,
    /// The blocks that access the current variable.
    accessing: Nodes,
    pending: Nodes,
    joins: Nodes,
}

impl<'a> Placer<'a> {
    pub(super) fn new(cfg: &'a Cfg, dominators: &'a Dominators) -> Placer<'a> {
        let mut frontiers = NodeMap::new(cfg, SmallVec::<[Node; 2]>::new());
        for &join in dominators.preorder().iter().filter(|&&node| cfg.predecessors(node).len() > 1) {
            for &predecessor in cfg.predecessors(join).iter().filter(|&&node| cfg.is_reachable(node)) {
                let mut runner = Some(predecessor);
                while let Some(node) =
                    runner.filter(|&node| runner != dominators.idom(join) && frontiers[node].last() != Some(&join))
                {
                    frontiers[node].push(join);
                    runner = dominators.idom(node);
                }
            }
        }
        let marks = NodeMap::new(cfg, None);
        let has_joins = cfg.nodes().any(|node| !frontiers[node].is_empty());
        Placer {
            cfg,
            dominators,
            frontiers,
            has_joins,
            may_repeat: may_repeat(cfg),
            reserve: RESERVE + RESERVE_PER_BLOCK * cfg.len(),
            marks,
            accessing: SmallVec::new(),
            pending: SmallVec::new(),
            joins: SmallVec::new(),
        }
    }

    /// None if the phis would be too large.
    pub(super) fn joins(&mut self, module: &Module, variable: Inst, has_budget: bool) -> Option<&[Node]> {
        self.joins.clear();
        if !self.has_joins {
            return Some(&[]);
        }
        let node = |inst| module.block_of(inst).and_then(|block| self.cfg.node(module, block));
        let accesses = module.users(variable).filter_map(|user| Some((user, node(user)?)));
        let accesses = accesses.filter(|&(_, node)| self.cfg.is_reachable(node));
        let mut first: Option<(Inst, Node)> = None;
        self.accessing.clear();
        for (access, at) in accesses {
            self.accessing.push(at);
            if module.op(access) == Op::Store {
                self.pending.push(at);
            }
            let is_earlier = |(other, there): (Inst, Node)| match at == there {
                true => module.comes_before(access, other),
                false => self.dominators.depth(at) < self.dominators.depth(there),
            };
            if first.is_none_or(is_earlier) {
                first = Some((access, at));
            }
        }
        let scope = first.and_then(|(access, at)| self.scope(at, module.op(access) == Op::Store));
        let share = if has_budget { ENTRIES_PER_ACCESS * self.accessing.len() } else { usize::MAX };
        let mut entries = 0;
        let mut fits = true;
        while let Some(node) = self.pending.pop().filter(|_| fits) {
            for &join in &self.frontiers[node] {
                let is_in_scope = scope.is_none_or(|top| top != join && self.dominators.dominates(top, join));
                if is_in_scope && self.marks[join].replace(variable) != Some(variable) {
                    self.joins.push(join);
                    self.pending.push(join);
                    let width = self.cfg.predecessors(join).len();
                    entries += width;
                    fits &= width <= MAX_PHI_ENTRIES && entries <= share.saturating_add(self.reserve);
                }
            }
        }
        self.pending.clear();
        // A search that fails has cost only the joins that it found.
        let spent = if fits { entries } else { self.joins.len() };
        self.reserve = self.reserve.saturating_sub(spent.saturating_sub(share));
        fits.then_some(&self.joins)
    }

    /// A block outside whose subtree the current variable is dead. It dominates every access, and either starts with a
    /// store or is never entered again. `first` has the first access.
    fn scope(&self, first: Node, starts_with_store: bool) -> Option<Node> {
        let mut candidates = std::iter::successors(Some(first), |&node| self.dominators.idom(node)).take(MAX_CLIMB);
        let top = candidates.find(|&top| self.accessing.iter().all(|&at| self.dominators.dominates(top, at)))?;
        (top == first && starts_with_store || !self.may_repeat[top]).then_some(top)
    }
}

/// Whether each block may lie on a cycle, reducible or not. Such a cycle has an edge that leads back to it or past it.
fn may_repeat(cfg: &Cfg) -> NodeMap<bool> {
    let mut may_repeat = NodeMap::new(cfg, false);
    let mut furthest_source = None;
    for node in cfg.nodes() {
        furthest_source = furthest_source.max(cfg.predecessors(node).iter().max().copied());
        may_repeat[node] = furthest_source >= Some(node);
    }
    may_repeat
}
