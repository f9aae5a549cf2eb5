#version 450
// SPIRV-Cross writes the second case twice, and declares only once where it saves a value during the swap.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, choice, trips; } data;

void main() {
    switch (data.choice & 3u) {
    case 0u:
        if (data.hash > 5u) data.hash += 3u;
    case 1u:
        uint a = 1u, b = 2u;
        for (uint i = 0u; i < (data.trips & 3u); i++) {
            uint old = a;
            a = b;
            b = old;
            data.hash = data.hash * 31u + a;
        }
    }
}
