//! Instructions that belong to one stage or a few: derivatives, discarding, primitives and mesh shading.

use spv_opt_ir::analysis::interface::{EntryPoints, Stages};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module};

use super::{control_flow, conversions, entry_points, scopes};
use crate::Relax;
use crate::cache::Needs;
use crate::check::*;

const PAYLOAD: TypeConstraint = VALUE.variable(&[StorageClass::TaskPayloadWorkgroupEXT]);

pub(super) const RULES: &[Row] = rules! { Op:
    DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
        (SAME) -> FLOATS.either_bits(16, 32), in Stages::DERIVATIVES, then derivative;
    Kill | TerminateInvocation, in Stages::FRAGMENT, then control_flow::ends_block;
    DemoteToHelperInvocation, in Stages::FRAGMENT;
    IsHelperInvocationEXT -> BOOL, in Stages::FRAGMENT;
    BeginInvocationInterlockEXT | EndInvocationInterlockEXT, in Stages::FRAGMENT, then interlock;
    EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive (INT.constant()), in Stages::GEOMETRY;
    EmitMeshTasksEXT (UINT32, UINT32, UINT32, PAYLOAD), in Stages::TASK_EXT, then control_flow::ends_block;
    SetMeshOutputsEXT (UINT32, UINT32), in Stages::MESH_EXT, then mesh_outputs;
    WritePackedPrimitiveIndices4x8NV (INT32, INT32), in Stages::MESH_NV;
    ReadClockKHR, then clock;
};

fn derivative(c: &Check) -> Result {
    let is_checked = c.needs(Needs::NO_DERIVATIVES);
    if is_checked && c.declares_extension(Extension::KHR_compute_shader_derivatives) {
        has_neighbours(c)
    } else {
        Ok(())
    }
}

/// The instruction takes a derivative, so the invocations must be grouped for it.
pub(super) fn has_neighbours(c: &Check) -> Result {
    if !Stages::DERIVATIVES.contains(c.reach().stages) {
        return c.only_in(Stages::DERIVATIVES, 0, &c.title());
    }
    let is_grouped = !c.needs(Needs::NO_DERIVATIVES) || c.relaxes(Relax::STAGES);
    ensure!(
        is_grouped,
        "missing-mode",
        "outside Fragment, {} needs DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR",
        c.op
    );
    Ok(())
}

fn interlock(c: &Check) -> Result {
    ensure!(!c.needs(Needs::NO_INTERLOCK), "missing-mode", "{} needs an interlock mode", c.op);
    Ok(())
}

fn mesh_outputs(c: &Check) -> Result {
    c.depend_on_declarations();
    match excess_of_mesh_outputs(c, &c.cache.entries, c.inst) {
        Some((count, most, mode)) => fail!("mesh-outputs", "{} is more than the {} of {}", count, most, mode),
        None => Ok(()),
    }
}

/// A constant count of `OpSetMeshOutputsEXT` that exceeds what an entry point declares, with that limit and its mode.
#[doc(hidden)]
pub fn excess_of_mesh_outputs(module: &Module, entries: &EntryPoints, inst: Inst) -> Option<(u32, u32, ExecutionMode)> {
    let callers = &entries.reach(module.function_of(inst)?).entries;
    let mut counts = module.ids(inst).zip([ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT]);
    counts.find_map(|(count, mode)| {
        let count = module.constant_u32(count)?;
        let limit = |entry| entry_points::mode_number(module, entries, entries.get(module, entry)?.function, mode);
        Some((count, callers.iter().filter_map(limit).find(|&most| count > most)?, mode))
    })
}

fn clock(c: &Check) -> Result {
    if let Some(scope) = scopes::any(c, c.id(0)?)?.filter(|_| c.is_vulkan || c.is_opencl) {
        let has_clock = matches!(scope, Scope::Subgroup | Scope::Device) || scope == Scope::Workgroup && c.is_opencl;
        ensure!(has_clock, ("scope", 4652), "there is no clock of the scope {}", scope);
    }
    c.expect_result(&conversions::handle(c.lanes(c.result()?) > 1))
}
