//! Turns the breaks from a switch without cases into plain branches, as NIR lowers returns. Inlining and unrolling make
//! such switches, and some mobile drivers crash on them.
//!
//! What follows `if (c) break;` becomes the other arm of that selection. Where several paths go on, a break sets a flag
//! instead, and what follows runs unless the flag is set. Values pass through variables, for `ssa` to clean up.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, operands};

use crate::util::branches::set_merge_block;
use crate::util::phis::{demote_phis, split_edge};
use crate::util::prune::{prune, prune_and_put_in_order};
use crate::util::repair::{can_restore_dominance, localize_opaque_values, restore_dominance};
use crate::{Context, Pass, Refusal};

pub(crate) const DISSOLVE_SWITCHES: Pass = Pass::built_in(
    "dissolve-switches",
    "Turns the breaks from a switch without cases into plain branches",
    dissolve_switches,
)
.incremental();

/// How many selections of one switch may hold a break. Each can nest the rest a level deeper, and translators have limits.
const MAX_BREAKING: usize = 32;

type Blocks = SmallVec<[Block; 4]>;

fn dissolve_switches(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    // In a kernel any branch may leave any construct.
    if !editor.has_capability(Capability::Shader) {
        return Ok(());
    }
    let max_depth = cx.settings.validation.limits.control_flow_nesting_depth as usize;
    for function in cx.edited_functions(editor) {
        let cfg = editor.cfg(function);
        if !cfg.nodes().any(|node| cfg.terminator(node).op == Op::Switch && cfg.successors(node).len() == 1) {
            continue;
        }
        prune(editor, function);
        let (cfg, constructs) = (editor.cfg(function), editor.constructs(function));
        let tangled = tangled_headers(&cfg, &constructs);
        let plan = |&node: &Node| Plan::of(editor, &cfg, &constructs, &tangled, node, max_depth);
        // Inner ones first.
        let plans: Vec<Plan> = constructs.order().iter().rev().filter_map(plan).collect();
        if plans.is_empty() || !can_restore_dominance(editor, function) {
            continue;
        }
        let mut has_flags = false;
        for plan in plans {
            has_flags |= Dissolver { editor, function, plan, flag: None }.run();
        }
        prune_and_put_in_order(editor, function);
        if has_flags {
            restore_dominance(editor, function);
            localize_opaque_values(editor, function);
        }
    }
    Ok(())
}

/// The headers of the constructs whose paths meet at an ordinary block. That cannot move into the arm of one of them.
fn tangled_headers(cfg: &Cfg, constructs: &Constructs) -> FxHashSet<Node> {
    let entries = |node| cfg.predecessors(node).iter().filter(|&&from| !constructs.contains(node, from)).count();
    let joins = cfg.nodes().filter(|&node| constructs.merge_of(node).is_none() && entries(node) > 1);
    joins.filter_map(|node| Some(constructs.innermost(node)?.header)).collect()
}

/// A switch that can go.
struct Plan {
    switch: Inst,
    merge: Block,
    /// The branches that break on a condition, or head a selection that holds a break.
    breaking: FxHashSet<Inst>,
    /// The merge block and the continue target of the loop around the switch.
    loop_exits: Blocks,
}

impl Plan {
    fn of(
        module: &Module,
        cfg: &Cfg,
        constructs: &Constructs,
        tangled: &FxHashSet<Node>,
        header: Node,
        max_depth: usize,
    ) -> Option<Plan> {
        let switch = module.last(cfg.block(header)).filter(|_| cfg.terminator(header).op == Op::Switch)?;
        let Switch { default, targets: [], .. } = module.view(switch)? else { return None };
        let merge = constructs.merge(header).filter(|&merge| constructs.continue_of(merge).is_none())?;
        let enclosing = |&node: &Node| constructs.innermost(node).map(|construct| construct.header);
        let is_shallow = std::iter::successors(Some(header), enclosing).nth(max_depth / 2).is_none();
        if default == cfg.block(merge) || !is_shallow || tangled.contains(&header) {
            return None;
        }

        let mut breaking = FxHashSet::default();
        for &source in cfg.predecessors(merge).iter().filter(|&&source| constructs.contains(header, source)) {
            let terminator = cfg.terminator(source);
            match terminator.op {
                Op::Branch if terminator.merge.is_none() => {}
                Op::BranchConditional if terminator.continue_target.is_none() && cfg.successors(source).len() == 2 => {
                    breaking.insert(module.last(cfg.block(source))?);
                }
                _ => return None,
            }
            let mut around = constructs.innermost(source)?;
            while around.header != header && breaking.insert(module.last(cfg.block(around.header))?) {
                if around.kind != ConstructKind::Selection
                    || tangled.contains(&around.header)
                    || breaking.len() > MAX_BREAKING
                {
                    return None;
                }
                around = constructs.innermost(around.header)?;
            }
        }
        let around = constructs.innermost_loop(header).map(|construct| construct.header);
        let loop_exits = around.into_iter().flat_map(|it| [constructs.merge(it), constructs.continue_target(it)]);
        let loop_exits = loop_exits.flatten().map(|exit| cfg.block(exit)).collect();
        (breaking.len() <= MAX_BREAKING).then_some(Plan { switch, merge: cfg.block(merge), breaking, loop_exits })
    }
}

/// The blocks by which some code is left.
#[derive(Default)]
struct Exits {
    /// They still branch to the merge block of the switch.
    breaks: Blocks,
    /// They branch to the end of the arm, and no break has come before.
    ordinary: Blocks,
    /// They branch to the end of the arm, and the flag says whether a break has come before.
    flagged: Blocks,
}

