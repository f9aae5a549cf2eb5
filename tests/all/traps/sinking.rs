//! What `--code-sink` moves, and what it must leave.

use super::*;

/// Whether the load of `%x` has left the first block.
fn sinks(code: &str) -> bool {
    let source = compute(code);
    let in_first = |flags| after(flags, &source).in_first_block(Op::Load).into_iter().filter(|&it| it).count();
    in_first("--code-sink") < in_first("--flatten-decorations")
}

fn on_y(then: &str, otherwise: &str) -> String {
    branch_on("OpULessThan %bool %y %u2", then, otherwise)
}

#[test]
fn a_load_sinks_to_the_one_arm_that_uses_it() {
    assert!(sinks(&on_y("OpStore %out %x", "")));
    assert!(sinks(&on_y("OpStore %out %x", "OpStore %x_in %u1")));
    assert!(!sinks(&on_y("OpStore %out %x", "OpStore %out %x")));
}

#[test]
fn a_load_sinks_to_the_edge_of_a_phi() {
    assert!(sinks(&format!("{}%z = OpPhi %uint %x %then %u0 %else\nOpStore %out %z", on_y("", ""))));
}

#[test]
fn a_load_passes_no_store_to_a_buffer_and_no_barrier() {
    assert!(!sinks(&format!("OpStore %y_in %u1\n{}", on_y("OpStore %out %x", ""))));
    assert!(!sinks(&format!("{}OpStore %out %x", on_y("OpStore %x_in %u1", ""))));
    assert!(!sinks(&format!("OpControlBarrier %u2 %u2 %u0\n{}", on_y("OpStore %out %x", ""))));
}

#[test]
fn a_volatile_or_coherent_load_stays() {
    for decoration in ["Volatile", "Coherent"] {
        assert!(!sinks(&format!("OpDecorate %xs {decoration}\n{}", on_y("OpStore %out %x", ""))));
    }
}

#[test]
fn a_load_enters_no_loop() {
    let seen = after("--code-sink", &compute(&counted("%u3", "None", "", "OpStore %out %x")));
    let header = seen.0.block_of(seen.all(Op::LoopMerge)[0]).unwrap();
    assert!(seen.all(Op::Load).into_iter().all(|load| seen.0.comes_before(load, header)));
}
