//! Cooperative matrices and vectors. Their arithmetic and conversions are with those of ordinary vectors.

use spv_opt_ir::grammar::{CooperativeMatrixUse as Use, StorageClass as Class, *};
use spv_opt_ir::{Inst, Type};

use super::memory::{self, Direction};
use super::{functions, tensors};
use crate::cache::Forms;
use crate::check::*;

const MATRIX: TypeConstraint = ANY_NUMBER.formed(Forms::MATRIX_KHR);
const MATRIX_NV: TypeConstraint = NUMBER.formed(Forms::MATRIX_NV);
const VECTOR: TypeConstraint = ANY_NUMBER.formed(Forms::COOPERATIVE_VECTOR);
const SHARED: &[Class] = &[Class::Workgroup, Class::StorageBuffer, Class::PhysicalStorageBuffer];
const ELEMENTS: TypeConstraint = ANY_NUMBERS.behind(&[]);
const BUFFER: TypeConstraint = VALUE.behind(SHARED);
const OFFSET: TypeConstraint = INT.either_bits(32, 64);
const CHOICE: TypeConstraint = INT32.constant();
const LAYOUT: TypeConstraint = declared_by(Op::TypeTensorLayoutNV);
const WORDS: TypeConstraint = NUMBER.either_bits(16, 32).array(0);

pub(super) const RULES: &[Row] = rules! { Op:
    TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV
        (ANY, INT.constant(), INT.constant(), INT.constant(), INT.constant()), then matrix_type;
    TypeVectorIdEXT (ANY, INT32.constant()), then vector_type;

    CooperativeMatrixLoadKHR (ELEMENTS, INT.constant(), INT) -> MATRIX, then matrix_access;
    CooperativeMatrixStoreKHR (ELEMENTS, MATRIX, INT.constant(), INT), then matrix_access;
    CooperativeMatrixLoadNV (NUMBERS.behind(SHARED), INT, BOOL.constant()) -> MATRIX_NV, then memory_access;
    CooperativeMatrixStoreNV (NUMBERS.behind(SHARED), MATRIX_NV, INT, BOOL.constant()), then memory_access;
    CooperativeMatrixLoadTensorNV (BUFFER, SAME, LAYOUT) -> MATRIX, then tensors::matrix_access;
    CooperativeMatrixStoreTensorNV (BUFFER, MATRIX, LAYOUT), then tensors::matrix_access;
    CooperativeMatrixMulAddKHR (MATRIX, MATRIX, MATRIX) -> MATRIX, then multiply;
    CooperativeMatrixMulAddNV (MATRIX_NV, MATRIX_NV, MATRIX_NV) -> MATRIX_NV, then multiply;
    CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV -> UINT32, then length;
    CooperativeMatrixGetCoordinateEXT (MATRIX, INT32) -> INT32.vec(2);
    CooperativeMatrixConvertUseEXT (MATRIX.like(RESULT)) -> MATRIX, then convert_use;
    CooperativeMatrixTransposeNV (MATRIX.lanes_of(RESULT)) -> MATRIX, then convert_use;
    CooperativeMatrixReduceEXT (MATRIX.scalar_of(RESULT)) -> MATRIX, then reduce;
    CooperativeMatrixPerElementOpEXT (SAME) -> MATRIX, then per_element;

    CooperativeVectorLoadNV (BUFFER, OFFSET) -> VECTOR, then vector_access;
    CooperativeVectorStoreNV (BUFFER, OFFSET, VECTOR), then vector_access;
    CooperativeVectorOuterProductAccumulateNV (BUFFER, OFFSET, VECTOR, VECTOR.scalar_of(2), INT32, INT32, INT32), then accumulate;
    CooperativeVectorReduceSumAccumulateNV (BUFFER, OFFSET, VECTOR), then accumulate;
    CooperativeVectorMatrixMulNV (VECTOR, CHOICE, BUFFER, OFFSET, CHOICE, CHOICE, CHOICE, CHOICE, BOOL.constant())
        -> VECTOR.either_bits(16, 32), then vector_multiply;
    CooperativeVectorMatrixMulAddNV
        (VECTOR, CHOICE, BUFFER, OFFSET, CHOICE, BUFFER, OFFSET, CHOICE, CHOICE, CHOICE, CHOICE, BOOL.constant())
        -> VECTOR.either_bits(16, 32), then vector_multiply;

    CompositeConstructCoopMatQCOM (NUMBER.array(0)) -> MATRIX, then array_conversion;
    CompositeExtractCoopMatQCOM (MATRIX) -> NUMBER.array(0), then array_conversion;
    ExtractSubArrayQCOM (WORDS, INT32) -> WORDS, then sub_array;
    BitCastArrayQCOM (WORDS) -> WORDS, then cast_array;
};

