#version 450
// All invocations take part, also those that do not use the result.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 4) in;
layout(binding = 0, std430) buffer Results { uvec4 results[]; };

uint scanned(uint x) {
    for (uint k = 0u; k < 8u; k++) x = subgroupInclusiveAdd(x) * 3u + (x >> 2u) + k * (x ^ 5u);
    return x;
}

void main() {
    uint id = gl_LocalInvocationIndex;
    uint total = subgroupAdd(id + 1u);
    bool any = subgroupAny(id == 1u);
    uint scan = scanned(id);
    results[id] = uvec4(id == 0u ? total : 0u, id == 2u && any, id == 3u ? scan : 0u, scanned(id + 7u));
}
