//! Loop fusion: two loops that follow each other and run equally often become one, in which each trip of the second
//! follows that of the first.
//!
//! So no access of the second may depend on a later trip of the first. The code between them moves before or after.

use std::cell::RefCell;
use std::num::NonZeroU32;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::{Dependence, Dependences, Node, Reference};
use spv_opt_ir::grammar::{LoopControl, Op};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, operands};

use super::is_structure;
use super::pressure::register_pressure;
use super::reorder::references;
use crate::Pass;
use crate::pass::Flags;
use crate::util::flow::Flow;
use crate::util::loops::{ExitTest, Jumps, LoopShape, transform_loops};
use crate::util::phis::rename_entries;
use crate::util::values::Insts;

/// A round fuses pairs.
const MAX_ROUNDS: usize = 16;

impl Pass {
    /// Fuses neighbouring loops, where the order of their accesses allows and they need at most so many registers.
    pub fn fuse_loops_up_to(registers: NonZeroU32) -> Pass {
        let pass = Pass::parameterized("fuse-loops", move |editor, cx| {
            for function in cx.edited_functions(editor) {
                fuse_in(editor, function, registers.get() as usize);
            }
            Ok(())
        });
        pass.with(Flags::OPTIMIZES_CODE)
    }
}

fn fuse_in(editor: &mut Editor, function: Func, registers: usize) {
    // The blocks of the second loops of this round, and their merge blocks.
    let taken = RefCell::new(FxHashSet::<Block>::default());
    let plan = |editor: &Editor, flow: &Flow, first: &LoopShape| {
        if taken.borrow().contains(&first.header()) {
            return None;
        }
        let plan = Plan::of(editor, flow, first, registers)?;
        taken.borrow_mut().extend(plan.second.blocks.iter().chain([&plan.second.merge]));
        Some(plan)
    };
    transform_loops(editor, function, MAX_ROUNDS, plan, |editor, first, plan| {
        taken.take();
        plan.apply(editor, first);
    });
}

struct Plan {
    second: LoopShape,
    tests: [ExitTest; 2],
    /// The blocks between the loops, and those of their instructions that go before the first.
    between: Vec<Block>,
    hoisted: FxHashSet<Inst>,
}

impl Plan {
    fn of(module: &Module, flow: &Flow, first: &LoopShape, registers: usize) -> Option<Plan> {
        let (our_exit, our_test) = first.only_test(module, flow)?;
        let (between, header) = way_to_next_loop(flow, flow.loops[first.id].header, our_exit.to)?;
        let second = LoopShape::of(module, flow, flow.loops.headed_by(header)?)?;
        let (their_exit, their_test) = second.only_test(module, flow)?;
        let mut dependences = Dependences::new(flow.trip_counter(module), first.id, second.id);
        let has_continues = Jumps::of(module, flow, first)?.continues_from.is_some();
        let can_end = tests_last(first, our_test) || can_skip_start(module, &second, their_test);
        if has_continues
            || !can_end
            || first.is_structured != second.is_structured
            || !dependences.count_alike([our_exit, their_exit])
            || register_pressure(module, &[first, &second]) > registers
        {
            return None;
        }

        let ours = references(module, flow, &mut dependences, first.insts(module))?;
        let theirs = references(module, flow, &mut dependences, second.insts(module))?;
        let middle_code = between.iter().flat_map(|&block| module.code(block));
        let middle = references(module, flow, &mut dependences, middle_code.clone())?;
        let keeps_order = |earlier: &Reference, later: &Reference| {
            matches!(dependences.between(earlier, later), Dependence::None | Dependence::Distance(0..))
        };
        if !ours.iter().all(|(_, earlier)| theirs.iter().all(|(_, later)| keeps_order(earlier, later))) {
            return None;
        }

        // What has to wait for the first loop has to be able to wait for the second.
        let mut waiting: FxHashSet<Inst> = first.insts(module).collect();
        let mut hoisted = FxHashSet::default();
        for inst in middle_code.filter(|&inst| !is_structure(module, inst)) {
            let access = middle.iter().find(|(access, _)| *access == inst);
            let meets = |(_, other): &(Inst, Reference)| {
                access.is_some_and(|(_, access)| dependences.between(other, access) != Dependence::None)
            };
            let mut earlier = ours.iter().chain(middle.iter().filter(|(other, _)| waiting.contains(other)));
            if !module.ids(inst).any(|operand| waiting.contains(&operand)) && !earlier.any(meets) {
                hoisted.insert(inst);
            } else if theirs.iter().any(meets) {
                return None;
            } else {
                waiting.insert(inst);
            }
        }
        let has_to_wait = second.insts(module).flat_map(|inst| module.ids(inst)).any(|it| waiting.contains(&it));
        (!has_to_wait).then_some(Plan { second, tests: [our_test, their_test], between, hoisted })
    }

