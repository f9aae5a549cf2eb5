//! Leaves a function one return, outside every construct.
//!
//! In a shader the body becomes the one case of a switch, and a return a break from it. From within a loop or another
//! switch, a return sets a flag and breaks, and a test after that construct breaks on.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::{Cfg, Constructs, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::ReturnValue;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operands, Position, operands};
use spv_opt_validate::Relax;

use crate::Context;
use crate::limits::Depths;
use crate::util::branches::{set_merge_block, switch_to};
use crate::util::phis::{fit_phis, split_predecessors};
use crate::util::prune::{prune, put_in_order};
use crate::util::repair::{can_restore_dominance, localize_opaque_values, restore_dominance};
use crate::util::values::Insts;

/// Why a function keeps its returns.
pub(crate) enum Obstacle {
    Unsupported,
    /// The switch around its body would nest it too deep.
    Nesting,
}

pub(crate) fn merge(editor: &mut Editor, cx: &Context, function: Func) -> Result<(), Obstacle> {
    if editor.blocks(function).nth(1).is_none() {
        return Ok(());
    }
    let is_structured = editor.info().is_shader;
    let max_depth = cx.settings.validation.limits.control_flow_nesting_depth;
    // Until HLSL is legalized, a variable may hold anything.
    let can_store_all = cx.relaxed.contains(Relax::BEFORE_HLSL_LEGALIZATION | Relax::HLSL_TYPES);
    prune(editor, function);
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    let is_return = |&node: &Node| editor.last(cfg.block(node)).is_some_and(|last| editor.op(last).is_return());
    let returns: Vec<Node> = cfg.nodes().filter(is_return).collect();
    if returns.len() <= 1 && returns.iter().all(|&node| constructs.innermost(node).is_none()) {
        return Ok(());
    }
    let ty = editor.type_of(function).filter(|&ty| editor.op(ty) != Op::TypeVoid);
    let is_nested = returns.iter().any(|&node| constructs.innermost_breakable(node).is_some());
    if ty.is_some_and(|ty| !can_store_all && !editor.is_first_class(ty))
        || is_nested && !(is_structured && (can_store_all || can_restore_dominance(editor, function)))
        || !is_structured && cfg.nodes().any(|node| constructs.merge(node).is_some())
    {
        return Err(Obstacle::Unsupported);
    }
    if is_structured && cfg.len() > max_depth as usize && Depths::of_function(editor, function).deepest() >= max_depth {
        return Err(Obstacle::Nesting);
    }

    let exit = editor.add_block(Position::EndOfFunction(function));
    let result = ty.map(|ty| editor.add_local(function, ty));
    match result {
        Some(variable) => {
            editor.inherit_precision(function.0, variable);
            let value = editor.at(Position::End(exit)).load(variable);
            editor.at(Position::End(exit)).return_value(value);
        }
        None => _ = editor.at(Position::End(exit)).return_void(),
    }
    let flag = is_nested.then(|| {
        let ty = editor.bool_type();
        editor.add_local(function, ty)
    });
    let mut exits = Exits {
        cfg: &cfg,
        constructs: &constructs,
        exit,
        flag,
        tests: FxHashMap::default(),
        new_edges: BTreeMap::new(),
    };
    for node in returns {
        let block = cfg.block(node);
        let target = exits.target_from(editor, node);
        let Some(last) = editor.last(block) else { continue };
        if let Some((variable, value)) = result.zip(returned_value(editor, last)) {
            editor.at(Position::Before(last)).store(variable, value);
        }
        if target != exit {
            exits.set_flag(editor, Position::Before(last), true);
        }
        editor.rewrite(last, Op::Branch, operands![target]);
        exits.new_edges.entry(target).or_default().push(block);
    }
    exits.new_edges.iter().for_each(|(&to, sources)| add_undefined_entries(editor, sources, to));
    if is_structured {
        wrap_in_switch(editor, cfg.block(Node::ENTRY), &exits);
    }
    put_in_order(editor, function);
    if is_nested {
        restore_dominance(editor, function);
    }
    localize_opaque_values(editor, function);
    Ok(())
}

