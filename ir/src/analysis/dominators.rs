//! Dominators in one pass where that suffices. Else by Lengauer and Tarjan's algorithm, which stays near linear on wide
//! switches and irreducible graphs.

use smallvec::SmallVec;

use super::cfg::{UNREACHED, search};
use super::{Cfg, Node, NodeMap};

/// The dominator tree of a [`Cfg`]. Unreachable nodes are not in it.
#[derive(Debug)]
pub struct Dominators {
    places: NodeMap<Place>,
    preorder: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    parent: Node,
    /// The subtree is `preorder[start..][..size]`.
    start: u32,
    size: u32,
    depth: u32,
}

impl Place {
    const NOWHERE: Place = Place { parent: Node::ENTRY, start: UNREACHED, size: 0, depth: 0 };

    fn below(parent: Node, depth: u32) -> Place {
        Place { parent, start: 0, size: 1, depth }
    }
}

impl Dominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Dominators {
        Dominators::in_one_pass(cfg).unwrap_or_else(|| Dominators::by_semidominators(cfg))
    }

    /// A node's parent is where the paths from its earlier predecessors meet, if each later one lies below it.
    /// Gives up rather than walk up the tree for long.
    fn in_one_pass(cfg: &Cfg) -> Option<Dominators> {
        let (mut places, mut steps_left) = (NodeMap::new(cfg, Place::NOWHERE), 8 * cfg.len());
        let mut back_edges = SmallVec::<[(Node, Node); 16]>::new();
        let (&entry, others) = cfg.reverse_postorder().split_first()?;
        places[entry] = Place::below(entry, 0);
        for &node in others {
            let mut meeting = None;
            for mut other in cfg.predecessors(node).iter().copied() {
                if places[other].size == 0 {
                    back_edges.extend(cfg.is_reachable(other).then_some((other, node)));
                    continue;
                }
                let meeting = meeting.get_or_insert(other);
                while *meeting != other {
                    steps_left = steps_left.checked_sub(1)?;
                    let lower = if places[*meeting].depth > places[other].depth { &mut *meeting } else { &mut other };
                    *lower = places[*lower].parent;
                }
            }
            places[node] = Place::below(meeting?, places[meeting?].depth + 1);
        }
        let tree = Dominators::of_parents(cfg, places);
        back_edges.iter().all(|&(from, to)| tree.dominates(to, from)).then_some(tree)
    }

    #[cold]
    fn by_semidominators(cfg: &Cfg) -> Dominators {
        let (search, mut places) = (Numbering::new(cfg), NodeMap::new(cfg, Place::NOWHERE));
        for (vertex, &(node, _)) in immediate_dominators(cfg, &search).iter().zip(&search.preorder) {
            places[node] = Place::below(search.preorder[vertex.dominator as usize].0, 0);
        }
        Dominators::of_parents(cfg, places)
    }

    fn of_parents(cfg: &Cfg, mut places: NodeMap<Place>) -> Dominators {
        // Until the second loop, `start` is the distance from the end of the subtree to the end of its parent's.
        let below_entry = cfg.reverse_postorder().get(1..).unwrap_or_default();
        for &node in below_entry.iter().rev() {
            let Place { parent, size, .. } = places[node];
            places[node].start = places[parent].size - 1;
            places[parent].size += size;
        }
        let mut preorder = vec![Node::ENTRY; cfg.reverse_postorder().len()];
        for &node in below_entry {
            let (own, parent) = (places[node], places[places[node].parent]);
            let start = parent.start + parent.size - own.start - own.size;
            places[node] = Place { start, depth: parent.depth + 1, ..own };
            preorder[start as usize] = node;
        }
        Dominators { places, preorder }
    }

    /// Whether every path from the entry to `b` passes `a`. A reachable node dominates itself; an unreachable one
    /// neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, a: Node, b: Node) -> bool {
        let (a, b) = (self.places[a], self.places[b]);
        b.start.wrapping_sub(a.start) < a.size
    }

    /// The immediate dominator; none for the entry and for unreachable nodes.
    #[inline]
    pub fn idom(&self, node: Node) -> Option<Node> {
        (self.places[node].depth > 0).then_some(self.places[node].parent)
    }

    /// How many strict dominators a node has.
    #[inline]
    pub fn depth(&self, node: Node) -> u32 {
        self.places[node].depth
    }

    /// The reachable nodes, each followed by those that it dominates. Siblings come in reverse postorder, so in a
    /// reducible graph a node also comes after its predecessors, except along back edges.
    #[inline]
    pub fn preorder(&self) -> &[Node] {
        &self.preorder
    }

    /// The nodes that `node` dominates, itself first, in [`preorder`](Self::preorder).
    #[inline]
    pub fn subtree(&self, node: Node) -> &[Node] {
        let Place { start, size, .. } = self.places[node];
        self.preorder.get(start as usize..).map_or(&[], |rest| &rest[..size as usize])
    }

    /// The nodes that `node` dominates immediately.
    #[inline]
    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let mut rest = self.subtree(node).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.places[child].size as usize..];
            Some(child)
        })
    }
}

