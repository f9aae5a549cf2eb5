#version 450
// Without a merge block, what follows the `break` is the other arm, and the case does not end in a jump.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips; } data;

void main() {
    uint result = 8u;
    switch (data.scalar & 3u) {
    case 1u:
        if (data.trips > 1u) break;
        data.trips += data.hash;
        break;
    case 2u:
        result = data.trips;
        break;
    }
    data.hash = result;
}
