//! The loop forest against its definition, and trip counts.

use proptest::prelude::*;
use spv_opt_ir::Editor;
use spv_opt_ir::analysis::{Cfg, Node, TripCount, TripCounter};

use super::*;

/// Block `n` leads to the two blocks of `edges[n]`.
fn graph(edges: &[(usize, usize)]) -> Editor {
    let block = |(n, &(a, b)): (usize, &(usize, usize))| {
        format!("%b{n} = OpLabel\nOpBranchConditional %true %b{} %b{}\n", a % edges.len(), b % edges.len())
    };
    let blocks: String = edges.iter().enumerate().map(block).collect();
    Editor::new(with_body("", &format!("OpBranch %b0\n{blocks}")))
}

/// Whether a path leads from `from` to `to` without leaving `barrier` on the way.
fn reaches(cfg: &Cfg, from: Node, to: Node, barrier: Node) -> bool {
    let mut seen = vec![from];
    let mut next = 0;
    while let Some(&node) = seen.get(next) {
        let new: Vec<Node> =
            cfg.successors(node).iter().copied().filter(|it| *it != barrier && !seen.contains(it)).collect();
        seen.extend(new);
        next += 1;
    }
    seen.contains(&to)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_loop_holds_the_blocks_that_reach_its_back_edges(edges in prop::collection::vec((0..12usize, 0..12usize), 1..12)) {
        let editor = graph(&edges);
        let function = editor.functions().next().unwrap();
        let cfg = editor.cfg(function);
        let dominators = editor.dominators(function);
        let loops = editor.loops(function);
        for &header in cfg.reverse_postorder() {
            let latches: Vec<Node> = cfg.predecessors(header).iter().copied().filter(|&it| dominators.dominates(header, it)).collect();
            prop_assert_eq!(loops.headed_by(header).is_some(), !latches.is_empty());
            let Some(id) = loops.headed_by(header) else { continue };
            prop_assert_eq!(loops.blocks(id)[0], header);
            for &node in cfg.reverse_postorder() {
                let is_inside = node == header || latches.iter().any(|&latch| latch != header && reaches(&cfg, node, latch, header));
                prop_assert_eq!(loops.contains(id, node), is_inside);
                prop_assert_eq!(loops.blocks(id).contains(&node), is_inside);
            }
            prop_assert!(loops.exits(&cfg, id).all(|exit| loops.contains(id, exit.from) && !loops.contains(id, exit.to)));
            prop_assert!(loops[id].parent.is_none_or(|parent| loops.contains(parent, header) && parent != id));
        }
        // In a reducible graph only back edges run against the order.
        let position = |node| loops.order().iter().position(|&it| it == node);
        let is_in_order = |&from: &Node| {
            cfg.successors(from).iter().all(|&to| position(from) < position(to) || dominators.dominates(to, from))
        };
        prop_assert_eq!(loops.is_reducible(), loops.order().iter().all(is_in_order));
    }
}

fn trips(step: &str, test: &str) -> TripCount {
    let editor = Editor::new(with_body(
        "",
        &format!(
            "%open = OpUndef %uint\nOpBranch %head\n%head = OpLabel\n%i = OpPhi %uint %one %entry %next %body
            %is_wanted = OpULessThan %bool %i %open\n%is_there = OpULessThan %bool %i %two\n%is_past = OpLogicalNot %bool %is_there
            %goes_on = {test}\nOpBranchConditional %goes_on %body %done
            %body = OpLabel\n%next = {step}\nOpBranch %head\n%done = OpLabel\nOpReturn"
        ),
    ));
    let function = editor.functions().next().unwrap();
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let loops = editor.loops(function);
    let id = loops.iter().next().unwrap();
    let variable = loops.induction_variables(&editor, &cfg, id).next().unwrap();
    assert_eq!((variable.initial, variable.next), (named(&editor, "one"), named(&editor, "next")));
    let counter =
        TripCounter { module: &editor, info: &editor.info(), cfg: &cfg, dominators: &dominators, loops: &loops };
    counter.trip_count(id, loops.exits(&cfg, id).next().unwrap(), 100)
}

#[test]
fn trips_are_counted_with_the_signedness_and_the_wrapping_of_the_code() {
    assert_eq!(trips("OpIAdd %uint %i %one", "OpULessThanEqual %bool %i %two"), TripCount::Exact(2));
    assert_eq!(trips("OpISub %uint %i %one", "OpULessThan %bool %i %two"), TripCount::Exact(2));
    assert_eq!(trips("OpISub %uint %i %one", "OpSLessThan %bool %i %two"), TripCount::OverLimit);
    assert_eq!(trips("OpIMul %uint %i %two", "OpSGreaterThanEqual %bool %i %one"), TripCount::Exact(31));
    assert_eq!(trips("OpIAdd %uint %i %one", "OpULessThan %bool %i %open"), TripCount::Unknown);
}

#[test]
fn a_constant_bound_beside_an_open_one_limits_the_trips() {
    let step = "OpIAdd %uint %i %one";
    assert_eq!(trips(step, "OpLogicalAnd %bool %is_wanted %is_there"), TripCount::AtMost(1));
    assert_eq!(trips(step, "OpSelect %bool %is_there %is_wanted %is_there"), TripCount::AtMost(1));
    assert_eq!(trips(step, "OpLogicalOr %bool %is_wanted %is_there"), TripCount::OverLimit);
    assert_eq!(trips(step, "OpLogicalAnd %bool %is_wanted %is_past"), TripCount::Exact(0));
    assert_eq!(trips(step, "OpLogicalAnd %bool %is_wanted %is_wanted"), TripCount::Unknown);
}
