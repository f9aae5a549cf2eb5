//! What becomes of the breaks and continues of a trip once it has no loop around it.
//!
//! A continue becomes a break from a switch around the rest of the trip's body. A break cannot leave two switches, so
//! a jump that lies in a switch becomes a continue of a loop that runs once.

use spv_opt_ir::Module;
use spv_opt_ir::analysis::{ConstructKind, Node};
use spv_opt_ir::grammar::Op;

use super::LoopShape;
use crate::util::flow::Flow;

#[derive(Clone, Copy, Default)]
pub(crate) struct Jumps {
    /// The block whose branch starts the switch for the continues, by its place in [`LoopShape::blocks`].
    pub continues_from: Option<usize>,
    /// Whether a break lies in that switch, or in one of the loop's.
    pub breaks_from_switch: bool,
    /// Whether a continue lies in a switch of the loop's, so that a loop has to take the place of that switch.
    pub continues_from_switch: bool,
}

impl Jumps {
    /// None if a break would have to leave the loop that is put around the continues.
    pub(crate) fn of(module: &Module, flow: &Flow, shape: &LoopShape) -> Option<Jumps> {
        let Flow { cfg, constructs, .. } = flow;
        let header = flow.loops[shape.id].header;
        let Some(target) = constructs.continue_target(header) else { return Some(Jumps::default()) };
        // In invalid input, a block before the loop may branch into it.
        let start = constructs.position(header).unwrap_or(0);
        let place = |node| constructs.position(node).and_then(|at| at.checked_sub(start)).unwrap_or(usize::MAX);
        let is_in_switch = |node: Node| {
            let breakable = constructs.innermost_breakable(node).filter(|_| node != header);
            breakable.is_some_and(|it| it.kind == ConstructKind::Switch)
        };
        let is_switch = |node: Node| cfg.terminator(node).op == Op::Switch;
        let ends_body = |from: Node| {
            let leaves_body = |&to: &Node| to == target || cfg.block(to) == shape.merge;
            let is_selection = from != header && constructs.merge(from).is_some();
            shape.is_own(flow, from) && !is_selection && cfg.successors(from).iter().all(leaves_body)
        };

        let in_body = cfg.predecessors(target).iter().copied().filter(|_| target != header);
        let continues: Vec<Node> = in_body.filter(|&from| place(from) < place(target)).collect();
        let forks = shape.forks_at_header(module);
        let is_inner_merge = target != header && constructs.merge_of(target).is_some();
        if is_inner_merge
            || forks && (target == header || shape.is_in_continue_construct(flow))
            || continues.iter().any(|&from| is_switch(from))
            || shape.breaks(module, flow).any(is_switch)
        {
            return None;
        }

        let first = match continues[..] {
            _ if forks => Some(header),
            [only] if ends_body(only) => None,
            _ => continues.iter().copied().min_by_key(|&from| place(from)),
        };
        let mut around = std::iter::successors(first, |&node| Some(constructs.innermost(node)?.header));
        let continues_from = around.find(|&node| shape.is_own(flow, node)).map(place);
        let is_wrapped = |node| continues_from.is_some_and(|start| (start..place(target)).contains(&place(node)));
        let breaks_from_switch = shape.breaks(module, flow).any(|from| is_in_switch(from) || is_wrapped(from));
        let continues_from_switch = continues.iter().any(|&from| is_in_switch(from));
        let is_trapped = continues_from_switch && shape.breaks(module, flow).any(is_wrapped);
        (!is_trapped).then_some(Jumps { continues_from, breaks_from_switch, continues_from_switch })
    }
}
