#version 450
// No variable stands behind a buffer reference.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { uint first, second; Node next; };
layout(push_constant) uniform Constants { uvec2 address; };

void main() {
    Node node = Node(address);
    uint first = node.first;
    node.first = node.second;
    node.second = first;
    Node next = node.next;
    node.next = node;
    for (uint i = 0u; i < (next.first & 3u); i++) {
        next.second += i;
        next = next.next;
    }
    next.first = 7u;
}
