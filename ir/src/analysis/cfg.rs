//! The control flow graph of one function, over dense indices.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use crate::grammar::Op;
use crate::{Block, Func, Module, Operand};

/// A block's place in a [`Cfg`]. Nodes compare as their blocks are ordered in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(NonZeroU32);

impl Node {
    /// The first block.
    pub const ENTRY: Node = Node::at(0);

    #[inline]
    const fn at(index: usize) -> Node {
        Node(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// A dense number below [`Cfg::len`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A value for every node of a [`Cfg`].
#[derive(Clone, Debug)]
pub struct NodeMap<T>(Vec<T>);

impl<T: Clone> NodeMap<T> {
    /// The same value for each node.
    pub fn new(cfg: &Cfg, value: T) -> NodeMap<T> {
        // An allocation that is all filled with zeros is compiled to `calloc`, which is slow for small tables.
        let mut values = Vec::with_capacity(cfg.len() + 1);
        values.resize(cfg.len(), value);
        NodeMap(values)
    }
}

impl<T> Index<Node> for NodeMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, node: Node) -> &T {
        &self.0[node.index()]
    }
}

impl<T> IndexMut<Node> for NodeMap<T> {
    #[inline]
    fn index_mut(&mut self, node: Node) -> &mut T {
        &mut self.0[node.index()]
    }
}

/// The blocks of a function and the edges between them. Two blocks share at most one edge in each direction.
#[derive(Debug)]
pub struct Cfg {
    rows: NodeMap<Row>,
    node_by_block_number: Vec<Node>,
    /// All successors, all predecessors, and the reverse postorder. Most graphs are so small that allocating is much of
    /// their cost.
    lists: Vec<Node>,
    reverse_postorder: Span,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    block: Block,
    ending: Terminator,
    successors: Span,
    predecessors: Span,
    /// Its place in the preorder of the search that gave the reverse postorder, or `UNREACHED`.
    preorder: u32,
}

impl Row {
    fn new(block: Block, ending: Terminator) -> Row {
        Row { block, ending, successors: Span::default(), predecessors: Span::default(), preorder: UNREACHED }
    }
}

/// A part of [`Cfg::lists`].
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn of(self, lists: &[Node]) -> &[Node] {
        &lists[self.start as usize..self.end as usize]
    }
}

/// How a block ends. Keeping it here spares each analysis a walk through the function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Terminator {
    /// The opcode of its last instruction.
    pub op: Op,
    /// The merge block that it declares.
    pub merge: Option<Node>,
    /// The continue target that it declares.
    pub continue_target: Option<Node>,
}

pub(super) const UNREACHED: u32 = u32::MAX;

impl Terminator {
    const UNKNOWN: Terminator = Terminator { op: Op::Nop, merge: None, continue_target: None };
}

/// A depth-first search from the entry. `next(node, n)` gives the `n`th node to go to from `node`, `enter` tells
/// whether a node is new, and `leave` gets the nodes in postorder.
#[inline]
pub(super) fn search<S>(
    state: &mut S,
    next: impl Fn(&S, Node, usize) -> Option<Node>,
    mut enter: impl FnMut(&mut S, Node) -> bool,
    leave: impl Fn(&mut S, Node),
) {
    let mut stack = SmallVec::<[(Node, u32); 32]>::new();
    let mut node = Node::ENTRY;
    let mut tried = 0;
    enter(state, node);
    loop {
        match next(state, node, tried as usize) {
            Some(target) if enter(state, target) => {
                stack.push((node, tried + 1));
                node = target;
                tried = 0;
            }
            Some(_) => tried += 1,
            None => {
                leave(state, node);
                let Some(parent) = stack.pop() else { return };
                (node, tried) = parent;
            }
        }
    }
}

