//! Unrolls loops in full. The trips are counted by running the loop's test on constants, so any recurrence works, and
//! signedness and wrap-around come out right by themselves.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, BranchConditional, Phi};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operands, Position, Use, operands};

use super::facts::{Facts, root_of};
use super::flow::prune;
use super::fold::{Operation, Value, evaluate, read};
use super::repair::{block_of_use, copy_blocks, has_handles, localize_handles};
use super::values::{Insts, code, has_plain_type};
use crate::{Context, Pass, Refusal};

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
const MOST_UNROLLED: usize = 50_000;
const GROWTH: usize = 4;
const MOST_HINTED: usize = 1024;
const MOST_NESTING: usize = 8;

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
    let facts = cx.facts(editor);
    let mut budget = MOST_UNROLLED + GROWTH * editor.handle_bound();
    for function in cx.edited_functions(editor) {
        if editor.cfg(function).loop_starts().next().is_none() {
            continue;
        }
        // A block that nothing reaches is in no loop, but may branch into one.
        prune(editor, function);
        for _ in 0..MOST_NESTING {
            let loops = choose(editor, &facts, function, policy, &mut budget);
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
fn choose(editor: &Editor, facts: &Facts, function: Func, policy: Policy, budget: &mut usize) -> Vec<Loop> {
    let mut chosen = Vec::new();
    let (cfg, constructs) = (editor.cfg(function), editor.constructs(function));
    let mut rest = constructs.order();
    while let Some(&header) = rest.first() {
        let found = editor.loop_merge(cfg.block(header)).and_then(|declared| {
            let is_hinted = declared.control.contains(LoopControl::Unroll);
            (!declared.control.contains(LoopControl::DontUnroll) && (is_hinted || policy != Policy::Hinted))
                .then_some(())?;
            let mut found = Loop::at(editor, &cfg, &constructs, header)?;
            found.count_trips(editor, facts, 0)?;
            let size = found.blocks.iter().map(|&block| code(editor, block).count() + 1).sum::<usize>();
            let most_trips = found.most_trips(editor, policy, is_hinted, size).min(MOST_UNROLLED.min(*budget) / size);
            found.trips = found.count_trips(editor, facts, most_trips)??;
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
    fn at(module: &Module, cfg: &Cfg, constructs: &Constructs, header: Node) -> Option<Loop> {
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
                || module.last(cfg.block(node)).is_some_and(|last| module.op(last) == Op::Switch)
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
        self.blocks.iter().flat_map(|&block| code(module, block))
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
        let holds_handles = |local| module.pointee_of(local).is_some_and(|ty| !super::values::is_plain(module, ty));
        let is_structure = |&inst: &Inst| matches!(module.op(inst), Op::Phi | Op::Branch | Op::LoopMerge);
        let work = || self.insts(module).filter(|inst| !is_structure(inst)).count().saturating_sub(3).max(1);
        match policy {
            Policy::Size => (1 + 6 / work()).min(if self.has_breaks || self.has_continues { 1 } else { usize::MAX }),
            // A driver reads the hint too, and knows better whether so much code pays.
            Policy::Speed if is_hinted => (MOST_HINTED / size).max(2),
            _ if is_hinted => usize::MAX,
            Policy::Handles if indexed_locals().any(holds_handles) => usize::MAX,
            Policy::Speed if indexed_locals().next().is_some() => (256 / size).max(1),
            Policy::Speed => 1 + 12 / work(),
            Policy::Hinted | Policy::Handles => 0,
        }
    }

    /// None if the test depends on more than constants; else the trips, if they are at most `most`.
    fn count_trips(&self, module: &Module, facts: &Facts, most: usize) -> Option<Option<usize>> {
        let BranchConditional { condition, if_true, .. } = module.view(module.last(self.blocks[self.test])?)?;
        let entry = |phi, is_first: bool| {
            module.view::<Phi>(phi)?.incoming().find(|&(_, from)| (from != self.latch) == is_first)
        };
        let first = |phi| Some((phi, value_of(module, facts, entry(phi, true)?.0, &Known::new(), &mut 64)?));
        let mut values: Known = module.phis(self.blocks[0]).filter_map(first).take(32).collect();
        for trips in 0..=most {
            if (value_of(module, facts, condition, &values, &mut 64)?[0].bits() != 0) == (if_true == self.merge) {
                return Some(Some(trips));
            }
            let next = |&(phi, _): &(Inst, Value)| {
                Some((phi, value_of(module, facts, entry(phi, false)?.0, &values, &mut 64)?))
            };
            values = values.iter().filter_map(next).collect();
        }
        Some(None)
    }

    /// The uses after the loop of a value of the loop, other than those in the merge block's phis.
    fn later_uses(&self, module: &Module) -> Vec<(Inst, Use)> {
        let mut inside = self.blocks.clone();
        inside.sort_unstable();
        let is_later = |at: &Use| block_of_use(module, *at).is_some_and(|block| inside.binary_search(&block).is_err());
        let all = |inst| module.uses(inst).chain(module.notes(inst).filter(|note| module.is_debug_info(note.user)));
        self.insts(module).flat_map(|inst| all(inst).filter(is_later).map(move |at| (inst, at))).collect()
    }

    fn can_export_values(&self, module: &Module) -> bool {
        !self.has_breaks || self.later_uses(module).iter().all(|&(value, _)| has_plain_type(module, value))
    }

    /// Makes every value leave the loop through a phi, since each trip's breaks will bring another copy of it.
    fn export_through_phis(&self, editor: &mut Editor) {
        let mut phis = FxHashMap::default();
        let mut exits: Vec<Block> = editor.predecessors(self.merge).collect();
        exits.dedup();
        for (value, at) in self.later_uses(editor) {
            let Some(ty) = editor.type_of(value).filter(|_| !editor.is_debug_info(at.user)) else { continue };
            let entries: Operands = exits.iter().flat_map(|&exit| [value.into(), exit.into()]).collect();
            let phi =
                *phis.entry(value).or_insert_with(|| editor.value(Position::Start(self.merge), Op::Phi, ty, &entries));
            editor.set_use(at, phi);
        }
    }

    /// Whether every trip runs all blocks in order, with no branch but the test.
    fn is_straight(&self, module: &Module) -> bool {
        let header = self.blocks[0];
        let mut steps = self.blocks.iter().zip(self.blocks[1..].iter().chain([&header]));
        !self.has_breaks
            && steps.all(|(&block, &next)| {
                let mut onward = module.successors(block).filter(|&it| it != self.merge);
                onward.next() == Some(next)
                    && onward.next().is_none()
                    && (block == header || module.merge_inst(block).is_none() && module.phis(block).next().is_none())
            })
    }

    /// Puts all trips into one block, which spares the later passes the joining of four for each.
    fn unroll_straight(&self, editor: &mut Editor, phis: &[Inst], mut values: Insts, next_values: &[Inst]) {
        let (header, mut copies) = (self.blocks[0], FxHashMap::default());
        let start = editor.add_block(Position::Before(header.0));
        let is_work =
            |&inst: &Inst| !matches!(editor.op(inst), Op::Phi | Op::LoopMerge) && !editor.op(inst).is_branch();
        let work =
            |blocks: &[Block]| blocks.iter().flat_map(|&block| editor.insts(block)).filter(is_work).collect::<Vec<_>>();
        let (whole_trip, last_trip) = (work(&self.blocks), work(&self.blocks[..=self.test]));
        copies.reserve(phis.len() + whole_trip.len());
        for trip in 0..=self.trips {
            copies.extend(phis.iter().copied().zip(values));
            for &inst in if trip == self.trips { &last_trip } else { &whole_trip } {
                let copy = editor.copy(inst, Position::End(start), |id| copies.get(&id).copied().unwrap_or(id));
                copies.insert(inst, copy);
            }
            values = next_values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
        }
        editor.branch(start, self.merge);
        editor.rename_in_phis(self.blocks[self.test], start);
        self.give_way(editor, start, &copies);
    }

    /// Lets the copies from `start` on take the loop's place. `copies` are those of the last trip.
    fn give_way(&self, editor: &mut Editor, start: Block, copies: &FxHashMap<Inst, Inst>) {
        for (value, at) in self.later_uses(editor) {
            if let Some(&copy) = copies.get(&value).filter(|_| !self.has_breaks) {
                editor.set_use(at, copy);
            }
        }
        self.blocks.iter().for_each(|&block| editor.erase(block));
        editor.replace_uses(self.blocks[0], start);
    }

    fn unroll(&self, editor: &mut Editor) {
        let header = self.blocks[0];
        if self.has_breaks {
            self.export_through_phis(editor);
        }
        let incoming =
            |module: &Module, phi| module.view(phi).into_iter().flat_map(Phi::incoming).collect::<SmallVec<[_; 2]>>();
        let (phis, exit_phis): (Insts, Insts) = (editor.phis(header).collect(), editor.phis(self.merge).collect());
        let entries = |is_first: bool| -> Insts {
            let entry = |&phi| incoming(editor, phi).into_iter().find(|&(_, from)| (from != self.latch) == is_first);
            phis.iter().filter_map(entry).map(|(value, _)| value).collect()
        };
        let (mut values, next_values) = (entries(true), entries(false));
        if self.is_straight(editor) {
            return self.unroll_straight(editor, &phis, values, &next_values);
        }
        let mut exit_entries = vec![Operands::new(); exit_phis.len()];

        let mut copies = FxHashMap::default();
        let start = editor.add_block(Position::Before(header.0));
        let mut way_on = editor.branch(start, self.merge);
        for trip in 0..=self.trips {
            copies.clear();
            copies.extend(phis.iter().copied().zip(values));
            let blocks = if trip == self.trips { &self.blocks[..=self.test] } else { &self.blocks };
            let skips = |module: &Module, inst| {
                matches!(module.op(inst), Op::Phi | Op::LoopMerge) && module.block_of(inst) == Some(header)
            };
            let new = copy_blocks(editor, blocks, header, &mut copies, skips);
            let copy_of = |inst: Inst| copies.get(&inst).copied().unwrap_or(inst);
            editor.set_operand(way_on, 0, new[0]);
            values = next_values.iter().map(|&value| copy_of(value)).collect();

            let target = if trip == self.trips { self.merge } else { Block(copy_of(self.onward.0)) };
            editor
                .last(new[self.test])
                .into_iter()
                .for_each(|test| editor.rewrite(test, Op::Branch, operands![target]));
            for (&phi, entries) in exit_phis.iter().zip(&mut exit_entries) {
                for (value, from) in incoming(editor, phi) {
                    if copies.contains_key(&from.0) && (trip == self.trips || from != self.blocks[self.test]) {
                        entries.extend_from_slice(operands![copy_of(value), copy_of(from.0)]);
                    }
                }
            }
            if self.has_continues
                && let Some(&target) = copies.get(&self.continue_target.0)
            {
                open_switch(editor, new[0], Block(target));
            }
            if trip < self.trips {
                let next = editor.add_block(Position::Before(header.0));
                editor.redirect(Block(copy_of(self.latch.0)), new[0], next);
                way_on = editor.branch(next, self.merge);
            }
        }

        exit_phis.into_iter().zip(exit_entries).for_each(|(phi, entries)| editor.set_operands(phi, &entries));
        if self.has_breaks {
            open_switch(editor, start, self.merge);
        }
        self.give_way(editor, start, &copies);
    }
}

/// Makes a block the header of a switch with one case, which is the rest of the block.
fn open_switch(editor: &mut Editor, block: Block, merge: Block) {
    let Some(last) = editor.last(block) else { return };
    let (body, zero) = (editor.split_block(last), editor.u32_constant(0));
    editor.insert(Position::End(block), Op::SelectionMerge, None, operands![merge, SelectionControl::None]);
    editor.insert(Position::End(block), Op::Switch, None, operands![zero, body]);
}

type Known = SmallVec<[(Inst, Value); 2]>;

/// The value of an expression over constants and the known phis.
fn value_of(module: &Module, facts: &Facts, inst: Inst, known: &Known, fuel: &mut u32) -> Option<Value> {
    *fuel = fuel.checked_sub(1)?;
    if module.block_of(inst).is_none() || module.op(inst) == Op::Phi {
        return read(module, inst)
            .or_else(|| known.iter().find(|(phi, _)| *phi == inst).map(|(_, value)| value.clone()));
    }
    let is_understood = |each: spv_opt_ir::Decorated| each.kind != Decoration::SaturatedConversion;
    let (operation, operands) = Operation::of(module, inst);
    let arguments: SmallVec<[Value; 3]> =
        operands.iter().map(|it| value_of(module, facts, it.id()?, known, fuel)).collect::<Option<_>>()?;
    (module.decorations(inst).all(is_understood) && !arguments.is_empty()).then_some(())?;
    evaluate(module, operation, module.type_of(inst)?, &arguments, facts.liberties(module, inst))
}
