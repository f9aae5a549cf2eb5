//! Conversions between numbers, and between numbers and pointers.

use spv_opt_ir::grammar::*;

use crate::cache::{Forms, Holds, Scalars};
use crate::check::*;

/// A scalar, a vector or a cooperative matrix.
const fn any_form(scalar: TypeConstraint) -> TypeConstraint {
    scalar.or_vector().or(Forms::COOPERATIVE_MATRIX)
}

const FROM_INT: TypeConstraint = any_form(INT).lanes_of(RESULT);
const FROM_FLOAT: TypeConstraint = any_form(ANY_FLOAT).lanes_of(RESULT);
const GENERIC: TypeConstraint = VALUE.behind(&[StorageClass::Generic]);
const NAMED: TypeConstraint = VALUE.behind(&[
    StorageClass::Workgroup,
    StorageClass::CrossWorkgroup,
    StorageClass::Function,
    StorageClass::CodeSectionINTEL,
]);

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo] ConvertFToU (FROM_FLOAT) -> any_form(UINT), then between_kinds;
    #[memo] ConvertFToS (FROM_FLOAT) -> any_form(INT), then between_kinds;
    #[memo] ConvertSToF | ConvertUToF (FROM_INT) -> any_form(ANY_FLOAT), then between_kinds;
    #[memo] UConvert (FROM_INT) -> any_form(UINT), then integer_width;
    #[memo] SConvert (FROM_INT) -> any_form(INT), then integer_width;
    #[memo] FConvert (FROM_FLOAT) -> any_form(ANY_FLOAT), then float_width;
    #[memo] QuantizeToF16 (SAME) -> FLOATS.bits(32);
    #[memo] SatConvertSToU | SatConvertUToS (INTS.lanes_of(RESULT)) -> INTS;
    #[memo] ConvertPtrToU -> UINTS, then address;
    #[memo] ConvertUToPtr (INTS), then address;
    #[memo] PtrCastToGeneric (NAMED) -> GENERIC, then same_pointee;
    #[memo] GenericCastToPtr | GenericCastToPtrExplicit (GENERIC) -> NAMED, then same_pointee;
    #[memo] Bitcast, then bitcast;
    BitcastExtractEXT (ANY_NUMBERS.lanes_of(RESULT), INT) -> ANY_NUMBERS, then bitcast_extract;
    ConvertUToAccelerationStructureKHR -> declared_by(Op::TypeAccelerationStructureKHR), then handle_operand;
    ConvertUToImageNV (INTS) -> declared_by(Op::TypeImage);
    ConvertUToSamplerNV (INTS) -> declared_by(Op::TypeSampler);
    ConvertUToSampledImageNV (INTS) -> declared_by(Op::TypeSampledImage);
    ConvertImageToUNV (declared_by(Op::TypeImage)) -> INTS;
    ConvertSamplerToUNV (declared_by(Op::TypeSampler)) -> INTS;
    ConvertSampledImageToUNV (declared_by(Op::TypeSampledImage)) -> INTS;
    ConvertFToBF16INTEL (FLOATS.bits(32).lanes_of(RESULT)) -> INTS.bits(16);
    ConvertBF16ToFINTEL (INTS.bits(16).lanes_of(RESULT)) -> FLOATS.bits(32);
    RoundFToTF32INTEL (SAME) -> FLOATS.bits(32);
};

fn between_kinds(c: &Check) -> Result {
    let scalars = c.shape(c.result()?).scalars | c.shape(c.type_at(0)?).scalars;
    let is_allowed = !c.is_vulkan || !scalars.contains(Scalars::MICROSCALING);
    ensure!(is_allowed, ("microscaling", 12465), "Vulkan converts no microscaling float to or from an integer");
    Ok(())
}

fn integer_width(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(c.shape(from).width != c.shape(to).width, "same-width", "{} and {} have the same width", from, to);
    Ok(())
}

fn float_width(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(c.shape(from).scalar != c.shape(to).scalar, "same-width", "{} and {} have the same components", from, to);
    let is_allowed = !c.is_vulkan || c.shape(to).scalars != Scalars::MICROSCALING;
    ensure!(is_allowed, ("microscaling", 12466), "Vulkan converts nothing to a microscaling float");
    Ok(())
}

fn address(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    let (pointer, integer) = if c.op == Op::ConvertPtrToU { (from, to) } else { (to, from) };
    let class = c.storage_class(c.scalar_type(pointer)).filter(|_| c.lanes(pointer) == c.lanes(integer));
    let Some(class) = class else { fail!("address", "{} does not convert {} to {}", c.op, from, to) };
    ensure!(c.addressing != AddressingModel::Logical, "address", "under Logical addressing a pointer has no address");
    if c.addressing == AddressingModel::PhysicalStorageBuffer64 {
        ensure!(class == StorageClass::PhysicalStorageBuffer, "address", "a pointer into {} has no address", class);
        let is_wide = !c.is_vulkan || c.shape(integer).width == 64;
        ensure!(is_wide, ("address", 4710), "an address is a 64-bit integer, not {}", integer);
    }
    Ok(())
}

fn same_pointee(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(c.pointee(from) == c.pointee(to), "pointer-cast", "{} and {} point to different types", from, to);
    let stated = c.optional_word(1).map(StorageClass).filter(|&class| Some(class) != c.storage_class(to));
    stated.map_or(Ok(()), |class| Err(problem!("pointer-cast", "{} does not point into {}", to, class)))
}

fn bitcast(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    let source = c.shape(from);
    let result = c.shape(to);
    let has_pointer_bits = |ty| c.storage_class(ty).is_some() || INT.admits(c, ty) || INTS.bits(32).admits(c, ty);
    if c.storage_class(from).is_some() || c.storage_class(to).is_some() {
        ensure!(has_pointer_bits(from) && has_pointer_bits(to), "bitcast", "{} cannot be cast to {}", from, to);
        return Ok(());
    }
    c.expect_result(&any_form(ANY_NUMBER))?;
    c.expect(0, &any_form(ANY_NUMBER))?;
    let forms = source.forms | result.forms;
    if forms.intersects(Forms::COOPERATIVE_MATRIX)
        || forms.contains(Forms::COOPERATIVE_VECTOR) && !c.declares(Capability::LongVectorEXT)
    {
        ensure!(source.forms == result.forms, "bitcast", "{} cannot be cast to {}", from, to);
        c.expect(0, &any_form(ANY_NUMBER).lanes_of(RESULT))?;
    }
    let [before, after] = [source, result].map(|shape| u64::from(shape.width) * u64::from(shape.lanes));
    ensure!(before == after, "bitcast", "{} has {} bits, but {} has {}", from, before, to, after);
    Ok(())
}

fn bitcast_extract(c: &Check) -> Result {
    let from = c.type_at(0)?;
    let to = c.result()?;
    ensure!(c.shape(from).width > c.shape(to).width, "bitcast", "{} is no wider than {}", from, to);
    if c.is_vulkan {
        ensure!(c.holds(to, Holds::SUB_BYTE_FLOAT), ("microscaling", 12468), "{} is no 4- or 6-bit float", to);
        c.expect(0, &INTS).map_err(|problem| problem.vuid(12469))?;
    }
    Ok(())
}

/// 64 unsigned bits, whole or in two halves.
pub(super) fn handle(is_vector: bool) -> TypeConstraint {
    if is_vector { UINT32.vec(2) } else { UINT.bits(64) }
}

fn handle_operand(c: &Check) -> Result {
    c.expect(0, &handle(c.lanes(c.type_at(0)?) > 1))
}