impl Exits {
    fn add(&mut self, other: Exits) {
        self.breaks.extend(other.breaks);
        self.ordinary.extend(other.ordinary);
        self.flagged.extend(other.flagged);
    }
}

struct Dissolver<'a> {
    editor: &'a mut Editor,
    function: Func,
    plan: Plan,
    flag: Option<Inst>,
}

impl Dissolver<'_> {
    /// Returns whether it took a flag.
    fn run(mut self) -> bool {
        let Plan { switch, merge, .. } = self.plan;
        let Some(Switch { default: body, .. }) = self.editor.view(switch) else { return false };
        demote_phis(self.editor, merge);
        self.arm(body, merge);
        if let Some(declaration) = self.editor.block_of(switch).and_then(|header| self.editor.merge_inst(header)) {
            self.editor.erase(declaration);
        }
        self.editor.rewrite(switch, Op::Branch, operands![body]);
        self.flag.is_some()
    }

    /// Lowers the code from `start` up to `end`, the merge block of the construct around it.
    fn arm(&mut self, start: Block, end: Block) -> Exits {
        let mut exits = Exits::default();
        let mut next = Some(start);
        while let Some(block) = next.take().filter(|block| !self.plan.loop_exits.contains(block)) {
            if self.editor.last(block).is_some_and(|branch| self.plan.breaking.remove(&branch)) {
                exits.add(self.selection(block, end));
            } else if let Some(merge) = self.editor.merge_block(block) {
                next = Some(merge);
            } else {
                for successor in self.editor.successors(block) {
                    match successor {
                        _ if successor == self.plan.merge => exits.breaks.push(block),
                        _ if successor == end => exits.ordinary.push(block),
                        _ if self.plan.loop_exits.contains(&successor) => {}
                        _ => next = Some(successor),
                    }
                }
            }
        }
        exits
    }

    /// Lowers a selection that holds a break, with the rest of its arm.
    fn selection(&mut self, header: Block, end: Block) -> Exits {
        let (declaration, rest) = self.declare(header);
        demote_phis(self.editor, rest);
        let mut targets: Blocks = self.editor.successors(header).collect();
        targets.dedup();
        let mut inner = Exits::default();
        for target in targets {
            match target {
                _ if target == self.plan.merge => inner.breaks.push(split_edge(self.editor, header, target)),
                _ if target == rest => inner.ordinary.push(header),
                _ => inner.add(self.arm(target, rest)),
            }
        }
        let mut exits = self.arm(rest, end);
        let join = self.editor.add_block(Position::After(rest.0));

        let falls_through = |&from: &Block| from == header || self.editor.successors(from).count() == 1;
        if inner.flagged.is_empty() && inner.ordinary.len() <= 1 && inner.ordinary.iter().all(falls_through) {
            set_merge_block(self.editor, declaration, join);
            exits.breaks.extend(inner.breaks);
        } else {
            let test = self.editor.add_block(Position::Before(rest.0));
            set_merge_block(self.editor, declaration, test);
            self.gather(inner, rest, test);
            let flag = self.flag();
            let mut builder = self.editor.at(Position::End(test));
            let has_left = builder.load(flag);
            builder.selection_merge(join);
            builder.branch_conditional(has_left, join, rest);
        }
        self.leave_through(join, exits, end)
    }

    /// The merge instruction and the merge block of a branch. A conditional break gets them here.
    fn declare(&mut self, header: Block) -> (Inst, Block) {
        if let Some(declared) = self.editor.merge_inst(header).zip(self.editor.merge_block(header)) {
            return declared;
        }
        let other = self.editor.successors(header).find(|&next| next != self.plan.merge).expect("it has two targets");
        let rest = split_edge(self.editor, header, other);
        (self.editor.at(self.editor.end_of_code(header)).selection_merge(rest), rest)
    }

    /// Makes `join` the only exit.
    fn leave_through(&mut self, join: Block, exits: Exits, end: Block) -> Exits {
        if exits.ordinary.is_empty() && exits.flagged.is_empty() {
            exits.breaks.into_iter().for_each(|from| self.editor.redirect(from, self.plan.merge, join));
            self.editor.branch(join, self.plan.merge);
            return Exits { breaks: Blocks::from_elem(join, 1), ..Exits::default() };
        }
        self.gather(exits, end, join);
        self.editor.branch(join, end);
        Exits { flagged: Blocks::from_elem(join, 1), ..Exits::default() }
    }

    /// Leads all exits to `target`. The breaks set the flag on their way.
    fn gather(&mut self, exits: Exits, end: Block, target: Block) {
        for from in exits.breaks {
            self.set_flag(self.editor.end_of_code(from), true);
            self.editor.redirect(from, self.plan.merge, target);
        }
        for from in exits.ordinary.into_iter().chain(exits.flagged) {
            self.editor.redirect(from, end, target);
        }
    }

    fn set_flag(&mut self, at: Position, value: bool) {
        let flag = self.flag();
        let ty = self.editor.bool_type();
        let value = self.editor.constant(ty, value.into());
        self.editor.at(at).store(flag, value);
    }

    fn flag(&mut self) -> Inst {
        if let Some(flag) = self.flag {
            return flag;
        }
        let ty = self.editor.bool_type();
        let flag = *self.flag.insert(self.editor.add_local(self.function, ty));
        if let Some(header) = self.editor.block_of(self.plan.switch) {
            self.set_flag(self.editor.end_of_code(header), false);
        }
        flag
    }
}
