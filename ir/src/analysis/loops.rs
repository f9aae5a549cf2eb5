//! The forest of natural loops. It needs no merge instructions, so it serves kernels as well as shaders.
//!
//! Headers are visited from the leaves of the dominator tree up. Each claims the blocks that reach one of its back
//! edges, and steps over an inner loop as a whole. Near linear.

use std::ops::{Index, Range};

use smallvec::SmallVec;

use super::{Cfg, Dominators, Node, NodeMap};

/// A loop's place in its [`Loops`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(u32);

/// A header, and the blocks that reach one of its back edges without passing it.
///
/// Unlike a loop construct, it does not hold the blocks that only lead out, such as the arm of an `if` with a `break`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The block that dominates the loop.
    pub header: Node,
    /// The blocks with a back edge to the header.
    pub latches: SmallVec<[Node; 2]>,
    /// The one block outside the loop that leads to the header, if there is only one. It may lead elsewhere too.
    pub preheader: Option<Node>,
    /// The innermost loop around this one.
    pub parent: Option<LoopId>,
    /// Its blocks in `Loops::order`.
    span: Range<u32>,
}

impl Loop {
    /// The source of the back edge, if there is only one.
    pub fn latch(&self) -> Option<Node> {
        match self.latches[..] {
            [latch] => Some(latch),
            _ => None,
        }
    }
}

/// An edge that leaves a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exit {
    /// The exiting block, in the loop.
    pub from: Node,
    /// The exit block, outside it.
    pub to: Node,
}

/// The natural loops of a function.
#[derive(Debug)]
pub struct Loops {
    /// Inner loops come before outer ones.
    loops: Vec<Loop>,
    innermost: NodeMap<Option<LoopId>>,
    order: Vec<Node>,
    positions: NodeMap<u32>,
    is_reducible: bool,
}

const UNPLACED: u32 = u32::MAX;

impl Loops {
    /// Finds the loops of the function that `cfg` was made of.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut forest = Loops {
            loops: Vec::new(),
            innermost: NodeMap::new(cfg, None),
            order: cfg.reverse_postorder().to_vec(),
            positions: NodeMap::new(cfg, UNPLACED),
            is_reducible: true,
        };
        for (&node, position) in cfg.reverse_postorder().iter().zip(0..) {
            forest.positions[node] = position;
        }
        let mut outermost = Vec::new();
        for &node in dominators.preorder().iter().rev() {
            let mut latches = SmallVec::new();
            for &from in cfg.predecessors(node) {
                if dominators.dominates(node, from) {
                    latches.push(from);
                } else if cfg.is_reachable(from) && forest.positions[from] > forest.positions[node] {
                    forest.is_reducible = false;
                }
            }
            if !latches.is_empty() {
                latches.dedup();
                forest.add_loop(cfg, dominators, node, latches, &mut outermost);
            }
        }
        if !forest.loops.is_empty() {
            forest.make_loops_contiguous(cfg);
        }
        forest
    }

    /// `outermost` is a union-find forest that leads from each loop to the outermost one found around it so far.
    fn add_loop(
        &mut self,
        cfg: &Cfg,
        dominators: &Dominators,
        header: Node,
        latches: SmallVec<[Node; 2]>,
        outermost: &mut Vec<LoopId>,
    ) {
        let id = LoopId(self.loops.len() as u32);
        outermost.push(id);
        self.innermost[header] = Some(id);
        let mut size = 1;
        let mut pending: SmallVec<[Node; 16]> = SmallVec::from_slice(&latches);
        while let Some(node) = pending.pop() {
            let entry = match self.innermost[node].map(|inner| find(outermost, inner)) {
                Some(inner) if inner == id => continue,
                Some(inner) => {
                    outermost[inner.0 as usize] = id;
                    self.loops[inner.0 as usize].parent = Some(id);
                    size += self[inner].span.end;
                    self[inner].header
                }
                None => {
                    self.innermost[node] = Some(id);
                    size += 1;
                    node
                }
            };
            pending.extend(cfg.predecessors(entry).iter().copied().filter(|&from| cfg.is_reachable(from)));
        }
        let mut entries = cfg.predecessors(header).iter().copied().filter(|&from| !dominators.dominates(header, from));
        let preheader = entries.next().filter(|&first| entries.all(|other| other == first));
        self.loops.push(Loop { header, latches, preheader, parent: None, span: 0..size });
    }

    /// Reserves a run of the order for each loop where its header comes, and fills it in reverse postorder.
    fn make_loops_contiguous(&mut self, cfg: &Cfg) {
        let mut next_in_loop = vec![0; self.loops.len()];
        let mut next_outside = 0;
        for &node in cfg.reverse_postorder() {
            let headed = self.innermost[node].filter(|&id| self[id].header == node);
            let around = headed.map_or(self.innermost[node], |id| self[id].parent);
            let size = headed.map_or(1, |id| self[id].span.end);
            let next = around.map_or(&mut next_outside, |id| &mut next_in_loop[id.0 as usize]);
            let position = *next;
            *next += size;
            if let Some(LoopId(index)) = headed {
                self.loops[index as usize].span = position..position + size;
                next_in_loop[index as usize] = position + 1;
            }
            self.positions[node] = position;
            self.order[position as usize] = node;
        }
    }

    /// Every loop, each before those within it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.loops.len() as u32).rev().map(LoopId)
    }

    /// Whether every cycle is a natural loop. A cycle with two ways in is not in the forest.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// The innermost loop that holds a block. A header lies in its own loop.
    #[inline]
    pub fn innermost(&self, node: Node) -> Option<LoopId> {
        self.innermost[node]
    }

    /// The loop that a block is the header of.
    pub fn headed_by(&self, node: Node) -> Option<LoopId> {
        self.innermost(node).filter(|&id| self[id].header == node)
    }

    /// Whether a block lies in a loop, or in one within it.
    #[inline]
    pub fn contains(&self, id: LoopId, node: Node) -> bool {
        self[id].span.contains(&self.positions[node])
    }

    /// The outermost loop that a path from one block has to enter to get to another.
    #[inline]
    pub fn entered(&self, from: Node, to: Node) -> Option<LoopId> {
        let enclosing = std::iter::successors(self.innermost(to), |&id| self[id].parent);
        enclosing.take_while(|&id| !self.contains(id, from)).last()
    }

    /// The reachable blocks in reverse postorder, except that each loop is one run.
    pub fn order(&self) -> &[Node] {
        &self.order
    }

    /// The blocks of a loop from its header on, in [`order`](Self::order).
    pub fn blocks(&self, id: LoopId) -> &[Node] {
        let Range { start, end } = self[id].span;
        &self.order[start as usize..end as usize]
    }

    /// The edges that leave a loop. Linear in its size.
    pub fn exits(&self, cfg: &Cfg, id: LoopId) -> impl Iterator<Item = Exit> {
        let edges =
            self.blocks(id).iter().flat_map(|&from| cfg.successors(from).iter().map(move |&to| Exit { from, to }));
        edges.filter(move |edge| !self.contains(id, edge.to))
    }
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    #[inline]
    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.0 as usize]
    }
}

/// The root of a loop's set, with path halving.
fn find(parents: &mut [LoopId], mut id: LoopId) -> LoopId {
    while parents[id.0 as usize] != id {
        let grandparent = parents[parents[id.0 as usize].0 as usize];
        parents[id.0 as usize] = grandparent;
        id = grandparent;
    }
    id
}
