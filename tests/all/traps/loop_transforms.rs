//! What unswitching, peeling, partial unrolling, fusion and fission do to unusual loops, and which they must leave.

use super::*;

fn loops_after(flags: &str, code: &str) -> usize {
    after(flags, &compute(code)).count(Op::LoopMerge)
}

/// A step whose result depends on how often and in which order it runs.
fn mix(name: &str, value: &str) -> String {
    format!(
        "%{name}_old = OpLoad %uint %out\n%{name}_scaled = OpIMul %uint %{name}_old %u3
        %{name}_new = OpIAdd %uint %{name}_scaled {value}\nOpStore %out %{name}_new"
    )
}

/// Four trips, each with a branch on `test`.
fn branching(test: &str, then: &str) -> String {
    counted("%u4", "None", "", &branch_on(test, &format!("{}\n{then}", mix("a", "%i")), &mix("b", "%x")))
}

const OPEN: &str = "OpDecorate %open SpecId 0\n%open = OpSpecConstant %uint 1\n";
const BARRIER: &str = "OpControlBarrier %u2 %u2 %u0";

#[test]
fn a_loop_is_unswitched_only_on_a_uniform_invariant() {
    let loops = |test| loops_after("--loop-unswitch", &format!("{OPEN}{}", branching(test, "")));
    assert_eq!(loops("OpIEqual %bool %open %u1"), 2);
    assert_eq!(loops("OpIEqual %bool %id %u1"), 1);
    assert_eq!(loops("OpIEqual %bool %x %u1"), 1);
    assert_eq!(loops("OpIEqual %bool %open %i"), 1);
}

#[test]
fn a_barrier_is_copied_only_under_a_condition_that_is_sure_to_be_uniform() {
    let word = "%at = OpAccessChain %buffer_uint %xs %u0 %u0\n%word = OpLoad %uint %at\n";
    let loops = |test, then| loops_after("--loop-unswitch", &format!("{OPEN}{word}{}", branching(test, then)));
    assert_eq!(loops("OpIEqual %bool %open %u1", BARRIER), 2);
    assert_eq!(loops("OpULessThan %bool %word %u2", ""), 2);
    assert_eq!(loops("OpULessThan %bool %word %u2", BARRIER), 1);
}

#[test]
fn a_guarded_division_is_not_moved_before_the_loop() {
    let body =
        format!("%ratio = OpUDiv %uint %u4 %open\n{}", branch_on("OpIEqual %bool %ratio %u4", &mix("a", "%i"), ""));
    assert_eq!(loops_after("--loop-unswitch", &format!("{OPEN}{}", counted("%x", "None", "", &body))), 1);
}

#[test]
fn a_switch_gives_a_loop_for_each_target() {
    let body = format!(
        "OpSelectionMerge %end None\nOpSwitch %open %end 0 %a 1 %b 2 %a
        %a = OpLabel\n{}\nOpBranch %end\n%b = OpLabel\n{}\nOpBranch %end\n%end = OpLabel",
        mix("a", "%i"),
        mix("b", "%x")
    );
    assert_eq!(
        loops_after("--loop-unswitch", &format!("{OPEN}{}OpStore %x_in %i", counted("%u4", "None", "", &body))),
        3
    );
}

#[test]
fn unswitching_at_most_doubles_a_large_module() {
    let steps: Vec<String> = (0..100).map(|step| mix(&format!("s{step}"), "%i")).collect();
    let mut body = steps.join("\n");
    for index in 0..4 {
        body += &format!(
            "\n%is{index} = OpIEqual %bool %open %u{index}\nOpSelectionMerge %end{index} None
            OpBranchConditional %is{index} %then{index} %end{index}\n%then{index} = OpLabel
            {}\nOpBranch %end{index}\n%end{index} = OpLabel",
            mix(&format!("t{index}"), "%x")
        );
    }
    let loops = loops_after("--loop-unswitch", &format!("{OPEN}{}", counted("%u4", "None", "", &body)));
    assert!((2..8).contains(&loops), "{loops} loops of 16");
}

#[test]
fn the_copies_of_a_loop_keep_their_decorations() {
    let code = format!("{OPEN}OpDecorate %j RelaxedPrecision\n{}", branching("OpIEqual %bool %open %u1", ""));
    assert_eq!(after("--loop-unswitch", &compute(&code)).count_decorated(Op::IAdd, Decoration::RelaxedPrecision), 2);
}

#[test]
fn first_and_last_trips_are_peeled_but_none_between() {
    for (test, loops) in [("OpIEqual %bool %i %u0", 2), ("OpIEqual %bool %i %u3", 2), ("OpIEqual %bool %i %u1", 1)] {
        let seen = after("--loop-peeling", &compute(&branching(test, "")));
        assert_eq!((seen.count(Op::LoopMerge), seen.has(Op::SelectionMerge)), (loops, loops == 1), "{test}");
    }
}

