#version 450
// Writes zero over the pixels whose bit is set, and leaves the others.

layout(binding = 0) readonly buffer Mask { uint mask[]; };
layout(push_constant) uniform Push { uint width; };
layout(location = 0) out vec4 color;

void main() {
    uint pixel = uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x);
    if ((mask[pixel / 32] >> pixel % 32 & 1) == 0) discard;
    color = vec4(0.0);
}
