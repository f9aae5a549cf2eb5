//! Known bits and ranges, against every value of a random 8-bit expression.

use proptest::prelude::*;
use spv_opt_ir::analysis::KnownBits;

use super::*;

type Arithmetic = fn(u8, u8) -> Option<u8>;

const OPERATIONS: [(&str, Arithmetic); 11] = [
    ("OpBitwiseAnd %byte", |a, b| Some(a & b)),
    ("OpBitwiseOr %byte", |a, b| Some(a | b)),
    ("OpBitwiseXor %byte", |a, b| Some(a ^ b)),
    ("OpShiftLeftLogical %byte", |a, b| a.checked_shl(b.into())),
    ("OpShiftRightLogical %byte", |a, b| a.checked_shr(b.into())),
    ("OpIAdd %byte", |a, b| Some(a.wrapping_add(b))),
    ("OpIMul %byte", |a, b| Some(a.wrapping_mul(b))),
    ("OpUDiv %byte", u8::checked_div),
    ("OpUMod %byte", u8::checked_rem),
    ("OpExtInst %byte %glsl UMin", |a, b| Some(a.min(b))),
    ("OpExtInst %byte %glsl UMax", |a, b| Some(a.max(b))),
];

/// `%v0` is unknown and `%v1` to `%v3` are the constants. Each step is an operation on two earlier values.
fn expression(constants: [u8; 3], steps: &[(usize, usize, usize)]) -> Module {
    let constants: String =
        (1..).zip(constants).map(|(n, value)| format!("%v{n} = OpConstant %byte {value}\n")).collect();
    let step = |(n, &(operation, a, b)): (usize, &(usize, usize, usize))| {
        format!("%v{n} = {} %v{} %v{}\n", OPERATIONS[operation].0, a % n, b % n)
    };
    let code: String = (4..).zip(steps).map(step).collect();
    assemble(&format!(
        "OpCapability Shader\n%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450
        %byte = OpTypeInt 8 0\n{constants}%signature = OpTypeFunction %byte %byte\n%f = OpFunction %byte None %signature
        %v0 = OpFunctionParameter %byte\n%entry = OpLabel\n{code}OpReturnValue %v0\nOpFunctionEnd"
    ))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_value_has_the_known_bits_and_lies_in_the_range(
        constants in (0..8u8, 0..40u8, any::<u8>()),
        steps in prop::collection::vec((0..OPERATIONS.len(), 0..64usize, 0..64usize), 1..10),
    ) {
        let module = expression(constants.into(), &steps);
        let known: Vec<_> = (0..4 + steps.len()).map(|n| KnownBits::of(&module, named(&module, &format!("v{n}"))).unwrap()).collect();
        for input in 0..=u8::MAX {
            let mut values = vec![input, constants.0, constants.1, constants.2];
            for &(operation, a, b) in &steps {
                // An undefined result may be anything, so it may as well be the input.
                values.push(OPERATIONS[operation].1(values[a % values.len()], values[b % values.len()]).unwrap_or(input));
            }
            for (known, value) in known.iter().zip(values.into_iter().map(u64::from)) {
                prop_assert!((known.unsigned_min()..=known.unsigned_max()).contains(&value), "{known:?} and {value}");
                prop_assert!(known.known_ones() & !value == 0 && value & !known.maybe_ones() == 0, "{known:?} and {value}");
            }
        }
    }
}

#[test]
fn masks_remainders_and_shifts_bound_a_value() {
    // (x % 10) << 2
    let module = expression([10, 2, 0], &[(8, 0, 1), (3, 4, 2)]);
    let known = |name| KnownBits::of(&module, named(&module, name)).unwrap();
    assert_eq!((known("v4").unsigned_max(), known("v4").maybe_ones()), (9, 0b1111));
    assert_eq!(known("v5").maybe_ones(), 0b11_1100);
    assert_eq!(known("v0").unsigned_max(), 255);
}
