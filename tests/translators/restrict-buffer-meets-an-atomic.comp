#version 450
// SPIRV-Cross does not see that an atomic or a call writes a restrict buffer.
layout(local_size_x = 1) in;
layout(binding = 0, std430) restrict buffer Data { uint hash, scalar, trips; } data;

void grow() { for (uint i = 0u; i <= (data.trips & 3u); i++) data.scalar = data.scalar * 3u + (data.scalar >> 2u) + i; }

void main() {
    uint before = data.scalar;
    atomicAdd(data.scalar, 3u);
    data.hash = before;
    before = data.scalar;
    grow();
    grow();
    data.hash = data.hash * 31u + before;
}
