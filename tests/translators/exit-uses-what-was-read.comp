#version 450
// SPIRV-Cross reads `old` where the loop is left, after the trips that have overwritten it.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, kept, trips; } data;

void main() {
    uint old = data.hash;
    for (uint i = 0u; ; i++) {
        if (i >= (data.trips & 3u)) {
            data.kept = old;
            return;
        }
        data.hash = data.hash * 31u + 1u;
    }
}