impl Cfg {
    /// The graph of a function's branches. A target that is not one of its blocks makes no edge.
    pub fn new(module: &Module, function: Func) -> Cfg {
        let numbers = module.list(function).block_number as usize;
        let mut rows = Vec::with_capacity(numbers);
        let mut node_by_block_number = vec![Node::ENTRY; numbers];
        for block in module.blocks(function) {
            node_by_block_number[module.list(block).block_number as usize] = Node::at(rows.len());
            rows.push(Row::new(block, Terminator::UNKNOWN));
        }
        Cfg::connect(rows, node_by_block_number, |cfg, from| {
            let Some(last) = module.last(cfg.block(from)) else { return };
            // What is not a block has no node.
            let node = |cfg: &Cfg, operand: &Operand| cfg.node(module, Block(operand.id()?));
            let (merge, continue_target) = match module.prev(last).filter(|&it| module.op(it).is_merge()) {
                Some(declaration) => {
                    let declared = |index| node(cfg, module.operands(declaration).get(index)?);
                    (declared(0), declared(1))
                }
                None => (None, None),
            };
            cfg.rows[from].ending = Terminator { op: module.op(last), merge, continue_target };
            for target in module.branch_targets(last) {
                if let Some(to) = node(cfg, target) {
                    cfg.add_edge(from, to);
                }
            }
        })
    }

    /// The graph in which a header also leads to its merge block and continue target, as the rules of structured
    /// control flow have it. Its nodes are the same.
    pub fn structural(&self) -> Cfg {
        let rows = self.rows.0.iter().map(|row| Row::new(row.block, row.ending)).collect();
        Cfg::connect(rows, self.node_by_block_number.clone(), |cfg, from| {
            let Terminator { merge, continue_target, .. } = self.terminator(from);
            let targets = self.successors(from).iter().copied().chain(merge).chain(continue_target);
            targets.for_each(|target| cfg.add_edge(from, target));
        })
    }

    /// The reverse postorder of [`structural`](Self::structural), without making that graph.
    #[doc(hidden)]
    pub fn structural_order(&self) -> Vec<Node> {
        let next = |_: &_, node, tried: usize| {
            let Terminator { merge, continue_target, .. } = self.terminator(node);
            let successors = self.successors(node);
            match tried.checked_sub(usize::from(merge.is_some()) + usize::from(continue_target.is_some())) {
                Some(tried) => successors.iter().rev().nth(tried).copied(),
                // One that is also a successor waits for its turn as that.
                None => (continue_target.filter(|_| tried == 0).or(merge))
                    .map(|declared| if successors.contains(&declared) { node } else { declared }),
            }
        };
        let mut state = (NodeMap::new(self, false), Vec::with_capacity(self.len()));
        let enter = |(is_seen, _): &mut (NodeMap<bool>, _), node| !std::mem::replace(&mut is_seen[node], true);
        if !self.is_empty() {
            search(&mut state, next, enter, |(_, order): &mut (_, Vec<Node>), node| order.push(node));
        }
        state.1.reverse();
        state.1
    }

    /// `add_edges` adds the edges that leave a node.
    #[inline]
    fn connect(rows: Vec<Row>, node_by_block_number: Vec<Node>, add_edges: impl Fn(&mut Cfg, Node)) -> Cfg {
        let lists = Vec::with_capacity(rows.len() * 5);
        let mut cfg = Cfg { rows: NodeMap(rows), node_by_block_number, lists, reverse_postorder: Span::default() };
        for from in cfg.nodes() {
            let start = cfg.lists.len() as u32;
            add_edges(&mut cfg, from);
            cfg.rows[from].successors = Span { start, end: cfg.lists.len() as u32 };
        }
        if !cfg.is_empty() {
            cfg.list_predecessors();
            cfg.list_reverse_postorder();
        }
        cfg
    }

    /// Leaves out a repeat. Until they are listed, a node's predecessors hold the latest of them and their number.
    #[inline(always)]
    fn add_edge(&mut self, from: Node, to: Node) {
        let Span { start: latest, end: count } = &mut self.rows[to].predecessors;
        if std::mem::replace(latest, from.0.get()) != from.0.get() {
            *count += 1;
            self.lists.push(to);
        }
    }

