#version 450
// What they are given changes before their result is used.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;
layout(binding = 1, r32ui) readonly uniform uimage2D image;

uint mixed(uint x, uint y) {
    for (uint k = 0u; k < (y & 3u); k++) x = x * 3u + (x >> 2u) + y * (x ^ 5u);
    return x * x + y;
}

void main() {
    uint result = mixed(data.scalar + 1u, 3u);
    data.scalar = 5u;
    data.hash = result;
    data.array[0] = mixed(data.array[1], data.array[2]) + mixed(data.array[3], data.array[0]);

    uint i = 0u, sum = 0u;
    for (;;) {
        if (!(i < (data.trips & 3u))) break;
        sum += imageLoad(image, ivec2(i, 0)).x;
        i++;
    }
    data.kept = sum;
}
