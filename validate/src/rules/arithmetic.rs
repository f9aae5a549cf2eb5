//! Arithmetic, bit, relational and logical instructions.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Type, TypeKind};

use crate::Relax;
use crate::cache::{Forms, Scalars};
use crate::check::*;

/// An integer like the result, whatever its signedness.
const INTS_ALIKE: TypeConstraint = INTS.or(Forms::COOPERATIVE_MATRIX).like(RESULT);
const ANY_FLOATS: TypeConstraint = ANY_FLOAT.or_vector();
const DOT_FLOAT: TypeConstraint = scalar(Scalars::IEEE.union(Scalars::BFLOAT));
const HALF_PAIR: TypeConstraint = DOT_FLOAT.bits(16).vec(2);

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo] FNegate | FAdd | FSub | FDiv | FmaKHR -> FLOATS.or(Forms::COOPERATIVE_MATRIX), then operands_as_result;
    #[memo] FMul -> FLOATS.or(Forms::MATRIX_KHR), then operands_as_result;
    #[memo] FRem | FMod (SAME, SAME) -> FLOATS;
    #[memo] SNegate | IAdd | ISub | SDiv (INTS_ALIKE, INTS_ALIKE) -> INTS.or(Forms::COOPERATIVE_MATRIX);
    #[memo] IMul (INTS_ALIKE, INTS_ALIKE) -> INTS.or(Forms::MATRIX_KHR);
    #[memo] SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd | Not (INTS_ALIKE, INTS_ALIKE) -> INTS;
    #[memo] UDiv -> UINTS.or(Forms::COOPERATIVE_MATRIX), then operands_as_result;
    #[memo] UMod (SAME, SAME) -> UINTS;
    #[memo] IAddCarry | ISubBorrow | UMulExtended (UINTS, VALUE.type_of(0)), then two_results;
    #[memo] SMulExtended (INTS, VALUE.type_of(0)), then two_results;

    #[memo] Dot (ANY_FLOATS.vector().scalar_of(RESULT), VALUE.type_of(0)) -> DOT_FLOAT;
    #[memo] VectorTimesScalar (SAME, COMPONENT) -> FLOAT.vector();
    #[memo] MatrixTimesScalar (SAME, COMPONENT) -> NUMBER.formed(Forms::MATRIX.union(Forms::COOPERATIVE_MATRIX));
    #[memo] VectorTimesMatrix (FLOAT.vector(), FLOAT.matrix(0)) -> FLOAT.vector(), then product;
    #[memo] MatrixTimesVector (FLOAT.matrix(0), FLOAT.vector()) -> FLOAT.vector(), then product;
    #[memo] MatrixTimesMatrix (FLOAT.matrix(0), FLOAT.matrix(0)) -> FLOAT.matrix(0), then product;
    #[memo] OuterProduct (FLOAT.vector(), FLOAT.vector()) -> FLOAT.matrix(0), then product;

    SDot | SUDot (INTS, INTS.like(0)) -> INT, then integer_dot;
    UDot (INTS, INTS.like(0)) -> UINT, then integer_dot;
    SDotAccSat | SUDotAccSat (INTS, INTS.like(0), SAME) -> INT, then integer_dot;
    UDotAccSat (INTS, INTS.like(0), SAME) -> UINT, then integer_dot;
    FDot2MixAcc32VALVE (HALF_PAIR, VALUE.type_of(0), SAME) -> FLOAT32;
    FDot2MixAcc16VALVE (HALF_PAIR.scalar_of(RESULT), VALUE.type_of(0), SAME) -> DOT_FLOAT.bits(16);
    FDot4MixAcc32VALVE (ANY_FLOAT.bits(8).vec(4), ANY_FLOAT.bits(8).vec(4), SAME) -> FLOAT32;

    #[memo]
    ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical (INTS.like(RESULT), INTS.lanes_of(RESULT)) -> INTS;
    #[memo] BitFieldInsert (SAME, SAME, INT, INT) -> INTS, then bit_field_base;
    #[memo] BitFieldSExtract | BitFieldUExtract (SAME, INT, INT) -> INTS, then bit_field_base;
    #[memo] BitReverse (SAME) -> INTS, then bit_field_base;
    #[memo] BitCount (INTS.lanes_of(RESULT)) -> INTS, then bit_field_base;
    BitwiseFunctionINTEL (SAME, SAME, SAME, INT32.constant()) -> INTS;
    UCountLeadingZerosINTEL | UCountTrailingZerosINTEL | AbsISubINTEL | AbsUSubINTEL | IAddSatINTEL | UAddSatINTEL
        | IAverageINTEL | UAverageINTEL | IAverageRoundedINTEL | UAverageRoundedINTEL | ISubSatINTEL | USubSatINTEL
        | IMul32x16INTEL | UMul32x16INTEL (INTS.lanes_of(RESULT), INTS.lanes_of(RESULT)) -> INTS;

    #[memo] Any | All (BOOL.vector()) -> BOOL;
    #[memo] IsNan | IsInf | IsFinite | IsNormal | SignBitSet (FLOATS.lanes_of(RESULT)) -> BOOLS;
    #[memo] FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan | FOrdGreaterThan
        | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual | FUnordGreaterThanEqual
        | LessOrGreater | Ordered | Unordered (FLOATS.lanes_of(RESULT), VALUE.type_of(0)) -> BOOLS;
    #[memo]
    IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan | SLessThan
        | ULessThanEqual | SLessThanEqual (INTS.lanes_of(RESULT), INTS.like(0)) -> BOOLS;
    #[memo] LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot (SAME, SAME) -> BOOLS;
    #[memo(selects_data)] Select (BOOLS, SAME, SAME), then select;

    AssumeTrueKHR (BOOL);
    ExpectKHR (SAME, SAME) -> scalar(Scalars::INT.union(Scalars::BOOL)).or_vector();
    FreezeKHR | ArithmeticFenceEXT (SAME);
};

