//! One critical section for each invocation.

use super::*;

const ORDERED: &str = "OpCapability FragmentShaderPixelInterlockEXT\nOpExtension \"SPV_EXT_fragment_shader_interlock\"
    OpExecutionMode %main PixelInterlockOrderedEXT\n";
const PAIR: &str = "OpBeginInvocationInterlockEXT\nOpStore %fout %f\nOpEndInvocationInterlockEXT\n";

/// The opcodes of `main` that lock, unlock, start a construct or return.
fn outline(job: Optimizer, lines: &str) -> Vec<&'static str> {
    let module = job.run(&shader(&format!("{ORDERED}{lines}"))).unwrap_or_else(|error| panic!("{error}")).module;
    let name = |inst| match module.op(inst) {
        Op::BeginInvocationInterlockEXT => Some("begin"),
        Op::EndInvocationInterlockEXT => Some("end"),
        Op::SelectionMerge => Some("if"),
        Op::LoopMerge => Some("loop"),
        Op::FunctionCall => Some("call"),
        Op::Return => Some("return"),
        _ => None,
    };
    module.all_insts().filter_map(name).collect()
}

fn alone() -> Optimizer {
    Optimizer::new().flags(["--passes", "place-interlocks"]).unwrap()
}

#[test]
fn pairs_in_a_row_become_one() {
    assert_eq!(outline(job(), &PAIR.repeat(3)), ["begin", "end", "return"]);
}

#[test]
fn verification_does_not_take_the_lost_pairs_for_a_fault() {
    legalized(&format!("{ORDERED}{}", PAIR.repeat(2)), |it| it.count(Op::BeginInvocationInterlockEXT) == 1);
}

#[test]
fn a_pair_leaves_the_branch_and_the_loop_around_it() {
    assert_eq!(
        outline(job(), &branch_on("OpULessThan %bool %varying %u2", PAIR, "")),
        ["begin", "if", "end", "return"]
    );
    assert_eq!(outline(job(), &counted("%varying", "None", "", PAIR)), ["begin", "loop", "end", "return"]);
}

#[test]
fn what_lies_before_and_after_stays_outside() {
    let lines = counted("%varying", "None", "", "OpStore %fout %f0")
        + PAIR
        + &branch_on("OpULessThan %bool %varying %u2", "OpKill\n%dead = OpLabel", "");
    assert_eq!(outline(job(), &lines), ["loop", "begin", "end", "if", "return"]);
}

#[test]
fn an_early_return_goes_through_the_end() {
    let lines = PAIR.to_owned() + &branch_on("OpULessThan %bool %varying %u2", "OpReturn\n%dead = OpLabel", "") + PAIR;
    let outline = outline(job(), &lines);
    assert_eq!((outline[0], &outline[outline.len() - 2..]), ("begin", &["end", "return"][..]));
    assert_eq!(outline.iter().filter(|&&it| it != "if").count(), 3);
}

#[test]
fn the_pair_of_a_callee_moves_around_its_calls() {
    let lines = format!(
        "%one = OpFunctionCall %void %write\n%two = OpFunctionCall %void %write
        %write = OpFunction %void None %action\n%start = OpLabel\n{}OpReturn\nOpFunctionEnd",
        PAIR.replace("%f\n", "%f1\n")
    );
    assert_eq!(outline(alone(), &lines), ["begin", "call", "call", "end", "return", "return"]);
}
