//! Blocks, branches and phis. The nesting of constructs is in `structure`.

use smallvec::SmallVec;
use spv_opt_ir::analysis::Node;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, LoopMerge, Phi, ReturnValue};
use spv_opt_ir::{Block, Inst};

use super::{alike, constants, functions, module_layout, structure};
use crate::Relax;
use crate::cache::{Holds, Needs};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    Phi, then phi;
    Branch, then branch;
    #[memo] BranchConditional (BOOL), then branch_conditional;
    Switch (INT), then switch;
    SelectionMerge, then selection_merge;
    LoopMerge, then loop_merge;
    Return | ReturnValue, then return_from;
    Unreachable, then ends_block;
    AbortKHR, then abort;
};

/// The rules of a function's graph as a whole.
pub(crate) fn function(context: &Context, body: &Body) -> Result {
    let Some(entry) = body.entry else {
        return functions::linkage(context, body.function).map_err(|problem| problem.at(body.function));
    };
    let unended = |block: Block| problem!("terminator", "the block {} does not end with a terminator", block).at(block);
    if context.terminator(entry).is_none() {
        return Err(unended(entry));
    }
    if let Some(branch) = context.users(entry).find(|&user| context.op(user).is_branch()) {
        return Err(problem!("branch-to-entry", "{} is the first block, so nothing may branch to it", entry).at(branch));
    }
    if context.blocks(body.function).nth(1).is_none() {
        return Ok(());
    }
    let cfg = body.cfg();
    if let Some(node) = cfg.nodes().find(|&node| !cfg.terminator(node).op.is_terminator()) {
        return Err(unended(cfg.block(node)));
    }
    for node in cfg.early_nodes() {
        if let Some(dominator) = body.dominators().idom(node).filter(|&dominator| dominator > node) {
            let block = cfg.block(node);
            let dominator = cfg.block(dominator);
            return Err(problem!("block-order", "{} stands before its dominator {}", block, dominator).at(block));
        }
    }
    if body.needs.contains(Needs::RECONVERGENCE) {
        cfg.nodes()
            .filter(|&node| cfg.predecessors(node).len() > 1)
            .try_for_each(|node| join(context, cfg.block(node)))?;
    }
    if context.is_shader { structure::check(context, cfg) } else { Ok(()) }
}

fn join(context: &Context, block: Block) -> Result {
    let declares = |user| context.op(user).is_merge() || context.op(user) == Op::Switch;
    if context.loop_merge(block).is_some() || context.users(block).any(declares) {
        return Ok(());
    }
    Err(problem!("reconvergence", "under maximal reconvergence, paths cannot join at the ordinary block {}", block)
        .at(block))
}

pub(super) fn phi(c: &Check) -> Result {
    let (phi, ty, Some(block), Some(body)): (Phi, _, _, _) = (c.view()?, c.result()?, c.block(), c.body) else {
        fail!("placement", "a phi stands in a block")
    };
    let is_first = module_layout::code_before(c).is_none_or(|op| op == Op::Phi);
    ensure!(is_first, "placement", "phis must stand at the start of their block");
    ensure!(body.entry != Some(block), "placement", "the first block cannot have a phi");
    constants::is_not_void(c)?;
    if c.holds(ty, Holds::IMAGE_OR_SAMPLER | Holds::SAMPLED_IMAGE) && !c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) {
        let is_opaque = c.op(ty) == Op::TypeSampledImage || c.is_shader && c.constituent_type(ty, 0).is_none();
        ensure!(!is_opaque || c.declares(Capability::BindlessTextureNV), "result-type", "a phi cannot be {}", ty);
    }

    let cfg = body.cfg();
    let Some(node) = cfg.node(c, block) else { return Ok(()) };
    let predecessors = cfg.predecessors(node);
    let mut is_listed = SmallVec::<[bool; 16]>::from_elem(false, predecessors.len());
    for (value, parent) in phi.incoming() {
        let found = c.type_of_value(value)?;
        ensure!(c.is_taken_for(found, ty), "phi-type", "the phi is {}, but its value {} is {}", ty, value, found);
        let from = c.as_block(parent.0).and_then(|parent| cfg.node(c, parent));
        let Some((from, place)) = from.and_then(|from: Node| Some((from, predecessors.binary_search(&from).ok()?)))
        else {
            fail!("phi-parents", "{} does not branch to {}", parent, block)
        };
        ensure!(!std::mem::replace(&mut is_listed[place], true), "phi-parents", "{} is listed twice", parent);
        if let Some(home) = c.block_of(value).filter(|_| cfg.is_reachable(from)) {
            let dominates = cfg.node(c, home).is_some_and(|home| body.dominators().dominates(home, from));
            ensure!(dominates, "dominance", "{} is defined in {}, which does not dominate {}", value, home, parent);
        }
    }
    match is_listed.iter().position(|&is_listed| !is_listed) {
        Some(place) => fail!("phi-parents", "the phi has no value for {}", cfg.block(predecessors[place])),
        None => Ok(()),
    }
}

