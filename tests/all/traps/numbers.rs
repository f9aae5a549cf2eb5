//! Floats, integers and undefined values.

use super::*;

const CONTROLS: &str = r#"OpExtension "SPV_KHR_float_controls"
    "#;
const TIMES_ZERO: &str = "%r = OpFMul %float %f %f0\nOpStore %fout %r";
const TWO_PRODUCTS: &str =
    "%f3 = OpConstant %float 3\n%a = OpFMul %float %f %f3\n%r = OpFMul %float %a %f3\nOpStore %fout %r";

fn with_mode(mode: &str, lines: &str) -> String {
    compute(&format!("{CONTROLS}OpCapability {mode}\nOpExecutionMode %main {mode} 32\n{lines}"))
}

#[test]
fn no_contraction_on_an_inner_instruction_stops_a_rewrite() {
    optimized(&compute(TWO_PRODUCTS), |it| it.count(Op::FMul) == 1);
    optimized(&compute(&format!("OpDecorate %a NoContraction\n{TWO_PRODUCTS}")), |it| it.count(Op::FMul) == 2);
}

#[test]
fn an_undecorated_twin_does_not_replace_a_precise_result() {
    let lines = "OpDecorate %b NoContraction\n%a = OpFMul %float %f %g\n%b = OpFMul %float %f %g
        OpStore %f_in %a\nOpStore %fout %b";
    optimized(&compute(lines), |it| it.count_decorated(Op::FMul, Decoration::NoContraction) == 1);
}

#[test]
fn times_zero_stays_where_nan_is_preserved() {
    optimized(&compute(TIMES_ZERO), |it| !it.has(Op::FMul));
    optimized(&with_mode("SignedZeroInfNanPreserve", TIMES_ZERO), |it| it.has(Op::FMul));
}

#[test]
fn a_negated_comparison_becomes_unordered() {
    let lines = "%less = OpFOrdLessThan %bool %f %g\n%not = OpLogicalNot %bool %less
        %both = OpLogicalAnd %bool %not %not\n%r = OpSelect %uint %both %x %y\nOpStore %out %r";
    optimized(&with_mode("SignedZeroInfNanPreserve", lines), |it| !it.has(Op::FOrdGreaterThanEqual));
}

#[test]
fn a_fast_math_mask_of_zero_allows_nothing() {
    let header = "OpCapability FloatControls2\nOpExtension \"SPV_KHR_float_controls2\"";
    for strict in ["OpExecutionModeId %main FPFastMathDefault %float %u0", "OpDecorate %r FPFastMathMode None"] {
        optimized(&compute(&format!("{header}\n{strict}\n{TIMES_ZERO}")), |it| it.has(Op::FMul));
    }
}

#[test]
fn folding_honours_the_rounding_mode() {
    let lines = "%f3 = OpConstant %float 3\n%r = OpFDiv %float %f1 %f3\nOpStore %fout %r";
    optimized(&compute(lines), |it| !it.has(Op::FDiv));
    optimized(&with_mode("RoundingModeRTZ", lines), |it| it.has(Op::FDiv));
}

#[test]
fn integer_identities_do_not_hold_for_floats() {
    let lines = "%minus_zero = OpConstant %float -0.0\n%a = OpFMod %float %f %f1\n%r = OpQuantizeToF16 %float %a
        OpStore %fout %r\nOpStore %f_in %minus_zero\nOpStore %g_in %f0";
    optimized(&compute(lines), |it| it.has(Op::FMod) && it.has(Op::QuantizeToF16) && it.says("%float -0"));
}

#[test]
fn a_relaxed_twin_does_not_feed_a_full_precision_user() {
    let lines = "OpDecorate %a RelaxedPrecision\n%a = OpFAdd %float %f %g\n%b = OpFAdd %float %f %g
        OpStore %f_in %a\nOpStore %fout %b";
    optimized(&compute(lines), |it| {
        it.count(Op::FAdd) - it.count_decorated(Op::FAdd, Decoration::RelaxedPrecision) == 1
    });
}

#[test]
fn an_invariant_output_is_not_regrouped() {
    optimized(&fragment(&format!("OpDecorate %fout Invariant\n{TWO_PRODUCTS}")), |it| it.count(Op::FMul) == 2);
}

#[test]
fn signedness_belongs_to_the_opcode() {
    let lines = "%big = OpConstant %uint 0xfffffffa\n%half = OpSDiv %uint %big %u2\nOpStore %y_in %half
        %same = OpIAdd %int %x %u0\n%magnitude = OpExtInst %int %glsl SAbs %same\n%r = OpBitcast %uint %magnitude\nOpStore %out %r";
    optimized(&compute(lines), |it| it.says("4294967293") && !it.has(Op::IAdd));
}

#[test]
fn arithmetic_wraps() {
    let lines = "%a = OpIAdd %uint %x %u1\n%grows = OpUGreaterThan %bool %a %x
        %b = OpIMul %uint %x %u4\n%c = OpUDiv %uint %b %u4\n%r = OpSelect %uint %grows %c %y\nOpStore %out %r";
    optimized(&compute(lines), |it| it.has(Op::UGreaterThan) && it.has(Op::UDiv));
}

