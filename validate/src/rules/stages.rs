//! Instructions that belong to one stage or a few: derivatives, discarding, primitives and mesh shading.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;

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
    let entries = &c.cache.entries;
    for entry in c.reach().entries.iter().filter_map(|index| entries.get(c, index)) {
        for (index, mode) in [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT].into_iter().enumerate()
        {
            if let Some((count, most)) = c.known(index).zip(entry_points::mode_number(c, entry.function, mode)) {
                ensure!(count <= most, "mesh-outputs", "{} is more than the {} of {}", count, most, mode);
            }
        }
    }
    Ok(())
}

fn clock(c: &Check) -> Result {
    if let Some(scope) = scopes::any(c, c.id(0)?)?.filter(|_| c.is_vulkan || c.is_opencl) {
        let has_clock = matches!(scope, Scope::Subgroup | Scope::Device) || scope == Scope::Workgroup && c.is_opencl;
        ensure!(has_clock, ("scope", 4652), "there is no clock of the scope {}", scope);
    }
    c.expect_result(&conversions::handle(c.lanes(c.result()?) > 1))
}
