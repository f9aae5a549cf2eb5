#version 450
// SPIRV-Cross inserts into `start` itself, which the next trip reads again.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uvec4 sum, product; uint trips; } data;

void main() {
    uvec4 start = data.sum * 3u + 1u;
    for (uint i = 0u; i < (data.trips & 7u); i++) {
        data.sum += start;
        uvec4 moved = start;
        moved.x = i;
        data.product = data.product * 31u + moved;
    }
}