/// The parameters of a matrix type. Each is none until it is specialized.
#[derive(Clone, Copy)]
struct Matrix {
    scope: Option<u32>,
    rows: Option<u32>,
    columns: Option<u32>,
    role: Option<Use>,
}

fn matrix(context: &Context, ty: Type) -> Matrix {
    let [scope, rows, columns, role] = [1, 2, 3, 4].map(|index| context.constant_u32(context.id_at(ty, index)?));
    Matrix { scope, rows, columns, role: role.map(Use) }
}

/// Whether all that are known are equal.
fn agree<T: PartialEq, const N: usize>(values: [Option<T>; N]) -> bool {
    let mut known = values.iter().flatten();
    known.next().is_none_or(|first| known.all(|other| other == first))
}

/// Whether two types, of which one at least is cooperative, may turn out to have the same components.
pub(crate) fn shapes_agree(c: &Check, result: Type, operand: Type) -> bool {
    let to = c.shape(result);
    let from = c.shape(operand);
    if !(to.forms | from.forms).intersects(Forms::COOPERATIVE_MATRIX) {
        let may_mix = to.forms == from.forms || c.declares(Capability::LongVectorEXT);
        return may_mix && (to.lanes == from.lanes || to.forms == from.forms && to.lanes.min(from.lanes) == 0);
    }
    let new = matrix(c, result);
    let old = matrix(c, operand);
    let transposes =
        c.op == Op::CooperativeMatrixTransposeNV || c.has_decoration(c.inst, Decoration::CooperativeMatrixTransposeEXT);
    let (rows, columns) = if transposes { (old.columns, old.rows) } else { (old.rows, old.columns) };
    let converts = c.op != Op::Bitcast && c.op.class() != OpClass::Arithmetic;
    let roles_agree = match (old.role, new.role) {
        (old, new) if agree([old, new]) && !transposes => true,
        (Some(Use::MatrixAccumulatorKHR) | None, Some(Use::MatrixAKHR | Use::MatrixBKHR) | None) => {
            converts
                && (c.may_declare(Capability::CooperativeMatrixConversionsNV)
                    || c.may_declare(Capability::CooperativeMatrixConversionsEXT))
        }
        (Some(Use::MatrixAKHR | Use::MatrixBKHR), Some(Use::MatrixAccumulatorKHR)) => {
            converts && !transposes && c.may_declare(Capability::CooperativeMatrixConversionsEXT)
        }
        _ => false,
    };
    to.forms == from.forms
        && roles_agree
        && agree([new.scope, old.scope])
        && agree([new.rows, rows])
        && agree([new.columns, columns])
}

fn matrix_type(c: &Check) -> Result {
    c.expect_type_operand(0, &ANY_NUMBER)?;
    let Some(scope) = c.known(1).map(Scope) else { return Ok(()) };
    let is_group = matches!(scope, Scope::Workgroup | Scope::Subgroup);
    ensure!(is_group, ("scope", 12243), "a matrix belongs to a Workgroup or a Subgroup, not to {}", scope);
    for (_, entry) in c.entry_points().filter(|_| scope == Scope::Workgroup) {
        c.depend_on_declarations();
        let size = |mode| c.cache.entries.mode(entry.function, mode);
        let size = size(ExecutionMode::LocalSize).or(size(ExecutionMode::LocalSizeId));
        let is_known = size.is_some_and(|size| c.module.ids(size).skip(1).all(|extent| c.comes_before(extent, c.inst)));
        ensure!(
            is_known,
            "workgroup-size",
            "a Workgroup matrix needs the LocalSize of {} to be defined before it",
            entry.function
        );
    }
    Ok(())
}

fn vector_type(c: &Check) -> Result {
    let is_bool = c.op(c.id(0)?) == Op::TypeBool && c.declares(Capability::LongVectorEXT);
    c.expect_type_operand(0, &if is_bool { BOOL } else { ANY_NUMBER })?;
    ensure!(c.known(1) != Some(0), "vector-type", "a vector needs at least one component");
    Ok(())
}

/// The memory operands are the first literal.
fn memory_access(c: &Check) -> Result {
    let place = memory::accessed(c, 0)?;
    match c.operands.iter().position(|operand| operand.word().is_some()) {
        Some(index) => memory::memory_operands(c, index, &[place], Direction::of(c)).map(drop),
        None => Ok(()),
    }
}

