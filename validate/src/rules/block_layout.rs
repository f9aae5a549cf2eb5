//! Explicit layout in Vulkan: where it is required, where it is forbidden, and which rules of alignment it follows.

use spv_opt_ir::Type;
use spv_opt_ir::analysis::layout::{LayoutError, LayoutFault, LayoutRules};
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};

use super::{types, variables};
use crate::cache::Holds;
use crate::check::{Check, Context, Problem, Result};
use crate::{Relax, Target};

#[inline]
pub(super) fn variable(c: &Check, class: Class, contents: Type) -> Result {
    let is_opaque = class == Class::UniformConstant;
    let element = c.without_array(contents);
    if element != contents && (is_opaque || matches!(class, Class::Uniform | Class::StorageBuffer)) {
        let problem = || problem!(("needless-layout", 10684), "an array of descriptors has no ArrayStride");
        if types::has_stride(c, contents) {
            if is_opaque { c.legalizable(problem())? } else { return Err(problem()) }
        }
    }
    let is_forbidden = match class {
        Class::Uniform | Class::StorageBuffer => return required(c, class, element),
        Class::PushConstant => return required(c, class, contents),
        Class::Workgroup if c.is_block(contents) => return required(c, class, contents),
        Class::UniformConstant if variables::is_heap(c, c.inst) => return required(c, class, element),
        _ if !c.holds(contents, Holds::LAYOUT) => false,
        Class::Function | Class::Private => c.is_at_least(Version::V1_5),
        _ => is_opaque || class == Class::Workgroup,
    };
    if is_forbidden {
        let problem =
            problem!(("needless-layout", 10684), "{} has an explicit layout, so it cannot lie in {}", contents, class);
        // Arithmetic on a pointer needs its stride, so `--legalize` cannot drop that.
        if c.op(element) == Op::TypeUntypedPointerKHR {
            return Err(problem);
        }
        c.legalizable(problem)?;
    }
    Ok(())
}

/// An instruction whose result is a physical pointer.
pub(super) fn physical_pointer(c: &Check) -> Result {
    let pointee = c.pointee(c.result()?).filter(|_| c.is_vulkan);
    pointee.map_or(Ok(()), |pointee| required(c, Class::PhysicalStorageBuffer, pointee))
}

/// Memory behind an untyped pointer is taken to be a `ty`.
pub(super) fn untyped_access(c: &Check, class: Class, ty: Type) -> Result {
    let element = Some(c.without_array(ty)).filter(|&element| c.is_block(element));
    if c.is_vulkan { required(c, class, element.unwrap_or(ty)) } else { Ok(()) }
}

/// Demands that a type has a valid layout for this storage class.
fn required(context: &Context, class: Class, ty: Type) -> Result {
    if context.relaxes(Relax::SKIP_BLOCK_LAYOUT) || !context.op(ty).is_aggregate() {
        return Ok(());
    }
    let (rules, hint) = rules_for(context, class, ty);
    let layout = context.layouts().of(context, ty, rules).map_err(|error| describe(error).at(error.ty).hint(hint))?;
    if let Some((holder, member)) = layout.straddling_member() {
        let problem = problem!("straddle", "in {}, member {} of {} straddles a 16-byte boundary", ty, member, holder);
        return Err(problem.at(holder).hint(hint));
    }
    Ok(())
}

/// The rules that the target and the options choose, and a hint that names them.
fn rules_for(context: &Context, class: Class, ty: Type) -> (LayoutRules, &'static str) {
    let is_workgroup = class == Class::Workgroup;
    if context.relaxes(if is_workgroup { Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT } else { Relax::SCALAR_BLOCK_LAYOUT }) {
        return (LayoutRules::Scalar, "these are the rules of scalar block layout");
    }
    let is_relaxed = context.target != Target::Vulkan1_0 || context.relaxes(Relax::BLOCK_LAYOUT);
    let is_uniform = class == Class::Uniform && !context.has_decoration(ty, D::BufferBlock);
    if is_uniform && !context.relaxes(Relax::UNIFORM_BUFFER_STANDARD_LAYOUT) {
        let rules = if is_relaxed { LayoutRules::RelaxedStd140 } else { LayoutRules::Std140 };
        let hint =
            "these are the rules of std140; `--uniform-buffer-standard-layout` and `--scalar-block-layout` relax them";
        return (rules, hint);
    }
    let rules = if is_relaxed { LayoutRules::RelaxedStd430 } else { LayoutRules::Std430 };
    if is_workgroup {
        (rules, "these are the rules of std430; `--workgroup-scalar-block-layout` relaxes them")
    } else {
        (rules, "these are the rules of std430; `--scalar-block-layout` relaxes them")
    }
}

#[cold]
fn describe(LayoutError { ty, fault, .. }: LayoutError) -> Problem {
    match fault {
        LayoutFault::MissingOffset { member } => problem!("offset", "member {} of {} needs an Offset", member, ty),
        LayoutFault::MisalignedMember { member, offset, alignment } => {
            problem!("offset", "member {} of {} is at {}, no multiple of {}", member, ty, offset, alignment)
        }
        LayoutFault::OverlappingMember { member, offset, first_free: end } => {
            problem!("offset", "member {} of {} is at {}, but the one before takes up to {}", member, ty, offset, end)
        }
        LayoutFault::RuntimeArrayNotLast => {
            problem!(("runtime-array", 4680), "the runtime array in {} must have the highest Offset", ty)
        }
        LayoutFault::MissingArrayStride => problem!("array-stride", "{} needs an ArrayStride", ty),
        LayoutFault::MisalignedArrayStride { stride, alignment } => {
            problem!("array-stride", "the stride {} of {} is no multiple of {}", stride, ty, alignment)
        }
        LayoutFault::ShortArrayStride { stride, element_size } => {
            problem!("array-stride", "the stride {} of {} leaves no room for {} bytes", stride, ty, element_size)
        }
        LayoutFault::MissingMatrixOrder { member } => {
            problem!("matrix-order", "member {} of {} needs RowMajor or ColMajor", member, ty)
        }
        LayoutFault::MissingMatrixStride { member } => {
            problem!("matrix-stride", "member {} of {} needs a MatrixStride", member, ty)
        }
        LayoutFault::MisalignedMatrixStride { matrix, stride, alignment } => {
            problem!("matrix-stride", "the MatrixStride {} of {} is no multiple of {}", stride, matrix, alignment)
        }
        LayoutFault::ShortMatrixStride { matrix, stride } => {
            problem!("matrix-stride", "the MatrixStride {} of {} makes its vectors overlap", stride, matrix)
        }
    }
}
