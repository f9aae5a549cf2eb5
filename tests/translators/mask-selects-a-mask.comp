#version 450
// Each `mix` is a logical operation, which WGSL has only for scalars.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uvec4 left, right; } data;

void main() {
    bvec4 less = lessThan(data.left, data.right), odd = equal(data.left & 1u, uvec4(1u));
    data.left = uvec4(mix(bvec4(false), odd, less));
    data.right = uvec4(mix(odd, bvec4(true), less));
}
