#version 450
// Where the test has a block of its own, SPIRV-Cross 1.3.239 leaves `found` unset at the loop's ordinary end.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint found, trips, array[4]; } data;

void main() {
    uint found = 7u;
    for (uint i = 0u; i < (data.trips & 3u); i++) {
        if (data.array[i] == 1u) {
            found = i;
            break;
        }
    }
    data.found = found;
}
