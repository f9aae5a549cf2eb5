//! Atomic instructions and barriers.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{StorageClass as Class, *};

use super::{memory, scopes};
use crate::check::*;
use crate::{Relax, Target};

const TO_RESULT: TypeConstraint = SAME.behind(&[]);
const FLAG: TypeConstraint = INT32.behind(&[]);

pub(super) const RULES: &[Row] = rules! { Op:
    AtomicLoad (TO_RESULT, MEMORY_SCOPE) -> NUMBER, then atomic;
    AtomicStore (VALUE.type_of(3).behind(&[]), MEMORY_SCOPE, ANY, ANY_NUMBER), then atomic;
    AtomicExchange (TO_RESULT, MEMORY_SCOPE, ANY, SAME) -> NUMBERS, then atomic;
    AtomicCompareExchange | AtomicCompareExchangeWeak (TO_RESULT, MEMORY_SCOPE, ANY, ANY, SAME, SAME) -> INT, then atomic;
    AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax
        | AtomicAnd | AtomicOr | AtomicXor (TO_RESULT, MEMORY_SCOPE, ANY, SAME) -> INT, then atomic;
    AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT (TO_RESULT, MEMORY_SCOPE, ANY, SAME) -> FLOATS, then atomic;
    AtomicFlagTestAndSet (FLAG, MEMORY_SCOPE) -> BOOL, then flag;
    AtomicFlagClear (FLAG, MEMORY_SCOPE), then flag;

    ControlBarrier (EXECUTION_SCOPE, MEMORY_SCOPE), then control_barrier;
    ControlBarrierArriveEXT | ControlBarrierWaitEXT (EXECUTION_SCOPE, MEMORY_SCOPE),
        in Stages::COMPUTE.union(Stages::KERNEL), then barrier;
    MemoryBarrier (MEMORY_SCOPE), then barrier;
    NamedBarrierInitialize (INT32) -> declared_by(Op::TypeNamedBarrier);
    MemoryNamedBarrier (declared_by(Op::TypeNamedBarrier), MEMORY_SCOPE), then barrier;
};

fn atomic(c: &Check) -> Result {
    if c.ty.is_some_and(|ty| c.shape(ty).lanes != 1) {
        c.expect_result(&FLOAT.bits(16).vector().lanes(&[2, 4]))?;
    }
    let class = memory::pointer_type(c, 0)?.class;
    let is_allowed = match class {
        Class::Workgroup => true,
        Class::Uniform | Class::StorageBuffer | Class::PhysicalStorageBuffer => !c.is_opencl,
        Class::Image | Class::TaskPayloadWorkgroupEXT => !c.is_opencl,
        Class::AtomicCounter => !c.is_opencl && !c.is_vulkan,
        Class::CrossWorkgroup => !c.is_vulkan,
        Class::Generic => !c.is_vulkan && c.target != Target::OpenCl1_2,
        Class::Function => !c.is_shader || c.relaxes(Relax::HLSL_TYPES),
        _ => false,
    };
    ensure!(is_allowed, ("storage-class", 4686), "an atomic cannot work on memory in {}", class);
    let equal = scopes::semantics(c, 1, 2)?;
    if matches!(c.op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak)
        && let Some(unequal) = scopes::semantics(c, 1, 3)?
        && let Some(equal) = equal
    {
        scopes::unequal(c, equal, unequal)?;
    }
    Ok(())
}

fn flag(c: &Check) -> Result {
    c.expect(0, &declared_by(Op::TypePointer))?;
    atomic(c)
}

/// The memory scope and the semantics are the last two operands.
fn barrier(c: &Check) -> Result {
    let last = c.operands.len().max(2) - 1;
    scopes::semantics(c, last - 1, last).map(drop)
}

fn control_barrier(c: &Check) -> Result {
    let always = Stages::CONTROL | Stages::COMPUTE | Stages::KERNEL | Stages::TASK_NV | Stages::MESH_NV;
    if let Err(problem) = c.only_in(always, 0, "before SPIR-V 1.3, OpControlBarrier")
        && !c.is_at_least(Version::V1_3)
    {
        c.legalizable(problem)?;
    }
    barrier(c)
}
