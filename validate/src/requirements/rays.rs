//! What the flags of a ray require. They are given by id, so the grammar's rows for their bits do not reach them.

use spv_opt_ir::grammar::*;

use super::{Query, Requirement, any_of};

/// Flags that are computed may have any bit.
pub(super) fn acceleration_structure(query: &mut Query) {
    query.keep(&[Capability::RayTraversalPrimitiveCullingKHR, Capability::RayTracingOpacityMicromapKHR]);
}

/// The position of the flags among the operands of an instruction that traces a ray.
pub(super) fn flags_operand(op: Op) -> Option<usize> {
    match op {
        Op::TraceRayKHR | Op::TraceRayMotionNV => Some(1),
        Op::RayQueryInitializeKHR
        | Op::HitObjectTraceRayNV
        | Op::HitObjectTraceRayMotionNV
        | Op::HitObjectTraceRayEXT
        | Op::HitObjectTraceRayMotionEXT
        | Op::HitObjectTraceReorderExecuteEXT
        | Op::HitObjectTraceMotionReorderExecuteEXT => Some(2),
        _ => None,
    }
}

pub(super) fn flags(query: &mut Query, operand: usize) {
    let known = query.module.id_at(query.inst, operand).and_then(|flags| query.module.constant_u32(flags));
    let Some(flags) = known.map(RayFlags) else { return };
    let is_checked = matches!(query.op, Op::TraceRayKHR | Op::RayQueryInitializeKHR);
    query.require_if(
        flags.contains(RayFlags::ForceOpacityMicromap2StateKHR),
        any_of!(RayTracingOpacityMicromapKHR).enforced_if(is_checked),
    );
    query.require_if(
        flags.intersects(RayFlags::SkipTrianglesKHR | RayFlags::SkipAABBsKHR),
        any_of!(RayTraversalPrimitiveCullingKHR).overlooked(),
    );
}