#[test]
fn the_threshold_of_peeling_holds_wherever_it_stands() {
    let code = branching("OpULessThan %bool %i %u2", "");
    assert_eq!(loops_after("--loop-peeling --loop-peeling-threshold=10", &code), 1);
    assert_eq!(loops_after("--loop-peeling-threshold=10 --loop-peeling", &code), 1);
    assert_eq!(loops_after("--loop-peeling-threshold=100 --loop-peeling", &code), 2);
}

#[test]
fn peeling_drops_promises_about_the_trips() {
    let code = branching("OpIEqual %bool %i %u0", "").replace("%next None", "%next MinIterations 4");
    let seen = after(
        "--loop-peeling",
        &compute(&code)
            .replace("Version: 1.3", "Version: 1.4")
            .replace("\"main\" %index", "\"main\" %index %xs %ys %fs %gs %outs %fouts"),
    );
    assert!(seen.count(Op::LoopMerge) == 2 && !seen.says("MinIterations"));
}

#[test]
fn a_partly_unrolled_loop_keeps_only_the_tests_that_it_needs() {
    let shape = |bound, control, flag| {
        let start = "%u7 = OpConstant %uint 7\n%few = OpBitwiseAnd %uint %x %u7\n";
        let seen =
            after(flag, &compute(&format!("{start}{}OpStore %x_in %i", counted(bound, control, "", &mix("a", "%i")))));
        (seen.count(Op::LoopMerge), seen.count(Op::IMul), seen.count(Op::BranchConditional))
    };
    assert_eq!(shape("%u7", "Unroll", "--loop-unroll-partial=3"), (1, 3, 1));
    assert_eq!(shape("%few", "Unroll", "--loop-unroll-partial=3"), (1, 3, 3));
    assert_eq!(shape("%u2", "Unroll", "--loop-unroll-partial=3"), (0, 2, 0));
    assert_eq!(shape("%u7", "None", "--loop-unroll-partial=3"), (1, 1, 1));
    assert_eq!(shape("%few", "Unroll", "--loop-unroll-partial=4000000000"), (1, 1, 1));
}

#[test]
fn the_values_of_loop_flags_have_to_be_positive() {
    for flag in ["--loop-unroll-partial", "--loop-fusion", "--loop-fission", "--loop-peeling-threshold"] {
        for value in ["=0", "=-1", "=x", ""] {
            assert!(Optimizer::new().flags([format!("{flag}{value}")]).is_err(), "{flag}{value}");
        }
    }
}

/// The local arrays `%p` and `%q`.
const ARRAYS: &str = "%u6 = OpConstant %uint 6\n%Six = OpTypeArray %uint %u6\n%local_Six = OpTypePointer Function %Six
    %six = OpConstantComposite %Six %u4 %u3 %u2 %u1 %u6 %u0
    %p = OpVariable %local_Six Function %six\n%q = OpVariable %local_Six Function %six\n";
const RESULTS: &str = "%p2 = OpAccessChain %local_uint %p %u2\n%q2 = OpAccessChain %local_uint %q %u2
    %left = OpLoad %uint %p2\n%right = OpLoad %uint %q2\nOpStore %out %left\nOpStore %x_in %right";

/// `p[i + 1] = i`
const WRITE: &str = "%to = OpIAdd %uint %i %u1\n%written = OpAccessChain %local_uint %p %to\nOpStore %written %i";

/// `q[i] = p[i + offset]`
fn read(offset: &str) -> String {
    format!(
        "%from = OpIAdd %uint %i {offset}\n%source = OpAccessChain %local_uint %p %from\n%value = OpLoad %uint %source
        %target = OpAccessChain %local_uint %q %i\nOpStore %target %value"
    )
}

/// A counted loop with names of its own.
fn second_loop(bound: &str, body: &str) -> String {
    let own = ["%before", "%head", "%next", "%done", "%body", "%goes_on", "%i ", "%i\n", "%j "];
    let rename = |code: String, name: &&str| code.replace(name, &name.replace('%', "%other_"));
    own.iter().fold(counted(bound, "None", "", body), rename)
}

fn fuses(flag: &str, first: &str, between: &str, bound: &str, second: &str) -> bool {
    let second = second_loop(bound, second);
    loops_after(flag, &format!("{ARRAYS}{}{between}\n{second}{RESULTS}", counted("%u4", "None", "", first))) == 1
}

const FUSE: &str = "--loop-fusion=100";

#[test]
fn loops_fuse_unless_the_second_needs_a_later_trip_of_the_first() {
    assert!(fuses(FUSE, WRITE, "", "%u4", &read("%u0")));
    assert!(fuses(FUSE, WRITE, "", "%u4", &read("%u1")));
    assert!(!fuses(FUSE, WRITE, "", "%u4", &read("%u2")));
}

#[test]
fn loops_stay_apart_with_other_bounds_too_few_registers_or_a_barrier() {
    assert!(!fuses(FUSE, WRITE, "", "%u3", &read("%u0")));
    assert!(!fuses("--loop-fusion=2", WRITE, "", "%u4", &read("%u0")));
    assert!(!fuses(FUSE, WRITE, BARRIER, "%u4", &read("%u0")));
    assert!(!fuses(FUSE, &format!("{WRITE}\n{BARRIER}"), "", "%u4", &read("%u0")));
}

