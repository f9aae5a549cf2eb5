#version 450
// Once the first case is empty, naga sends the fall out of the second back to its start.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { uint hash, kept, kind; } data;

void main() {
    uint unused = 0u;
    switch (data.kind % 3u) {
    case 0u:
        unused = data.hash;
    case 1u:
        data.kept += 3u;
    case 2u:
        data.hash += data.kept;
    }
}
