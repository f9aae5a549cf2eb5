//! The control flow graph of one function, over dense indices.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use crate::grammar::Op;
use crate::{Block, Func, Module};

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
        NodeMap(vec![value; cfg.len()])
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

/// A list of nodes for each node, in two flat arrays.
#[derive(Debug)]
struct Edges {
    starts: Vec<u32>,
    targets: Vec<Node>,
}

impl Edges {
    /// Leaves out repeats.
    fn new<I: Iterator<Item = Node>>(count: usize, mut targets_of: impl FnMut(Node) -> I) -> Edges {
        let mut edges = Edges { starts: Vec::with_capacity(count + 1), targets: Vec::with_capacity(count * 2) };
        let mut latest_source = smallvec::SmallVec::<[Option<Node>; 32]>::from_elem(None, count);
        edges.starts.push(0);
        for source in (0..count).map(Node::at) {
            targets_of(source).for_each(|target| {
                if latest_source[target.index()].replace(source) != Some(source) {
                    edges.targets.push(target);
                }
            });
            edges.starts.push(edges.targets.len() as u32);
        }
        edges
    }

    #[inline]
    fn of(&self, node: Node) -> &[Node] {
        &self.targets[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }

    /// The edges turned around, by a counting sort.
    fn reversed(&self) -> Edges {
        let mut starts = vec![0; self.starts.len()];
        self.targets.iter().for_each(|target| starts[target.index()] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut targets = vec![Node::ENTRY; self.targets.len()];
        for source in (0..starts.len() - 1).rev().map(Node::at) {
            for target in self.of(source) {
                starts[target.index()] -= 1;
                targets[starts[target.index()] as usize] = source;
            }
        }
        Edges { starts, targets }
    }
}

/// The blocks of a function and the edges between them. Two blocks share at most one edge in each direction.
#[derive(Debug)]
pub struct Cfg {
    blocks: Vec<Block>,
    node_by_block_number: Vec<Node>,
    endings: Vec<Ending>,
    successors: Edges,
    predecessors: Edges,
    search: Search,
}

/// How a block ends. Keeping it here spares each analysis a walk through the function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ending {
    /// The opcode of its last instruction.
    pub op: Op,
    /// The merge block that it declares.
    pub merge: Option<Node>,
    /// The continue target that it declares.
    pub continue_target: Option<Node>,
}

/// A depth-first search from the entry.
#[derive(Debug)]
pub(super) struct Search {
    /// Each reachable node in preorder, with the preorder number of its parent.
    pub preorder: Vec<(Node, u32)>,
    /// The inverse of `preorder`, with `UNREACHED` for the other nodes.
    pub numbers: Vec<u32>,
    pub reverse_postorder: Vec<Node>,
}

pub(super) const UNREACHED: u32 = u32::MAX;

impl Search {
    /// `next(node, n)` gives the `n`th node to go to from `node`. What is searched first comes last in reverse postorder.
    pub(super) fn new(count: usize, next: impl Fn(Node, usize) -> Option<Node>) -> Search {
        let (mut preorder, mut postorder) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut numbers = vec![UNREACHED; count];
        let mut stack = smallvec::SmallVec::<[(Node, u32); 32]>::new();
        if count > 0 {
            numbers[0] = 0;
            preorder.push((Node::ENTRY, 0));
            stack.push((Node::ENTRY, 0));
        }
        while let Some((node, tried)) = stack.last_mut() {
            let node = *node;
            let target = next(node, *tried as usize);
            *tried += 1;
            match target {
                Some(target) if numbers[target.index()] == UNREACHED => {
                    numbers[target.index()] = preorder.len() as u32;
                    preorder.push((target, numbers[node.index()]));
                    stack.push((target, 0));
                }
                Some(_) => {}
                None => postorder.extend(stack.pop().map(|(node, _)| node)),
            }
        }
        postorder.reverse();
        Search { preorder, numbers, reverse_postorder: postorder }
    }
}

impl Cfg {
    /// The graph of a function's branches. A target that is not one of its blocks makes no edge.
    pub fn new(module: &Module, function: Func) -> Cfg {
        let numbers = module.list(function).block_number as usize;
        let mut blocks = Vec::with_capacity(numbers);
        let mut node_by_block_number = vec![Node::ENTRY; numbers];
        for block in module.blocks(function) {
            node_by_block_number[module.list(block).block_number as usize] = Node::at(blocks.len());
            blocks.push(block);
        }

        let node = |block| find(&blocks, &node_by_block_number, module, block);
        let mut endings = Vec::with_capacity(blocks.len());
        let successors = Edges::new(blocks.len(), |from| {
            let block = blocks[from.index()];
            let declaration = module.merge_inst(block);
            let declared = |index| node(module.as_block(module.id_at(declaration?, index)?)?);
            let op = module.last(block).map_or(Op::Nop, |last| module.op(last));
            endings.push(Ending { op, merge: declared(0), continue_target: declared(1) });
            module.successors(block).filter_map(node)
        });
        Cfg::with_edges(blocks, node_by_block_number, endings, successors)
    }

