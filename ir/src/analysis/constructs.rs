//! The nesting of structured control flow.

use super::cfg::{UNREACHED, search};
use super::{Cfg, Node, NodeMap, Terminator};
use crate::grammar::Op;

/// What kind of construct a block lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConstructKind {
    /// The arms of an `OpBranchConditional`.
    Selection,
    /// The cases of an `OpSwitch`.
    Switch,
    /// A loop without its continue construct.
    Loop,
    /// The continue construct of a loop.
    Continue,
}

/// A construct, named by the block that holds its merge instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Construct {
    /// The block with the merge instruction.
    pub header: Node,
    /// Which part of what the header declares.
    pub kind: ConstructKind,
}

#[derive(Clone, Copy, Debug, Default)]
struct Nest {
    merge: Option<Node>,
    continue_target: Option<Node>,
    merge_of: Option<Node>,
    continue_of: Option<Node>,
    innermost: Option<Construct>,
    innermost_loop: Option<Construct>,
    innermost_breakable: Option<Construct>,
}

/// Which constructs each block lies in. A header counts as lying outside its own construct.
///
/// The answers mean something only for valid structured control flow. Without merge instructions, as in most kernels,
/// no block lies in any construct.
#[derive(Debug)]
pub struct Constructs {
    nests: NodeMap<Nest>,
    order: Vec<Node>,
    positions: NodeMap<u32>,
}

impl Constructs {
    /// Finds the constructs of the function that `cfg` was made of.
    pub fn new(cfg: &Cfg) -> Constructs {
        let nests = NodeMap::new(cfg, Nest::default());
        let positions = NodeMap::new(cfg, UNREACHED);
        let mut constructs = Constructs { nests, order: Vec::with_capacity(cfg.len()), positions };
        for node in cfg.nodes() {
            let Terminator { merge, continue_target, .. } = cfg.terminator(node);
            constructs.nests[node].merge = merge;
            constructs.nests[node].continue_target = continue_target;
        }
        // Searching the merge block first puts it after the construct, and the continue construct after the body.
        let next = |_: &Constructs, node, tried: usize| {
            let Terminator { merge, continue_target, .. } = cfg.terminator(node);
            let declared = usize::from(merge.is_some()) + usize::from(continue_target.is_some());
            match tried.checked_sub(declared) {
                Some(tried) => cfg.successors(node).iter().rev().nth(tried).copied(),
                None => merge.filter(|_| tried == 0).or(continue_target),
            }
        };
        if !cfg.is_empty() {
            let enter = |it: &mut Constructs, node| std::mem::replace(&mut it.positions[node], 0) == UNREACHED;
            search(&mut constructs, next, enter, |it, node| it.order.push(node));
        }
        constructs.order.reverse();

        let mut current = None;
        for position in 0..constructs.order.len() {
            let node = constructs.order[position];
            constructs.positions[node] = position as u32;
            current = constructs.enter(cfg, node, current);
        }
        constructs
    }

    /// Places `node`, which follows a block in `current`. Returns the construct that the next block is in by default.
    fn enter(&mut self, cfg: &Cfg, node: Node, current: Option<Construct>) -> Option<Construct> {
        let Nest { merge, continue_target, merge_of, continue_of, .. } = self.nests[node];
        let innermost = match (continue_of, merge_of) {
            (Some(header), _) => Some(Construct { header, kind: ConstructKind::Continue }),
            (None, Some(header)) => self.nests[header].innermost,
            (None, None) => current,
        };
        if let Some(Construct { header, kind }) = innermost {
            let Nest { innermost_loop, innermost_breakable, .. } = self.nests[header];
            let own = &mut self.nests[node];
            own.innermost = innermost;
            (own.innermost_loop, own.innermost_breakable) = match kind {
                ConstructKind::Selection => (innermost_loop, innermost_breakable),
                ConstructKind::Switch => (innermost_loop, innermost),
                ConstructKind::Loop | ConstructKind::Continue => (innermost, innermost),
            };
        }

        let Some(merge) = merge else { return innermost };
        self.nests[merge].merge_of = Some(node);
        let kind = match continue_target {
            Some(target) => {
                self.nests[target].continue_of.get_or_insert(node);
                if target == node { ConstructKind::Continue } else { ConstructKind::Loop }
            }
            None if cfg.terminator(node).op == Op::Switch => ConstructKind::Switch,
            None => ConstructKind::Selection,
        };
        Some(Construct { header: node, kind })
    }

    /// The blocks that branches or merge instructions lead to, in structured order: each construct is one run that
    /// starts with its header, ends with its continue construct, and is followed by its merge block.
    #[inline]
    pub fn order(&self) -> &[Node] {
        &self.order
    }

    /// A block's place in [`order`](Self::order), if it has one.
    #[inline]
    pub fn position(&self, node: Node) -> Option<usize> {
        Some(self.positions[node]).filter(|&position| position != UNREACHED).map(|position| position as usize)
    }

    /// The blocks from a header up to its merge block, in structured order.
    pub fn span(&self, header: Node) -> &[Node] {
        let range = self.position(header).zip(self.merge(header).and_then(|merge| self.position(merge)));
        range.and_then(|(start, end)| self.order.get(start..end)).unwrap_or_default()
    }

    /// Whether `node` is in the [`span`](Self::span) of `header`.
    #[inline]
    pub fn contains(&self, header: Node, node: Node) -> bool {
        self.merge(header)
            .is_some_and(|merge| (self.positions[header]..self.positions[merge]).contains(&self.positions[node]))
    }

    /// The merge block that a header declares.
    #[inline]
    pub fn merge(&self, header: Node) -> Option<Node> {
        self.nests[header].merge
    }

    /// The continue target that a loop header declares.
    #[inline]
    pub fn continue_target(&self, header: Node) -> Option<Node> {
        self.nests[header].continue_target
    }

    /// The header whose merge block this is.
    #[inline]
    pub fn merge_of(&self, node: Node) -> Option<Node> {
        self.nests[node].merge_of
    }

    /// The header of the loop whose continue target this is. If it is its own as well, that of the loop around it.
    #[inline]
    pub fn continue_of(&self, node: Node) -> Option<Node> {
        self.nests[node].continue_of
    }

    /// The innermost construct around a block.
    #[inline]
    pub fn innermost(&self, node: Node) -> Option<Construct> {
        self.nests[node].innermost
    }

    /// The innermost loop or continue construct around a block.
    #[inline]
    pub fn innermost_loop(&self, node: Node) -> Option<Construct> {
        self.nests[node].innermost_loop
    }

    /// The innermost loop, continue construct or switch around a block: what a `break` would leave.
    #[inline]
    pub fn innermost_breakable(&self, node: Node) -> Option<Construct> {
        self.nests[node].innermost_breakable
    }
}
