#version 450
// The sum must be taken before the index steps.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

void main() {
    uint i = 0u, sum = 0u;
    for (;;) {
        if (!(i < (data.trips & 3u))) break;
        sum += data.array[i];
        i++;
    }
    uint last, j = 0u;
    for (;; j++) {
        last = data.array[j];
        if (j >= (data.scalar & 3u)) break;
    }
    data.hash = sum;
    data.kept = last;
}