    fn apply(mut self, editor: &mut Editor, mut first: LoopShape) {
        let preheader = first.add_preheader(editor);
        first.add_exit_block(editor);
        self.second.add_exit_block(editor);
        self.between.push(first.merge);
        let second = &self.second;
        for &block in &self.between {
            for inst in editor.insts(block).filter(|&inst| !is_structure(editor, inst)).collect::<Vec<_>>() {
                match editor.id_at(inst, 0).filter(|_| editor.op(inst) == Op::Phi) {
                    Some(only_value) => editor.replace(inst, only_value),
                    None if self.hoisted.contains(&inst) => editor.move_to(inst, editor.end_of_code(preheader)),
                    None => editor.move_to(inst, editor.end_of_code(second.merge)),
                }
            }
        }

        let header = first.header();
        rename_entries(editor, header, first.latch, second.latch);
        for phi in editor.phis(second.header()).collect::<Insts>() {
            let (initial, next) = second.initial_and_next(editor, phi);
            editor.set_operands(phi, operands![initial, preheader, next, second.latch]);
            editor.move_to(phi, Position::Start(header));
        }
        let (dropped, test) =
            if tests_last(&first, self.tests[0]) { (&first, self.tests[0]) } else { (second, self.tests[1]) };
        if let Some(branch) = editor.last(dropped.blocks[test.index]) {
            editor.rewrite(branch, Op::Branch, operands![test.onward]);
        }
        editor.redirect(first.blocks[self.tests[0].index], first.merge, second.merge);
        editor.redirect(first.latch, header, second.header());
        editor.redirect(second.latch, second.header(), header);

        if let Some((kept, other)) =
            editor.merge_inst(header).zip(editor.merge_inst(second.header())).filter(|_| first.is_structured)
        {
            let hints = first.control(editor) | second.control(editor);
            let hint = [LoopControl::DontUnroll, LoopControl::Unroll].into_iter().find(|&hint| hints.contains(hint));
            editor
                .set_operands(kept, operands![second.merge, second.continue_target, hint.unwrap_or(LoopControl::None)]);
            editor.erase(other);
        }
        self.between.iter().for_each(|&block| editor.erase(block));
    }
}

/// The blocks from a loop's merge block up to the header of the next loop, if nothing else leads there or declares them.
fn way_to_next_loop(flow: &Flow, header: Node, merge: Node) -> Option<(Vec<Block>, Node)> {
    let Flow { cfg, constructs, loops, .. } = flow;
    let mut between = Vec::new();
    let mut node = merge;
    loop {
        let is_declared = constructs.merge_of(node).is_some_and(|it| it != header)
            || constructs.continue_of(node).is_some_and(|it| it != node);
        if is_declared {
            return None;
        }
        if let Some(next) = loops.headed_by(node) {
            return (!loops.contains(next, header)).then_some((between, node));
        }
        let (&[_], &[next], None) = (cfg.predecessors(node), cfg.successors(node), constructs.merge(node)) else {
            return None;
        };
        between.push(cfg.block(node));
        node = next;
    }
}

/// Whether the last trip is a whole one, so that the fused loop can end at the second loop's test.
fn tests_last(shape: &LoopShape, test: ExitTest) -> bool {
    shape.blocks[test.index] == shape.latch
}

/// Whether the code up to a loop's test need not run on the last trip, so that the fused loop can end before it.
fn can_skip_start(module: &Module, shape: &LoopShape, test: ExitTest) -> bool {
    let inside: FxHashSet<Inst> = shape.insts(module).collect();
    let is_header_phi = |inst| module.op(inst) == Op::Phi && module.block_of(inst) == Some(shape.header());
    let mut start = shape.blocks[..=test.index].iter().flat_map(|&block| module.code(block));
    start.all(|inst| {
        is_header_phi(inst) || module.op(inst) != Op::Store && module.users(inst).all(|user| inside.contains(&user))
    })
}
