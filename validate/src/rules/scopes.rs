//! Scopes and memory semantics, which are given by id.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{MemorySemantics as Bits, *};
use spv_opt_ir::{Inst, Module};

use crate::check::{Check, INT32, Result};

const ORDERS: Bits = Bits::Acquire.with(Bits::Release).with(Bits::AcquireRelease).with(Bits::SequentiallyConsistent);
const ACQUIRES: Bits = Bits::Acquire.with(Bits::AcquireRelease);
const RELEASES: Bits = Bits::Release.with(Bits::AcquireRelease);
const MEMORIES: Bits = Bits::UniformMemory.with(Bits::WorkgroupMemory).with(Bits::ImageMemory).with(Bits::OutputMemory);

/// The value of a scope or of semantics, which a kernel may leave to run time.
fn value(c: &Check, id: Inst, what: &str) -> Result<Option<u32>> {
    let ty = c.type_of_value(id)?;
    ensure!(INT32.admits(c, ty), "operand-type", "{} must be a 32-bit integer, but {} is {}", what, id, ty);
    let known = c.constant_bits(id).map(|bits| bits as u32);
    let may_wait = || !c.is_shader || c.op(id).is_constant() && c.declares(Capability::CooperativeMatrixNV);
    ensure!(
        known.is_some() || may_wait(),
        "not-a-constant",
        "{} must be an OpConstant, but {} is an {}",
        what,
        id,
        c.op(id)
    );
    Ok(known)
}

/// Whether an instruction of a kernel breaks a rule by the values of its constant scopes and semantics. It would not if
/// they were computed.
#[doc(hidden)]
pub fn has_forbidden_scope_or_semantics(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    let values = |kind| {
        let fields = module.fields(inst).filter(move |field| field.spec.is_some_and(|spec| spec.kind == kind));
        fields.filter_map(|field| module.constant_u32(field.words[0].id()?))
    };
    let mut semantics = values(OperandKind::IdMemorySemantics).map(Bits);
    let (first, second) = (semantics.next(), semantics.next());
    values(OperandKind::IdScope).map(Scope).any(|scope| exists(scope).and(is_narrow(op, scope, false)).is_err())
        || first.into_iter().chain(second).any(|bits| suits(op, bits, false, false).is_err())
        || first.zip(second).is_some_and(|(equal, unequal)| is_weaker(equal, unequal).is_err())
}

fn exists(scope: Scope) -> Result {
    ensure!(scope.info().is_some(), "scope", "there is no scope {}", scope);
    Ok(())
}

pub(super) fn any(c: &Check, id: Inst) -> Result<Option<Scope>> {
    let scope = value(c, id, "a scope")?.map(Scope);
    scope.map_or(Ok(()), exists)?;
    Ok(scope)
}

/// The non-uniform operations stay within a subgroup.
fn is_narrow(op: Op, scope: Scope, is_vulkan: bool) -> Result {
    if scope != Scope::Subgroup && (op.class() == OpClass::NonUniform || op == Op::GroupNonUniformRotateKHR) {
        let may_be_wider = op == Op::GroupNonUniformRotateKHR && scope == Scope::Workgroup && !is_vulkan;
        ensure!(may_be_wider, ("scope", 4642), "the scope of {} is Subgroup, not {}", op, scope);
    }
    Ok(())
}

pub(crate) fn execution(c: &Check, id: Inst) -> Result {
    let Some(scope) = any(c, id)?.filter(|&scope| scope != Scope::Subgroup) else { return Ok(()) };
    is_narrow(c.op, scope, c.is_vulkan)?;
    if c.is_vulkan {
        ensure!(
            scope == Scope::Workgroup,
            ("scope", 4636),
            "Vulkan executes by Workgroup or Subgroup, not by {}",
            scope
        );
        c.only_in(Stages::WORKGROUPS | Stages::CONTROL, 4637, "the execution scope Workgroup")?;
    }
    Ok(())
}

pub(crate) fn memory(c: &Check, id: Inst) -> Result {
    match any(c, id)?.filter(|_| c.is_vulkan) {
        Some(Scope::CrossDevice) => fail!(("scope", 4638), "Vulkan has no scope CrossDevice"),
        Some(Scope::ShaderCallKHR) => c.only_in(Stages::RAY_PIPELINE, 4640, "the scope ShaderCallKHR"),
        Some(Scope::Workgroup) => {
            c.only_in(Stages::WORKGROUPS | Stages::CONTROL, 7321, "the memory scope Workgroup")?;
            let allowed = if c.memory == MemoryModel::GLSL450 { Stages::WORKGROUPS } else { Stages::all() };
            c.only_in(allowed, 7320, "under GLSL450, the memory scope Workgroup")
        }
        _ => Ok(()),
    }
}

