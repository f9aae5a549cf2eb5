use std::fmt::Write;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spv_opt_ir::analysis::{CallGraph, Cfg, ConstructKind, Constructs, Dominators, Node};
use spv_opt_ir::{Block, Func};

use crate::{PRELUDE, TYPES, assemble, named, with_body};

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn dominators_agree_with_petgraph(targets in prop::collection::vec((0..64usize, 0..64usize), 1..24)) {
        let count = targets.len();
        let mut body = String::from("OpBranch %b0\n");
        let mut edges = vec![(0, 1)];
        for (block, (left, right)) in targets.into_iter().enumerate() {
            writeln!(body, "%b{block} = OpLabel OpBranchConditional %true %b{} %b{}", left % count, right % count).unwrap();
            edges.extend([left, right].map(|target| (block as u32 + 1, (target % count) as u32 + 1)));
        }
        let module = with_body("", &body);
        let cfg = Cfg::new(&module, Func(named(&module, "main")));
        let ours = Dominators::new(&cfg);
        let is_misplaced = |&node: &Node| ours.idom(node) > Some(node);
        prop_assert_eq!(cfg.early_nodes().find(is_misplaced), cfg.nodes().find(is_misplaced));
        let oracle = simple_fast(&DiGraph::<(), ()>::from_edges(edges), NodeIndex::new(0));
        for node in cfg.nodes() {
            let theirs = NodeIndex::new(node.index());
            prop_assert_eq!(ours.idom(node).map(|parent| parent.index()), oracle.immediate_dominator(theirs).map(NodeIndex::index));
            for other in cfg.nodes() {
                let dominates = oracle.dominators(theirs).is_some_and(|mut all| all.any(|each| each.index() == other.index()));
                prop_assert_eq!(ours.dominates(other, node), dominates);
                prop_assert_eq!(ours.subtree(other).contains(&node), dominates);
                prop_assert_eq!(ours.children(other).any(|child| child == node), ours.idom(node) == Some(other));
            }
        }
    }

    #[test]
    fn the_structural_order_is_that_of_the_structural_graph(blocks in prop::collection::vec((0..3, [0..64usize, 0..64, 0..64, 0..64]), 1..12)) {
        let mut body = String::from("OpBranch %b0\n");
        for (block, (kind, targets)) in blocks.iter().enumerate() {
            let [left, right, merge, step] = targets.map(|target| target % blocks.len());
            let declaration = match kind {
                0 => String::new(),
                1 => format!("OpSelectionMerge %b{merge} None"),
                _ => format!("OpLoopMerge %b{merge} %b{step} None"),
            };
            writeln!(body, "%b{block} = OpLabel {declaration} OpBranchConditional %true %b{left} %b{right}").unwrap();
        }
        let module = with_body("", &body);
        let cfg = Cfg::new(&module, Func(named(&module, "main")));
        prop_assert_eq!(cfg.structural_order(), cfg.structural().reverse_postorder().to_vec());
    }
}

#[test]
fn constructs_nest_and_come_in_structured_order() {
    let body = "
        OpBranch %loop
        %loop = OpLabel   OpLoopMerge %after %step None   OpBranch %if
        %after = OpLabel  OpReturn
        %step = OpLabel   OpBranch %loop
        %if = OpLabel     OpSelectionMerge %join None     OpBranchConditional %true %then %join
        %join = OpLabel   OpBranch %step
        %then = OpLabel   OpBranch %after";
    let module = with_body("", body);
    let cfg = Cfg::new(&module, Func(named(&module, "main")));
    let constructs = Constructs::new(&cfg);
    let node = |name| cfg.node(&module, Block(named(&module, name))).unwrap();
    assert_eq!(constructs.order(), ["entry", "loop", "if", "then", "join", "step", "after"].map(node));
    let innermost = |name| constructs.innermost(node(name)).map(|construct| (construct.header, construct.kind));
    assert_eq!(innermost("then"), Some((node("if"), ConstructKind::Selection)));
    assert_eq!(innermost("join"), Some((node("loop"), ConstructKind::Loop)));
    assert_eq!(innermost("step"), Some((node("loop"), ConstructKind::Continue)));
    assert_eq!((innermost("loop"), innermost("after")), (None, None));
    assert_eq!(constructs.innermost_loop(node("then")).unwrap().header, node("loop"));
}

#[test]
fn the_call_graph_puts_callees_first_and_finds_recursion() {
    let function = |name, callee| {
        format!(
            "%{name} = OpFunction %void None %fn %{name}0 = OpLabel %{name}1 = OpFunctionCall %void %{callee} OpReturn OpFunctionEnd\n"
        )
    };
    let module = assemble(&format!(
        "{PRELUDE}{TYPES}{}{}{}",
        function("top", "middle"),
        function("middle", "own"),
        function("own", "own")
    ));
    let graph = CallGraph::new(&module);
    let [top, middle, own] = ["top", "middle", "own"].map(|name| Func(named(&module, name)));
    assert_eq!(graph.bottom_up(), [own, middle, top]);
    assert!(graph.is_recursive(own) && !graph.is_recursive(middle));
    assert_eq!(graph.reachable_from([middle]), [middle, own]);
}
