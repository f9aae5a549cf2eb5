#version 450
// naga ends a default where it falls into another case, and so misses the phis that this one feeds.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, kept, kind; } data;

void main() {
    uint value = data.hash;
    switch (data.kind & 3u) {
    case 0u:
        value += 5u;
        break;
    default:
        value *= 7u;
        data.kept = value;
    case 1u:
        break;
    }
    data.hash = value + 1u;
}
