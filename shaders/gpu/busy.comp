#version 450
// Arithmetic that only passes time. With no rounds, it is the least that a dispatch can be.

layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Sink { uint sink; };
layout(push_constant) uniform Push { uint rounds; };

void main() {
    uint state = gl_GlobalInvocationID.x;
    for (uint done = 0; done < rounds; done++) state = state * state + done;
    // The store is rare, and keeps the compiler from removing the loop.
    if (state == 0x9E3779B9u) sink = state;
}
