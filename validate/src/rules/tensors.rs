//! The tensors of `SPV_ARM_tensors`, and the tensor layouts and views of `SPV_NV_tensor_addressing`.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Type};

use super::functions;
use super::memory::{self, Direction};
use crate::check::*;

const TENSOR: TypeConstraint = declared_by(Op::TypeTensorARM);
const LAYOUT: TypeConstraint = declared_by(Op::TypeTensorLayoutNV);
const VIEW: TypeConstraint = declared_by(Op::TypeTensorViewNV);

pub(super) const RULES: &[Row] = rules! { Op:
    TypeTensorARM (ANY, INT.constant(), INT.array(0).constant()), then tensor_type;
    TensorReadARM | TensorWriteARM (TENSOR, INT.array(0)), then access;
    TensorQuerySizeARM (TENSOR, INT.constant()) -> INT, then query_size;

    TypeTensorLayoutNV (INT32, INT32), then layout_type;
    TypeTensorViewNV (INT32, BOOL), then view_type;
    CreateTensorLayoutNV -> LAYOUT;
    CreateTensorViewNV -> VIEW;
    TensorLayoutSetDimensionNV | TensorLayoutSetStrideNV | TensorLayoutSetBlockSizeNV | TensorLayoutSliceNV
        | TensorLayoutSetClampValueNV (SAME) -> LAYOUT, then setting;
    TensorViewSetDimensionNV | TensorViewSetStrideNV | TensorViewSetClipNV (SAME) -> VIEW, then setting;
};

pub(super) fn element(context: &Context, tensor: Type) -> Type {
    context.id_at(tensor, 0).map_or(tensor, Type)
}

/// The value of the operand of a type at `index`.
fn parameter(context: &Context, ty: Type, index: usize) -> Option<u32> {
    context.constant_u32(context.id_at(ty, index)?)
}

/// The extents of a tensor, as far as it has a shape.
fn extents<'a>(context: &'a Context, tensor: Type) -> impl Iterator<Item = Option<u32>> + Clone + 'a {
    context.id_at(tensor, 2).into_iter().flat_map(|shape| context.module.ids(shape)).map(|it| context.constant_u32(it))
}

fn tensor_type(c: &Check) -> Result {
    c.expect_type_operand(0, &SCALAR)?;
    ensure!(c.known(1) != Some(0), "tensor-type", "the rank of a tensor is above zero");
    let stated = c.optional_id(2).and_then(|shape| c.constituent_count(c.type_of(shape)?));
    ensure!(
        c.known(1).zip(stated).is_none_or(|(rank, count)| rank == count),
        "tensor-type",
        "the shape is not of this rank"
    );
    ensure!(extents(c, Type(c.inst)).all(|extent| extent != Some(0)), "tensor-type", "each extent is above zero");
    Ok(())
}

/// A constant tensor is made of those of the next lower rank.
pub(super) fn constant(c: &Check) -> Result {
    let ty = c.result()?;
    ensure!(c.module.operands(ty).len() > 2, "not-a-composite", "{} has no shape", ty);
    let outer = extents(c, ty).next().flatten();
    let given = c.operands.len();
    ensure!(
        outer.is_none_or(|outer| outer as usize == given),
        "part-count",
        "{} does not have {} constituents",
        ty,
        given
    );
    let Some(rank) = parameter(c, ty, 1) else { return Ok(()) };
    for index in 0..given {
        let constituent = c.type_at(index)?;
        let is_slice = || {
            c.op(constituent) == Op::TypeTensorARM
                && element(c, constituent) == element(c, ty)
                && parameter(c, constituent, 1).is_none_or(|own| own.checked_add(1) == Some(rank))
                && c.id_at(constituent, 2).is_some()
                && extents(c, constituent)
                    .zip(extents(c, ty).skip(1))
                    .all(|(a, b)| a.zip(b).is_none_or(|(a, b)| a == b))
        };
        ensure!(
            if rank == 1 { constituent == element(c, ty) } else { is_slice() },
            "part-type",
            "{} is no slice of {}",
            constituent,
            ty
        );
    }
    Ok(())
}

/// The rank of the first operand, which must have one, if it is known.
fn rank(c: &Check) -> Result<Option<u32>> {
    let tensor = c.type_at(0)?;
    ensure!(c.id_at(tensor, 1).is_some(), "tensor-type", "{} has no rank", tensor);
    Ok(parameter(c, tensor, 1))
}