/// Lets each merge block that nothing reaches go on to the merge block around it. Then the function may be inlined into a
/// continue construct, where every path has to lead to the back edge.
pub(crate) fn close_dead_ends(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    let mut targets = BTreeSet::new();
    for node in cfg.nodes().filter(|&node| !cfg.is_reachable(node) && cfg.terminator(node).op == Op::Unreachable) {
        let around = constructs.innermost(node).and_then(|construct| constructs.merge(construct.header));
        if let Some((last, next)) = editor.last(cfg.block(node)).zip(around) {
            editor.rewrite(last, Op::Branch, operands![cfg.block(next)]);
            targets.insert(cfg.block(next));
        }
    }
    targets.into_iter().for_each(|target| fit_phis(editor, target));
}

struct Exits<'a> {
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    exit: Block,
    flag: Option<Inst>,
    /// For the header of each construct that a return leaves, its merge block, which tests the flag.
    tests: FxHashMap<Node, Block>,
    /// The new predecessors of each block.
    new_edges: BTreeMap<Block, Vec<Block>>,
}

impl Exits<'_> {
    fn set_flag(&self, editor: &mut Editor, at: Position, value: bool) {
        if let Some(flag) = self.flag {
            let ty = editor.bool_type();
            let value = editor.constant(ty, value.into());
            editor.at(at).store(flag, value);
        }
    }

    /// Where a return in a block goes. Adds the tests on its way out.
    fn target_from(&mut self, editor: &mut Editor, node: Node) -> Block {
        let around = |node| self.constructs.innermost_breakable(node).map(|construct| construct.header);
        let headers: Vec<Node> = std::iter::successors(around(node), |&header| around(header)).collect();
        headers.into_iter().rev().fold(self.exit, |outer, header| self.test_after(editor, header, outer))
    }

    fn test_after(&mut self, editor: &mut Editor, header: Node, outer: Block) -> Block {
        if let Some(&test) = self.tests.get(&header) {
            return test;
        }
        let (Some(merge), Some(flag)) = (self.constructs.merge(header), self.flag) else { return outer };
        let is_inside =
            |module: &Module, block| self.cfg.node(module, block).is_none_or(|it| self.constructs.contains(header, it));
        let rest = self.cfg.block(merge);
        let sources: BTreeSet<Block> = editor.predecessors(rest).filter(|&block| is_inside(editor, block)).collect();
        let test = split_predecessors(editor, rest, |from| sources.contains(&from));
        if let Some(declaration) = editor.merge_inst(self.cfg.block(header)) {
            set_merge_block(editor, declaration, test);
        }
        let returned = editor.at(editor.end_of_code(test)).load(flag);
        if let Some(branch) = editor.last(test) {
            editor.rewrite(branch, Op::BranchConditional, operands![returned, outer, rest]);
        }
        self.new_edges.entry(outer).or_default().push(test);
        self.tests.insert(header, test);
        test
    }
}

/// Returns take no part in what a phi chooses.
fn add_undefined_entries(editor: &mut Editor, sources: &[Block], to: Block) {
    for phi in editor.phis(to).collect::<Insts>() {
        let Some(ty) = editor.type_of(phi) else { continue };
        let mut entries = Operands::from_slice(editor.operands(phi));
        let nothing = editor.undef(ty);
        sources.iter().for_each(|&from| entries.extend_from_slice(operands![nothing, from]));
        editor.set_operands(phi, &entries);
    }
}

fn wrap_in_switch(editor: &mut Editor, entry: Block, exits: &Exits) {
    let Position::Before(first) = editor.start_of_code(entry) else { return };
    let definition =
        editor.insts(entry).find(|&inst| matches!(editor.debug_op(inst), Some((DebugOp::FunctionDefinition, _))));
    let body = editor.split_block(first);
    if let Some(definition) = definition {
        editor.move_to(definition, Position::End(entry));
    }
    exits.set_flag(editor, Position::End(entry), false);
    switch_to(editor, entry, body, exits.exit);
}

pub(crate) fn returned_value(module: &Module, exit: Inst) -> Option<Inst> {
    module.view(exit).map(|ReturnValue { value, .. }| value)
}