fn matrix_access(c: &Check) -> Result {
    use CooperativeMatrixLayout as Layout;
    if c.is_vulkan {
        c.expect(0, &BUFFER).map_err(|problem| problem.vuid(8973))?;
    }
    let (index, ty) = match c.ty {
        Some(ty) => (1, ty),
        None => (2, c.type_at(1)?),
    };
    let layout = c.known(index).map(Layout).filter(|layout| layout.info().is_some());
    ensure!(layout.is_none() || c.operands.len() > index + 1, "matrix-layout", "this layout needs a stride");
    if let Some(layout @ (Layout::RowBlockedInterleavedARM | Layout::ColumnBlockedInterleavedARM)) = layout {
        c.expect(index + 1, &INT.constant())?;
        let stride = c.known(index + 1).unwrap_or(1);
        let Matrix { rows, columns, .. } = matrix(c, ty);
        ensure!(matches!(stride, 1 | 2 | 4), "matrix-layout", "an interleaved layout has a stride of 1, 2 or 4");
        let (tall, wide) = if layout == Layout::RowBlockedInterleavedARM { (1, stride) } else { (stride, 1) };
        let height = 4 * tall;
        let width = (128 / c.shape(ty).width.max(1)).max(1) * wide;
        let tiles = rows.is_none_or(|rows| rows % height == 0) && columns.is_none_or(|columns| columns % width == 0);
        ensure!(tiles, "matrix-layout", "the matrix does not divide into blocks of {} by {}", height, width);
    }
    memory_access(c)
}

fn multiply(c: &Check) -> Result {
    let [a, b, sum, result] = [c.type_at(0)?, c.type_at(1)?, c.type_at(2)?, c.result()?].map(|ty| matrix(c, ty));
    if c.op == Op::CooperativeMatrixMulAddKHR {
        let roles = [Use::MatrixAKHR, Use::MatrixBKHR, Use::MatrixAccumulatorKHR].map(Some);
        ensure!(
            [a.role, b.role, sum.role] == roles,
            "matrix-use",
            "the operands must have the uses A, B and accumulator"
        );
    }
    ensure!(agree([a.scope, b.scope, sum.scope, result.scope]), "scope", "the matrices differ in scope");
    let fits = agree([a.rows, sum.rows, result.rows])
        && agree([b.columns, sum.columns, result.columns])
        && agree([a.columns, b.rows]);
    ensure!(fits, "matrix-product", "the matrices are not M by K, K by N, and twice M by N");
    Ok(())
}

fn length(c: &Check) -> Result {
    c.expect_type_operand(0, if c.op == Op::CooperativeMatrixLengthKHR { &MATRIX } else { &MATRIX_NV })
}

fn convert_use(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    let is_integer = |ty| INT.formed(Forms::MATRIX_KHR).admits(c, ty);
    if c.op == Op::CooperativeMatrixTransposeNV {
        ensure!(agree([matrix(c, to).role, Some(Use::MatrixBKHR)]), "matrix-use", "a transposed matrix has the use B");
    } else if !is_integer(from) || !is_integer(to) {
        c.expect(0, &MATRIX.scalar_of(RESULT))?;
    }
    let old = matrix(c, from).role;
    let new = matrix(c, to).role;
    let changes = c.id_at(from, 4) != c.id_at(to, 4) && (old.is_none() || old != new);
    ensure!(changes, "matrix-use", "{} must change the use of the matrix", c.op);
    Ok(())
}

/// A function that is given as an operand has these types.
fn has_signature(c: &Check, function: Inst, returns: Option<Type>, fits: impl Fn(&[Type]) -> bool) -> Result {
    let (found, parameters) = functions::signature(c, function)?;
    let is_right = Some(found) == returns && fits(&parameters.collect::<Vec<_>>());
    ensure!(is_right, "function-type", "{} does not have the signature that {} calls it with", function, c.op);
    Ok(())
}

fn reduce(c: &Check) -> Result {
    use CooperativeMatrixReduce as Reduce;
    let from = matrix(c, c.type_at(0)?);
    let to = matrix(c, c.result()?);
    let component = c.shape(c.result()?).scalar;
    ensure!(agree([from.scope, to.scope]), "scope", "the matrices differ in scope");
    ensure!(
        agree([from.role, to.role, Some(Use::MatrixAccumulatorKHR)]),
        "matrix-use",
        "only accumulators are reduced"
    );
    let doubled = |extent: Option<u32>| extent.map(|extent| extent.saturating_mul(2));
    let fits = match Reduce(c.word(1)?) {
        Reduce::Row => agree([from.rows, to.rows]),
        Reduce::Column => agree([from.columns, to.columns]),
        Reduce::CooperativeMatrixReduce2x2 => {
            agree([from.rows, doubled(to.rows)]) && agree([from.columns, doubled(to.columns)])
        }
        both => both == Reduce::Row | Reduce::Column,
    };
    ensure!(fits, "matrix-reduce", "this reduction does not give the dimensions of the result");
    has_signature(c, c.id(2)?, component, |parameters| parameters.iter().map(|&ty| Some(ty)).eq([component; 2]))
}

