//! What an interface requires: its built-ins by the stage that uses them, and its blocks in `Workgroup`.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, EntryPoint};
use spv_opt_ir::{Inst, Module};

use super::{Query, Requirement, Strength, any_of};

fn in_stage(built_in: BuiltIn, model: ExecutionModel) -> Option<Requirement> {
    use ExecutionModel as Stage;
    Some(match (built_in, model) {
        (BuiltIn::ClipDistance, _) => any_of!(ClipDistance).overlooked(),
        (BuiltIn::CullDistance, _) => any_of!(CullDistance).overlooked(),
        (BuiltIn::PointSize, Stage::Geometry) => any_of!(GeometryPointSize).overlooked(),
        (BuiltIn::PointSize, Stage::TessellationControl | Stage::TessellationEvaluation) => {
            any_of!(TessellationPointSize).overlooked()
        }
        (BuiltIn::Layer, Stage::Vertex | Stage::TessellationEvaluation) => {
            any_of!(ShaderLayer | ShaderViewportIndexLayerEXT)
        }
        (BuiltIn::ViewportIndex, Stage::Vertex | Stage::TessellationEvaluation) => {
            any_of!(ShaderViewportIndex | ShaderViewportIndexLayerEXT)
        }
        (BuiltIn::PrimitiveId, Stage::Fragment) => any_of!(Geometry | Tessellation | MeshShadingEXT | MeshShadingNV),
        _ => return None,
    })
}

pub(super) fn require(query: &mut Query) {
    let module = query.module;
    let Some(EntryPoint { model, interface, .. }) = module.view(query.inst) else { return };
    for variable in interface.iter() {
        if module.storage_class_of(variable) == Some(StorageClass::Workgroup) {
            let is_block = module.pointee_of(variable).is_some_and(|ty| module.has_decoration(ty, Decoration::Block));
            query.require_if(is_block, any_of!(WorkgroupMemoryExplicitLayoutKHR));
        }
        let (Some(StorageClass::Input | StorageClass::Output), Some(pointee)) =
            (module.storage_class_of(variable), module.pointee_of(variable))
        else {
            continue;
        };
        let block = module.without_arrays(pointee);
        let decorations = module.decorations(variable).chain(module.member_decorations(block));
        for decorated in decorations.filter(|decorated| decorated.kind == Decoration::BuiltIn) {
            let Some(requirement) = decorated.word().and_then(|built_in| in_stage(BuiltIn(built_in), model)) else {
                continue;
            };
            // spirv-val counts any use of a block as a use of all its members.
            let member = decorated.member.filter(|_| requirement.strength < Strength::Enforced);
            if is_accessed(module, variable, usize::from(block != pointee), member) {
                query.require(if query.facts.target.is_vulkan() { requirement } else { requirement.overlooked() });
            }
        }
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
