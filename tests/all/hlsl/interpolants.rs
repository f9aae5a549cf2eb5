//! `InterpolateAt*` on values that came from inputs.

use super::*;

/// `%wide` and `%other` are further inputs, which are loaded into `%w` and `%o`.
fn interpolating(lines: &str) -> String {
    let inputs = "OpCapability InterpolationFunction\nOpDecorate %wide Location 1\nOpDecorate %other Location 2
        %input_v4float = OpTypePointer Input %v4float
        %wide = OpVariable %input_v4float Input\n%other = OpVariable %input_v4float Input
        %w = OpLoad %v4float %wide\n%o = OpLoad %v4float %other\n";
    let result = "%texel = OpExtInst %v4float %glsl InterpolateAtSample %value %u1
        %sum = OpDot %float %texel %at\nOpStore %fout %sum";
    shader(&format!("{inputs}{lines}\n{result}")).replace("%f_in %fout", "%f_in %fout %wide %other")
}

fn interpolations(lines: &str) -> Vec<String> {
    let module = job().run(&interpolating(lines)).unwrap_or_else(|error| panic!("{error}")).module;
    let text = module.disassemble();
    let arguments = text.lines().filter_map(|line| line.split_once("InterpolateAtSample "));
    let mut inputs: Vec<String> = arguments.map(|(_, rest)| rest.split(' ').next().unwrap().into()).collect();
    inputs.sort();
    inputs
}

#[test]
fn a_swizzle_is_taken_after_the_interpolation() {
    assert_eq!(interpolations("%value = OpVectorShuffle %v4float %w %o 3 2 5 4"), ["%other", "%wide"]);
}

#[test]
fn each_input_of_a_choice_is_interpolated() {
    let branch = branch_on("OpULessThan %bool %varying %u2", "OpStore %fout %f", "");
    assert_eq!(interpolations(&(branch + "%value = OpPhi %v4float %w %then %o %else")), ["%other", "%wide"]);
}

#[test]
fn a_local_array_of_inputs_may_be_indexed() {
    let lines = "%Pair = OpTypeArray %v4float %u2\n%local_Pair = OpTypePointer Function %Pair
        %local_v4float = OpTypePointer Function %v4float\n%pair = OpVariable %local_Pair Function
        %both = OpCompositeConstruct %Pair %w %o\nOpStore %pair %both\n%index = OpBitwiseAnd %uint %varying %u1
        %value = OpAccessChain %local_v4float %pair %index";
    assert_eq!(interpolations(lines), ["%other", "%wide"]);
}

#[test]
fn a_computed_value_is_refused() {
    let message = job().run(&interpolating("%value = OpFMul %v4float %w %o")).unwrap_err().to_string();
    assert!(message.contains("interpolant-not-an-input"), "{message}");
}