/// A reachable node during the algorithm. Every field is a preorder number of the depth-first search.
#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    /// The vertex with the least `semi` on the compressed path to `ancestor`.
    best: u32,
    ancestor: u32,
    dominator: u32,
    /// The first vertex whose semidominator this is, and the next one with the same semidominator as this.
    bucket: u32,
    next_in_bucket: u32,
}

const NONE: u32 = u32::MAX;

/// The preorder of a depth-first search from the entry.
struct Numbering {
    /// Each reachable node, with the number of its parent.
    preorder: Vec<(Node, u32)>,
    /// The inverse of `preorder`, with `UNREACHED` for the other nodes.
    numbers: NodeMap<u32>,
}

impl Numbering {
    fn new(cfg: &Cfg) -> Numbering {
        let mut numbering = Numbering { preorder: Vec::new(), numbers: NodeMap::new(cfg, UNREACHED) };
        let enter = |Numbering { preorder, numbers }: &mut Numbering, node, parent| {
            let is_new = numbers[node] == UNREACHED;
            if is_new {
                numbers[node] = preorder.len() as u32;
                preorder.push((node, numbers[parent]));
            }
            is_new
        };
        if !cfg.is_empty() {
            search(&mut numbering, |_, node, tried| cfg.successors(node).get(tried).copied(), enter, |_, _| {});
        }
        numbering
    }
}

fn immediate_dominators(cfg: &Cfg, search: &Numbering) -> Vec<Vertex> {
    let fresh = |number| Vertex {
        semi: number,
        best: number,
        ancestor: NONE,
        dominator: 0,
        bucket: NONE,
        next_in_bucket: NONE,
    };
    let mut vertices: Vec<Vertex> = (0..search.preorder.len() as u32).map(fresh).collect();
    let mut path = Vec::new();
    for (number, &(node, parent)) in search.preorder.iter().enumerate().skip(1).rev() {
        let mut semi = parent;
        for predecessor in cfg.predecessors(node).iter().map(|&each| search.numbers[each]) {
            if predecessor != UNREACHED {
                let best = best_ancestor(&mut vertices, predecessor, &mut path);
                semi = semi.min(vertices[best as usize].semi);
            }
        }
        let next_in_bucket = std::mem::replace(&mut vertices[semi as usize].bucket, number as u32);
        vertices[number] = Vertex { semi, ancestor: parent, next_in_bucket, ..vertices[number] };

        let mut waiting = std::mem::replace(&mut vertices[parent as usize].bucket, NONE);
        while waiting != NONE {
            let best = best_ancestor(&mut vertices, waiting, &mut path);
            let is_settled = vertices[best as usize].semi == vertices[waiting as usize].semi;
            vertices[waiting as usize].dominator = if is_settled { parent } else { best };
            waiting = vertices[waiting as usize].next_in_bucket;
        }
    }
    for number in 1..vertices.len() {
        let Vertex { semi, dominator, .. } = vertices[number];
        if dominator != semi {
            vertices[number].dominator = vertices[dominator as usize].dominator;
        }
    }
    vertices
}

/// The vertex with the least semidominator between `start` and the root of its tree. Compresses the path.
#[inline]
fn best_ancestor(vertices: &mut [Vertex], start: u32, path: &mut Vec<usize>) -> u32 {
    let mut at = start as usize;
    while vertices.get(vertices[at].ancestor as usize).is_some_and(|ancestor| ancestor.ancestor != NONE) {
        path.push(at);
        at = vertices[at].ancestor as usize;
    }
    while let Some(below) = path.pop() {
        let above = vertices[vertices[below].ancestor as usize];
        if vertices[above.best as usize].semi < vertices[vertices[below].best as usize].semi {
            vertices[below].best = above.best;
        }
        vertices[below].ancestor = above.ancestor;
    }
    vertices[start as usize].best
}
