#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
// SPIRV-Cross makes a `for` of a loop whose test follows its header, and has no place there to declare the pointer.
layout(local_size_x = 1) in;
layout(buffer_reference, std430) buffer Node { uint value; };
layout(binding = 0, std430) buffer Data { uint hash, trips; uvec2 address; } data;

void main() {
    Node node;
    for (uint i = 0u; i < (data.trips & 3u); node = Node(data.address), i++, data.hash += node.value * node.value) {
        data.hash *= 31u;
    }
}
