//! The dependence test against the addresses that a loop really touches.

use spv_opt_ir::Editor;
use spv_opt_ir::analysis::{Dependence, Dependences, TripCounter};
use spv_opt_ir::grammar::Op;

use super::*;

const GLOBALS: &str = "
    %zero = OpConstant %uint 0
    %five = OpConstant %uint 5
    %many = OpConstant %uint 64
    %open = OpSpecConstant %uint 7
    %Row = OpTypeArray %uint %many
    %Grid = OpTypeArray %Row %many
    %private_Grid = OpTypePointer Private %Grid
    %private_uint = OpTypePointer Private %uint
    %grid = OpVariable %private_Grid Private
    %other = OpVariable %private_Grid Private";

/// How a load through `load` depends on a store through `store`, in a loop from 0 to `bound`. Both run under a branch
/// if `is_guarded`.
fn dependence(constants: &str, bound: &str, indices: &str, [store, load]: [&str; 2], is_guarded: bool) -> Dependence {
    let branch = if is_guarded { "OpBranchConditional %true %work %latch" } else { "OpBranch %work" };
    let editor = Editor::new(assemble(&format!(
        "{PRELUDE}{TYPES}{GLOBALS}\n{constants}\n%main = OpFunction %void None %fn\n%entry = OpLabel\nOpBranch %head
        %head = OpLabel\n%i = OpPhi %uint %zero %entry %next %latch\n%goes_on = OpULessThan %bool %i {bound}
        OpBranchConditional %goes_on %body %done\n%body = OpLabel\n{indices}\n{branch}
        %work = OpLabel\n%to = OpAccessChain %private_uint {store}\nOpStore %to %i
        %from = OpAccessChain %private_uint {load}\n%value = OpLoad %uint %from\nOpBranch %latch
        %latch = OpLabel\n%next = OpIAdd %uint %i %one\nOpBranch %head\n%done = OpLabel\nOpReturn\nOpFunctionEnd"
    )));
    let function = editor.functions().next().unwrap();
    let (cfg, dominators, loops) = (editor.cfg(function), editor.dominators(function), editor.loops(function));
    let info = editor.info();
    let id = loops.iter().next().unwrap();
    let counter = TripCounter { module: &editor, info: &info, cfg: &cfg, dominators: &dominators, loops: &loops };
    let mut dependences = Dependences::new(counter, id, id);
    let [store, load] =
        [Op::Store, Op::Load].map(|op| dependences.reference(editor.insts_where(|it| it == op)[0]).unwrap());
    dependences.between(&store, &load)
}

#[test]
fn every_answer_agrees_with_the_indices_of_five_trips() {
    let forms: Vec<(i64, i64)> =
        [-2, -1, 0, 1, 2, 3].into_iter().flat_map(|a| [10, 11, 12, 16].map(|c| (a, c))).collect();
    for (&(a, c), &(b, d)) in forms.iter().flat_map(|first| forms.iter().map(move |second| (first, second))) {
        let numbers = [("a", a), ("b", b), ("c", c), ("d", d)];
        let constants: String =
            numbers.map(|(name, it)| format!("%{name} = OpConstant %uint {}\n", it as u32)).concat();
        let indices =
            "%ai = OpIMul %uint %a %i\n%x = OpIAdd %uint %ai %c\n%bi = OpIMul %uint %i %b\n%y = OpIAdd %uint %d %bi";
        let found = dependence(&constants, "%five", indices, ["%grid %zero %x", "%grid %zero %y"], false);
        let trips = (0..5).flat_map(|s| (0..5).map(move |t| (s, t)));
        let distances: Vec<i64> = trips.filter(|(s, t)| a * s + c == b * t + d).map(|(s, t)| t - s).collect();
        let is_right = match found {
            Dependence::None => distances.is_empty(),
            Dependence::Distance(distance) => !distances.is_empty() && distances.iter().all(|&it| it == distance),
            Dependence::Unknown => a != b || a == 0 && c == d,
        };
        assert!(is_right, "{a}i + {c} and {b}i + {d}: {found:?}");
    }
}

#[test]
fn invariants_cancel_and_other_indices_tell_nothing() {
    let indices = "%x = OpIAdd %uint %i %open\n%y = OpISub %uint %x %two\n%square = OpIMul %uint %i %i";
    let between = |store, load| dependence("", "%open", indices, [store, load], false);
    assert_eq!(between("%grid %zero %x", "%grid %zero %y"), Dependence::Distance(2));
    assert_eq!(between("%grid %zero %x", "%grid %zero %i"), Dependence::Unknown);
    assert_eq!(between("%grid %zero %square", "%grid %zero %square"), Dependence::Unknown);
    assert_eq!(between("%grid %i %square", "%grid %i %zero"), Dependence::Distance(0));
    assert_eq!(between("%grid %i %x", "%grid %i %y"), Dependence::None);
    assert_eq!(between("%grid %zero %square", "%grid %one %square"), Dependence::None);
    assert_eq!(between("%grid %zero %square", "%other %zero %square"), Dependence::None);
}

#[test]
fn an_index_that_may_wrap_tells_nothing() {
    let between = |bound| dependence("", bound, "%x = OpIMul %uint %i %two", ["%grid %zero %x"; 2], true);
    assert_eq!(between("%five"), Dependence::Distance(0));
    assert_eq!(between("%open"), Dependence::Unknown);
}
