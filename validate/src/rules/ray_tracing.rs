//! Ray tracing pipelines, ray queries and hit objects.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{StorageClass as Class, *};

use super::control_flow;
use crate::cache::Needs;
use crate::check::*;

const SCENE: TypeConstraint = declared_by(Op::TypeAccelerationStructureKHR);
const QUERY: TypeConstraint = declared_by(Op::TypeRayQueryKHR).behind(&[]);
const HIT_NV: TypeConstraint = declared_by(Op::TypeHitObjectNV).behind(&[]);
const HIT_EXT: TypeConstraint = declared_by(Op::TypeHitObjectEXT).behind(&[]);
/// The candidate or the committed intersection.
const WHICH: TypeConstraint = INT32.constant();
const PAYLOAD: TypeConstraint = VALUE.variable(&[Class::RayPayloadKHR, Class::IncomingRayPayloadKHR]);
const CALLABLE_DATA: TypeConstraint = VALUE.variable(&[Class::CallableDataKHR, Class::IncomingCallableDataKHR]);
const ATTRIBUTES_NV: TypeConstraint = VALUE.variable(&[Class::HitObjectAttributeNV]);
const ATTRIBUTES_EXT: TypeConstraint = VALUE.variable(&[Class::HitObjectAttributeEXT]);
const I: TypeConstraint = INT32;
const U: TypeConstraint = UINT32;
const F: TypeConstraint = FLOAT32;
const VEC3: TypeConstraint = FLOAT32.vec(3);
const TRANSFORM: TypeConstraint = VEC3.matrix(4);
const TRACING: Stages = Stages::TRACING;
const GENERATION: Stages = Stages::RAY_GENERATION;

