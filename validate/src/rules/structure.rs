//! Structured control flow, in time linear in the graph.
//!
//! In the structural graph a header has edges to its merge block and continue target, so it must be their immediate
//! dominator. One walk down the dominator tree then gives each block its innermost construct, and each branch is
//! judged by the constructs of its two ends alone. That a loop has exactly one back edge follows: a continue construct
//! can end in no other way, and cannot fork without a selection.

use spv_opt_ir::analysis::{Cfg, Dominators, Ending, Node, NodeMap};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Func};

use crate::check::{Context, Problem, Verdict};

/// A construct, by its header.
#[derive(Clone, Copy, PartialEq)]
enum Construct {
    Selection(Node),
    Switch(Node),
    Loop(Node),
    Continue(Node),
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

#[derive(Clone, Copy, Default)]
struct Info {
    merge: Option<Node>,
    continue_target: Option<Node>,
    merge_of: Option<Node>,
    continue_of: Option<Node>,
    /// Around its label, and around its terminator. They differ for a header.
    outside: Nest,
    inside: Nest,
    /// Its place in reverse postorder.
    position: u32,
    falls_to: Option<Node>,
    is_fallen_to: bool,
    /// Whether a case of a switch starts here.
    is_case: bool,
    /// Whether a merge instruction or a choice of paths has named it yet.
    is_announced: bool,
}

struct Structure<'a> {
    context: &'a Context<'a>,
    /// The graph of the branches alone, and the structural one.
    branches: &'a Cfg,
    cfg: &'a Cfg,
    dominators: Dominators,
    blocks: NodeMap<Info>,
}

pub(super) fn check(context: &Context, function: Func) -> Verdict {
    let branches = &*context.analyses.cfg(context, function);
    let cfg = &branches.structural();
    let blocks = NodeMap::new(cfg, Info::default());
    let mut structure = Structure { context, branches, cfg, dominators: Dominators::new(cfg), blocks };
    let order = cfg.reverse_postorder();
    cfg.nodes().try_for_each(|node| structure.declare(node).map_err(structure.at(node)))?;
    for (position, &node) in order.iter().enumerate() {
        structure.blocks[node].position = position as u32;
        structure.nest(node).map_err(structure.at(node))?;
    }
    order.iter().try_for_each(|&node| structure.branches(node).map_err(structure.at(node)))?;
    order.iter().try_for_each(|&node| structure.case_order(node).map_err(structure.at(node)))?;
    if order.len() < cfg.len() { structure.unreachable_cycles() } else { Ok(()) }
}

impl<'a> Structure<'a> {
    fn block(&self, node: Node) -> Block {
        self.cfg.block(node)
    }

