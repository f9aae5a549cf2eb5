#version 450
// The store must not move into the continue block of a function that is called.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

void fill(uint limit, uint stop) {
    uint i = 0u;
    while (i++ < 3u && max(limit, 4u) != stop) data.scalar += i;
}

void main() {
    fill(data.trips, data.hash);
    fill(data.kept, data.array[0]);
    fill(data.array[1], data.array[2]);
}