fn access(c: &Check) -> Result {
    use TensorOperands as Bits;
    let rank = rank(c)?;
    let place = c.type_at(1)?;
    let held = element(c, c.type_at(0)?);
    let fits = rank.zip(c.constituent_count(place)).is_none_or(|(rank, count)| rank == count);
    ensure!(fits, "coordinates", "{} does not have one coordinate for each dimension", place);
    let (data, index, forbidden) = match c.ty {
        Some(ty) => (ty, 2, Bits::MakeElementAvailableARM),
        None => (c.type_at(2)?, 3, Bits::MakeElementVisibleARM | Bits::OutOfBoundsValueARM),
    };
    let scalar = if c.op(data) == Op::TypeArray { c.without_array(data) } else { data };
    ensure!(scalar == held, "texel-type", "the tensor holds {}, but the data is {}", held, data);
    let mask = Bits(c.optional_word(index).unwrap_or(0));
    ensure!(!mask.intersects(forbidden), "tensor-operand", "{} cannot have {}", c.op, (mask & forbidden).to_string());
    let is_shared = mask.intersects(Bits::MakeElementAvailableARM | Bits::MakeElementVisibleARM);
    ensure!(
        !is_shared || mask.contains(Bits::NonPrivateElementARM),
        "tensor-operand",
        "this needs NonPrivateElementARM"
    );
    if mask.contains(Bits::OutOfBoundsValueARM) { c.expect_exactly(index + 1, held) } else { Ok(()) }
}

fn query_size(c: &Check) -> Result {
    match rank(c)?.zip(c.known(1)) {
        Some((rank, dimension)) if dimension >= rank => {
            fail!("index-range", "the tensor has no dimension {}", dimension)
        }
        _ => Ok(()),
    }
}

fn dimensions(c: &Check) -> Result {
    ensure!(c.known(0).is_none_or(|count| (1..=5).contains(&count)), "tensor-type", "a tensor has 1 to 5 dimensions");
    Ok(())
}

fn layout_type(c: &Check) -> Result {
    let is_known = c.known(1).is_none_or(|mode| TensorClampMode(mode).info().is_some());
    ensure!(is_known, "tensor-type", "there is no such clamp mode");
    dimensions(c)
}

fn view_type(c: &Check) -> Result {
    let places = 2..c.operands.len();
    places.clone().try_for_each(|index| c.expect(index, &INT32))?;
    let mut order: Vec<u32> = places.clone().filter_map(|index| c.known(index)).collect();
    order.sort_unstable();
    let is_permutation = order.windows(2).all(|pair| pair[0] < pair[1])
        && order.last().is_none_or(|&last| (last as usize) < places.len())
        && c.known(0).is_none_or(|count| count as usize == places.len());
    ensure!(is_permutation, "tensor-type", "the last operands must be a permutation of the dimensions");
    dimensions(c)
}

fn setting(c: &Check) -> Result {
    let given = c.operands.len().saturating_sub(1) as u64;
    let expected = match (c.op, parameter(c, c.result()?, 0).map(u64::from)) {
        (Op::TensorLayoutSetClampValueNV | Op::TensorViewSetClipNV, _) | (_, None) => given,
        (Op::TensorLayoutSliceNV, Some(count)) => 2 * count,
        (_, Some(count)) => count,
    };
    ensure!(given == expected, "part-count", "{} takes {} values here, not {}", c.op, expected, given);
    (1..c.operands.len()).try_for_each(|index| c.expect(index, &INT32))
}

/// A cooperative matrix is loaded or stored through a tensor layout.
pub(super) fn matrix_access(c: &Check) -> Result {
    use TensorAddressingOperands as Bits;
    let index = memory::memory_operands(c, 3, &[memory::accessed(c, 0)?], Direction::of(c))?;
    let mask = Bits(c.word(index)?);
    let has_view = mask.contains(Bits::TensorView);
    if has_view {
        c.expect(index + 1, &VIEW)?;
    }
    let decoders = index + 1 + usize::from(has_view)..c.operands.len();
    ensure!(decoders.is_empty() || c.ty.is_some(), "tensor-operand", "only a load has a function that decodes");
    let has_both = decoders.is_empty() || mask.contains(Bits::DecodeFunc);
    ensure!(has_both, "tensor-operand", "DecodeVectorFunc needs DecodeFunc");
    decoders.enumerate().try_for_each(|(position, index)| decoder(c, c.id(index)?, position > 0))
}

fn decoder(c: &Check, function: Inst, is_vector: bool) -> Result {
    let (returns, parameters) = functions::signature(c, function)?;
    let constraint = if is_vector { COMPONENT.vector().lanes(&[0, 2, 4, 8]) } else { COMPONENT };
    c.expect_in_result(returns, &constraint, "the decoded value")?;
    let dimensions = parameter(c, c.type_at(2)?, 0);
    let is_place =
        |ty| c.op(ty) == Op::TypeArray && c.constituent_count(ty).zip(dimensions).is_none_or(|(a, b)| a == b);
    let fits = matches!(*parameters.collect::<Vec<_>>(), [block, outer, inner]
        if c.storage_class(block) == Some(StorageClass::PhysicalStorageBuffer) && is_place(outer) && is_place(inner));
    ensure!(fits, "function-type", "{} must take a physical pointer and two arrays of coordinates", function);
    Ok(())
}
