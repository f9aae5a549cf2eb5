#version 450
// In HLSL the call fills an array, whose declaration must not hide the one that is read after the loop.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips; } data;

uint[3] spread(uint word) { return uint[](word, word + 1u, word * 3u); }

void main() {
    uint[3] list;
    for (uint i = 0u; ; i++) {
        if (i >= (data.trips & 3u)) {
            list = spread(data.scalar);
            break;
        }
        data.scalar += i;
    }
    data.hash = list[2];
}
