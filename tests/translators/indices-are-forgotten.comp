#version 450
// No offset, choice of a texture or texel pointer may be computed after what it reads has changed.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, array[4]; } data;
layout(binding = 1) uniform usampler2D layers[4];
layout(binding = 5, r32ui) uniform uimageBuffer counts;
shared uint cursor;

void main() {
    uint i = 0u, sum = 0u, texels = 0u;
    for (; i < (data.trips & 3u); i++) sum += data.array[i ^ 1u];
    for (uint j = 0u; j < (data.trips & 3u); j++) texels += texelFetch(layers[j ^ 1u], ivec2(0), 0).x;

    for (uint j = 0u; j <= (data.trips & 3u); j++) cursor = data.scalar + j;
    uint item = data.array[cursor & 3u];
    int slot = int(cursor & 1u);
    imageAtomicAdd(counts, slot, 1u);
    cursor++;
    imageAtomicAdd(counts, slot, 3u);
    barrier();
    data.hash = (sum * 31u + texels) * 31u + item + cursor;
}