    /// Places a problem at the terminator of a block.
    fn at(&self, node: Node) -> impl FnOnce(Problem) -> Problem + use<'a> {
        let (context, cfg) = (self.context, self.cfg);
        move |problem| problem.at(context.last(cfg.block(node)).unwrap_or(cfg.block(node).0))
    }

    /// Where the terminator leads, in its order.
    fn targets(&self, node: Node) -> impl Iterator<Item = Node> + use<'a> {
        self.branches.successors(node).iter().copied()
    }

    fn declare(&mut self, header: Node) -> Verdict {
        let Ending { merge: Some(merge), continue_target, .. } = self.cfg.ending(header) else { return Ok(()) };
        if let Some(other) = self.blocks[merge].merge_of.replace(header) {
            fail!("merge-block", "{} is the merge block of {} already", self.block(merge), self.block(other));
        }
        (self.blocks[header].merge, self.blocks[header].continue_target) = (Some(merge), continue_target);
        if !self.cfg.is_reachable(header) {
            return Ok(());
        }
        for (target, role) in
            [(Some(merge), "merge block"), (continue_target.filter(|&it| it != header), "continue target")]
        {
            let Some(target) = target.filter(|&target| self.dominators.parent(target) != Some(header)) else {
                continue;
            };
            fail!("construct-entry", "{} does not dominate its {} {}", self.block(header), role, self.block(target));
        }
        if let Some(target) = continue_target.filter(|&target| target != header) {
            self.blocks[target].continue_of = Some(header);
        }
        Ok(())
    }

    /// Finds the constructs around a block from those around its dominator.
    fn nest(&mut self, node: Node) -> Verdict {
        let own = self.blocks[node];
        let mut outside = Nest::default();
        if let Some(parent) = self.dominators.parent(node) {
            let above = &self.blocks[parent];
            outside = match above.inside.innermost {
                _ if above.merge == Some(node) => above.outside,
                _ if above.continue_target == Some(node) => above.outside.enter(Construct::Continue(parent)),
                Some(Construct::Switch(header)) if header == parent => {
                    ensure!(
                        own.is_case,
                        "switch-case",
                        "several cases lead to {}, which starts none",
                        self.block(node)
                    );
                    Nest { case: Some(node), ..above.inside }
                }
                _ => above.inside,
            };
        }
        let is_switch = || self.cfg.ending(node).op == Op::Switch;
        let inside = match (own.merge, own.continue_target) {
            (None, _) => outside,
            (_, Some(target)) if target == node => outside.enter(Construct::Continue(node)),
            (_, Some(_)) => outside.enter(Construct::Loop(node)),
            _ if is_switch() => {
                for case in self.targets(node).filter(|&target| Some(target) != own.merge) {
                    let is_own = self.dominators.parent(case) == Some(node);
                    ensure!(
                        is_own,
                        "switch-case",
                        "{} does not dominate its case {}",
                        self.block(node),
                        self.block(case)
                    );
                    self.blocks[case].is_case = true;
                }
                outside.enter(Construct::Switch(node))
            }
            _ => outside.enter(Construct::Selection(node)),
        };
        let limit = self.context.limits.control_flow_nesting_depth;
        ensure!(outside.depth <= limit, "limit", "control flow nests deeper than the limit of {}", limit);
        (self.blocks[node].outside, self.blocks[node].inside) = (outside, inside);
        Ok(())
    }

    fn branches(&mut self, node: Node) -> Verdict {
        let Info { merge, continue_target, inside, .. } = self.blocks[node];
        [merge, continue_target].into_iter().flatten().for_each(|target| self.blocks[target].is_announced = true);
        let op = self.cfg.ending(node).op;
        let is_selection = merge.is_some() && continue_target.is_none();
        ensure!(is_selection || op != Op::Switch, "unstructured-selection", "this {} needs an OpSelectionMerge", op);
        let mut new_paths = 0;
        for target in self.targets(node) {
            self.edge(node, target)?;
            if op != Op::Branch {
                new_paths += u32::from(!std::mem::replace(&mut self.blocks[target].is_announced, true));
            }
        }
        ensure!(is_selection || new_paths <= 1, "unstructured-selection", "this {} needs an OpSelectionMerge", op);
        let is_stuck = inside.is_in_continue && !op.is_branch();
        ensure!(!is_stuck, "continue-exit", "a continue construct must reach its back edge, but this is an {}", op);
        Ok(())
    }

    fn edge(&mut self, from: Node, to: Node) -> Verdict {
        let (nest, target, name) = (self.blocks[from].inside, &self.blocks[to], self.block(to));
        if target.position <= self.blocks[from].position {
            ensure!(
                target.continue_target.is_some(),
                "back-edge",
                "a back edge leads to {}, which is no loop header",
                name
            );
            let is_latch =
                nest.innermost == Some(Construct::Continue(to)) && (target.continue_target != Some(to) || from == to);
            ensure!(is_latch, "back-edge", "the back edge to {} must end that loop's continue construct", name);
            let exits = [Some(to), self.blocks[to].merge];
            let only_leaves = self.targets(from).all(|each| exits.contains(&Some(each)));
            ensure!(
                only_leaves,
                "continue-exit",
                "the block with the back edge to {} may only repeat or leave the loop",
                name
            );
            return Ok(());
        }
        let is_allowed = match (target.merge_of.filter(|&header| self.cfg.is_reachable(header)), target.continue_of) {
            (Some(header), _) => match nest.innermost {
                Some(Construct::Continue(own)) => own == header && self.targets(from).any(|each| each == header),
                Some(Construct::Selection(own)) if own == header => true,
                _ => nest.switch == Some(header) || nest.looping == Some(Construct::Loop(header)),
            },
            (None, Some(header)) => nest.looping == Some(Construct::Loop(header)),
            (None, None) => target.outside.innermost == nest.innermost,
        };
        ensure!(
            is_allowed,
            "construct-exit",
            "the branch to {} enters or leaves a construct in an unstructured way",
            name
        );
        if let Some(case) = nest.case.filter(|_| target.is_case) {
            self.fall_through(case, to)?;
        }
        Ok(())
    }

    fn fall_through(&mut self, case: Node, to: Node) -> Verdict {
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
    fn case_order(&self, header: Node) -> Verdict {
        let info = &self.blocks[header];
        if info.inside.innermost != Some(Construct::Switch(header)) {
            return Ok(());
        }
        let listed = self.context.successors(self.block(header));
        let mut cases = listed.filter_map(|target| self.cfg.node(self.context, target)).peekable();
        let default = cases.next();
        let default_is_listed = cases.clone().any(|case| Some(case) == default);
        while let Some(case) = cases.next() {
            let next = cases.peek().copied();
            let falls_to = match self.blocks[case].falls_to.filter(|_| Some(case) != info.merge) {
                Some(target) if Some(target) == default && !default_is_listed => self.blocks[target].falls_to,
                target => target,
            };
            if let Some(target) = falls_to.filter(|&target| next != Some(case) && next != Some(target)) {
                let (case, target) = (self.block(case), self.block(target));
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
    fn unreachable_cycles(&self) -> Verdict {
        let cfg = self.cfg;
        let (mut is_seen, mut is_open) = (NodeMap::new(cfg, false), NodeMap::new(cfg, false));
        let sources = cfg.nodes().filter(|&node| cfg.predecessors(node).is_empty());
        let mut stack: Vec<(Node, usize)> = Vec::new();
        for root in sources.chain(cfg.nodes()) {
            let mut next = Some(root);
            loop {
                if let Some(node) = next.filter(|&node| !cfg.is_reachable(node) && !is_seen[node]) {
                    (is_seen[node], is_open[node]) = (true, true);
                    stack.push((node, 0));
                }
                let Some((node, tried)) = stack.last_mut() else { break };
                let node = *node;
                next = cfg.successors(node).get(*tried).copied();
                *tried += 1;
                match next {
                    Some(to) if is_open[to] && self.blocks[to].continue_target.is_none() => {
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