/// Two cooperative types may differ in a dimension that is yet to be specialized.
#[inline]
fn operands_as_result(c: &Check) -> Result {
    if c.operands.iter().all(|operand| operand.id().is_some_and(|value| c.type_of(value) == c.ty)) {
        return Ok(());
    }
    let shape = c.shape(c.result()?);
    let is_cooperative = shape.forms.intersects(Forms::MATRIX_KHR | Forms::COOPERATIVE_VECTOR);
    let constraint =
        if is_cooperative { &SCALAR.formed(shape.forms).scalar_of(RESULT).lanes_of(RESULT) } else { &SAME };
    (0..c.operands.len()).try_for_each(|index| c.expect(index, constraint))
}

fn two_results(c: &Check) -> Result {
    let (low, high) = c.result_pair()?;
    [low, high]
        .into_iter()
        .try_for_each(|member| c.expect_in_result(member, &VALUE.type_of(0), "each member of the result"))
}

/// The rows and columns of a factor or a product. A vector is a column, or else a row.
fn dimensions(c: &Check, ty: Type, is_row: bool) -> (u32, u32) {
    let lanes = c.shape(ty).lanes;
    match c.kind(ty) {
        TypeKind::Matrix { count, .. } => (lanes, count),
        _ if is_row => (1, lanes),
        _ => (lanes, 1),
    }
}

fn product(c: &Check) -> Result {
    let left = c.type_at(0)?;
    let right = c.type_at(1)?;
    let result = c.result()?;
    let starts_with_row = c.op == Op::VectorTimesMatrix;
    let (rows, inner) = dimensions(c, left, starts_with_row);
    let (shared, columns) = dimensions(c, right, c.op == Op::OuterProduct);
    let fits = inner == shared
        && dimensions(c, result, starts_with_row) == (rows, columns)
        && [left, right].iter().all(|&factor| c.shape(factor).scalar == c.shape(result).scalar);
    ensure!(fits, "matrix-product", "{} times {} does not give {}", left, right, result);
    Ok(())
}

fn integer_dot(c: &Check) -> Result {
    let input = c.shape(c.type_at(0)?);
    let result = c.result()?;
    let is_packed = input.forms == Forms::SCALAR;
    let width = if is_packed { 8 } else { input.width };
    ensure!(c.shape(result).width >= width, "result-type", "{} is narrower than the {}-bit components", result, width);
    if is_packed {
        let has_format = c.operands.last().is_some_and(|last| last.word().is_some());
        ensure!(has_format, "packed-dot", "scalar operands need a packed vector format");
        return c.expect(0, &INT32);
    }
    let unsigned = match c.op {
        Op::UDot | Op::UDotAccSat => 0..2,
        Op::SUDot | Op::SUDotAccSat => 1..2,
        _ => 0..0,
    };
    unsigned.into_iter().try_for_each(|index| c.expect(index, &UINTS))
}

fn bit_field_base(c: &Check) -> Result {
    if c.is_vulkan && !c.relaxes(Relax::VULKAN_32_BIT_BITWISE) {
        let hint = "with the maintenance9 feature, pass `--allow-vulkan-32-bit-bitwise`";
        return c.expect(0, &INTS.bits(32)).map_err(|problem| problem.vuid(10824).hint(hint));
    }
    Ok(())
}

/// What a choice between logical pointers requires depends on where they come from.
fn selects_data(c: &Check) -> bool {
    c.ty.is_none_or(|ty| c.shape(ty).forms != Forms::LOGICAL_POINTER)
}

fn select(c: &Check) -> Result {
    let ty = c.result()?;
    let is_selectable = match c.kind(ty) {
        TypeKind::Image | TypeKind::Sampler | TypeKind::SampledImage { .. } => {
            c.declares(Capability::BindlessTextureNV) || c.relaxes(Relax::HLSL_TYPES)
        }
        TypeKind::Void | TypeKind::RuntimeArray { .. } | TypeKind::Function { .. } => false,
        TypeKind::Other => c.op(ty) == Op::TypeVectorIdEXT || c.relaxes(Relax::HLSL_TYPES),
        _ => true,
    };
    ensure!(is_selectable, "result-type", "OpSelect cannot choose between values of {}", ty);
    if c.shape(c.type_at(0)?).forms != Forms::SCALAR {
        let is_vector = c.shape(ty).forms.contains(Forms::VECTOR);
        c.expect(0, &if is_vector { BOOLS.lanes_of(RESULT) } else { BOOL })?;
    }
    Ok(())
}
