//! Structured control flow, in time linear in the graph.
//!
//! In the structural graph a header has edges to its merge block and continue target. One walk in its reverse postorder
//! gives each block its constructs: those that its header prescribes, or else those of the first branch to it. Each
//! other branch is then judged by the constructs of its two ends alone. Dominance follows, since no branch may enter a
//! construct from the side. So does a loop's single back edge: a continue construct can end in no other way, and cannot
//! fork without a selection.

use std::iter::successors;

use spv_opt_ir::Block;
use spv_opt_ir::analysis::{Cfg, Node, NodeMap, Terminator};
use spv_opt_ir::grammar::Op;

use crate::check::{Context, Problem, Result};

/// A construct, by its header.
#[derive(Clone, Copy, PartialEq)]
enum Construct {
    Selection(Node),
    Switch(Node),
    Loop(Node),
    Continue(Node),
}

impl Construct {
    fn header(self) -> Node {
        let (Self::Selection(header) | Self::Switch(header) | Self::Loop(header) | Self::Continue(header)) = self;
        header
    }
}

/// The constructs around a point.
#[derive(Clone, Copy, Default)]
struct Nest {
    innermost: Option<Construct>,
    /// The innermost loop or continue construct.
    looping: Option<Construct>,
    /// The header of the innermost switch inside `looping`.
    switch: Option<Node>,
    /// The first block of the case of that switch.
    case: Option<Node>,
    is_in_continue: bool,
    depth: u32,
}

impl Nest {
    fn enter(self, construct: Construct) -> Nest {
        let inside = Nest { innermost: Some(construct), depth: self.depth + 1, ..self };
        match construct {
            Construct::Selection(_) => inside,
            Construct::Switch(header) => Nest { switch: Some(header), case: None, ..inside },
            Construct::Loop(_) | Construct::Continue(_) => {
                let is_in_continue = self.is_in_continue || matches!(construct, Construct::Continue(_));
                Nest { looping: Some(construct), switch: None, case: None, is_in_continue, ..inside }
            }
        }
    }
}

/// What a header makes of a block.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Merge,
    Continue,
    Case,
}

#[derive(Clone, Copy, Default)]
struct Info {
    /// Its place in reverse postorder, from 1. Zero if no path leads to it.
    position: u32,
    /// The header that names it as its merge block, reachable or not.
    merge_of: Option<Node>,
    /// What it is to the reachable header that has to dominate it.
    role: Option<(Role, Node)>,
    /// The first block that branches to it, unless it has a role.
    entered_from: Option<Node>,
    /// Around its label.
    outside: Nest,
    falls_to: Option<Node>,
    is_fallen_to: bool,
    /// Whether a merge instruction or a choice of paths has named it yet.
    is_announced: bool,
}

struct Structure<'a> {
    context: &'a Context<'a>,
    cfg: &'a Cfg,
    blocks: NodeMap<Info>,
    switches: Vec<Node>,
}

pub(super) fn check(context: &Context, cfg: &Cfg) -> Result {
    let order = cfg.structural_order();
    let mut structure = Structure { context, cfg, blocks: NodeMap::new(cfg, Info::default()), switches: Vec::new() };
    order.iter().zip(1..).for_each(|(&node, position)| structure.blocks[node].position = position);
    cfg.nodes().try_for_each(|node| structure.declare(node).map_err(structure.at(node)))?;
    order.iter().try_for_each(|&node| structure.visit(node).map_err(structure.at(node)))?;
    structure.switches.iter().try_for_each(|&node| structure.case_order(node).map_err(structure.at(node)))?;
    if order.len() < cfg.len() { structure.unreachable_cycles() } else { Ok(()) }
}

impl<'a> Structure<'a> {
    fn block(&self, node: Node) -> Block {
        self.cfg.block(node)
    }