#[test]
fn regrouping_drops_the_promise_not_to_wrap() {
    let lines = "OpExtension \"SPV_KHR_no_integer_wrap_decoration\"\nOpDecorate %r NoSignedWrap
        %a = OpIAdd %uint %x %u1\n%r = OpIAdd %uint %a %u2\nOpStore %out %r";
    optimized(&compute(lines), |it| it.count(Op::IAdd) == 1 && !it.says("NoSignedWrap"));
}

#[test]
fn undefined_results_are_left_to_the_device() {
    let lines = "%least = OpConstant %uint 0x80000000\n%all = OpConstant %uint 0xffffffff\n%huge = OpConstant %float 1e30
        %a = OpUDiv %uint %u1 %u0\n%b = OpSDiv %uint %least %all\n%c = OpShiftLeftLogical %uint %a %all\n%d = OpConvertFToU %uint %huge
        OpStore %out %b\nOpStore %x_in %c\nOpStore %y_in %d";
    optimized(&compute(lines), |it| [Op::UDiv, Op::SDiv, Op::ConvertFToU].into_iter().all(|op| it.has(op)));
}

#[test]
fn a_guarded_division_stays_guarded() {
    let lines = if_else("%q = OpUDiv %uint %x %y", "") + "%r = OpPhi %uint %q %then %u0 %else\nOpStore %out %r";
    optimized(&compute(&lines), |it| it.in_first_block(Op::UDiv) == [false]);
}

#[test]
fn the_undefined_lane_of_a_shuffle_is_no_index() {
    let lines = "%v = OpCompositeConstruct %v2uint %x %y\n%w = OpIMul %v2uint %v %v
        %a = OpVectorShuffle %v2uint %w %w 0xffffffff 1\n%b = OpVectorShuffle %v2uint %v %a 2 3
        %r = OpCompositeExtract %uint %b 1\nOpStore %out %r";
    optimized(&compute(lines), |it| !it.has(Op::VectorShuffle));
}

#[test]
fn an_index_past_the_end_does_not_become_an_extract() {
    let past = "%past = OpAccessChain %local_uint %pair %u3\n%r = OpLoad %uint %past\nOpStore %out %r";
    let lines = "%local_pair = OpTypePointer Function %v2uint\n%pair = OpVariable %local_pair Function
        %v = OpCompositeConstruct %v2uint %x %y\nOpStore %pair %v\nOpStore %out %x\n"
        .to_owned()
        + &branch_on("OpULessThan %bool %u4 %id", past, "");
    optimized(&compute(&lines), |it| !it.has(Op::CompositeExtract));
}

#[test]
fn a_conversion_to_an_integer_stays_behind_its_range_check() {
    let join = "%r = OpPhi %uint %whole %then %u0 %else\nOpStore %out %r";
    optimized(&compute(&(if_else("%whole = OpConvertFToU %uint %f", "") + join)), |it| it.has(Op::BranchConditional));
}

/// Stores the sum of the lanes of `%r`. `%v` has unknown lanes, and `%a` and `%b` are these constants.
fn on_pairs([a, b]: [[i32; 2]; 2], lines: &str) -> String {
    compute(&format!(
        "%pair = OpTypeVector %int 2
        %a0 = OpConstant %int {}\n%a1 = OpConstant %int {}\n%a = OpConstantComposite %pair %a0 %a1
        %b0 = OpConstant %int {}\n%b1 = OpConstant %int {}\n%b = OpConstantComposite %pair %b0 %b1
        %both = OpCompositeConstruct %v2uint %x %y\n%v = OpBitcast %pair %both\n{lines}
        %r0 = OpCompositeExtract %int %r 0\n%r1 = OpCompositeExtract %int %r 1
        %sum = OpIAdd %uint %r0 %r1\nOpStore %out %sum",
        a[0], a[1], b[0], b[1]
    ))
}

#[test]
fn a_mask_goes_only_if_it_keeps_every_lane() {
    let lines = "%shifted = OpShiftRightLogical %pair %v %a\n%r = OpBitwiseAnd %pair %shifted %b";
    optimized(&on_pairs([[24, 16], [0xff, 0xffff]], lines), |it| !it.has(Op::BitwiseAnd));
    optimized(&on_pairs([[24, 16], [0xffff, 0xff]], lines), |it| it.has(Op::BitwiseAnd));
}

#[test]
fn a_divisor_takes_a_negation_only_if_every_lane_can() {
    let lines = "%ratio = OpSDiv %pair %v %a\n%r = OpSNegate %pair %ratio";
    optimized(&on_pairs([[3, -5], [0, 0]], lines), |it| !it.has(Op::SNegate));
    optimized(&on_pairs([[3, i32::MIN], [0, 0]], lines), |it| it.has(Op::SNegate));
}
