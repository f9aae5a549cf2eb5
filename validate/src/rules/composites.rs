//! Building composites, taking them apart and copying them.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Extract, Insert, Shuffle, Words};
use spv_opt_ir::{Type, TypeKind};

use super::{alike, constants, tensors};
use crate::cache::Forms;
use crate::check::*;

const VECTOR: TypeConstraint = SCALAR.vector();

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo] VectorExtractDynamic (VECTOR.scalar_of(RESULT), INT) -> SCALAR;
    #[memo] VectorInsertDynamic (SAME, COMPONENT, INT) -> VECTOR;
    #[memo] VectorShuffle (VECTOR.scalar_of(RESULT), VECTOR.scalar_of(RESULT)) -> VECTOR, then shuffle;
    #[memo] CompositeConstruct, then construct;
    CompositeConstructReplicateEXT, then replicate;
    #[memo] CompositeExtract, then extract;
    #[memo] CompositeInsert (VALUE, SAME), then insert;
    #[memo] CopyObject (SAME), then constants::is_not_void;
    CopyLogical, then copy_logical;
    #[memo] Transpose (ANY_FLOAT.matrix(0).scalar_of(RESULT)) -> ANY_FLOAT.matrix(0), then transpose;
};

/// The most indices that an extraction or an insertion may have.
const MAX_INDICES: usize = 255;

fn shuffle(c: &Check) -> Result {
    let Shuffle { lanes, .. } = c.view()?;
    let result = c.result()?;
    let count = c.shape(result).lanes;
    let fits = count == 0 || count as usize == lanes.len();
    ensure!(fits, "part-count", "{} has {} components, but {} are chosen", result, count, lanes.len());
    let first = c.shape(c.type_at(0)?).lanes;
    let second = c.shape(c.type_at(1)?).lanes;
    let available = if first == 0 || second == 0 { u32::MAX } else { first.saturating_add(second) };
    match lanes.iter().find(|&lane| lane >= available && lane != Shuffle::UNDEFINED) {
        Some(lane) => fail!("index-range", "the vectors have {} components together, so none at {}", available, lane),
        None => Ok(()),
    }
}

fn construct(c: &Check) -> Result {
    constituents(c, true)
}

/// The operands are the constituents of the result. A vector may be made of shorter ones where `joins_vectors`.
pub(super) fn constituents(c: &Check, joins_vectors: bool) -> Result {
    let result = c.result()?;
    let forms = c.shape(result).forms;
    let mut given = 0u64;
    let expected = match c.op(result) {
        Op::TypeTensorARM if !joins_vectors => return tensors::constant(c),
        Op::TypeVector | Op::TypeVectorIdEXT => Some(c.shape(result).lanes).filter(|&lanes| lanes > 0),
        Op::TypeMatrix | Op::TypeArray | Op::TypeStruct => c.constituent_count(result),
        _ if forms.intersects(Forms::COOPERATIVE_MATRIX) => Some(1),
        _ => fail!("not-a-composite", "{} cannot be built from constituents", result),
    };
    for index in 0..c.operands.len() {
        let value = c.id(index)?;
        let found = c.type_of_value(value)?;
        let Some(constituent) = c.constituent_type(result, index as u32) else {
            given += 1;
            continue;
        };
        match c.kind(found) {
            _ if c.is_taken_for(found, constituent) => given += 1,
            TypeKind::Vector { element, count }
                if element == constituent && joins_vectors && forms.contains(Forms::VECTOR) =>
            {
                given += u64::from(count);
            }
            _ => {
                fail!("part-type", "constituent {} of {} is {}, but {} is {}", index, result, constituent, value, found)
            }
        }
    }
    if let Some(expected) = expected {
        ensure!(
            given == expected.into(),
            "part-count",
            "{} has {} constituents, but {} are given",
            result,
            expected,
            given
        );
    }
    let is_copy = joins_vectors && c.op(result) == Op::TypeVector && c.operands.len() == 1;
    ensure!(
        !is_copy || c.declares(Capability::LongVectorEXT),
        "part-count",
        "a vector is built from two or more constituents"
    );
    Ok(())
}

pub(super) fn replicate(c: &Check) -> Result {
    let result = c.result()?;
    match (c.op(result), c.element_type(result)) {
        (Op::TypeStruct, _) => c.members(result).try_for_each(|member| c.expect_exactly(0, member)),
        (Op::TypeTensorARM, _) if c.module.operands(result).len() > 2 => {
            c.expect_exactly(0, tensors::element(c, result))
        }
        (op, Some(element)) if op != Op::TypeRuntimeArray => c.expect_exactly(0, element),
        _ => fail!("not-a-composite", "{} cannot be built from constituents", result),
    }
}

#[inline]
fn constituent_at(c: &Check, mut ty: Type, indices: Words) -> Result<Type> {
    let count = indices.len();
    ensure!(
        (1..=MAX_INDICES).contains(&count),
        "index-count",
        "{} takes 1 to {} indices, not {}",
        c.op,
        MAX_INDICES,
        count
    );
    for index in indices.iter() {
        if let Some(count) = c.constituent_count(ty) {
            ensure!(index < count, "index-range", "{} has {} constituents, so none at {}", ty, count, index);
        }
        let Some(constituent) = c.constituent_type(ty, index) else {
            fail!("not-a-composite", "{} has no constituents", ty)
        };
        ty = constituent;
    }
    Ok(ty)
}

fn extract(c: &Check) -> Result {
    let Extract { indices, .. } = c.view()?;
    c.expect_result_exactly(constituent_at(c, c.type_at(0)?, indices)?)
}

fn insert(c: &Check) -> Result {
    let Insert { indices, .. } = c.view()?;
    c.expect_exactly(0, constituent_at(c, c.result()?, indices)?)
}

fn transpose(c: &Check) -> Result {
    let matrix = c.type_at(0)?;
    let result = c.result()?;
    let fits = |a, b| c.constituent_count(a) == Some(c.shape(b).lanes);
    ensure!(fits(matrix, result) && fits(result, matrix), "result-type", "{} is not {} transposed", result, matrix);
    Ok(())
}

fn copy_logical(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(from != to, "copy-logical", "the operand is {} already; OpCopyObject copies that", to);
    ensure!(alike::match_logically(c, from, to), "copy-logical", "{} and {} do not match logically", from, to);
    Ok(())
}
