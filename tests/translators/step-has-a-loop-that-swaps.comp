#version 450
// Once the call is inlined, its loop is written at the `continue` and again at the end of the body.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips; } data;

uint swapped(uint left, uint right, uint times) {
    for (uint k = 0u; k < (times & 3u); k++) { uint old = left; left = right; right = old; }
    return left * 3u + right;
}

void main() {
    for (uint i = 0u; i < (data.trips & 3u); i++, data.hash = swapped(data.hash, i, i > 1u ? data.scalar++ : 1u)) {
        if ((data.hash & 1u) == 0u) {
            data.scalar *= 3u;
            if (data.scalar > 5u) continue;
        }
        data.scalar += i;
    }
}
