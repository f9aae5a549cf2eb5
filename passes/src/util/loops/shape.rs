//! The loops that can be copied, and their blocks.

use spv_opt_ir::analysis::{ConstructKind, Exit, LoopId, Node};
use spv_opt_ir::grammar::{LoopControl, Op};
use spv_opt_ir::{Block, Inst, Module};

use crate::util::flow::Flow;

/// How many blocks a kernel's loop may have, and how many edges may lead to its exit block. No structure bounds how
/// often a block is looked at for one loop after another, so these keep the work linear.
const MAX_KERNEL_BLOCKS: usize = 256;
const MAX_KERNEL_EXIT_EDGES: usize = 32;

/// A loop with one way in and one back edge, which is left only for one block or to end the function.
#[derive(Clone)]
pub(crate) struct LoopShape {
    pub id: LoopId,
    /// From the header on, each after its predecessors. A loop construct includes the blocks that only break.
    pub blocks: Vec<Block>,
    /// Where every exit leads.
    pub merge: Block,
    pub continue_target: Block,
    pub latch: Block,
    /// Whether the header has an `OpLoopMerge`. A kernel needs none.
    pub is_structured: bool,
}

/// A conditional branch of the loop's own that either leads to the merge block or goes on with the trip.
#[derive(Clone, Copy)]
pub(crate) struct ExitTest {
    /// Its block, by its place in [`LoopShape::blocks`].
    pub index: usize,
    pub onward: Block,
}

impl LoopShape {
    /// The function has to be pruned.
    pub(crate) fn of(module: &Module, flow: &Flow, id: LoopId) -> Option<LoopShape> {
        let Flow { cfg, constructs, loops, .. } = flow;
        let header = loops[id].header;
        let latch = loops[id].latch().filter(|_| cfg.predecessors(header).len() == 2)?;
        let (nodes, merge) = match constructs.continue_target(header) {
            // A kernel may declare a loop construct without keeping the rules of one.
            Some(_) if flow.info.is_shader || is_closed(flow, header) => {
                (constructs.span(header), constructs.merge(header)?)
            }
            None if !flow.info.is_shader => (loops.blocks(id), only_exit_block(module, flow, id)?),
            _ => return None,
        };
        if nodes.is_empty() || !flow.info.is_shader && cfg.predecessors(merge).len() > MAX_KERNEL_EXIT_EDGES {
            return None;
        }
        Some(LoopShape {
            id,
            blocks: nodes.iter().map(|&node| cfg.block(node)).collect(),
            merge: cfg.block(merge),
            continue_target: cfg.block(constructs.continue_target(header).unwrap_or(latch)),
            latch: cfg.block(latch),
            is_structured: constructs.continue_target(header).is_some(),
        })
    }

    pub(crate) fn header(&self) -> Block {
        self.blocks[0]
    }

    /// The hints of the loop.
    pub(crate) fn control(&self, module: &Module) -> LoopControl {
        module.loop_merge(self.header()).map_or(LoopControl::None, |declared| declared.control)
    }

    /// The instructions, without debug information.
    pub(crate) fn insts(&self, module: &Module) -> impl Iterator<Item = Inst> {
        self.blocks.iter().flat_map(|&block| module.code(block))
    }

    /// The instructions that a copy takes.
    pub(crate) fn size(&self, module: &Module) -> usize {
        self.blocks.len() + self.insts(module).count()
    }

    /// Whether a block is one of [`blocks`](Self::blocks).
    pub(crate) fn contains(&self, flow: &Flow, node: Node) -> bool {
        match self.is_structured {
            true => flow.constructs.contains(flow.loops[self.id].header, node),
            false => flow.loops.contains(self.id, node),
        }
    }

    /// Whether a block lies in no construct within the loop.
    pub(super) fn is_own(&self, flow: &Flow, node: Node) -> bool {
        let header = flow.loops[self.id].header;
        node == header || !self.is_structured || flow.constructs.innermost(node).is_some_and(|it| it.header == header)
    }