    /// Places a problem at the terminator of a block, unless it has its place.
    fn at(&self, node: Node) -> impl FnOnce(Problem) -> Problem + use<'a> {
        let context = self.context;
        let cfg = self.cfg;
        move |problem| problem.at(context.last(cfg.block(node)).unwrap_or(cfg.block(node).0))
    }

    /// Where the terminator leads, in its order.
    fn targets(&self, node: Node) -> impl Iterator<Item = Node> + use<'a> {
        self.cfg.successors(node).iter().copied()
    }

    fn declare(&mut self, header: Node) -> Result {
        let Terminator { merge: Some(merge), continue_target, .. } = self.cfg.terminator(header) else { return Ok(()) };
        if let Some(other) = self.blocks[merge].merge_of.replace(header) {
            fail!("merge-block", "{} is the merge block of {} already", self.block(merge), self.block(other));
        }
        if self.blocks[header].position == 0 {
            return Ok(());
        }
        self.claim(header, merge, Role::Merge)?;
        let continue_target = continue_target.filter(|&target| target != header && target != merge);
        continue_target.map_or(Ok(()), |target| self.claim(header, target, Role::Continue))
    }

    /// Gives a later block its role, if nothing else has entered or named it.
    #[inline]
    fn claim(&mut self, header: Node, node: Node, role: Role) -> Result {
        let position = self.blocks[header].position;
        let info = &mut self.blocks[node];
        let is_free = info.position > position && info.entered_from.is_none() && info.role.is_none();
        info.role = Some((role, header));
        if is_free { Ok(()) } else { Err(self.not_dominated(header, node, role)) }
    }

    #[cold]
    fn not_dominated(&self, header: Node, node: Node, role: Role) -> Problem {
        let (code, role) = match role {
            Role::Merge => ("construct-entry", "merge block"),
            Role::Continue => ("construct-entry", "continue target"),
            Role::Case => ("switch-case", "case"),
        };
        self.at(header)(problem!(code, "{} does not dominate its {} {}", self.block(header), role, self.block(node)))
    }

    /// A block whose constructs are known, and its branches.
    fn visit(&mut self, node: Node) -> Result {
        let outside = self.blocks[node].outside;
        let limit = self.context.limits.control_flow_nesting_depth;
        ensure!(outside.depth <= limit, "limit", "control flow nests deeper than the limit of {}", limit);
        let Terminator { op, merge, continue_target, .. } = self.cfg.terminator(node);
        let inside = merge.map_or(Ok(outside), |merge| self.open(node, merge, outside))?;
        let is_selection = merge.is_some() && continue_target.is_none();
        ensure!(is_selection || op != Op::Switch, "unstructured-selection", "this {} needs an OpSelectionMerge", op);
        let mut new_paths = 0;
        for target in self.targets(node) {
            self.edge(node, &inside, target)?;
            if op != Op::Branch {
                new_paths += u32::from(!std::mem::replace(&mut self.blocks[target].is_announced, true));
            }
        }
        ensure!(is_selection || new_paths <= 1, "unstructured-selection", "this {} needs an OpSelectionMerge", op);
        let is_stuck = inside.is_in_continue && !op.is_branch();
        ensure!(!is_stuck, "continue-exit", "a continue construct must reach its back edge, but this is an {}", op);
        Ok(())
    }

    /// Places the blocks that a header names, and returns the constructs around its terminator.
    fn open(&mut self, header: Node, merge: Node, outside: Nest) -> Result<Nest> {
        let Terminator { op, continue_target, .. } = self.cfg.terminator(header);
        self.blocks[merge].outside = outside;
        self.blocks[merge].is_announced = true;
        if let Some(target) = continue_target {
            self.blocks[target].is_announced = true;
            if target == header {
                return Ok(outside.enter(Construct::Continue(header)));
            }
            self.blocks[target].outside = outside.enter(Construct::Continue(header));
            return Ok(outside.enter(Construct::Loop(header)));
        }
        if op != Op::Switch {
            return Ok(outside.enter(Construct::Selection(header)));
        }
        let inside = outside.enter(Construct::Switch(header));
        for case in self.targets(header).filter(|&target| target != merge) {
            self.claim(header, case, Role::Case)?;
            self.blocks[case].outside = Nest { case: Some(case), ..inside };
        }
        self.switches.push(header);
        Ok(inside)
    }

    /// A branch out of `nest`.
    fn edge(&mut self, from: Node, nest: &Nest, to: Node) -> Result {
        if self.blocks[to].position <= self.blocks[from].position {
            return self.back_edge(from, nest, to);
        }
        let target = &mut self.blocks[to];
        let is_allowed = match target.role {
            None if *target.entered_from.get_or_insert(from) == from => {
                target.outside = *nest;
                true
            }
            None => (target.outside.innermost, target.outside.case) == (nest.innermost, nest.case),
            Some((Role::Merge, header)) => match nest.innermost {
                Some(Construct::Continue(own)) => own == header && self.targets(from).any(|each| each == header),
                Some(Construct::Selection(own)) if own == header => true,
                _ => nest.switch == Some(header) || nest.looping == Some(Construct::Loop(header)),
            },
            Some((Role::Continue, header)) => nest.looping == Some(Construct::Loop(header)),
            Some((Role::Case, header)) if nest.innermost == Some(Construct::Switch(header)) => {
                return nest.case.map_or(Ok(()), |case| self.fall_through(case, to));
            }
            Some((Role::Case, _)) => false,
        };
        if is_allowed { Ok(()) } else { Err(self.stray_branch(from, nest, to)) }
    }

    #[cold]
    fn stray_branch(&self, from: Node, nest: &Nest, to: Node) -> Problem {
        let Info { role, entered_from, outside, .. } = self.blocks[to];
        let name = self.block(to);
        let mut around = successors(nest.innermost, |inner| self.blocks[inner.header()].outside.innermost);
        match role {
            Some((role, header)) if around.all(|each| each.header() != header) => self.not_dominated(header, to, role),
            None if outside.innermost == nest.innermost => {
                self.at(to)(problem!("switch-case", "several cases lead to {}, which starts none", name))
            }
            // Of two branches that disagree, the one from deeper inside is likely to have left its construct.
            _ => self.at(entered_from.filter(|_| outside.depth >= nest.depth).unwrap_or(from))(problem!(
                "construct-exit",
                "the branch to {} enters or leaves a construct in an unstructured way",
                name
            )),
        }
    }

    fn back_edge(&self, from: Node, nest: &Nest, to: Node) -> Result {
        let Terminator { merge, continue_target, .. } = self.cfg.terminator(to);
        let name = self.block(to);
        ensure!(continue_target.is_some(), "back-edge", "a back edge leads to {}, which is no loop header", name);
        let is_latch = nest.innermost == Some(Construct::Continue(to)) && (continue_target != Some(to) || from == to);
        ensure!(is_latch, "back-edge", "the back edge to {} must end that loop's continue construct", name);
        let only_leaves = self.targets(from).all(|each| each == to || Some(each) == merge);
        ensure!(
            only_leaves,
            "continue-exit",
            "the block with the back edge to {} may only repeat or leave the loop",
            name
        );
        Ok(())
    }

    fn fall_through(&mut self, case: Node, to: Node) -> Result {
        match self.blocks[case].falls_to.replace(to) {
            Some(other) if other != to => {
                fail!("switch-case", "the case {} falls through to {} already", self.block(case), self.block(other))
            }
            None if std::mem::replace(&mut self.blocks[to].is_fallen_to, true) => {
                fail!("switch-case", "several cases fall through to {}", self.block(to))
            }
            _ => Ok(()),
        }
    }

    /// The order of a switch's cases, once every branch has been seen.
    fn case_order(&self, header: Node) -> Result {
        let merge = self.cfg.terminator(header).merge;
        let listed = self.context.successors(self.block(header));
        let mut cases = listed.filter_map(|target| self.cfg.node(self.context, target)).peekable();
        let default = cases.next();
        let default_is_listed = cases.clone().any(|case| Some(case) == default);
        while let Some(case) = cases.next() {
            let next = cases.peek().copied();
            let falls_to = match self.blocks[case].falls_to.filter(|_| Some(case) != merge) {
                Some(target) if Some(target) == default && !default_is_listed => self.blocks[target].falls_to,
                target => target,
            };
            if let Some(target) = falls_to.filter(|&target| next != Some(case) && next != Some(target)) {
                let case = self.block(case);
                let target = self.block(target);
                fail!(
                    "switch-order",
                    "the case {} falls through to {}, which must be listed right after it",
                    case,
                    target
                );
            }
        }
        Ok(())
    }

    /// Even where no path leads, a back edge must lead to a loop header.
    fn unreachable_cycles(&self) -> Result {
        let cfg = &self.cfg.structural();
        let mut is_seen = NodeMap::new(cfg, false);
        let mut is_open = NodeMap::new(cfg, false);
        let sources = cfg.nodes().filter(|&node| cfg.predecessors(node).is_empty());
        let mut stack: Vec<(Node, usize)> = Vec::new();
        for root in sources.chain(cfg.nodes()) {
            let mut next = Some(root);
            loop {
                if let Some(node) = next.filter(|&node| !cfg.is_reachable(node) && !is_seen[node]) {
                    is_seen[node] = true;
                    is_open[node] = true;
                    stack.push((node, 0));
                }
                let Some((node, tried)) = stack.last_mut() else { break };
                let node = *node;
                next = cfg.successors(node).get(*tried).copied();
                *tried += 1;
                match next {
                    Some(to) if is_open[to] && cfg.terminator(to).continue_target.is_none() => {
                        if self.targets(node).any(|target| target == to) {
                            let problem = problem!(
                                "back-edge",
                                "a back edge leads to {}, which is no loop header",
                                self.block(to)
                            );
                            return Err(self.at(node)(problem));
                        }
                    }
                    Some(_) => {}
                    None => {
                        is_open[node] = false;
                        stack.pop();
                    }
                }
            }
        }
        Ok(())
    }
}