    /// A counting sort of the edges.
    fn list_predecessors(&mut self) {
        let mut start = self.lists.len() as u32;
        for row in &mut self.rows.0 {
            start += std::mem::replace(&mut row.predecessors, Span { start, end: start }).end;
        }
        self.lists.resize(start as usize, Node::ENTRY);
        for from in self.nodes() {
            let Span { start, end } = self.rows[from].successors;
            for edge in start..end {
                let predecessors = &mut self.rows[self.lists[edge as usize]].predecessors;
                self.lists[predecessors.end as usize] = from;
                predecessors.end += 1;
            }
        }
    }

    fn list_reverse_postorder(&mut self) {
        let start = self.lists.len();
        // What is searched first comes last.
        let next = |cfg: &Cfg, node, tried| cfg.successors(node).iter().rev().nth(tried).copied();
        let mut count = 0;
        let enter = |cfg: &mut Cfg, node| {
            let is_new = !cfg.is_reachable(node);
            if is_new {
                cfg.rows[node].preorder = count;
                count += 1;
            }
            is_new
        };
        search(self, next, enter, |cfg, node| cfg.lists.push(node));
        self.lists[start..].reverse();
        self.reverse_postorder = Span { start: start as u32, end: self.lists.len() as u32 };
    }

    /// How many blocks there are, reachable or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.0.len()
    }

    /// Whether the function is only declared.
    pub fn is_empty(&self) -> bool {
        self.rows.0.is_empty()
    }

    /// Every node, in the order of the function.
    #[inline]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + Clone + use<> {
        (0..self.rows.0.len()).map(Node::at)
    }

    /// The block of a node.
    #[inline]
    pub fn block(&self, node: Node) -> Block {
        self.rows[node].block
    }

    /// The node of a block, unless the block is newer than the graph or in another function.
    #[inline]
    pub fn node(&self, module: &Module, block: Block) -> Option<Node> {
        let node = *self.node_by_block_number.get(module.list(block).block_number as usize)?;
        (self.rows.0.get(node.index())?.block == block).then_some(node)
    }

    /// How a node's block ends.
    #[inline]
    pub fn terminator(&self, node: Node) -> Terminator {
        self.rows[node].ending
    }

    /// Where a node leads, in the order of its terminator.
    #[inline]
    pub fn successors(&self, node: Node) -> &[Node] {
        self.rows[node].successors.of(&self.lists)
    }

    /// What leads to a node, reachable or not, in the order of the function.
    #[inline]
    pub fn predecessors(&self, node: Node) -> &[Node] {
        self.rows[node].predecessors.of(&self.lists)
    }

    /// Whether a path leads from the entry to a node.
    #[inline]
    pub fn is_reachable(&self, node: Node) -> bool {
        self.rows[node].preorder != UNREACHED
    }

    /// A node's number in the preorder of a depth-first search from the entry, or `UNREACHED`.
    #[inline]
    pub(super) fn preorder_number(&self, node: Node) -> u32 {
        self.rows[node].preorder
    }

    /// The reachable nodes, each before its successors except along back edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Node] {
        self.reverse_postorder.of(&self.lists)
    }

    /// The reachable nodes that stand before all their reachable predecessors, the entry aside. Without one, each block
    /// comes after its dominators; and the first that does not is among them.
    pub fn early_nodes(&self) -> impl Iterator<Item = Node> {
        let follows_one = |node| self.predecessors(node).iter().any(|&from| from < node && self.is_reachable(from));
        self.nodes().skip(1).filter(move |&node| self.is_reachable(node) && !follows_one(node))
    }

    /// The nodes that an edge leads back to, against the order of the function. Every loop has one.
    pub fn loop_starts(&self) -> impl Iterator<Item = Node> {
        self.nodes().filter(|node| self.predecessors(*node).last() >= Some(node))
    }
}
