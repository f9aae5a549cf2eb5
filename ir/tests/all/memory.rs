//! Memory versions, against a search of all paths.

use proptest::prelude::*;
use spv_opt_ir::analysis::{MemoryVersion, Node};
use spv_opt_ir::{Editor, Func};

use super::*;

/// Block `n` stores to `%a` or `%b` or to neither, and leads to two blocks.
fn program(blocks: &[(usize, usize, usize)]) -> Editor {
    let block = |(n, &(store, a, b)): (usize, &(usize, usize, usize))| {
        let store = ["OpStore %a %one", "OpStore %b %one"].get(store).unwrap_or(&"");
        format!("%b{n} = OpLabel\n{store}\nOpBranchConditional %true %b{} %b{}\n", a % blocks.len(), b % blocks.len())
    };
    let code: String = blocks.iter().enumerate().map(block).collect();
    let variables = "%a = OpVariable %local Function\n%b = OpVariable %local Function";
    Editor::new(assemble(&format!(
        "{PRELUDE}{TYPES}%local = OpTypePointer Function %uint\n%main = OpFunction %void None %fn\n%entry = OpLabel
        {variables}\nOpBranch %b0\n{code}OpFunctionEnd"
    )))
}

/// Whether some path from the start of `from` to the start of `to` stores to `%a`, without starting `from` again.
fn is_written_between(editor: &Editor, function: Func, from: Node, to: Node) -> bool {
    let cfg = editor.cfg(function);
    let stores = |node| editor.users(named(editor, "a")).any(|user| editor.block_of(user) == Some(cfg.block(node)));
    let mut seen = vec![(from, false)];
    let mut next = 0;
    while let Some(&(node, is_written)) = seen.get(next) {
        for &successor in cfg.successors(node).iter().filter(|&&it| it != from) {
            if !seen.contains(&(successor, is_written || stores(node))) {
                seen.push((successor, is_written || stores(node)));
            }
        }
        next += 1;
    }
    seen.contains(&(to, true))
}

fn is_unchanged(editor: &Editor, from: Node, to: Node) -> bool {
    let versions = editor.memory_versions(editor.functions().next().unwrap());
    let [earlier, later]: [MemoryVersion; 2] = [from, to].map(|node| versions.at_start(node));
    versions.is_unchanged(editor, named(editor, "a"), earlier, later)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn memory_is_unchanged_only_if_no_path_writes_it(blocks in prop::collection::vec((0..4usize, 0..8usize, 0..8usize), 1..8)) {
        let editor = program(&blocks);
        let function = editor.functions().next().unwrap();
        let dominators = editor.dominators(function);
        for &from in dominators.preorder() {
            for &to in dominators.subtree(from) {
                prop_assert!(!(is_unchanged(&editor, from, to) && is_written_between(&editor, function, from, to)));
            }
        }
    }
}

#[test]
fn a_version_survives_a_loop_or_an_arm_that_writes_something_else() {
    const A: usize = 0;
    const B: usize = 1;
    const NONE: usize = 2;
    // Whether `%a` is the same at the start of the last block as at the entry.
    let survives = |blocks: &[(usize, usize, usize)]| {
        let editor = program(blocks);
        let last = editor.cfg(editor.functions().next().unwrap()).nodes().next_back().unwrap();
        is_unchanged(&editor, Node::ENTRY, last)
    };
    assert!(survives(&[(B, 0, 1), (NONE, 1, 1)]));
    assert!(!survives(&[(A, 0, 1), (NONE, 1, 1)]));
    assert!(survives(&[(NONE, 1, 2), (A, 1, 1), (NONE, 2, 2)]));
    assert!(survives(&[(NONE, 2, 1), (A, 1, 1), (NONE, 2, 2)]));
    assert!(!survives(&[(NONE, 1, 2), (A, 2, 2), (NONE, 2, 2)]));
}
