//! Constants, specialization constants, and undefined values.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Function;
use spv_opt_ir::{Operand, Type};

use super::{OPCODES, access_chains, composites};
use crate::cache::{Holds, Scalars};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse -> BOOL;
    Constant | SpecConstant -> ANY_NUMBER, then number;
    ConstantComposite | SpecConstantComposite, then composite;
    ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT, then replicate;
    ConstantSampler -> declared_by(Op::TypeSampler);
    ConstantNull, then null;
    SpecConstantOp, then operation;
    ConstantSizeOfEXT -> INT.either_bits(32, 64), then size_of;
    ConstantFunctionPointerINTEL -> POINTER, then function_pointer;
    ConstantDataKHR | SpecConstantDataKHR -> INT.array(0), then data;
    Undef | PoisonKHR, then is_not_void;
};

fn number(c: &Check) -> Result {
    literal(c, c.result()?, c.operands)
}

/// A literal fills its words with its sign, or with zeros.
#[inline]
pub(super) fn literal(c: &Check, ty: Type, words: &[Operand]) -> Result {
    let shape = c.shape(ty);
    let fits = words.len() == shape.width.div_ceil(32) as usize;
    ensure!(fits, "literal", "a literal of {} does not take {} words", ty, words.len());
    if let (spare @ 1.., Some(&Operand::Word(word))) = (shape.width.wrapping_neg() % 32, words.last()) {
        let is_signed = shape.scalars == Scalars::SIGNED;
        let extended = if is_signed { ((word << spare) as i32 >> spare) as u32 } else { word << spare >> spare };
        ensure!(word == extended, "literal", "{} has bits beyond those of {}", format!("{word:#x}"), ty);
    }
    Ok(())
}

fn composite(c: &Check) -> Result {
    composites::constituents(c, false)?;
    constituents_are_constant(c)
}

fn replicate(c: &Check) -> Result {
    composites::replicate(c)?;
    constituents_are_constant(c)
}

fn constituents_are_constant(c: &Check) -> Result {
    for constituent in c.module.ids(c.inst) {
        let op = c.op(constituent);
        let is_constant = op.is_constant() || matches!(op, Op::Undef | Op::PoisonKHR);
        ensure!(is_constant, "not-a-constant", "a constant is made of constants, but {} is an {}", constituent, op);
        let is_allowed = c.op.is_spec_constant() || !op.is_spec_constant();
        ensure!(is_allowed, "not-a-constant", "{} can be specialized, so no {} may hold it", constituent, c.op);
    }
    Ok(())
}

fn null(c: &Check) -> Result {
    let ty = c.result()?;
    ensure!(!c.holds(ty, Holds::NO_NULL), "null-type", "{} has no null value", ty);
    Ok(())
}

pub(super) fn is_not_void(c: &Check) -> Result {
    ensure!(c.op(c.result()?) != Op::TypeVoid, "result-type", "an {} cannot be void", c.op);
    Ok(())
}

fn operation(c: &Check) -> Result {
    let op = Op::from(c.word(0)?);
    let is_in = |first, last| (first..=last).contains(&op);
    let is_allowed = match op {
        Op::SConvert | Op::UConvert | Op::FConvert | Op::SNegate | Op::IAdd | Op::ISub | Op::IMul => true,
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => true,
        Op::VectorShuffle | Op::CompositeExtract | Op::CompositeInsert => true,
        Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV => true,
        _ if is_in(Op::LogicalEqual, Op::SLessThanEqual) || is_in(Op::ShiftRightLogical, Op::Not) => true,
        Op::QuantizeToF16 => c.is_shader,
        Op::ConvertFToS | Op::ConvertSToF | Op::ConvertFToU | Op::ConvertUToF | Op::Bitcast => c.is_kernel,
        Op::ConvertPtrToU | Op::ConvertUToPtr | Op::GenericCastToPtr | Op::PtrCastToGeneric => c.is_kernel,
        Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => c.is_kernel,
        _ => access_chains::is_access_chain(op) && c.is_kernel,
    };
    let kind = if c.is_kernel { "a kernel" } else { "a shader" };
    ensure!(is_allowed, "spec-constant-op", "{} cannot make a specialization constant with {}", kind, op);
    OPCODES.apply(op.0.into(), &c.inner(op, 1))
}

fn size_of(c: &Check) -> Result {
    let ty = c.type_operand(0)?;
    let is_descriptor = c.holds(ty, Holds::DESCRIPTOR) && !c.holds(ty, Holds::SAMPLED_IMAGE);
    ensure!(is_descriptor && c.constituent_type(ty, 0).is_none(), "operand-type", "{} is no descriptor", ty);
    Ok(())
}

fn function_pointer(c: &Check) -> Result {
    let function = c.id(0)?;
    let Some(Function { signature, .. }) = c.module.view(function) else {
        fail!("not-a-function", "{} is no function", function)
    };
    let ty = c.result()?;
    let fits = c.pointee(ty).is_none_or(|pointee| pointee == signature);
    ensure!(fits, "result-type", "{} does not point to the type of {}", ty, function);
    Ok(())
}

fn data(c: &Check) -> Result {
    let ty = c.result()?;
    let found = c.operands.len() as u64;
    let has_stride = c.has_decoration(ty, Decoration::ArrayStride);
    ensure!(!has_stride, "array-stride", "constant data is packed, so {} has no ArrayStride", ty);
    let width = c.element_type(ty).map_or(0, |element| c.shape(element).width);
    let expected =
        c.constituent_count(ty).map_or(found.max(1), |count| (u64::from(count) * u64::from(width / 8)).div_ceil(4));
    ensure!(found == expected, "literal", "{} takes {} words of data, not {}", ty, expected, found);
    Ok(())
}
