#version 450
// What that case defines is used after the switch.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

void main() {
    uint result = 8u;
    switch (data.scalar & 3u) {
    case 2u:
        return;
    default:
        if (data.trips > 1u) break;
        result = data.kept;
        break;
    }
    data.hash = result;
}