    /// Whether the loop lies in a continue construct, where no block may end in `OpUnreachable`.
    pub(super) fn is_in_continue_construct(&self, flow: &Flow) -> bool {
        let around = |node| flow.constructs.innermost_loop(node);
        let mut constructs = std::iter::successors(around(flow.loops[self.id].header), |inner| around(inner.header));
        constructs.any(|construct| construct.kind == ConstructKind::Continue)
    }

    /// The blocks of the loop that lead to the merge block.
    pub(super) fn breaks(&self, module: &Module, flow: &Flow) -> impl Iterator<Item = Node> {
        let edges = flow.cfg.node(module, self.merge).map_or(&[][..], |merge| flow.cfg.predecessors(merge));
        edges.iter().copied().filter(move |&from| self.contains(flow, from))
    }

    /// Whether the header chooses between two blocks of the body, as only a loop's header may without a selection.
    pub(super) fn forks_at_header(&self, module: &Module) -> bool {
        let is_body = |next: &Block| *next != self.merge && *next != self.continue_target;
        module.successors(self.header()).filter(is_body).count() > 1
    }

    /// The loop's exit and its test, if it has only one, and that is plain.
    pub(crate) fn only_test(&self, module: &Module, flow: &Flow) -> Option<(Exit, ExitTest)> {
        let mut exits = flow.loops.exits(&flow.cfg, self.id);
        let exit = exits.next().filter(|_| exits.next().is_none() && flow.loops.is_reducible())?;
        Some((exit, self.test_at(module, flow, exit)?))
    }

    /// The test at an exit, if the exit is as plain as that.
    pub(crate) fn test_at(&self, module: &Module, flow: &Flow, exit: Exit) -> Option<ExitTest> {
        let block = flow.cfg.block(exit.from);
        let is_plain = flow.cfg.block(exit.to) == self.merge
            && flow.cfg.terminator(exit.from).op == Op::BranchConditional
            && self.is_own(flow, exit.from)
            && (block == self.header() || module.merge_inst(block).is_none())
            && !(self.is_structured && self.forks_at_header(module));
        let onward = module.successors(block).find(|&next| next != self.merge).filter(|_| is_plain)?;
        Some(ExitTest { index: self.blocks.iter().position(|&it| it == block)?, onward })
    }
}

/// Where a loop leads, if it has one exit, and no structure or hint to keep.
fn only_exit_block(module: &Module, flow: &Flow, id: LoopId) -> Option<Node> {
    let Flow { cfg, loops, .. } = flow;
    if loops.blocks(id).len() > MAX_KERNEL_BLOCKS || !loops.is_reducible() {
        return None;
    }
    let mut exits = loops.exits(cfg, id);
    let exit = exits.next().filter(|_| exits.next().is_none())?;
    let is_declared = |block: Block| module.users(block).any(|user| module.op(user).is_merge());
    let declares = |inst| module.op(inst).is_merge() || module.op(inst) == Op::LoopControlINTEL;
    let mut blocks = loops.blocks(id).iter().map(|&node| cfg.block(node));
    blocks.all(|block| !is_declared(block) && !module.insts(block).any(declares)).then_some(exit.to)
}

/// Whether a construct is entered only at its header, and left only for its merge block.
fn is_closed(Flow { cfg, constructs, .. }: &Flow, header: Node) -> bool {
    let span = constructs.span(header);
    let is_inside = |&node: &Node| constructs.contains(header, node);
    let stays = |next: &Node| is_inside(next) || Some(*next) == constructs.merge(header);
    let keeps_the_rules = |&node: &Node| {
        cfg.successors(node).iter().all(stays) && (node == header || cfg.predecessors(node).iter().all(is_inside))
    };
    span.len() <= MAX_KERNEL_BLOCKS && span.iter().all(keeps_the_rules)
}
