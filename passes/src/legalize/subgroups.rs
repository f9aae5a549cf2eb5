//! Vulkan forms subgroups by other rules from SPIR-V 1.6, and only the application can make up for that.

use spv_opt_ir::Module;
use spv_opt_ir::grammar::*;

use crate::Context;

const SUBGROUPS: [Capability; 3] =
    [Capability::GroupNonUniform, Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR];
const MATRICES: [Capability; 2] = [Capability::CooperativeMatrixKHR, Capability::CooperativeMatrixNV];

/// Warns if a shader that works with subgroups has crossed 1.6. Its declarations must be exact.
pub(super) fn warn_of_other_subgroups(module: &Module, cx: &mut Context, old_version: Version) {
    let has_matrices = module.capabilities().contains_any(&MATRICES);
    let has_subgroups = has_matrices || module.capabilities().contains_any(&SUBGROUPS);
    if !has_subgroups || !module.has_capability(Capability::Shader) {
        return;
    }
    let message = match (old_version >= Version::V1_6, module.version() >= Version::V1_6) {
        (false, true) => {
            "from SPIR-V 1.6 the subgroup size may vary from the device's `subgroupSize`; \
             if the shader relies on it, create the pipeline with a required subgroup size"
        }
        (true, false) if has_matrices => {
            "below SPIR-V 1.6 a cooperative matrix needs full subgroups; \
             create the pipeline with REQUIRE_FULL_SUBGROUPS"
        }
        (true, false) => {
            "below SPIR-V 1.6 subgroups need not be full and their size is fixed; \
             if the shader relies on either, create the pipeline with REQUIRE_FULL_SUBGROUPS or ALLOW_VARYING_SUBGROUP_SIZE"
        }
        _ => return,
    };
    cx.warn("subgroup-size", message);
}
