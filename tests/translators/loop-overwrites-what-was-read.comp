#version 450
// A value from before a loop, or from its header, must not be read again after the body has run.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

void main() {
    uint first = data.scalar;
    for (uint i = 0u; i < (data.trips & 3u); i++) {
        data.hash = data.hash * 3u + first;
        data.scalar += i + 1u;
    }
    uint previous = 0u;
    for (;;) {
        uint current = data.kept;
        if (current >= 3u) break;
        data.kept++;
        if (data.array[0] > 1u) data.array[1] += previous;
        previous = current;
    }
    data.array[2] = previous;
    uint index = data.array[0] & 3u;
    for (uint i = 0u; i < (data.trips & 3u); i++) {
        uint old = data.array[index];
        data.array[i] += 1u;
        data.hash += old;
    }
}
