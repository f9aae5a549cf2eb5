#version 450
// naga reads the back edge to a header that is also a merge block as a break.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

void main() {
    uint i = 0u;
    while (i++ < (data.trips & 3u)) data.hash = data.hash * 3u + i;
    for (uint j = 0u; j < (data.scalar & 3u); j++) data.kept = data.kept * 5u + j;
}
