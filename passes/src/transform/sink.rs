//! Code sinking: moves a load or an access chain down to the last block that dominates all its uses.
//!
//! It then runs no more often than before, and on fewer paths. A load moves only past code that leaves its memory alone.

use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::analysis::{MemoryEffect, MemoryVersion, MemoryVersions, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Func, Inst, Module};

use crate::Pass;
use crate::pass::Flags;
use crate::util::flow::Flow;
use crate::util::repair::{block_of_use, drop_stray_descriptions};

pub(super) const SINK_LOADS: Pass =
    Pass::built_in("sink-loads", "Moves loads and access chains into the branches that use them", |editor, cx| {
        for function in cx.edited_functions(editor) {
            sink_in(editor, function);
        }
        Ok(())
    })
    .incremental()
    .with(Flags::RESHAPES_CODE);

/// How far up the dominator tree the search for one instruction's place goes.
const MAX_DOMINATORS_CLIMBED: usize = 256;

/// Visits uses before their definitions, so that a chain follows its load.
fn sink_in(editor: &mut Editor, function: Func) {
    let flow = Flow::of(editor, function);
    if !flow.loops.is_reducible() {
        return;
    }
    let memory = editor.memory_versions(function);
    let before = editor.now();
    for (inst, version) in candidates(editor, &flow, &memory).into_iter().rev() {
        let reads_the_same = |&node: &Node| match flow.info.memory_effect(editor, inst) {
            MemoryEffect::None => true,
            MemoryEffect::Load(pointer) => {
                is_read_only(editor, root_of(editor, pointer))
                    || memory.is_unchanged(editor, pointer, version, memory.at_start(node))
            }
            _ => false,
        };
        if let Some(target) = latest_block(editor, &flow, inst, version.node()).filter(reads_the_same) {
            editor.move_to(inst, editor.start_of_code(flow.cfg.block(target)));
        }
    }
    if editor.now() != before {
        drop_stray_descriptions(editor, function);
    }
}

/// The loads and access chains, each with the version of memory at its place.
fn candidates(module: &Module, flow: &Flow, memory: &MemoryVersions) -> Vec<(Inst, MemoryVersion)> {
    let mut found = Vec::new();
    for &node in flow.dominators.preorder() {
        let mut version = memory.at_start(node);
        for inst in module.insts(flow.cfg.block(node)) {
            if matches!(module.op(inst), Op::Load | Op::AccessChain | Op::InBoundsAccessChain) {
                found.push((inst, version));
            }
            version = memory.after(module, version, inst);
        }
    }
    found
}

/// The last block below `home` that dominates every use, and that the instruction may move to.
fn latest_block(module: &Module, flow: &Flow, inst: Inst, home: Node) -> Option<Node> {
    let node_of_use = |at| flow.cfg.node(module, block_of_use(module, at)?).filter(|&it| flow.cfg.is_reachable(it));
    let users: Vec<Node> = module.uses(inst).map(node_of_use).collect::<Option<_>>()?;
    let above = std::iter::successors(users.first().copied(), |&node| flow.dominators.idom(node));
    let mut above = above.take_while(|&node| node != home).take(MAX_DOMINATORS_CLIMBED);
    above.find(|&node| may_move(flow, home, node) && users.iter().all(|&user| flow.dominators.dominates(node, user)))
}

/// Code enters no loop. Nor does it leave its construct, since a translator cannot take its pointer operands along.
fn may_move(flow: &Flow, from: Node, to: Node) -> bool {
    let enters_loop = flow.loops.innermost(to).is_some_and(|id| !flow.loops.contains(id, from));
    let own_loop = flow.constructs.continue_target(from).map(|_| from);
    let header = own_loop.or(flow.constructs.innermost(from).map(|construct| construct.header));
    !enters_loop && header.is_none_or(|header| flow.constructs.contains(header, to))
}
