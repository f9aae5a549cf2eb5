//! Dominators by Lengauer and Tarjan's algorithm, which stays near linear on wide switches and irreducible graphs.

use super::cfg::UNREACHED;
use super::{Cfg, Node, NodeMap};

/// The dominator tree of a [`Cfg`]. Unreachable nodes are not in it.
#[derive(Debug)]
pub struct Dominators {
    tree: NodeMap<TreeNode>,
    preorder: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    idom: Node,
    /// The subtree is `preorder[start..][..size]`.
    start: u32,
    size: u32,
    depth: u32,
}

impl TreeNode {
    const UNREACHABLE: TreeNode = TreeNode { idom: Node::ENTRY, start: UNREACHED, size: 0, depth: 0 };
}

impl Dominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Dominators {
        let vertices = immediate_dominators(cfg);
        let mut tree = NodeMap::new(cfg, TreeNode::UNREACHABLE);
        for vertex in &vertices {
            tree[vertex.node] =
                TreeNode { idom: vertices[vertex.dominator as usize].node, start: 0, size: 1, depth: 0 };
        }
        Dominators::number_subtrees(cfg, tree)
    }

    fn number_subtrees(cfg: &Cfg, mut tree: NodeMap<TreeNode>) -> Dominators {
        // Until the second loop, `start` is the distance from the end of the subtree to the end of its parent's.
        let below_entry = cfg.reverse_postorder().get(1..).unwrap_or_default();
        for &node in below_entry.iter().rev() {
            let TreeNode { idom: parent, size, .. } = tree[node];
            tree[node].start = tree[parent].size - 1;
            tree[parent].size += size;
        }
        let mut preorder = vec![Node::ENTRY; cfg.reverse_postorder().len()];
        for &node in below_entry {
            let own = tree[node];
            let parent = tree[own.idom];
            let start = parent.start + parent.size - own.start - own.size;
            tree[node] = TreeNode { start, depth: parent.depth + 1, ..own };
            preorder[start as usize] = node;
        }
        Dominators { tree, preorder }
    }

    /// Whether every path from the entry to `b` passes `a`. A reachable node dominates itself; an unreachable one
    /// neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, a: Node, b: Node) -> bool {
        let a = self.tree[a];
        let b = self.tree[b];
        b.start.wrapping_sub(a.start) < a.size
    }

    /// The immediate dominator; none for the entry and for unreachable nodes.
    #[inline]
    pub fn idom(&self, node: Node) -> Option<Node> {
        (self.tree[node].depth > 0).then_some(self.tree[node].idom)
    }

    /// How many strict dominators a node has.
    #[inline]
    pub fn depth(&self, node: Node) -> u32 {
        self.tree[node].depth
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
        let TreeNode { start, size, .. } = self.tree[node];
        self.preorder.get(start as usize..).map_or(&[], |rest| &rest[..size as usize])
    }

    /// The nodes that `node` dominates immediately.
    #[inline]
    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let mut rest = self.subtree(node).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.tree[child].size as usize..];
            Some(child)
        })
    }
}

/// A reachable node during the algorithm. Vertices are numbered in the preorder of a depth-first search.
#[derive(Clone, Copy)]
struct Vertex {
    node: Node,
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

fn immediate_dominators(cfg: &Cfg) -> Vec<Vertex> {
    let fresh = |number| Vertex {
        node: Node::ENTRY,
        semi: number,
        best: number,
        ancestor: NONE,
        dominator: 0,
        bucket: NONE,
        next_in_bucket: NONE,
    };
    let mut vertices: Vec<Vertex> = (0..cfg.reverse_postorder().len() as u32).map(fresh).collect();
    cfg.reverse_postorder().iter().for_each(|&node| vertices[cfg.preorder_number(node) as usize].node = node);
    let mut path = Vec::new();
    for number in (1..vertices.len()).rev() {
        let mut semi = NONE;
        // The predecessors that were found earlier are its ancestors, so the latest of them is its parent.
        let mut parent = 0;
        for predecessor in cfg.predecessors(vertices[number].node).iter().map(|&each| cfg.preorder_number(each)) {
            if predecessor < number as u32 {
                semi = semi.min(predecessor);
                parent = parent.max(predecessor);
            } else if predecessor != UNREACHED && predecessor != number as u32 {
                let best = best_ancestor(&mut vertices, predecessor, &mut path);
                semi = semi.min(vertices[best as usize].semi);
            }
        }
        vertices[number] = Vertex { semi, ancestor: parent, dominator: parent, ..vertices[number] };
        // A parent that is the semidominator is the dominator too.
        if semi != parent {
            vertices[number].next_in_bucket = std::mem::replace(&mut vertices[semi as usize].bucket, number as u32);
        }

        let mut waiting = std::mem::replace(&mut vertices[parent as usize].bucket, NONE);
        while waiting != NONE {
            let best = best_ancestor(&mut vertices, waiting, &mut path);
            let is_final = vertices[best as usize].semi == vertices[waiting as usize].semi;
            vertices[waiting as usize].dominator = if is_final { parent } else { best };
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
