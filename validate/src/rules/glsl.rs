//! `GLSL.std.450`

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;

use super::reserved;
use crate::Relax;
use crate::check::*;

pub(super) static TABLE: Table<{ Glsl::NClamp.0 as usize + 1 }> = Table::new(&[RULES]);

const INTS_ALIKE: TypeConstraint = INTS.like(RESULT);
/// Of 16 bits it needs an extension, which the requirements table knows of.
const EXPONENT: TypeConstraint = INTS.either_bits(16, 32);

const RULES: &[Row] = rules! { Glsl:
    #[memo]
    Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt | FMin | FMax | FClamp | FMix
        | Step | SmoothStep | Fma | Normalize | FaceForward | Reflect | NMin | NMax | NClamp (SAME, SAME, SAME) -> FLOATS;
    #[memo]
    Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Atan2 | Pow
        | Exp | Log | Exp2 | Log2 (SAME, SAME) -> FLOATS.either_bits(16, 32);
    #[memo]
    SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb (INTS_ALIKE, INTS_ALIKE, INTS_ALIKE) -> INTS;
    #[memo] FindSMsb | FindUMsb (INTS_ALIKE) -> INTS.bits(32);
    IMix, then reserved;
    #[memo] Determinant (FLOAT.matrix(0).scalar_of(RESULT)) -> FLOAT, then is_square;
    #[memo] MatrixInverse (SAME) -> FLOAT.matrix(0), then is_square;
    #[memo] Modf (SAME, SAME.behind(&[])) -> FLOATS;
    #[memo] Frexp (SAME, EXPONENT.lanes_of(RESULT).behind(&[])) -> FLOATS;
    #[memo] ModfStruct | FrexpStruct (FLOATS), then two_results;
    #[memo] Ldexp (SAME, INTS.lanes_of(RESULT)) -> FLOATS;
    #[memo] PackSnorm4x8 | PackUnorm4x8 (FLOAT32.vec(4)) -> INT32;
    #[memo] PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 (FLOAT32.vec(2)) -> INT32;
    #[memo] PackDouble2x32 (INT32.vec(2)) -> FLOAT.bits(64);
    #[memo] UnpackSnorm4x8 | UnpackUnorm4x8 (INT32) -> FLOAT32.vec(4);
    #[memo] UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 (INT32) -> FLOAT32.vec(2);
    #[memo] UnpackDouble2x32 (FLOAT.bits(64)) -> INT32.vec(2);
    #[memo] Length | Distance (FLOATS.scalar_of(RESULT), VALUE.type_of(0)) -> FLOAT;
    #[memo] Cross (SAME, SAME) -> FLOAT.vec(3);
    #[memo] Refract (SAME, SAME, FLOAT) -> FLOATS;
    InterpolateAtCentroid | InterpolateAtSample (VALUE, INT32) -> FLOATS.either_bits(16, 32),
        in Stages::FRAGMENT, then interpolant;
    InterpolateAtOffset (VALUE, FLOAT.either_bits(16, 32).vec(2)) -> FLOATS.either_bits(16, 32),
        in Stages::FRAGMENT, then interpolant;
};

fn is_square(c: &Check) -> Result {
    let matrix = c.type_at(0)?;
    ensure!(c.constituent_count(matrix) == Some(c.shape(matrix).lanes), "operand-type", "{} is not square", matrix);
    Ok(())
}

fn two_results(c: &Check) -> Result {
    let (first, second) = c.result_pair()?;
    let is_exponent = c.glsl(c.inst).is_some_and(|(which, _)| which == Glsl::FrexpStruct);
    c.expect_in_result(first, &VALUE.type_of(0), "the first member of the result")?;
    c.expect_in_result(
        second,
        &if is_exponent { EXPONENT.lanes_of(0) } else { VALUE.type_of(0) },
        "the second member of the result",
    )
}

fn interpolant(c: &Check) -> Result {
    let constraint = &SAME.behind(&[StorageClass::Input]);
    let value = c.id(0)?;
    if c.relaxes(Relax::HLSL_TYPES) && (c.expect(0, &SAME).is_ok() || c.expect(0, &SAME.behind(&[])).is_ok()) {
        return Ok(());
    }
    // An HLSL compiler passes the value, which legalization traces back to its variable.
    if c.op(value) == Op::Load && c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) {
        c.expect(0, &SAME)?;
        return c.check(value, None).expect(0, constraint);
    }
    c.expect(0, constraint)
}