#[inline]
pub(super) fn ends_block(c: &Check) -> Result {
    ensure!(c.next(c.inst).is_none(), "terminator", "{} must be the last instruction of its block", c.op);
    Ok(())
}

#[inline]
fn is_block(c: &Check, target: Inst) -> Result {
    ensure!(c.op(target) == Op::Label, "not-a-block", "expected a block, but {} is an {}", target, c.op(target));
    Ok(())
}

/// Every id after the first `skipped` operands is a block.
#[inline]
fn targets(c: &Check, skipped: usize) -> Result {
    c.operands.iter().skip(skipped).filter_map(|operand| operand.id()).try_for_each(|target| is_block(c, target))
}

fn branch(c: &Check) -> Result {
    ends_block(c)?;
    targets(c, 0)
}

fn branch_conditional(c: &Check) -> Result {
    let BranchConditional { if_true, if_false, weights, .. } = c.view()?;
    ensure!(
        matches!(weights.len(), 0 | 2),
        "branch-weights",
        "a branch has two weights or none, not {}",
        weights.len()
    );
    let is_needless = if_true == if_false && c.needs(Needs::RECONVERGENCE);
    ensure!(!is_needless, "reconvergence", "under maximal reconvergence, the two targets must differ");
    ends_block(c)?;
    targets(c, 1)
}

fn switch(c: &Check) -> Result {
    let selector = c.type_at(0)?;
    let mut count = 0usize;
    let limit = c.limits.switch_branches;
    for case in c.inner(c.op, 2).operands.split_inclusive(|operand| operand.id().is_some()) {
        constants::literal(c, selector, &case[..case.len() - 1])?;
        count += 1;
    }
    ensure!(count <= limit as usize, "limit", "{} cases exceed the limit of {}", count, limit);
    ends_block(c)?;
    targets(c, 1)
}

/// What both merge instructions have to satisfy.
fn merge(c: &Check, branches: [Op; 2]) -> Result {
    let is_placed = c.next(c.inst).is_some_and(|next| branches.contains(&c.op(next)));
    ensure!(is_placed, "placement", "{} must stand right before an {} or {}", c.op, branches[0], branches[1]);
    targets(c, 0)?;
    let merge = Block(c.id(0)?);
    ensure!(c.block() != Some(merge), "merge-block", "{} cannot be its own merge block", merge);
    Ok(())
}

fn selection_merge(c: &Check) -> Result {
    merge(c, [Op::BranchConditional, Op::Switch])
}

fn loop_merge(c: &Check) -> Result {
    use LoopControl as Control;
    merge(c, [Op::Branch, Op::BranchConditional])?;
    let LoopMerge { merge, continue_target, control, parameters, .. } = c.view()?;
    ensure!(merge != continue_target, "merge-block", "{} cannot be both merge block and continue target", merge);
    let unrolls = control & (Control::Unroll | Control::PeelCount | Control::PartialCount);
    let contradicts = control.contains(Control::DontUnroll) && unrolls != Control::None;
    ensure!(!contradicts, "loop-control", "DontUnroll contradicts {}", unrolls);
    if control.contains(Control::IterationMultiple) {
        let earlier = control & (Control::DependencyLength | Control::MinIterations | Control::MaxIterations);
        let multiple = parameters.get(earlier.0.count_ones() as usize);
        ensure!(multiple != Some(0), "loop-control", "IterationMultiple must be above zero");
    }
    Ok(())
}

fn return_from(c: &Check) -> Result {
    ends_block(c)?;
    let Some(returns) = c.body.and_then(|body| c.type_of(body.function)) else { return Ok(()) };
    let is_void = c.op(returns) == Op::TypeVoid;
    match c.module.view(c.inst).map(|ReturnValue { value, .. }| value) {
        None => ensure!(is_void, "return-type", "the function returns {}, but this returns nothing", returns),
        Some(value) => {
            let found = c.type_of_value(value)?;
            ensure!(!is_void, "return-type", "the function returns nothing, but this returns {}", value);
            ensure!(found == returns, "return-type", "the function returns {}, but {} is {}", returns, value, found);
        }
    }
    Ok(())
}

fn abort(c: &Check) -> Result {
    let stated = c.type_operand(0)?;
    let found = c.type_at(1)?;
    ensure!(!c.holds(stated, Holds::ABSTRACT), "operand-type", "a message has a concrete type, not {}", stated);
    let fits = alike::match_logically(c, stated, found);
    ensure!(fits, "operand-type", "the message must match {} logically, but is {}", stated, found);
    ends_block(c)
}
