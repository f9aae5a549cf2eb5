//! Unrolls loops in full. This file picks the loops.

mod copy;
mod trips;

use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Block, Editor, Func, Inst, Module};

use crate::util::prune::prune;
use crate::util::repair::has_handles;
use crate::util::repair::localize_handles;
use crate::{Context, Pass, Refusal};
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::root_of;

pub(crate) const UNROLL: Pass =
    Pass::built_in("unroll", "Unrolls loops that ask for it, and small ones", |editor, cx| {
        unroll(editor, cx, Policy::Speed)
    })
    .incremental();

pub(crate) const UNROLL_FOR_SIZE: Pass =
    Pass::built_in("unroll-for-size", "Unrolls loops that get no larger", |editor, cx| {
        unroll(editor, cx, Policy::Size)
    })
    .incremental();

pub(crate) const UNROLL_HINTED: Pass =
    Pass::built_in("unroll-hinted", "Unrolls only the loops that ask for it", |editor, cx| {
        unroll(editor, cx, Policy::Hinted)
    })
    .incremental();

pub(crate) const UNROLL_FOR_HANDLES: Pass =
    Pass::built_in("unroll-for-handles", "Also unrolls the loops that index local handles", |editor, cx| {
        unroll(editor, cx, Policy::Handles)
    })
    .incremental();

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Speed,
    Size,
    Hinted,
    Handles,
}

/// The instructions that one loop may become, and that a run may add besides `GROWTH` times the module's.
const MAX_UNROLLED: usize = 50_000;
const GROWTH: usize = 4;
const MAX_HINTED: usize = 1024;
const MAX_NESTING: usize = 8;

struct Loop {
    /// In structured order, from the header.
    blocks: Vec<Block>,
    merge: Block,
    continue_target: Block,
    /// The source of the back edge.
    latch: Block,
    /// The block whose branch ends the loop, by its place in `blocks`, and where that branch goes otherwise.
    test: usize,
    onward: Block,
    has_breaks: bool,
    has_continues: bool,
    /// How many times the test lets the loop go on.
    trips: usize,
}

fn unroll(editor: &mut Editor, cx: &mut Context, policy: Policy) -> Result<(), Refusal> {
    let info = editor.info();
    let mut budget = MAX_UNROLLED + GROWTH * editor.handle_bound();
    for function in cx.edited_functions(editor) {
        if editor.cfg(function).loop_starts().next().is_none() {
            continue;
        }
        // A block that nothing reaches is in no loop, but may branch into one.
        prune(editor, function);
        for _ in 0..MAX_NESTING {
            let loops = choose(editor, &info, function, policy, &mut budget);
            if loops.is_empty() {
                break;
            }
            loops.iter().for_each(|each| each.unroll(editor));
            prune(editor, function);
            if has_handles(editor) {
                localize_handles(editor, function);
            }
        }
    }
    Ok(())
}

/// The outermost loops to unroll.
fn choose(editor: &Editor, info: &ModuleInfo, function: Func, policy: Policy, budget: &mut usize) -> Vec<Loop> {
    let mut chosen = Vec::new();
    let (cfg, constructs) = (editor.cfg(function), editor.constructs(function));
    let mut rest = constructs.order();
    while let Some(&header) = rest.first() {
        let found = editor.loop_merge(cfg.block(header)).and_then(|declared| {
            let is_hinted = declared.control.contains(LoopControl::Unroll);
            (!declared.control.contains(LoopControl::DontUnroll) && (is_hinted || policy != Policy::Hinted))
                .then_some(())?;
            let mut found = Loop::at(&cfg, &constructs, header)?;
            found.count_trips(editor, info, 0)?;
            let size = found.blocks.iter().map(|&block| editor.code(block).count() + 1).sum::<usize>();
            let most_trips = found.most_trips(editor, policy, is_hinted, size).min(MAX_UNROLLED.min(*budget) / size);
            found.trips = found.count_trips(editor, info, most_trips)??;
            found.can_export_values(editor).then(|| *budget -= size * found.trips)?;
            Some(found)
        });
        // A loop that is the merge block of another waits for the next round.
        rest = rest.get(found.as_ref().map_or(1, |it| it.blocks.len() + 1)..).unwrap_or_default();
        chosen.extend(found);
    }
    chosen
}