fn has_vulkan_rules(c: &Check) -> bool {
    c.is_vulkan || c.memory == MemoryModel::Vulkan
}

/// Whether an operation can have these semantics.
fn suits(op: Op, bits: Bits, is_shader: bool, has_vulkan_rules: bool) -> Result {
    let order = bits & ORDERS;
    ensure!(order.0.count_ones() <= 1, ("semantics", 10865), "{} is more than one memory order", order);
    ensure!(is_shader || !bits.contains(Bits::UniformMemory), "semantics", "a kernel has no UniformMemory");
    let (impossible, vuid) = match op {
        Op::AtomicStore | Op::AtomicFlagClear => (ACQUIRES, 10867),
        Op::AtomicLoad => (RELEASES, 10868),
        Op::ControlBarrierArriveEXT if has_vulkan_rules => (ACQUIRES, 13556),
        Op::ControlBarrierWaitEXT if has_vulkan_rules => (RELEASES, 13557),
        _ => (Bits::Relaxed, 0),
    };
    ensure!(!order.intersects(impossible), ("semantics", vuid), "{} cannot have the order {}", op, order);
    for (bit, needed, vuid) in [(Bits::MakeAvailable, RELEASES, 10872), (Bits::MakeVisible, ACQUIRES, 10873)] {
        ensure!(!bits.contains(bit) || bits.intersects(needed), ("semantics", vuid), "{} needs one of {}", bit, needed);
    }
    let is_atomic = op.class() == OpClass::Atomic;
    ensure!(is_atomic || !bits.contains(Bits::Volatile), ("semantics", 13551), "only an atomic can be Volatile");
    Ok(())
}

/// The semantics at `index`, which go with the memory scope at `scope`.
pub(super) fn semantics(c: &Check, scope: usize, index: usize) -> Result<Option<Bits>> {
    let Some(bits) = value(c, c.id(index)?, "memory semantics")?.map(Bits) else { return Ok(None) };
    suits(c.op, bits, c.is_shader, has_vulkan_rules(c))?;
    let order = bits & ORDERS;
    if has_vulkan_rules(c) {
        ensure!(order != Bits::SequentiallyConsistent, ("semantics", 10866), "Vulkan has no SequentiallyConsistent");
        if order == Bits::Relaxed {
            ensure!(c.op != Op::MemoryBarrier, ("semantics", 10869), "a memory barrier needs a memory order");
            ensure!(!bits.intersects(MEMORIES), ("semantics", 10871), "{} needs a memory order", bits & MEMORIES);
        } else {
            ensure!(bits.intersects(MEMORIES), ("semantics", 10870), "{} needs one of {}", order, MEMORIES);
            let is_alone = c.known(scope) == Some(Scope::Invocation.0);
            ensure!(!is_alone, ("semantics", 4641), "the scope Invocation does not go with {}", order);
        }
    }
    Ok(Some(bits))
}

/// A comparison that fails writes nothing, and may ask for no more than one that succeeds.
fn is_weaker(equal: Bits, unequal: Bits) -> Result {
    ensure!(!unequal.intersects(RELEASES), ("semantics", 10875), "a comparison that fails cannot release");
    let is_stronger = unequal.intersects(ORDERS) && !equal.intersects(ORDERS)
        || unequal.without(equal).contains(Bits::SequentiallyConsistent);
    ensure!(
        !is_stronger,
        ("semantics", 10876),
        "the unequal order, {}, is stronger than the equal one",
        unequal & ORDERS
    );
    Ok(())
}

/// The two semantics of a compare-exchange.
pub(super) fn unequal(c: &Check, equal: Bits, unequal: Bits) -> Result {
    is_weaker(equal, unequal)?;
    let extra = unequal.without(equal) | equal.without(unequal) & Bits::Volatile;
    for (bits, vuid) in [(MEMORIES, 10877), (Bits::MakeVisible, 10878), (Bits::Volatile, 10879)] {
        let differs = has_vulkan_rules(c) && extra.intersects(bits);
        ensure!(!differs, ("semantics", vuid), "the equal and unequal semantics differ in {}", extra & bits);
    }
    Ok(())
}
