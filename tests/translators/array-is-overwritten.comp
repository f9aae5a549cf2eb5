#version 450
// An array that starts as a constant is no table.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips, kept; uint array[4]; } data;

struct Row { uint count; uint items[4]; };

void main() {
    Row row = Row(4u, uint[](1u, 2u, 3u, 4u));
    if (row.count > 0u) {
        data.hash = row.items[data.scalar & 3u];
        row = Row(4u, uint[](5u, 6u, 7u, 8u));
    }
    data.kept = row.items[data.trips & 3u];
}