#[test]
fn code_between_loops_moves_if_it_can() {
    let store_to = |array| format!("%middle = OpAccessChain %local_uint {array} %u2\nOpStore %middle %x");
    assert!(fuses(FUSE, WRITE, &store_to("%q"), "%u4", &read("%u0")));
    assert!(fuses(FUSE, WRITE, "OpStore %y_in %i", "%u4", &read("%u0")));
    assert!(!fuses(FUSE, WRITE, &store_to("%p"), "%u4", &read("%u0")));
    assert!(!fuses(FUSE, WRITE, "%last = OpISub %uint %i %u4", "%u4", &read("%last")));
}

#[test]
fn loops_over_two_buffers_fuse_only_if_those_cannot_overlap() {
    let first = "%word = OpAccessChain %buffer_uint %xs %u0 %i\n%got = OpLoad %uint %word
        %kept = OpAccessChain %local_uint %p %i\nOpStore %kept %got";
    let second = "OpStore %y_in %i";
    assert!(!fuses(FUSE, first, "", "%u4", second));
    assert!(fuses(FUSE, first, "OpDecorate %ys Restrict", "%u4", second));
    assert!(!fuses(FUSE, first, "OpDecorate %ys Restrict\nOpDecorate %xs Coherent", "%u4", second));
}

fn splits(flag: &str, body: &str) -> bool {
    loops_after(flag, &format!("{ARRAYS}{}{RESULTS}", counted("%u4", "None", "", body))) == 2
}

#[test]
fn a_loop_splits_unless_its_first_job_needs_an_earlier_trip_of_the_second() {
    assert!(splits("--loop-fission=1", &format!("{WRITE}\n{}", read("%u0"))));
    assert!(splits("--loop-fission=1", &format!("{WRITE}\n{}", read("%u1"))));
    assert!(!splits("--loop-fission=1", &format!("{WRITE}\n{}", read("%u2"))));
    assert!(!splits("--loop-fission=1", &format!("{}\n{WRITE}", read("%u0"))));
}

#[test]
fn a_loop_stays_whole_with_enough_registers_a_barrier_or_a_condition_that_it_writes() {
    let jobs = format!("{WRITE}\n{}", read("%u0"));
    assert!(!splits("--loop-fission=20", &jobs));
    assert!(!splits("--loop-fission=1", &format!("{jobs}\n{BARRIER}")));
    let guarded = branch_on("OpULessThan %bool %now %u3", "OpStore %y_in %i", "");
    assert!(!splits(
        "--loop-fission=1",
        &format!("%at = OpAccessChain %local_uint %p %i\n%now = OpLoad %uint %at\n{WRITE}\n{guarded}")
    ));
}

/// The loops of a kernel whose code has lost its merge instructions. `%x` is an argument.
fn loops_in_kernel(flag: &str, code: &str) -> usize {
    let (globals, locals) = ARRAYS.split_at(ARRAYS.find("%p =").unwrap());
    let code: String = code.lines().filter(|line| !line.contains("Merge")).flat_map(|line| [line, "\n"]).collect();
    let constants: String = (0..5).map(|number| format!("%u{number} = OpConstant %uint {number}\n")).collect();
    let source = format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpMemoryModel Physical32 OpenCL\nOpEntryPoint Kernel %main \"main\"
        %void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%local_uint = OpTypePointer Function %uint
        %global_uint = OpTypePointer CrossWorkgroup %uint\n%signature = OpTypeFunction %void %global_uint %global_uint %uint
        {constants}{globals}%main = OpFunction %void None %signature\n%out = OpFunctionParameter %global_uint
        %x_in = OpFunctionParameter %global_uint\n%x = OpFunctionParameter %uint\n%entry = OpLabel
        {locals}{code}{RESULTS}\nOpReturn\nOpFunctionEnd"
    );
    let editor = spv_opt::ir::Editor::new(after(flag, &source).0);
    editor.loops(editor.functions().next().unwrap()).iter().count()
}

#[test]
fn the_loops_of_a_kernel_need_no_structure() {
    let guarded = |test| counted("%u4", "None", "", &branch_on(test, WRITE, ""));
    assert_eq!(loops_in_kernel("--loop-unswitch", &guarded("OpIEqual %bool %x %u1")), 2);
    assert_eq!(loops_in_kernel("--loop-peeling", &guarded("OpULessThan %bool %i %u2")), 2);
    assert_eq!(
        loops_in_kernel("--loop-fission=1", &counted("%u4", "None", "", &format!("{WRITE}\n{}", read("%u0")))),
        2
    );
    assert_eq!(loops_in_kernel(FUSE, &(counted("%u4", "None", "", WRITE) + &second_loop("%u4", &read("%u0")))), 1);
}