impl Loop {
    fn at(cfg: &Cfg, constructs: &Constructs, header: Node) -> Option<Loop> {
        let (merge, continue_target, span) =
            (constructs.merge(header)?, constructs.continue_target(header)?, constructs.span(header));
        let (latch, entry) = match *cfg.predecessors(header) {
            [a, b] if constructs.contains(header, a) => (a, b),
            [a, b] => (b, a),
            _ => return None,
        };
        let is_own = |node: Node| node == header || constructs.innermost(node).is_some_and(|it| it.header == header);
        let is_exit = |&node: &Node| {
            is_own(node) && cfg.successors(node).len() == 2 && (node == header || constructs.merge(node).is_none())
        };
        let test =
            cfg.predecessors(merge).iter().copied().filter(is_exit).min_by_key(|&node| constructs.position(node))?;
        let onward = *cfg.successors(test).iter().find(|&&next| next != merge)?;
        let has_breaks = cfg.predecessors(merge).len() > 1;
        let has_continues = continue_target != header
            && cfg
                .predecessors(continue_target)
                .iter()
                .filter(|&&from| constructs.position(from) < constructs.position(continue_target))
                .enumerate()
                .any(|(index, &from)| {
                    index > 0
                        || !is_own(from)
                        || from != test
                            && cfg.successors(from).iter().any(|&next| next != continue_target && next != merge)
                });
        // Breaks become breaks from a switch around all trips, and continues from one around each.
        let mut exits = cfg
            .predecessors(merge)
            .iter()
            .chain(cfg.predecessors(continue_target).iter().filter(|_| continue_target != header));
        let is_in_switch = |&node: &Node| {
            constructs.innermost_breakable(node).is_some_and(|it| node != header && it.kind == ConstructKind::Switch)
                || cfg.terminator(node).op == Op::Switch
        };
        let always_tests = !has_continues || test == header || test == latch || cfg.successors(header) == [test];
        let has_two_bodies = test != header
            && cfg.successors(header).iter().filter(|&&next| next != merge && next != continue_target).count() > 1;
        let has_both_exits = has_breaks && has_continues;
        let is_simple = always_tests && !has_both_exits && !has_two_bodies && !exits.any(is_in_switch);
        let owns_merge = cfg.predecessors(merge).iter().all(|&from| constructs.contains(header, from));
        (is_simple && owns_merge && cfg.is_reachable(latch) && !constructs.contains(header, entry)).then(|| Loop {
            blocks: span.iter().map(|&node| cfg.block(node)).collect(),
            merge: cfg.block(merge),
            continue_target: cfg.block(continue_target),
            latch: cfg.block(latch),
            test: span.iter().position(|&node| node == test).unwrap_or(0),
            onward: cfg.block(onward),
            has_breaks,
            has_continues,
            trips: 0,
        })
    }

    fn insts(&self, module: &Module) -> impl Iterator<Item = Inst> {
        self.blocks.iter().flat_map(|&block| module.code(block))
    }

    fn most_trips(&self, module: &Module, policy: Policy, is_hinted: bool, size: usize) -> usize {
        let indexed_locals = || {
            let is_dynamic = |&inst: &Inst| {
                module
                    .view(inst)
                    .is_some_and(|it: AccessChain| it.indices.iter().any(|index| module.block_of(index).is_some()))
            };
            self.insts(module)
                .filter(is_dynamic)
                .map(|chain| root_of(module, chain))
                .filter(|&root| module.block_of(root).is_some())
        };
        let holds_handles = |local| module.pointee_of(local).is_some_and(|ty| !module.is_first_class(ty));
        let is_structure = |&inst: &Inst| matches!(module.op(inst), Op::Phi | Op::Branch | Op::LoopMerge);
        let work = || self.insts(module).filter(|inst| !is_structure(inst)).count().saturating_sub(3).max(1);
        match policy {
            Policy::Size => (1 + 6 / work()).min(if self.has_breaks || self.has_continues { 1 } else { usize::MAX }),
            // A driver reads the hint too, and knows better whether so much code pays.
            Policy::Speed if is_hinted => (MAX_HINTED / size).max(2),
            _ if is_hinted => usize::MAX,
            Policy::Handles if indexed_locals().any(holds_handles) => usize::MAX,
            Policy::Speed if indexed_locals().next().is_some() => (256 / size).max(1),
            Policy::Speed => 1 + 12 / work(),
            Policy::Hinted | Policy::Handles => 0,
        }
    }
}
