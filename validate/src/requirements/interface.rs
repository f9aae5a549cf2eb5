//! What an interface requires: its built-ins by the stage that uses them, its offsets, and its blocks in `Workgroup`.

use spv_opt_ir::grammar::{ExecutionModel as Stage, *};
use spv_opt_ir::view::{AccessChain, EntryPoint, Variable};
use spv_opt_ir::{Inst, Module, Section};

use super::{Query, Requirement, Strength, any_of};
use crate::check::contents;

/// One stage for each group that [`in_stage`] tells apart.
const DISTINCT_STAGES: [Stage; 4] = [Stage::Vertex, Stage::TessellationControl, Stage::Geometry, Stage::Fragment];

/// The grammar lists the capabilities of all stages as alternatives, but each serves only its own.
fn in_stage(built_in: BuiltIn, model: Stage) -> Option<Requirement> {
    let overlooked = match (built_in, model) {
        (BuiltIn::Layer, Stage::Vertex | Stage::TessellationEvaluation) => {
            return Some(any_of!(ShaderLayer | ShaderViewportIndexLayerEXT));
        }
        (BuiltIn::ViewportIndex, Stage::Vertex | Stage::TessellationEvaluation) => {
            return Some(any_of!(ShaderViewportIndex | ShaderViewportIndexLayerEXT));
        }
        (BuiltIn::PrimitiveId, Stage::Fragment) => {
            return Some(any_of!(Geometry | Tessellation | MeshShadingEXT | MeshShadingNV));
        }
        (BuiltIn::ClipDistance, _) => any_of!(ClipDistance),
        (BuiltIn::CullDistance, _) => any_of!(CullDistance),
        (_, Stage::MeshNV | Stage::MeshEXT | Stage::TaskNV | Stage::TaskEXT) => return None,
        (BuiltIn::PointSize, Stage::Geometry) => any_of!(GeometryPointSize),
        (BuiltIn::PointSize, Stage::TessellationControl | Stage::TessellationEvaluation) => {
            any_of!(TessellationPointSize)
        }
        (BuiltIn::Layer, Stage::Fragment) => any_of!(Geometry | MeshShadingEXT | MeshShadingNV),
        (BuiltIn::ViewportIndex, Stage::Fragment) => any_of!(MultiViewport | MeshShadingEXT | MeshShadingNV),
        (BuiltIn::ViewportIndex, Stage::Geometry) => any_of!(MultiViewport),
        (BuiltIn::DrawIndex, _) => any_of!(DrawParameters),
        (BuiltIn::ViewportMaskNV, _) => any_of!(ShaderViewportMaskNV),
        (BuiltIn::PositionPerViewNV | BuiltIn::ViewportMaskPerViewNV, _) => any_of!(PerViewAttributesNV),
        _ => return None,
    };
    Some(overlooked.overlooked())
}

pub(super) fn entry_point(query: &mut Query) {
    let module = query.module;
    let Some(EntryPoint { model, interface, .. }) = module.view(query.inst) else { return };
    for variable in interface.iter() {
        match module.storage_class_of(variable) {
            Some(StorageClass::Workgroup) => {
                let is_block =
                    contents(module, variable).is_some_and(|ty| module.has_decoration(ty, Decoration::Block));
                query.require_if(is_block, any_of!(WorkgroupMemoryExplicitLayoutKHR));
            }
            Some(StorageClass::Input | StorageClass::Output) => {
                let most = if query.table.target.is_vulkan() { Strength::Enforced } else { Strength::Overlooked };
                built_ins(query, variable, model, most);
            }
            _ => {}
        }
    }
}

/// A variable in `Input` or `Output`, whether or not an entry point lists it.
pub(super) fn variable(query: &mut Query) {
    let module = query.module;
    let variable = query.inst;
    let allows_offsets = [Capability::TransformFeedback, Capability::MeshShadingNV];
    if module.capabilities().contains_any(&allows_offsets) && has_offsets(module, variable) {
        let allowed = match module.storage_class_of(variable) {
            Some(StorageClass::Output) => any_of!(TransformFeedback | MeshShadingNV),
            _ => any_of!(MeshShadingNV),
        };
        query.require(allowed.possible());
    }
    // A library may be linked into any stage.
    if module.has_capability(Capability::Linkage) || module.section(Section::EntryPoints).next().is_none() {
        for model in DISTINCT_STAGES {
            built_ins(query, variable, model, Strength::Possible);
        }
    }
}

fn has_offsets(module: &Module, variable: Inst) -> bool {
    let Some(held) = contents(module, variable) else { return false };
    let members = module.member_decorations(module.without_arrays(held));
    module.decorations(variable).chain(members).any(|decorated| decorated.kind == Decoration::Offset)
}

/// What a stage requires for the built-ins of a variable, each with the strength `most` at the most.
fn built_ins(query: &mut Query, variable: Inst, model: Stage, most: Strength) {
    let module = query.module;
    let Some(held) = contents(module, variable) else { return };
    let block = module.without_arrays(held);
    let decorations = module.decorations(variable).chain(module.member_decorations(block));
    for decorated in decorations.filter(|decorated| decorated.kind == Decoration::BuiltIn) {
        let Some(built_in) = decorated.word().map(BuiltIn) else { continue };
        let Some(requirement) = in_stage(built_in, model) else { continue };
        let is_for_any_stage = matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance);
        // spirv-val counts any use of a block as a use of all its members.
        let member = decorated.member.filter(|_| requirement.strength < Strength::Enforced);
        if is_accessed(module, variable, usize::from(block != held), member) {
            query.require(if is_for_any_stage { requirement } else { requirement.at_most(most) });
            continue;
        }
        // Compilers declare these three whether or not a shader uses them.
        let is_customary = is_for_any_stage || built_in == BuiltIn::PointSize;
        let initializer = module.view(variable).and_then(|variable: Variable| variable.initializer);
        // Compilers also clear the whole block, and a distance of zero neither clips nor culls.
        let is_cleared_along =
            |value| is_for_any_stage && decorated.member.is_some() && module.op(value) == Op::ConstantNull;
        let is_initialized = initializer.is_some_and(|value| !is_cleared_along(value));
        let is_shared = module.linkage(variable).is_some();
        query.require_if(!is_customary || is_initialized || is_shared, requirement.possible());
    }
}

/// Whether code reaches what `pointer` points to, or that member of the block below `arrays` levels of arrays.
fn is_accessed(module: &Module, pointer: Inst, arrays: usize, member: Option<u32>) -> bool {
    module.users(pointer).filter(|&user| module.function_of(user).is_some()).any(|user| {
        match (module.view(user), member) {
            (Some(AccessChain { indices, .. }), Some(member)) => match indices.get(arrays) {
                Some(index) => module.constant_u32(index) == Some(member),
                None => indices.is_empty() || is_accessed(module, user, arrays - indices.len(), Some(member)),
            },
            _ => true,
        }
    })
}
