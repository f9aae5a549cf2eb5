//! Turns the cases of a switch that fall into each other into one case, with a selection around each but the last.
//!
//! WGSL has no fall-through. naga mistranslates most forms of it for other languages, and SPIRV-Cross some.
//!
//! ```text
//! case 1: a;                 case 1: case 2: case 3:
//! case 2: b;          =>         if (x == 1) a;
//! case 3: c; break;              if (x == 1 || x == 2) b;
//!                                c; break;
//! ```

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, Dominators, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Block, Editor, Func, Inst, Position};

use super::branches::{set_cases, switch_headers};
use super::phis::{rename_entries, split_predecessors};
use super::prune::{prune, prune_and_put_in_order};

/// A case in a row of cases that fall into each other.
#[derive(Clone, Copy)]
struct Case {
    block: Block,
    /// The source of the back edge, if the case starts with a loop.
    latch: Option<Block>,
}

type Row = SmallVec<[Case; 2]>;

/// Leaves a function of a shader without fall-through.
pub(crate) fn lower_fall_through(editor: &mut Editor, function: Func) {
    if !editor.may_hold(Op::Switch) || !may_fall_through(&editor.cfg(function)) {
        return;
    }
    prune(editor, function);
    let (cfg, dominators) = (editor.cfg(function), editor.dominators(function));
    // A header may be a case, whose block is then split.
    let switches: Vec<(Inst, Vec<Row>)> = switch_headers(&cfg)
        .filter_map(|node| Some((editor.last(cfg.block(node))?, rows(&cfg, &dominators, node))))
        .collect();
    let before = editor.now();
    for (switch, rows) in switches.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        join_rows(editor, switch, rows);
    }
    if editor.now() != before {
        prune_and_put_in_order(editor, function);
        editor.flush();
    }
}

fn cases(cfg: &Cfg, header: Node) -> impl Iterator<Item = Node> {
    cfg.successors(header).iter().copied().filter(move |&case| Some(case) != cfg.terminator(header).merge)
}

fn may_fall_through(cfg: &Cfg) -> bool {
    switch_headers(cfg).flat_map(|header| cases(cfg, header)).any(|case| cfg.predecessors(case).len() > 1)
}

fn rows(cfg: &Cfg, dominators: &Dominators, header: Node) -> Vec<Row> {
    let ways_in = |case| cfg.predecessors(case).iter().copied().filter(|&from| from != header);
    let falling_into = |case| {
        let from = ways_in(case).find(|&from| cfg.is_reachable(from) && !dominators.dominates(case, from))?;
        successors(Some(from), |&node| dominators.idom(node)).find(|&node| dominators.idom(node) == Some(header))
    };
    let falls: FxHashMap<Node, Node> =
        cases(cfg, header).filter_map(|case| Some((falling_into(case)?, case))).collect();
    let fallen_into: FxHashSet<Node> = falls.values().copied().collect();
    let describe = |case| {
        let latch = ways_in(case).find(|&from| !cfg.is_reachable(from) || dominators.dominates(case, from));
        Case { block: cfg.block(case), latch: latch.map(|latch| cfg.block(latch)) }
    };
    let firsts = cases(cfg, header).filter(|case| falls.contains_key(case) && !fallen_into.contains(case));
    firsts.map(|first| successors(Some(first), |case| falls.get(case).copied()).map(describe).collect()).collect()
}

fn join_rows(editor: &mut Editor, switch: Inst, rows: Vec<Row>) -> Option<()> {
    // A case becomes a merge block, and may get a selection of its own, so it cannot be a loop's header as well.
    let mut own_block = |Case { block, latch }| match latch {
        Some(latch) => split_predecessors(editor, block, |from| from != latch),
        None => block,
    };
    let rows: Vec<SmallVec<[Block; 2]>> =
        rows.into_iter().map(|row| row.into_iter().map(&mut own_block).collect()).collect();

    let view @ Switch { selector, default, .. } = editor.view(switch)?;
    let mut cases: Vec<(u64, Block)> = view.cases().collect();
    let mut choice = Choice { header: editor.block_of(switch)?, selector, default, literals: FxHashMap::default() };
    cases.iter().for_each(|&(literal, case)| choice.literals.entry(case).or_default().push(literal));
    let mut entries = FxHashMap::default();
    for row in &rows {
        let entry = choice.guard_cases(editor, row)?;
        entries.extend(row.iter().map(|&case| (case, entry)));
    }

    let entry_of = |case| entries.get(&case).copied().unwrap_or(case);
    cases.iter_mut().for_each(|(_, case)| *case = entry_of(*case));
    set_cases(editor, switch, entry_of(default), &cases);
    Some(())
}

/// How a switch chooses among its cases.
struct Choice {
    header: Block,
    selector: Inst,
    default: Block,
    literals: FxHashMap<Block, SmallVec<[u64; 1]>>,
}

impl Choice {
    /// Has each case but the last run only if it or one before it is chosen. Returns where the row is entered.
    fn guard_cases(&self, editor: &mut Editor, row: &[Block]) -> Option<Block> {
        let entry = editor.add_block(Position::Before(row[0].0));
        rename_entries(editor, row[0], self.header, entry);
        let mut earlier_runs = None;
        for &[case, next] in row.array_windows() {
            let (guard, body) = match (earlier_runs, editor.start_of_code(case)) {
                (Some(_), Position::Before(first)) => (case, editor.split_block(first)),
                _ => (entry, case),
            };
            let is_chosen = self.is_chosen(editor, guard, row, case)?;
            let mut end = editor.at(Position::End(guard));
            let runs = earlier_runs.map_or(is_chosen, |earlier| end.binary(Op::LogicalOr, earlier, is_chosen));
            end.selection_merge(next);
            end.branch_conditional(runs, body, next);
            rename_entries(editor, next, self.header, guard);
            earlier_runs = Some(runs);
        }
        Some(entry)
    }

    /// Whether a case is the chosen one, given that one of its row is. The code goes to the end of `guard`.
    fn is_chosen(&self, editor: &mut Editor, guard: Block, row: &[Block], case: Block) -> Option<Inst> {
        let ty = editor.type_of(self.selector)?;
        let is_default = case == self.default;
        let (comparison, connective) =
            if is_default { (Op::INotEqual, Op::LogicalAnd) } else { (Op::IEqual, Op::LogicalOr) };
        let others = row.iter().filter(|&&other| other != case);
        let compared: SmallVec<[&Block; 2]> = if is_default { others.collect() } else { [&case].into_iter().collect() };
        let mut so_far = None;
        for &literal in compared.into_iter().filter_map(|case| self.literals.get(case)).flatten() {
            let constant = editor.constant(ty, literal);
            let mut end = editor.at(Position::End(guard));
            let test = end.compare(comparison, self.selector, constant);
            so_far = Some(so_far.map_or(test, |earlier| end.binary(connective, earlier, test)));
        }
        so_far
    }
}
