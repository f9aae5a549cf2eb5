//! The structured order of a function's blocks, and how deep each one lies.

use rustc_hash::FxHashMap;

use crate::grammar::{Category, Op};
use crate::stream::Parsed;

/// Deeper blocks are not indented further, so that the text stays linear in the input.
const MAX_DEPTH: usize = 2048;

pub(super) struct Block<'b> {
    /// From its label on.
    pub insts: &'b [Parsed<'b>],
    pub depth: usize,
}

/// The blocks of `body`, which starts with a label, in reverse postorder. Those that nothing reaches come last.
pub(super) fn arrange<'b>(body: &'b [Parsed<'b>]) -> Vec<Block<'b>> {
    let blocks: Vec<&[Parsed]> = body.chunk_by(|_, next| next.op != Op::Label).collect();
    let by_label: FxHashMap<u32, usize> = blocks.iter().map(|block| block[0].result_id).zip(0..).collect();
    let mut depths = vec![None; blocks.len()];
    let mut is_visited = vec![false; blocks.len()];
    let mut order = Vec::new();
    let mut stack = Vec::from_iter((!blocks.is_empty()).then_some(Visit::Enter(0)));
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Leave(block) => order.push(block),
            Visit::Enter(block) if std::mem::replace(&mut is_visited[block], true) => {}
            Visit::Enter(block) => {
                stack.push(Visit::Leave(block));
                let depth = *depths[block].get_or_insert(0);
                let mut successors = successors(blocks[block]);
                successors.retain(|(label, _)| by_label.contains_key(label));
                // A branch to the merge block does not nest it, so the merge block is placed first.
                for (label, deeper) in successors.iter().rev() {
                    depths[by_label[label]].get_or_insert(MAX_DEPTH.min(depth + deeper));
                }
                stack.extend(successors.iter().map(|(label, _)| Visit::Enter(by_label[label])));
            }
        }
    }
    order.reverse();
    order.extend((0..blocks.len()).filter(|&block| !is_visited[block]));
    order.into_iter().map(|block| Block { insts: blocks[block], depth: depths[block].unwrap_or(0) }).collect()
}

enum Visit {
    Enter(usize),
    Leave(usize),
}

/// The labels that a block names, in the order in which they are shown, each with how much deeper it lies.
fn successors(block: &[Parsed]) -> Vec<(u32, usize)> {
    let ids = |parsed: &Parsed| {
        let ids = parsed.operands.iter().filter(|operand| operand.kind.category() == Category::Id);
        ids.map(|&operand| parsed.words_of(operand)[0]).collect::<Vec<u32>>()
    };
    let [.., before, terminator] = block else { return Vec::new() };
    let declared = match (before.op, &ids(before)[..]) {
        (Op::LoopMerge, &[merge, continue_target, ..]) => vec![(continue_target, 1), (merge, 0)],
        (Op::SelectionMerge, &[merge]) => vec![(merge, 0)],
        _ => Vec::new(),
    };
    let targets = match (terminator.op, &ids(terminator)[..]) {
        (Op::Branch, &[target]) => vec![(target, if declared.is_empty() { 0 } else { 2 })],
        (Op::BranchConditional | Op::Switch, [_, targets @ ..]) => targets.iter().map(|&target| (target, 2)).collect(),
        _ => Vec::new(),
    };
    [targets, declared].concat()
}
