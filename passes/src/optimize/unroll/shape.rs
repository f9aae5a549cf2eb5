//! The loops that can be unrolled, and what copying needs to know of each.

use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Exit, LoopId, Loops, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Inst, Module};

/// How many blocks a kernel's loop may have, and how many edges may lead to its exit block. No structure bounds how
/// often a block is looked at for one loop after another, so these keep the work linear.
const MAX_KERNEL_BLOCKS: usize = 256;
const MAX_KERNEL_EXIT_EDGES: usize = 32;

pub(super) struct LoopShape {
    pub id: LoopId,
    /// The exit whose test is counted.
    pub exit: Exit,
    /// From the header on, each after its predecessors. A loop construct includes the blocks that only break.
    pub blocks: Vec<Block>,
    /// Where every exit leads.
    pub merge: Block,
    pub continue_target: Block,
    pub latch: Block,
    /// The block of the counted test, by its place in `blocks`, and where it goes if the loop goes on.
    pub test: usize,
    pub onward: Block,
    pub has_breaks: bool,
    pub has_continues: bool,
}

impl LoopShape {
    /// A loop with one latch and no exit but its test.
    fn new(cfg: &Cfg, loops: &Loops, id: LoopId, exit: Exit, nodes: &[Node]) -> Option<LoopShape> {
        let latch = cfg.block(loops[id].latch()?);
        let has_two_edges = cfg.predecessors(loops[id].header).len() == 2;
        let onward = *cfg.successors(exit.from).iter().find(|&&next| next != exit.to && has_two_edges)?;
        Some(LoopShape {
            id,
            exit,
            blocks: nodes.iter().map(|&node| cfg.block(node)).collect(),
            merge: cfg.block(exit.to),
            continue_target: latch,
            latch,
            test: nodes.iter().position(|&node| node == exit.from)?,
            onward: cfg.block(onward),
            has_breaks: false,
            has_continues: false,
        })
    }

    /// A kernel may declare a loop construct without keeping the rules of one.
    pub(super) fn in_kernel(
        module: &Module,
        cfg: &Cfg,
        constructs: &Constructs,
        loops: &Loops,
        id: LoopId,
    ) -> Option<LoopShape> {
        let header = loops[id].header;
        if loops.blocks(id).len() > MAX_KERNEL_BLOCKS {
            return None;
        }
        let shape = match module.loop_merge(cfg.block(header)) {
            Some(_) if is_closed(cfg, constructs, header) => LoopShape::of_construct(cfg, constructs, loops, id),
            Some(_) => None,
            None => LoopShape::of_natural_loop(module, cfg, loops, id),
        };
        shape.filter(|shape| cfg.predecessors(shape.exit.to).len() <= MAX_KERNEL_EXIT_EDGES)
    }

    /// A loop that has one exit, and no structure or hint to keep.
    fn of_natural_loop(module: &Module, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<LoopShape> {
        let mut exits = loops.exits(cfg, id);
        let exit = exits.next().filter(|_| exits.next().is_none())?;
        let shape = LoopShape::new(cfg, loops, id, exit, loops.blocks(id))?;
        let is_declared = |&block: &Block| module.users(block).any(|user| module.op(user).is_merge());
        let declares = |inst| module.op(inst).is_merge() || module.op(inst) == Op::LoopControlINTEL;
        let is_unstructured = !shape.blocks.iter().any(is_declared) && !shape.insts(module).any(declares);
        (is_unstructured && loops.is_reducible()).then_some(shape)
    }

    /// A loop construct. Its breaks become breaks from a switch around all trips, and its continues from one around each.
    pub(super) fn of_construct(cfg: &Cfg, constructs: &Constructs, loops: &Loops, id: LoopId) -> Option<LoopShape> {
        let header = loops[id].header;
        let merge = constructs.merge(header)?;
        let continue_target = constructs.continue_target(header)?;
        let is_own = |node: Node| node == header || constructs.innermost(node).is_some_and(|it| it.header == header);
        let is_test = |node: Node| {
            is_own(node) && cfg.successors(node).len() == 2 && (node == header || constructs.merge(node).is_none())
        };
        let exits = loops.exits(cfg, id).filter(|exit| exit.to == merge && is_test(exit.from));
        let exit = exits.min_by_key(|exit| constructs.position(exit.from))?;
        let test = exit.from;

        let breaks = cfg.predecessors(merge);
        let continues = if continue_target == header { &[] } else { cfg.predecessors(continue_target) };
        let is_in_body = |&&from: &&Node| constructs.position(from) < constructs.position(continue_target);
        let ends_body = |from: Node| {
            is_own(from)
                && (from == test || cfg.successors(from).iter().all(|&to| to == continue_target || to == merge))
        };
        let mut from_body = continues.iter().filter(is_in_body);
        let has_continues = from_body.next().is_some_and(|&from| !ends_body(from)) || from_body.next().is_some();
        let has_breaks = breaks.len() > 1;

        let is_in_switch = |&node: &Node| {
            constructs.innermost_breakable(node).is_some_and(|it| node != header && it.kind == ConstructKind::Switch)
                || cfg.terminator(node).op == Op::Switch
        };
        let always_tests =
            !has_continues || test == header || Some(test) == loops[id].latch() || cfg.successors(header) == [test];
        let bodies = cfg.successors(header).iter().filter(|&&next| next != merge && next != continue_target).count();
        let owns_merge = breaks.iter().all(|&from| constructs.contains(header, from));
        if !always_tests
            || !owns_merge
            || has_breaks && has_continues
            || test != header && bodies > 1
            || breaks.iter().chain(continues).any(is_in_switch)
        {
            return None;
        }
        let shape = LoopShape::new(cfg, loops, id, exit, constructs.span(header))?;
        Some(LoopShape { continue_target: cfg.block(continue_target), has_breaks, has_continues, ..shape })
    }

    pub(super) fn insts(&self, module: &Module) -> impl Iterator<Item = Inst> {
        self.blocks.iter().flat_map(|&block| module.code(block))
    }
}

/// Whether a construct is entered only at its header, and left only for its merge block.
fn is_closed(cfg: &Cfg, constructs: &Constructs, header: Node) -> bool {
    let span = constructs.span(header);
    let is_inside = |&node: &Node| constructs.contains(header, node);
    let stays = |next: &Node| is_inside(next) || Some(*next) == constructs.merge(header);
    let keeps_the_rules = |&node: &Node| {
        cfg.successors(node).iter().all(stays) && (node == header || cfg.predecessors(node).iter().all(is_inside))
    };
    span.len() <= MAX_KERNEL_BLOCKS && span.iter().all(keeps_the_rules)
}
