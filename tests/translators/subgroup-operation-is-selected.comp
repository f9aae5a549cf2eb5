#version 450
// All invocations take part, also those that do not use the result.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 4) in;
layout(binding = 0, std430) buffer Results { uvec2 results[]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    uint total = subgroupAdd(id + 1u);
    bool any = subgroupAny(id == 1u);
    results[id] = uvec2(id == 0u ? total : 0u, id == 2u && any);
}