fn per_element(c: &Check) -> Result {
    let ty = c.result()?;
    let component = c.shape(c.result()?).scalar;
    let passed = |value: Inst| match c.type_of(value) {
        Some(own) if c.shape(own).forms.intersects(Forms::COOPERATIVE_MATRIX) => component.filter(|_| own == ty),
        own => own,
    };
    has_signature(c, c.id(1)?, component, |parameters| {
        let values = c.module.ids(c.inst).enumerate().filter(|&(index, _)| index != 1).map(|(_, value)| passed(value));
        matches!(parameters, [row, column, rest @ ..]
            if INT32.admits(c, *row) && INT32.admits(c, *column) && rest.iter().map(|&ty| Some(ty)).eq(values))
    })
}

/// The pointer at `index` leads to an array of numbers.
fn array_at(c: &Check, index: usize) -> Result {
    let pointee = memory::accessed(c, index)?.pointee;
    let is_array = pointee.is_some_and(|ty| c.without_array(ty) != ty && ANY_NUMBERS.admits(c, c.without_array(ty)));
    ensure!(
        is_array,
        "operand-type",
        "the {} must point to an array of numbers, not to {}",
        c.operand_name(index),
        pointee
    );
    Ok(())
}

fn accumulate(c: &Check) -> Result {
    array_at(c, 0)
}

fn vector_access(c: &Check) -> Result {
    array_at(c, 0).and_then(|()| memory_access(c))
}

fn vector_multiply(c: &Check) -> Result {
    let has_bias = c.op == Op::CooperativeVectorMatrixMulAddNV;
    array_at(c, 2)?;
    array_at(c, if has_bias { 5 } else { 2 })?;
    let lanes = |ty| Some(c.shape(ty).lanes).filter(|&lanes| lanes > 0);
    let rows = if has_bias { 8 } else { 5 };
    ensure!(agree([c.known(rows), lanes(c.result()?)]), "matrix-product", "M is not the length of the result");
    let packed = [ComponentType::SignedInt8PackedNV, ComponentType::UnsignedInt8PackedNV];
    let is_unpacked = c.known(1).is_some_and(|meaning| !packed.contains(&ComponentType(meaning)));
    ensure!(
        !is_unpacked || agree([c.known(rows + 1), lanes(c.type_at(0)?)]),
        "matrix-product",
        "K is not the length of the input"
    );
    Ok(())
}

/// An invocation holds one row of an A or accumulator matrix, or one column of a B matrix, packed or not.
fn array_conversion(c: &Check) -> Result {
    let operand = c.type_at(0)?;
    let result = c.result()?;
    let (ty, array) = if c.op == Op::CompositeConstructCoopMatQCOM { (result, operand) } else { (operand, result) };
    let Matrix { scope, rows, columns, role } = matrix(c, ty);
    let shape = c.shape(ty);
    let element = c.without_array(array);
    ensure!(agree([scope, Some(Scope::Subgroup.0)]), "scope", "only a Subgroup matrix converts to or from an array");
    let is_packed = Some(element) != shape.scalar;
    ensure!(
        !is_packed || UINT32.admits(c, element),
        "operand-type",
        "{} holds neither components nor packed words",
        array
    );
    let Some(role) = role else { return Ok(()) };
    let is_factor = role != Use::MatrixAccumulatorKHR;
    let integer = INT.bits(if is_factor { 8 } else { 32 });
    let is_component = shape.scalar.is_some_and(|it| integer.admits(c, it) || FLOAT.either_bits(16, 32).admits(c, it));
    ensure!(is_component && role.info().is_some(), "matrix-use", "{} does not convert to or from an array", ty);
    let count = if role == Use::MatrixBKHR { rows } else { columns };
    let bits = count.map(|count| u64::from(count) * u64::from(shape.width));
    let array_bits = c.constituent_count(array).map(|length| u64::from(length) * u64::from(c.shape(element).width));
    ensure!(agree([bits, array_bits, is_factor.then_some(256)]), "part-count", "{} is not one line of {}", array, ty);
    Ok(())
}

fn sub_array(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(c.element_type(from) == c.element_type(to), "result-type", "{} is no part of {}", to, from);
    Ok(())
}

fn cast_array(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    let bits = |ty| Some(u64::from(c.constituent_count(ty)?) * u64::from(c.shape(c.without_array(ty)).width));
    ensure!(agree([bits(from), bits(to)]), "bitcast", "{} and {} differ in size", from, to);
    Ok(())
}
