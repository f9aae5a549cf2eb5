#version 450
// What the first loop's condition computes from a load must not be read again in the second, which overwrites it.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips; } data;

void main() {
    uint before = data.scalar, odd, i = 0u;
    while (odd = before & 1u, i < (data.trips & 3u)) i++;
    for (uint j = 0u; j < 3u + (data.trips & 1u); j++) {
        data.hash = data.hash * 31u + odd + i;
        data.scalar += 1u;
    }
}