    /// The graph in which a header also leads to its merge block and continue target, as the rules of structured
    /// control flow have it. Its nodes are the same.
    pub fn structural(&self) -> Cfg {
        let successors = Edges::new(self.len(), |node| {
            let Ending { merge, continue_target, .. } = self.ending(node);
            self.successors(node).iter().copied().chain(merge).chain(continue_target)
        });
        Cfg::with_edges(self.blocks.clone(), self.node_by_block_number.clone(), self.endings.clone(), successors)
    }

    fn with_edges(blocks: Vec<Block>, node_by_block_number: Vec<Node>, endings: Vec<Ending>, successors: Edges) -> Cfg {
        let search = Search::new(blocks.len(), |node, tried| successors.of(node).iter().rev().nth(tried).copied());
        Cfg { predecessors: successors.reversed(), blocks, node_by_block_number, endings, successors, search }
    }

    /// How many blocks there are, reachable or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Whether the function is only declared.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Every node, in the order of the function.
    #[inline]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + Clone + use<> {
        (0..self.blocks.len()).map(Node::at)
    }

    /// The block of a node.
    #[inline]
    pub fn block(&self, node: Node) -> Block {
        self.blocks[node.index()]
    }

    /// The node of a block, unless the block is newer than the graph or in another function.
    #[inline]
    pub fn node(&self, module: &Module, block: Block) -> Option<Node> {
        find(&self.blocks, &self.node_by_block_number, module, block)
    }

    /// How a node's block ends.
    #[inline]
    pub fn ending(&self, node: Node) -> Ending {
        self.endings[node.index()]
    }

    /// Where a node leads, in the order of its terminator.
    #[inline]
    pub fn successors(&self, node: Node) -> &[Node] {
        self.successors.of(node)
    }

    /// What leads to a node, reachable or not, in the order of the function.
    #[inline]
    pub fn predecessors(&self, node: Node) -> &[Node] {
        self.predecessors.of(node)
    }

    /// Whether a path leads from the entry to a node.
    #[inline]
    pub fn is_reachable(&self, node: Node) -> bool {
        self.search.numbers[node.index()] != UNREACHED
    }

    /// The reachable nodes, each before its successors except along back edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Node] {
        &self.search.reverse_postorder
    }

    /// The nodes that an edge leads back to, against the order of the function. Every loop has one.
    pub fn loop_starts(&self) -> impl Iterator<Item = Node> {
        self.nodes().filter(|node| self.predecessors(*node).last() >= Some(node))
    }

    pub(super) fn search(&self) -> &Search {
        &self.search
    }
}

#[inline]
fn find(blocks: &[Block], node_by_block_number: &[Node], module: &Module, block: Block) -> Option<Node> {
    let node = *node_by_block_number.get(module.list(block).block_number as usize)?;
    (blocks.get(node.index()) == Some(&block)).then_some(node)
}