pub(super) const RULES: &[Row] = rules! { Op:
    TraceRayKHR (SCENE, I, I, I, I, I, VEC3, F, VEC3, F, PAYLOAD), in TRACING, then repack;
    TraceRayMotionNV (SCENE, I, I, I, I, I, VEC3, F, VEC3, F, F, PAYLOAD), in TRACING, then repack;
    TraceNV (SCENE, I, I, I, I, I, VEC3, F, VEC3, F), in TRACING;
    TraceMotionNV (SCENE, I, I, I, I, I, VEC3, F, VEC3, F, F), in TRACING;
    ExecuteCallableNV (I, I), in Stages::CALLING;
    ExecuteCallableKHR (U, CALLABLE_DATA), in Stages::CALLING, then repack;
    ReportIntersectionKHR (F, U) -> BOOL, in Stages::INTERSECTION, then repack;
    IgnoreIntersectionKHR | TerminateRayKHR, in Stages::ANY_HIT, then control_flow::ends_block;
    IgnoreIntersectionNV | TerminateRayNV, in Stages::ANY_HIT;

    RayQueryInitializeKHR (QUERY, SCENE, I, I, VEC3, F, VEC3, F);
    RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR | RayQueryGenerateIntersectionKHR (QUERY, F);
    RayQueryProceedKHR | RayQueryGetIntersectionFrontFaceKHR | RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | RayQueryIsSphereHitNV | RayQueryIsLSSHitNV (QUERY, WHICH) -> BOOL;
    RayQueryGetRayTMinKHR | RayQueryGetIntersectionTKHR | RayQueryGetIntersectionSphereRadiusNV
        | RayQueryGetIntersectionLSSHitValueNV (QUERY, WHICH) -> F;
    RayQueryGetRayFlagsKHR | RayQueryGetIntersectionTypeKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionClusterIdNV (QUERY, WHICH) -> I;
    RayQueryGetWorldRayDirectionKHR | RayQueryGetWorldRayOriginKHR | RayQueryGetIntersectionObjectRayDirectionKHR
        | RayQueryGetIntersectionObjectRayOriginKHR | RayQueryGetIntersectionSpherePositionNV (QUERY, WHICH) -> VEC3;
    RayQueryGetIntersectionBarycentricsKHR (QUERY, WHICH) -> F.vec(2);
    RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR (QUERY, WHICH) -> TRANSFORM;
    RayQueryGetIntersectionTriangleVertexPositionsKHR (QUERY, WHICH) -> VEC3.array(3);
    RayQueryGetIntersectionLSSPositionsNV (QUERY, WHICH) -> VEC3.array(2);
    RayQueryGetIntersectionLSSRadiiNV (QUERY, WHICH) -> F.array(2);

    HitObjectIsEmptyNV | HitObjectIsHitNV | HitObjectIsMissNV | HitObjectIsSphereHitNV | HitObjectIsLSSHitNV
        (HIT_NV) -> BOOL, in TRACING;
    HitObjectGetHitKindNV | HitObjectGetPrimitiveIndexNV | HitObjectGetGeometryIndexNV | HitObjectGetInstanceIdNV
        | HitObjectGetInstanceCustomIndexNV | HitObjectGetShaderBindingTableRecordIndexNV | HitObjectGetClusterIdNV
        (HIT_NV) -> I, in TRACING;
    HitObjectGetCurrentTimeNV | HitObjectGetRayTMaxNV | HitObjectGetRayTMinNV | HitObjectGetSphereRadiusNV
        (HIT_NV) -> F, in TRACING;
    HitObjectGetObjectRayOriginNV | HitObjectGetObjectRayDirectionNV | HitObjectGetWorldRayOriginNV
        | HitObjectGetWorldRayDirectionNV | HitObjectGetSpherePositionNV (HIT_NV) -> VEC3, in TRACING;
    HitObjectGetObjectToWorldNV | HitObjectGetWorldToObjectNV (HIT_NV) -> TRANSFORM, in TRACING;
    HitObjectGetShaderRecordBufferHandleNV (HIT_NV) -> I.vec(2), in TRACING;
    HitObjectGetLSSPositionsNV (HIT_NV) -> VEC3.array(2), in TRACING;
    HitObjectGetLSSRadiiNV (HIT_NV) -> F.array(2), in TRACING;
    HitObjectRecordEmptyNV | HitObjectGetAttributesNV (HIT_NV, ATTRIBUTES_NV), in TRACING;
    HitObjectExecuteShaderNV (HIT_NV, PAYLOAD), in TRACING;
    HitObjectRecordMissNV | HitObjectRecordMissMotionNV (HIT_NV, U, VEC3, F, VEC3, F, F), in TRACING;
    HitObjectRecordHitNV (HIT_NV, SCENE, I, I, I, U, U, U, VEC3, F, VEC3, F, ATTRIBUTES_NV), in TRACING;
    HitObjectRecordHitMotionNV (HIT_NV, SCENE, I, I, I, U, U, U, VEC3, F, VEC3, F, F, ATTRIBUTES_NV), in TRACING;
    HitObjectRecordHitWithIndexNV (HIT_NV, SCENE, I, I, I, U, U, VEC3, F, VEC3, F, ATTRIBUTES_NV), in TRACING;
    HitObjectRecordHitWithIndexMotionNV (HIT_NV, SCENE, I, I, I, U, U, VEC3, F, VEC3, F, F, ATTRIBUTES_NV), in TRACING;
    HitObjectTraceRayNV (HIT_NV, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, PAYLOAD), in TRACING;
    HitObjectTraceRayMotionNV (HIT_NV, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, F, PAYLOAD), in TRACING;
    ReorderThreadWithHitObjectNV (HIT_NV, I, I), in GENERATION, then reorder;
    ReorderThreadWithHintNV | ReorderThreadWithHintEXT (I, I), in GENERATION, then repack;

    HitObjectIsEmptyEXT | HitObjectIsHitEXT | HitObjectIsMissEXT (HIT_EXT) -> BOOL, in TRACING;
    HitObjectGetHitKindEXT | HitObjectGetPrimitiveIndexEXT | HitObjectGetGeometryIndexEXT | HitObjectGetInstanceIdEXT
        | HitObjectGetInstanceCustomIndexEXT | HitObjectGetShaderBindingTableRecordIndexEXT | HitObjectGetRayFlagsEXT
        (HIT_EXT) -> I, in TRACING;
    HitObjectGetCurrentTimeEXT | HitObjectGetRayTMaxEXT | HitObjectGetRayTMinEXT (HIT_EXT) -> F, in TRACING;
    HitObjectGetObjectRayOriginEXT | HitObjectGetObjectRayDirectionEXT | HitObjectGetWorldRayOriginEXT
        | HitObjectGetWorldRayDirectionEXT (HIT_EXT) -> VEC3, in TRACING;
    HitObjectGetObjectToWorldEXT | HitObjectGetWorldToObjectEXT (HIT_EXT) -> TRANSFORM, in TRACING;
    HitObjectGetShaderRecordBufferHandleEXT (HIT_EXT) -> I.vec(2), in TRACING;
    HitObjectGetIntersectionTriangleVertexPositionsEXT (HIT_EXT) -> VEC3.array(3), in TRACING;
    HitObjectRecordEmptyEXT | HitObjectGetAttributesEXT (HIT_EXT, ATTRIBUTES_EXT), in TRACING;
    HitObjectSetShaderBindingTableRecordIndexEXT (HIT_EXT, I), in TRACING;
    HitObjectExecuteShaderEXT (HIT_EXT, PAYLOAD), in TRACING;
    HitObjectRecordFromQueryEXT (HIT_EXT, QUERY, I, ATTRIBUTES_EXT, U), in TRACING;
    HitObjectRecordMissEXT | HitObjectRecordMissMotionEXT (HIT_EXT, I, U, VEC3, F, VEC3, F, F), in TRACING;
    HitObjectTraceRayEXT (HIT_EXT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, PAYLOAD), in TRACING, then repack;
    HitObjectTraceRayMotionEXT (HIT_EXT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, F, PAYLOAD), in TRACING, then repack;
    ReorderThreadWithHitObjectEXT (HIT_EXT, I, I), in GENERATION, then reorder;
    HitObjectReorderExecuteShaderEXT (HIT_EXT, PAYLOAD, I, I), in GENERATION, then reorder;
    HitObjectTraceReorderExecuteEXT (HIT_EXT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, PAYLOAD, I, I),
        in GENERATION, then reorder;
    HitObjectTraceMotionReorderExecuteEXT (HIT_EXT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, F, PAYLOAD, I, I),
        in GENERATION, then reorder;
};

/// The invocation may go on in another subgroup.
fn repack(c: &Check) -> Result {
    let reconverges = c.needs(Needs::RECONVERGENCE);
    ensure!(!reconverges, ("reconvergence", 9565), "an entry point that reaches {} cannot reconverge maximally", c.op);
    Ok(())
}

/// The last two operands are optional, but only together.
fn reorder(c: &Check) -> Result {
    repack(c)?;
    let most = c.op.info().map_or(0, |info| info.operands().len());
    ensure!(c.operands.len() + 1 != most, "reorder-hint", "a hint comes with its number of bits");
    Ok(())
}
