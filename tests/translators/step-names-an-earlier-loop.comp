#version 450
// SPIRV-Cross takes the counter of a loop of one block for a variable of the next `for`, whose step reads it.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, trips, more; } data;

void main() {
    uint i = 1u, before;
    do {
        before = i;
        data.hash = data.hash * 3u + i;
        i += 3u;
    } while (i < (data.trips & 15u));
    for (uint k = 0u; k < (data.more & 15u); k += before) {
        if (data.hash > 9u) data.hash = data.hash * 31u + k;
        data.hash++;
    }
}
