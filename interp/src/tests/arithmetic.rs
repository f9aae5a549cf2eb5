//! Single instructions, against Rust's arithmetic and the definitions in the specifications.

use super::{float, words};

type Row<T> = (&'static str, fn(T, T) -> Option<T>);

#[test]
fn integers_agree_with_rust() {
    let rows: [Row<u32>; 13] = [
        ("OpIAdd %uint", |x, y| Some(x.wrapping_add(y))),
        ("OpISub %uint", |x, y| Some(x.wrapping_sub(y))),
        ("OpIMul %uint", |x, y| Some(x.wrapping_mul(y))),
        ("OpUDiv %uint", u32::checked_div),
        ("OpUMod %uint", u32::checked_rem),
        ("OpSDiv %uint", |x, y| (x as i32).checked_div(y as i32).map(|r| r as u32)),
        ("OpSRem %uint", |x, y| (x as i32).checked_rem(y as i32).map(|r| r as u32)),
        ("OpShiftLeftLogical %uint", u32::checked_shl),
        ("OpShiftRightLogical %uint", u32::checked_shr),
        ("OpShiftRightArithmetic %uint", |x, y| (x as i32).checked_shr(y).map(|r| r as u32)),
        ("OpBitwiseXor %uint", |x, y| Some(x ^ y)),
        ("OpExtInst %uint %glsl UMin", |x, y| Some(x.min(y))),
        ("OpExtInst %uint %glsl SMax", |x, y| Some((x as i32).max(y as i32) as u32)),
    ];
    let groups = [[0, 1, 7, 31], [32, 1 << 31, u32::MAX, -7i32 as u32]];
    for (instruction, expected) in rows {
        for (x, y) in groups.concat().into_iter().flat_map(|x| groups.map(|y| (x, y))) {
            assert_eq!(
                words(&format!("%r = {instruction} %x %y"), [x; 4], y),
                y.map(|y| expected(x, y)),
                "{instruction} {x} {y:?}"
            );
        }
    }
}

#[test]
fn floats_agree_with_rust() {
    let rows: [Row<f32>; 5] = [
        ("OpFAdd", |f, g| Some(f + g)),
        ("OpFSub", |f, g| Some(f - g)),
        ("OpFMul", |f, g| Some(f * g)),
        ("OpFDiv", |f, g| Some(f / g)),
        ("OpFRem", |f, g| (g != 0.0).then_some(f % g)),
    ];
    let samples = [0.0, -0.0, 0.1, -3.0, 16_777_217.0, 1e-40, f32::MAX, f32::INFINITY];
    let bits = |value: f32| if value.is_nan() { u32::MAX } else { value.to_bits() };
    for (op, expected) in rows {
        for (f, g) in samples.into_iter().flat_map(|f| samples.map(|g| (f, g))) {
            let found = float(&format!("OpDecorate %r NoContraction\n%r = {op} %float %f %g"), f, g);
            assert_eq!(found.map(bits), expected(f, g).map(bits), "{op} {f} {g}");
        }
    }
}

#[test]
fn modulo_follows_the_divisor() {
    let [x, y, expected] = [[7, -7, 7, -7], [3, 3, -3, -3], [1, 2, -2, -1]].map(|row| row.map(|n: i32| n as u32));
    assert_eq!(words("%r = OpSMod %uint %x %y", x, y), expected.map(Some));
    assert_eq!(float("%r = OpFMod %float %f %g", -5.5, 2.0), Some(0.5));
    assert_eq!(float("%r = OpFMod %float %f %g", 5.5, -2.0), Some(-0.5));
}

#[test]
fn bit_instructions_follow_their_definitions() {
    let x = [0, 0x50, 0x8000_0000, u32::MAX];
    for (lines, expected) in [
        ("%r = OpExtInst %uint %glsl FindILsb %x", [u32::MAX, 4, 31, 0]),
        ("%r = OpExtInst %uint %glsl FindUMsb %x", [u32::MAX, 6, 31, 31]),
        ("%r = OpExtInst %uint %glsl FindSMsb %x", [u32::MAX, 6, 30, u32::MAX]),
        ("%r = OpBitReverse %uint %x", x.map(u32::reverse_bits)),
        ("%r = OpBitFieldUExtract %uint %x %u4 %u3", [0, 5, 0, 7]),
        ("%r = OpBitFieldSExtract %uint %x %u4 %u3", [0, -3i32 as u32, 0, u32::MAX]),
        ("%r = OpBitFieldInsert %uint %x %u2 %u4 %u3", [0x20, 0x20, 0x8000_0020, 0xffff_ffaf]),
        (
            "%two = OpTypeStruct %uint %uint\n%p = OpUMulExtended %two %x %x\n%r = OpCompositeExtract %uint %p 1",
            [0, 0, 1 << 30, u32::MAX - 1],
        ),
        (
            "%two = OpTypeStruct %uint %uint\n%p = OpIAddCarry %two %x %x\n%r = OpCompositeExtract %uint %p 1",
            [0, 0, 1, 1],
        ),
        (
            "%char = OpTypeInt 8 0\n%c = OpUConvert %char %x\n%d = OpIAdd %char %c %c\n%r = OpSConvert %uint %d",
            [0, -96i32 as u32, 0, -2i32 as u32],
        ),
    ] {
        assert_eq!(words(lines, x, x), expected.map(Some), "{lines}");
    }
}

#[test]
fn glsl_functions_follow_their_definitions() {
    for (call, f, g, expected) in [
        ("RoundEven %f", 2.5, 0.0, Some(2.0)),
        ("Fract %f", -0.25, 0.0, Some(0.75)),
        ("Pow %f %g", 2.0, 10.0, Some(1024.0)),
        ("Pow %f %g", -2.0, 2.0, None),
        ("Sqrt %f", -1.0, 0.0, None),
        ("InverseSqrt %f", 0.25, 0.0, Some(2.0)),
        ("Atan2 %f %g", 1.0, -1.0, Some(0.75 * std::f32::consts::PI)),
        ("FMix %f1 %f %g", 5.0, 0.25, Some(2.0)),
        ("SmoothStep %f0 %f %g", 4.0, 1.0, Some(0.15625)),
        ("Step %f %g", 2.0, 2.0, Some(1.0)),
        ("Ldexp %f %u3", 1.5, 0.0, Some(12.0)),
        ("Reflect %f %g", 3.0, 1.0, Some(-3.0)),
    ] {
        assert_eq!(float(&format!("%r = OpExtInst %float %glsl {call}"), f, g), expected, "{call}");
    }
}

#[test]
fn packing_puts_the_first_component_lowest() {
    let vectors = "%v2float = OpTypeVector %float 2\n%minus = OpConstant %float -2\n%fifth = OpConstant %float 0.2
        %two = OpConstantComposite %v2float %f1 %minus\n%four = OpConstantComposite %v4float %f1 %fifth %minus %f0";
    for (call, expected) in
        [("PackHalf2x16 %two", 0xc000_3c00), ("PackUnorm4x8 %four", 0x33ff), ("PackSnorm2x16 %two", 0x8001_7fff)]
    {
        assert_eq!(
            words(&format!("{vectors}\n%r = OpExtInst %uint %glsl {call}"), [0; 4], [0; 4])[0],
            Some(expected),
            "{call}"
        );
    }
}

#[test]
fn matrices_are_lists_of_columns() {
    // The columns are (1, 3) and (2, 4).
    let matrix = "%v2float = OpTypeVector %float 2\n%mat2 = OpTypeMatrix %v2float 2
        %f3 = OpConstant %float 3\n%f2 = OpConstant %float 2\n%f4 = OpConstant %float 4
        %left = OpConstantComposite %v2float %f1 %f3\n%right = OpConstantComposite %v2float %f2 %f4
        %m = OpConstantComposite %mat2 %left %right\n%v = OpCompositeConstruct %v2float %f %g";
    for (instruction, path, expected) in [
        ("OpMatrixTimesVector %v2float %m %v", "0", 210.0),
        ("OpVectorTimesMatrix %v2float %v %m", "0", 310.0),
        ("OpMatrixTimesMatrix %mat2 %m %m", "1 0", 10.0),
        ("OpOuterProduct %mat2 %left %v", "0 1", 30.0),
        ("OpExtInst %mat2 %glsl MatrixInverse %m", "0 1", 1.5),
    ] {
        let lines = format!("{matrix}\n%p = {instruction}\n%r = OpCompositeExtract %float %p {path}");
        assert_eq!(float(&lines, 10.0, 100.0), Some(expected), "{instruction}");
    }
}
