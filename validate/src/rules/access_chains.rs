//! Access chains: typed, untyped and raw.

use spv_opt_ir::analysis::pointers::root_within;
use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::{Inst, Type};

use super::memory::{BUFFERS, PointerType, TYPED, UNTYPED, pointer_type};
use super::{block_layout, types};
use crate::Relax;
use crate::cache::{Holds, Scalars};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo(picks_no_descriptor)] AccessChain | InBoundsAccessChain, then access_chain;
    #[memo(picks_no_descriptor)] PtrAccessChain | InBoundsPtrAccessChain (TYPED, INT), then access_chain;
    UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR (ANY, POINTER) -> UNTYPED, then untyped_access_chain;
    UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR (ANY, POINTER, INT) -> UNTYPED, then untyped_access_chain;
    RawAccessChainNV (POINTER, INT.constant(), INT32, INT32) -> SCALAR.or_vector().behind(BUFFERS), then raw_access_chain;
};

/// How far a pointer is traced back. No compiler's output comes near it, and it keeps checking linear.
const MAX_STEPS: usize = 256;

pub(super) fn is_access_chain(op: Op) -> bool {
    op.is_typed_chain() || is_untyped_chain(op)
}

pub(super) fn is_untyped_chain(op: Op) -> bool {
    matches!(op, Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR)
        || matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}

/// Whether an access chain starts by stepping from its base to a neighbour.
pub(super) fn has_element(op: Op) -> bool {
    matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
        || matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}

/// The pointer that another is derived from by access chains and copies.
pub(super) fn root(context: &Context, pointer: Inst) -> Inst {
    root_within(context, pointer, MAX_STEPS)
}

/// What an index into an array of descriptors requires depends on its decorations.
fn picks_no_descriptor(c: &Check) -> bool {
    let Ok(PointerType { class, pointee: Some(base) }) = pointer_type(c, 0) else { return false };
    let is_bound = matches!(class, Class::UniformConstant | Class::Uniform | Class::StorageBuffer);
    !is_bound || c.without_array(base) == base
}

fn access_chain(c: &Check) -> Result {
    let PointerType { class, pointee: Some(base) } = pointer_type(c, 0)? else { return c.expect(0, &TYPED) };
    let result = c.result()?;
    let constituent = indices(c, class, base, 1)?;
    let fits = c.pointee(result) == Some(constituent) && c.storage_class(result) == Some(class)
        || c.relaxes(Relax::HLSL_TYPES)
            && c.pointee(result).is_some_and(|pointee| c.is_taken_for(pointee, constituent));
    ensure!(fits, "result-type", "the indices lead to {} in {}, but the result is {}", constituent, class, result);
    Ok(())
}

fn untyped_access_chain(c: &Check) -> Result {
    let base = c.type_operand(0)?;
    let class = pointer_type(c, 1)?.class;
    let result = c.result()?;
    ensure!(c.storage_class(base).is_none(), "not-a-composite", "the base type cannot be a pointer like {}", base);
    ensure!(c.storage_class(result) == Some(class), "result-type", "the base lies in {}, unlike {}", class, result);
    let copied = |&pointer: &Inst| c.id_at(pointer, 0).filter(|_| c.op(pointer) == Op::CopyObject);
    let original = std::iter::successors(Some(c.id(1)?), copied).take(MAX_STEPS).last();
    let variable = original.filter(|&original| c.op(original).is_variable());
    if let Some(held) = variable.and_then(|variable| c.contents(variable)) {
        let is_block_array = |ty| c.op(ty) == Op::TypeArray && c.holds(ty, Holds::BLOCK);
        let fits = held == base || !is_block_array(held) && !is_block_array(base);
        ensure!(fits, "array-of-blocks", "an array of blocks cannot be reinterpreted: {} as {}", held, base);
    }
    indices(c, class, base, 2)?;
    block_layout::untyped_access(c, class, base)
}

/// Follows the operands from `first` on into `ty`, and returns where they lead.
#[inline]
fn indices(c: &Check, class: Class, mut ty: Type, mut first: usize) -> Result<Type> {
    if has_element(c.op) {
        element(c, class, ty, first)?;
        first += 1;
    }
    let count = c.operands.len().saturating_sub(first);
    let limit = c.limits.access_chain_indexes;
    ensure!(count <= limit as usize, "limit", "{} indices exceed the limit of {}", count, limit);
    for position in first..c.operands.len() {
        c.expect_inline(position, &INT)?;
        let index = c.id(position)?;
        let is_struct = c.op(ty) == Op::TypeStruct;
        let may_be_negative = c.shape(c.type_at(position)?).scalars == Scalars::SIGNED;
        let value = if is_struct || may_be_negative { c.constant_int(index) } else { None };
        if let Some(value @ ..0) = value.filter(|_| c.restricts_pointers && class != Class::PhysicalStorageBuffer) {
            fail!("index-range", "an index of a logical pointer cannot be negative, but {} is {}", index, value);
        }
        ty = match (is_struct, value) {
            (true, None) => {
                fail!("not-a-constant", "an index into {} must be an OpConstant, which {} is not", ty, index)
            }
            (true, Some(value)) => {
                let member = u32::try_from(value).ok().and_then(|member| c.constituent_type(ty, member));
                member.ok_or_else(|| problem!("index-range", "{} has no member at {}", ty, value))?
            }
            (false, _) => {
                c.element_type(ty).ok_or_else(|| problem!("not-a-composite", "{} has no constituents", ty))?
            }
        };
    }
    Ok(ty)
}

fn element(c: &Check, class: Class, base: Type, index: usize) -> Result {
    if c.op == Op::InBoundsPtrAccessChain {
        return Ok(());
    }
    let steps = c.constant_bits(c.id(index)?).is_some_and(|element| element != 0);
    ensure!(!(steps && c.is_block(base)), "array-of-blocks", "a pointer cannot step from one block to the next");
    let is_laid_out = BUFFERS.contains(&class)
        || class == Class::PushConstant
        || class == Class::Workgroup && c.declares(Capability::WorkgroupMemoryExplicitLayoutKHR);
    let pointer = c.type_at(index - 1)?;
    let lacks_stride = c.is_shader && is_laid_out && !types::has_stride(c, pointer);
    ensure!(!lacks_stride, "array-stride", "the type of the base, {}, needs an ArrayStride", pointer);
    let can_step = matches!(class, Class::Workgroup | Class::StorageBuffer | Class::PhysicalStorageBuffer);
    let is_allowed = !c.is_vulkan || can_step || is_untyped_chain(c.op);
    ensure!(is_allowed, ("storage-class", 7650), "in Vulkan a pointer into {} cannot step", class);
    Ok(())
}

fn raw_access_chain(c: &Check) -> Result {
    use RawAccessChainOperands as Robustness;
    let robustness = Robustness(c.optional_word(4).unwrap_or(0));
    ensure!(c.op(c.id(1)?) == Op::Constant, "not-a-constant", "the stride must be an OpConstant");
    ensure!(robustness.0.count_ones() <= 1, "robustness", "robustness is per component or per element, not both");
    let has_stride = robustness != Robustness::RobustnessPerElementNV || c.known(1) != Some(0);
    ensure!(has_stride, "robustness", "robustness per element needs a stride above zero");
    let is_physical = c.storage_class(c.result()?) == Some(Class::PhysicalStorageBuffer);
    ensure!(robustness.0 == 0 || !is_physical, "robustness", "a physical pointer has no bounds to be robust against");
    Ok(())
}
